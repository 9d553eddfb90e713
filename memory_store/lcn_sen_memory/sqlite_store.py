"""The embedded store: one SQLite file, which several processes may share."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from lcn_sen.errors import InputError, explain
from lcn_sen.records import Run, Trajectory
from lcn_sen_memory.query import Query

APPLICATION_ID = int.from_bytes(b"LCNS")
SCHEMA_VERSION = 1
BUSY_SECONDS = 30

_SCHEMA = (
    """CREATE TABLE runs (
        id TEXT PRIMARY KEY,
        key TEXT NOT NULL,
        episodes INTEGER NOT NULL,
        record TEXT NOT NULL
    )""",
    "CREATE INDEX runs_by_key ON runs (key)",
    """CREATE TABLE trajectories (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        run_id TEXT NOT NULL,
        task TEXT NOT NULL,
        key TEXT NOT NULL,
        success INTEGER NOT NULL,
        sentences INTEGER NOT NULL,
        record TEXT NOT NULL
    )""",
    "CREATE INDEX trajectories_by_run ON trajectories (run_id)",
    "CREATE INDEX trajectories_by_task ON trajectories (task)",
    "CREATE INDEX trajectories_by_success ON trajectories (success)",
    "CREATE INDEX solutions ON trajectories (key, sentences) WHERE success",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)

Record = TypeVar("Record", Run, Trajectory)


class SqliteStore:
    """Implements `lcn_sen.roles.Memory`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path}: cannot open the store: {error}") from None
        try:
            self._prepare()
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def commit(self, run: Run, trajectories: Sequence[Trajectory]) -> None:
        rows = [
            (
                each.id,
                each.run_id,
                each.task,
                each.key,
                each.success,
                len(each.solution),
                each.model_dump_json(),
            )
            for each in trajectories
        ]
        with self._transaction("IMMEDIATE") as database:
            database.execute(
                """INSERT INTO runs VALUES (?, ?, ?, ?) ON CONFLICT DO
                UPDATE SET episodes = excluded.episodes, record = excluded.record
                WHERE excluded.episodes >= episodes""",
                (run.id, run.key, run.episodes, run.model_dump_json()),
            )
            database.executemany(
                "INSERT INTO trajectories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", rows
            )

    def run(self, run_id: str) -> Run | None:
        return self._one(Run, "SELECT id, record FROM runs WHERE id = ?", run_id)

    def latest_run(self, key: str) -> Run | None:
        return self._one(Run, "SELECT id, record FROM runs WHERE key = ? ORDER BY rowid DESC LIMIT 1", key)

    def best(self, key: str) -> Trajectory | None:
        statement = """SELECT id, record FROM trajectories WHERE key = ? AND success
            ORDER BY sentences, position LIMIT 1"""
        return self._one(Trajectory, statement, key)

    def trajectory(self, trajectory_id: str) -> Trajectory | None:
        return self._one(Trajectory, "SELECT id, record FROM trajectories WHERE id = ?", trajectory_id)

    def trajectories(self, query: Query) -> list[Trajectory]:
        if query.before is not None and self.trajectory(query.before) is None:
            raise InputError(f"there is no trajectory {query.before!r}")
        filters = {
            "task = ?": query.task,
            "run_id = ?": query.run_id,
            "success = ?": query.success,
            "position < (SELECT position FROM trajectories WHERE id = ?)": query.before,
        }
        given = {condition: value for condition, value in filters.items() if value is not None}
        where = " AND ".join(given) or "TRUE"
        statement = f"SELECT id, record FROM trajectories WHERE {where} ORDER BY position DESC LIMIT ?"
        return self._all(Trajectory, statement, *given.values(), query.limit)

    def delete(self, *, ids: Sequence[str] = (), run_id: str | None = None, task: str | None = None) -> int:
        """Delete the named trajectories and all those of a run or task, and return how many.

        A run goes with its last trajectory, and its exploration memory with it. If an id is unknown,
        nothing is deleted.
        """
        with self._transaction("IMMEDIATE") as database:
            before = database.total_changes
            for each in dict.fromkeys(ids):
                if not database.execute("DELETE FROM trajectories WHERE id = ?", (each,)).rowcount:
                    raise InputError(f"there is no trajectory {each!r}; nothing was deleted")
            database.execute("DELETE FROM trajectories WHERE run_id = ? OR task = ?", (run_id, task))
            deleted = database.total_changes - before
            database.execute(
                """DELETE FROM runs WHERE episodes > 0
                AND NOT EXISTS (SELECT 1 FROM trajectories WHERE run_id = runs.id)"""
            )
        return deleted

    def _prepare(self) -> None:
        with self._transaction("DEFERRED") as database:
            is_new = _is_empty(database)
        if is_new:
            with self._transaction("IMMEDIATE") as database:
                # Another process may have got here first.
                for statement in _SCHEMA if _is_empty(database) else ():
                    database.execute(statement)
        with self._transaction("DEFERRED") as database:
            application, version = database.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        if application != APPLICATION_ID:
            raise InputError(f"{self.path}: this is another program's database, not an lcn-sen store")
        if version != SCHEMA_VERSION:
            raise InputError(
                f"{self.path}: store format {version}; this release reads format {SCHEMA_VERSION}"
            )

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._connection:
                self._connection.execute(f"BEGIN {mode}")
                yield self._connection
        except (sqlite3.Error, UnicodeEncodeError) as error:
            raise InputError(f"{self.path}: {error}") from error

    def _one(self, kind: type[Record], statement: str, *values: object) -> Record | None:
        return next(iter(self._all(kind, statement, *values)), None)

    def _all(self, kind: type[Record], statement: str, *values: object) -> list[Record]:
        with self._transaction("DEFERRED") as database:
            rows = database.execute(statement, values).fetchall()
        records = []
        for name, text in rows:
            try:
                records.append(kind.model_validate_json(text))
            except ValidationError as error:
                raise InputError(f"{self.path}: the record {name} cannot be read: {explain(error)}") from None
        return records


def _is_empty(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_schema").fetchone() is None
