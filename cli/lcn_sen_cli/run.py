"""`lcn-sen run`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lcn_sen.levels.env_args import EnvArg
from lcn_sen.limits import MAX_EPISODES
from lcn_sen_cli import levels, options, playing, reports

if TYPE_CHECKING:
    from lcn_sen.records import Run

LONG_RUN = 1000
"""From so many episodes on, a second process gains more time than its start costs."""


@click.command()
@click.argument("task")
@click.option(
    "--episodes",
    type=click.IntRange(1, MAX_EPISODES),
    default=1000,
    metavar="N",
    help="Exploration included.",
)
@options.seed
@options.recipe
@levels.missions
@levels.env_args
@levels.success
@levels.independent
@levels.full_view
@click.option("--fresh", is_flag=True, help="Ignore earlier runs, without deleting them.")
@click.option(
    "--workers",
    type=click.IntRange(1, options.MAX_WORKERS),
    metavar="N",
    help="Processes that share the episodes. On your own level, more than one implies --independent.  "
    f"[default: 2 from {LONG_RUN:,} episodes on, but 1 for a level of your own]",
)
@options.store
@options.remote
@click.option(
    "--gif",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Draw the last successful episode, or else the last one.",
)
@options.weights
@options.device
@options.threads
@options.as_json
def run(
    task: str,
    episodes: int,
    seed: int,
    recipe: str,
    missions: bool | None,
    env_args: dict[str, EnvArg],
    success: str,
    independent: bool,
    full_view: bool,
    fresh: bool,
    workers: int | None,
    store: str | None,
    server: str | None,
    gif: Path | None,
    weights: Path | None,
    device: str,
    threads: int | None,
    as_json: bool,
) -> None:
    """Solve TASK: explore it, store the solution as sentences, and replay them.

    TASK is three-room, five-room, nine-room, random-nine-room, the Gymnasium id of one of them, the
    path of a task file, a level of the minigrid package, such as BabyAI-GoToLocal-v0, or your own as
    file.py, file.py:Class, module:function or module:Id-v0. Given a level's missions, the agent follows
    them instead.
    """
    if gif and not gif.parent.is_dir():
        raise click.BadParameter(f"there is no folder {gif.parent}", param_hint="--gif")
    if server:
        options.refuse_beside_server("workers", "store", "gif", "weights", "device", "threads")
    independent = independent or (workers or 1) > 1
    wanted = levels.wanted_task(
        task, missions, env_args, bool(server), success=success, independent=independent, full_view=full_view
    )
    if server:
        from lcn_sen.clients import OrchestratorClient

        with OrchestratorClient(server) as orchestrator:
            begun = orchestrator.start(wanted, episodes=episodes, seed=seed, recipe=recipe, fresh=fresh)
            _announce(begun, fresh)
            reports.show_result(reports.watch_to_the_end(orchestrator, begun), as_json)
        return

    from joblib import cpu_count

    from lcn_sen_cli.local_loops import Setup, local_loop
    from lcn_sen_env.references import means_level
    from lcn_sen_memory import Query, open_store

    setup = Setup(recipe, weights, device, threads, levels.imports_for([task] if means_level(task) else []))
    gains = episodes >= LONG_RUN and recipe == "default" and not wanted.is_sequential and cpu_count() > 1
    with closing(open_store(store)) as memory, local_loop(memory, setup, workers or 1 + gains) as loop:
        begun = loop.start(wanted, episodes=episodes, seed=seed, recipe=recipe, fresh=fresh)
        try:
            with playing.cancelling_if_interrupted(memory, begun):
                _announce(begun, fresh)
                result = playing.finish(loop, begun, reports.narrate)
        except KeyboardInterrupt:
            click.echo(f"\n{_what_was_kept(memory.get_run(begun.id))}", err=True)
            raise SystemExit(130) from None
        reports.show_result(result, as_json)
        if gif:
            for shown in memory.trajectories(
                Query(run_id=result.id, success=result.successes > 0, limit=1)
            ).items:
                reports.draw(gif, result, shown)


def _what_was_kept(run: "Run | None") -> str:
    if not run:
        return "Stopped in the first episode. Nothing was stored."
    return (
        f"Run {run.id}: {run.state} after {run.episodes:,} of {run.episodes_wanted:,} episodes. "
        "They are stored, and a new run begins with what they found.\n"
        f"With `lcn-sen up` on this store, `lcn-sen runs resume {run.id}` goes on with it."
    )


def _announce(run: "Run", fresh: bool) -> None:
    from lcn_sen.knowledge.recall import solution_of
    from lcn_sen_services.missions import follows_missions

    if follows_missions(run):
        opening = "following its missions"
    elif run.recalled:
        opening = "replaying a stored solution" if solution_of(run) else "going on from an earlier run"
    else:
        opening = "exploring (--fresh)" if fresh else "exploring"
    click.echo(f"{run.task.name}, run {run.id}: {opening}", err=True)
