"""A level's settings: the keyword arguments that `gymnasium.make` passes on to it."""

import json
import math
from collections.abc import Mapping
from typing import TypeAlias

from lcn_sen.errors import InputError

EnvArg: TypeAlias = bool | int | float | str | None

MAX_ENV_ARGS = 32
MAX_NAME = 64
MAX_INTEGER = 2**63 - 1
MAX_BYTES = 8 * 1024
"""The limit on all settings together, so that the level's definition fits in a run's record."""

_JSON_SPELLINGS = {"True": "true", "False": "false", "None": "null"}


def checked_env_args(given: Mapping[str, object]) -> dict[str, EnvArg]:
    """Check the settings and sort them by name, so that equal settings give one digest."""
    if len(given) > MAX_ENV_ARGS:
        raise InputError(f"a level takes at most {MAX_ENV_ARGS} settings")
    checked = dict(sorted((_name(name), _value(name, value)) for name, value in given.items()))
    if sum(len(value.encode()) for value in checked.values() if isinstance(value, str)) > MAX_BYTES:
        raise InputError(f"the settings' texts may take at most {MAX_BYTES:,} bytes")
    return checked


def parse_env_args(texts: Mapping[str, str]) -> dict[str, EnvArg]:
    """Each value is JSON, in which a string's quotes may be left out."""
    return checked_env_args({_name(name): _parsed(name, text) for name, text in texts.items()})


def format_env_args(given: Mapping[str, EnvArg]) -> dict[str, str]:
    return {name: json.dumps(value) for name, value in checked_env_args(given).items()}


def _parsed(name: str, text: str) -> object:
    # As a string, "False" would be true.
    if spelling := _JSON_SPELLINGS.get(text):
        raise InputError(f"write {name}={spelling}, or put {text} in double quotes if it is text")
    if text.lstrip().startswith(("[", "{")):
        raise _no_scalar(name)
    try:
        return json.loads(text)
    except ValueError:
        return text


def _name(name: object) -> str:
    if not (isinstance(name, str) and name.isidentifier() and len(name) <= MAX_NAME):
        raise InputError(f"{str(name)[:MAX_NAME]!r} is not the name of a keyword argument")
    if name == "render_mode":
        raise InputError("render_mode is not a setting here: --gif and the dashboard draw episodes")
    return name


def _value(name: str, value: object) -> EnvArg:
    if isinstance(value, str):
        if value.encode(errors="replace").decode() != value:
            raise InputError(f"{name} is not UTF-8 text")
        return value
    if value is None or (isinstance(value, int) and abs(value) <= MAX_INTEGER):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise _no_scalar(name)


def _no_scalar(name: str) -> InputError:
    return InputError(f"{name} must be a JSON scalar: a 64-bit number, a string, true, false or null")
