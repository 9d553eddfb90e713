"""A2C (Mnih et al., 2016): the learner of VANILLA-RL, SHAPING and HIRO's worker, and Option-Critic's base."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lcn_sen.sen.learner import MAX_GRADIENT_NORM, VALUE_WEIGHT, adam, sample
from lcn_sen.training.cuda_graphs import Graphed
from lcn_sen.training.descent import descend
from lcn_sen.vocabulary import Action
from lcn_sen_experiments.reproduction.baselines.arenas import ROWS, SENTENCES, Arena
from lcn_sen_experiments.reproduction.baselines.learning import ENTROPY_BONUS, HORIZON, Settings, fast
from lcn_sen_experiments.reproduction.baselines.networks import CONTEXT, WIDTH, Recurrent, look_up


class Rollout(NamedTuple):
    """Each field is `[time, rows, ...]`. `continues` also covers the sight after the last action."""

    choices: Tensor
    """The action, and whatever else the learner chose."""
    rewards: Tensor
    continues: Tensor
    """False where an episode begins."""


class ActorCritic:
    """`contexts` gives a vector for each of `SENTENCES`."""

    OUTPUTS = 1 + len(Action)

    def __init__(self, settings: Settings, contexts: nn.Module, device: torch.device) -> None:
        self._discount, self._device = settings.discount, device
        self.policy, self.contexts = Recurrent(self.OUTPUTS), contexts
        self.network = nn.ModuleDict({"policy": self.policy, "contexts": contexts}).to(device)
        self._adam, self._rate = adam(list(self.network.parameters())), settings.learning_rate
        self._memory, self._first_memory = torch.zeros(2, 2, ROWS, WIDTH, device=device)
        self._table = self.policy.eyes.table().detach()
        self._meanings = torch.zeros(len(SENTENCES), CONTEXT, device=device)
        self._continues = np.zeros(ROWS, bool)
        self._graphed_begin, self._graphed_act = Graphed(self._begin, device), Graphed(self._act, device)
        self._graphed_learn = Graphed(self._learn, device)

    def update(self, arena: Arena, pace: float = 1.0) -> None:
        self._graphed_begin()
        sights, choices, rewards, continues = [arena.observe()], [], [], [self._continues]
        for _ in range(HORIZON):
            choices.append(self._graphed_act(*sights[-1], continues[-1])[0].cpu().numpy())
            step = arena.step(choices[-1][:, 0].copy())
            sights.append(arena.observe())
            rewards.append(step.rewards)
            continues.append(~step.ended)
        self._continues = continues[-1]
        self._graphed_learn(pace, *map(np.stack, (*zip(*sights, strict=True), choices, rewards, continues)))

    def _choose(self, outputs: Tensor, continues: Tensor) -> Tensor:
        return sample(outputs[:, 1:])[:, None]

    def _loss(self, outputs: Tensor, rollout: Rollout, pace: Tensor) -> Tensor:
        return self._actor_critic_loss(outputs[:-1], outputs[-1, :, 0], rollout, pace)

    def _actor_critic_loss(self, outputs: Tensor, last: Tensor, rollout: Rollout, pace: Tensor) -> Tensor:
        """`outputs` are a value and the logits. The n-step returns end on the values `last`."""
        returns, discounts = [last.detach()], self._discount * rollout.continues[1:]
        for time in reversed(range(HORIZON)):
            returns.append(torch.addcmul(rollout.rewards[time], discounts[time], returns[-1]))
        advantages = torch.stack(returns[:0:-1]) - outputs[..., 0]
        log_policy = outputs[..., 1:].log_softmax(2)
        entropies = -(log_policy.exp() * log_policy).sum(2)
        taken = log_policy.gather(2, rollout.choices[..., :1])[..., 0]
        gain = taken * advantages.detach() + pace * ENTROPY_BONUS * entropies
        return (VALUE_WEIGHT * advantages.square() - gain).mean()

    @torch.no_grad()
    def _begin(self) -> None:
        self._first_memory.copy_(self._memory)
        self._table.copy_(self.policy.eyes.table())
        self._meanings.copy_(self.contexts())

    @torch.no_grad()
    def _act(self, views: Tensor, counts: Tensor, sentences: Tensor, continues: Tensor) -> tuple[Tensor]:
        with fast(self._device):
            features = self.policy.eyes(self._table, views, counts)
            memory = self.policy.remember(features, self._memory * continues[:, None])
            outputs = self.policy.head(memory[0], self._meanings[sentences])
        self._memory[0], self._memory[1] = memory
        return (self._choose(outputs, continues),)

    def _learn(self, pace: Tensor, views: Tensor, counts: Tensor, sentences: Tensor, *fields: Tensor) -> None:
        rollout = Rollout(*fields)
        with fast(self._device):
            hidden = self.policy.unroll(views, counts, self._first_memory, rollout.continues)
            outputs = self.policy.head(hidden, look_up(self.contexts(), sentences))
        loss = self._loss(outputs, rollout, pace)
        descend(loss, self.network, [self._adam], self._rate * pace, MAX_GRADIENT_NORM)
