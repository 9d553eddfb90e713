"""A level's settings: the keyword arguments that `gymnasium.make` passes on to it."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from lcn_sen.errors import InputError

EnvArg: TypeAlias = bool | int | float | str | Sequence["EnvArg"] | Mapping[str, "EnvArg"] | None

MAX_ENV_ARGS = 32
MAX_NAME = 64
MAX_DEPTH = 8
MAX_INTEGER = 2**63 - 1
MAX_BYTES = 8 * 1024
"""The limit on all settings together, so that the level's definition fits in a run's record."""

_JSON_SPELLINGS = {"True": "true", "False": "false", "None": "null"}
_STRUCTURE = re.compile(r"\s*([\[{]|[(\s]+-?\d+\s*,)")


def checked_env_args(given: Mapping[str, object]) -> dict[str, EnvArg]:
    """Check the settings and sort them by name, so that equal settings give one digest."""
    if len(given) > MAX_ENV_ARGS:
        raise InputError(f"a level takes at most {MAX_ENV_ARGS} settings")
    checked = dict(sorted((_name(name), _value(name, value)) for name, value in given.items()))
    texts = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for value in checked.values()
        if isinstance(value, str | list | dict)
    )
    if sum(len(text.encode()) for text in texts) > MAX_BYTES:
        raise _too_large()
    return checked


def parse_env_args(texts: Mapping[str, str]) -> dict[str, EnvArg]:
    """Each value is JSON, in which a string's quotes may be left out."""
    return checked_env_args({_name(name): _parsed(name, text) for name, text in texts.items()})


def format_env_args(given: Mapping[str, EnvArg]) -> dict[str, str]:
    return {name: json.dumps(value) for name, value in checked_env_args(given).items()}


def as_arguments(given: Mapping[str, EnvArg]) -> dict[str, Any]:
    """Copy the settings for a level. Two whole numbers become a tuple, since MiniGrid needs positions so."""

    def copied(value: EnvArg) -> Any:
        if isinstance(value, list):
            return tuple(value) if list(map(type, value)) == [int, int] else list(map(copied, value))
        return as_arguments(value) if isinstance(value, dict) else value

    return {name: copied(value) for name, value in given.items()}


def _parsed(name: str, text: str) -> object:
    # As a string, "False" would be true.
    if spelling := _JSON_SPELLINGS.get(text):
        raise InputError(f"write {name}={spelling}, or put {text} in double quotes if it is text")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if _STRUCTURE.match(text):
            raise InputError(
                f"""write {name} as JSON, and quote it for the shell, as in '{name}=[[1, 2], "red"]'"""
            ) from None
        return text


def _name(name: object) -> str:
    if not (isinstance(name, str) and name.isidentifier() and len(name) <= MAX_NAME):
        raise InputError(f"{str(name)[:MAX_NAME]!r} is not the name of a keyword argument")
    if name == "render_mode":
        raise InputError("render_mode is not a setting here: --gif and the dashboard draw episodes")
    return name


def _value(name: str, value: object, depth: int = 0) -> EnvArg:
    if isinstance(value, str):
        if value.encode(errors="replace").decode() != value:
            raise InputError(f"{name} is not UTF-8 text")
        return value
    if value is None or (isinstance(value, int) and abs(value) <= MAX_INTEGER):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list | tuple | dict) and (depth == MAX_DEPTH or len(value) > MAX_BYTES):
        raise _too_large()
    if isinstance(value, list | tuple):
        return [_value(name, entry, depth + 1) for entry in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {str(_value(name, key)): _value(name, entry, depth + 1) for key, entry in value.items()}
    raise InputError(f"{name} must be JSON: 64-bit numbers, strings, true, false, null, lists and objects")


def _too_large() -> InputError:
    return InputError(
        f"the settings' texts, lists and objects may take at most {MAX_BYTES:,} bytes, and {MAX_DEPTH} levels"
    )
