"""A dense layer over a view whose cells' channels depend on the tile code alone, in float32 on a CPU.

What a tile adds to the layer from each cell is worked out once. A view then costs 49 sums, not a product.
"""

from typing import Any, cast

import torch
from torch import Tensor

from lcn_sen.observation.tiles import VIEW, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.runtime.layers import Floats

_CELLS = VIEW * VIEW
_PLACES = torch.arange(_CELLS, dtype=torch.int32)


def tabulate(channels: Tensor, weights: Tensor) -> Tensor:
    """`[codes, cells, outputs]`, from each code's channels and the layer's weights."""
    by_cell = weights.unflatten(1, (_CELLS, -1)).transpose(0, 1).flatten(0, 1)
    return torch.unflatten((channels @ by_cell.T).float(), 1, (_CELLS, -1))


def sums(table: Tensor, views: Tensor) -> Tensor:
    """The layer without its bias, on `[n, 7, 7]` tile codes."""
    if table.requires_grad:
        return cast(Tensor, _Sums.apply(table, views))  # type: ignore[no-untyped-call]
    rows = _PLACES.add(views.flatten(1), alpha=_CELLS)
    return torch.nn.functional.embedding_bag(rows, table.flatten(0, 1), mode="sum")


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, views: Tensor) -> Tensor:
        context.views, context.shape = views.flatten(1).contiguous(), table.shape
        return sums(table.detach(), views)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        for_table = torch.zeros(context.shape)
        _spread(for_table.numpy(), context.views.numpy(), gradient.contiguous().numpy())
        return for_table, None


@kernel
def _spread(table: Floats, views: Bytes, parts: Floats) -> None:
    for row in range(len(views)):
        part = parts[row]
        for cell in range(_CELLS):
            total = table[views[row, cell], cell]
            for i in range(len(total)):
                total[i] += part[i]
