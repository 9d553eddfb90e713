"""What training SEN and LCN share: the loop, TensorBoard logs, checkpoints and resuming."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Protocol

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from lcn_sen.errors import InputError
from lcn_sen.skills.abilities import Abilities
from lcn_sen.training.weights import Card, arrays_of, read_weights, restore, write_weights

CHECKPOINT_SECONDS = 30
LARGE_TENSOR = 500_000
"""One with more numbers, such as LCN's word vectors, is saved in half precision once training has ended."""
_OPTIMIZER = "optimizer"


class Learner(Protocol):
    abilities: Abilities
    total_updates: int
    experience_per_update: int
    optimizers: list[torch.optim.Optimizer]

    @property
    def config(self) -> BaseModel: ...

    @property
    def network(self) -> nn.Module: ...

    def start(self, update: int) -> None:
        """Get ready to continue from `update`."""

    def update(self, update: int) -> dict[str, float]:
        """Gather experience, learn from it, and return figures to log, `success` among them."""

    def close(self) -> None:
        """End any process that `start` began."""


def train(
    learner: Learner,
    card: Card,
    folder: Path,
    *,
    resume: bool = False,
    report: Callable[[int, dict[str, float]], None] = lambda done, figures: None,
) -> Path:
    """Train to the end and return the weights file, `folder/<model>.safetensors`.

    A checkpoint is saved every 30 seconds, and Ctrl-C loses no more than that.
    """
    card, checkpoint = card.declaring(learner.abilities), checkpoint_in(folder, card.model)
    weights = folder / f"{card.model}.safetensors"
    if resume:
        first = _resume(learner, card, checkpoint)
    elif checkpoint.exists() or weights.exists():
        raise InputError(f"{folder} already holds a training run: pass --resume, or choose another --out")
    else:
        first = 0
    learner.start(first)
    saved_at = -float(CHECKPOINT_SECONDS)
    with closing(learner), SummaryWriter(folder / "tensorboard" / card.model) as log:
        for update in range(first, learner.total_updates):
            figures = learner.update(update)
            done = update + 1
            for name, value in figures.items():
                log.add_scalar(f"{card.model}/{name}", value, done * learner.experience_per_update)
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS or done == learner.total_updates:
                write_weights(
                    checkpoint, card.model_copy(update={"updates": done}), arrays_of(_snapshot(learner))
                )
                saved_at = time.monotonic()
            report(done, figures)
    finished = card.model_copy(update={"updates": learner.total_updates})
    tensors = learner.network.state_dict()
    large = {name: tensor.half() for name, tensor in tensors.items() if tensor.numel() > LARGE_TENSOR}
    write_weights(weights, finished, arrays_of(tensors | large))
    return weights


def checkpoint_in(folder: Path, model: str) -> Path:
    return folder / f"{model}.checkpoint.safetensors"


def _snapshot(learner: Learner) -> dict[str, Tensor]:
    return learner.network.state_dict() | {
        f"{_OPTIMIZER}/{number}/{parameter}/{name}": value
        for number, optimizer in enumerate(learner.optimizers)
        for parameter, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }


def _resume(learner: Learner, card: Card, checkpoint: Path) -> int:
    if not checkpoint.exists():
        raise InputError(f"{checkpoint}: no such file, so there is nothing to resume; leave out --resume")
    saved, tensors = read_weights(checkpoint, card.model)
    # Through the model, so that a setting added since then has its default.
    config = saved.settings(type(learner.config), checkpoint).model_dump()
    ours, theirs = learner.config.model_dump() | {"seed": card.seed}, config | {"seed": saved.seed}
    if changes := [f"{name} was {theirs.get(name)}" for name in ours if ours[name] != theirs.get(name)]:
        raise InputError(f"{checkpoint}: cannot resume with other settings: {', '.join(changes)}")
    states: list[dict[int, dict[str, Tensor]]] = [{} for _ in learner.optimizers]
    for key in [key for key in tensors if key.startswith(_OPTIMIZER)]:
        _, number, parameter, name = key.split("/")
        states[int(number)].setdefault(int(parameter), {})[name] = torch.tensor(tensors.pop(key))
    restore(learner.network, tensors, checkpoint)
    for optimizer, state in zip(learner.optimizers, states, strict=True):
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return saved.updates
