"""A method of your own for Table I: PYTHONPATH=examples lcn-sen reproduce --quick --method my_method:play"""

import numpy as np

from lcn_sen_experiments.reproduction import Played, TaskArena, Trial

ODDS = [0.15, 0.15, 0.4, 0.1, 0.05, 0.15, 0.0]


def play(trial: Trial) -> Played:
    """Random actions that favor walking on."""
    arena, random = TaskArena(trial.task, trial.episodes, trial.seed), np.random.default_rng(trial.seed)
    while not arena.is_over:
        views = arena.observe().views
        arena.step(random.choice(len(ODDS), len(views), p=ODDS))
    return Played(arena.successes.tolist(), arena.steps)
