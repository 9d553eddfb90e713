"""Compares what a store holds after a drill with what was asked of it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from lcn_sen.records import Run, RunState, Trajectory
from lcn_sen.storage import Query, Store
from lcn_sen_experiments.shipped import scratch_run
from lcn_sen_memory.json_lines import every


def audit(store: Store, runs: Sequence[Run], written: Sequence[Trajectory]) -> dict[str, int]:
    """Count what was lost or doubled, in a store that began empty and was given `runs` and `written`."""
    wanted = {f"{run.id}-{number}" for run in runs for number in range(1, run.episodes_wanted + 1)}
    stored = {trajectory.id: trajectory for trajectory in every(store.trajectories, Query())}
    return {
        "runs": len(runs),
        "runs_finished": sum(run.state is RunState.FINISHED for run in runs),
        "runs_as_in_process": sum(is_as_in_process(run, store) for run in runs),
        "episodes_wanted": len(wanted),
        "direct_writes": len(written),
        "lost": len(wanted - set(stored))
        + sum(stored.get(trajectory.id) != trajectory for trajectory in written),
        "doubled": sum(times > 1 for times in _announcements(store).values()),
        "unasked": len(set(stored) - wanted - {trajectory.id for trajectory in written}),
    }


def is_as_in_process(run: Run, served: Store) -> bool:
    """Whether a served run's counts, knowledge, attempts and actions equal those of a run in process."""

    def gist(run: Run, trajectories: Iterable[Trajectory]) -> object:
        episodes = {
            (trajectory.episode, trajectory.attempts, trajectory.actions) for trajectory in trajectories
        }
        return run.model_dump(exclude={"id", "created"}), episodes

    stored = every(served.trajectories, Query(run_id=run.id))
    return gist(run, stored) == gist(*scratch_run(run.task, run.episodes_wanted, run.seed))


def _announcements(store: Store) -> Counter[str]:
    """Count each trajectory's entries in the change feed: one that was stored twice has two."""
    announced, last = Counter[str](), store.statistics().cursor
    for cursor, record in store.watch(0):
        announced.update([record.id] if isinstance(record, Trajectory) else [])
        if cursor >= last:
            break
    return announced
