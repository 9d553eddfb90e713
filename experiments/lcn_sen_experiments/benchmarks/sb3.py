"""The adapter for Stable-Baselines3 against the vector environment under it, by CPU time."""

import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np

from lcn_sen.vocabulary import Action
from lcn_sen_env.gymnasium_envs import RoomsVectorEnv
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, rounded

CASES = (
    ("nine-room", 256, False),
    ("nine-room", 256, True),
    (None, 256, False),
    (None, 256, True),
    ("BabyAI-GoToLocal-v0", 16, False),
)
STEPS_IN_A_TURN = 64
"""GoToLocal's step limit, so that each turn holds as many restarts."""


def measure(effort: Effort) -> Iterator[Figure]:
    for task, rows, pixels in CASES:
        values: list[list[float]] = [[]]
        if find_spec("stable_baselines3"):
            from lcn_sen_experiments.sb3 import Sb3Env

            inner, plain = (RoomsVectorEnv(rows, task, pixels=pixels) for _ in range(2))
            values = _rates(effort, rows, Sb3Env(inner), plain)
        work = f"{task or 'The one-room task'}, {rows} rows of {'pixels' if pixels else 'symbols'}"
        yield Figure.beside(work, "steps/CPU s", values[0], "our vector env", values[1:], at_least=0.8)


def _rates(effort: Effort, rows: int, *sides: Any) -> list[list[float]]:
    """Measure each side's steps per CPU second, in each repeat.

    The sides take many turns within a repeat, since they differ by less than a machine drifts in a second.
    Episodes go on from turn to turn, so their endings are timed too.
    """
    generator, rates = np.random.default_rng(0), []
    for envs in sides:
        envs.reset()
    for _ in range(1 + effort.repeats):
        seconds, steps = np.zeros(len(sides)), 0
        while seconds.sum() < effort.seconds:
            turn = generator.integers(len(Action), size=(STEPS_IN_A_TURN, rows))
            for side, envs in enumerate(sides):
                began = time.process_time()
                for actions in turn:
                    envs.step(actions)
                seconds[side] += time.process_time() - began
            steps += turn.size
        rates.append(steps / seconds)
    return [rounded(values) for values in np.transpose(rates[1:])]
