"""HIRO's replay memory. A segment is what the worker did under one goal."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lcn_sen.tiles import VIEW, Bytes
from lcn_sen.vocabulary import OBJECTS

LONGEST = 16
CAPACITY = 20_000


class Segments(NamedTuple):
    views: Bytes
    """`[segments, LONGEST + 1, 7, 7]`, with the view after the last action at `lengths`."""
    counts: Bytes
    actions: NDArray[np.int64]
    lengths: NDArray[np.int64]
    sentences: NDArray[np.int64]
    goals: NDArray[np.int64]
    reached: NDArray[np.int64]
    """The last goal that the worker did reach, or the given one if it reached none."""
    rewards: NDArray[np.float32]
    ended: NDArray[np.bool_]

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(
            np.zeros((count, LONGEST + 1, VIEW, VIEW), np.uint8),
            np.zeros((count, LONGEST + 1, len(OBJECTS)), np.uint8),
            np.zeros((count, LONGEST), np.int64),
            lengths=np.zeros(count, np.int64),
            sentences=np.zeros(count, np.int64),
            goals=np.zeros(count, np.int64),
            reached=np.zeros(count, np.int64),
            rewards=np.zeros(count, np.float32),
            ended=np.zeros(count, bool),
        )


class Replay:
    def __init__(self) -> None:
        self._kept, self.added = Segments.blank(CAPACITY), 0

    def add(self, segments: Segments, rows: NDArray[np.intp]) -> None:
        places = (self.added + np.arange(len(rows))) % CAPACITY
        for field in Segments._fields:
            getattr(self._kept, field)[places] = getattr(segments, field)[rows]
        self.added += len(rows)

    def take(self, draws: NDArray[np.float32]) -> Segments:
        """One segment for each draw in [0, 1)."""
        places = (draws * min(self.added, CAPACITY)).astype(np.int64)
        return Segments._make(field[places] for field in self._kept)
