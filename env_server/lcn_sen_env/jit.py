"""Numba's compiler with this package's settings, and a random generator that compiled code can seed.

Numba's cache notices a change to a function's own file only: after editing a function that another
file calls, run `make clean`.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True, error_model="numpy")(function))


@kernel
def below(random: NDArray[np.uint64], limit: int) -> int:
    """Draw from `range(limit)` with the 64-bit linear congruential generator whose state is `random[0]`."""
    random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (int(np.int64(random[0] >> np.uint64(33))) * limit) >> 31


@kernel
def chance(random: NDArray[np.uint64], percent: int) -> bool:
    return below(random, 100) < percent


@kernel
def shuffle(random: NDArray[np.uint64], values: NDArray[np.int64]) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = below(random, last + 1)
        values[last], values[other] = values[other], values[last]
