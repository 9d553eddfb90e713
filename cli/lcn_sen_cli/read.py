"""`lcn-sen read`."""

from pathlib import Path

import click

from lcn_sen.errors import InputError
from lcn_sen_cli import options


@click.command()
@click.argument("words", metavar="MISSION", nargs=-1, required=True, type=options.text)
@click.option(
    "--type", "types", multiple=True, metavar="NAME", help="A type that the level adds. Repeatable."
)
@click.option("--color", "colors", multiple=True, metavar="NAME", help="A color that it adds. Repeatable.")
@options.weights
@options.as_json
def read(
    words: tuple[str, ...],
    types: tuple[str, ...],
    colors: tuple[str, ...],
    weights: Path | None,
    as_json: bool,
) -> None:
    """Show how LCN understands MISSION, as plain sentences in their order."""
    from lcn_sen import Lcn
    from lcn_sen.observation.names import Names
    from lcn_sen.observation.whole_grids import AGENT_TYPE
    from lcn_sen.training.weights import weights_file
    from lcn_sen.vocabulary import COLORS

    names = Names.of(dict(enumerate(types, AGENT_TYPE + 1)), dict(enumerate(colors, len(COLORS))))
    (reading,) = Lcn.load(weights_file(weights, "default", "lcn")).read([" ".join(words)], names.lexicon)
    if reading.refusal:
        raise InputError(reading.refusal)
    if as_json:
        options.echo_json({"sentences": reading.sentences(), "confidence": reading.confidence})
    else:
        for number, sentence in enumerate(reading.sentences(), start=1):
            click.echo(f"{number}. {sentence}")
        click.echo(f"confidence {reading.confidence:.3f}", err=True)
