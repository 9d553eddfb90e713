"""What a store needs of a database: named records, and sorted sets of strings.

The store's rules are written once, on top of this, so that SQLite and Redis cannot come to differ.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from lcn_sen.storage import Capacity

Result = TypeVar("Result")

SCHEMA_VERSION = 2
BUSY_SECONDS = 30
END = "\U0010ffff"
"""Sorts after every entry."""
STEP_RECORDS, STEP_ENTRIES, STEP_BYTES = 256, 4096, 2**20
"""Rough limits on one write of a long job, such as an import, so that other callers wait little."""
_PAUSE_SECONDS = 0.002
_READ_AT_ONCE = 64


@dataclass
class Changes:
    """The changes to records and sorted sets that one write makes. Additions apply before removals."""

    records: dict[str, bytes | None] = field(default_factory=dict)
    """None deletes the record."""
    added: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    removed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    makes_room: bool = False
    """Whether to try the write even if the database is full."""

    def __bool__(self) -> bool:
        return bool(self.records or self.added or self.removed)


class Reader(Protocol):
    def get(self, names: Sequence[str]) -> list[bytes | None]: ...

    def ranges(
        self,
        set_names: Sequence[str],
        limit: int,
        low: str = "",
        high: str = END,
        *,
        descending: bool = False,
    ) -> list[list[str]]:
        """Return up to `limit` entries of each sorted set, from `low` up to but not including `high`."""

    def sizes(self, set_names: Sequence[str]) -> list[int]:
        """Count each sorted set's entries. Each pair (first and second, and so on) is read atomically."""

    def now(self) -> float:
        """The clock that all users of this database share, in seconds."""


class Backend(Protocol):
    """Safe to share between threads and processes."""

    def read(self) -> AbstractContextManager[Reader]:
        """Open a reader. It is no snapshot: other writes may land between its calls."""

    def write(self, plan: Callable[[Reader, Changes], Result]) -> Result:
        """Apply what `plan` changes, all or nothing, as if nobody else wrote meanwhile. It may be rerun."""

    def capacity(self) -> Capacity: ...

    def close(self) -> None: ...


def records_in(reader: Reader, names: Sequence[str]) -> Iterator[bytes | None]:
    """Like `reader.get`, but lazy: it reads a few records at a time."""
    for start in range(0, len(names), _READ_AT_ONCE):
        yield from reader.get(names[start : start + _READ_AT_ONCE])


def write_in_steps(
    backend: Backend, step: Callable[[Reader, Changes], bool], seconds: float = math.inf
) -> None:
    in_steps(lambda: backend.write(step), seconds)


def in_steps(step: Callable[[], bool], seconds: float) -> None:
    """Repeat `step` until it finds nothing to do, or the time is up. The pauses let other callers in."""
    give_up = time.monotonic() + seconds
    while step() and time.monotonic() < give_up:
        time.sleep(_PAUSE_SECONDS)
