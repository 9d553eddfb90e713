"""Work for SEN that several benchmarks share."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
import torch

from lcn_sen.practice import Randomization
from lcn_sen.roles import Executor
from lcn_sen.runtime.seeding import derive
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.learner import SenLearner
from lcn_sen.skills import abilities_of
from lcn_sen_env.practice.one_room import OneRoom

STEPS_PER_SUBGOAL = 8


def acting(executor: Executor, rows: int) -> Callable[[], None]:
    """Each call asks for one action in each of `rows` rooms, with every verb, and passes the states back."""
    rooms, random = OneRoom(rows, Randomization(), False, abilities_of(executor)), np.random.default_rng(0)
    rooms.reset(derive(np.arange(rows)))
    subgoals, steps = rooms.subgoals(), []
    for number in range(STEPS_PER_SUBGOAL):
        steps.append((number, rooms.views(), random.random(rows)))
        rooms.step(random.integers(3, size=rows))
    script, states = cycle(steps), list[bytes]()

    def act() -> None:
        nonlocal states
        number, views, draws = next(script)
        _, states = executor.act(views, subgoals, states if number else [b""] * rows, draws)

    return act


def training(config: SenConfig, device: torch.device) -> Callable[[], object]:
    """Each call gathers and learns from `config.envs * config.horizon` frames."""
    learner = SenLearner(config, OneRoom, 0, device)
    learner.start(0)
    return lambda: learner.update(0)
