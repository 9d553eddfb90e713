"""Exports and imports as JSON Lines: `{"run": ...}`, `{"trajectory": ...}` or `{"summary": ...}`.

A run comes before its episodes. A summary stands for an episode whose trajectory is gone.
The last line, `{"end": {"records": N}}`, shows that the file is whole.
"""

import re
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import BinaryIO, NamedTuple, TypeVar

from pydantic import BaseModel

from lcn_sen.errors import ConflictError, InputError, checking
from lcn_sen.limits import MAX_MESSAGE_BYTES, MAX_PAGE
from lcn_sen.records import Record, Run, Summary, Trajectory
from lcn_sen.storage import Item, Page, Query, RunQuery, Store, Tally

AnyQuery = TypeVar("AnyQuery", Query, RunQuery)

_REMEDY = "If you filtered or split it yourself, import it with --partial"


class _End(BaseModel, extra="forbid"):
    records: int


class _Line(BaseModel, extra="forbid"):
    run: Run | None = None
    trajectory: Trajectory | None = None
    summary: Summary | None = None
    end: _End | None = None


class _Identity(NamedTuple):
    created: datetime
    first: list[Summary]
    """The first episode's summary. A deleted run that is still being played comes back without it."""


def every(ask: Callable[[AnyQuery], Page[Item]], query: AnyQuery) -> Iterator[Item]:
    """The items of all of a query's pages."""
    while True:
        page = ask(query.model_copy(update={"limit": MAX_PAGE}))
        yield from page.items
        if page.next_page is None:
            return
        query = query.model_copy(update={"page": page.next_page})


def records_of(store: Store, runs: Iterable[Run]) -> Iterator[Record]:
    """Yield the runs with their episodes, except the episodes that are played during the export.

    A run that is deleted before its turn is skipped. One that is deleted during it raises `ConflictError`.
    """
    for run in runs:
        seen = _identity(store, run.id)
        if not seen or seen.created != run.created:
            continue
        yield run
        whole = set()
        for trajectory in every(store.trajectories, Query(run_id=run.id)):
            if trajectory.episode <= run.episodes:
                whole.add(trajectory.episode)
                yield trajectory
        after = 0
        while len(whole) < run.episodes and (summaries := store.episodes(run.id, after)):
            yield from (
                summary
                for summary in summaries
                if summary.episode not in whole and summary.episode <= run.episodes
            )
            after = summaries[-1].episode
        _check_still_stored(store, run.id, seen)


def matches_of(store: Store, query: Query) -> Iterator[Run | Trajectory]:
    """Yield a query's trajectories, each after its run. Deleted runs are treated as in `records_of`.

    It yields no summaries, so it also fails if successes that it has yielded are deleted meanwhile.
    """
    seen: dict[str, _Identity | None] = {}
    written: dict[str, int] = {}
    # Deleting by age takes a run's oldest successes first, but may spare one as the best.
    oldest: defaultdict[str, deque[str]] = defaultdict(partial(deque, maxlen=2))
    for trajectory in every(store.trajectories, query):
        run_id = trajectory.run_id
        if run_id not in seen:
            seen[run_id] = _identity(store, run_id)
        identity = seen[run_id]
        if not identity or any(trajectory.episode < first.episode for first in identity.first):
            continue
        if trajectory.episode > written.get(run_id, 0):
            if (run := store.get_run(run_id)) is None:
                raise _deleted(run_id)
            written[run_id] = run.episodes
            yield run
        if trajectory.success:
            oldest[run_id].append(trajectory.id)
        yield trajectory
    for run_id, identity in seen.items():
        if identity:
            _check_still_stored(store, run_id, identity)
            if not all(map(store.get_trajectory, oldest[run_id])):
                raise ConflictError(f"episodes of run {run_id} were deleted during the export; export again")


def _identity(store: Store, run_id: str) -> _Identity | None:
    first, run = store.episodes(run_id, limit=1), store.get_run(run_id)
    return _Identity(run.created, first) if run else None


def _check_still_stored(store: Store, run_id: str, seen: _Identity) -> None:
    """Fail if the run was deleted. A deletion takes the run first, so otherwise no episode was missed."""
    now = _identity(store, run_id)
    if not now or now.created != seen.created or (seen.first and now.first != seen.first):
        raise _deleted(run_id)


def _deleted(run_id: str) -> ConflictError:
    return ConflictError(f"run {run_id} was deleted during the export, which is not whole; export again")


def line_of(record: Record) -> bytes:
    return f'{{"{type(record).__name__.lower()}":{record.model_dump_json()}}}\n'.encode()


def export_lines(records: Iterable[Record]) -> Iterator[bytes]:
    count = 0
    for record in records:
        count += 1
        yield line_of(record)
    yield f'{{"end":{_End(records=count).model_dump_json()}}}\n'.encode()


def import_lines(store: Store, file: BinaryIO, *, is_partial: bool = False) -> Tally:
    """Add a file's records to the store, all or none. An error names the line.

    Unless the file `is_partial`, it must be one or more whole exports.
    """
    lines = array("L")

    def records() -> Iterator[Record]:
        count, has_ended = 0, False
        for number, data in enumerate(iter(partial(file.readline, MAX_MESSAGE_BYTES + 1), b""), start=1):
            with checking(f"line {number}: "):
                record = _parse(data)
            if isinstance(record, _End):
                if record.records != count and not is_partial:
                    found = f"the export had {record.records:,} records, but {count:,} are here"
                    raise InputError(f"line {number}: {found}. {_REMEDY}")
                count, has_ended = 0, True
            elif record:
                count, has_ended = count + 1, False
                lines.append(number)
                yield record
        if not (has_ended or is_partial):
            raise InputError(f"the file is cut short: its last line is not an export's `end`. {_REMEDY}")

    try:
        return store.restore(records())
    except InputError as error:
        message = re.sub(
            r"\brecord (\d+):", lambda found: f"line {lines[int(found[1]) - 1]}:", str(error), count=1
        )
        raise type(error)(f"{message}. Nothing was imported.") from None


def _parse(data: bytes) -> Record | _End | None:
    if len(data) > MAX_MESSAGE_BYTES:
        raise InputError(f"longer than {MAX_MESSAGE_BYTES >> 20} MiB")
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save the file as UTF-8") from None
    if not text:
        return None
    line = _Line.model_validate_json(text)
    given: list[Record | _End] = [value for _, value in line if value]
    if len(given) != 1:
        raise InputError("should hold exactly one of `run`, `trajectory`, `summary` and `end`")
    return given[0]
