"""The public surface as lines of text. Run on a file, it adds today's lines to those that the file has."""

import dataclasses
import inspect
import pkgutil
import re
import sys
import tempfile
from enum import Enum
from importlib import import_module
from pathlib import Path

import click
import gymnasium
from prometheus_client import REGISTRY
from pydantic import BaseModel

import lcn_sen_env  # noqa: F401
from json_keys import json_keys
from lcn_sen.clients import Client
from lcn_sen.rpc.serving import Settings
from lcn_sen_cli import main
from lcn_sen_experiments.processes import Stack
from lcn_sen_services.dashboard.app import build_app

REFERENCE = Path(__file__).parents[2] / "docs" / "reference.md"
_MADE_BY_CLASS_METHODS = {"lcn_sen:Lcn", "lcn_sen:Sen"}
_INTERNAL = ("_", "model_", "waiting", "enqueue", "claim", "renew", "release")
_SERVICERS = (
    "lcn_sen_env.server.service",
    "lcn_sen_memory.service",
    "lcn_sen_services.orchestrator.service",
    "lcn_sen_services.policies.batcher",
    "lcn_sen_services.policies.models",
)


def surface():
    """All but the keys that `--json` prints, which take running services."""
    return {*_python(), *_command("lcn-sen", main), *_routes(), *_metrics(), *_environments()}


def _python():
    """The reference page's table says which names are public, and in brackets which of their members."""
    for module, cell in re.findall(r"^\| `(lcn_sen[\w.]*)` \| (.*) \|$", REFERENCE.read_text(), re.MULTILINE):
        for name, members in re.findall(r"`(\w+)`(?: \(([^)]*)\))?", cell):
            yield from _described(f"{module}:{name}", re.findall(r"`(\w+)`", members))


def _described(path, members):
    thing = pkgutil.resolve_name(path)
    yield path
    if isinstance(thing, type) and issubclass(thing, Enum):
        yield from (f"{path}.{member.name} = {member.value}" for member in thing)
    elif isinstance(thing, type) and issubclass(thing, Exception):
        yield from (f"{path} is {base.__name__}" for base in thing.__mro__[1:-3])
    elif isinstance(thing, type):
        is_record = issubclass(thing, BaseModel | tuple) or dataclasses.is_dataclass(thing)
        if path not in _MADE_BY_CLASS_METHODS and not getattr(thing, "_is_protocol", False):
            yield from _parameters(path, thing)
        if issubclass(thing, Client):
            yield from (line for line in _parameters(path, Client) if "(* " in line)
        owners = [thing] if is_record else thing.__mro__
        for member in members or {name for owner in owners for name in vars(owner)}:
            value = getattr(thing, member, None)
            is_method = callable(value) or isinstance(value, property)
            if member in members or (is_method and not member.startswith(_INTERNAL)):
                yield f"{path}.{member}"
                yield from _parameters(f"{path}.{member}", value) if callable(value) else ()
    elif callable(thing):
        yield from _parameters(path, thing)


def _parameters(path, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    parameters = [each for each in parameters if each.kind is not each.VAR_KEYWORD and each.name[0] != "_"]
    for place, each in enumerate(parameters):
        line = f"{path}({'*' if each.kind is each.KEYWORD_ONLY else place} {each.name})"
        yield line
        if each.default is not each.empty:
            yield f"{line} is optional"
            if not callable(each.default):
                yield f"{line} defaults to {each.default!r}"


def _environments():
    for name, spec in gymnasium.registry.items():
        if name.startswith("LcnSen/"):
            yield f"gymnasium {name}"
            for maker, entry_point in (("make", spec.entry_point), ("make_vec", spec.vector_entry_point)):
                function = pkgutil.resolve_name(entry_point) if isinstance(entry_point, str) else entry_point
                for each in inspect.signature(function).parameters.values():
                    if (default := spec.kwargs.get(each.name, each.default)) is not each.empty:
                        yield f"gymnasium {name} {maker} {each.name} defaults to {default!r}"


def _metrics():
    for module in _SERVICERS:
        import_module(module)
    names = (family.name for family in REGISTRY.collect())
    return (f"metric {name}" for name in names if name.startswith("lcn_sen_"))


def _command(path, command):
    yield path
    for parameter in command.params:
        if not getattr(parameter, "hidden", False):
            names = [*parameter.opts, *parameter.secondary_opts, *filter(None, [parameter.envvar])]
            yield from (f"{path} {name}" for name in names if isinstance(parameter, click.Option))
            choices = getattr(parameter.type, "choices", ())
            yield from (f"{path} {parameter.opts[0]}={choice}" for choice in choices)
            # Where the command works a default out for itself, its help states it.
            stated = re.search(r"\[default: (.*)\]", getattr(parameter, "help", None) or "")
            default = stated[1] if stated else repr(parameter.to_info_dict()["default"])
            if isinstance(parameter, click.Option) or default != "None":
                yield f"{path} {parameter.opts[0]} defaults to {default}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{path} {name}", subcommand)


def _routes():
    described = build_app(None, Settings(port=0), []).openapi()
    for route, methods in described["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {route}"
            for each in operation.get("parameters", ()):
                yield from _field(f"{method.upper()} {route} {each['name']}", each["schema"])
    for name, schema in described["components"]["schemas"].items():
        for field, about in schema.get("properties", {}).items():
            yield from _field(f"JSON {name}.{field}", about)


def _field(line, schema):
    yield line
    if "default" in schema:
        yield f"{line} defaults to {schema['default']!r}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        lines = surface() | json_keys(stack, Path(folder))
    file = Path(sys.argv[1])
    file.write_text("".join(f"{line}\n" for line in sorted(lines | set(file.read_text().splitlines()))))
