"""What the baselines' learners have in common."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from lcn_sen.devices import has_fast_bfloat16
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.sen.learner import MAX_GRADIENT_NORM, VALUE_WEIGHT
from lcn_sen_experiments.baselines.arenas import Arena

HORIZON = 8


class Settings(NamedTuple):
    learning_rate: float
    discount: float
    entropy_bonus: float


ONE_ROOM_SETTINGS = Settings(*(getattr(SEN_RECIPES["paper"], name) for name in Settings._fields))


@contextmanager
def fast() -> Iterator[None]:
    with torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16(torch.device("cpu"))):
        yield


class Learner(Protocol):
    network: nn.ModuleDict

    def update(self, arena: Arena, pace: float = 1.0) -> None:
        """Take `HORIZON` steps and learn from them. `pace` scales the learning rate and entropy bonus."""


class Transition(NamedTuple):
    """One step of every row."""

    log_probabilities: Tensor
    entropies: Tensor
    values: Tensor
    rewards: Tensor
    continues: Tensor


def sample(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's action, its log probability, and the policy's entropy."""
    log_policy = logits.log_softmax(1)
    policy = log_policy.exp()
    actions = torch.multinomial(policy.detach(), 1)
    return actions[:, 0], log_policy.gather(1, actions)[:, 0], -(policy * log_policy).sum(1)


def actor_critic_loss(steps: Sequence[Transition], last: Tensor, settings: Settings, pace: float) -> Tensor:
    """With n-step returns that end on the values `last`."""
    taken = Transition(*map(torch.stack, zip(*steps, strict=True)))
    returns = [last.detach()]
    for step in reversed(steps):
        returns.append(step.rewards + settings.discount * step.continues * returns[-1])
    advantages = torch.stack(returns[:0:-1]) - taken.values
    gain = taken.log_probabilities * advantages.detach() + pace * settings.entropy_bonus * taken.entropies
    return (VALUE_WEIGHT * advantages.square() - gain).mean()


class Descent:
    def __init__(self, network: nn.Module, learning_rate: float) -> None:
        self._parameters, self._rate = list(network.parameters()), learning_rate
        self._adam = torch.optim.Adam(self._parameters, learning_rate, fused=True)

    def step(self, loss: Tensor, pace: float) -> None:
        self._adam.param_groups[0]["lr"] = self._rate * pace
        self._adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        self._adam.step()
