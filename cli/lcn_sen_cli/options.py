"""Options that several commands share."""

import json
import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from lcn_sen.limits import MAX_SEED
from lcn_sen.rpc.addresses import ORCHESTRATOR
from lcn_sen.training.folders import WeightsFolder

MAX_WORKERS = 256


class Between(click.FloatRange):
    """A range that refuses "nan", which click's admits."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"must be from {self.min} to {self.max}", param, ctx)
        return number


recipe = click.option(
    "--recipe",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="The best method that we have, or the one in the paper.",
)
seed = click.option(
    "--seed", type=click.IntRange(0, MAX_SEED), default=0, metavar="N", help="Seeds every draw."
)
device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    envvar="LCN_SEN_DEVICE",
    help="Where the networks run.",
)
threads = click.option(
    "--threads",
    type=click.IntRange(1, 256),
    envvar="LCN_SEN_THREADS",
    metavar="N",
    help="CPU threads for the networks.  [default: 1, but all cores for training]",
)
weights = click.option(
    "--weights",
    type=WeightsFolder(),
    help="A folder from `lcn-sen train`, or the word multilingual. "
    "A network that it lacks is taken from the shipped ones.",
)
store = click.option(
    "--store",
    envvar="LCN_SEN_STORE",
    metavar="URL",
    help="sqlite:///PATH, redis://HOST:PORT, or grpc://HOST:PORT for a store service.  "
    "[default: memory.sqlite in your user data folder]",
)
server = click.option(
    "--server",
    envvar="LCN_SEN_SERVER",
    default=f"localhost:{ORCHESTRATOR.port}",
    metavar="HOST:PORT",
    help="The orchestrator.",
)
remote = click.option(
    "--server",
    envvar="LCN_SEN_SERVER",
    metavar="HOST:PORT",
    help="Have this orchestrator play, such as localhost:50050.  [default: play here]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def explained(parse: Callable[[str], object]) -> Callable[[str], object]:
    """Make a parameter's `type` of a function, so that the user reads why it raised a ValueError."""

    @wraps(parse)
    def convert(argument: str) -> object:
        try:
            return parse(argument)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return convert


@explained
def text(argument: str) -> str:
    """Refuse an argument that is not valid Unicode, which neither gRPC nor a database can encode."""
    try:
        argument.encode()
    except UnicodeEncodeError:
        raise ValueError("not UTF-8 text") from None
    return argument


def echo_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2))


def echo_table(columns: dict[str, list[str]]) -> None:
    cells = [[title, *values] for title, values in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    for row in zip(*cells, strict=True):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def refuse_beside_server(*names: str) -> None:
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            remedy = (
                "use `lcn-sen trajectories show --gif`" if name == "gif" else "the servers have their own"
            )
            raise click.UsageError(f"--{name} does not go with --server: {remedy}")
