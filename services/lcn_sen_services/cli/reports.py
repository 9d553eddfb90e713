"""How the commands show a run: as it goes, at its end, and as a picture."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lcn_sen.errors import ServiceError
from lcn_sen_services.cli import levels, options

if TYPE_CHECKING:
    from lcn_sen.clients import OrchestratorClient
    from lcn_sen.records import Run, Trajectory

NARRATED_EPISODES = 8
WATCH_PATIENCE = 90
"""Longer than an orchestrator's own patience, so that the run's failure is what gets reported."""


def show_result(run: "Run", as_json: bool) -> None:
    if as_json:
        options.echo_json(summary(run))
    else:
        _print(run)


def watch_to_the_end(orchestrator: "OrchestratorClient", run: "Run") -> "Run":
    """Show a served run's progress. Raise unless it finishes."""
    try:
        for later in orchestrator.waiting(WATCH_PATIENCE).watch(run.id):
            if later.episodes > run.episodes:
                _show_progress(later)
            run = later
    except KeyboardInterrupt:
        click.echo(f"\nRun {run.id} goes on. `lcn-sen runs cancel {run.id}` stops it.", err=True)
        raise SystemExit(130) from None
    if run.state != "finished":
        ending = f"failed: {run.error}" if run.error else "was cancelled"
        raise ServiceError(f"run {run.id} {ending}. `lcn-sen runs resume {run.id}` goes on with it.")
    return run


def _show_progress(run: "Run") -> None:
    click.echo(f"episode {run.episodes:,} of {run.episodes_wanted:,}: {run.successes:,} solved", err=True)


def narrate(run: "Run", batch: list["Trajectory"]) -> None:
    for episode in batch:
        is_first_success = episode.episode == run.first_success_episode
        if not episode.replayed and (is_first_success or episode.episode <= NARRATED_EPISODES):
            count = f"{len(episode.attempts)} subgoals, {len(episode.actions)} steps"
            click.echo(f"episode {episode.episode}: {_story(run, episode)} ({count})", err=True)
            if episode.episode <= NARRATED_EPISODES:
                tried = (
                    each.sentence + ("" if each.outcome == "done" else f" [{each.outcome}]")
                    for each in episode.attempts
                )
                click.echo(click.wrap_text(", ".join(tried), 100, "    ", "    "), err=True)
    show_batch(run, batch)


def show_batch(run: "Run", batch: list["Trajectory"]) -> None:
    if len(batch) >= NARRATED_EPISODES:
        _show_progress(run)


def _story(run: "Run", episode: "Trajectory") -> str:
    if episode.mission:
        return f"{'solved' if episode.success else 'failed'} {episode.mission!r}"
    # A level can also end in lava, or with a wrong move.
    failure = "failed" if run.task.is_level else "ran out of steps"
    return f"explored and {'found the goal' if episode.success else failure}"


def summary(run: "Run") -> dict[str, object]:
    counts = {
        "recipe",
        "seed",
        "episodes",
        "successes",
        "replays",
        "first_success_episode",
        "env_steps",
        "total_return",
        "recalled",
    }
    return {
        "run_id": run.id,
        "task": run.task.name,
        **run.model_dump(include=counts),
        "trajectory": [line.sentence for line in run.solution],
    }


def _print(run: "Run") -> None:
    from lcn_sen_services.missions import follows_missions

    # Each mission has a solution of its own, so nothing is replayed.
    explores = not follows_missions(run)
    if explores and run.solution:
        click.echo(f"The solution, in {len(run.solution)} sentence{'s' * (len(run.solution) > 1)}:")
        for number, line in enumerate(run.solution, start=1):
            click.echo(f"{number:>4}. {line.sentence}")
    click.echo(f"Solved {run.successes:,} of {run.episodes:,} episodes ({run.successes / run.episodes:.2%}).")
    if run.task.is_level:
        steps = run.env_steps / run.episodes
        click.echo(f"The mean return was {run.total_return / run.episodes:.3f}, in {steps:.1f} steps.")
    if explores and run.first_success_episode:
        click.echo(f"The first success came in episode {run.first_success_episode:,}.")
        if (chances := run.episodes_with_solution) and (run.solution or run.replays):
            count = f"{run.replays:,} of the {chances:,} episodes with a known solution"
            click.echo(f"Replay solved {count} ({run.replays / chances:.2%}).")
    click.echo(f"Stored as run {run.id}.")


def draw(path: Path, run: "Run", trajectory: "Trajectory", option: str = "--gif") -> None:
    from lcn_sen_env.gifs import save_gif

    try:
        with levels.prints_to_stderr():
            save_gif(path, run, trajectory)
    except OSError as error:
        raise click.BadParameter(f"{path}: {error.strerror}", param_hint=option) from None
    click.echo(f"Drew episode {trajectory.episode} in {path}.", err=True)
