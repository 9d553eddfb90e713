"""Importing exported records in one write."""

from collections.abc import Callable, Iterable

from lcn_sen.errors import ConflictError, InputError, checking
from lcn_sen.limits import MAX_IMPORT
from lcn_sen.records import Record, Run, RunState, Summary, Trajectory
from lcn_sen.storage import Tally
from lcn_sen_memory import filing, layout, queries, run_queue
from lcn_sen_memory.backend import Changes, Reader
from lcn_sen_memory.filing import Packed


class Import:
    """Checks and packs the records before the write begins, so that it holds no lock meanwhile."""

    def __init__(self, records: Iterable[Record], stored_run: Callable[[str], Run | None]) -> None:
        self._stored_run = stored_run
        self._runs: dict[str, tuple[int, Run]] = {}
        self._trajectories: dict[str, tuple[int, Packed]] = {}
        self._summaries: dict[str, dict[int, tuple[int, Summary]]] = {}
        for number, record in enumerate(records, start=1):
            with checking(f"record {number}: "):
                if number > MAX_IMPORT:
                    raise InputError(f"an import holds at most {MAX_IMPORT:,} records; split it, in order")
                self._take(number, record)

    def _take(self, number: int, record: Record) -> None:
        if isinstance(record, Run):
            _, earlier = self._runs.get(record.id, (0, None))
            if _supersedes(record, earlier):
                self._runs[record.id] = number, record
            return
        if record.run_id not in self._runs:
            if (run := self._stored_run(record.run_id)) is None:
                raise InputError(f"run_id: run {record.run_id} neither comes before it nor is stored")
            self._runs[run.id] = number, run
        filing.check_belongs(record, self._runs[record.run_id][1])
        summary = record
        if isinstance(summary, Trajectory):
            packed = Packed.of(summary)
            if self._trajectories.setdefault(packed.filing.name, (number, packed))[1].data != packed.data:
                raise ConflictError(f"trajectory {summary.id} differs from an earlier one with that id")
            summary = packed.summary
        of_its_run = self._summaries.setdefault(record.run_id, {})
        if of_its_run.setdefault(summary.episode, (number, summary))[1] != summary:
            raise ConflictError(f"episode {summary.episode} differs from an earlier record of it")

    def plan(self, reader: Reader, changes: Changes) -> Tally:
        new_runs = 0
        for number, run in self._runs.values():
            stored = layout.fetch(reader, Run, f"run/{run.id}")
            with checking(f"record {number}: "):
                if _supersedes(run, stored):
                    if stored and run_queue.is_active(reader, stored):
                        raise ConflictError(f"run {run.id} is under way in this store; cancel it first")
                    filing.put_run(changes, stored, run)
                    if run.state is RunState.QUEUED:
                        changes.added[layout.QUEUE].append(layout.run_entry(run))
            new_runs += stored is None
            self._plan_summaries(reader, changes, run.id)
        new = []
        found = reader.get(list(self._trajectories))
        for (name, (number, packed)), data in zip(self._trajectories.items(), found, strict=True):
            if data is None:
                new.append(packed)
            elif data != packed.data and (
                layout.unpack(Trajectory, name, data)[0] != layout.unpack(Trajectory, name, packed.data)[0]
            ):
                raise ConflictError(f"record {number}: a different {name.replace('/', ' ')} is stored")
        filing.put_trajectories(changes, new)
        return Tally(new_runs, len(new))

    def _plan_summaries(self, reader: Reader, changes: Changes, run_id: str) -> None:
        given = dict(self._summaries.get(run_id, {}))
        if not given:
            return
        for stored in queries.episodes(reader, run_id, min(given) - 1, max(given) - min(given) + 1):
            number, summary = given.pop(stored.episode, (0, stored))
            if summary != stored:
                raise ConflictError(f"record {number}: a different episode {stored.episode} is stored")
        for episode, (_, summary) in given.items():
            if f"trajectory/{run_id}-{episode}" not in self._trajectories:
                filing.put_summary(changes, summary)


def _supersedes(run: Run, other: Run | None) -> bool:
    """Of two records of one run, the one that got further counts."""
    if other and not (filing.is_same_run(run, other) and run.created == other.created):
        raise ConflictError(f"the id {run.id} belongs to a different run")
    return other is None or run.episodes > other.episodes
