"""Compares what a store holds after a drill with what was asked of it."""

from collections import Counter
from collections.abc import Sequence

from lcn_sen.records import Run, RunState, Trajectory
from lcn_sen.storage import Query, Store
from lcn_sen_experiments.shipped import scratch_loop
from lcn_sen_memory.json_lines import every


def audit(store: Store, runs: Sequence[Run], written: Sequence[Trajectory]) -> dict[str, int]:
    """The store began empty. Then it was given the fresh `runs`, and acknowledged `written` besides."""
    wanted = {f"{run.id}-{number}" for run in runs for number in range(1, run.episodes_wanted + 1)}
    stored = {each.id: each for each in every(store.trajectories, Query())}
    return {
        "runs": len(runs),
        "runs_finished": sum(run.state is RunState.FINISHED for run in runs),
        "runs_as_in_process": sum(is_as_in_process(run, store) for run in runs),
        "episodes_wanted": len(wanted),
        "direct_writes": len(written),
        "lost": len(wanted - set(stored)) + sum(stored.get(each.id) != each for each in written),
        "doubled": sum(times > 1 for times in _announcements(store).values()),
        "unasked": len(set(stored) - wanted - {each.id for each in written}),
    }


def is_as_in_process(run: Run, served: Store) -> bool:
    """Whether its counts, its knowledge and every episode's attempts and actions are."""

    def played(store: Store, run: Run) -> object:
        found = every(store.trajectories, Query(run_id=run.id))
        episodes = {(each.episode, each.attempts, each.actions) for each in found}
        return run.model_dump(exclude={"id", "created"}), episodes

    with scratch_loop() as (loop, local):
        again = loop.finish(loop.start(run.task, episodes=run.episodes_wanted, seed=run.seed, fresh=True))
        return played(local, again) == played(served, run)


def _announcements(store: Store) -> Counter[str]:
    """A trajectory that is stored twice has one record, but two entries in the change feed."""
    announced, last = Counter[str](), store.statistics().cursor
    for cursor, record in store.watch(0):
        announced.update([record.id] if isinstance(record, Trajectory) else [])
        if cursor >= last:
            break
    return announced
