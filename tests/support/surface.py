"""The public surface. Run on a file, it adds today's surface to what the file records.

A surface is a list of pairs: a subject, such as a function or an option, and one fact about it, such as a
parameter with its place and default. The file has a line for each subject: "subject: fact | fact".
"""

import dataclasses
import inspect
import pkgutil
import re
import sys
import tempfile
from collections import defaultdict
from enum import Enum
from importlib import import_module
from itertools import starmap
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
    return [*_python(), *_command("lcn-sen", main), *_routes(), *_metrics(), *_environments()]


def lost(released, present):
    """The released pairs that do not hold any more. What had no default may gain one."""
    holding = {*present, *((subject, fact.partition("=")[0]) for subject, fact in present)}
    return [pair for pair in released if pair not in holding]


def newly_required(released, present):
    """The parameters without a default that released functions have gained."""
    functions = {subject for subject, _ in released if subject.endswith("()")}
    added = set(present).difference(released)
    return sorted((subject, fact) for subject, fact in added if subject in functions and "=" not in fact)


def read(text):
    lines = (line.partition(": ") for line in text.splitlines())
    return [pair for subject, _, facts in lines for pair in about(subject, filter(None, facts.split(" | ")))]


def written(pairs):
    subjects = defaultdict(list)
    for subject, fact in dict.fromkeys(pairs):
        subjects[subject] += [fact] * bool(fact)
    lines = (f"{subject}: {' | '.join(facts)}" if facts else subject for subject, facts in subjects.items())
    return "".join(f"{line}\n" for line in sorted(lines))


def about(subject, facts=()):
    """The empty fact says that the subject exists."""
    return [(subject, fact) for fact in ("", *facts)]


def _python():
    """The reference page's table says which names are public, and in brackets which of their members."""
    for module, cell in re.findall(r"^\| `(lcn_sen[\w.]*)` \| (.*) \|$", REFERENCE.read_text(), re.MULTILINE):
        for name, members in re.findall(r"`(\w+)`(?: \(([^)]*)\))?", cell):
            yield from _described(f"{module}:{name}", re.findall(r"`(\w+)`", members))


def _described(path, members):
    thing = pkgutil.resolve_name(path)
    if not isinstance(thing, type):
        yield from _signature(path, thing) if callable(thing) else about(path)
    elif issubclass(thing, Enum):
        yield from about(path, (f"{member.name}={member.value}" for member in thing))
    elif issubclass(thing, Exception):
        yield from about(path, (f"is {base.__name__}" for base in thing.__mro__[1:-3]))
    else:
        yield from _class(path, thing, members)


def _class(path, thing, members):
    is_record = issubclass(thing, BaseModel | tuple) or dataclasses.is_dataclass(thing)
    if path not in _MADE_BY_CLASS_METHODS and not getattr(thing, "_is_protocol", False):
        yield from _signature(path, thing)
    if issubclass(thing, Client):
        yield from (pair for pair in _signature(path, Client) if not pair[1][:1].isdigit())
    owners = [thing] if is_record else thing.__mro__
    for member in members or sorted({name for owner in owners for name in vars(owner)}):
        value = getattr(thing, member, None)
        if callable(value) and (member in members or not member.startswith(_INTERNAL)):
            yield from _signature(f"{path}.{member}", value)
        elif (member in members and hasattr(thing, member)) or (
            isinstance(value, property) and not member.startswith(_INTERNAL)
        ):
            yield from about(path, [member])


def _signature(path, function):
    """A parameter that may be given by position has its place before its name."""
    parameters = [
        parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self" and name[0] != "_" and parameter.kind is not parameter.VAR_KEYWORD
    ]
    facts = []
    for place, parameter in enumerate(parameters):
        name = parameter.name if parameter.kind is parameter.KEYWORD_ONLY else f"{place} {parameter.name}"
        default = "..." if callable(parameter.default) else repr(parameter.default)
        facts.append(name if parameter.default is parameter.empty else f"{name}={default}")
    return about(f"{path}()", facts)


def _environments():
    for name, spec in gymnasium.registry.items():
        if name.startswith("LcnSen/"):
            for maker, entry_point in (("make", spec.entry_point), ("make_vec", spec.vector_entry_point)):
                function = pkgutil.resolve_name(entry_point) if isinstance(entry_point, str) else entry_point
                facts = (
                    f"{setting}={default!r}"
                    for setting, parameter in inspect.signature(function).parameters.items()
                    if (default := spec.kwargs.get(setting, parameter.default)) is not parameter.empty
                )
                yield from about(f"gymnasium.{maker} {name}", facts)


def _metrics():
    for module in _SERVICERS:
        import_module(module)
    names = sorted(family.name for family in REGISTRY.collect())
    return about("metrics", (name for name in names if name.startswith("lcn_sen_")))


def _command(path, command):
    yield from about(path)
    for parameter in command.params:
        if getattr(parameter, "hidden", False):
            continue
        # Where the command works a default out for itself, its help states it.
        stated = re.search(r"\[default: (.*)\]", getattr(parameter, "help", None) or "")
        default = stated[1] if stated else repr(parameter.to_info_dict()["default"])
        choices = [f"choice {choice}" for choice in getattr(parameter.type, "choices", ())]
        flag, *aliases = *parameter.opts, *parameter.secondary_opts, *filter(None, [parameter.envvar])
        if flag == "--json":
            yield from about(path, [flag])
        elif isinstance(parameter, click.Option):
            yield from about(f"{path} {flag}", [*aliases, f"default={default}", *choices])
        else:
            yield from about(path, choices + [f"{flag}={default}"] * (default != "None"))
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{path} {name}", subcommand)


def _routes():
    described = build_app(None, Settings(port=0), []).openapi()
    for route, methods in described["paths"].items():
        for method, operation in methods.items():
            fields = (_field(field["name"], field["schema"]) for field in operation.get("parameters", ()))
            yield from about(f"{method.upper()} {route}", fields)
    for name, schema in described["components"]["schemas"].items():
        if fields := schema.get("properties"):
            yield from about(f"JSON {name}", starmap(_field, fields.items()))


def _field(name, schema):
    return f"{name}={schema['default']!r}" if "default" in schema else name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        present = surface() + json_keys(stack, Path(folder))
    file = Path(sys.argv[1])
    file.write_text(written(present + lost(read(file.read_text()), present)))
