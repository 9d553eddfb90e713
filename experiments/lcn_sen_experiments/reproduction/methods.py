"""The rows of Table I."""

import pkgutil
import re
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from lcn_sen.errors import InputError
from lcn_sen.vocabulary import Action
from lcn_sen_experiments.reproduction import agents
from lcn_sen_experiments.reproduction.baselines.actor_critic import ActorCritic
from lcn_sen_experiments.reproduction.baselines.arenas import ROWS, Arena, TaskArena
from lcn_sen_experiments.reproduction.baselines.hiro import Hiro
from lcn_sen_experiments.reproduction.baselines.learning import Learner, Settings
from lcn_sen_experiments.reproduction.baselines.networks import Reader
from lcn_sen_experiments.reproduction.baselines.option_critic import OptionCritic
from lcn_sen_experiments.reproduction.baselines.room_goals import with_room_goals
from lcn_sen_experiments.reproduction.baselines.shaping import Shaped
from lcn_sen_experiments.reproduction.pretraining import start_from
from lcn_sen_experiments.reproduction.trials import Method, Played, Trial

LENIENT = "OC4 lenient"
"""A control for OC4-PRE, pretrained in rooms where a mistake does not end the episode."""
ROOM_GOALS = "OC4-PRE, room goals"
LEARNERS: dict[str, Callable[[Settings, Reader, torch.device], Learner]] = {
    "VANILLA-RL": ActorCritic,
    "SHAPING": ActorCritic,
    "HIRO": Hiro,
    "OC4": OptionCritic,
    LENIENT: OptionCritic,
}
TUNED = {
    "VANILLA-RL": Settings(1e-3, 0.9),
    "SHAPING": Settings(3e-4, 0.97),
    "HIRO": Settings(1e-3, 0.97),
    "OC4": Settings(1e-3, 0.9),
    # A pretrained manager's values are far from flat. At 0.02 it names one wrong goal for ever.
    "HIRO-PRE": Settings(1e-3, 0.97, temperature=0.1),
    "OC4-PRE": Settings(1e-3, 0.9),
    ROOM_GOALS: Settings(3e-4, 0.9),
}
"""The best settings in the `tuning` experiment. All tie for OC4-PRE, which keeps its pretraining's."""


def stochastic(trial: Trial) -> Played:
    arena, random = TaskArena(trial.task, trial.episodes, trial.seed), np.random.default_rng(trial.seed)
    while not arena.is_over:
        arena.step(random.integers(len(Action), size=ROWS))
    return Played(arena.successes.tolist(), arena.steps)


def learn(trial: Trial, name: str, told: bool = False, settings: Settings | None = None) -> Played:
    """Play the trial with a baseline that learns throughout."""
    torch.manual_seed(trial.seed)
    build = LEARNERS[PRETRAINED.get(name, name)]
    learner = build(settings or TUNED[name], Reader(told), torch.device(trial.device))
    if trial.weights:
        start_from(learner.network, trial.weights)
    arena = TaskArena(trial.task, trial.episodes, trial.seed)
    wrapped: Arena = arena
    if name == "SHAPING":
        wrapped = Shaped(arena)
    elif name == ROOM_GOALS:
        wrapped = with_room_goals(arena, trial.seed)
    while not arena.is_over:
        learner.update(wrapped)
    return Played(arena.successes.tolist(), arena.steps)


METHODS: dict[str, Method] = {
    "STOCHASTIC": stochastic,
    "VANILLA-RL": partial(learn, name="VANILLA-RL"),
    "SHAPING": partial(learn, name="SHAPING"),
    "HIRO-ORI": partial(learn, name="HIRO"),
    "HIRO-INS": partial(learn, name="HIRO", told=True),
    "HIRO-PRE": partial(learn, name="HIRO-PRE", told=True),
    "OC4-ORI": partial(learn, name="OC4"),
    "OC4-INS": partial(learn, name="OC4", told=True),
    "OC4-PRE": partial(learn, name="OC4-PRE", told=True),
    ROOM_GOALS: partial(learn, name=ROOM_GOALS, told=True),
    "FLAT": agents.flat,
    "LCN-SEN paper": partial(agents.lcn_sen, recipe="paper"),
    "LCN-SEN paper, guided": partial(agents.lcn_sen, recipe="paper", ablation="guided"),
    "LCN-SEN default": agents.lcn_sen,
}
ONLY_ON = {ROOM_GOALS: "three-room", "LCN-SEN paper, guided": "random-nine-room"}
"""Alternative readings of the paper, each with the one task on which our main reading disagrees with it."""
PRETRAINED = {"HIRO-PRE": "HIRO", "OC4-PRE": "OC4", ROOM_GOALS: "OC4", "OC4-PRE lenient": LENIENT}
"""The learner whose one-room weights each starts from."""
UNCHANGING = {
    "STOCHASTIC": None,
    "FLAT": "default",
    "LCN-SEN paper": "paper",
    "LCN-SEN paper, guided": "paper",
    "LCN-SEN default": "default",
}
"""The rows that learn nothing, with the recipe whose shipped weights each uses."""


def find_method(name: str) -> Method:
    """A row of the table, or a researcher's own as `module:function`."""
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise InputError(f"{name!r} is neither module:function nor one of {', '.join(METHODS)}")
    try:
        method: Method = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == re.split("[.:]", name)[0]
        advice = ". Its folder must be on PYTHONPATH." if is_absent else ""
        raise InputError(f"{name}: {error}{advice}") from None
    return method
