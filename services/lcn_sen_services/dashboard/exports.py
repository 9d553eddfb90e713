"""Search results as files. They are streamed, so memory does not grow with their size."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from fastapi.responses import StreamingResponse

from lcn_sen.records import Record, Trajectory
from lcn_sen.storage import Query, Store
from lcn_sen_memory.json_lines import every, export_lines

COLUMNS = (
    "id",
    "run_id",
    "episode",
    "task",
    "created",
    "success",
    "replayed",
    "steps",
    "solution",
    "tried",
    "mission",
)
_LINES_PER_CHUNK = 200
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])')
"""Where a cell may begin: in some countries, spreadsheets split at semicolons."""


def json_lines(store: Store, query: Query) -> Iterator[bytes]:
    """In the format of `lcn-sen trajectories import`: a run comes before the first of its episodes."""
    return export_lines(_records(store, query))


def _records(store: Store, query: Query) -> Iterator[Record]:
    written: dict[str, int] = {}
    for trajectory in every(store.trajectories, query):
        if trajectory.episode > written.get(trajectory.run_id, 0):
            if (run := store.get_run(trajectory.run_id)) is None:
                continue
            written[run.id] = run.episodes
            yield run
        yield trajectory


def csv_lines(store: Store, query: Query) -> Iterator[bytes]:
    rows = map(_row, every(store.trajectories, query))
    return map(_csv_line, chain([COLUMNS], rows))


def download(lines: Iterator[bytes], name: str, media_type: str) -> StreamingResponse:
    """A failure in the first chunk is an ordinary error. A later one breaks off the transfer."""
    chunks = iter(lambda: b"".join(islice(lines, _LINES_PER_CHUNK)), b"")
    return StreamingResponse(
        chain([next(chunks, b"")], chunks),
        media_type=media_type,
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def _row(trajectory: Trajectory) -> tuple[object, ...]:
    return (
        trajectory.id,
        trajectory.run_id,
        trajectory.episode,
        trajectory.task,
        trajectory.created.isoformat(),
        str(trajectory.success).lower(),
        str(trajectory.replayed).lower(),
        len(trajectory.actions),
        " | ".join(trajectory.sentences),
        " | ".join(attempt.sentence for attempt in trajectory.attempts),
        trajectory.mission,
    )


def _csv_line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(_BEFORE_FORMULA.sub("'", str(cell)) for cell in cells)
    return line.getvalue().encode()
