"""Makes an import atomic, though it takes many small writes. Each function plans one write.

The import is staged unseen, published by one write, and then moved to the main layer. If it fails it is
cleared away instead. If the importer dies, any process may finish that once the lease has expired.
"""

from collections.abc import Callable
from enum import StrEnum

from pydantic import BaseModel

from lcn_sen.errors import ConflictError, ExhaustedError
from lcn_sen_memory import layout
from lcn_sen_memory.backend import STEP_BYTES, STEP_ENTRIES, STEP_RECORDS, Changes, Reader, Result, records_in
from lcn_sen_memory.layers import Layered, unstage
from lcn_sen_memory.layout import IMPORT, STAGED, STAGED_RECORDS, STAGED_SETS

LEASE_SECONDS = 15.0


class Phase(StrEnum):
    STAGING = "staging"
    PUBLISHED = "published"
    ABANDONED = "abandoned"


class Marker(BaseModel, frozen=True):
    """The lease and phase of an import. It is stored for as long as there is a staged layer."""

    token: str
    expires: float
    phase: Phase = Phase.STAGING
    cause: str = ""
    """Why it was abandoned."""


def marker_in(reader: Reader) -> Marker | None:
    return layout.fetch(reader, Marker, IMPORT)


def visible(reader: Reader, marker: Marker | None) -> Reader:
    return Layered(reader) if marker and marker.phase is Phase.PUBLISHED else reader


def alongside(plan: Callable[[Reader, Changes], Result], reader: Reader, changes: Changes) -> Result:
    """Plan an ordinary write. It never waits for an import: where the two clash, the import fails."""
    marker = marker_in(reader)
    result = plan(visible(reader, marker), changes)
    if marker and marker.phase is Phase.PUBLISHED:
        unstage(changes)
    elif marker and marker.phase is Phase.STAGING and (run_id := _clashing_run(reader, changes)):
        _mark(changes, marker, phase=Phase.ABANDONED, cause=f"run {run_id} changed while it was imported")
    return result


def begin(token: str, reader: Reader, changes: Changes) -> None:
    if marker_in(reader):
        raise ExhaustedError(
            f"another import is under way; try again when it has ended, or {LEASE_SECONDS:g} s after it died"
        )
    changes.makes_room = True
    _mark(changes, Marker(token=token, expires=reader.now() + LEASE_SECONDS))


def renew(token: str, reader: Reader, changes: Changes) -> None:
    changes.makes_room = True
    if (marker := marker_in(reader)) and marker.token == token:
        _mark(changes, marker, expires=reader.now() + LEASE_SECONDS)


def stage(
    token: str, plan: Callable[[Reader, Changes], Result], reader: Reader, changes: Changes
) -> tuple[Result, Changes]:
    """Put what `plan` changes into the staged layer, and return that too. Its removals wait for `publish`."""
    _still_staging(token, reader)
    planned = Changes()
    result = plan(reader, planned)
    (count,) = reader.sizes([STAGED_RECORDS])
    for number, (name, data) in enumerate(planned.records.items(), count):
        changes.records[STAGED + name] = data
        # In the order in which watchers are to hear of them: a run after its trajectories.
        changes.added[STAGED_RECORDS].append(f"{name.startswith('run/'):d}{number:08d} {name}")
    for set_name, entries in planned.added.items():
        changes.added[STAGED + set_name] = entries
        changes.added[STAGED_SETS].append(set_name)
    for set_name, entries in planned.removed.items():
        changes.removed[STAGED + set_name] = entries
    return result, planned


def publish(token: str, outdated: list[tuple[str, str]], reader: Reader, changes: Changes) -> None:
    changes.makes_room = True
    _mark(changes, _still_staging(token, reader), phase=Phase.PUBLISHED)
    for set_name, entry in outdated:
        changes.removed[set_name].append(entry)


def settle(token: str | None, reader: Reader, changes: Changes) -> bool:
    """Move or clear away a part of this import, or of a dead one. Return whether there was any."""
    marker = marker_in(reader)
    if marker is None or (marker.token != token and marker.expires > reader.now()):
        return False
    changes.makes_room = True
    if marker.phase is Phase.STAGING:
        _mark(changes, marker, phase=Phase.ABANDONED)
        return True
    part = _next_part(reader, changes)
    if part is None:
        changes.records[IMPORT] = None
        return True
    if marker.phase is Phase.PUBLISHED:
        changes.records |= part.records
        changes.added |= part.added
    changes.records |= {STAGED + name: None for name in part.records}
    changes.removed |= {STAGED + set_name: entries for set_name, entries in part.added.items()}
    return True


def _next_part(reader: Reader, changes: Changes) -> Changes | None:
    """Take the next part of the staged layer, and strike it off the layer's two lists in `changes`."""
    part, room = Changes(), STEP_ENTRIES
    set_names, listed = reader.ranges([STAGED_SETS, STAGED_RECORDS], STEP_RECORDS)
    for set_name in set_names:
        (entries,) = reader.ranges([STAGED + set_name], room)
        if entries:
            part.added[set_name] = entries
        if not (room := room - len(entries)):
            break
        changes.removed[STAGED_SETS].append(set_name)
    if set_names:
        return part
    names, room = [entry.split()[1] for entry in listed], STEP_BYTES
    for entry, name, data in zip(listed, names, records_in(reader, [STAGED + n for n in names]), strict=True):
        changes.removed[STAGED_RECORDS].append(entry)
        if data is not None:
            part.records[name] = data
            if (room := room - len(data)) <= 0:
                break
    return part if listed else None


def _clashing_run(reader: Reader, changes: Changes) -> str | None:
    """Return the id of a run that both `changes` and the import being staged alter, if any."""
    for name, data in changes.records.items():
        kind, _, run_id = name.partition("/")
        if kind == "run":
            is_orphaning = data is None and reader.sizes([f"{STAGED}episodes/{run_id}"]) != [0]
            if is_orphaning or reader.get([STAGED + name]) != [None]:
                return run_id
    for set_name, entries in changes.added.items():
        kind, _, run_id = set_name.partition("/")
        if kind == "episodes":
            low, high = min(entries).split()[0], max(entries).split()[0] + "~"
            if reader.ranges([STAGED + set_name], 1, low, high) != [[]]:
                return run_id
    return None


def _still_staging(token: str, reader: Reader) -> Marker:
    marker = marker_in(reader)
    if marker and marker.token == token and marker.phase is Phase.STAGING:
        return marker
    cause = marker.cause if marker and marker.token == token else ""
    raise ConflictError(f"{cause or 'the import stood still until it was taken for dead'}; try again")


def _mark(changes: Changes, marker: Marker, **updates: object) -> None:
    changes.records[IMPORT] = layout.pack(marker.model_copy(update=updates))
