"""The agent's return on rule sets of XLand-MiniGrid, played in the `xminigrid` package.

python -m lcn_sen_experiments.scores.xland R4-13x13:small-1m
python -m lcn_sen_experiments.scores.xland R4-13x13:small --file rulesets.json --first 200
"""

import json
from statistics import fmean
from typing import Any

import click

from lcn_sen.levels.env_args import EnvArg
from lcn_sen.training.devices import set_threads
from lcn_sen_env import level_reference
from lcn_sen_experiments.provenance import stamped
from lcn_sen_experiments.shipped import scratch_run, versions

EPISODES, LATE = 25, 5
"""The last `LATE` episodes are also scored by themselves."""


def learn(grid: str, settings: dict[str, EnvArg], seed: int) -> dict[str, Any]:
    run, episodes = scratch_run(level_reference(f"XLand-MiniGrid-{grid}", env_args=settings), EPISODES, seed)
    return {
        "ruleset": settings["ruleset"],
        "episodes": "".join("01"[episode.success] for episode in episodes),
        "return": round(run.total_return / EPISODES, 4),
        "late_return": round(fmean(episode.episode_return or 0 for episode in episodes[-LATE:]), 4),
        "steps": run.env_steps,
    }


@click.command()
@click.argument("sets", metavar="GRID:BENCHMARK...", nargs=-1, required=True)
@click.option("--file", default="", help="A JSON file that holds each benchmark, in place of the package's.")
@click.option("--first", default=0, help="The index of the first rule set.")
@click.option("--count", default=100, show_default=True)
def main(sets: tuple[str, ...], file: str, first: int, count: int) -> None:
    """Print the scores as JSON. Each rule set is one run from an empty memory, with its index as the seed."""
    set_threads(1)
    scores = []
    for grid, _, benchmark in (name.partition(":") for name in sets):
        source, indices = {"benchmark": benchmark, "file": file}, range(first, first + count)
        runs = [learn(grid, {**source, "ruleset": index}, index) for index in indices]
        scores.append({"grid": grid, "benchmark": benchmark, "runs": runs})
    click.echo(json.dumps(stamped({"weights": versions("default"), "sets": scores})))


if __name__ == "__main__":
    main()
