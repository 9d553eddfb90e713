"""The tables of the agent on the levels of the minigrid package."""

import math
from collections import defaultdict
from statistics import median
from typing import Any

from lcn_sen_experiments.levels import SAMPLE_EPISODES
from lcn_sen_experiments.markdown import Runs, percent, spread, success, table


def beside_the_bot(agent: dict[str, Any], bot: dict[str, Any]) -> str:
    def row(level: str) -> list[str]:
        ours, theirs = agent[level], bot[level]
        return [
            _short(level),
            *(f"{100 * each['successes'] / ours['episodes']:.1f}" for each in (ours, theirs)),
            *(f"{each['mean_return']:.3f}" for each in (ours, theirs)),
            *(f"{each['mean_steps']:.1f}" for each in (ours, theirs)),
            f"{ours['actions_per_subgoal']:.1f}",
        ]

    header = ["Level", "Success %", "Bot", "Return", "Bot", "Steps", "Bot", "Actions per subgoal"]
    return table(header, map(row, bot))


def sample(results: dict[str, Any]) -> str:
    levels = defaultdict(list)
    for level, score in results.items():
        if level != "weights":
            levels[score["successes"]].append(_short(level))
    rows = [
        [solved, len(names), "All not named below" if solved == SAMPLE_EPISODES else ", ".join(names)]
        for solved, names in sorted(levels.items(), reverse=True)
    ]
    return table([f"Solved of {SAMPLE_EPISODES}", "Levels", "Which"], rows)


def untold(results: dict[str, Runs]) -> str:
    rows = [
        [
            _short(level),
            spread([run["first_success_episode"] for run in runs]),
            success(runs),
            f"{sum(run['env_steps'] for run in runs) / sum(run['episodes'] for run in runs):.0f}",
        ]
        for level, runs in results.items()
        if level != "weights"
    ]
    return table(["Level", "First success", "Success %", "Steps"], rows)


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
    return table(header, (row(*each) for each in results.items() if each[0] != "weights"))


def strays(cases: Runs) -> str:
    rows = [
        [
            _short(case["level"]),
            "30%, told by `last_action`" if case["is_told"] else "10%, untold",
            f"{100 * case['successes'] / case['episodes']:.1f}",
            f"{case['mean_return']:.3f}",
        ]
        for case in cases
    ]
    return table(["Level", "Actions replaced", "Success %", "Return"], rows)


def _short(level: str) -> str:
    return level.partition("-")[2].rpartition("-")[0]
