"""Which cells make up each experiment, and how each is run."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch

from lcn_sen.runs.loop import RECIPES
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.training.devices import choose_device, set_threads
from lcn_sen_env import load_task
from lcn_sen_experiments.provenance import COMMIT
from lcn_sen_experiments.reproduction import agents, embeddings, one_room, paths, tuning
from lcn_sen_experiments.reproduction.cells import Cell, Figures, Job, Product
from lcn_sen_experiments.reproduction.methods import (
    LENIENT,
    METHODS,
    ONLY_ON,
    PRETRAINED,
    UNCHANGING,
    find_method,
)
from lcn_sen_experiments.reproduction.published import TEST_EPISODES
from lcn_sen_experiments.reproduction.trials import Method, Trial, score
from lcn_sen_experiments.shipped import versions

ONE_ROOM, EVERY_VERB = "one-room", "one-room, every verb"
TUNING_SEED, PRETRAINING_SEED = 70, 1001


class Scale(NamedTuple):
    episodes: dict[str, int]
    most_seeds: int
    curve_frames: int
    element_frames: int
    tuning_episodes: int
    samples: int
    levels: int


FULL = Scale(TEST_EPISODES, 5, SEN_RECIPES["paper"].frames, 5_000_000, 15_000, 1200, 200)
QUICK = Scale({"three-room": 128}, 1, 50_000, 16_000, 128, 240, 5)


def jobs(scale: Scale, own_methods: Sequence[str] = ()) -> Iterator[Job]:
    """Yield every experiment's jobs. Pretraining and tuning use seeds that no test does."""

    def seeds(count: int, first: int = 0) -> range:
        return range(first, first + min(count, scale.most_seeds))

    curves = {
        name: Cell("curves", name, ONE_ROOM, PRETRAINING_SEED, scale.curve_frames)
        for name in ("HIRO", "OC4", LENIENT, "SEN")
    }
    pretraining = {method: curves[learner] for method, learner in PRETRAINED.items()}
    yield from map(Job, curves.values())
    for method, (learner, _) in tuning.CANDIDATES.items():
        for task in tuning.TASKS_OF[learner]:
            episodes = scale.episodes[task] if learner in PRETRAINED else scale.tuning_episodes
            yield Job(Cell("tuning", method, task, TUNING_SEED, episodes), pretraining.get(learner))
    yield from (Job(Cell("paths", "search", task, 0, scale.levels)) for task in scale.episodes)
    for method in (*METHODS, *own_methods):
        for task, episodes in scale.episodes.items():
            if ONLY_ON.get(method, task) != task:
                continue
            count = 1 if "nine" in task else 3
            if method == "STOCHASTIC" or method.startswith("LCN-SEN"):
                count = 5
            for seed in seeds(count):
                yield Job(Cell("table", method, task, seed, episodes), pretraining.get(method))
    for method in embeddings.NETWORKS:
        yield from (Job(Cell("embeddings", method, ONE_ROOM, seed, scale.samples)) for seed in seeds(3))
    for seed in seeds(3):
        for task, episodes in scale.episodes.items():
            # Without memory every episode is explored, which on nine rooms is too slow for more seeds.
            methods = (
                name for name in agents.ABLATIONS if not (name == "no memory" and "nine" in task and seed)
            )
            yield from (Job(Cell("parts", method, task, seed, episodes)) for method in methods)
    for seed in seeds(3, PRETRAINING_SEED):
        for method in one_room.FIXED:
            yield Job(Cell("elements", method, EVERY_VERB, seed, scale.element_frames))


def run_cell(cell: Cell, weights: bytes | None, device: str = "cpu") -> Product:
    """Run one cell. Only the methods that learn use `device`."""
    set_threads(1)
    # A learner that is never rewarded has vanishing gradients, on which a CPU is several times slower.
    torch.set_flush_denormal(True)
    began, device = time.process_time(), choose_device(device).type if _learns(cell) else "cpu"
    if cell.experiment == "tuning":
        product = tuning.try_settings(cell, weights, device)
    elif cell.experiment in _TRAINERS:
        product = _TRAINERS[cell.experiment](cell, device)
    elif cell.experiment in _SURVEYS:
        product = _SURVEYS[cell.experiment](cell)
    else:
        trial = Trial(load_task(cell.task), cell.budget, cell.seed, weights, device)
        product = Product(score(_method_of(cell), trial))
    notes: Figures = {"cpu_seconds": round(time.process_time() - began), "device": device, "commit": COMMIT}
    if used := shipped_weights(cell):
        notes["weights"] = used
    return product._replace(figures=product.figures | notes)


def shipped_weights(cell: Cell) -> dict[str, str]:
    """The version of each shipped network that the cell uses. New weights for any other leave it valid."""
    if cell.experiment == "embeddings":
        return versions(cell.method, ["sen"]) if cell.method in RECIPES else {}
    if cell.experiment == "elements":
        return versions("default", ["lcn"])  # It trains a SEN of its own.
    if cell.method == "FLAT":
        return versions("default", ["sen"])
    recipe = "default" if cell.experiment == "parts" else UNCHANGING.get(cell.method)
    return versions(recipe) if recipe else {}


def _learns(cell: Cell) -> bool:
    return (
        cell.method not in UNCHANGING
        if cell.experiment == "table"
        else cell.experiment in ("tuning", *_TRAINERS)
    )


def _method_of(cell: Cell) -> Method:
    if cell.experiment == "parts":
        return partial(agents.lcn_sen, ablation=cell.method)
    return find_method(cell.method)


_TRAINERS = {"curves": one_room.learning_curve, "elements": one_room.with_elements_fixed}
_SURVEYS = {"paths": paths.shortest_paths, "embeddings": embeddings.probe}
