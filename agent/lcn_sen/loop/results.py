"""How an episode went, on a task file or on a level."""

from typing import NamedTuple

from lcn_sen.records import Attempt, Line


class Result(NamedTuple):
    """The fields not described here are those of a `Trajectory`."""

    reward: float
    replayed: bool
    refuted: bool
    """Whether it showed the stored solution to be wrong."""
    solution: tuple[Line, ...]
    attempts: tuple[Attempt, ...]
    actions: str
    mission: str = ""
