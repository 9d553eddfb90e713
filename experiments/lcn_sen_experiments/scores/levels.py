"""The shipped agent on the levels of the minigrid package, through the commands that users run."""

import json
import os
import subprocess
import sys
from typing import Any

from lcn_sen_env.levels.registry import USUAL_LEVELS
from lcn_sen_env.levels.suites import suite_ids
from lcn_sen_experiments.scores import mazes, obstructed_mazes

SEED, EPISODES, SUITE_EPISODES, BABYAI_EPISODES, NO_MISSION_EPISODES = 0, 500, 200, 100, 100
VIEW_LEVELS, VIEW_SIZES = ("BabyAI-Pickup-v0", "MiniGrid-KeyCorridorS4R3-v0"), (3, 5, 7, 9, 11)
_NO_MISSION_FAMILIES = (
    "MiniGrid-MultiRoom-",
    "MiniGrid-KeyCorridor",
    "MiniGrid-ObstructedMaze-",
    "MiniGrid-DoorKey-8x8-",
)


def measure_levels() -> dict[str, Any]:
    return _evaluate(EPISODES, *USUAL_LEVELS)


def measure_babyai() -> dict[str, Any]:
    return _evaluate(BABYAI_EPISODES, "--suite", "babyai")


def measure_minigrid() -> dict[str, Any]:
    scores = _evaluate(SUITE_EPISODES, "--suite", "minigrid")
    for level in obstructed_mazes.FAULTY:
        scores[level]["solvable"] = obstructed_mazes.count_solvable(level, SEED, SUITE_EPISODES)
    return scores


def measure_mazes() -> dict[str, Any]:
    return _evaluate(SUITE_EPISODES, *(f"{mazes.__name__}:{family}" for family in mazes.FAMILIES))


def measure_views() -> dict[str, Any]:
    return {
        str(size): _evaluate(
            SUITE_EPISODES, *VIEW_LEVELS, "--missions", "--env-arg", f"agent_view_size={size}"
        )
        for size in VIEW_SIZES
    }


def measure_no_mission(seeds: range) -> dict[str, Any]:
    """Score runs with no mission, each from an empty memory, on the latest version of each level."""
    ids = suite_ids("minigrid")
    levels = [
        level
        for level in ids
        if level.startswith(_NO_MISSION_FAMILIES) and f"{level[:-1]}{int(level[-1]) + 1}" not in ids
    ]
    runs = [_evaluate(NO_MISSION_EPISODES, *levels, "--no-missions", seed=seed) for seed in seeds]
    return {level: [run[level] for run in runs] for level in levels}


def _evaluate(episodes: int, *what: str, seed: int = SEED) -> dict[str, Any]:
    scores = _call("eval", *what, "--episodes", episodes, "--seed", seed, "--workers", os.cpu_count())[
        "levels"
    ]
    return {score["level"]: _figures(score) for score in scores}


def _figures(score: dict[str, Any]) -> dict[str, Any]:
    fields = ("episodes", "successes", "mean_return", "mean_steps", "actions_per_subgoal")
    failed = set(score["failed_episodes"])
    first = next((number for number in range(1, score["episodes"] + 1) if number not in failed), None)
    return {field: score[field] for field in fields} | {"first_success_episode": first}


def _call(*arguments: object) -> Any:
    command = [sys.executable, "-m", "lcn_sen_cli", *map(str, arguments), "--threads", "1", "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
