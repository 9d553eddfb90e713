"""Trains the paper's LCN, on the one-room tasks, to predict which subgoals are rewarded.

An episode is one choice of a subgoal. Its reward is 1 if that fits the instruction and the room, as it would
be with a faultless SEN. Nothing follows it, so this is DQN with only terminal transitions, and the target is
the reward itself.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from lcn_sen.language.words import words_of
from lcn_sen.limits import MAX_WORDS
from lcn_sen.paper.lcn.config import LcnConfig
from lcn_sen.paper.lcn.dataset import PaperDataset
from lcn_sen.paper.lcn.networks import PaperNetwork
from lcn_sen.practice import PracticeFactory, Randomization
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.skills.abilities import PAPER
from lcn_sen.training.descent import descend
from lcn_sen.training.word_vectors import word_vectors
from lcn_sen.vocabulary import OBJECTS, THINGS, contents_from_counts, counts_of

MAX_GRADIENT_NORM = 1.0
_UNTRIED = -1


class LcnLearner:
    """Implements `lcn_sen.training.checkpoints.Learner`. A resumed run brings its `vocabulary`."""

    def __init__(
        self,
        config: LcnConfig,
        practice: PracticeFactory,
        seed: int,
        device: torch.device,
        vocabulary: Sequence[str] = (),
    ) -> None:
        torch.manual_seed(seed)
        self.config, self.seed, self.device = config, seed, device
        self._practice = practice(config.envs, Randomization(), True, "paper")
        self.abilities = PAPER
        self.vocabulary, vectors = (tuple(vocabulary), None) if vocabulary else self._word_vectors()
        self.network = PaperNetwork(config, self.vocabulary)
        if vectors is not None:
            self.network.words.weight.data[1:] = torch.from_numpy(vectors)
        self.network.to(device)
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(self.network.parameters(), fused=True)
        ]
        self.experience_per_update = config.envs
        self.total_updates = -(-config.episodes // config.envs)

    def start(self, update: int) -> None:
        self._seed = int(derive(self.seed, Stream.TRAINING, update)[0])
        self._random = Random(self._seed + 2)
        self._dataset = PaperDataset(self._seed, self.config.exploration)
        widths = MAX_WORDS, len(THINGS), self.network.options
        self._replay = [np.zeros((self.config.replay_capacity, width), np.int16) for width in widths]
        self._stored = 0

    def _word_vectors(self) -> tuple[tuple[str, ...], NDArray[np.float32]]:
        dataset = PaperDataset(self.seed, self.config.exploration)
        corpus = [words_of(dataset.instruct(OBJECTS).sentence) for _ in range(self.config.corpus_sentences)]
        return word_vectors(corpus, self.config.word_size, self.seed)

    def close(self) -> None:
        """It works in one process."""

    def update(self, update: int) -> dict[str, float]:
        success = self._play(update)
        filled = min(self._stored, self.config.replay_capacity)
        batch = self._random.choices(range(filled), k=self.config.batch)
        words, counts, rewards = (torch.tensor(field[batch], device=self.device) for field in self._replay)
        tried = rewards != _UNTRIED
        loss = torch.nn.functional.mse_loss(self.network(words, counts)[tried], rewards[tried].float())
        rate = self.config.learning_rate * (1 - update / self.total_updates)
        descend(loss, self.network, self.optimizers, rate, MAX_GRADIENT_NORM)
        return {"success": success, "loss": loss.item()}

    def _play(self, update: int) -> float:
        """Play and store one episode per room. Return the greedy choice's success rate where one can win."""
        self._practice.reset(derive(self._seed, update, np.arange(self.config.envs)))
        dataset = self._dataset
        rooms = [contents_from_counts(row) for row in self._practice.counts()]
        instructions = list(map(dataset.instruct, rooms))
        words, counts = (
            self.network.number([instruction.sentence for instruction in instructions]),
            counts_of(rooms),
        )
        with torch.no_grad():
            scores = self.network(*(torch.tensor(array, device=self.device) for array in (words, counts)))
        rewards = np.full(scores.shape, _UNTRIED, np.int8)
        successes = []
        for room, instruction, greedy, row in zip(
            rooms, instructions, scores.argmax(1).tolist(), rewards, strict=True
        ):
            if rewarded := dataset.rewarded(instruction, room):
                successes.append(greedy in rewarded)
            choice = dataset.tried(greedy, room)
            row[choice] = choice in rewarded
        slots = (self._stored + np.arange(len(rooms))) % self.config.replay_capacity
        arrays: list[NDArray[np.integer]] = [words, counts, rewards]
        for field, array in zip(self._replay, arrays, strict=True):
            field[slots] = array
        self._stored += len(rooms)
        return sum(successes) / max(1, len(successes))
