"""Imports a user's module, by its name or from its file."""

import re
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from lcn_sen.errors import InputError, NotFoundError
from lcn_sen_env.levels.failures import blaming
from lcn_sen_env.levels.originals import minigrids_specs


def is_file_name(source: str) -> bool:
    return source.endswith(".py")


def origin_of(source: str) -> str:
    """Tell files of one name apart, without saying where they lie. A module gives ""."""
    return f"{crc32(bytes(_path(source))):08x}" if is_file_name(source) else ""


def imported(source: str) -> ModuleType:
    if is_file_name(source):
        return _from_file(source)
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", source):
        raise InputError(f"{source!r} is neither a module's name nor a file's that ends in .py")
    # First, so that a level which takes one of minigrid's ids keeps it.
    minigrids_specs()
    with blaming(f"the module {source} cannot be imported"):
        try:
            return import_module(source)
        except ModuleNotFoundError as error:
            if not f"{source}.".startswith(f"{error.name}."):
                raise
    raise NotFoundError(f"there is no module {source}: name its file, or add its folder to PYTHONPATH")


def _path(source: str) -> Path:
    return Path(source).expanduser().resolve()


def _from_file(source: str) -> ModuleType:
    """The file can import what lies beside it, in its package, and in the current folder."""
    if not (path := _path(source)).is_file():
        raise NotFoundError(f"there is no file {source}")
    packages = list(takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents))
    top = packages[-1] if packages else path
    # Last, so that no file of the user's replaces a library.
    sys.path += [
        folder
        for folder in dict.fromkeys(map(str, (top.parent, path.parent, Path.cwd())))
        if folder not in sys.path
    ]
    if packages and not _is_found_at(top):
        # Such as a copy of minigrid, with levels added to it.
        if top.name in sys.modules:
            raise InputError(
                f"{source} is part of a package {top.name}, but another of that name is imported already: "
                f"put {top.parent} on PYTHONPATH"
            )
        sys.path.insert(0, str(top.parent))
    minigrids_specs()
    name = ".".join(path.relative_to(top.parent).with_suffix("").parts).removesuffix(".__init__")
    with blaming(f"{source} cannot be imported"):
        if packages or _is_found_at(path):
            return import_module(name)
        if (name := f"level_{origin_of(source)}") not in sys.modules:
            spec: Any = spec_from_file_location(name, path)
            sys.modules[name] = module_from_spec(spec)
            try:
                spec.loader.exec_module(sys.modules[name])
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _is_found_at(path: Path) -> bool:
    """Whether importing this file or package by its name would find it, and no other."""
    PathFinder.invalidate_caches()
    spec = find_spec(path.stem) if "." not in path.stem and path.stem != "__main__" else None
    return bool(spec and spec.origin and Path(spec.origin).resolve() in (path, path / "__init__.py"))
