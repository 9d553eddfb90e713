"""Search results as files. They are streamed, so memory does not grow with their size."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter

from fastapi.responses import StreamingResponse

from lcn_sen.records import Trajectory
from lcn_sen.storage import Query, Store
from lcn_sen_memory.json_lines import export_lines, matches_of

COLUMNS: dict[str, Callable[[Trajectory], object]] = {
    **{name: attrgetter(name) for name in ("id", "run_id", "episode", "task")},
    "created": lambda trajectory: trajectory.created.isoformat(),
    "success": lambda trajectory: str(trajectory.success).lower(),
    "replayed": lambda trajectory: str(trajectory.replayed).lower(),
    "steps": lambda trajectory: len(trajectory.actions),
    "solution": lambda trajectory: " | ".join(trajectory.sentences),
    "tried": lambda trajectory: " | ".join(attempt.sentence for attempt in trajectory.attempts),
    **{name: attrgetter(name) for name in ("mission", "cause", "reason", "episode_return", "success_rule")},
}
"""How each column's cell is made. None gives an empty one."""
_LINES_PER_CHUNK = 200
_CELL_START = re.compile(r'(?:^|(?<=[;\t\r\n]))[\s"]*+(?P<formula>[=+\-@])?')
"""Where a cell may begin: in some countries, spreadsheets split at semicolons."""


def json_lines(store: Store, query: Query) -> Iterator[bytes]:
    """In the format of `lcn-sen trajectories import`: a run comes before the first of its episodes."""
    return export_lines(matches_of(store, query))


def csv_lines(store: Store, query: Query) -> Iterator[bytes]:
    trajectories = (record for record in matches_of(store, query) if isinstance(record, Trajectory))
    rows = ([cell(trajectory) for cell in COLUMNS.values()] for trajectory in trajectories)
    return chain([_csv_line(COLUMNS)], map(_csv_line, rows))


def download(lines: Iterator[bytes], name: str, media_type: str) -> StreamingResponse:
    """A failure in the first chunk is an ordinary error. A later one breaks off the transfer."""
    chunks = iter(lambda: b"".join(islice(lines, _LINES_PER_CHUNK)), b"")
    return StreamingResponse(
        chain([next(chunks, b"")], chunks),
        media_type=media_type,
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def _defused(start: re.Match[str]) -> str:
    return "'" + re.sub(r"[\t\r\n]", r"\g<0>'", start[0]) if start["formula"] else start[0]


def _csv_line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(
        _CELL_START.sub(_defused, cell) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue().encode()
