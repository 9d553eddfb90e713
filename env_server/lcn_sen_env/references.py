"""Converts between the names of tasks and levels, their definitions, and `TaskRef`."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import JsonValue, TypeAdapter, ValidationError

from lcn_sen.errors import InputError, checking
from lcn_sen.levels.env_args import EnvArg
from lcn_sen.records import TaskRef
from lcn_sen_env.levels.importing import is_file_name
from lcn_sen_env.levels.loading import is_registered, suggestion_for
from lcn_sen_env.levels.registry import Level, import_and_find_level, looks_like_level
from lcn_sen_env.tasks.task_file import BUILT_IN, Task, load_task

_OBJECT = TypeAdapter(dict[str, JsonValue])


def reference(task: Task | Level) -> TaskRef:
    definition = task.definition() if isinstance(task, Level) else task.model_dump_json()
    is_level = isinstance(task, Level) or not task.has_room_counts
    return TaskRef(
        name=task.name,
        digest=task.digest(),
        definition=definition,
        is_level=is_level,
        is_sequential=isinstance(task, Level) and task.is_sequential,
        gives_orders=isinstance(task, Level) and bool(task.mission),
    )


def level_reference(
    level_id: str,
    missions: bool | None = None,
    env_args: Mapping[str, EnvArg] | None = None,
    *,
    success: str = "auto",
    independent: bool = False,
    full_view: bool = False,
) -> TaskRef:
    """A level by its id, or as `module:NAME` or `file.py:NAME`, where NAME is an id, a class or a function.

    Unless `missions` says otherwise, they are handed out on all but minigrid's own MiniGrid-* levels.
    `env_args` are keyword arguments for the level, each a JSON value. `success` names the rule that judges
    its episodes. `independent` says that none depends on earlier ones, so that many may be played at once.
    With `full_view` the agent is shown the whole grid.
    """
    level = import_and_find_level(level_id, missions, env_args)
    return reference(level.changed(success=success, independent=independent, full_view=full_view))


def is_level_name(name: str) -> bool:
    """Whether the name is a level's id rather than a built-in task's."""
    is_built_in = name in BUILT_IN or name in BUILT_IN.values()
    return not is_built_in and (looks_like_level(name) or is_registered(name))


def means_level(name: str | Path) -> bool:
    """Whether the name means a level, not a built-in task or a file. It reads paths: not for servers."""
    return isinstance(name, str) and is_level_name(name) and (is_file_name(name) or not _is_file(name))


def named_task_or_file(
    name: str | Path, missions: bool | None = None, env_args: Mapping[str, EnvArg] | None = None
) -> Task | Level:
    """A built-in task, a task file or a level. It reads paths and imports, so it is not for a server."""
    if means_level(name):
        return import_and_find_level(str(name), missions, env_args)
    try:
        task = load_task(name)
    except InputError as error:
        raise InputError(f"{error}{'' if _is_file(name) else suggestion_for(str(name))}") from None
    if missions is not None and not task.mission:
        raise InputError(
            f"{name}: only levels, and task files with a `mission`, have missions to give or withhold"
        )
    if env_args:
        raise InputError(f"{name}: only the levels of MiniGrid take settings; a task file holds its own")
    return task.model_copy(update={"mission": ""}) if missions is False else task


def defined_task(definition: str, source: str) -> Task | Level:
    """Read a `TaskRef`'s definition. `source` names it in error messages. No level is made."""
    fields: dict[str, JsonValue] = {}
    with suppress(ValidationError):
        fields = _OBJECT.validate_json(definition)
    with checking(f"{source}: "):
        return Level.model_validate(fields) if "level" in fields else Task.model_validate_json(definition)


def _is_file(name: str | Path) -> bool:
    with suppress(OSError):
        return Path(name).is_file()
    return False
