"""Random numbers as a pure function of the seed, episode and step, so that no server holds any."""

from enum import IntEnum
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray

from lcn_sen.runtime.jit import kernel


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
    """Hash non-negative integers, broadcast against one another."""
    mixed = np.zeros(1, np.uint64)
    for part in parts:
        mixed = _mix(mixed + np.asarray(part, np.uint64))
    return mixed


def uniform(*parts: ArrayLike) -> NDArray[np.float64]:
    """Like `derive`, scaled to [0, 1)."""
    return np.asarray(_scaled(derive(*parts)))


@kernel
def uniform_of(seed: int, step: int) -> float:
    """`uniform`, for compiled code."""
    return float(_scaled(_mix(_mix(np.uint64(seed)) + np.uint64(step))))


@register_jitable  # type: ignore[untyped-decorator]
def _mix(value: Any) -> Any:
    """SplitMix64."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@register_jitable  # type: ignore[untyped-decorator]
def _scaled(value: Any) -> Any:
    return (value >> np.uint64(11)) / 2.0**53
