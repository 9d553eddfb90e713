"""The little that a store needs of a database: named records, and shelves of sorted strings.

The store's rules are written once, on top of this, so that SQLite and Redis cannot come to differ.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

Result = TypeVar("Result")

SCHEMA_VERSION = 2
BUSY_SECONDS = 30
END = "\U0010ffff"
"""Sorts after every entry."""


@dataclass
class Changes:
    """One write. Additions apply before removals."""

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
        self, shelves: Sequence[str], limit: int, low: str = "", high: str = END, *, descending: bool = False
    ) -> list[list[str]]:
        """Up to `limit` of each shelf's entries, from `low` up to but not including `high`."""

    def sizes(self, shelves: Sequence[str]) -> list[int]: ...

    def now(self) -> float:
        """The clock that all users of this database share, in seconds."""


class Backend(Protocol):
    """Safe to share between threads and processes."""

    def read(self) -> AbstractContextManager[Reader]:
        """Writes may land between one read and the next."""

    def write(self, plan: Callable[[Reader, Changes], Result]) -> Result:
        """Apply what `plan` changes, all or nothing, as if nobody else wrote meanwhile. It may be rerun."""

    def close(self) -> None: ...
