"""Takes one measurement on one thread and prints it as JSON."""

import json

import click

from lcn_sen.devices import set_threads
from lcn_sen_experiments import scores, simulator_speed

_SCORES = {
    "networks": scores.measure_networks,
    "tasks": scores.measure_tasks,
    "generated": scores.measure_generated,
}


@click.command()
@click.argument("what", type=click.Choice(["simulator", *_SCORES]))
@click.option("--recipe", type=click.Choice(["default", "paper"]), default="default")
def main(what: str, recipe: str) -> None:
    """Measure the simulator's speed, or score the shipped weights."""
    set_threads(1)
    results = simulator_speed.measure_simulator() if what == "simulator" else _SCORES[what](recipe)
    click.echo(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
