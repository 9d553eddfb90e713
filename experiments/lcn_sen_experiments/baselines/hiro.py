"""HIRO (Nachum et al., 2018) for discrete actions.

A manager names a state to reach, and a worker is paid for reaching it. The states are those that change
the abstract observation: holding one of the 18 objects, or being through one of the six doors. The manager
learns off-policy from segments whose goals are relabelled to fit the worker as it is now.
"""

from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcn_sen.loop.monitor import Monitor, Tried
from lcn_sen.vocabulary import OBJECT_INDEX, OBJECTS, Action
from lcn_sen_experiments.baselines.arenas import ROWS, Arena, Sight, Step
from lcn_sen_experiments.baselines.learning import (
    HORIZON,
    Descent,
    Settings,
    Transition,
    actor_critic_loss,
    fast,
    sample,
)
from lcn_sen_experiments.baselines.networks import CONTEXT, WIDTH, Eyes, Head, Reader, Recurrent
from lcn_sen_experiments.baselines.segments import LONGEST, Replay, Segments

BATCH, RANDOM_CANDIDATES = 64, 8
MANAGER_DISCOUNT, TARGET_RATE = 0.9, 0.01
TEMPERATURE = 0.02
"""Of the manager's choice, which is so uniform while its values are flat."""

_EVERY_ROW = np.arange(ROWS)
_ABSENT = -1e4


class Manager(nn.Module):
    def __init__(self, told: bool) -> None:
        super().__init__()
        self.eyes, self.reader, self.head = Eyes(), Reader(told), Head(len(OBJECTS))

    def lookups(self) -> tuple[Tensor, Tensor]:
        return self.eyes.table(), self.reader()

    def forward(self, lookups: tuple[Tensor, Tensor], sight: Sight) -> Tensor:
        """Each goal's value. It chooses among the things in the room, as LCN does."""
        views, counts, sentences = map(torch.from_numpy, sight)
        values: Tensor = self.head(self.eyes(lookups[0], views, counts), lookups[1][sentences])
        return values.masked_fill(~_available(counts), _ABSENT)


class Worker(Recurrent):
    def __init__(self) -> None:
        super().__init__(len(Action) + 1)
        self.goals = nn.Parameter(torch.randn(len(OBJECTS), CONTEXT))

    @torch.no_grad()
    @fast()
    def relabel(self, segments: Segments) -> Tensor:
        """Of the given goal, the one reached and eight more, that under which the actions are likeliest."""
        views, counts, actions, lengths, _, goals, reached, *_ = map(torch.from_numpy, segments)
        others = torch.multinomial(_available(counts[:, 0]).float(), RANDOM_CANDIDATES, replacement=True)
        candidates = torch.column_stack([goals, reached, others])
        memory, history = torch.zeros(2, len(goals), WIDTH), []
        for features in self.eyes(self.eyes.table(), views[:, :LONGEST], counts[:, :LONGEST]).unbind(1):
            memory = self.remember(features, memory)
            history.append(memory[0])
        logits = self.head(torch.stack(history, 1)[:, None], self.goals[candidates][:, :, None])[..., :-1]
        taken = logits.log_softmax(3).take_along_dim(actions[:, None, :, None], 3)[..., 0]
        likelihoods = (taken * (torch.arange(LONGEST) < lengths[:, None, None])).sum(2)
        return candidates.gather(1, likelihoods.argmax(1, keepdim=True))[:, 0]


class Hiro:
    def __init__(self, settings: Settings, told: bool) -> None:
        self._settings = settings
        self._worker, self._manager = Worker(), Manager(told)
        self._target = deepcopy(self._manager).requires_grad_(False)
        self.network = nn.ModuleDict(
            {"worker": self._worker, "manager": self._manager, "target": self._target}
        )
        self._worker_descent = Descent(self._worker, settings.learning_rate)
        self._manager_descent = Descent(self._manager, settings.learning_rate)
        self._memory, self._monitor = torch.zeros(2, ROWS, WIDTH), Monitor(ROWS)
        self._open, self._replay = Segments.blank(ROWS), Replay()

    def update(self, arena: Arena, pace: float = 1.0) -> None:
        lookups = self._manager.lookups()
        self._worker_descent.step(self._play(arena, lookups, pace), pace)
        if self._replay.added >= BATCH:
            segments = self._replay.take(torch.rand(BATCH).numpy())
            self._manager_descent.step(self._manager_loss(lookups, segments), pace)
            for slow, quick in zip(self._target.parameters(), self._manager.parameters(), strict=True):
                slow.lerp_(quick.detach(), TARGET_RATE)

    @fast()
    def _play(self, arena: Arena, lookups: tuple[Tensor, Tensor], pace: float) -> Tensor:
        def look(memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            views, counts, _ = map(torch.from_numpy, sight)
            goals = self._worker.goals[torch.tensor(self._open.goals)]
            outputs, memory = self._worker(table, views, counts, goals, memory)
            return outputs[:, :-1], outputs[:, -1], memory

        table = self._worker.eyes.table()
        memory, sight, steps = self._memory, arena.observe(), []
        for _ in range(HORIZON):
            self._begin_segments(lookups, sight)
            logits, values, memory = look(memory)
            actions, log_probabilities, entropies = sample(logits)
            step = arena.step(actions.numpy())
            before, sight = sight, arena.observe()
            rewards, continues = map(torch.from_numpy, self._record(before, actions.numpy(), step, sight))
            steps.append(Transition(log_probabilities, entropies, values, rewards, continues))
            memory = memory * continues[:, None]
        self._memory = memory.detach()
        with torch.no_grad():
            _, last, _ = look(memory)
        return actor_critic_loss(steps, last, self._settings, pace)

    @torch.no_grad()
    def _begin_segments(self, lookups: tuple[Tensor, Tensor], sight: Sight) -> None:
        segments = self._open
        if len(rows := np.flatnonzero(segments.lengths == 0)):
            values = self._manager(lookups, Sight._make(field[rows] for field in sight))
            segments.goals[rows] = segments.reached[rows] = sample(values / TEMPERATURE)[0].numpy()
            segments.views[rows, 0], segments.counts[rows, 0] = sight.views[rows], sight.counts[rows]
            segments.sentences[rows], segments.rewards[rows] = sight.sentences[rows], 0

    def _record(
        self, before: Sight, actions: NDArray[np.int64], step: Step, after: Sight
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return the worker's rewards, and which segments go on."""
        segments, has_arrived = self._open, np.zeros(ROWS, bool)
        for row, event in self._monitor.events(before.views, actions, step.views):
            if not isinstance(event, Tried):
                segments.reached[row] = OBJECT_INDEX[event.thing]
                has_arrived[row] = segments.reached[row] == segments.goals[row]
        self._monitor.restart(step.ended)
        segments.actions[_EVERY_ROW, segments.lengths] = actions
        segments.lengths[:] += 1
        segments.views[_EVERY_ROW, segments.lengths] = after.views
        segments.counts[_EVERY_ROW, segments.lengths] = after.counts
        segments.rewards[:] += step.rewards
        segments.ended[:] = step.ended
        is_over = has_arrived | step.ended | (segments.lengths == LONGEST)
        self._replay.add(segments, np.flatnonzero(is_over))
        segments.lengths[is_over] = 0
        return has_arrived.astype(np.float32), ~is_over

    def _manager_loss(self, lookups: tuple[Tensor, Tensor], segments: Segments) -> Tensor:
        """Double DQN, which stands in for HIRO's TD3."""
        first, last = (
            Sight(
                segments.views[np.arange(BATCH), at],
                segments.counts[np.arange(BATCH), at],
                segments.sentences,
            )
            for at in (np.zeros(BATCH, np.int64), segments.lengths)
        )
        with torch.no_grad():
            best = self._manager(lookups, last).argmax(1, keepdim=True)
            later = self._target(self._target.lookups(), last).gather(1, best)[:, 0]
            returns = torch.from_numpy(segments.rewards) + MANAGER_DISCOUNT * later * torch.from_numpy(
                ~segments.ended
            )
        values = self._manager(lookups, first).gather(1, self._worker.relabel(segments)[:, None])[:, 0]
        # The goal reached may be a thing of the next room, which the manager could not have named.
        errors: Tensor = (values - returns) * (values > _ABSENT)
        return errors.square().mean()


def _available(counts: Tensor) -> Tensor:
    """In an empty room, every goal is."""
    return (counts > 0) | (counts.sum(1, keepdim=True) == 0)
