"""What the baselines' learners have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import torch
from torch import nn

from lcn_sen.sen.config import SEN_RECIPES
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
