"""What SEN keeps of its own actions since a subgoal began, beside its learned memory.

An odometer is the last action plus one, the right turns made, and the steps tried ahead and to the right
of the first heading. It knows nothing of the level: a step into a wall counts too.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lcn_sen.vocabulary import SLOT_SIZES, Action, Kind

LAST_ACTION, TURNS, AHEAD, ASIDE, FIELDS = range(5)

_FARTHEST = 5
_OFFSETS = 2 * _FARTHEST + 1
_DOOR = list(Kind).index(Kind.DOOR) + 1
_TURNS_TOWARD = torch.tensor([0, 3, 1, 0, 2])
"""For each encoded qualifier."""
_STEPS = torch.tensor([[1, 0], [0, 1], [-1, 0], [0, -1]])
_SIZES = torch.tensor([SLOT_SIZES[0], SLOT_SIZES[1], len(Action) + 1, 4, 1 + 4 * (1 + _OFFSETS)])
SITUATION_SIZE = int(_SIZES.sum())


def is_sound(odometers: NDArray[np.float32]) -> bool:
    counters = odometers[:, :AHEAD]
    return bool(np.all((counters >= 0) & (counters <= (len(Action), 3))))


def advance(odometers: Tensor, actions: Tensor) -> Tensor:
    turns = (odometers[:, TURNS] + (actions == Action.RIGHT).long() - (actions == Action.LEFT).long()) % 4
    moved = _STEPS.to(actions.device)[turns] * (actions == Action.FORWARD).unsqueeze(1)
    return torch.cat([torch.stack([actions + 1, turns], dim=1), odometers[:, AHEAD:] + moved], dim=1)


def situation(subgoals: Tensor, odometers: Tensor) -> Tensor:
    """One-hot: the verb, the last target's kind, the last action, the turns, and the qualifier by now.

    That is the side to which it points after the turns and, unless it names a door's wall, how far the
    agent has gone that way.
    """
    device = subgoals.device
    kind, _, qualifier = torch.where(subgoals[:, 4:5] > 0, subgoals[:, 4:], subgoals[:, 1:4]).unbind(1)
    toward = _TURNS_TOWARD.to(device)[qualifier]
    gone = (_STEPS.to(device)[toward] * odometers[:, AHEAD:]).sum(1).clamp(-_FARTHEST, _FARTHEST)
    offset = (gone + _FARTHEST + 1) * (kind != _DOOR)
    pointing = (1 + (toward - odometers[:, TURNS]) % 4 + 4 * offset) * (qualifier > 0)
    side = (1 + (pointing - 1) % 4) * (qualifier > 0)
    parts = torch.stack(
        [subgoals[:, 0], kind, odometers[:, LAST_ACTION], odometers[:, TURNS], pointing, side], 1
    )
    starts = (_SIZES.cumsum(0) - _SIZES)[[0, 1, 2, 3, 4, 4]].to(device)
    return torch.zeros(len(parts), SITUATION_SIZE, device=device).scatter_(1, parts + starts, 1)
