"""Exports and imports as JSON Lines: `{"run": ...}`, `{"trajectory": ...}` or `{"summary": ...}`.

A run comes before its episodes. A summary stands for an episode whose trajectory is gone.
The last line, `{"end": {"records": N}}`, shows that the file is whole.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO, TypeVar

from pydantic import BaseModel

from lcn_sen.errors import InputError, checking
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


def every(ask: Callable[[AnyQuery], Page[Item]], query: AnyQuery) -> Iterator[Item]:
    """The items of all of a query's pages."""
    while True:
        page = ask(query.model_copy(update={"limit": MAX_PAGE}))
        yield from page.items
        if page.next_page is None:
            return
        query = query.model_copy(update={"page": page.next_page})


def records_of(store: Store, runs: Iterable[Run]) -> Iterator[Record]:
    """The runs with their episodes. Those that a run plays meanwhile are left out."""
    for run in runs:
        yield run
        whole = set()
        for trajectory in every(store.trajectories, Query(run_id=run.id)):
            if trajectory.episode <= run.episodes:
                whole.add(trajectory.episode)
                yield trajectory
        after = 0
        while len(whole) < run.episodes and (summaries := store.episodes(run.id, after)):
            yield from (
                each for each in summaries if each.episode not in whole and each.episode <= run.episodes
            )
            after = summaries[-1].episode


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
    lines: list[int] = []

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
