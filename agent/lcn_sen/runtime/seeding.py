"""Random numbers as a pure function of the seed, episode and step, so that no server holds any."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Stream(IntEnum):
    """Keeps the draws for one purpose independent of those for another."""

    LEVEL = 1
    ACTION = 2
    SUBGOAL = 3
    STRATEGY = 4
    TRAINING = 5
    EVALUATION = 6
    NOISE = 7
    HISTORY = 8


def derive(*parts: ArrayLike) -> NDArray[np.uint64]:
    """Hash non-negative integers, broadcast against one another, with SplitMix64's finalizer."""
    mixed = np.zeros(1, np.uint64)
    for part in parts:
        mixed = mixed + np.asarray(part, np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
        mixed ^= mixed >> 31
    return mixed


def uniform(*parts: ArrayLike) -> NDArray[np.float64]:
    """Like `derive`, scaled to [0, 1)."""
    return (derive(*parts) >> 11).astype(np.float64) / 2.0**53
