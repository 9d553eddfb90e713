"""The tables of the agent on levels whose mechanics it has to learn."""

from statistics import fmean, quantiles
from typing import Any

from lcn_sen_experiments.markdown import Runs, table
from lcn_sen_experiments.scores.learning import MASTERED, WINDOW
from lcn_sen_experiments.scores.xland import LATE


def solved(sets: dict[str, dict[str, Any]]) -> str:
    def cells(levels: list[dict[str, Any]], part: str) -> list[object]:
        scaled = (
            (fmean(run["late_return"] for run in level[part]) - level["random_return"])
            / (level["best_return"] - level["random_return"])
            for level in levels
        )
        return [sum(_late_success(level[part]) >= MASTERED for level in levels), f"{fmean(scaled):.2f}"]

    rows = (
        [name, len(levels), *cells(levels, "with_mission"), *cells(levels, "without_mission")]
        for name, results in sets.items()
        for levels in [list(results["levels"].values())]
    )
    return table(["Set", "Levels", "Solved with missions", "Return", "Solved without", "Return"], rows)


def beside_ppo(agent: dict[str, Any], ppo: dict[str, Any]) -> str:
    def row(level: str, theirs: dict[str, Any]) -> list[object]:
        runs = agent["levels"][level]["without_mission"]
        steps, over = (
            fmean(run["steps_to_mastery"] for run in runs),
            "over " * (not theirs["steps_to_mastery"]),
        )
        return [
            level.split("-")[1],
            f"{steps:,.0f}",
            f"{over}{theirs['steps']:,}",
            f"{over}{theirs['steps'] / steps:,.0f}",
            f"{fmean(run['cpu_seconds'] for run in runs):.1f}",
            f"{theirs['cpu_seconds']:,.0f}",
        ]

    return table(
        ["Level", "Steps", "PPO", "Ratio", "CPU seconds", "PPO"], (row(*item) for item in ppo.items())
    )


def xland(results: list[dict[str, Any]]) -> str:
    def row(result: dict[str, Any]) -> list[object]:
        runs = result["runs"]
        returns = ([run[field] for run in runs] for field in ("return", "late_return"))
        return [
            f"{result['benchmark']}, {result['grid']}",
            *(f"{fmean(some):.3f} ({quantiles(some, n=5, method='inclusive')[0]:.2f})" for some in returns),
            f"{100 * fmean(run['episodes'][-LATE:].count('1') / LATE for run in runs):.1f}",
            f"{fmean(run['steps'] for run in runs):,.0f}",
        ]

    return table(["Rule sets", "Return", "In the last five", "Their success %", "Steps"], map(row, results))


def _late_success(runs: Runs) -> float:
    return sum(run["episodes"][-WINDOW:].count("1") for run in runs) / (WINDOW * len(runs))
