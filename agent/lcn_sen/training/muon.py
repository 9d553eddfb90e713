"""Muon: momentum, orthogonalized by Newton-Schulz iteration (Jordan et al., 2024).

`torch.optim.Muon` always iterates in bfloat16, which many CPUs emulate slowly; this one can stay in float32.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from lcn_sen.training.devices import has_fast_bfloat16


class Muon(torch.optim.Optimizer):
    """For weight matrices only. Steps are scaled so that Adam's learning rate suits them."""

    def __init__(self, matrices: Iterable[Tensor], lr: float = 1e-3, momentum: float = 0.9) -> None:
        super().__init__(matrices, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                if not self.state[matrix]:
                    self.state[matrix]["average"] = torch.zeros_like(matrix)
                average = self.state[matrix]["average"]
                average.lerp_(matrix.grad, 1 - group["momentum"])
                direction = _orthogonalize(matrix.grad.lerp(average, group["momentum"]))
                matrix.sub_(direction.float() * (0.2 * max(matrix.shape) ** 0.5 * group["lr"]))


def _orthogonalize(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-12)
    if has_fast_bfloat16(matrix.device):
        matrix = matrix.bfloat16()
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
