"""The bounded log of new trajectories and changed runs that watchers follow."""

from collections.abc import Callable

from lcn_sen.errors import ConflictError
from lcn_sen.records import Run, Trajectory
from lcn_sen.storage import Entry
from lcn_sen_memory import layout
from lcn_sen_memory.backend import Changes, Reader, Result
from lcn_sen_memory.layout import CHANGE_FEED

KEPT = 50_000
"""How many entries a watcher may fall behind before its cursor is refused."""
POLL_SECONDS = 0.1
_AT_ONCE = 200


def latest(reader: Reader) -> int:
    (last,) = reader.ranges([CHANGE_FEED], 1, descending=True)
    return int(last[0].split()[0]) if last else 0


def announcing(plan: Callable[[Reader, Changes], Result]) -> Callable[[Reader, Changes], Result]:
    """Wrap a write so that it also logs the trajectories that it stores, and then the runs."""

    def announced(reader: Reader, changes: Changes) -> Result:
        result = plan(reader, changes)
        _announce(reader, changes)
        return result

    return announced


def _announce(reader: Reader, changes: Changes) -> None:
    stored = [name for name, data in changes.records.items() if data is not None]
    names = [name for kind in ("trajectory/", "run/") for name in stored if name.startswith(kind)]
    if names:
        first = latest(reader) + 1
        changes.added[CHANGE_FEED] = [f"{cursor:016d} {name}" for cursor, name in enumerate(names, first)][
            -KEPT:
        ]
        (stale,) = reader.ranges([CHANGE_FEED], KEPT, high=f"{max(0, first + len(names) - KEPT):016d}")
        if stale:
            changes.removed[CHANGE_FEED] = stale


def since(reader: Reader, after: int) -> tuple[list[Entry], int]:
    """The next few entries, and the cursor to go on from."""
    (logged,) = reader.ranges([CHANGE_FEED], _AT_ONCE, f"{after + 1:016d}")
    names = {int(cursor): name for cursor, name in map(str.split, logged)}
    if min(names, default=after + 1) != after + 1 or (not names and after > latest(reader)):
        raise ConflictError(f"after: the cursor {after} is not among the latest {KEPT:,} entries")
    entries = [
        Entry(cursor, _record(name, data))
        for (cursor, name), data in zip(names.items(), reader.get(list(names.values())), strict=True)
        if data is not None
    ]
    return entries, max(names, default=after)


def _record(name: str, data: bytes) -> Run | Trajectory:
    if name.startswith("run/"):
        return layout.unpack(Run, name, data)[0]
    return layout.unpack(Trajectory, name, data)[0]
