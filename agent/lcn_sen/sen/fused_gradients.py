"""Operations that torch is slow at on a CPU, in float32, with their gradients written by hand."""

from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lcn_sen.runtime.jit import kernel
from lcn_sen.runtime.layers import Floats


def suits(tensor: Tensor) -> bool:
    return tensor.dtype == torch.float32 and tensor.device.type == "cpu"


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`."""
    return cast(Tensor, _LookUp.apply(table, rows))  # type: ignore[no-untyped-call]


def modulate(values: Tensor, table: Tensor, rows: Tensor) -> Tensor:
    """`relu(values * (1 + scales[rows]) + shifts[rows])`, where `table` is the scales beside the shifts."""
    return cast(Tensor, _Modulate.apply(values, table, rows))  # type: ignore[no-untyped-call]


class _LookUp(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, rows: Tensor) -> Tensor:
        context.rows, context.shape = rows.flatten(), table.shape
        return torch.nn.functional.embedding(rows, table)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        sums = torch.zeros(context.shape)
        _add_up(sums.numpy(), context.rows.numpy(), gradient.contiguous().view(len(context.rows), -1).numpy())
        return sums, None


class _Modulate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, table: Tensor, rows: Tensor) -> Tensor:
        context.arrays = arrays = values.detach().numpy(), table.detach().numpy(), rows.numpy()
        results = torch.empty_like(values)
        _modulate(*arrays, results.numpy())
        return results

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        values, table, rows = context.arrays
        for_values, for_table = torch.empty(values.shape), torch.zeros(table.shape)
        _modulate_back(
            values, table, rows, gradient.contiguous().numpy(), for_values.numpy(), for_table.numpy()
        )
        return for_values, for_table, None


class Lstm(torch.autograd.Function):
    """`networks.recur`. It overwrites `gates`, and passes no gradient through a memory."""

    @staticmethod
    def forward(
        context: Any, gates: Tensor, weights: Tensor, memory: Tensor, keeps: Tensor
    ) -> tuple[Tensor, Tensor]:
        hidden, cell = memory.chunk(2, dim=1)
        gates = gates.detach()
        hiddens, squashed, kept_hiddens, kept_cells = gates.new_empty(4, *gates.shape[:2], hidden.shape[1])
        for time, keep in enumerate(keeps.unsqueeze(2)):
            torch.mul(hidden, keep, out=kept_hiddens[time])
            torch.mul(cell, keep, out=kept_cells[time])
            admit, retain, emit, news = (
                gates[time].addmm_(kept_hiddens[time], weights.T).sigmoid_().chunk(4, 1)
            )
            cell = torch.addcmul(retain * kept_cells[time], admit, 2 * news - 1)
            hidden = torch.mul(emit, torch.tanh(cell, out=squashed[time]), out=hiddens[time])
        context.kept = gates, squashed, kept_hiddens, kept_cells, keeps, weights.detach()
        memory = torch.cat([hidden, cell], dim=1)
        context.mark_non_differentiable(memory)
        return hiddens, memory

    @staticmethod
    def backward(context: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None, None]:
        gates, squashed, kept_hiddens, kept_cells, keeps, weights = context.kept
        gradient, from_hidden, from_cell = gradient.contiguous(), *torch.zeros(2, *gradient.shape[1:])
        for time in reversed(range(len(gates))):
            fields = (
                gates[time],
                squashed[time],
                kept_cells[time],
                keeps[time],
                gradient[time],
                from_hidden,
                from_cell,
            )
            _step_back(*(field.detach().numpy() for field in fields))
            if time:
                torch.mm(gates[time], weights, out=from_hidden).mul_(keeps[time].unsqueeze(1))
        return gates, gates.flatten(0, 1).T @ kept_hiddens.flatten(0, 1), None, None


@kernel
def _add_up(sums: Floats, rows: NDArray[np.int64], parts: Floats) -> None:
    for at in range(len(rows)):
        row = np.uint64(rows[at])
        for column in range(parts.shape[1]):
            sums[row, column] += parts[at, column]


@kernel
def _modulate(values: Floats, table: Floats, rows: NDArray[np.int64], results: Floats) -> None:
    zero, one, width = np.float32(0), np.float32(1), values.shape[1]
    for at in range(len(rows)):
        scales, shifts = table[rows[at], :width], table[rows[at], width:]
        for i in range(width):
            results[at, i] = max(zero, values[at, i] * (one + scales[i]) + shifts[i])


@kernel
def _modulate_back(
    values: Floats,
    table: Floats,
    rows: NDArray[np.int64],
    gradient: Floats,
    for_values: Floats,
    for_table: Floats,
) -> None:
    one, width = np.float32(1), values.shape[1]
    passed = np.empty(width, np.float32)
    for at in range(len(rows)):
        scales, shifts = table[rows[at], :width], table[rows[at], width:]
        for_scales, for_shifts = for_table[rows[at], :width], for_table[rows[at], width:]
        for i in range(width):
            passed[i] = gradient[at, i] * np.float32(values[at, i] * (one + scales[i]) + shifts[i] > 0)
        for i in range(width):
            for_values[at, i] = passed[i] * (one + scales[i])
        for i in range(width):
            for_scales[i] += passed[i] * values[at, i]
            for_shifts[i] += passed[i]


@kernel
def _step_back(
    gates: Floats,
    squashed: Floats,
    kept_cells: Floats,
    keeps: Floats,
    from_output: Floats,
    from_hidden: Floats,
    from_cell: Floats,
) -> None:
    """Replace the opened gates by their gradient, and take `from_cell` one step back."""
    one, width = np.float32(1), squashed.shape[1]
    for row in range(len(gates)):
        admit, retain, emit, news = gates[row].reshape(4, width)
        cell, keep = from_cell[row], keeps[row]
        for i in range(width):
            hidden, tanh, gate = from_output[row, i] + from_hidden[row, i], squashed[row, i], emit[i]
            cell[i] += hidden * gate * (one - tanh * tanh)
            emit[i] = hidden * tanh * gate * (one - gate)
        for i in range(width):
            a, n = admit[i], news[i]
            admit[i], news[i] = cell[i] * (n + n - one) * a * (one - a), cell[i] * (a + a) * n * (one - n)
        for i in range(width):
            r, c = retain[i], cell[i]
            retain[i], cell[i] = c * kept_cells[row, i] * r * (one - r), c * r * keep
