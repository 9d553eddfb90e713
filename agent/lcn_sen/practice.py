"""The one-room tasks as learners see them. `lcn_sen_env.practice.one_room` implements this."""

from collections.abc import Callable
from enum import IntEnum
from typing import Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from lcn_sen.observation.tiles import Bytes
from lcn_sen.skills import Abilities

Skills: TypeAlias = Literal["paper", "all"]
"""Which subgoals are asked for: the paper's 24, or every verb, with qualifiers."""


class Randomization(BaseModel, frozen=True, extra="forbid"):
    """Which elements a one-room task draws anew in every episode."""

    positions: bool = True
    """Off: the agent, the objects and the doors keep to fixed cells."""
    distractors: bool = True
    """Off: the room holds no object but the target."""
    doors: bool = True
    """Off: the room has no door but the target, which is closed and unlocked."""
    carried: bool = True
    """Off: the agent starts with empty hands."""
    size: bool = True
    """Off: the room is 7x7 with its walls."""
    beyond: bool = True
    """Off: the rooms beyond the doors are empty."""

    # The paper's rooms lack these four.
    terrain: bool = True
    """Off: there is no lava, inner wall or colored floor, but for corridors that a verb needs."""
    motion: bool = True
    """Off: nothing moves by itself, and an action that changes nothing is no mistake."""
    view: bool = True
    """Off: the view is 7x7, and walls hide what lies behind them."""
    strays: bool = True
    """Action noise. Off: every action is carried out as chosen."""


PAPER_ELEMENTS = tuple(Randomization.model_fields)[:6]
"""Those that the paper's rooms have."""


class Verdict(IntEnum):
    """How a one-room episode stands. Those from `WRONG_OBJECT` on are mistakes."""

    PLAYING = 0
    SUCCESS = 1
    TIMED_OUT = 2
    WRONG_OBJECT = 3
    LEFT_ROOM = 4
    BAD_DROP = 5
    UNSAFE_STEP = 6
    WASTED_ACTION = 7
    WRONG_WAY = 8


class Practice(Protocol):
    """A batch of one-room episodes, each with a subgoal as its instruction."""

    def reset(self, seeds: NDArray[np.uint64], rows: NDArray[np.intp] | None = None) -> None:
        """Start a new episode in each of `rows`, or in all."""

    def step(self, actions: NDArray[np.int64]) -> Bytes:
        """Return each row's `Verdict`. A row that has ended stays as it is until it is reset."""

    def views(self) -> Bytes:
        """Tile codes, `[rows, 7, 7]`."""

    def counts(self) -> Bytes:
        """The abstract observation, `[rows, 24]`."""

    def subgoals(self) -> Bytes:
        """Encoded subgoals, `[rows, 7]`."""


PracticeFactory: TypeAlias = Callable[[int, Randomization, bool, Skills | Abilities], Practice]
"""Takes the number of rows, what to randomize, whether a mistake ends the episode, and what to ask for."""
