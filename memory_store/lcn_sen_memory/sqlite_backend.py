"""The embedded database: one SQLite file, which several processes may share."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lcn_sen.errors import ExhaustedError, InputError, UnavailableError
from lcn_sen.storage import Capacity, Fullness
from lcn_sen_memory.backend import BUSY_SECONDS, END, SCHEMA_VERSION, Changes, Reader, Result
from lcn_sen_memory.space import capacity_of

APPLICATION_ID = int.from_bytes(b"LCNS")
RESERVE_BYTES = 16 * 2**20
"""Disk space that the file never grows into, since even a deletion needs room for its journal."""

# A row of `shelves` is one sorted set, and `entries` holds its members.
_SCHEMA = (
    "CREATE TABLE records (name TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE shelves (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, size INTEGER NOT NULL)",
    "CREATE TABLE entries (shelf INTEGER, entry TEXT, PRIMARY KEY (shelf, entry)) WITHOUT ROWID",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
_ERRORS = {
    sqlite3.SQLITE_FULL: ExhaustedError,
    sqlite3.SQLITE_BUSY: UnavailableError,
    sqlite3.SQLITE_IOERR: UnavailableError,
}
"""Any other code, such as for a read-only or damaged file, becomes an `InputError`."""


class _Disk(NamedTuple):
    total: int
    free: int

    @property
    def reserve(self) -> int:
        return min(RESERVE_BYTES, self.total // 4)


class SqliteBackend:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path}: cannot open the store: {error}") from None
        try:
            self._prepare()
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def capacity(self) -> Capacity:
        with self.read():
            size, reusable = self._bytes_in("page_count"), self._bytes_in("freelist_count")
            disk = self._disk()
        if disk is None:
            return Capacity(0, 0, Fullness.OK)
        # Deleting frees pages within the file, which are of no use without room for a journal.
        free = reusable + max(0, disk.free - disk.reserve) if disk.free >= disk.reserve / 4 else 0
        return capacity_of(size - reusable, free, disk.total)

    def read(self) -> AbstractContextManager[Reader]:
        return self._transaction("DEFERRED")

    def write(self, plan: Callable[[Reader, Changes], Result]) -> Result:
        changes = Changes()
        with self._transaction("IMMEDIATE"):
            result, size = plan(self, changes), self._bytes_in("page_count")
            for name, data in changes.records.items():
                if data is None:
                    self._database.execute("DELETE FROM records WHERE name = ?", (name,))
                else:
                    self._database.execute("REPLACE INTO records VALUES (?, ?)", (name, data))
            for set_name, entries in changes.added.items():
                self._change(set_name, entries, "INSERT OR IGNORE INTO entries VALUES (?, ?)", 1)
            for set_name, entries in changes.removed.items():
                self._change(set_name, entries, "DELETE FROM entries WHERE shelf = ? AND entry = ?", -1)
            if not changes.makes_room and (growth := self._bytes_in("page_count") - size) > 0:
                disk = self._disk()
                if disk and disk.free - growth < disk.reserve:
                    raise ExhaustedError(f"{self.path}: its disk is full; delete trajectories or other files")
        return result

    def get(self, names: Sequence[str]) -> list[bytes | None]:
        statement = "SELECT (SELECT data FROM records WHERE name = ?)"
        return [self._database.execute(statement, (name,)).fetchone()[0] for name in names]

    def ranges(
        self,
        set_names: Sequence[str],
        limit: int,
        low: str = "",
        high: str = END,
        *,
        descending: bool = False,
    ) -> list[list[str]]:
        statement = f"""SELECT entry FROM entries
            WHERE shelf = (SELECT id FROM shelves WHERE name = ?) AND entry >= ? AND entry < ?
            ORDER BY entry {"DESC" if descending else "ASC"} LIMIT ?"""
        return [
            [entry for (entry,) in self._database.execute(statement, (set_name, low, high, limit))]
            for set_name in set_names
        ]

    def sizes(self, set_names: Sequence[str]) -> list[int]:
        statement = "SELECT coalesce((SELECT size FROM shelves WHERE name = ?), 0)"
        return [self._database.execute(statement, (set_name,)).fetchone()[0] for set_name in set_names]

    def now(self) -> float:
        return time.time()

    def _bytes_in(self, count: str) -> int:
        statement = f"SELECT {count} * page_size FROM pragma_{count}, pragma_page_size"
        return int(self._database.execute(statement).fetchone()[0])

    def _disk(self) -> _Disk | None:
        """None for a database in memory, and on a file system that gives no size."""
        # As bytes, since a path need not be UTF-8.
        (file,) = self._database.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()
        if file:
            with suppress(OSError):
                usage = shutil.disk_usage(Path(os.fsdecode(file)).parent)
                return _Disk(usage.total, usage.free) if usage.total else None
        return None

    def _change(self, set_name: str, entries: list[str], statement: str, sign: int) -> None:
        self._database.execute("INSERT OR IGNORE INTO shelves VALUES (NULL, ?, 0)", (set_name,))
        (number,) = self._database.execute("SELECT id FROM shelves WHERE name = ?", (set_name,)).fetchone()
        count = self._database.executemany(statement, ((number, entry) for entry in entries)).rowcount
        self._database.execute("UPDATE shelves SET size = size + ? WHERE id = ?", (sign * count, number))
        self._database.execute("DELETE FROM shelves WHERE id = ? AND size = 0", (number,))

    def _prepare(self) -> None:
        with self._transaction("DEFERRED"):
            is_new = self._is_empty()
        if is_new:
            with self._transaction("IMMEDIATE"):
                # Another process may have got here first.
                for statement in _SCHEMA if self._is_empty() else ():
                    self._database.execute(statement)
        with self._transaction("DEFERRED"):
            application, version = self._database.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        if application != APPLICATION_ID:
            raise InputError(f"{self.path}: this is another program's database, not an lcn-sen store")
        if version != SCHEMA_VERSION:
            raise InputError(
                f"{self.path}: store format {version}; this release reads format {SCHEMA_VERSION}"
            )

    def _is_empty(self) -> bool:
        return self._database.execute("SELECT 1 FROM sqlite_schema").fetchone() is None

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[Reader]:
        try:
            with self._lock, self._database:
                self._database.execute(f"BEGIN {mode}")
                yield self
        except sqlite3.Error as error:
            kind = _ERRORS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, InputError)
            hint = (
                "; free some space, since even a deletion needs a few MiB" if kind is ExhaustedError else ""
            )
            raise kind(f"{self.path}: {error}{hint}") from error
