"""HIRO (Nachum et al., 2018) for discrete actions.

A manager names a state to reach, and a worker is rewarded for reaching it. The states are those that change
the abstract observation: holding one of the 18 objects, or being through one of the six doors. The manager
learns off-policy from segments whose goals are relabelled to fit the worker as it is now.
"""

from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcn_sen.sen.learner import MAX_GRADIENT_NORM, adam, sample
from lcn_sen.training.cuda_graphs import Graphed
from lcn_sen.training.descent import descend
from lcn_sen.vocabulary import OBJECTS
from lcn_sen_experiments.reproduction.baselines.actor_critic import ActorCritic
from lcn_sen_experiments.reproduction.baselines.arenas import ROWS, Arena, Sight
from lcn_sen_experiments.reproduction.baselines.learning import Settings, fast
from lcn_sen_experiments.reproduction.baselines.networks import CONTEXT, WIDTH, Eyes, Head, look_up
from lcn_sen_experiments.reproduction.baselines.segments import LONGEST, WorkerArena

BATCH, RANDOM_CANDIDATES = 64, 8
MANAGER_DISCOUNT, TARGET_RATE = 0.9, 0.01

_ABSENT = -1e4


class Manager(nn.Module):
    def __init__(self, reader: nn.Module) -> None:
        super().__init__()
        self.eyes, self.reader, self.head = Eyes(), reader, Head(len(OBJECTS))

    def lookups(self) -> tuple[Tensor, Tensor]:
        return self.eyes.table(), self.reader()

    def forward(
        self, lookups: tuple[Tensor, Tensor], views: Tensor, counts: Tensor, sentences: Tensor
    ) -> Tensor:
        """Each goal's value. It chooses among the things in the room, as LCN does."""
        values: Tensor = self.head(self.eyes(lookups[0], views, counts), look_up(lookups[1], sentences))
        return values.masked_fill(~_available(counts), _ABSENT)


class Goals(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(len(OBJECTS), CONTEXT))

    def forward(self) -> Tensor:
        return self.vectors


class Hiro:
    def __init__(self, settings: Settings, reader: nn.Module, device: torch.device) -> None:
        self._device, self._temperature = device, settings.temperature
        self.worker, self._manager = ActorCritic(settings, Goals(), device), Manager(reader)
        self._target = deepcopy(self._manager).requires_grad_(False)
        parts = {"worker": self.worker.network, "manager": self._manager, "target": self._target}
        self.network = nn.ModuleDict(parts).to(device)
        self._adam, self._rate = adam(list(self._manager.parameters())), settings.learning_rate
        with torch.no_grad():
            self._table, self._meanings = self._manager.lookups()
        self._graphed_begin, self._graphed_learn = Graphed(self._begin, device), Graphed(self._learn, device)
        self._graphed_choose, self._worker_arena = Graphed(self._choose, device), WorkerArena(self._goals_for)

    def update(self, arena: Arena, pace: float = 1.0) -> None:
        self._graphed_begin()
        self.worker.update(self._worker_arena.within(arena), pace)
        if self._worker_arena.replay.added >= BATCH:
            self._graphed_learn(pace, *self._worker_arena.replay.take(torch.rand(BATCH).numpy()))

    @torch.no_grad()
    def relabel(
        self, views: Tensor, counts: Tensor, actions: Tensor, lengths: Tensor, *goals: Tensor
    ) -> Tensor:
        """Pick the goal under which the worker's actions are likeliest, among `goals` and random ones."""
        policy, device, count = self.worker.policy, self._device, len(views)
        lots = torch.rand(count, RANDOM_CANDIDATES, len(OBJECTS), device=device)
        candidates = torch.column_stack([*goals, lots.masked_fill(~_available(counts[:, :1]), -1).argmax(2)])
        views, counts, actions = (tensor[:, :LONGEST].transpose(0, 1) for tensor in (views, counts, actions))
        is_taken = torch.arange(LONGEST, device=device)[:, None] < lengths
        with fast(device):
            hidden = policy.unroll(views, counts, torch.zeros(2, count, WIDTH, device=device), is_taken)
            contexts = self.worker.contexts()[candidates]
            # A step at a time stays within a CPU's cache.
            parts = hidden[:, :, None].split(LONGEST if device.type == "cuda" else 1)
            logits = torch.cat([policy.head(part, contexts) for part in parts])[..., 1:]
        taken = logits.log_softmax(3).gather(3, actions[..., None, None].expand(*logits.shape[:3], 1))
        likelihoods = (taken[..., 0] * is_taken[..., None]).sum(0)
        return candidates.gather(1, likelihoods.argmax(1, keepdim=True))[:, 0]

    @torch.no_grad()
    def _begin(self) -> None:
        for kept, new in zip((self._table, self._meanings), self._manager.lookups(), strict=True):
            kept.copy_(new)

    def _goals_for(self, sight: Sight, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        # A CUDA graph has one size.
        asked = np.resize(rows, ROWS) if self._device.type == "cuda" else rows
        return self._graphed_choose(*(field[asked] for field in sight))[0][: len(rows)].cpu().numpy()

    @torch.no_grad()
    def _choose(self, *sight: Tensor) -> tuple[Tensor]:
        return (sample(self._manager((self._table, self._meanings), *sight) / self._temperature),)

    def _learn(self, pace: Tensor, *segments: Tensor) -> None:
        """Double DQN, which stands in for HIRO's TD3."""
        views, counts, actions, lengths, sentences, goals, reached, rewards, ended = segments
        rows, lookups = torch.arange(BATCH, device=self._device), self._manager.lookups()
        with torch.no_grad():
            last = views[rows, lengths], counts[rows, lengths], sentences
            best = self._manager(lookups, *last).argmax(1, keepdim=True)
            later = self._target(self._target.lookups(), *last).gather(1, best)[:, 0]
        goals = self.relabel(views, counts, actions, lengths, goals, reached)
        values = self._manager(lookups, views[:, 0], counts[:, 0], sentences).gather(1, goals[:, None])[:, 0]
        # The goal reached may be a thing of the next room, which the manager could not have named.
        errors = (values - rewards - MANAGER_DISCOUNT * later * ~ended) * (values > _ABSENT)
        descend(errors.square().mean(), self._manager, [self._adam], self._rate * pace, MAX_GRADIENT_NORM)
        for slow, quick in zip(self._target.parameters(), self._manager.parameters(), strict=True):
            slow.lerp_(quick.detach(), TARGET_RATE)


def _available(counts: Tensor) -> Tensor:
    """Mark the goals that are in the room, or all goals if the room is empty."""
    return (counts > 0) | (counts.sum(-1, keepdim=True) == 0)
