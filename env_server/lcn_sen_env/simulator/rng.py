"""A random generator that compiled code can seed."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.runtime.jit import kernel

Rng: TypeAlias = NDArray[np.uint64]
"""A generator's state, in an array of one number so that kernels can advance it."""


@kernel
def below(random: Rng, limit: int) -> int:
    """Draw from `range(limit)` with the 64-bit linear congruential generator whose state is `random[0]`."""
    random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (int(np.int64(random[0] >> np.uint64(33))) * limit) >> 31


@kernel
def chance(random: Rng, percent: int) -> bool:
    return below(random, 100) < percent


@kernel
def shuffle(random: Rng, values: NDArray[np.int64]) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = below(random, last + 1)
        values[last], values[other] = values[other], values[last]
