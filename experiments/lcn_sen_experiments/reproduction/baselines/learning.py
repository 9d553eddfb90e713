"""What the baselines' learners have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.sen.learner import MAX_GRADIENT_NORM, adam
from lcn_sen.training.devices import has_fast_bfloat16
from lcn_sen_experiments.reproduction.baselines.arenas import Arena

_PAPER = SEN_RECIPES["paper"]
HORIZON = 8
ENTROPY_BONUS = _PAPER.entropy_bonus


class Settings(NamedTuple):
    learning_rate: float
    discount: float
    temperature: float = 0.02
    """The softmax temperature of HIRO's manager. Its choice is uniform while its values are flat."""


ONE_ROOM_SETTINGS = Settings(_PAPER.learning_rate, _PAPER.discount)


@contextmanager
def fast(device: torch.device) -> Iterator[None]:
    with torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16(device)):
        yield


class Learner(Protocol):
    network: nn.ModuleDict

    def update(self, arena: Arena, pace: float = 1.0) -> None:
        """Take `HORIZON` steps and learn from them. `pace` scales the learning rate and entropy bonus."""


class Descent:
    def __init__(self, network: nn.Module, learning_rate: float) -> None:
        self._parameters, self._rate = list(network.parameters()), learning_rate
        self._adam = adam(self._parameters)

    def step(self, loss: Tensor, pace: Tensor) -> None:
        self._adam.param_groups[0]["lr"] = self._rate * pace
        self._adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        self._adam.step()
