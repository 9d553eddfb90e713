"""Tells minigrid's own levels, as it released them, from all others."""

import sys
from contextlib import suppress
from enum import Enum
from functools import cache, partialmethod
from importlib import import_module
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator


def is_minigrids(level_id: str) -> bool:
    """Whether the id means a level just as the minigrid package registers it."""
    spec = minigrids_specs().get(level_id)
    return spec is not None and spec == gymnasium.registry.get(level_id)


def is_users(level_id: str) -> bool:
    """Whether playing it runs code that is not minigrid's: a user's own level, a fork's, or a patched one."""
    return not (is_minigrids(level_id) and _is_released()) or any(map(_is_patched, _modules_behind(level_id)))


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


@cache
def _is_released() -> bool:
    """Whether minigrid was installed from a package index. A fork may have changed any rule."""
    with suppress(PackageNotFoundError):
        package = distribution("minigrid")
        files = package.locate_file("minigrid/__init__.py"), import_module("minigrid").__file__
        return (
            package.read_text("direct_url.json") is None
            and len({Path(str(file)).resolve() for file in files}) == 1
        )
    return False
