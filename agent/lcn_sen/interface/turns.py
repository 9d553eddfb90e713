"""Turns what callers' levels return into views, and tells where a new episode begins."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import compress, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError, checking
from lcn_sen.interface.checks import NO_EPISODE, Seen, ViewReader, plain_batch
from lcn_sen.interface.rows import AS_ADVISED, Rows, Turn
from lcn_sen.observation.names import NO_NAMES, Names
from lcn_sen.observation.tiles import Bytes
from lcn_sen.observation.whole_grids import WholeGrids

Observations = Sequence[Seen] | NDArray[Any]


class Turns:
    """Checks observations and passes them to the rows. If one row's input is bad, no row changes."""

    def __init__(self, backend: Rows) -> None:
        self._backend, count = backend, len(backend.seeds)
        self._missions, self._readers = [""] * count, [ViewReader()] * count
        self._names = [NO_NAMES] * count

    def instruct(self, row: int, text: str, part_of: str, names: Names) -> list[str]:
        """`names` are for an episode that has yet to begin. One under way keeps its own."""
        names = self._names[row] if self._backend.is_under_way[row] else names
        return self._backend.instruct(row, text, part_of, names)

    def step(
        self,
        take: Callable[[Turn], None],
        rows: NDArray[np.int64],
        observations: Observations,
        taken: NDArray[np.int64],
        rewards: Sequence[float | None],
        missions: Sequence[str],
        view_sizes: Sequence[int | None],
        starts: Sequence[bool] = (),
        context: Callable[[int], Seen] | None = None,
    ) -> None:
        """`take` is the backend's `act` or `observe`.

        Where the observations are bare images, `context` gives the `names` and `direction` of a row.
        """
        backend, readers, numbers = self._backend, self._readers, rows.tolist()
        is_under_way = backend.is_under_way.tolist()
        begins = [
            is_start
            or not is_under_way[row]
            or (text != self._missions[row] and not backend.is_instructed[row])
            for row, text, is_start in zip_longest(numbers, missions, starts, fillvalue=False)
        ]
        if firsts := list(compress(enumerate(numbers), begins)):
            readers = readers.copy()
            for place, row in firsts:
                readers[row] = ViewReader(view_sizes[place])
        views, grids = self._views(readers, rows, observations, taken)
        names = [NO_NAMES] * len(rows)
        directions: list[int | None] = [None] * len(rows)
        for place, row in firsts:
            seen = context(row) if context else observations[place]
            names[place], directions[place] = readers[row].names(seen), readers[row].direction(seen)
        take(Turn(rows, views, taken, missions, begins, rewards, names, directions, grids))
        self._readers = readers
        for row, text in zip(numbers, missions, strict=True):
            self._missions[row] = text
        for place, row in firsts:
            self._names[row] = names[place]

    def end(
        self,
        rows: NDArray[np.int64],
        observations: Observations,
        taken: NDArray[np.int64],
        rewards: Sequence[float],
        truncated: Sequence[bool | None],
        success: Sequence[bool | None],
    ) -> None:
        if not self._backend.is_under_way[rows].all():
            raise InputError(NO_EPISODE)
        views, grids = self._views(self._readers, rows, observations, taken)
        count, missions = len(rows), [self._missions[row] for row in rows.tolist()]
        turn = Turn(
            rows,
            views,
            taken,
            missions,
            [False] * count,
            rewards,
            [NO_NAMES] * count,
            [None] * count,
            grids,
        )
        self._backend.end(turn, truncated, success)

    def _views(
        self, readers: list[ViewReader], rows: NDArray[np.int64], seen: Observations, taken: NDArray[np.int64]
    ) -> tuple[Bytes, WholeGrids]:
        def read(place: int) -> Bytes:
            row, action = rows.item(place), taken.item(place)
            with checking(f"row {row}: ") if len(readers) > 1 else nullcontext():
                return readers[row].read(
                    seen[place], self._backend.advised.item(row) if action == AS_ADVISED else action
                )

        first = read(0)
        if len(rows) > 1 and isinstance(seen, np.ndarray) and (plain := plain_batch(seen)) is not None:
            return plain, ()
        views = np.array([first, *map(read, range(1, len(rows)))])
        return views, [(row, grid) for row in rows.tolist() if (grid := readers[row].grid) is not None]
