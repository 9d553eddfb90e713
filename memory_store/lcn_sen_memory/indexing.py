"""Adds records to a write and takes them out, together with their index entries."""

import unicodedata
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from lcn_sen.errors import ConflictError, InputError
from lcn_sen.records import Run, Summary, Trajectory
from lcn_sen_memory import layout
from lcn_sen_memory.backend import Changes, Reader
from lcn_sen_memory.layout import DELETING, QUEUE, TASKS, IndexEntries


class Packed(NamedTuple):
    """A trajectory, compressed and indexed in advance, since that is too slow to do within a write."""

    data: bytes
    entries: IndexEntries
    summary: Summary

    @classmethod
    def of(cls, trajectory: Trajectory) -> "Packed":
        return cls(layout.pack(trajectory), IndexEntries.of(trajectory), trajectory.summary())


def check_belongs(episode: Trajectory | Summary, run: Run) -> None:
    if episode.run_id != run.id:
        raise InputError(f"run_id: {episode.run_id!r} is not its run's, {run.id!r}")
    if episode.episode > run.episodes:
        raise InputError(f"episode: {episode.episode} is beyond the {run.episodes} of run {run.id}")
    if isinstance(episode, Trajectory) and (episode.task, episode.key) != (run.task.name, run.key):
        raise InputError(f"key: the task and key must be its run's, {run.task.name!r} and {run.key!r}")


def check_is_free(reader: Reader, run_id: str) -> None:
    """Refuse the id of a run that is being deleted, since that deletion would take the new episodes too."""
    if reader.ranges([DELETING], 1, run_id) == [[run_id]]:
        raise ConflictError(f"run {run_id} is being deleted")


def is_same_run(first: Run, second: Run) -> bool:
    return all(getattr(first, name) == getattr(second, name) for name in ("task", "recipe", "seed", "fresh"))


def put_run(changes: Changes, stored: Run | None, run: Run) -> None:
    changes.records[f"run/{run.id}"] = layout.pack(run)
    before, after = _run_places(stored) if stored else set(), _run_places(run)
    for set_name, entry in after - before:
        changes.added[set_name].append(entry)
    for set_name, entry in before - after:
        changes.removed[set_name].append(entry)
    if not stored:
        changes.added[TASKS].append(unicodedata.normalize("NFC", run.task.name))


def remove_run(reader: Reader, changes: Changes, run: Run) -> None:
    changes.records[f"run/{run.id}"] = None
    for set_name, entry in _run_places(run):
        changes.removed[set_name].append(entry)
    dequeue(changes, run)
    if reader.sizes([layout.run_set(run.task.name)]) == [1]:
        changes.removed[TASKS].append(unicodedata.normalize("NFC", run.task.name))


def dequeue(changes: Changes, run: Run) -> None:
    changes.records[f"lease/{run.id}"] = None
    changes.removed[QUEUE].append(layout.run_entry(run))


def put_summary(changes: Changes, summary: Summary) -> None:
    changes.added[f"episodes/{summary.run_id}"].append(layout.summary_entry(summary))


def put_trajectories(changes: Changes, trajectories: Sequence[Packed]) -> None:
    for data, entries, summary in trajectories:
        changes.records[entries.name] = data
        put_summary(changes, summary)
        for set_name, entry in entries.places():
            changes.added[set_name].append(entry)
    for said in {said for packed in trajectories for said in packed.entries.said}:
        for set_name in said.word_sets:
            changes.added[set_name].append(said.set_name)


def remove_trajectories(
    reader: Reader, changes: Changes, names: Sequence[str], *, skip_damaged: bool = False
) -> list[Trajectory]:
    """Remove trajectories and return those that existed. Their summaries stay."""
    found = []
    for name, data in zip(names, reader.get(names), strict=True):
        with suppress(InputError) if skip_damaged else nullcontext():
            found += [] if data is None else [layout.unpack(Trajectory, name, data)[0]]
    all_entries = [IndexEntries.of(trajectory) for trajectory in found]
    for entries in all_entries:
        changes.records[entries.name] = None
        for set_name, entry in entries.places():
            changes.removed[set_name].append(entry)
    touched = list({said for entries in all_entries for said in entries.said})
    for said, size in zip(touched, reader.sizes([said.set_name for said in touched]), strict=True):
        for set_name in said.word_sets if size == len(changes.removed[said.set_name]) else ():
            changes.removed[set_name].append(said.set_name)
    return found


def _run_places(run: Run) -> set[tuple[str, str]]:
    return {(set_name, layout.run_entry(run)) for set_name in layout.run_sets(run)}
