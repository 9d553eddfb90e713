"""The tables of the agent on the levels of the minigrid package."""

from collections import defaultdict
from typing import Any

from lcn_sen_experiments.levels import SAMPLE_EPISODES
from lcn_sen_experiments.markdown import Runs, spread, success, table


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


def _short(level: str) -> str:
    return level.partition("-")[2].rpartition("-")[0]
