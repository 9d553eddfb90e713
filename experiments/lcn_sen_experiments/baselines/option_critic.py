"""Option-Critic (Bacon et al., 2017), with n-step returns over a batch as in Harb et al. (2018)."""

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

OPTIONS = 4
EPSILON = 0.1
TERMINATION_MARGIN = 0.01
"""Without it, options shrink to single steps."""

_EVERY_ROW = torch.arange(ROWS)


class OptionCritic:
    """Each option has a policy, a value and a chance of ending."""

    def __init__(self, settings: Settings, told: bool) -> None:
        self._settings = settings
        self._policy, self._reader = Recurrent(OPTIONS * (len(Action) + 2)), Reader(told)
        self.network = nn.ModuleDict({"policy": self._policy, "reader": self._reader})
        self._descent = Descent(self.network, settings.learning_rate)
        self._memory = torch.zeros(2, ROWS, WIDTH)
        self._options, self._continues = (
            torch.zeros(ROWS, dtype=torch.long),
            torch.zeros(ROWS, dtype=torch.bool),
        )

    def update(self, arena: Arena, pace: float = 1.0) -> None:
        self._descent.step(self._play(arena, pace), pace)

    @fast()
    def _play(self, arena: Arena, pace: float) -> Tensor:
        def look(memory: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
            """Every option's logits and value, and the present option's chance of ending."""
            views, counts, sentences = map(torch.from_numpy, arena.observe())
            outputs, memory = self._policy(table, views, counts, meanings[sentences], memory)
            options = outputs.view(ROWS, OPTIONS, -1)
            return options[..., 2:], options[..., 0], options[_EVERY_ROW, self._options, 1].sigmoid(), memory

        table, meanings = self._policy.eyes.table(), self._reader()
        memory, steps, termination_losses = self._memory, [], []
        for _ in range(HORIZON):
            logits, values, ending, memory = look(memory)
            advantages = values[_EVERY_ROW, self._options] - _state_values(values) + TERMINATION_MARGIN
            termination_losses.append(ending * advantages.detach() * self._continues)
            keeps = self._continues & (torch.rand(ROWS) >= ending)
            choices = torch.where(
                torch.rand(ROWS) < EPSILON, torch.randint(OPTIONS, [ROWS]), values.argmax(1)
            )
            self._options = torch.where(keeps, self._options, choices)

            actions, log_probabilities, entropies = sample(logits[_EVERY_ROW, self._options])
            _, rewards, ended = map(torch.from_numpy, arena.step(actions.numpy()))
            self._continues, value = ~ended, values[_EVERY_ROW, self._options]
            steps.append(Transition(log_probabilities, entropies, value, rewards, self._continues))
            memory = memory * self._continues[:, None]
        self._memory = memory.detach()
        with torch.no_grad():
            _, values, ending, _ = look(memory)
            on_arrival = values[_EVERY_ROW, self._options].lerp(_state_values(values), ending)
        return (
            actor_critic_loss(steps, on_arrival, self._settings, pace)
            + torch.stack(termination_losses).mean()
        )


def _state_values(option_values: Tensor) -> Tensor:
    """Under the epsilon-greedy choice of options."""
    return option_values.amax(1).lerp(option_values.mean(1), EPSILON)
