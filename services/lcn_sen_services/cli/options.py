"""Options that several commands share."""

import json
from pathlib import Path

import click

from lcn_sen.directory import ORCHESTRATOR
from lcn_sen.limits import MAX_SEED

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
    help="CPU threads for the networks.  [default: torch's choice]",
)
weights = click.option(
    "--weights",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder from `lcn-sen train`. A network that it lacks is taken from the shipped ones.",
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
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def text(argument: str) -> str:
    """Python passes on other bytes as surrogates, which neither gRPC nor a database can encode."""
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


def weights_file(folder: Path | None, recipe: str, model: str) -> Path:
    from lcn_sen.weights import shipped

    if folder is None:
        return shipped(recipe, model)
    if not any((folder / f"{name}.safetensors").exists() for name in ("sen", "lcn")):
        raise click.BadParameter(
            f"{folder} holds neither sen.safetensors nor lcn.safetensors", param_hint="--weights"
        )
    own = folder / f"{model}.safetensors"
    return own if own.exists() else shipped(recipe, model)
