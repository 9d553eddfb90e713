"""Trains SEN from reward on the one-room tasks, with one-epoch PPO or with the paper's A2C."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import Parameter

from lcn_sen.observation.tiles import Bytes
from lcn_sen.practice import PracticeFactory, Verdict
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.sen import odometry
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.cpu_inference import Step, freeze
from lcn_sen.sen.level_pool import LevelPool
from lcn_sen.sen.networks import build_network
from lcn_sen.skills.abilities import ALL, PAPER, Abilities
from lcn_sen.training.cuda_graphs import Graphed
from lcn_sen.training.devices import has_fast_bfloat16
from lcn_sen.training.muon import Muon
from lcn_sen.training.weights import arrays_of
from lcn_sen.vocabulary import SLOT_SIZES

CLIP = 0.2
VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 0.5


class Rollout(NamedTuple):
    """Each field is `[time, envs, ...]`."""

    views: Tensor
    subgoals: Tensor
    situations: Tensor
    continues: Tensor
    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    verdicts: Tensor


class SenLearner:
    """Implements `lcn_sen.training.checkpoints.Learner`."""

    def __init__(
        self,
        config: SenConfig,
        practice: PracticeFactory,
        seed: int,
        device: torch.device,
        abilities: Abilities = ALL,
    ) -> None:
        torch.manual_seed(seed)
        self.config, self.seed, self.device = config, seed, device
        self.abilities = PAPER if config.skills == "paper" else abilities
        self.network = build_network(config, abilities).to(device)
        self.optimizers = self._build_optimizers()
        self.experience_per_update = config.envs * config.horizon
        self.total_updates = -(-config.frames // self.experience_per_update)
        self._practice = practice(config.envs, config.randomization, config.strict, self.abilities)
        self._memory = torch.zeros(config.envs, 2 * config.width, device=device)
        self._in_bfloat16 = config.algorithm == "ppo" and has_fast_bfloat16(device)
        self._frozen: Step | None = None
        self._graphed_act, self._graphed_learn = Graphed(self._act, device), Graphed(self._learn, device)

    def _build_optimizers(self) -> list[torch.optim.Optimizer]:
        parameters = list(self.network.parameters())
        if self.config.algorithm == "a2c":
            return [adam(parameters)]
        is_hidden = [weights.dim() == 2 and min(weights.shape) >= 48 for weights in parameters]
        return [
            Muon([weights for weights, hidden in zip(parameters, is_hidden, strict=True) if hidden]),
            adam([weights for weights, hidden in zip(parameters, is_hidden, strict=True) if not hidden]),
        ]

    def start(self, update: int) -> None:
        """Begin new episodes, different for every `update` from which training may resume."""
        envs = self.config.envs
        seed = int(derive(self.seed, Stream.TRAINING, update)[0])
        torch.manual_seed(seed)
        self._pool = LevelPool(seed, self.config.retry_share)
        self._levels, self._is_new = np.zeros(envs, np.uint64), np.ones(envs, bool)
        self._restart(np.arange(envs))
        self._odometers = np.zeros((envs, odometry.FIELDS), np.float32)
        self._continues = np.zeros(envs, bool)
        self._endings = np.zeros((2, SLOT_SIZES[0]), np.float32)

    def close(self) -> None:
        """It works in one process."""

    def update(self, update: int) -> dict[str, float]:
        first_memory = self._memory.clone()
        rollout, verdicts = self._collect()
        ended = max(1, sum(verdicts) - verdicts[Verdict.PLAYING])
        rates = {verdict.name.lower(): verdicts[verdict] / ended for verdict in list(Verdict)[1:]}
        penalties, remaining = self._penalties(rollout), 1 - update / self.total_updates
        order = torch.randperm(self.config.envs)
        value_loss, entropy = self._graphed_learn(
            order, penalties, remaining, first_memory, *self._observe(), *rollout
        )
        losses = {"value_loss": value_loss.item(), "entropy": entropy.item()}
        return rates | losses | {"episode_steps": sum(verdicts) / ended}

    def _penalties(self, rollout: Rollout) -> NDArray[np.float32]:
        """Return each verb's penalty for a failure, which grows with the verb's recent success rate."""
        verbs, verdicts = rollout.subgoals[..., 0].numpy(), rollout.verdicts.numpy()
        self._endings[:] *= 0.9
        for row, is_counted in zip(self._endings, (verdicts == Verdict.SUCCESS, verdicts > 0), strict=True):
            row += np.bincount(verbs[is_counted], minlength=len(row))
        successes, endings = self._endings
        return np.asarray(self.config.failure_penalty * (successes / (endings + 1)) ** 4, np.float32)

    def _restart(self, rows: NDArray[np.intp]) -> None:
        self._levels[rows], self._is_new[rows] = self._pool.draw(len(rows))
        self._practice.reset(self._levels[rows], rows)

    def _observe(self) -> tuple[Bytes, Bytes, Bytes, NDArray[np.bool_]]:
        subgoals = self._practice.subgoals()
        return (
            self._practice.views(),
            subgoals,
            odometry.situations(subgoals, self._odometers, *self.network.codes),
            self._continues,
        )

    def _collect(self) -> tuple[Rollout, list[int]]:
        """Return the steps, and how often each verdict fell on new levels."""
        steps = []
        if self.device.type == "cpu" and not self._in_bfloat16:
            self._frozen = freeze(arrays_of(self.network.state_dict()))
        tally = np.zeros(len(Verdict), np.int64)
        for _ in range(self.config.horizon):
            inputs = self._observe()
            chosen = self._graphed_act(*inputs)
            actions = chosen[0].cpu().numpy()
            verdicts = self._practice.step(actions)
            tally += np.bincount(verdicts[self._is_new], minlength=len(Verdict))
            self._pool.add_failures(self._levels[(verdicts > Verdict.SUCCESS) & self._is_new])
            self._restart(np.flatnonzero(verdicts))
            steps.append((*map(torch.from_numpy, inputs), *chosen, torch.from_numpy(verdicts)))
            self._continues = verdicts == Verdict.PLAYING
            odometry.advance(self._odometers, actions)
            self._odometers[~self._continues] = 0
        return Rollout(*(torch.stack(field) for field in zip(*steps, strict=True))), tally.tolist()

    def _unroll(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bfloat16):
            outputs: tuple[Tensor, Tensor, Tensor] = self.network(*inputs)
        return outputs

    @torch.no_grad()
    def _forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if self._frozen:
            memory = self._memory * inputs[-1][:, None]
            outputs = torch.from_numpy(self._frozen(*(tensor.numpy() for tensor in (*inputs[:-1], memory))))
            return outputs[:, :-1], outputs[:, -1], memory
        views, subgoals, situations, continues = (field.unsqueeze(0) for field in inputs)
        logits, values, memory = self._unroll(views, subgoals, situations, self._memory, continues)
        return logits[0], values[0], memory

    def _act(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, values, memory = self._forward(*inputs)
        self._memory.copy_(memory)
        actions = sample(logits)
        return actions, logits.log_softmax(1).gather(1, actions[:, None])[:, 0], values

    def _learn(
        self, order: Tensor, penalties: Tensor, remaining: Tensor, first_memory: Tensor, *fields: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`fields` are the observation after the rollout, and the rollout."""
        split = len(fields) - len(Rollout._fields)
        rollout, (_, last_values, _) = Rollout(*fields[split:]), self._forward(*fields[:split])
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = self.config.learning_rate * remaining
        failures = rollout.verdicts > Verdict.SUCCESS
        rewards = (rollout.verdicts == Verdict.SUCCESS).float() - penalties[
            rollout.subgoals[..., 0].long()
        ] * failures
        advantages = self._advantages(rollout, rewards, last_values)
        for envs in order.chunk(self.config.minibatches):
            part = Rollout(*(field[:, envs] for field in rollout))
            losses = self._descend(part, advantages[:, envs], first_memory[envs], remaining)
        return losses

    def _advantages(self, rollout: Rollout, rewards: Tensor, last_values: Tensor) -> Tensor:
        discounts = self.config.discount * (rollout.verdicts == Verdict.PLAYING)
        next_values = torch.cat([rollout.values[1:], last_values.unsqueeze(0)])
        advantages = rewards + discounts * next_values - rollout.values
        for time in reversed(range(len(advantages) - 1)):
            advantages[time] += self.config.gae_lambda * discounts[time] * advantages[time + 1]
        return advantages

    def _descend(
        self, part: Rollout, advantages: Tensor, memory: Tensor, remaining: Tensor
    ) -> tuple[Tensor, Tensor]:
        logits, values, _ = self._unroll(part.views, part.subgoals, part.situations, memory, part.continues)
        log_policy = logits.log_softmax(2)
        log_probabilities = log_policy.gather(2, part.actions[..., None])[..., 0]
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
        return value_loss.detach(), entropy.detach()


def adam(parameters: list[Parameter]) -> torch.optim.Adam:
    """An Adam that a CUDA graph can record. Its learning rate is to be set before each step."""
    return torch.optim.Adam(parameters, fused=True, capturable=parameters[0].is_cuda)


def sample(logits: Tensor) -> Tensor:
    """What `torch.multinomial` does, without its checks."""
    return (logits.softmax(-1) / torch.empty_like(logits).exponential_()).argmax(-1)
