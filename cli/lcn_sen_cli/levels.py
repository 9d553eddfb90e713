"""What the commands share for levels: their options, importing users' code, and keeping it off stdout."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from lcn_sen.errors import InputError
from lcn_sen.levels.env_args import EnvArg, parse_env_args
from lcn_sen.success import SuccessRule

if TYPE_CHECKING:
    from lcn_sen.records import TaskRef


def read_assignments(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for name, equals, text in (assignment.partition("=") for assignment in given):
        if not equals:
            raise click.BadParameter(f"write NAME=VALUE, such as size=8, not {name!r}")
        if name in texts:
            raise click.BadParameter(f"{name} is given twice")
        texts[name] = text
    return texts


def _read_env_args(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> dict[str, EnvArg]:
    try:
        return parse_env_args(read_assignments(context, option, given))
    except InputError as error:
        raise click.BadParameter(str(error)) from None


missions = click.option(
    "--missions/--no-missions",
    default=None,
    help="Whether the agent is told a level's missions. If not, it explores.  "
    "[default: on all but minigrid's MiniGrid-* levels]",
)
env_args = click.option(
    "--env-arg",
    "env_args",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_read_env_args,
    help="A keyword argument for the level: text, or JSON such as 8, true or [1, 2]. May be repeated.",
)
success = click.option(
    "--success",
    type=click.Choice([rule.value for rule in SuccessRule]),
    default="auto",
    help="What decides whether an episode of a level succeeded. By default, the level's own flag does, or "
    "else how it ended the episode. With none, only the return is reported.",
)
independent = click.option(
    "--independent",
    is_flag=True,
    help="Say that no episode of your level depends on earlier ones, so that many may be played at once. "
    "More than one of --workers says so too.",
)
full_view = click.option(
    "--full-view", is_flag=True, help="Show the agent a level's whole grid, as FullyObsWrapper does."
)


def prints_to_stderr() -> AbstractContextManager[TextIO]:
    """For wherever a level's code runs, since stdout is for results."""
    return redirect_stdout(sys.stderr)


def imports_for(names: Sequence[str]) -> tuple[str, ...]:
    """What a worker has to import, in order to play these levels."""
    from lcn_sen_env.levels.loading import split_name

    return tuple(name for name in names if split_name(name)[0])


def import_modules(modules: Sequence[str]) -> None:
    if modules:
        from lcn_sen_env import import_levels

        search_current_folder()
        with prints_to_stderr():
            import_levels(*modules)


def wanted_task(
    name: str, missions: bool | None, env_args: Mapping[str, EnvArg], is_served: bool, **fields: Any
) -> "TaskRef":
    """A level, a built-in task or a task file. `fields` are those of a `Level`."""
    from lcn_sen_env.references import means_level, named_task_or_file, reference

    if means_level(name):
        return wanted_level(name, missions, env_args, is_served, **fields)
    task = named_task_or_file(name, missions, env_args)
    if fields.get("success", SuccessRule.AUTO) != SuccessRule.AUTO:
        raise InputError(f"{name}: --success is for levels; a task file says itself what succeeds")
    if fields.get("full_view"):
        raise InputError(f"{name}: --full-view is for levels, and not for task files")
    return reference(task)


def wanted_level(
    name: str, missions: bool | None, env_args: Mapping[str, EnvArg], is_served: bool, **fields: Any
) -> "TaskRef":
    from lcn_sen.vocabulary import Action
    from lcn_sen_env import reference
    from lcn_sen_env.levels.loading import FAMILIES, XMINIGRID
    from lcn_sen_env.levels.originals import is_users
    from lcn_sen_env.levels.registry import (
        checked,
        import_and_find_level,
        measure,
        named_level,
        with_checksum,
    )

    # A user's level need only be on the server. A slip in one of minigrid's ids is caught before any run.
    if is_served and (":" in name or not name.lower().startswith(FAMILIES)):
        return reference(with_checksum(named_level(name, missions, env_args)).changed(**fields))
    if ":" in name:
        search_current_folder()
    with prints_to_stderr():
        level = checked(import_and_find_level(name, missions, env_args).changed(**fields))
    # Minari combines only datasets of equal definitions, and minigrid's own levels are independent anyway.
    level = level.changed(independent=level.independent and is_users(level.name))
    if (count := measure(level).action_count) < len(Action) and level.module != XMINIGRID:
        meanings = ", ".join(Action(action).name.lower() for action in range(count))
        click.echo(f"{level.name} has {count} actions, which are taken to mean {meanings}.", err=True)
    return reference(level)


def search_current_folder() -> None:
    """Add the current folder to the end of the import path, where no file can replace a library."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
