"""Deleting on request, and evicting old failures. Each function plans one write."""

from collections.abc import Sequence

from lcn_sen.errors import NotFoundError
from lcn_sen.records import Run
from lcn_sen.storage import Tally
from lcn_sen_memory import filing, layout
from lcn_sen_memory.backend import Changes, Reader

AT_ONCE = 2048


def trajectories(ids: Sequence[str], reader: Reader, changes: Changes) -> list[str]:
    """Return the ids of the runs that they belonged to."""
    changes.makes_room = True
    found = filing.remove_trajectories(
        reader, changes, [f"trajectory/{each}" for each in ids if each.isascii()]
    )
    for missing in set(ids) - {trajectory.id for trajectory in found}:
        raise NotFoundError(f"ids: there is no trajectory {missing[:100]!r}; nothing was deleted")
    return list({trajectory.run_id for trajectory in found})


def part_of_run(run_id: str, reader: Reader, changes: Changes) -> Tally | None:
    """The run's trajectories go first, then its summaries, then the run. None says that it is gone."""
    changes.makes_room = True
    if (run := layout.fetch(reader, Run, f"run/{run_id}")) is None:
        return None
    solved, failed, summaries = reader.ranges([*run_shelves(run_id), f"episodes/{run_id}"], AT_ONCE)
    if solved or failed:
        names = [layout.trajectory_name(entry) for entry in solved + failed]
        return Tally(trajectories=len(filing.remove_trajectories(reader, changes, names)))
    if summaries:
        changes.removed[f"episodes/{run_id}"] = summaries
        return Tally()
    filing.remove_run(reader, changes, run)
    return Tally(runs=1)


def run_shelves(run_id: str) -> list[str]:
    return [f"run/{run_id}/{layout.outcome(success)}" for success in (True, False)]


def oldest_failures(kept: int, reader: Reader, changes: Changes) -> None:
    changes.makes_room = True
    shelf = f"all/{layout.outcome(False)}"
    excess = reader.sizes([shelf])[0] - kept
    if excess > 0:
        (entries,) = reader.ranges([shelf], min(excess, AT_ONCE))
        filing.remove_trajectories(reader, changes, [layout.trajectory_name(entry) for entry in entries])
