"""The environment role, in process.

>>> episodes = LocalEnvironment().open(reference(load_task("nine-room")), seed=0, episodes=range(1, 9))
>>> episodes.step(actions).counts.shape
(8, 24)
"""

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from lcn_sen.errors import InputError, explain
from lcn_sen.records import TaskRef
from lcn_sen.roles import Observation
from lcn_sen.seeding import Stream, derive
from lcn_sen_env.multi_room import MultiRoom
from lcn_sen_env.task import Task


def reference(task: Task) -> TaskRef:
    return TaskRef(name=task.name, digest=task.digest(), definition=task.model_dump_json())


class LocalEpisodes:
    def __init__(self, task: TaskRef, seed: int, episodes: range) -> None:
        try:
            self.levels = MultiRoom(Task.model_validate_json(task.definition), len(episodes))
        except ValidationError as error:
            raise InputError(f"{task.name}: {explain(error)}") from None
        self.levels.reset(derive(seed, Stream.LEVEL, episodes))
        self._rewards = np.zeros(len(episodes), np.float32)
        self._ended = np.zeros(len(episodes), bool)

    def observe(self) -> Observation:
        return Observation(self.levels.views(), self.levels.counts(), self._rewards, self._ended)

    def step(self, actions: NDArray[np.int64]) -> Observation:
        paid, out_of_time = self.levels.step(actions)
        self._rewards = (paid & ~self._ended).astype(np.float32)
        self._ended = paid | out_of_time
        return self.observe()

    def close(self) -> None:
        """There is nothing to release."""


class LocalEnvironment:
    """Implements `lcn_sen.roles.Environment`."""

    def open(self, task: TaskRef, seed: int, episodes: range) -> LocalEpisodes:
        return LocalEpisodes(task, seed, episodes)
