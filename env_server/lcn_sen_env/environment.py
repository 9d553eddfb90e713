"""The environment role, in process.

>>> episodes = LocalEnvironment().open(reference(load_task("nine-room")), seed=0, episodes=range(1, 9))
>>> episodes.step(actions).counts.shape
(8, 24)
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_SEED
from lcn_sen.records import TaskRef
from lcn_sen.roles import Observation
from lcn_sen.seeding import Stream, derive
from lcn_sen.tiles import Bytes
from lcn_sen_env.drawing import draw_grid
from lcn_sen_env.multi_room import MultiRoom
from lcn_sen_env.task import Task, parse_definition


def reference(task: Task) -> TaskRef:
    return TaskRef(name=task.name, digest=task.digest(), definition=task.model_dump_json())


class LocalEpisodes:
    """Implements `lcn_sen.roles.Episodes`."""

    def __init__(self, task: Task, seed: int, episodes: range) -> None:
        if not 0 <= seed <= MAX_SEED:
            raise InputError(f"seed: must be from 0 to {MAX_SEED}")
        if not (episodes and episodes[0] >= 1 and episodes[-1] <= MAX_SEED):
            raise InputError(f"first_episode: episodes are numbered from 1 to {MAX_SEED}")
        self._seed = seed
        self.levels = MultiRoom(task, len(episodes))
        self.levels.reset(derive(seed, Stream.LEVEL, episodes))
        self._rewards = np.zeros(len(episodes), np.float32)
        self._terminated, self._truncated = np.zeros((2, len(episodes)), bool)

    def observe(self) -> Observation:
        views, counts = self.levels.views(), self.levels.counts()
        return Observation(views, counts, self._rewards, self._terminated, self._truncated)

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        for row, episode in (restarts or {}).items():
            if not (0 <= row < len(self._rewards) and 1 <= episode <= MAX_SEED):
                raise InputError(
                    f"restarts: rows run from 0 to {len(self._rewards) - 1}, episodes from 1 to {MAX_SEED}"
                )
        paid, out_of_time = self.levels.step(actions)
        if restarts:
            rows = np.array(list(restarts))
            self.levels.reset(derive(self._seed, Stream.LEVEL, list(restarts.values())), rows)
            paid[rows] = out_of_time[rows] = False
        self._rewards = (paid & ~self._terminated).astype(np.float32)
        self._terminated, self._truncated = paid, out_of_time
        return self.observe()

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        return draw_grid(self.levels.grids, row, tile_size)

    def close(self) -> None:
        """There is nothing to release."""


class LocalEnvironment:
    """Implements `lcn_sen.roles.Environment`."""

    def open(self, task: TaskRef, seed: int, episodes: range) -> LocalEpisodes:
        return LocalEpisodes(parse_definition(task.definition, task.name), seed, episodes)
