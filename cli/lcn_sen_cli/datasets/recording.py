"""The ordinary loop, made to record the agent's advice and subgoal at each step, and to add action noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcn_sen.loop.default_recipe import DefaultRecipe
from lcn_sen.loop.lockstep import Lockstep
from lcn_sen.records import Run, Trajectory
from lcn_sen.roles import Executor, ReadingPlanner
from lcn_sen.runs import Loop
from lcn_sen.runs.sequential import LevelInstance
from lcn_sen.runtime.seeding import Stream, derive, uniform
from lcn_sen.vocabulary import Subgoal
from lcn_sen.world.grid_map import Ints

_WHETHER, _WHICH = range(2)


class Notes(NamedTuple):
    """The action that the agent advised at each step of one episode, and the subgoal that it served."""

    advice: list[int]
    sentences: list[str]


class RecordingLockstep(Lockstep):
    """In a `share` of the steps it takes a random action, and tells the agent so."""

    def __init__(
        self, executor: Executor, notes: list[Notes], seeds: NDArray[np.uint64], share: float
    ) -> None:
        super().__init__(executor, len(notes))
        self._notes, self._noise_seeds, self._share = notes, seeds, share

    def act(self, rows: Ints, probabilities: NDArray[np.float32] | None = None) -> Ints:
        advised = super().act(rows, probabilities)
        for row in rows.tolist():
            (advice, sentences), subgoal = self._notes[row], self.episodes[row].subgoal
            advice.append(int(advised[row]))
            # As with `Agent.sentence`, `done` goes with the subgoal that finished the mission.
            sentences.append(_sentence(subgoal) if subgoal else sentences[-1] if sentences else "")
        whether, which = (uniform(self._noise_seeds, self._steps, draw) for draw in (_WHETHER, _WHICH))
        taken = np.where(whether < self._share, (which * self._action_counts).astype(np.int64), advised)
        for row in rows[(taken != advised)[rows]].tolist():
            self.interrupt(row)
        return taken


class RecordingRecipe(DefaultRecipe):
    def __init__(self, planner: ReadingPlanner, executor: Executor, random_share: float) -> None:
        super().__init__(planner, executor)
        self._share = random_share
        self.notes: dict[int, Notes] = {}
        """The notes by episode number. The caller removes those that it has used."""

    def _lockstep(self, run: Run, numbers: range) -> RecordingLockstep:
        notes = [Notes([], []) for _ in numbers]
        self.notes.update(zip(numbers, notes, strict=True))
        return RecordingLockstep(self._executor, notes, derive(run.seed, Stream.NOISE, numbers), self._share)


@dataclass(frozen=True)
class RecordingLoop(Loop):
    recipe: RecordingRecipe
    level: LevelInstance
    """The level of a sequential task. It stays open across runs, each of which plays one shard."""

    def _instance(self, run: Run) -> LevelInstance:
        assert self.level.episode == run.episodes
        return self.level

    def _recipe(self, run: Run) -> RecordingRecipe:
        return self.recipe


class NoMemory:
    """Implements `lcn_sen.roles.Memory`, and keeps nothing: a dataset must not depend on earlier runs."""

    def commit(self, run: Run, trajectories: Sequence[Trajectory]) -> None:
        pass

    def get_run(self, run_id: str) -> None:
        pass

    def latest_run(self, key: str) -> None:
        pass

    def best(self, key: str) -> None:
        pass


_sentence = lru_cache(4096)(Subgoal.__str__)
