"""What `Agent` and `VectorAgent` ask of the episodes in their rows, in process or behind a stream."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import Bytes
from lcn_sen.observation.whole_grids import WholeGrids
from lcn_sen.records import Finding
from lcn_sen.roles import ONLY_DONE
from lcn_sen.vocabulary import Action

AS_ADVISED = -1
"""Stands for the action taken, when the caller took the one that the agent advised."""
NOTHING_SEEN = "I have seen nothing yet."


class Status(StrEnum):
    WORKING = "working"
    FINISHED = "finished"
    FAILED = "failed"


class Report(NamedTuple):
    status: Status
    reason: str
    sentence: str = ""
    is_finished: bool = False
    """Whether the views show the whole mission done, whatever the reward."""


NOT_BEGUN = Report(Status.WORKING, "I am waiting for an observation")


class Turn(NamedTuple):
    """What some rows have seen. Each field has one entry for each of them."""

    rows: NDArray[np.int64]
    views: Bytes
    """Symbols, `[rows, 7, 7, 3]`."""
    taken: NDArray[np.int64]
    """The action that led to the view."""
    missions: Sequence[str]
    begins: list[bool]
    """Whether the view is an episode's first."""
    rewards: Sequence[float | None]
    """The reward of the step that led to the view, or None if it is unknown."""
    names: Sequence[Names]
    """Only for the rows that begin an episode, as are the `directions`."""
    directions: Sequence[int | None]
    grids: WholeGrids


class Rows(ABC):
    def __init__(self, count: int) -> None:
        self.seeds = np.arange(count, dtype=np.uint64)
        self.is_under_way, self.is_instructed = np.zeros(count, bool), np.zeros(count, bool)
        self.advised = np.full(count, Action.DONE, np.int64)
        self.probabilities = np.tile(ONLY_DONE, (count, 1))

    def reset(self, row: int, seed: int | None) -> None:
        """With no seed, the row keeps its own."""
        self.seeds[row] = self.seeds[row] if seed is None else seed
        self.is_under_way[row] = self.is_instructed[row] = False
        self.advised[row], self.probabilities[row] = Action.DONE, ONLY_DONE

    @abstractmethod
    def instruct(self, row: int, text: str, part_of: str, names: Names) -> list[str]:
        """Return how it was read. A refusal raises `InputError`, and changes nothing."""

    @abstractmethod
    def observe(self, turn: Turn) -> None: ...

    @abstractmethod
    def act(self, turn: Turn) -> None:
        """Observe, and set those rows' `advised` and `probabilities`."""

    @abstractmethod
    def end(self, turn: Turn, truncated: Sequence[bool | None], success: Sequence[bool | None]) -> None: ...

    @abstractmethod
    def report(self, row: int) -> Report: ...

    @abstractmethod
    def solution(self, row: int) -> list[str]: ...

    @abstractmethod
    def rules(self, row: int) -> list[Finding]: ...

    @abstractmethod
    def describe(self, row: int) -> str: ...

    @abstractmethod
    def commands(self, row: int) -> list[str]: ...
