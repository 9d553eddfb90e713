"""The staged layer: a second copy of the records and sorted sets, where an import is built unseen.

Once it is published, readers see both layers as one, until the staged one has been moved to the main one.
"""

import heapq
from collections.abc import Sequence
from itertools import groupby, islice

from lcn_sen_memory.backend import END, Changes, Reader
from lcn_sen_memory.layout import STAGED


class Layered:
    """Reads both layers as one. The staged one is read first, so that nothing being moved is missed."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def get(self, names: Sequence[str]) -> list[bytes | None]:
        found = self._reader.get(_in_both(names))
        return [staged or settled for staged, settled in zip(found[::2], found[1::2], strict=True)]

    def ranges(
        self,
        set_names: Sequence[str],
        limit: int,
        low: str = "",
        high: str = END,
        *,
        descending: bool = False,
    ) -> list[list[str]]:
        found = self._reader.ranges(_in_both(set_names), limit, low, high, descending=descending)
        merged = (
            heapq.merge(*pair, reverse=descending) for pair in zip(found[::2], found[1::2], strict=True)
        )
        return [[entry for entry, _ in islice(groupby(entries), limit)] for entries in merged]

    def sizes(self, set_names: Sequence[str]) -> list[int]:
        found = self._reader.sizes(_in_both(set_names))
        return [staged + settled for staged, settled in zip(found[::2], found[1::2], strict=True)]

    def now(self) -> float:
        return self._reader.now()


def unstage(changes: Changes) -> None:
    """Also remove from the staged layer all that `changes` touches, or the staged copy would hide it."""
    changes.records |= {STAGED + name: None for name in changes.records}
    for set_name, entries in [*changes.removed.items(), *changes.added.items()]:
        changes.removed[STAGED + set_name] += entries


def _in_both(names: Sequence[str]) -> list[str]:
    return [prefix + name for name in names for prefix in (STAGED, "")]
