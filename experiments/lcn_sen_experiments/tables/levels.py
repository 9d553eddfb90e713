"""The tables of the agent on the levels of the minigrid package."""

import math
from collections import defaultdict
from statistics import fmean, median
from typing import Any

from lcn_sen_experiments.markdown import Runs, percent, table

_SUITES = {
    "minigrid": "MiniGrid",
    "babyai": "BabyAI",
    "mazes": "Mazes",
    "untold": "With no mission",
    "views": "View sizes",
}


def totals(suites: dict[str, dict[str, Any]]) -> str:
    def row(name: str, levels: dict[str, Runs]) -> list[object]:
        runs = [run for level_runs in levels.values() for run in level_runs]
        return [
            _SUITES[name],
            len(levels),
            *_counts(runs),
            f"[`{name}`](../experiments/results/{name}-default.json)",
        ]

    rows = (row(name, _by_level(results)) for name, results in suites.items())
    return table(["Test", "Levels", "Episodes", "Known unsolvable", "Solved", "Raw file"], rows)


def exceptions(suites: dict[str, dict[str, Any]]) -> str:
    """The levels on which any episode failed."""
    rows = [
        [_SUITES[name], _short(level), *_counts(runs)]
        for name, results in suites.items()
        for level, runs in _by_level(results).items()
        if any(run["successes"] < run["episodes"] for run in runs)
    ]
    return table(["Test", "Level", "Episodes", "Known unsolvable", "Solved"], rows)


def beside_the_bot(agent: dict[str, Any], bot: dict[str, Any]) -> str:
    def row(title: str, levels: list[str]) -> list[str]:
        sides = [[results[level] for level in levels] for results in (agent, bot)]
        episodes = sum(score["episodes"] for score in sides[0])
        return [
            title,
            *(f"{100 * sum(score['successes'] for score in side) / episodes:.1f}" for side in sides),
            *(f"{fmean(score['mean_return'] for score in side):.3f}" for side in sides),
            *(f"{fmean(score['mean_steps'] for score in side):.1f}" for side in sides),
        ]

    rows = [row(_short(level), [level]) for level in ("BabyAI-GoToLocal-v0", "BabyAI-BossLevel-v0")]
    header = ["Level", "Success %", "Bot", "Return", "Bot", "Steps", "Bot"]
    return table(header, [*rows, row(f"All {len(bot)}", list(bot))])


def rules(results: dict[str, Runs]) -> str:
    def row(family: str, runs: Runs) -> list[str]:
        # A rule that was never found counts as later than any other.
        firsts = sorted(run["first_success_episode"] or math.inf for run in runs)
        shortest = sum(0 < len(run["solution"]) <= run["fewest_sentences"] for run in runs)
        return [
            family,
            percent((run["without_memory"] for run in runs), 1),
            f"{median(firsts):g}",
            f"{firsts[math.ceil(0.9 * len(firsts)) - 1]:g}",
            *(percent((run[field] for run in runs), 1) for field in ("first_run", "later_run")),
            f"{shortest} of {len(runs)}",
        ]

    header = [
        "Family",
        "No memory %",
        "First success",
        "90th percentile",
        "First run %",
        "Later run %",
        "Fewest sentences",
    ]
    return table(header, (row(name, runs) for name, runs in results.items()))


def action_noise(cases: Runs) -> str:
    rows = [
        [
            _short(case["level"]),
            "30%, reported" if case["is_told"] else "10%, unreported",
            f"{100 * case['successes'] / case['episodes']:.1f}",
            f"{case['mean_return']:.3f}",
        ]
        for case in cases
    ]
    return table(["Level", "Actions replaced", "Success %", "Return"], rows)


def _by_level(results: dict[str, Any]) -> dict[str, Runs]:
    """A raw file holds a score for each level, a list of them by seed, or the levels by view size."""
    levels = defaultdict[str, Runs](list)
    for key, value in results.items():
        if key.isdigit():
            for level, score in value.items():
                levels[level].append(score)
        else:
            levels[key] += value if isinstance(value, list) else [value]
    return levels


def _counts(runs: Runs) -> list[str]:
    episodes = sum(run["episodes"] for run in runs)
    unsolvable = sum(run["episodes"] - run["solvable"] for run in runs if "solvable" in run)
    return [f"{count:,}" for count in (episodes, unsolvable, sum(run["successes"] for run in runs))]


def _short(level: str) -> str:
    return level.partition("-")[2].removesuffix("-v0")
