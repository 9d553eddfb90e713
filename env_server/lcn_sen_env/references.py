"""From what a user or a client calls a task, be it a task file or a level, to a `TaskRef` and back."""

from contextlib import suppress
from pathlib import Path

from pydantic import JsonValue, TypeAdapter, ValidationError

from lcn_sen.errors import InputError, checking
from lcn_sen.records import TaskRef
from lcn_sen_env.levels.registry import Level, find_level, looks_like_level, suggestion_for
from lcn_sen_env.tasks.task_file import Task, load_task, parse_definition

_OBJECT = TypeAdapter(dict[str, JsonValue])


def reference(task: Task | Level) -> TaskRef:
    is_level = isinstance(task, Level)
    return TaskRef(name=task.name, digest=task.digest(), definition=task.model_dump_json(), is_level=is_level)


def level_reference(level_id: str, missions: bool | None = None) -> TaskRef:
    """Unless `missions` says otherwise, they are handed out on BabyAI's levels and on no others."""
    return reference(find_level(level_id, missions))


def named_task_or_file(name: str | Path, missions: bool | None = None) -> Task | Level:
    """A built-in task, a task file or a level. It reads paths, so it is not for what a server is sent."""
    if isinstance(name, str) and looks_like_level(name) and not _is_file(name):
        return find_level(name, missions)
    try:
        task = load_task(name)
    except InputError as error:
        raise InputError(f"{error}{'' if _is_file(name) else suggestion_for(str(name))}") from None
    if missions is not None:
        raise InputError(f"{name}: only the levels of the minigrid package have missions to give or withhold")
    return task


def defined_task(definition: str, source: str) -> Task | Level:
    """Read a `TaskRef`'s definition. `source` names it in error messages."""
    fields: dict[str, JsonValue] = {}
    with suppress(ValidationError):
        fields = _OBJECT.validate_json(definition)
    if "level" not in fields:
        return parse_definition(definition, source)
    with checking(f"{source}: "):
        level = Level.model_validate(fields)
        return find_level(level.name, level.missions)


def _is_file(name: str | Path) -> bool:
    with suppress(OSError):
        return Path(name).is_file()
    return False
