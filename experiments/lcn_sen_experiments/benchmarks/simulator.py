"""Our Gymnasium vector environment against EnvPool and minigrid, under random actions."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from minigrid.wrappers import RGBImgPartialObsWrapper

from lcn_sen.vocabulary import Action
from lcn_sen_env.gymnasium_envs import RoomsVectorEnv
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, Probe, in_turns, rate

LEVEL, BOSS_LEVEL, LEVELS = "MiniGrid-KeyCorridorS6R3-v0", "BabyAI-BossLevel-v0", 256
STEPS = 500
"""The steps timed: fewer than either level's step limit."""
STEPS_WITH_NEW_LEVELS = 2400
"""Steps for each second of effort. By then, most rows are in their second or third episode."""
LARGE_TASK, LARGE_BATCH, LARGE_STEPS = "nine-room", 32_768, 300


def measure(effort: Effort) -> Iterator[Figure]:
    sides = _with_envpool(LEVEL)
    ours, *theirs = in_turns(effort, *(_stepping(envs, effort) for envs in sides))
    yield Figure.beside("Stepping KeyCorridorS6R3", "steps/s", ours, "EnvPool", theirs, at_least=20)
    ours, *theirs = in_turns(effort, *(rate(envs.reset, LEVELS, effort.seconds / 4) for envs in sides))
    yield Figure.beside("Generating its levels", "levels/s", ours, "EnvPool", theirs)

    wrapped = gymnasium.vector.SyncVectorEnv(
        [lambda: RGBImgPartialObsWrapper(gymnasium.make(LEVEL))] * LEVELS
    )
    contenders = RoomsVectorEnv(LEVELS, LEVEL, pixels=True), wrapped
    ours, *theirs = in_turns(effort, *(_stepping(envs, effort) for envs in contenders))
    yield Figure.beside(
        "Stepping it, with pixel views", "steps/s", ours, "minigrid's wrapper", theirs, at_least=100
    )

    sides = _with_envpool(BOSS_LEVEL)
    ours, *theirs = in_turns(effort, *(_stepping(envs, effort) for envs in sides))
    yield Figure.beside("Stepping BossLevel", "steps/s", ours, "EnvPool", theirs, at_least=10)
    ours, *theirs = in_turns(effort, *(_with_new_levels(envs, effort) for envs in sides), warm_up=False)
    yield Figure.beside("The same, new levels included", "steps/s", ours, "EnvPool", theirs, at_least=1)

    ours, *theirs = in_turns(effort, _on_threads(2), _on_threads(1))
    yield Figure.beside("The simulator on two threads", "steps/s", ours, "one thread", theirs, at_least=1.7)


def _actions(steps: int, rows: int) -> Any:
    return np.random.default_rng(0).integers(len(Action), size=(steps, rows))


def _with_envpool(level: str) -> list[Any]:
    if not find_spec("envpool"):
        return [RoomsVectorEnv(LEVELS, level)]
    import envpool

    return [RoomsVectorEnv(LEVELS, level), envpool.make_gymnasium(level, num_envs=LEVELS, num_threads=1)]


def _stepping(envs: Any, effort: Effort) -> Probe:
    """Time the steps, except those after an episode's end, which draw a new level."""
    actions = _actions(STEPS, LEVELS)

    def probe() -> float:
        envs.reset()
        times, has_ended = list[float](), False
        for row in actions:
            began = time.perf_counter()
            _, _, terminated, truncated, _ = envs.step(row)
            times += [] if has_ended else [time.perf_counter() - began]
            has_ended = terminated.any() or truncated.any()
            if sum(times) > effort.seconds:
                break
        return LEVELS * len(times) / sum(times)

    return probe


def _with_new_levels(envs: Any, effort: Effort) -> Probe:
    actions = _actions(round(STEPS_WITH_NEW_LEVELS * effort.seconds), LEVELS)

    def probe() -> float:
        began = time.perf_counter()
        envs.reset()
        for row in actions:
            envs.step(row)
        return float(actions.size / (time.perf_counter() - began))

    return probe


def _on_threads(count: int) -> Probe:
    """Each thread steps its share of the batch, as the environment service's threads step its sessions."""
    shares = [RoomsVectorEnv(LARGE_BATCH // count, LARGE_TASK) for _ in range(count)]
    actions = _actions(LARGE_STEPS, LARGE_BATCH // count)

    def step_through(envs: RoomsVectorEnv) -> None:
        for row in actions:
            envs.step(row)

    def probe() -> float:
        for envs in shares:
            envs.reset()
        with ThreadPoolExecutor(count) as threads:
            began = time.perf_counter()
            list(threads.map(step_through, shares))
            return LARGE_BATCH * LARGE_STEPS / (time.perf_counter() - began)

    return probe
