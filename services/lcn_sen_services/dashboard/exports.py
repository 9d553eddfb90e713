"""Search results as files. They are streamed, so memory does not grow with their size."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from fastapi.responses import StreamingResponse

from lcn_sen.records import Trajectory
from lcn_sen.storage import Query, Store
from lcn_sen_memory.json_lines import export_lines, matches_of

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
    "cause",
    "reason",
    "episode_return",
    "success_rule",
)
_LINES_PER_CHUNK = 200
_CELL_START = re.compile(r'(?:^|(?<=[;\t\r\n]))[\s"]*+(?P<formula>[=+\-@])?')
"""Where a cell may begin: in some countries, spreadsheets split at semicolons."""


def json_lines(store: Store, query: Query) -> Iterator[bytes]:
    """In the format of `lcn-sen trajectories import`: a run comes before the first of its episodes."""
    return export_lines(matches_of(store, query))


def csv_lines(store: Store, query: Query) -> Iterator[bytes]:
    rows = (_row(trajectory) for trajectory in matches_of(store, query) if isinstance(trajectory, Trajectory))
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
        trajectory.cause or "",
        trajectory.reason,
        "" if trajectory.episode_return is None else trajectory.episode_return,
        trajectory.success_rule,
    )


def _defused(start: re.Match[str]) -> str:
    return "'" + re.sub(r"[\t\r\n]", r"\g<0>'", start[0]) if start["formula"] else start[0]


def _csv_line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(
        _CELL_START.sub(_defused, cell) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue().encode()
