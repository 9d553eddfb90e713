"""Batches of episodes that restart by themselves, as the baselines' learners see them."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.tiles import KEY, Bytes, to_pixels
from lcn_sen.practice import Verdict
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.vocabulary import COLORS, PAPER_SUBGOALS
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.simulator.batches import level_seeds
from lcn_sen_env.tasks.multi_room import MultiRoom
from lcn_sen_env.tasks.task_file import Task

ROWS = 128
"""As many episodes at a time as the `paper` recipe's SEN learns from."""
SENTENCES = tuple(map(str, PAPER_SUBGOALS))


class Sight(NamedTuple):
    views: Bytes
    counts: Bytes
    sentences: NDArray[np.int64]
    """Which of `SENTENCES` names each episode's final goal."""

    @property
    def pixels(self) -> Bytes:
        return to_pixels(self.views)


class Step(NamedTuple):
    views: Bytes
    """Before any restart."""
    rewards: NDArray[np.float32]
    ended: NDArray[np.bool_]


class Arena(Protocol):
    def observe(self) -> Sight: ...

    def step(self, actions: NDArray[np.int64]) -> Step: ...


class TaskArena:
    """Plays the levels that `lcn-sen run` would. Episodes past the last one asked for do not count."""

    def __init__(self, task: Task, episodes: int, seed: int, rows: int = ROWS) -> None:
        self.successes = np.zeros(episodes, bool)
        self.steps = 0
        self._levels, self._seed = MultiRoom(task, rows), seed
        self._numbers, self._goals = np.zeros((2, rows), np.int64)
        self._restart(np.arange(rows))

    @property
    def is_over(self) -> bool:
        return bool(self._numbers.min() > len(self.successes))

    def observe(self) -> Sight:
        return Sight(self._levels.views(), self._levels.counts(), self._goals.copy())

    def step(self, actions: NDArray[np.int64]) -> Step:
        rewarded, out_of_time = self._levels.step(actions)
        counted = self._numbers <= len(self.successes)
        self.successes[self._numbers[rewarded & counted] - 1] = True
        self.steps += int(counted.sum())
        step = Step(self._levels.views(), rewarded.astype(np.float32), rewarded | out_of_time)
        if step.ended.any():
            self._restart(np.flatnonzero(step.ended))
        return step

    def _restart(self, rows: NDArray[np.intp]) -> None:
        self._numbers[rows] = self._numbers.max() + 1 + np.arange(len(rows))
        self._levels.reset(level_seeds(self._seed, self._numbers[rows].tolist()), rows)
        self._goals[rows] = self._levels.grids.cells[rows, self._levels.goal_cells()[rows]] - KEY


class RoomArena:
    """The one-room tasks of the `paper` recipe's SEN. With `strict`, a mistake ends the episode."""

    def __init__(self, seed: int, strict: bool = True) -> None:
        self.ended = self.successes = 0
        self._rooms, self._seed = OneRoom(ROWS, strict=strict), seed
        self._rooms.reset(derive(seed, Stream.TRAINING, np.arange(ROWS)))

    def observe(self) -> Sight:
        kinds, colors = self._rooms.subgoals()[:, 1:3].T.astype(np.int64) - 1
        return Sight(self._rooms.views(), self._rooms.counts(), kinds * len(COLORS) + colors)

    def step(self, actions: NDArray[np.int64]) -> Step:
        verdicts = self._rooms.step(actions)
        rewarded = verdicts == Verdict.SUCCESS
        step = Step(self._rooms.views(), rewarded.astype(np.float32), verdicts != Verdict.PLAYING)
        rows = np.flatnonzero(step.ended)
        self._rooms.reset(derive(self._seed, Stream.TRAINING, ROWS + self.ended + np.arange(len(rows))), rows)
        self.ended, self.successes = self.ended + len(rows), self.successes + int(rewarded.sum())
        return step
