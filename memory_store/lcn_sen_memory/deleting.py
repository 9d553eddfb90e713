"""Deleting on request, and evicting old failures. Each function plans one write."""

from collections.abc import Sequence

from lcn_sen.errors import NotFoundError
from lcn_sen.records import Run
from lcn_sen.storage import Tally
from lcn_sen_memory import indexing, layout
from lcn_sen_memory.backend import STEP_ENTRIES, STEP_RECORDS, Changes, Reader
from lcn_sen_memory.layout import DELETING

EVICTED_AT_ONCE = 2048


def trajectories(ids: Sequence[str], reader: Reader, changes: Changes) -> list[str]:
    """Delete trajectories by id, and return the ids of their runs."""
    changes.makes_room = True
    found = indexing.remove_trajectories(
        reader, changes, [f"trajectory/{trajectory_id}" for trajectory_id in ids if trajectory_id.isascii()]
    )
    for missing in set(ids) - {trajectory.id for trajectory in found}:
        raise NotFoundError(f"ids: there is no trajectory {missing[:100]!r}; nothing was deleted")
    return list({trajectory.run_id for trajectory in found})


def run(run_id: str, reader: Reader, changes: Changes) -> Tally:
    """Delete a run's record, and queue its episodes for `remains`.

    The run goes first, so that a run that can be found has lost no episode.
    """
    changes.makes_room = True
    if (stored := layout.fetch(reader, Run, f"run/{run_id}")) is None:
        return Tally()
    indexing.remove_run(reader, changes, stored)
    changes.added[DELETING].append(run_id)
    return Tally(1, sum(reader.sizes(run_sets(run_id))))


def remains(reader: Reader, changes: Changes) -> bool:
    """Remove some episodes of a deleted run. Return whether there was such a run."""
    changes.makes_room = True
    (first,) = reader.ranges([DELETING], 1)
    for run_id in first:
        solved, failed = reader.ranges(run_sets(run_id), STEP_RECORDS)
        if entries := solved or failed:
            remove_entries(f"run/{run_id}/{layout.outcome(bool(solved))}", entries, reader, changes)
        elif summaries := reader.ranges([f"episodes/{run_id}"], STEP_ENTRIES)[0]:
            changes.removed[f"episodes/{run_id}"] = summaries
        else:
            changes.removed[DELETING].append(run_id)
    return bool(first)


def remove_entries(set_name: str, entries: list[str], reader: Reader, changes: Changes) -> None:
    """Remove the trajectories that these entries of one of a run's sorted sets name."""
    names = [layout.trajectory_name(entry) for entry in entries]
    indexing.remove_trajectories(reader, changes, names, skip_damaged=True)
    # A damaged record goes too, or it would stand in the way of every later deletion.
    changes.records |= dict.fromkeys(names)
    changes.removed[set_name] = entries


def run_sets(run_id: str) -> list[str]:
    return [f"run/{run_id}/{layout.outcome(success)}" for success in (True, False)]


def oldest_failures(kept: int, reader: Reader, changes: Changes) -> None:
    changes.makes_room = True
    set_name = f"all/{layout.outcome(False)}"
    excess = reader.sizes([set_name])[0] - kept
    if excess > 0:
        (entries,) = reader.ranges([set_name], min(excess, EVICTED_AT_ONCE))
        indexing.remove_trajectories(reader, changes, [layout.trajectory_name(entry) for entry in entries])
