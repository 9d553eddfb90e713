"""Finds a level's code. Only `import_levels` and `import_level` import any that is not minigrid's.

`gymnasium.make` imports whatever an id or its entry point names. The ids in requests and stored records
therefore go through `loaded_spec`, which finds only what the process's owner has loaded.
"""

import difflib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from lcn_sen.errors import InputError, NotFoundError
from lcn_sen_env.levels.failures import OLD_GYM, blaming
from lcn_sen_env.levels.importing import checksum_of, imported, is_file_name
from lcn_sen_env.levels.originals import is_minigrids, minigrids_specs
from lcn_sen_env.levels.xland import XLand

FAMILIES = ("babyai-", "minigrid-")
XMINIGRID, XLAND = "xminigrid", "XLand-MiniGrid"

_loaded: set[str] = set()
_load_errors: dict[str, str] = {}
"""Both are keyed by entry point."""
_unregistered: dict[str, dict[str, EnvSpec]] = {}
"""The levels that are named by a class or a function, by that name and then by their file's checksum."""
_ids_of: dict[ModuleType, list[str]] = {}
"""What importing each of the user's modules has registered."""


def split_name(name: str) -> tuple[str, str]:
    """Return the module or file that a name begins with, and the level's id. Either may be empty.

    A class or a function has an id such as "my_levels:Maze" or "levels.py:Maze".
    """
    source, _, level = (name, "", "") if is_file_name(name) else name.rpartition(":")
    source = XMINIGRID if not source and level.startswith(XLAND) else source
    is_unregistered = source == XMINIGRID or (source and level.isidentifier() and not is_registered(level))
    return source, f"{Path(source).name}:{level}" if is_unregistered else level


def import_levels(*modules: str) -> None:
    """Import modules or files, with the levels that they register and the environment classes in them.

    A name with a colon is one level, as `import_level` takes it. Only so is a function a level.
    """
    for name in modules:
        if all(split_name(name)):
            import_level(name)
        else:
            for kind in _classes_in(_imported(name)):
                _add(name, kind.__name__, kind)
        for level_id in _registered_ids():
            # A package may also register environments whose dependencies are missing.
            with suppress(InputError):
                import_level(level_id)


def import_level(name: str) -> str:
    """Import the code of one level. Return its name, which a file with just one level may have left open."""
    source, level_id = split_name(name)
    if source == XMINIGRID:
        _add(source, inner := level_id.partition(":")[2], partial(XLand, inner))
        return name
    if source:
        module = _imported(source)
        if not level_id:
            if len(levels := _levels_in(module)) != 1:
                raise NotFoundError(f"{source} has {len(levels) or 'no'} levels: {_choices(source, module)}")
            name = f"{source}:{levels[0]}"
        # The import may have registered it.
        _, level_id = split_name(name)
        if ":" in level_id:
            if not callable(make := getattr(module, inner := level_id.rpartition(":")[2], None)):
                raise NotFoundError(f"{source} has no class or function {inner}: {_choices(source, module)}")
            _add(source, inner, make)
            return name
    if (spec := _registered(level_id)) is None:
        advice = suggestion_for(level_id) or (source and f"; {_choices(source, module)}")
        cause = f"importing {source} registers no level {level_id!r}" if source else _unknown(level_id)
        raise NotFoundError(cause + advice)
    for entry_point in _entry_points(spec):
        try:
            with blaming(f"{level_id} cannot be made"):
                load_env_creator(entry_point)
        except InputError as error:
            _load_errors[entry_point] = str(error)
            raise
        _loaded.add(entry_point)
    return name


def loaded_spec(level_id: str, module: str = "", checksum: str = "") -> EnvSpec:
    """Return the level's spec if making it needs no import. `module` only goes into the error's advice."""
    if specs := _unregistered.get(level_id):
        if checksum and checksum not in specs:
            raise InputError(
                f"{level_id} was imported here from another file or version than the one that is meant: "
                "restore that file, or restart a server that has an older one"
            )
        if not checksum and len(specs) > 1:
            raise InputError(
                f"{level_id} is in {len(specs)} files of one name that are imported; rename them"
            )
        return specs.get(checksum) or next(iter(specs.values()))
    if (inner := level_id.rpartition(":")[2]) != level_id:
        # A client cannot tell a class from an id that has no version.
        module, level_id = level_id, inner if inner.isidentifier() and is_registered(inner) else level_id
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


def is_registered(level_id: str) -> bool:
    return level_id in gymnasium.registry


def users_ids() -> list[str]:
    """The loaded levels that are not minigrid's. A class that is registered goes by its id alone."""
    ids = _registered_ids()
    makers = {_maker(gymnasium.registry[level_id]) for level_id in ids}
    return ids + [
        name for name, specs in _unregistered.items() if makers.isdisjoint(map(_maker, specs.values()))
    ]


def suggestion_for(name: str) -> str:
    """Words to add to an error, or "" if no level's id is much like `name`."""
    # Of two ids with one stem the later wins, so the name's own family goes last.
    known = [*minigrids_specs(), *users_ids()]
    ordered = sorted(known, key=lambda level_id: (name.lower().startswith(level_id[:6].lower()), level_id))
    ids = {_stem(level_id): level_id for level_id in ordered}
    close = difflib.get_close_matches(_stem(name[:100]), ids, n=1, cutoff=0.75)
    return f"; did you mean {ids[close[0]]}?" if close else ""


def _imported(source: str) -> ModuleType:
    earlier = dict(gymnasium.registry)
    module = imported(source)
    ids = [
        level_id
        for level_id in _registered_ids()
        if gymnasium.registry[level_id] is not earlier.get(level_id)
    ]
    if is_file_name(source) and (
        taken := {level_id for others in _ids_of.values() for level_id in others} & set(ids)
    ):
        raise InputError(f"{source} registers {min(taken)} again: play the two levels in separate commands")
    _ids_of.setdefault(module, ids)
    return module


def _add(source: str, name: str, make: Callable[..., Any]) -> None:
    specs = _unregistered.setdefault(f"{Path(source).name}:{name}", {})
    specs[checksum_of(source)] = EnvSpec("Unregistered-v0", make)


def _classes_in(module: ModuleType) -> list[type]:
    kinds = (kind for name, kind in vars(module).items() if isinstance(kind, type) and kind.__name__ == name)
    return [
        kind
        for kind in kinds
        if f"{kind.__module__}.".startswith(f"{module.__name__}.")
        and issubclass(kind, gymnasium.Env)
        and not issubclass(kind, gymnasium.Wrapper)
    ]


def _levels_in(module: ModuleType) -> list[str]:
    """The ids that it registers, and its classes that those do not stand for."""
    makers = {_maker(gymnasium.registry[level_id])[1] for level_id in _ids_of[module]}
    return _ids_of[module] + [kind.__name__ for kind in _classes_in(module) if kind.__name__ not in makers]


def _choices(source: str, module: ModuleType) -> str:
    if levels := _levels_in(module):
        return f"write {source}:NAME, where NAME is one of {', '.join(levels[:30])}"
    is_old = not {"gym", "gym_minigrid"}.isdisjoint(sys.modules)
    return OLD_GYM if is_old else f"name a class or a function that makes one, as in {source}:make_env"


def _maker(spec: EnvSpec) -> tuple[str, str]:
    """The module and the name of what makes the level, which are told without loading it."""
    if isinstance(entry_point := spec.entry_point, str):
        return entry_point.partition(":")[::2]
    return getattr(entry_point, "__module__", None) or "", getattr(entry_point, "__name__", "")


def _registered_ids() -> list[str]:
    specs = list(gymnasium.registry.values())
    return [spec.id for spec in specs if not (is_minigrids(spec.id) or _is_of_another_kind(spec))]


def _registered(level_id: str) -> EnvSpec | None:
    minigrids_specs()
    spec = gymnasium.registry.get(level_id)
    if spec and _is_of_another_kind(spec):
        raise NotFoundError(f"{level_id} is not a MiniGrid level")
    return spec


def _unknown(level_id: str) -> str:
    return f"{level_id[:100]!r} is not a level of minigrid's, nor one that an imported module registers"


def _is_of_another_kind(spec: EnvSpec) -> bool:
    """Whether it is one of Gymnasium's environments or ours."""
    return _maker(spec)[0].startswith(("gymnasium.envs", "lcn_sen_env.gymnasium_envs"))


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
