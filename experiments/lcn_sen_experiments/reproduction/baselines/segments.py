"""Cuts episodes into segments, each what HIRO's worker did under one goal, and keeps them for the manager."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.tiles import VIEW, Bytes
from lcn_sen.paper.monitor import Event, Monitor, Tried, carried_in
from lcn_sen.vocabulary import OBJECT_INDEX, OBJECTS
from lcn_sen_experiments.reproduction.baselines.arenas import ROWS, Arena, Sight, Step

LONGEST = 16
CAPACITY = 20_000

_EVERY_ROW = np.arange(ROWS)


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


class WorkerArena:
    """An arena as the worker sees it: its sentence is the manager's goal, and an episode is a segment."""

    def __init__(self, choose_goals: Callable[[Sight, NDArray[np.intp]], NDArray[np.int64]]) -> None:
        self.replay = Replay()
        self._choose_goals, self._monitor, self._open = choose_goals, Monitor(ROWS), Segments.blank(ROWS)

    def within(self, arena: Arena) -> Self:
        self._arena, self._sight = arena, arena.observe()
        return self

    def observe(self) -> Sight:
        segments, sight = self._open, self._sight
        if len(rows := np.flatnonzero(segments.lengths == 0)):
            segments.goals[rows] = segments.reached[rows] = self._choose_goals(sight, rows)
            segments.views[rows, 0], segments.counts[rows, 0] = sight.views[rows], sight.counts[rows]
            segments.sentences[rows], segments.rewards[rows] = sight.sentences[rows], 0
        return sight._replace(sentences=segments.goals.copy())

    def step(self, actions: NDArray[np.int64]) -> Step:
        segments, has_arrived, step = self._open, np.zeros(ROWS, bool), self._arena.step(actions)
        for row, event in self._monitor.events(self._sight.views, actions, step.views):
            if _fulfils_a_goal(event, segments.views[row, 0]):
                segments.reached[row] = OBJECT_INDEX[event.thing]
                has_arrived[row] = segments.reached[row] == segments.goals[row]
        self._monitor.restart(step.ended)
        self._sight = self._arena.observe()
        segments.actions[_EVERY_ROW, segments.lengths] = actions
        segments.lengths[:] += 1
        segments.views[_EVERY_ROW, segments.lengths] = self._sight.views
        segments.counts[_EVERY_ROW, segments.lengths] = self._sight.counts
        segments.rewards[:] += step.rewards
        segments.ended[:] = step.ended
        is_over = has_arrived | step.ended | (segments.lengths == LONGEST)
        self.replay.add(segments, np.flatnonzero(is_over))
        segments.lengths[is_over] = 0
        return Step(step.views, has_arrived.astype(np.float32), is_over)


def _fulfils_a_goal(event: Event, first_view: Bytes) -> bool:
    """As for SEN, a door that stays locked counts, unless the worker first put its key down."""
    return not isinstance(event, Tried) or (not event.opened and event.carried == carried_in(first_view))
