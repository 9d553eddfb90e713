"""Training on the one-room tasks: the learning curves, and SEN with elements left unrandomized."""

from statistics import fmean

import numpy as np
import torch

from lcn_sen import Sen
from lcn_sen.practice import PAPER_ELEMENTS, Randomization
from lcn_sen.sen.config import SEN_RECIPES, SenConfig
from lcn_sen.sen.evaluation import evaluate_sen
from lcn_sen.sen.learner import SenLearner
from lcn_sen_env import load_task
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.tasks.task_file import BUILT_IN
from lcn_sen_experiments.reproduction import agents
from lcn_sen_experiments.reproduction.baselines.arenas import ROWS, RoomArena
from lcn_sen_experiments.reproduction.baselines.learning import HORIZON, ONE_ROOM_SETTINGS
from lcn_sen_experiments.reproduction.baselines.networks import Reader
from lcn_sen_experiments.reproduction.cells import Cell, Product
from lcn_sen_experiments.reproduction.methods import LEARNERS, LENIENT
from lcn_sen_experiments.reproduction.pretraining import weights_of
from lcn_sen_experiments.reproduction.trials import Trial

CURVE_POINTS = 40
FIXED = {
    "nothing": (),
    **{element: (element,) for element in PAPER_ELEMENTS},
    "everything": PAPER_ELEMENTS,
}
FRAMES_PER_TEST_ROOM, FRAMES_PER_TEST_EPISODE = 1000, 50_000


def learning_curve(cell: Cell, device: str) -> Product:
    if cell.method == "SEN":
        _, rates = _train_sen(
            SEN_RECIPES["paper"].model_copy(update={"frames": cell.budget}), cell.seed, device
        )
        return Product({"curve": _thinned(rates)})
    torch.manual_seed(cell.seed)
    learner = LEARNERS[cell.method](ONE_ROOM_SETTINGS, Reader(told=True), torch.device(device))
    arena = RoomArena(cell.seed, strict=cell.method != LENIENT)
    updates, rates = -(-cell.budget // (ROWS * HORIZON)), []
    for update in range(updates):
        ended, successes = arena.ended, arena.successes
        learner.update(arena, pace=1 - update / updates)
        rates.append((arena.successes - successes) / max(1, arena.ended - ended))
    return Product({"curve": _thinned(rates)}, weights_of(learner.network))


def with_elements_fixed(cell: Cell, device: str) -> Product:
    """A small default SEN learns every verb. It is tested on the paper's 24 subgoals, fully randomized."""
    randomization = Randomization(**dict.fromkeys(FIXED[cell.method], False))
    config = SenConfig(skills="all", frames=cell.budget, randomization=randomization)
    sen, rates = _train_sen(config, cell.seed, device)
    rooms, episodes = (-(-cell.budget // cost) for cost in (FRAMES_PER_TEST_ROOM, FRAMES_PER_TEST_EPISODE))
    figures = {
        "own_rooms": _thinned(rates)[-1],
        "unseen_rooms": evaluate_sen(sen, OneRoom, rooms, cell.seed).success,
    }
    for name in BUILT_IN:
        figures[name] = fmean(agents.lcn_sen(Trial(load_task(name), episodes, cell.seed), sen=sen).successes)
    return Product(figures)


def _train_sen(config: SenConfig, seed: int, device: str) -> tuple[Sen, list[float]]:
    learner = SenLearner(config, OneRoom, seed, torch.device(device))
    learner.start(0)
    rates = [learner.update(update)["success"] for update in range(learner.total_updates)]
    return Sen(learner.network, skills=config.skills), rates


def _thinned(rates: list[float]) -> list[float]:
    return [round(float(part.mean()), 4) for part in np.array_split(rates, min(CURVE_POINTS, len(rates)))]
