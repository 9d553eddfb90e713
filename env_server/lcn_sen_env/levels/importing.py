"""Imports a user's module, by its name or from its file."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import takewhile
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any
from zlib import crc32

from lcn_sen.errors import InputError, NotFoundError
from lcn_sen_env.levels.failures import blaming
from lcn_sen_env.levels.originals import minigrids_specs

_folders: set[Path] = set()
"""Those of the files that have been imported."""


def is_file_name(source: str) -> bool:
    return source.endswith(".py")


def checksum_of(source: str) -> str:
    """That of a file's lines, as they were when first read. A module or a missing file gives ""."""
    return _checksum(_path(source)) if is_file_name(source) and _path(source).is_file() else ""


def imported(source: str) -> ModuleType:
    # A script that parses its arguments must not get ours.
    arguments, sys.argv = sys.argv, [source]
    try:
        invalidate_caches()
        return _from_file(source) if is_file_name(source) else _by_name(source)
    finally:
        sys.argv = arguments


def _by_name(name: str) -> ModuleType:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name):
        raise InputError(f"{name!r} is neither a module's name nor a file's that ends in .py")
    _import_minigrid([Path.cwd()] if str(Path.cwd()) in sys.path else [])
    with blaming(f"the module {name} cannot be imported"):
        try:
            return import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
    raise NotFoundError(f"there is no module {name}: name its file, or add its folder to PYTHONPATH")


def _from_file(source: str) -> ModuleType:
    """The file can import what lies beside it, in its package, and in the current folder."""
    if not (path := _path(source)).is_file():
        raise NotFoundError(
            f"there is no file {source}" + ("" if Path(source).is_absolute() else " in the current folder")
        )
    packages = list(takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents))
    top = packages[-1] if packages else path
    folders = list(dict.fromkeys((top.parent, path.parent, Path.cwd())))
    # Last, so that no file of the user's replaces a library.
    sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]
    if packages:
        _prefer(top)
    _import_minigrid(folders)
    with blaming(f"{source} cannot be imported"):
        name = ".".join(path.relative_to(top.parent).with_suffix("").parts).removesuffix(".__init__")
        module = import_module(name) if packages or _is_found_at(path) else _under_another_name(path)
    for _, name, _ in iter_modules([str(top.parent)]):
        file = getattr(sys.modules.get(name), "__file__", None) if name != top.stem else None
        if file and Path(file.removesuffix("__init__.py")).parent in _folders - {top.parent}:
            raise InputError(
                f"{source} would get the {name} of another level, {file}: play them in separate commands"
            )
    _folders.add(top.parent)
    return module


def _import_minigrid(folders: Iterable[Path]) -> None:
    """A fork in one of the folders goes first. It precedes the level, which may take one of its ids."""
    forks = (folder / "minigrid" for folder in folders if (folder / "minigrid" / "minigrid_env.py").exists())
    if fork := next(forks, None):
        _prefer(fork)
    with blaming("minigrid cannot be imported"):
        minigrids_specs()


def _prefer(package: Path) -> None:
    if not _is_found_at(package):
        if package.name in sys.modules:
            raise InputError(
                f"the level needs {package}, but another package of that name is imported already: "
                f"put {package.parent} on PYTHONPATH"
            )
        sys.path.insert(0, str(package.parent))


def _is_found_at(path: Path) -> bool:
    """Whether importing this file or package by its name would find it, and no other."""
    spec = find_spec(path.stem) if "." not in path.stem and path.stem != "__main__" else None
    return bool(spec and spec.origin and Path(spec.origin).resolve() in (path, path / "__init__.py"))


def _under_another_name(path: Path) -> ModuleType:
    if (name := f"level_{crc32(bytes(path)):08x}") not in sys.modules:
        spec: Any = spec_from_file_location(name, path)
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _path(source: str) -> Path:
    return Path(source).expanduser().resolve()


@cache
def _checksum(path: Path) -> str:
    lines = b"\n".join(path.read_bytes().splitlines())
    return f"{crc32(lines):08x}"
