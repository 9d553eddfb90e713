"""Finds a level's code. Only `import_levels` and `import_level` import any that is not minigrid's.

`gymnasium.make` imports whatever an id or its entry point names. The ids in requests and stored records
therefore go through `loaded_spec`, which finds only what the process's owner has loaded.
"""

import difflib
import re
import sys
from contextlib import suppress
from enum import Enum
from functools import cache, partialmethod
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from lcn_sen.errors import InputError, NotFoundError
from lcn_sen_env.levels.failures import blaming

FAMILIES = ("babyai-", "minigrid-")

_loaded: set[str] = set()
_load_errors: dict[str, str] = {}
"""Both are keyed by entry point."""


def import_levels(*modules: str) -> None:
    """Import modules that register levels, and the code of those levels."""
    for module in modules:
        _import(module)
        for level_id in users_ids():
            # A package may also register environments whose dependencies are missing.
            with suppress(InputError):
                import_level(level_id)


def import_level(level_id: str, module: str = "") -> None:
    """Import `module`, if one is given, and the code of one level."""
    if module:
        _import(module)
    if (spec := _registered(level_id)) is None:
        cause = f"importing {module} registers no level {level_id!r}" if module else _unknown(level_id)
        raise NotFoundError(cause + suggestion_for(level_id))
    for entry_point in _entry_points(spec):
        try:
            with blaming(f"{level_id} cannot be made"):
                load_env_creator(entry_point)
        except InputError as error:
            _load_errors[entry_point] = str(error)
            raise
        _loaded.add(entry_point)


def loaded_spec(level_id: str, module: str = "") -> EnvSpec:
    """Return the level's spec if making it needs no import. `module` only goes into the error's advice."""
    spec = _registered(level_id)
    missing = (
        [entry_point for entry_point in _entry_points(spec) if not _is_loaded(entry_point)] if spec else []
    )
    if spec and not missing:
        return spec
    if missing and missing[0] in _load_errors:
        raise InputError(_load_errors[missing[0]])
    if not (spec or module):
        raise NotFoundError(_unknown(level_id) + suggestion_for(level_id))
    raise NotFoundError(
        f"the level {level_id} is not loaded here, and no request or stored record imports one: start the "
        f"environment server, `up` or `trajectories show` with --import {module or 'MODULE'}"
    )


def is_minigrids(level_id: str) -> bool:
    """Whether the id means a level just as the minigrid package registers it."""
    spec = minigrids_specs().get(level_id)
    return spec is not None and spec == gymnasium.registry.get(level_id)


def is_users(level_id: str) -> bool:
    """Whether playing it runs code that is not minigrid's: it is a user's own level, or a patched one."""
    return not is_minigrids(level_id) or any(map(_is_patched, _modules_behind(level_id)))


def is_registered(level_id: str) -> bool:
    return level_id in gymnasium.registry


def users_ids() -> list[str]:
    specs = list(gymnasium.registry.values())
    return [spec.id for spec in specs if not (is_minigrids(spec.id) or _is_of_another_kind(spec))]


@cache
def minigrids_specs() -> dict[str, EnvSpec]:
    """Return the specs that minigrid itself registers. Users' levels may have like ids and classes."""
    specs = {}

    def record(*arguments: Any, **fields: Any) -> None:
        spec = EnvSpec(*arguments, **fields)
        specs[spec.id] = spec

    register_all = import_module("minigrid").register_minigrid_envs
    FunctionType(register_all.__code__, register_all.__globals__ | {"register": record})()
    return specs


def suggestion_for(name: str) -> str:
    """Words to add to an error, or "" if no level's id is much like `name`."""
    # Of two ids with one stem the later wins, so the name's own family goes last.
    known = [*minigrids_specs(), *users_ids()]
    ordered = sorted(known, key=lambda level_id: (name.lower().startswith(level_id[:6].lower()), level_id))
    ids = {_stem(level_id): level_id for level_id in ordered}
    close = difflib.get_close_matches(_stem(name[:100]), ids, n=1, cutoff=0.75)
    return f"; did you mean {ids[close[0]]}?" if close else ""


@cache
def _modules_behind(level_id: str) -> list[ModuleType]:
    """Return minigrid's modules whose code may run in this level."""
    names = set[str]()
    # The WFC levels need packages that may be missing.
    with suppress(ImportError, gymnasium.error.DependencyNotInstalled):
        level: Any = load_env_creator(str(minigrids_specs()[level_id].entry_point))
        names = {kind.__module__ for kind in getattr(level, "__mro__", ())}
    names |= {name.rpartition(".")[0] for name in names} | {
        name for name in list(sys.modules) if ".core." in name
    }
    return [sys.modules[name] for name in names if name.startswith("minigrid.")]


def _is_patched(module: ModuleType) -> bool:
    """Whether one of its classes has a method from elsewhere, or has been replaced by a subclass."""
    for kind in [value for value in vars(module).values() if isinstance(value, type)]:
        is_ours, *bases = (base.__module__.startswith("minigrid.") for base in kind.__mro__)
        if any(bases) and not is_ours:
            return True
        members = (
            vars(kind).items() if kind.__module__ == module.__name__ and not issubclass(kind, Enum) else ()
        )
        if not all(_is_original(member, module, f"{kind.__name__}.{name}") for name, member in members):
            return True
    return False


def _is_original(member: Any, module: ModuleType, name: str) -> bool:
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    if code := getattr(function, "__code__", None):
        # Not the function's own name and module, which `functools.wraps` copies.
        return (code.co_filename, code.co_qualname) == (module.__file__, name)
    return not (callable(function) or isinstance(function, partialmethod))


def _import(module: str) -> None:
    if module.endswith(".py") or not re.fullmatch(r"[\w-]+(\.[\w-]+)*", module):
        raise InputError(f"{module!r} is not a module's name: for the file my/levels.py, write my.levels")
    # First, so that a level which takes one of minigrid's ids keeps it.
    minigrids_specs()
    with blaming(f"the module {module} cannot be imported"):
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
        else:
            return
    raise NotFoundError(f"there is no module {module}: install it, or add its folder to PYTHONPATH")


def _registered(level_id: str) -> EnvSpec | None:
    minigrids_specs()
    spec = gymnasium.registry.get(level_id)
    if spec and _is_of_another_kind(spec):
        raise NotFoundError(f"{level_id} is not a MiniGrid level")
    return spec


def _unknown(level_id: str) -> str:
    return f"{level_id[:100]!r} is not a level of minigrid's, nor one that an imported module registers"


def _is_of_another_kind(spec: EnvSpec) -> bool:
    """Whether it is one of Gymnasium's environments or ours, which is told without loading it."""
    entry_point = spec.entry_point
    source = entry_point if isinstance(entry_point, str) else getattr(entry_point, "__module__", None) or ""
    return source.startswith(("gymnasium.envs", "lcn_sen_env.gymnasium_envs"))


def _entry_points(spec: EnvSpec) -> list[str]:
    named = [spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)]
    return [entry_point for entry_point in named if isinstance(entry_point, str)]


def _is_loaded(entry_point: str) -> bool:
    module, _, name = entry_point.partition(":")
    # Not `hasattr`, since a module may import what it is asked for.
    is_defined = name in getattr(sys.modules.get(module), "__dict__", ())
    return is_defined or entry_point in _loaded or module.startswith("minigrid.")


def _stem(name: str) -> str:
    stem = name.lower().partition("-")[2] if name.lower().startswith(FAMILIES) else name.lower()
    return stem.rstrip("0123456789").removesuffix("-v") if "-v" in stem else stem
