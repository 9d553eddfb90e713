"""`VectorAgent` against `Agent`, on the same episodes. Only their own time counts, not the levels'."""

import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any, TypeAlias

import gymnasium
import minigrid  # noqa: F401 (registers the levels)
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from lcn_sen import Agent, Lcn, Sen, VectorAgent
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, rounded

LEVELS = {"BabyAI-GoToLocal-v0": 3, "BabyAI-BossLevel-v0": 4}
"""Each with its aim."""
ROWS, STEPS = 256, 100

_Step: TypeAlias = tuple[dict[str, Any], Any, Any]
"""The observations, which of them begin an episode, and the actions taken."""


def measure(effort: Effort) -> Iterator[Figure]:
    sen = Sen.pretrained(device="cpu")
    for level, aim in LEVELS.items():
        envs = [gymnasium.make(level) for _ in range(ROWS)]
        rates = []
        for repeat in range(1 + effort.repeats):
            # Each side has an LCN of its own, so that neither finds the other's readings in its cache.
            many, one = VectorAgent(Lcn.pretrained(), sen, ROWS), Agent(Lcn.pretrained(), sen)
            # BabyAI's generators print what they reject.
            with redirect_stdout(None):
                steps, seconds = _together(many, envs, ROWS * repeat)
            rates.append(ROWS * STEPS / np.array([seconds, _one_by_one(one, steps, ROWS * repeat)]))
        ours, theirs = map(rounded, np.transpose(rates[1:]))
        yield Figure.beside(
            f"`VectorAgent`, {ROWS} rows of {level}", "actions/CPU s", ours, "`Agent`", [theirs], at_least=aim
        )


def _together(agents: VectorAgent, envs: Any, seed: int) -> tuple[list[_Step], float]:
    rows, steps, seconds = [(env.reset(seed=seed + row)[0], True) for row, env in enumerate(envs)], [], 0.0
    space = envs[0].observation_space
    agents.reset(seed)
    for _ in range(STEPS):
        starts = np.array([is_start for _, is_start in rows])
        seen: Any = create_empty_array(space, ROWS)
        seen = concatenate(space, [view for view, _ in rows], seen)
        began = time.process_time()
        actions = agents.act(seen, starts=starts)
        seconds += time.process_time() - began
        steps.append((seen, starts, actions))
        rows = list(map(_step, envs, actions))
    return steps, seconds


def _step(env: Any, action: int) -> tuple[Any, bool]:
    """Reset at once, so that no time is measured on a view that ends an episode."""
    seen, _, terminated, truncated, _ = env.step(action)
    return (env.reset()[0], True) if terminated or truncated else (seen, False)


def _one_by_one(agent: Agent, steps: list[_Step], seed: int) -> float:
    """Time `Agent` on the recorded steps. It is told the recorded actions, so the views always fit."""
    began = time.process_time()
    for row in range(ROWS):
        last = None
        for seen, starts, actions in steps:
            if starts[row]:
                agent.reset(seed + row)
                last = None
            agent.act(seen["image"][row], last, mission=seen["mission"][row])
            last = actions.item(row)
    return time.process_time() - began
