"""Trains SEN from reward on the one-room tasks, with one-epoch PPO or with the paper's A2C."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lcn_sen.devices import has_fast_bfloat16
from lcn_sen.muon import Muon
from lcn_sen.practice import PracticeFactory, Verdict
from lcn_sen.seeding import Stream, derive
from lcn_sen.sen import odometry
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.level_pool import LevelPool
from lcn_sen.sen.networks import build_network

CLIP = 0.2
VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 0.5


class Rollout(NamedTuple):
    """Each field is `[time, envs, ...]`."""

    views: Tensor
    subgoals: Tensor
    odometers: Tensor
    continues: Tensor
    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    verdicts: Tensor


class SenLearner:
    """Implements `lcn_sen.training.Learner`."""

    def __init__(self, config: SenConfig, practice: PracticeFactory, seed: int, device: torch.device) -> None:
        torch.manual_seed(seed)
        self.config, self.seed, self.device = config, seed, device
        self.network = build_network(config).to(device)
        self.optimizers = self._build_optimizers()
        self.experience_per_update = config.envs * config.horizon
        self.total_updates = -(-config.frames // self.experience_per_update)
        self._practice = practice(config.envs, config.randomization, config.strict, config.skills)

    def _build_optimizers(self) -> list[torch.optim.Optimizer]:
        parameters, rate = list(self.network.parameters()), self.config.learning_rate
        if self.config.algorithm == "a2c":
            return [torch.optim.Adam(parameters, rate, fused=True)]
        is_hidden = [weights.dim() == 2 and min(weights.shape) >= 48 for weights in parameters]
        return [
            Muon([weights for weights, hidden in zip(parameters, is_hidden, strict=True) if hidden], rate),
            torch.optim.Adam(
                [weights for weights, hidden in zip(parameters, is_hidden, strict=True) if not hidden],
                rate,
                fused=True,
            ),
        ]

    def start(self, update: int) -> None:
        """Begin new episodes, different for every `update` from which training may resume."""
        envs = self.config.envs
        seed = int(derive(self.seed, Stream.TRAINING, update)[0])
        torch.manual_seed(seed)
        self._pool = LevelPool(seed, self.config.retry_share)
        self._levels, self._is_new = np.zeros(envs, np.uint64), np.ones(envs, bool)
        self._restart(np.arange(envs))
        self._memory = torch.zeros(envs, 2 * self.network.width, device=self.device)
        self._odometers = torch.zeros(envs, odometry.FIELDS, dtype=torch.long, device=self.device)
        self._continues = torch.zeros(envs, device=self.device)

    def update(self, update: int) -> dict[str, float]:
        remaining = 1 - update / self.total_updates
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = self.config.learning_rate * remaining
        first_memory = self._memory
        rollout, last_values, verdicts = self._collect()
        ended = max(1, sum(verdicts) - verdicts[Verdict.PLAYING])
        rates = {verdict.name.lower(): verdicts[verdict] / ended for verdict in list(Verdict)[1:]}

        penalty = self.config.failure_penalty * rates["success"] ** 4
        failures = rollout.verdicts > Verdict.SUCCESS
        rewards = (rollout.verdicts == Verdict.SUCCESS).float() - penalty * failures
        advantages = self._advantages(rollout, rewards, last_values)
        for envs in torch.randperm(self.config.envs, device=self.device).chunk(self.config.minibatches):
            part = Rollout(*(field[:, envs] for field in rollout))
            losses = self._descend(part, advantages[:, envs], first_memory[envs], remaining)
        return rates | losses | {"episode_steps": sum(verdicts) / ended}

    def _restart(self, rows: NDArray[np.intp]) -> None:
        self._levels[rows], self._is_new[rows] = self._pool.draw(len(rows))
        self._practice.reset(self._levels[rows], rows)

    def _observe(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        views = torch.from_numpy(self._practice.views()).to(self.device)
        subgoals = torch.from_numpy(self._practice.subgoals()).to(self.device)
        return views, subgoals, self._odometers, self._continues

    def _unroll(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        is_fast = self.config.algorithm == "ppo" and has_fast_bfloat16(self.device)
        with torch.autocast("cpu", torch.bfloat16, enabled=is_fast):
            outputs: tuple[Tensor, Tensor, Tensor] = self.network(*inputs)
        return outputs

    def _forward(self, inputs: tuple[Tensor, Tensor, Tensor, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        views, subgoals, odometers, continues = (field.unsqueeze(0) for field in inputs)
        logits, values, memory = self._unroll(views, subgoals, odometers, self._memory, continues)
        return logits[0], values[0], memory

    @torch.no_grad()
    def _collect(self) -> tuple[Rollout, Tensor, list[int]]:
        """Return the steps, the values after them, and how often each verdict fell on new levels."""
        steps = []
        tally = np.zeros(len(Verdict), np.int64)
        for _ in range(self.config.horizon):
            inputs = self._observe()
            logits, values, self._memory = self._forward(inputs)
            log_policy = logits.log_softmax(1)
            actions = torch.multinomial(log_policy.exp(), 1)
            verdicts = self._practice.step(actions[:, 0].cpu().numpy())
            tally += np.bincount(verdicts[self._is_new], minlength=len(Verdict))
            self._pool.add_failures(self._levels[(verdicts > Verdict.SUCCESS) & self._is_new])
            self._restart(np.flatnonzero(verdicts))
            judged = torch.from_numpy(verdicts).to(self.device)
            steps.append((*inputs, actions, log_policy.gather(1, actions)[:, 0], values, judged))
            self._continues = (judged == Verdict.PLAYING).float()
            self._odometers = (
                odometry.advance(self._odometers, actions[:, 0]) * (judged == Verdict.PLAYING)[:, None]
            )
        _, last_values, _ = self._forward(self._observe())
        return (
            Rollout(*(torch.stack(field) for field in zip(*steps, strict=True))),
            last_values,
            tally.tolist(),
        )

    def _advantages(self, rollout: Rollout, rewards: Tensor, last_values: Tensor) -> Tensor:
        discounts = self.config.discount * (rollout.verdicts == Verdict.PLAYING)
        next_values = torch.cat([rollout.values[1:], last_values.unsqueeze(0)])
        advantages = rewards + discounts * next_values - rollout.values
        for time in reversed(range(len(advantages) - 1)):
            advantages[time] += self.config.gae_lambda * discounts[time] * advantages[time + 1]
        return advantages

    def _descend(
        self, part: Rollout, advantages: Tensor, memory: Tensor, remaining: float
    ) -> dict[str, float]:
        logits, values, _ = self._unroll(part.views, part.subgoals, part.odometers, memory, part.continues)
        log_policy = logits.log_softmax(2)
        log_probabilities = log_policy.gather(2, part.actions)[..., 0]
        value_loss = (values - (part.values + advantages)).square().mean()
        entropy = -(log_policy.exp() * log_policy).sum(2).mean()
        if self.config.algorithm == "a2c":
            policy_loss = -(log_probabilities * advantages).mean()
        else:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            ratio = (log_probabilities - part.log_probabilities).exp()
            policy_loss = -torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
        loss = policy_loss + VALUE_WEIGHT * value_loss - self.config.entropy_bonus * remaining * entropy
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        for optimizer in self.optimizers:
            optimizer.step()
        return {"value_loss": value_loss.item(), "entropy": entropy.item()}
