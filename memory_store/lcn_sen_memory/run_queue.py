"""The queue of runs, and the expiring leases under which orchestrators share it.

Each function plans one write.
"""

from pydantic import BaseModel, Field

from lcn_sen.errors import ConflictError, ExhaustedError, InputError, NotFoundError, checking
from lcn_sen.limits import MAX_ACTIVE_RUNS, MAX_ERROR, MAX_LEASE_SECONDS
from lcn_sen.records import Identifier, Run, RunState
from lcn_sen_memory import indexing, layout
from lcn_sen_memory.backend import Changes, Reader
from lcn_sen_memory.layout import QUEUE


class Lease(BaseModel, frozen=True):
    token: str
    expires: float


class _Terms(BaseModel):
    lease: Identifier
    seconds: float = Field(gt=0, le=MAX_LEASE_SECONDS)


def enqueue(run: Run, reader: Reader, changes: Changes) -> Run:
    if run.episodes == run.episodes_wanted:
        raise InputError("run.episodes: the run has no episodes left to play")
    stored = layout.fetch(reader, Run, f"run/{run.id}")
    if stored is None:
        indexing.check_is_free(reader, run.id)
        return _join(reader, changes, None, run)
    if not (indexing.is_same_run(stored, run) and stored.episodes_wanted == run.episodes_wanted):
        raise ConflictError(f"run.id: {run.id!r} is taken by another run")
    return stored


def claim(token: str, seconds: float, reader: Reader, changes: Changes) -> Run | None:
    lease = _lease(reader, token, seconds)
    (entries,) = reader.ranges([QUEUE], 2 * MAX_ACTIVE_RUNS)
    ids = [entry.split()[1] for entry in entries]
    held = {
        run_id: layout.unpack(Lease, run_id, data)[0]
        for run_id, data in zip(ids, reader.get([f"lease/{run_id}" for run_id in ids]), strict=True)
        if data is not None
    }
    now = lease.expires - seconds
    retried = [run_id for run_id, other in held.items() if other.token == token]
    waiting = [run_id for run_id in ids if run_id not in held or held[run_id].expires <= now]
    for run_id in [*retried, *waiting]:
        changes.records[f"lease/{run_id}"] = layout.pack(lease)
        return _restate(changes, _existing(reader, run_id), RunState.RUNNING)
    return None


def renew(run_id: str, token: str, seconds: float, reader: Reader, changes: Changes) -> None:
    lease = _lease(reader, token, seconds)
    check_holder(reader, run_id, token)
    changes.records[f"lease/{run_id}"] = layout.pack(lease)
    changes.makes_room = True


def release(run_id: str, token: str, error: str, reader: Reader, changes: Changes) -> None:
    lease = layout.fetch(reader, Lease, f"lease/{run_id}")
    if lease and lease.token == token:
        run = _existing(reader, run_id)
        changes.records[f"lease/{run_id}"] = None
        _restate(changes, run, RunState.FAILED if error else RunState.QUEUED, error[:MAX_ERROR])
        if error:
            indexing.dequeue(changes, run)


def cancel(run_id: str, reader: Reader, changes: Changes) -> Run:
    run = _existing(reader, run_id)
    if run.has_ended:
        return run
    indexing.dequeue(changes, run)
    return _restate(changes, run, RunState.CANCELLED)


def resume(run_id: str, reader: Reader, changes: Changes) -> Run:
    run = _existing(reader, run_id)
    if run.episodes == run.episodes_wanted or is_active(reader, run):
        return run
    return _join(reader, changes, run, run)


def is_active(reader: Reader, run: Run) -> bool:
    entry = layout.run_entry(run)
    return reader.ranges([QUEUE], 1, entry) == [[entry]]


def check_holder(reader: Reader, run_id: str, token: str) -> None:
    lease = layout.fetch(reader, Lease, f"lease/{run_id}")
    if lease is None or lease.token != token or lease.expires <= reader.now():
        raise ConflictError(
            f"lease: it has expired, or run {run_id[:64]} was cancelled, deleted or taken over"
        )


def _lease(reader: Reader, token: str, seconds: float) -> Lease:
    with checking():
        _Terms(lease=token, seconds=seconds)
    return Lease(token=token, expires=reader.now() + seconds)


def _existing(reader: Reader, run_id: str) -> Run:
    run = layout.fetch(reader, Run, f"run/{run_id}")
    if run is None:
        raise NotFoundError(f"run_id: there is no run {run_id[:64]!r}")
    return run


def _join(reader: Reader, changes: Changes, stored: Run | None, run: Run) -> Run:
    if reader.sizes([QUEUE])[0] >= MAX_ACTIVE_RUNS:
        raise ExhaustedError(f"{MAX_ACTIVE_RUNS:,} runs are waiting or under way; wait, or cancel some")
    queued = run.model_copy(update={"state": RunState.QUEUED, "error": ""})
    indexing.put_run(changes, stored, queued)
    changes.added[QUEUE].append(layout.run_entry(queued))
    return queued


def _restate(changes: Changes, run: Run, state: RunState, error: str = "") -> Run:
    changed = run.model_copy(update={"state": state, "error": error})
    indexing.put_run(changes, run, changed)
    # A change of state takes almost no space, and a run in a full store must be able to fail.
    changes.makes_room = True
    return changed
