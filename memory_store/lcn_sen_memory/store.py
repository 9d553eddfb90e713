"""The store, on either database."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from lcn_sen.errors import ConflictError, InputError, NotFoundError, checking
from lcn_sen.limits import MAX_BATCH, MAX_EPISODES, MAX_PAGE
from lcn_sen.records import Record, Run, RunState, Summary, Trajectory
from lcn_sen.storage import Entry, Page, Query, RunQuery, Statistics, Tally
from lcn_sen_memory import deleting, filing, layout, news, queries, run_queue
from lcn_sen_memory.backend import Backend, Changes, Reader, Result
from lcn_sen_memory.filing import Packed
from lcn_sen_memory.restoring import Import


class LocalStore:
    """Implements `lcn_sen.storage.Store`. With `keep_failed`, commits evict the failures beyond that many."""

    def __init__(self, backend: Backend, keep_failed: int | None = None) -> None:
        self.backend, self._keep_failed = backend, keep_failed

    def close(self) -> None:
        self.backend.close()

    def commit(self, run: Run, trajectories: Sequence[Trajectory], lease: str = "") -> None:
        if len(trajectories) > MAX_BATCH:
            raise InputError(f"trajectories: at most {MAX_BATCH:,} in one commit")
        for index, trajectory in enumerate(trajectories):
            with checking(f"trajectories[{index}]."):
                filing.check_belongs(trajectory, run)
        packed = {trajectory.episode: Packed.of(trajectory) for trajectory in trajectories}
        self._write(partial(_commit, run, packed, lease))
        if self._keep_failed is not None and not all(trajectory.success for trajectory in trajectories):
            self._write(partial(deleting.oldest_failures, self._keep_failed))

    def get_run(self, run_id: str) -> Run | None:
        with self.backend.read() as reader:
            return layout.fetch(reader, Run, f"run/{run_id}")

    def get_trajectory(self, trajectory_id: str) -> Trajectory | None:
        with self.backend.read() as reader:
            return layout.fetch(reader, Trajectory, f"trajectory/{trajectory_id}")

    def latest_run(self, key: str) -> Run | None:
        with self.backend.read() as reader:
            (last,) = reader.ranges([f"played/{layout.tag(key)}"], 1, descending=True)
            return layout.fetch(reader, Run, layout.run_name(last[0])) if last else None

    def best(self, key: str) -> Trajectory | None:
        with self.backend.read() as reader:
            (first,) = reader.ranges([f"solutions/{layout.tag(key)}"], 1)
            return layout.fetch(reader, Trajectory, layout.trajectory_name(first[0])) if first else None

    def best_of_task(self, task: str) -> Trajectory | None:
        newest = self.trajectories(Query(task=task[:100], success=True, limit=1)).items
        return self.best(newest[0].key) if newest and len(task) <= 100 else None

    def trajectories(self, query: Query) -> Page[Trajectory]:
        with self.backend.read() as reader:
            return queries.trajectories(reader, query)

    def runs(self, query: RunQuery) -> Page[Run]:
        with self.backend.read() as reader:
            return queries.runs(reader, query)

    def episodes(self, run_id: str, after: int = 0, limit: int = MAX_PAGE) -> list[Summary]:
        if not 1 <= limit <= MAX_PAGE:
            raise InputError(f"limit: must be from 1 to {MAX_PAGE:,}")
        if not 0 <= after <= MAX_EPISODES:
            raise InputError(f"after: must be from 0 to {MAX_EPISODES:,}")
        with self.backend.read() as reader:
            return queries.episodes(reader, run_id, after, limit) if run_id.isascii() else []

    def statistics(self) -> Statistics:
        with self.backend.read() as reader:
            return Statistics(
                queries.task_statistics(reader), reader.sizes([layout.QUEUE])[0], news.latest(reader)
            )

    def totals(self) -> list[int]:
        """How many runs are in the queue, and how many solved and failed trajectories are stored."""
        with self.backend.read() as reader:
            return reader.sizes(
                [layout.QUEUE, *(f"all/{layout.outcome(success)}" for success in (True, False))]
            )

    def cursor(self) -> int:
        with self.backend.read() as reader:
            return news.latest(reader)

    def news(self, after: int) -> tuple[list[Entry], int]:
        """The next few entries, without waiting, and the cursor to go on from."""
        with self.backend.read() as reader:
            return news.since(reader, after)

    def watch(self, after: int | None = None) -> Iterator[Entry]:
        def follow(cursor: int) -> Iterator[Entry]:
            while True:
                entries, reached = self.news(cursor)
                yield from entries
                time.sleep(news.POLL_SECONDS if reached == cursor else 0)
                cursor = reached

        return follow(self.cursor() if after is None else after)

    def delete(self, *, ids: Sequence[str] = (), run_id: str | None = None, task: str | None = None) -> Tally:
        if len(ids) > MAX_PAGE:
            raise InputError(f"ids: at most {MAX_PAGE:,} in one call")
        if bool(ids) + (run_id is not None) + (task is not None) > 1:
            raise InputError("ids: only one of ids, run_id and task may be given; nothing was deleted")
        distinct = list(dict.fromkeys(ids))
        touched = self._write(partial(deleting.trajectories, distinct))
        with self.backend.read() as reader:
            emptied = [each for each in touched if not any(reader.sizes(deleting.run_shelves(each)))]
            listed = [] if task is None else list(queries.newest_first(reader, [layout.run_shelf(task)]))
        doomed = [*emptied, *([run_id] if run_id else []), *(entry.split()[1] for entry in listed)]
        tallies = [Tally(trajectories=len(distinct))]
        for each in doomed:
            with suppress(NotFoundError):
                self.cancel(each)
            while (tally := self._write(partial(deleting.part_of_run, each))) is not None:
                tallies.append(tally)
        return Tally(*map(sum, zip(*tallies, strict=True)))

    def restore(self, records: Iterable[Record]) -> Tally:
        return self._write(Import(records, self.get_run).plan)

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

    def _write(self, plan: Callable[[Reader, Changes], Result]) -> Result:
        def announced(reader: Reader, changes: Changes) -> Result:
            result = plan(reader, changes)
            news.announce(reader, changes)
            return result

        return self.backend.write(announced)


def _commit(run: Run, packed: dict[int, Packed], lease: str, reader: Reader, changes: Changes) -> None:
    stored = layout.fetch(reader, Run, f"run/{run.id}")
    if stored and not (filing.is_same_run(stored, run) and stored.created == run.created):
        raise ConflictError(f"run.id: {run.id!r} is taken by another run")
    new = dict(packed)
    if stored and packed:
        for summary in queries.episodes(reader, run.id, min(packed) - 1, max(packed) - min(packed) + 1):
            new.pop(summary.episode, None)
    if stored == run and not new:
        return
    is_active = stored is not None and run_queue.is_active(reader, stored)
    if lease or is_active:
        run_queue.check_holder(reader, run.id, lease)
    elif stored and stored.state is RunState.CANCELLED:
        raise ConflictError(f"run.state: run {run.id} was cancelled")
    elif run.state is RunState.QUEUED:
        raise InputError("run.state: a run joins the queue by being enqueued, not committed")
    filing.put_trajectories(changes, list(new.values()))
    if stored is None or run.episodes >= stored.episodes:
        filing.put_run(changes, stored, run)
        if is_active and run.has_ended:
            filing.dequeue(changes, run)
