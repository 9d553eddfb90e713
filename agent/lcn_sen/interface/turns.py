"""Turns what callers' levels return into views, and tells where a new episode begins."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError, checking
from lcn_sen.interface.checks import NO_EPISODE, Seen, ViewReader, checked_symbols, whole_numbers
from lcn_sen.interface.rows import AS_ADVISED, Rows, Turn
from lcn_sen.observation.names import NO_NAMES, Names
from lcn_sen.observation.tiles import VIEW, Bytes
from lcn_sen.observation.whole_grids import AGENT_TYPE, WholeGrids

Observations = Sequence[Seen] | NDArray[Any]


class Turns:
    """Checks observations and passes them to the rows. If one row's input is bad, no row changes."""

    def __init__(self, backend: Rows) -> None:
        self._backend, count = backend, len(backend.seeds)
        self._missions, self._readers = np.full(count, "", object), [ViewReader()] * count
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
        starts: NDArray[np.bool_] | bool = False,
        context: Callable[[int], Seen] | None = None,
    ) -> None:
        """`take` is the backend's `act` or `observe`.

        Where the observations are bare images, `context` gives the `names` and `direction` of a row.
        """
        backend, texts = self._backend, np.array(missions, object)
        is_other = (texts != self._missions[rows]) & ~backend.is_instructed[rows]
        begins, readers = starts | is_other | ~backend.is_under_way[rows], self._readers.copy()
        for place in (firsts := np.flatnonzero(begins).tolist()):
            readers[rows[place]] = ViewReader(view_sizes[place])
        views, grids = self._views(readers, rows, observations, taken)
        names, directions = [NO_NAMES] * len(rows), list[int | None]([None]) * len(rows)
        for place in firsts:
            reader, seen = readers[row := rows.item(place)], context(row) if context else observations[place]
            names[place], directions[place] = reader.names(seen), reader.direction(seen)
        take(Turn(rows, views, taken, missions, begins, rewards, names, directions, grids))
        self._missions[rows], self._readers = texts, readers
        for place in firsts:
            self._names[rows[place]] = names[place]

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
        count, missions = len(rows), self._missions[rows].tolist()
        turn = Turn(
            rows,
            views,
            taken,
            missions,
            np.zeros(count, bool),
            rewards,
            [NO_NAMES] * count,
            [None] * count,
            grids,
        )
        self._backend.end(turn, truncated, success)

    def _views(
        self, readers: list[ViewReader], rows: NDArray[np.int64], seen: Observations, taken: NDArray[np.int64]
    ) -> tuple[Bytes, WholeGrids]:
        actions = np.where(taken == AS_ADVISED, self._backend.advised[rows], taken)

        def read(place: int) -> Bytes:
            with checking(f"row {rows[place]}: ") if len(readers) > 1 else nullcontext():
                return readers[rows.item(place)].read(seen[place], actions.item(place))

        first = read(0)
        is_plain = isinstance(seen, np.ndarray) and seen.shape[1:] == (VIEW, VIEW, 3)
        if is_plain and len(rows) > 1 and AGENT_TYPE not in (images := np.asarray(seen))[..., 0]:
            # If the batch is bad, reading it row by row names the row at fault.
            with suppress(InputError):
                return checked_symbols(whole_numbers(images)), ()
        views = np.stack([first, *map(read, range(1, len(rows)))])
        return views, [(row, grid) for row in rows.tolist() if (grid := readers[row].grid) is not None]
