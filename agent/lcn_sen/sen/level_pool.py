"""Chooses the levels that SEN practices on."""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.runtime.seeding import derive

CAPACITY = 2048


class LevelPool:
    """Mostly new levels, and a share of those failed lately.

    Past 99% success nearly all new levels teach nothing, so the rare hard ones are played again.
    """

    def __init__(self, seed: int, retry_share: float) -> None:
        self._seed, self._retry_share = seed, retry_share
        self._random = np.random.default_rng(seed)
        self._drawn = 0
        self._failed = np.empty(0, np.uint64)

    def add_failures(self, seeds: NDArray[np.uint64]) -> None:
        self._failed = np.concatenate([self._failed, seeds])[-CAPACITY:]

    def draw(self, count: int) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
        """Return the seeds of `count` levels, and which of them are new."""
        seeds = derive(self._seed, self._drawn + np.arange(count))
        self._drawn += count
        is_new = self._random.random(count) >= self._retry_share * len(self._failed) / CAPACITY
        seeds[~is_new] = self._random.choice(self._failed, count - is_new.sum())
        return seeds, is_new
