"""Option-Critic (Bacon et al., 2017), with n-step returns over a batch as in Harb et al. (2018)."""

import torch
from torch import Tensor, nn

from lcn_sen.sen.learner import sample
from lcn_sen.vocabulary import Action
from lcn_sen_experiments.reproduction.baselines.actor_critic import ActorCritic, Rollout
from lcn_sen_experiments.reproduction.baselines.arenas import ROWS
from lcn_sen_experiments.reproduction.baselines.learning import Settings

OPTIONS = 4
EPSILON = 0.1
TERMINATION_MARGIN = 0.01
"""Without it, options shrink to single steps."""

_ENDING, _VALUE, _LOGITS = range(3)


class OptionCritic(ActorCritic):
    """Each option has a chance of ending, a value and a policy."""

    OUTPUTS = OPTIONS * (_LOGITS + len(Action))

    def __init__(self, settings: Settings, contexts: nn.Module, device: torch.device) -> None:
        super().__init__(settings, contexts, device)
        self._options = torch.zeros(ROWS, dtype=torch.long, device=device)

    def _choose(self, outputs: Tensor, continues: Tensor) -> Tensor:
        """The action, the option that chose it, and the option before."""
        options, before = outputs.unflatten(-1, (OPTIONS, -1)), self._options.clone()
        stay, explore = torch.rand(2, ROWS, device=outputs.device)
        keeps = continues & (stay >= _of(options, before)[:, _ENDING].sigmoid())
        following = torch.where(
            explore < EPSILON, torch.randint_like(before, OPTIONS), options[..., _VALUE].argmax(1)
        )
        self._options.copy_(torch.where(keeps, before, following))
        return torch.stack([sample(_of(options, self._options)[:, _LOGITS:]), self._options, before], 1)

    def _loss(self, outputs: Tensor, rollout: Rollout, pace: Tensor) -> Tensor:
        options, (_, chosen, before) = outputs.unflatten(-1, (OPTIONS, -1)), rollout.choices.unbind(2)
        values = options[..., _VALUE].detach()
        state_values = values.amax(2).lerp(values.mean(2), EPSILON)
        arriving = _of(options, torch.cat([before, chosen[-1:]]))
        ending, kept_values = arriving[..., _ENDING].sigmoid(), arriving[..., _VALUE].detach()
        termination: Tensor = ending * (kept_values - state_values + TERMINATION_MARGIN) * rollout.continues
        last = kept_values[-1].lerp(state_values[-1], ending[-1])
        acting = _of(options[:-1], chosen)[..., _VALUE:]
        return self._actor_critic_loss(acting, last, rollout, pace) + termination[:-1].mean()


def _of(options: Tensor, which: Tensor) -> Tensor:
    return options.gather(-2, which[..., None, None].expand(*which.shape, 1, options.shape[-1])).squeeze(-2)
