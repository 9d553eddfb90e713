"""A2C (Mnih et al., 2016), the learner of VANILLA-RL and SHAPING."""

import torch
from torch import Tensor, nn

from lcn_sen.vocabulary import Action
from lcn_sen_experiments.baselines.arenas import ROWS, Arena
from lcn_sen_experiments.baselines.learning import (
    HORIZON,
    Descent,
    Settings,
    Transition,
    actor_critic_loss,
    fast,
    sample,
)
from lcn_sen_experiments.baselines.networks import WIDTH, Reader, Recurrent


class ActorCritic:
    def __init__(self, settings: Settings, told: bool) -> None:
        self._settings = settings
        self._policy, self._reader = Recurrent(len(Action) + 1), Reader(told)
        self.network = nn.ModuleDict({"policy": self._policy, "reader": self._reader})
        self._descent = Descent(self.network, settings.learning_rate)
        self._memory = torch.zeros(2, ROWS, WIDTH)

    def update(self, arena: Arena, pace: float = 1.0) -> None:
        self._descent.step(self._play(arena, pace), pace)

    @fast()
    def _play(self, arena: Arena, pace: float) -> Tensor:
        def look(memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            views, counts, sentences = map(torch.from_numpy, arena.observe())
            outputs, memory = self._policy(table, views, counts, meanings[sentences], memory)
            return outputs[:, :-1], outputs[:, -1], memory

        table, meanings = self._policy.eyes.table(), self._reader()
        memory, steps = self._memory, []
        for _ in range(HORIZON):
            logits, values, memory = look(memory)
            actions, log_probabilities, entropies = sample(logits)
            _, rewards, ended = map(torch.from_numpy, arena.step(actions.numpy()))
            steps.append(Transition(log_probabilities, entropies, values, rewards, ~ended))
            memory = memory * ~ended[:, None]
        self._memory = memory.detach()
        with torch.no_grad():
            _, last, _ = look(memory)
        return actor_critic_loss(steps, last, self._settings, pace)
