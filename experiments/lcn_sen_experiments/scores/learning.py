"""How well the agent learns a set of levels from an empty memory, beside Stable-Baselines3's PPO.

    python -m lcn_sen_experiments.scores.learning my_levels
    python -m lcn_sen_experiments.scores.learning my_levels --ppo Coins-v0

The module registers its levels, and lists them in `LEVELS` with the mean return of an all-seeing player.
Each level sets `info["success"]`.
"""

import json
import time
from collections.abc import Sequence
from importlib import import_module
from statistics import fmean
from typing import Any

import click
import gymnasium
import numpy as np
from gymnasium.wrappers import TransformObservation

from lcn_sen.records import Run, Trajectory
from lcn_sen.training.devices import set_threads
from lcn_sen_env import level_reference
from lcn_sen_experiments.provenance import stamped
from lcn_sen_experiments.shipped import scratch_loop, versions

EPISODES, WINDOW, MASTERED = 40, 10, 0.9
"""The last `WINDOW` episodes are scored. A level is mastered once that share of so many in a row succeed."""
RANDOM_EPISODES = 50
PPO_STEPS, PPO_ENVS = 1_000_000, 8
PPO_WINDOW = 100
"""PPO plays so many episodes that a short window is soon met by luck."""
_ONE_HOT = np.eye(24, dtype=np.float32)


def steps_to_mastery(episodes: Sequence[tuple[bool, int]], window: int = WINDOW) -> int | None:
    """The steps of all episodes up to the end of the first such window. Each is its success and its steps."""
    for end in range(window, len(episodes) + 1):
        if sum(success for success, _ in episodes[end - window : end]) >= MASTERED * window:
            return sum(steps for _, steps in episodes[:end])
    return None


def learn(level: str, missions: bool, seed: int) -> dict[str, Any]:
    episodes, times, began = list[Trajectory](), list[float](), time.process_time()

    def note(_: Run, batch: list[Trajectory]) -> None:
        episodes.extend(batch)
        times.extend([time.process_time() - began] * sum(len(episode.actions) for episode in batch))

    with scratch_loop() as (loop, _):
        run = loop.finish(loop.start(level_reference(level, missions), episodes=EPISODES, seed=seed), note)
    steps = steps_to_mastery([(episode.success, len(episode.actions)) for episode in episodes])
    return {
        "episodes": "".join("01"[episode.success] for episode in episodes),
        "late_return": round(fmean(episode.episode_return or 0 for episode in episodes[-WINDOW:]), 4),
        "steps_to_mastery": steps,
        # Up to the end of the batch in which it was mastered, or else of the run.
        "cpu_seconds": round(times[(steps or 0) - 1], 3),
        "rules": [rule.sentence for rule in run.rules] if not seed else len(run.rules),
    }


def random_return(level: str) -> float:
    env, total = gymnasium.make(level), 0.0
    env.action_space.seed(0)
    for seed in range(RANDOM_EPISODES):
        env.reset(seed=seed)
        has_ended = False
        while not has_ended:
            _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            total, has_ended = total + float(reward), terminated or truncated
    return round(total / RANDOM_EPISODES, 4)


def train_ppo(level: str) -> dict[str, Any]:
    """With the library's defaults, on the one-hot view. It stops at mastery."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    def make() -> gymnasium.Env[Any, Any]:
        space = gymnasium.spaces.Box(0, 1, (7 * 7 * 3 * len(_ONE_HOT),))
        env = TransformObservation(gymnasium.make(level), lambda seen: _ONE_HOT[seen["image"]].ravel(), space)
        return Monitor(env)  # type: ignore[no-any-return]

    episodes, began = list[tuple[bool, int]](), time.process_time()

    def goes_on(names: dict[str, Any], _: object) -> bool:
        episodes.extend(
            (info["success"], info["episode"]["l"]) for info in names["infos"] if "episode" in info
        )
        return steps_to_mastery(episodes[-PPO_WINDOW:], PPO_WINDOW) is None

    model = PPO("MlpPolicy", DummyVecEnv([make] * PPO_ENVS), n_steps=256, seed=0, device="cpu").learn(
        PPO_STEPS, goes_on
    )
    return {
        "steps_to_mastery": steps_to_mastery(episodes, PPO_WINDOW),
        "steps": model.num_timesteps,
        "late_success": fmean(success for success, _ in episodes[-PPO_WINDOW:]),
        "cpu_seconds": round(time.process_time() - began, 1),
    }


@click.command()
@click.argument("module")
@click.option("--seeds", type=click.IntRange(min=1), default=5, show_default=True, help="How many, from 0.")
@click.option("--ppo", multiple=True, metavar="ID", help="Train PPO on this level, in place of the agent.")
def main(module: str, seeds: int, ppo: tuple[str, ...]) -> None:
    """Print the scores on the levels of MODULE as JSON."""
    set_threads(1)
    levels: dict[str, float] = import_module(module).LEVELS
    if ppo:
        click.echo(json.dumps({level: train_ppo(level) for level in ppo}, indent=1))
        return
    scores = {
        level: {"best_return": best, "random_return": random_return(level)}
        | {
            name: [learn(f"{module}:{level}", name == "with_mission", seed) for seed in range(seeds)]
            for name in ("with_mission", "without_mission")
        }
        for level, best in levels.items()
    }
    click.echo(json.dumps(stamped({"weights": versions("default"), "levels": scores}), indent=1))


if __name__ == "__main__":
    main()
