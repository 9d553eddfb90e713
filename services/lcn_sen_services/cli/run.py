"""`lcn-sen run`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lcn_sen_services.cli import options

if TYPE_CHECKING:
    from lcn_sen.records import Run, Trajectory

NARRATED_EPISODES = 8


@click.command()
@click.argument("task")
@click.option(
    "--episodes", type=click.IntRange(1, 10_000_000), default=1000, metavar="N", help="Exploration included."
)
@options.seed
@options.recipe
@click.option("--fresh", is_flag=True, help="Ignore earlier runs, without deleting them.")
@options.store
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
    fresh: bool,
    store: str | None,
    gif: Path | None,
    weights: Path | None,
    device: str,
    threads: int | None,
    as_json: bool,
) -> None:
    """Solve TASK: explore it, store the solution as sentences, and replay them.

    TASK is three-room, five-room, nine-room, random-nine-room, the Gymnasium id of one of them, or
    the path of a task file.
    """
    if gif and not gif.parent.is_dir():
        raise click.BadParameter(f"there is no folder {gif.parent}", param_hint="--gif")
    from lcn_sen_env import LocalEnvironment, load_task, reference
    from lcn_sen_memory import Query, open_store

    wanted = reference(load_task(task))
    with closing(open_store(store)) as memory:
        from lcn_sen import Lcn, Loop, Sen
        from lcn_sen.devices import set_threads

        set_threads(threads)
        planner = Lcn.load(options.weights_file(weights, recipe, "lcn"), device)
        executor = Sen.load(options.weights_file(weights, recipe, "sen"), device)
        loop = Loop(planner, executor, LocalEnvironment(), memory)
        begun = loop.start(wanted, episodes=episodes, seed=seed, recipe=recipe, fresh=fresh)
        opening = (
            "replaying a stored solution"
            if begun.recalled
            else "exploring (--fresh)"
            if fresh
            else "exploring"
        )
        click.echo(f"{wanted.name}: {opening}", err=True)
        result = loop.finish(begun, _narrate)
        if as_json:
            options.echo_json(_summary(result))
        else:
            _print(result)
        if gif:
            (shown,) = memory.trajectories(Query(run_id=result.id, success=result.successes > 0, limit=1))
            _draw(gif, result, shown)


def _narrate(run: "Run", batch: list["Trajectory"]) -> None:
    for episode in batch:
        is_first_success = episode.episode == run.first_success_episode
        if not episode.replayed and (is_first_success or episode.episode <= NARRATED_EPISODES):
            ending = "found the goal" if episode.success else "ran out of steps"
            count = f"{len(episode.attempts)} subgoals, {len(episode.actions)} steps"
            click.echo(f"episode {episode.episode}: explored and {ending} ({count})", err=True)
            if episode.episode <= NARRATED_EPISODES:
                tried = (
                    each.sentence + ("" if each.outcome == "done" else f" [{each.outcome}]")
                    for each in episode.attempts
                )
                click.echo(click.wrap_text(", ".join(tried), 100, "    ", "    "), err=True)
    if len(batch) >= NARRATED_EPISODES:
        click.echo(f"episode {run.episodes:,} of {run.episodes_wanted:,}: {run.successes:,} solved", err=True)


def _summary(run: "Run") -> dict[str, object]:
    counts = {
        "recipe",
        "seed",
        "episodes",
        "successes",
        "replays",
        "first_success_episode",
        "env_steps",
        "recalled",
    }
    return {
        "run_id": run.id,
        "task": run.task.name,
        **run.model_dump(include=counts),
        "trajectory": [line.sentence for line in run.solution],
    }


def _print(run: "Run") -> None:
    if run.solution:
        click.echo(f"The solution, in {len(run.solution)} sentences:")
        for number, line in enumerate(run.solution, start=1):
            click.echo(f"{number:>4}. {line.sentence}")
    click.echo(f"Solved {run.successes:,} of {run.episodes:,} episodes ({run.successes / run.episodes:.2%}).")
    if run.first_success_episode:
        click.echo(f"The first success came in episode {run.first_success_episode:,}.")
        if chances := run.episodes_with_solution:
            count = f"{run.replays:,} of the {chances:,} episodes with a known solution"
            click.echo(f"Replay solved {count} ({run.replays / chances:.2%}).")
    click.echo(f"Stored as run {run.id}.")


def _draw(path: Path, run: "Run", trajectory: "Trajectory") -> None:
    from lcn_sen_env.drawing import save_gif

    try:
        save_gif(path, run, trajectory)
    except OSError as error:
        raise click.BadParameter(f"{path}: {error.strerror}", param_hint="--gif") from None
    click.echo(f"Drew episode {trajectory.episode} in {path}.", err=True)
