"""`lcn-sen subgoal`."""

import re
from pathlib import Path

import click

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_OBJECTS
from lcn_sen_cli import options


@click.command()
@click.argument("sentence")
@click.option(
    "--room", required=True, metavar="OBJECTS", help='What the room holds, such as "red door, blue key".'
)
@options.recipe
@options.weights
@options.as_json
def subgoal(sentence: str, room: str, recipe: str, weights: Path | None, as_json: bool) -> None:
    """Show which subgoals LCN takes SENTENCE to mean."""
    from lcn_sen.vocabulary import Target, contents_of

    listed = re.split(r"[,;.\n]|\band\b", room.casefold())
    names = [name for part in listed if (name := re.sub(r"^(a|an|the)\s", "", part.strip()))]
    if len(names) > MAX_OBJECTS:
        raise InputError(f"--room: at most {MAX_OBJECTS} objects")
    contents = contents_of(map(Target.parse, names))

    from lcn_sen import Lcn
    from lcn_sen.training.weights import weights_file

    ((shares, refusal),) = Lcn.load(weights_file(weights, recipe, "lcn")).ground([sentence], [contents])
    if refusal:
        raise InputError(refusal)
    probabilities = {
        str(goal): shares[goal] for goal in sorted(shares, key=lambda goal: -round(shares[goal], 3))
    }
    if as_json:
        options.echo_json({"probabilities": probabilities})
    else:
        for meaning, share in probabilities.items():
            click.echo(f"{share:.3f}  {meaning}")
