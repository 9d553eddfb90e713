"""Takes one measurement and prints it as JSON, or prints the tables."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lcn_sen.training.devices import set_threads
from lcn_sen_experiments import tables
from lcn_sen_experiments.drills import query_speed, soak
from lcn_sen_experiments.provenance import stamped
from lcn_sen_experiments.scores import action_noise, bot, levels, long_chains, own_types
from lcn_sen_experiments.scores import missions as mission_scores
from lcn_sen_experiments.scores import networks as scores
from lcn_sen_experiments.scores import rules as rule_scores
from lcn_sen_experiments.shipped import versions

_RESULTS = Path("experiments/results")
_SCORES = {
    "networks": scores.measure_networks,
    "generated": scores.measure_generated,
}
_LEVEL_SCORES: dict[str, Callable[[range], dict[str, object]]] = {
    "levels": lambda seeds: levels.measure_levels(),
    "babyai": lambda seeds: levels.measure_babyai(),
    "minigrid": lambda seeds: levels.measure_minigrid(),
    "missions": lambda seeds: mission_scores.measure_missions(),
    "languages": lambda seeds: mission_scores.measure_languages(),
    "names": lambda seeds: own_types.measure_own_types(),
    "mazes": lambda seeds: levels.measure_mazes(),
    "views": lambda seeds: levels.measure_views(),
    "chains": lambda seeds: long_chains.measure_chains(),
    "untold": levels.measure_no_mission,
    "rules": lambda seeds: rule_scores.measure_rules(),
    "strays": lambda seeds: action_noise.measure_action_noise(),
}
_DRILLS: dict[str, Callable[[Path], dict[str, Any]]] = {
    "soak": soak.soak,
    "queries": query_speed.measure_queries,
}


@click.command()
@click.argument("what", type=click.Choice(["bot", *_SCORES, *_LEVEL_SCORES, *_DRILLS, "tables"]))
@click.option("--recipe", type=click.Choice(["default", "paper"]), default="default", show_default=True)
@click.option("--seeds", type=click.IntRange(min=2), default=5, show_default=True, help="How many, from 0.")
def main(what: str, recipe: str, seeds: int) -> None:
    """Score the shipped weights or minigrid's bot, drill the services, or tabulate the results."""
    set_threads(1)
    if what == "tables":
        if not _RESULTS.is_dir():
            raise click.UsageError(f"run this at the top of a checkout, which holds {_RESULTS}")
        click.echo("\n\n".join(tables.tables(_RESULTS).values()))
    else:
        click.echo(json.dumps(stamped(_measured(what, recipe, range(seeds))), indent=1))


def _measured(what: str, recipe: str, seeds: range) -> dict[str, Any]:
    if what == "bot":
        return bot.measure_bot()
    if what in _LEVEL_SCORES:
        return {"weights": versions("default")} | _LEVEL_SCORES[what](seeds)
    if what in _DRILLS:
        with tempfile.TemporaryDirectory() as folder:
            return _DRILLS[what](Path(folder))
    return _SCORES[what](recipe, seeds)


if __name__ == "__main__":
    main()
