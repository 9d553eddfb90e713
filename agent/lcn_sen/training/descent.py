"""The step of gradient descent that learners share."""

from collections.abc import Iterable

from torch import Tensor, nn
from torch.optim import Optimizer


def descend(
    loss: Tensor,
    network: nn.Module,
    optimizers: Iterable[Optimizer],
    learning_rate: float | Tensor,
    max_gradient_norm: float,
) -> None:
    network.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), max_gradient_norm)
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = learning_rate
        optimizer.step()
