"""Trains the networks that value subgoals, on the one-room tasks, to predict which choices pay.

An episode is one decision: it pays 1 if the choice fits the instruction and the room, as it would with a
faultless SEN. Nothing follows it, so the target is the reward itself. The paper's network tries one
subgoal an episode, which is DQN with only terminal transitions. Release 1's default tries two fifths of its
options on each sentence and is told of each whether it is right, which is in effect supervised learning.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from lcn_sen.language.words import words_of
from lcn_sen.limits import MAX_WORDS
from lcn_sen.paper.lcn.config import LcnConfig
from lcn_sen.paper.lcn.dataset import PaperDataset, SkillDataset
from lcn_sen.paper.lcn.networks import build_network
from lcn_sen.paper.lcn.skill_phrasings import SkillPhrasebook, with_words
from lcn_sen.practice import PracticeFactory, Randomization
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.skills.abilities import ALL, PAPER, Abilities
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
        abilities: Abilities = ALL,
        vocabulary: Sequence[str] = (),
    ) -> None:
        torch.manual_seed(seed)
        self.config, self.seed, self.device = config, seed, device
        self._practice = practice(config.envs, Randomization(), True, "paper")
        self.abilities = PAPER if config.network == "paper" else with_words(abilities)
        self.vocabulary, vectors = (tuple(vocabulary), None) if vocabulary else self._word_vectors()
        self.network = build_network(config, self.vocabulary, self.abilities)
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
        self._dataset = self._new_dataset(self._seed)
        widths = MAX_WORDS, len(THINGS), self.network.options
        self._replay = [np.zeros((self.config.replay_capacity, width), np.int16) for width in widths]
        self._stored = 0

    def _new_dataset(self, seed: int) -> PaperDataset | SkillDataset:
        if self.config.network == "paper":
            return PaperDataset(seed, self.config.exploration)
        return SkillDataset(
            seed, self.config.exploration, SkillPhrasebook(seed + 1, self.abilities, noisy=True)
        )

    def _word_vectors(self) -> tuple[tuple[str, ...], NDArray[np.float32]]:
        dataset = self._new_dataset(self.seed)
        corpus = [
            words_of(dataset.instruct(dataset.furnish(OBJECTS)).sentence)
            for _ in range(self.config.corpus_sentences)
        ]
        return word_vectors(corpus, self.config.word_size, self.seed)

    def close(self) -> None:
        """It works in one process."""

    def update(self, update: int) -> dict[str, float]:
        success = self._play(update)
        filled = min(self._stored, self.config.replay_capacity)
        batch = self._random.choices(range(filled), k=self.config.batch)
        words, counts, rewards = (torch.tensor(field[batch], device=self.device) for field in self._replay)
        tried = rewards != _UNTRIED
        loss = self.network.loss(self.network(words, counts)[tried], rewards[tried].float())
        rate = self.config.learning_rate * (1 - update / self.total_updates)
        descend(loss, self.network, self.optimizers, rate, MAX_GRADIENT_NORM)
        return {"success": success, "loss": loss.item()}

    def _play(self, update: int) -> float:
        """Store an episode's tries per room. Return how often the greedy choice pays, if any can."""
        self._practice.reset(derive(self._seed, update, np.arange(self.config.envs)))
        dataset = self._dataset
        rooms = [dataset.furnish(contents_from_counts(row)) for row in self._practice.counts()]
        instructions = list(map(dataset.instruct, rooms))
        words, counts = self.network.number([each.sentence for each in instructions]), counts_of(rooms)
        with torch.no_grad():
            scores = self.network(*(torch.tensor(array, device=self.device) for array in (words, counts)))
        rewards = np.full(scores.shape, _UNTRIED, np.int8)
        successes = []
        for room, instruction, row, paid in zip(
            rooms, instructions, scores.cpu().numpy(), rewards, strict=True
        ):
            paying, greedy = dataset.paying(instruction, room), dataset.greedy(row, instruction)
            if all(set(named) & set(room) for named in (instruction.fits, instruction.anchors or room)):
                successes.append(set(greedy) <= set(paying))
            for choice in dataset.tries(greedy, room):
                paid[choice] = choice in paying
        slots = (self._stored + np.arange(len(rooms))) % self.config.replay_capacity
        arrays: list[NDArray[np.integer]] = [words, counts, rewards]
        for field, array in zip(self._replay, arrays, strict=True):
            field[slots] = array
        self._stored += len(rooms)
        return sum(successes) / max(1, len(successes))
