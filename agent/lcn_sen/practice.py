"""The one-room tasks as learners see them. `lcn_sen_env.OneRoom` implements this."""

from collections.abc import Callable
from enum import IntEnum
from typing import Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from lcn_sen.errors import InputError
from lcn_sen.tiles import Bytes
from lcn_sen.vocabulary import OBJECT_KINDS, PAPER_SUBGOALS, PORTABLE_KINDS, Kind, Subgoal, Verb

Skills: TypeAlias = Literal["paper", "all"]
"""Which subgoals are asked for: the paper's 24, or every verb, with qualifiers."""


VERB_KINDS: dict[Verb, tuple[Kind | None, ...]] = {
    Verb.PICK_UP: PORTABLE_KINDS,
    Verb.OPEN: (Kind.DOOR,),
    Verb.GO_TO: tuple(Kind),
    Verb.PUT_NEXT_TO: PORTABLE_KINDS,
    Verb.PUT_DOWN: PORTABLE_KINDS,
    Verb.MOVE_ASIDE: PORTABLE_KINDS,
    Verb.CLOSE: (Kind.DOOR,),
    Verb.LOOK_AROUND: (None,),
}


def check_skill(subgoal: Subgoal, skills: Skills) -> None:
    """Refuse a subgoal that the one-room tasks never ask for."""
    verb, target, second = subgoal
    if skills == "paper" and subgoal not in PAPER_SUBGOALS:
        raise InputError(
            "these weights are trained to pick up keys, balls and boxes and to open doors, nothing else"
        )
    fits = (target.kind if target else None) in VERB_KINDS[verb]
    fits &= second is not None and second.kind in OBJECT_KINDS if verb is Verb.PUT_NEXT_TO else second is None
    if not fits:
        raise InputError(f"SEN is not trained to {subgoal}")
    if target and target.qualifier and verb in (Verb.PUT_NEXT_TO, Verb.PUT_DOWN):
        raise InputError(
            f"SEN is not trained to {subgoal}: pick it up first, and then leave out the qualifier"
        )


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


class Verdict(IntEnum):
    """How a one-room episode stands. Those from `WRONG_OBJECT` on are mistakes."""

    PLAYING = 0
    SUCCESS = 1
    TIMED_OUT = 2
    WRONG_OBJECT = 3
    LEFT_ROOM = 4
    BAD_DROP = 5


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


PracticeFactory: TypeAlias = Callable[[int, Randomization, bool, Skills], Practice]
"""Takes the number of rows, what to randomize, whether a mistake ends the episode, and the skills."""
