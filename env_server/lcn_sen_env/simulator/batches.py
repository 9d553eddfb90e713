"""What all batches of episodes share: their seeds, and the checks on what a caller sends."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_SEED
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.vocabulary import Action

_ACTION_COUNT = len(Action)


def level_seeds(seed: int, episodes: Sequence[int]) -> NDArray[np.uint64]:
    return derive(seed, Stream.LEVEL, episodes) if episodes else np.zeros(0, np.uint64)


def first_seeds(seed: int, episodes: range) -> NDArray[np.uint64]:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed: must be from 0 to {MAX_SEED}")
    if not (episodes and episodes[0] >= 1 and episodes[-1] <= MAX_SEED):
        raise InputError(f"first_episode: episodes are numbered from 1 to {MAX_SEED}")
    return level_seeds(seed, episodes)


def check_restarts(restarts: Mapping[int, int], rows: int) -> None:
    if not all(0 <= row < rows and 1 <= episode <= MAX_SEED for row, episode in restarts.items()):
        raise InputError(f"restarts: rows run from 0 to {rows - 1}, episodes from 1 to {MAX_SEED}")


def of_rows(values: NDArray[Any], rows: NDArray[np.intp] | None) -> NDArray[Any]:
    return values if rows is None else values.take(rows, 0)


def check_row(row: int, rows: int) -> None:
    if not 0 <= row < rows:
        raise InputError(f"row: must be from 0 to {rows - 1}")


def checked_actions(actions: ArrayLike, rows: int) -> NDArray[np.int64]:
    given = np.asarray(actions)
    if given.shape != (rows,) or given.dtype.kind not in "iu":
        raise InputError(f"actions: expected {rows} integers, got {given.dtype} {given.shape}")
    chosen = np.ascontiguousarray(given, np.int64)
    # Viewed as unsigned, a negative number is large, so one comparison checks both bounds.
    if chosen.view(np.uint64).max() >= _ACTION_COUNT:
        raise InputError(f"actions: they are numbered from 0 to {len(Action) - 1}")
    return chosen
