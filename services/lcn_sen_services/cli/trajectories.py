"""`lcn-sen trajectories`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lcn_sen_services.cli import options

if TYPE_CHECKING:
    from lcn_sen.records import Trajectory
    from lcn_sen_memory import SqliteStore


@click.group()
def trajectories() -> None:
    """Look at and delete stored episodes."""


@trajectories.command("list")
@click.option("--task", metavar="NAME", help="Only this task's, by the name in its file.")
@click.option("--run", "run_id", metavar="ID", help="Only this run's.")
@click.option("--solved/--failed", "success", default=None, help="Only those with this outcome.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, metavar="N", help="How many at most.")
@click.option("--before", metavar="ID", help="Go on after this trajectory, the last of the page before.")
@options.store
@options.as_json
def list_(store: str | None, as_json: bool, **filters: object) -> None:
    """List trajectories, newest first."""
    from lcn_sen_memory import Query

    with closing(_existing(store)) as memory:
        found = memory.trajectories(Query.model_validate(filters))
    if as_json:
        options.echo_json({"trajectories": [_summary(each) for each in found]})
    elif not found:
        click.echo("No trajectories.", err=True)
    else:
        width = max(len(each.task) for each in found)
        click.echo(f"{'ID':<20} {'TASK':<{width}}  OUTCOME  STEPS  SENTENCES  STORED (UTC)")
        for each in found:
            figures = f"{_outcome(each):<7}  {len(each.actions):>5}  {len(each.solution):>9}"
            click.echo(f"{each.id:<20} {each.task:<{width}}  {figures}  {each.created:%Y-%m-%d %H:%M:%S}")


@trajectories.command()
@click.argument("trajectory_id", metavar="ID")
@options.store
@options.as_json
def show(trajectory_id: str, store: str | None, as_json: bool) -> None:
    """Show one trajectory: its solution, and all that was tried."""
    from lcn_sen.errors import InputError

    with closing(_existing(store)) as memory:
        found = memory.trajectory(trajectory_id)
    if found is None:
        raise InputError(
            f"there is no trajectory {trajectory_id!r}; `lcn-sen trajectories list` shows the ids"
        )
    if as_json:
        attempts = [
            {"sentence": each.sentence, "first_step": each.first_step, "outcome": each.outcome}
            for each in found.attempts
        ]
        options.echo_json(_summary(found) | {"attempts": attempts, "actions": list(map(int, found.actions))})
        return
    how = "replaying" if found.replayed else "exploring"
    click.echo(
        f"{found.task}, episode {found.episode}: {_outcome(found)} after {len(found.actions)} steps of {how}"
    )
    click.echo("Tried:")
    for attempt in found.attempts:
        click.echo(f"  step {attempt.first_step:>4}  {attempt.sentence} [{attempt.outcome}]")
    if found.solution:
        click.echo("Solution:")
        for number, sentence in enumerate(found.sentences, start=1):
            click.echo(f"{number:>4}. {sentence}")


@trajectories.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--task", metavar="NAME", help="Delete all of this task's, and what was learned about it.")
@click.option("--run", "run_id", metavar="ID", help="Delete all of this run's.")
@options.store
@options.as_json
def delete(
    ids: tuple[str, ...], task: str | None, run_id: str | None, store: str | None, as_json: bool
) -> None:
    """Delete trajectories by id, by run or by task."""
    if bool(ids) + (task is not None) + (run_id is not None) != 1:
        raise click.UsageError("say what to delete in one way: by ids, by --run or by --task")

    with closing(_existing(store)) as memory:
        deleted = memory.delete(ids=ids, run_id=run_id, task=task)
    if not deleted:
        raise click.UsageError(
            f"nothing is stored under {task or run_id!r}; `lcn-sen trajectories list` shows the names"
        )
    if as_json:
        options.echo_json({"deleted": deleted})
    else:
        click.echo(f"Deleted {deleted:,} {'trajectory' if deleted == 1 else 'trajectories'}.")


def _existing(url: str | None) -> "SqliteStore":
    """A missing store reads as an empty one, and looking does not create it."""
    from lcn_sen_memory import SqliteStore, store_path

    path = store_path(url)
    if not path.exists():
        click.echo(f"There is no store at {path.absolute()} yet.", err=True)
        path = Path(":memory:")
    return SqliteStore(path)


def _outcome(trajectory: "Trajectory") -> str:
    return "solved" if trajectory.success else "failed"


def _summary(trajectory: "Trajectory") -> dict[str, object]:
    return {
        "id": trajectory.id,
        **trajectory.model_dump(
            mode="json", include={"run_id", "episode", "task", "created", "success", "replayed"}
        ),
        "steps": len(trajectory.actions),
        "sentences": trajectory.sentences,
    }
