"""The one-room task in the shape of `lcn_sen.roles.Episodes`, for Gymnasium."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.tiles import Bytes
from lcn_sen.practice import Randomization, Verdict
from lcn_sen.roles import Observation
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.simulator.drawing import draw_scene, scene_in


class OneRoomEpisodes:
    def __init__(self, episodes: range, randomization: Randomization | None) -> None:
        self.levels = OneRoom(len(episodes), randomization)
        self.levels.reset(derive(Stream.LEVEL, episodes))
        self._verdicts = np.full(len(episodes), Verdict.PLAYING, np.uint8)
        self._rewards = np.zeros(len(episodes), np.float32)

    def observe(self) -> Observation:
        terminated = (self._verdicts == Verdict.SUCCESS) | (self._verdicts >= Verdict.WRONG_OBJECT)
        truncated = self._verdicts == Verdict.TIMED_OUT
        return Observation(self.levels.views(), self.levels.counts(), self._rewards, terminated, truncated)

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        verdicts = self.levels.step(actions)
        self._rewards = ((verdicts == Verdict.SUCCESS) & (verdicts != self._verdicts)).astype(np.float32)
        self._verdicts = verdicts
        if restarts:
            self.restart(restarts)
        return self.observe()

    def restart(self, restarts: Mapping[int, int]) -> None:
        rows = np.array(list(restarts))
        self.levels.reset(derive(Stream.LEVEL, list(restarts.values())), rows)
        self._verdicts[rows], self._rewards[rows] = Verdict.PLAYING, 0

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        return draw_scene(scene_in(self.levels.grids, row), tile_size)

    def close(self) -> None:
        """There is nothing to release."""
