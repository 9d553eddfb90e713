"""The shipped agent on the levels of the minigrid package, through the commands that users run."""

import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from lcn_sen_env.levels.registry import USUAL_LEVELS, level_ids

SEED, EPISODES, SAMPLE_EPISODES, UNTOLD_EPISODES = 0, 500, 50, 100
UNTOLD_LEVELS = ("MiniGrid-DoorKey-8x8-v0", "MiniGrid-KeyCorridorS6R3-v0")


def measure_levels() -> dict[str, Any]:
    return _evaluate(USUAL_LEVELS, EPISODES)


def measure_sample() -> dict[str, Any]:
    return _evaluate([level for level in level_ids() if level.startswith("BabyAI-")], SAMPLE_EPISODES)


def measure_untold(seeds: range) -> dict[str, Any]:
    """With no mission, each run from an empty memory."""
    terms = ("--fresh", "--store", "sqlite:///:memory:", "--episodes", UNTOLD_EPISODES)
    fields = ("seed", "episodes", "successes", "first_success_episode", "env_steps")
    runs = {level: [_call("run", level, *terms, "--seed", seed) for seed in seeds] for level in UNTOLD_LEVELS}
    return {level: [{field: run[field] for field in fields} for run in each] for level, each in runs.items()}


def _evaluate(levels: Sequence[str], episodes: int) -> dict[str, Any]:
    scores = _call("eval", *levels, "--episodes", episodes, "--seed", SEED)["levels"]
    fields = ("episodes", "successes", "mean_return", "mean_steps", "actions_per_subgoal")
    return {score["level"]: {field: score[field] for field in fields} for score in scores}


def _call(*arguments: object) -> Any:
    command = [sys.executable, "-m", "lcn_sen_services", *map(str, arguments), "--threads", "1", "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
