"""The store, on either database."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from lcn_sen.errors import ConflictError, InputError, ServiceError, checking
from lcn_sen.limits import MAX_BATCH, MAX_EPISODES, MAX_PAGE
from lcn_sen.records import Record, Run, RunState, Summary, Trajectory
from lcn_sen.storage import AgeQuery, Capacity, Entry, Matches, Page, Query, RunQuery, Statistics, Tally
from lcn_sen_memory import change_feed, deleting, importing, indexing, layout, queries, run_queue, staging
from lcn_sen_memory.backend import Backend, Changes, Reader, Result, write_in_steps
from lcn_sen_memory.expiry import Sweep
from lcn_sen_memory.indexing import Packed


class LocalStore:
    """Implements `lcn_sen.storage.ManagedStore`. With `keep_failed`, commits evict any further failures."""

    def __init__(self, backend: Backend, keep_failed: int | None = None) -> None:
        self.backend, self._keep_failed = backend, keep_failed

    def close(self) -> None:
        self.backend.close()

    def commit(self, run: Run, trajectories: Sequence[Trajectory], lease: str = "") -> None:
        if len(trajectories) > MAX_BATCH:
            raise InputError(f"trajectories: at most {MAX_BATCH:,} in one commit")
        for index, trajectory in enumerate(trajectories):
            with checking(f"trajectories[{index}]."):
                indexing.check_belongs(trajectory, run)
        packed = {trajectory.episode: Packed.of(trajectory) for trajectory in trajectories}
        self._write(partial(_commit, run, packed, lease))
        if self._keep_failed is not None and not all(trajectory.success for trajectory in trajectories):
            self._write(partial(deleting.oldest_failures, self._keep_failed))
        # Without a store service, nothing else tidies. The commit stands even if tidying fails.
        with suppress(InputError, ServiceError):
            self.tidy(seconds=0)

    def get_run(self, run_id: str) -> Run | None:
        return self._read(lambda reader: layout.fetch(reader, Run, f"run/{run_id}"))

    def get_trajectory(self, trajectory_id: str) -> Trajectory | None:
        return self._read(lambda reader: layout.fetch(reader, Trajectory, f"trajectory/{trajectory_id}"))

    def latest_run(self, key: str) -> Run | None:
        return self._read(partial(queries.latest_run, key=key))

    def best(self, key: str) -> Trajectory | None:
        return self._read(partial(queries.best, key=key))

    def best_of_task(self, task: str) -> Trajectory | None:
        newest = self.trajectories(Query(task=task[:100], success=True, limit=1)).items
        return self.best(newest[0].key) if newest and len(task) <= 100 else None

    def trajectories(self, query: Query) -> Page[Trajectory]:
        return self._read(partial(queries.trajectories, query=query))

    def count(self, query: Query) -> Matches:
        return self._read(partial(queries.count, query=query))

    def runs(self, query: RunQuery) -> Page[Run]:
        return self._read(partial(queries.runs, query=query))

    def episodes(self, run_id: str, after: int = 0, limit: int = MAX_PAGE) -> list[Summary]:
        if not 1 <= limit <= MAX_PAGE:
            raise InputError(f"limit: must be from 1 to {MAX_PAGE:,}")
        if not 0 <= after <= MAX_EPISODES:
            raise InputError(f"after: must be from 0 to {MAX_EPISODES:,}")
        return self._read(
            lambda reader: queries.episodes(reader, run_id, after, limit) if run_id.isascii() else []
        )

    def statistics(self) -> Statistics:
        return self._read(
            lambda reader: Statistics(
                queries.task_statistics(reader), reader.sizes([layout.QUEUE])[0], change_feed.latest(reader)
            )
        )

    def capacity(self) -> Capacity:
        return self.backend.capacity()

    def totals(self) -> list[int]:
        """How many runs are in the queue, and how many solved and failed trajectories are stored."""
        set_names = [layout.QUEUE, *(f"all/{layout.outcome(success)}" for success in (True, False))]
        return self._read(lambda reader: reader.sizes(set_names))

    def cursor(self) -> int:
        return self._read(change_feed.latest)

    def changes_since(self, after: int) -> tuple[list[Entry], int]:
        """The next few entries, without waiting, and the cursor to go on from."""
        return self._read(partial(change_feed.since, after=after))

    def watch(self, after: int | None = None) -> Iterator[Entry]:
        def follow(cursor: int) -> Iterator[Entry]:
            while True:
                entries, reached = self.changes_since(cursor)
                yield from entries
                time.sleep(change_feed.POLL_SECONDS if reached == cursor else 0)
                cursor = reached

        return follow(self.cursor() if after is None else after)

    def delete(self, *, ids: Sequence[str] = (), run_id: str | None = None, task: str | None = None) -> Tally:
        if len(ids) > MAX_PAGE:
            raise InputError(f"ids: at most {MAX_PAGE:,} in one call")
        if bool(ids) + (run_id is not None) + (task is not None) > 1:
            raise InputError("ids: only one of ids, run_id and task may be given; nothing was deleted")
        distinct = list(dict.fromkeys(ids))
        touched = self._write(partial(deleting.trajectories, distinct))
        doomed = self._read(partial(_runs_to_delete, touched, task)) + ([run_id] if run_id else [])
        tallies = [Tally(trajectories=len(distinct))]
        for doomed_id in doomed:
            tallies.append(self._write(partial(deleting.run, doomed_id)))
            self.tidy()
        if not doomed:
            # This may be the repeat of a deletion that was cut short.
            self.tidy()
        return Tally(*map(sum, zip(*tallies, strict=True)))

    def delete_old(self, query: AgeQuery) -> Tally:
        sweep = self.sweep(query)
        sweep.advance()
        return sweep.deleted

    def sweep(self, query: AgeQuery) -> Sweep:
        """Return `delete_old` as a sweep that the caller advances a little at a time."""
        return Sweep(self._write, query)

    def restore(self, records: Iterable[Record]) -> Tally:
        self.tidy()
        return importing.restore(self.backend, records)

    def tidy(self, seconds: float = math.inf) -> None:
        """Continue an unfinished deletion or a dead import's clean-up, for at least one small write."""
        write_in_steps(self.backend, _tidy, seconds)

    def enqueue(self, run: Run) -> Run:
        return self._write(partial(run_queue.enqueue, run))

    def claim(self, lease: str, seconds: float) -> Run | None:
        return self._write(partial(run_queue.claim, lease, seconds))

    def renew(self, run_id: str, lease: str, seconds: float) -> None:
        self._write(partial(run_queue.renew, run_id, lease, seconds))

    def release(self, run_id: str, lease: str, error: str = "") -> None:
        self._write(partial(run_queue.release, run_id, lease, error))

    def cancel(self, run_id: str) -> Run:
        return self._write(partial(run_queue.cancel, run_id))

    def resume(self, run_id: str) -> Run:
        return self._write(partial(run_queue.resume, run_id))

    def _read(self, ask: Callable[[Reader], Result]) -> Result:
        with self.backend.read() as reader:
            marker = staging.marker_in(reader)
            answer = ask(staging.visible(reader, marker))
            if marker and marker.phase is staging.Phase.STAGING:
                # If the import was published meanwhile, the answer may hold just a part of it.
                later = staging.marker_in(reader)
                if not later or later.phase is staging.Phase.PUBLISHED:
                    return ask(staging.visible(reader, later))
            return answer

    def _write(self, plan: Callable[[Reader, Changes], Result]) -> Result:
        return self.backend.write(change_feed.announcing(partial(staging.alongside, plan)))


@change_feed.announcing
def _tidy(reader: Reader, changes: Changes) -> bool:
    return staging.alongside(deleting.remains, reader, changes) or staging.settle(None, reader, changes)


def _runs_to_delete(touched: list[str], task: str | None, reader: Reader) -> list[str]:
    emptied = [run_id for run_id in touched if not any(reader.sizes(deleting.run_sets(run_id)))]
    listed = [] if task is None else queries.newest_first(reader, [layout.run_set(task)])
    return [*emptied, *(entry.split()[1] for entry in listed)]


def _commit(run: Run, packed: dict[int, Packed], lease: str, reader: Reader, changes: Changes) -> None:
    stored = layout.fetch(reader, Run, f"run/{run.id}")
    if stored and not (indexing.is_same_run(stored, run) and stored.created == run.created):
        raise ConflictError(f"run.id: {run.id!r} is taken by another run")
    if stored is None:
        indexing.check_is_free(reader, run.id)
    known = queries.summaries_of(reader, run.id, sorted(packed)) if stored else {}
    new = [trajectory for episode, trajectory in packed.items() if episode not in known]
    if stored == run and not new:
        return
    is_active = stored is not None and run_queue.is_active(reader, stored)
    if lease or is_active:
        run_queue.check_holder(reader, run.id, lease)
    elif stored and stored.state is RunState.CANCELLED:
        raise ConflictError(f"run.state: run {run.id} was cancelled")
    elif stored is None and min(packed, default=1) > 1:
        raise ConflictError(
            f"run {run.id} was deleted, so it cannot go on: its earlier episodes are not stored"
        )
    elif run.state is RunState.QUEUED:
        raise InputError("run.state: a run joins the queue by being enqueued, not committed")
    indexing.put_trajectories(changes, new)
    if stored is None or run.episodes >= stored.episodes:
        indexing.put_run(changes, stored, run)
        if is_active and run.has_ended:
            indexing.dequeue(changes, run)
