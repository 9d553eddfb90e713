"""Takes one measurement on one thread and prints it as JSON, or prints the tables."""

import json
from pathlib import Path

import click

from lcn_sen.devices import set_threads
from lcn_sen_experiments import scores, simulator_speed, tables

_SCORES = {
    "networks": scores.measure_networks,
    "tasks": scores.measure_tasks,
    "generated": scores.measure_generated,
}


@click.command()
@click.argument("what", type=click.Choice(["simulator", *_SCORES, "tables"]))
@click.option("--recipe", type=click.Choice(["default", "paper"]), default="default", show_default=True)
@click.option("--seeds", type=click.IntRange(min=2), default=5, show_default=True, help="How many, from 0.")
def main(what: str, recipe: str, seeds: int) -> None:
    """Measure the simulator's speed, score the shipped weights, or tabulate experiments/results."""
    set_threads(1)
    if what == "tables":
        click.echo("\n\n".join(tables.tables(Path("experiments/results")).values()))
    elif what == "simulator":
        click.echo(json.dumps(simulator_speed.measure_simulator(), indent=1))
    else:
        click.echo(json.dumps(_SCORES[what](recipe, range(seeds)), indent=1))


if __name__ == "__main__":
    main()
