"""`lcn-sen trajectories`."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from lcn_sen.errors import InputError, checking
from lcn_sen.limits import MAX_PAGE
from lcn_sen_cli import levels, options, reports, settings
from lcn_sen_services.times import parse_time

if TYPE_CHECKING:
    from lcn_sen.records import Record, Trajectory
    from lcn_sen.storage import ManagedStore, Tally

_time = options.explained(parse_time)


@click.group()
def trajectories() -> None:
    """Look at, move and delete stored episodes."""


@trajectories.command("list")
@click.option("--task", metavar="NAME", type=options.text, help="Only this task's, by the name in its file.")
@click.option("--run", "run_id", metavar="ID", type=options.text, help="Only this run's.")
@click.option("--solved/--failed", "success", default=None, help="Only those with this outcome.")
@click.option("--cause", metavar="CAUSE", help='Only the failures with this cause, such as "out of steps".')
@click.option(
    "--words", metavar="TEXT", help='Only those with a sentence that holds all of these, as in "red key".'
)
@click.option("--about", metavar="TEXT", help='Only those that mean this, as in "open the box".')
@click.option(
    "--since",
    type=_time,
    metavar="TIME",
    help="Only those from this date or time on, in UTC unless it says.",
)
@click.option("--until", type=_time, metavar="TIME", help="Only those before this date or time.")
@click.option("--limit", type=click.IntRange(1, MAX_PAGE), default=20, metavar="N", help="How many at most.")
@click.option("--page", metavar="TOKEN", help="Go on from where an earlier listing stopped.")
@options.store
@options.as_json
def list_(store: str | None, as_json: bool, **filters: object) -> None:
    """List trajectories, newest first."""
    from lcn_sen_memory import Query

    with checking("--"):
        query = Query.model_validate(filters)
    with closing(_existing(store)) as memory:
        page = memory.trajectories(query)
        while page.next_page and not page.items:
            page = memory.trajectories(query.model_copy(update={"page": page.next_page}))
    found = page.items
    if as_json:
        options.echo_json(
            {"trajectories": [_summary(trajectory) for trajectory in found], "next_page": page.next_page}
        )
    elif not found:
        click.echo("No trajectories.", err=True)
    else:
        options.echo_table(
            {
                "ID": [trajectory.id for trajectory in found],
                "TASK": [trajectory.task for trajectory in found],
                "OUTCOME": [_outcome(trajectory) for trajectory in found],
                "JUDGED BY": [trajectory.success_rule for trajectory in found],
                "RETURN": list(map(_return, found)),
                "STEPS": [str(len(trajectory.actions)) for trajectory in found],
                "SENTENCES": [str(len(trajectory.solution)) for trajectory in found],
                "STORED (UTC)": [f"{trajectory.created:%Y-%m-%d %H:%M:%S}" for trajectory in found],
            }
        )
    if page.next_page and not as_json:
        click.echo(f"For more, add --page {page.next_page}", err=True)


@trajectories.command()
@click.argument("trajectory_id", metavar="ID", type=options.text)
@click.option(
    "--gif", type=click.Path(dir_okay=False, writable=True, path_type=Path), help="Draw the episode."
)
@settings.imports
@settings.allowed_env_args
@options.store
@options.as_json
def show(
    trajectory_id: str, gif: Path | None, store: str | None, as_json: bool, **given: tuple[str, ...]
) -> None:
    """Show one trajectory: its solution, and all that was tried.

    To draw an episode that release 2 stored of your own level, name its module with --import, and each of
    its settings with --allow-env-arg.
    """
    levels.import_modules(given["import"])
    with closing(_existing(store)) as memory:
        found = memory.get_trajectory(trajectory_id)
        if gif and found and (run := memory.get_run(found.run_id)):
            reports.draw(gif, run, found, allowed_env_args=given["allow_env_arg"])
    if found is None:
        raise InputError(
            f"there is no trajectory {trajectory_id!r}; `lcn-sen trajectories list` shows the ids"
        )
    if as_json:
        attempts = [
            {"sentence": attempt.sentence, "first_step": attempt.first_step, "outcome": attempt.outcome}
            for attempt in found.attempts
        ]
        details = {"attempts": attempts, "actions": list(map(int, found.actions))}
        options.echo_json(_summary(found) | details | {"goals": [goal._asdict() for goal in found.goals]})
        return
    is_followed = found.mission and not any(attempt.outcome == "refused" for attempt in found.attempts[:1])
    how = (
        "going beyond its mission"
        if found.beyond_mission
        else "following its mission"
        if is_followed
        else "replaying"
        if found.replayed
        else "exploring"
    )
    click.echo(
        f"{found.task}, episode {found.episode}: {_outcome(found)} after {len(found.actions)} steps of {how}"
    )
    click.echo(f"Return: {_return(found)}. {reports.judging([found.success_rule])}")
    if found.mission:
        click.echo(f"Mission: {found.mission}")
    for sentence, step in found.goals:
        click.echo(f"  {'not met' if step is None else f'step {step:>4}':<9}  {sentence}")
    if found.cause:
        click.echo(f"Cause: {found.cause}, at step {found.failed_at}: {found.reason}")
    click.echo("Tried:")
    for attempt in found.attempts:
        click.echo(f"  step {attempt.first_step:>4}  {attempt.sentence} [{attempt.outcome}]")
    if found.solution:
        click.echo("Solution:" if found.replayed or is_followed else "What the agent took to be needed:")
        for number, sentence in enumerate(found.sentences, start=1):
            click.echo(f"{number:>4}. {sentence}")


@trajectories.command()
@click.argument("ids", metavar="[ID]...", nargs=-1, type=options.text)
@click.option(
    "--task",
    metavar="NAME",
    type=options.text,
    help="Delete all of this task's, and what was learned about it.",
)
@click.option("--run", "run_id", metavar="ID", type=options.text, help="Delete all of this run's.")
@click.option(
    "--before",
    type=_time,
    metavar="TIME",
    help="Delete those from before this date or time, in UTC unless it says; with --task, only that task's. "
    "Each task's best solution and latest knowledge stay, and runs under way go on.",
)
@options.store
@options.as_json
def delete(
    ids: tuple[str, ...],
    task: str | None,
    run_id: str | None,
    before: datetime | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Delete trajectories by id, by run, by task or by age."""
    from lcn_sen_memory import AgeQuery, RunQuery

    if bool(ids) + (task is not None or before is not None) + (run_id is not None) != 1:
        raise click.UsageError("say what to delete in one way: by ids, by --run, or by --task or --before")
    with checking("--"):
        old = AgeQuery(before=before, task=task) if before else None
    with closing(_existing(store)) as memory:
        if old:
            # That nothing is old yet is no mistake, but an unknown task is.
            is_known = task is None or bool(memory.runs(RunQuery(task=task, limit=1)).items)
            deleted = memory.delete_old(old)
        else:
            deleted = memory.delete(ids=ids, run_id=run_id, task=task)
            is_known = any(deleted)
    if not is_known:
        raise click.UsageError(
            f"nothing is stored under {task or run_id!r}; `lcn-sen trajectories list` shows the names"
        )
    if as_json:
        options.echo_json(deleted._asdict())
    else:
        click.echo(f"Deleted {_tally(deleted)}.")


@trajectories.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@click.option("--task", metavar="NAME", type=options.text, help="Only this task's runs.")
@click.option("--run", "run_id", metavar="ID", type=options.text, help="Only this run.")
@options.store
def export(file: Path, task: str | None, run_id: str | None, store: str | None) -> None:
    """Write runs and their episodes to FILE, or to stdout, as JSON Lines."""
    from lcn_sen.records import Run
    from lcn_sen_memory import RunQuery, open_store
    from lcn_sen_memory.json_lines import every, export_lines, records_of

    with checking("--"):
        query = RunQuery(task=task)
    if path := _missing_file(store):
        raise InputError(f"there is no store at {path}; nothing was exported")
    with closing(open_store(store)) as memory:
        runs = [run for run in every(memory.runs, query) if run_id in (None, run.id)]
        if not runs and (task or run_id):
            raise InputError(f"nothing is stored under {run_id or task!r}")
        written = set()

        def noted(record: "Record") -> "Record":
            if isinstance(record, Run):
                written.add(record.id)
            return record

        with _replacing(file) as output:
            output.writelines(export_lines(map(noted, records_of(memory, reversed(runs)))))
    click.echo(f"Exported {_count(len(written), 'run', 'runs')}.", err=True)


@trajectories.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--partial", is_flag=True, help="Accept a file that you have filtered or split.")
@options.store
@options.as_json
def import_(file: BinaryIO, partial: bool, store: str | None, as_json: bool) -> None:
    """Add an exported FILE, or - for stdin, to the store: all of it or none."""
    from lcn_sen_memory import open_store
    from lcn_sen_memory.json_lines import import_lines

    with closing(open_store(store)) as memory:
        added = import_lines(memory, file, is_partial=partial)
    if as_json:
        options.echo_json(added._asdict())
    else:
        click.echo(f"Imported {_tally(added)}.")


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """An export that fails leaves an earlier file of that name as it was."""
    if path == Path("-"):
        try:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            # Otherwise Python tries to write the rest again as it exits.
            with suppress(OSError):
                sys.stdout.close()
            raise InputError(f"stdout: {error.strerror}") from None
        return
    is_device = path.exists() and not path.is_file()
    partial = path if is_device else path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        if not is_device:
            partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    finally:
        if not is_device:
            with suppress(OSError):
                partial.unlink()


def _existing(url: str | None) -> "ManagedStore":
    """A missing store reads as an empty one, and looking does not create it."""
    from lcn_sen_memory import open_store

    if path := _missing_file(url):
        click.echo(f"There is no store at {path} yet.", err=True)
        url = "sqlite:///:memory:"
    return open_store(url)


def _missing_file(url: str | None) -> Path | None:
    from lcn_sen_memory import sqlite_path

    path = sqlite_path(url)
    return path.absolute() if path and not path.exists() else None


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _tally(tally: "Tally") -> str:
    return (
        f"{_count(tally.trajectories, 'trajectory', 'trajectories')} and {_count(tally.runs, 'run', 'runs')}"
    )


def _outcome(trajectory: "Trajectory") -> str:
    return "not judged" if trajectory.success_rule == "none" else "solved" if trajectory.success else "failed"


def _return(trajectory: "Trajectory") -> str:
    return "not stored" if trajectory.episode_return is None else f"{trajectory.episode_return:.3f}"


def _summary(trajectory: "Trajectory") -> dict[str, object]:
    return {
        "id": trajectory.id,
        **trajectory.model_dump(
            mode="json", include={"run_id", "episode", "task", "created", "success", "replayed", "mission"}
        ),
        **{
            name: getattr(trajectory, name)
            for name in ("cause", "reason", "failed_at", "episode_return", "success_rule")
        },
        "steps": len(trajectory.actions),
        "sentences": trajectory.sentences,
    }
