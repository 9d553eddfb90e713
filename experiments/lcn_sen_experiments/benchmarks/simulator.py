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

LEVEL, LEVELS = "MiniGrid-KeyCorridorS6R3-v0", 256
STEPS = 1000
"""Fewer than the level's limit, so that no new level is drawn while the steps are timed."""
LARGE_TASK, LARGE_BATCH, LARGE_STEPS = "nine-room", 32_768, 300


def measure(effort: Effort) -> Iterator[Figure]:
    symbolic = RoomsVectorEnv(LEVELS, LEVEL)
    pools = []
    if find_spec("envpool"):
        import envpool

        pools.append(envpool.make_gymnasium(LEVEL, num_envs=LEVELS, num_threads=1))
    ours, *theirs = in_turns(effort, *(_stepping(each, LEVELS, effort) for each in (symbolic, *pools)))
    yield Figure.beside(
        "Stepping 256 levels, symbolic views", "steps/s", ours, "EnvPool", theirs, at_least=20
    )
    ours, *theirs = in_turns(
        effort, *(rate(each.reset, LEVELS, effort.seconds / 4) for each in (symbolic, *pools))
    )
    yield Figure.beside("Generating those levels", "levels/s", ours, "EnvPool", theirs)

    wrapped = gymnasium.vector.SyncVectorEnv(
        [lambda: RGBImgPartialObsWrapper(gymnasium.make(LEVEL))] * LEVELS
    )
    contenders = RoomsVectorEnv(LEVELS, LEVEL, pixels=True), wrapped
    ours, *theirs = in_turns(effort, *(_stepping(each, LEVELS, effort) for each in contenders))
    yield Figure.beside(
        "Stepping them, pixel views", "steps/s", ours, "minigrid's wrapper", theirs, at_least=100
    )

    ours, *theirs = in_turns(effort, _on_threads(2), _on_threads(1))
    yield Figure.beside("The simulator on two threads", "steps/s", ours, "one thread", theirs, at_least=1.7)


def _actions(steps: int, rows: int) -> Any:
    return np.random.default_rng(0).integers(len(Action), size=(steps, rows))


def _stepping(envs: Any, rows: int, effort: Effort) -> Probe:
    actions = _actions(STEPS, rows)

    def probe() -> float:
        envs.reset()
        began, steps = time.perf_counter(), 0
        while steps < STEPS and time.perf_counter() - began < effort.seconds:
            envs.step(actions[steps])
            steps += 1
        return rows * steps / (time.perf_counter() - began)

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
