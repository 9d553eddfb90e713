"""Checks exported records against what is stored, and plans their writes, a small part at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lcn_sen.errors import ConflictError, InputError, checking
from lcn_sen.limits import MAX_IMPORT
from lcn_sen.records import Record, Run, RunState, Summary, Trajectory
from lcn_sen.storage import Tally
from lcn_sen_memory import indexing, layout, queries, run_queue
from lcn_sen_memory.backend import STEP_BYTES, STEP_ENTRIES, STEP_RECORDS, Changes, Reader
from lcn_sen_memory.indexing import Packed
from lcn_sen_memory.layers import Layered


class _Episode(NamedTuple):
    number: int
    """The position of its record in the import, for error messages."""
    summary: Summary
    packed: Packed | None


class Part:
    """Consecutive records of an import. They are packed before the write takes its lock."""

    def __init__(self) -> None:
        self._runs: dict[str, tuple[int, Run]] = {}
        self._episodes: dict[str, dict[int, _Episode]] = {}
        self._members: list[tuple[int, Trajectory | Summary]] = []
        self._records = self._bytes = self._entries = 0

    @property
    def is_full(self) -> bool:
        return self._records >= STEP_RECORDS or self._bytes >= STEP_BYTES or self._entries >= STEP_ENTRIES

    def take(self, number: int, record: Record) -> None:
        self._records += 1
        if isinstance(record, Run):
            self._bytes += len(record.model_dump_json())
            _, earlier = self._runs.get(record.id, (0, None))
            if _supersedes(record, earlier):
                self._runs[record.id] = number, record
            return
        self._members.append((number, record))
        summary, packed = record, None
        if isinstance(summary, Trajectory):
            # Count the unpacked objects too, which are held until the write.
            self._bytes += len(summary.actions) + 64 * (len(summary.attempts) + len(summary.solution))
            packed = Packed.of(summary)
            self._bytes += len(packed.data)
            self._entries += len(packed.entries.places())
            summary = packed.summary
        of_its_run = self._episodes.setdefault(record.run_id, {})
        earliest = of_its_run.setdefault(summary.episode, _Episode(number, summary, packed))
        if packed and earliest.packed and packed.data != earliest.packed.data:
            raise ConflictError(f"{packed.entries.name.replace('/', ' ')} differs from an earlier one")
        if earliest.summary != summary:
            raise ConflictError(f"episode {summary.episode} differs from an earlier record of it")
        if packed and not earliest.packed:
            of_its_run[summary.episode] = _Episode(number, summary, packed)

    def plan(self, settled: Reader, changes: Changes) -> Tally:
        """Plan this part's write. The import's earlier parts count as stored."""
        reader = Layered(settled)
        stored = {
            run_id: layout.fetch(reader, Run, f"run/{run_id}") for run_id in self._runs | self._episodes
        }
        runs = dict(stored)
        for number, run in self._runs.values():
            with checking(f"record {number}: "):
                if _supersedes(run, stored[run.id]):
                    _put_run(settled, changes, stored[run.id], run)
                    runs[run.id] = run
        for number, member in self._members:
            with checking(f"record {number}: "):
                if (own := runs[member.run_id]) is None:
                    raise InputError(f"run_id: run {member.run_id} neither comes before it nor is stored")
                indexing.check_belongs(member, own)
        new = self._new_trajectories(reader)
        indexing.put_trajectories(changes, new)
        for run_id, episodes in self._episodes.items():
            _put_summaries(reader, changes, run_id, episodes)
        return Tally(sum(stored[run_id] is None for run_id in self._runs), len(new))

    def _new_trajectories(self, reader: Reader) -> list[Packed]:
        episodes = (episode for of_a_run in self._episodes.values() for episode in of_a_run.values())
        given = {
            episode.packed.entries.name: (episode.number, episode.packed)
            for episode in episodes
            if episode.packed
        }
        new = []
        for (name, (number, packed)), data in zip(given.items(), reader.get(list(given)), strict=True):
            if data is None:
                new.append(packed)
            elif data != packed.data and (
                layout.unpack(Trajectory, name, data)[0] != layout.unpack(Trajectory, name, packed.data)[0]
            ):
                raise _different(number, name.replace("/", " "))
        return new


def parts_of(records: Iterable[Record]) -> Iterator[Part]:
    part = Part()
    for number, record in enumerate(records, start=1):
        if part.is_full:
            yield part
            part = Part()
        with checking(f"record {number}: "):
            if number > MAX_IMPORT:
                raise InputError(f"an import holds at most {MAX_IMPORT:,} records; split it, in order")
            part.take(number, record)
    yield part


def _put_run(settled: Reader, changes: Changes, stored: Run | None, run: Run) -> None:
    if stored is None:
        indexing.check_is_free(settled, run.id)
    elif run_queue.is_active(settled, stored):
        raise ConflictError(f"run {run.id} is under way in this store; cancel it first")
    indexing.put_run(changes, stored, run)
    if run.state is RunState.QUEUED:
        changes.added[layout.QUEUE].append(layout.run_entry(run))
    elif stored and stored.state is RunState.QUEUED:
        changes.removed[layout.QUEUE].append(layout.run_entry(run))


def _put_summaries(reader: Reader, changes: Changes, run_id: str, episodes: dict[int, _Episode]) -> None:
    stored = queries.summaries_of(reader, run_id, sorted(episodes))
    for episode, (number, summary, packed) in episodes.items():
        if stored.get(episode, summary) != summary:
            raise _different(number, f"episode {episode}")
        if episode not in stored and not packed:
            indexing.put_summary(changes, summary)


def _different(number: int, what: str) -> ConflictError:
    return ConflictError(f"record {number}: a different {what} is stored, or came earlier")


def _supersedes(run: Run, other: Run | None) -> bool:
    """Of two records of one run, the one that got further counts."""
    if other and not (indexing.is_same_run(run, other) and run.created == other.created):
        raise ConflictError(f"the id {run.id} belongs to a different run")
    return other is None or run.episodes > other.episodes
