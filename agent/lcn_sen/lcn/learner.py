"""Trains LCN by DQN on the one-room tasks.

An episode is one decision: it pays 1 if the chosen subgoal's object is in the room and fits the
instruction, as it would with a faultless SEN. Every transition is terminal, so the Q-target is the
reward itself and no target network is needed.
"""

from random import Random

import numpy as np
import torch
from gensim.models import Word2Vec
from numpy.typing import NDArray

from lcn_sen.lcn.config import LcnConfig
from lcn_sen.lcn.networks import MAX_WORDS, build_network
from lcn_sen.lcn.phrasings import Detail, Instruction, Phrasebook
from lcn_sen.practice import PracticeFactory, Randomization
from lcn_sen.seeding import Stream, derive
from lcn_sen.vocabulary import OBJECTS, Contents, contents_from_counts
from lcn_sen.words import words_of

DETAILS: tuple[Detail, ...] = ("exact", "kind", "color", "any")
DETAIL_WEIGHTS = (10, 4, 4, 1)
UNSUPPORTED_SHARE = 0.2
ANY_OBJECT_SHARE = 0.15
"""The share of instructions about an object drawn from all 24, and so mostly absent."""

_TRANSITION = np.dtype(
    [
        ("words", np.int16, MAX_WORDS),
        ("counts", np.uint8, len(OBJECTS)),
        ("choice", np.int64),
        ("reward", np.float32),
    ]
)


class LcnLearner:
    """Implements `lcn_sen.training.Learner`."""

    def __init__(self, config: LcnConfig, practice: PracticeFactory, seed: int, device: torch.device) -> None:
        torch.manual_seed(seed)
        self.config, self.seed, self.device = config, seed, device
        self._practice = practice(config.envs, Randomization(), True)
        self.start(0)
        self.vocabulary, vectors = self._word_vectors()
        self.network = build_network(config, self.vocabulary)
        self.network.words.weight.data[1:] = torch.from_numpy(vectors)
        self.network.to(device)
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(self.network.parameters(), fused=True)
        ]
        self.experience_per_update = config.envs
        self.total_updates = -(-config.episodes // config.envs)

    def start(self, update: int) -> None:
        self._seed = int(derive(self.seed, Stream.TRAINING, update)[0])
        self._random, self._phrasebook = Random(self._seed), Phrasebook(self._seed + 1, noisy=True)
        self._replay = np.zeros(self.config.replay_capacity, _TRANSITION)
        self._stored = 0

    def _word_vectors(self) -> tuple[tuple[str, ...], NDArray[np.float32]]:
        corpus = [words_of(self._instruct(OBJECTS).sentence) for _ in range(self.config.corpus_sentences)]
        model = Word2Vec(
            corpus, vector_size=self.config.word_size, min_count=1, seed=self.seed % 2**32, workers=1
        )
        # Colors fill the same places in sentences, so their vectors nearly coincide until whitened.
        whitened, _, _ = np.linalg.svd(model.wv.vectors - model.wv.vectors.mean(axis=0), full_matrices=False)
        return tuple(model.wv.index_to_key), whitened / whitened.std()

    def _instruct(self, room: Contents) -> Instruction:
        random = self._random
        target = random.choice(OBJECTS if random.random() < ANY_OBJECT_SHARE else room)
        if random.random() < UNSUPPORTED_SHARE:
            return self._phrasebook.unsupported(target)
        return self._phrasebook.instruction(target, random.choices(DETAILS, DETAIL_WEIGHTS)[0])

    def update(self, update: int) -> dict[str, float]:
        success = self._play(update)
        filled = min(self._stored, len(self._replay))
        batch = self._replay[self._random.choices(range(filled), k=self.config.batch)]
        words, counts, choices, rewards = (
            torch.tensor(batch[field].copy(), device=self.device)
            for field in ("words", "counts", "choice", "reward")
        )
        loss = self.network.loss(self.network(words, counts).gather(1, choices.unsqueeze(1))[:, 0], rewards)
        (optimizer,) = self.optimizers
        optimizer.param_groups[0]["lr"] = self.config.learning_rate * (1 - update / self.total_updates)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        optimizer.step()
        return {"success": success, "loss": loss.item()}

    def _play(self, update: int) -> float:
        """Store an epsilon-greedy episode per room. Return how often the greedy choice pays, if any can."""
        self._practice.reset(derive(self._seed, update, np.arange(self.config.envs)))
        counts = self._practice.counts()
        rooms = [contents_from_counts(row) for row in counts]
        instructions = [self._instruct(room) for room in rooms]
        words = self.network.number([instruction.sentence for instruction in instructions])
        with torch.no_grad():
            scores = self.network(
                torch.tensor(words, device=self.device), torch.tensor(counts, device=self.device)
            )
        greedy_rewards = []
        for row, (room, instruction, best) in enumerate(
            zip(rooms, instructions, scores.argmax(1).tolist(), strict=True)
        ):
            paying = [target for target in instruction.fits if target in room]
            chosen = OBJECTS[best]
            if paying:
                greedy_rewards.append(chosen in paying)
            if self._random.random() < self.config.exploration:
                chosen = self._random.choice(room if self._random.random() < 0.75 else OBJECTS)
            transition = (words[row], counts[row], OBJECTS.index(chosen), chosen in paying)
            self._replay[self._stored % len(self._replay)] = transition
            self._stored += 1
        return sum(greedy_rewards) / max(1, len(greedy_rewards))
