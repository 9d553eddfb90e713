"""Trains the reader on missions from the grammar, each word of which comes with its right tags and links."""

import signal
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from lcn_sen.lcn.config import ReaderConfig
from lcn_sen.lcn.grammar.missions import with_words, write_mission
from lcn_sen.lcn.grammar.noise import garbled
from lcn_sen.lcn.grammar.templates import Words
from lcn_sen.lcn.reader.examples import FREE, Examples, examples_of
from lcn_sen.lcn.reader.network import ReaderNetwork, WordVectors
from lcn_sen.lcn.tags import tagset_for
from lcn_sen.lcn.tokens import FLAGS
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.skills.abilities import READABLE, Abilities
from lcn_sen.training.descent import descend
from lcn_sen.training.devices import has_fast_bfloat16
from lcn_sen.training.muon import Muon
from lcn_sen.training.word_vectors import word_vectors

HASTES = (0, 0, 0.03, 0.08, 0.2)
"""Each mission draws its rate of typing errors from these. Official wordings take only the first three."""
SORTED_BATCHES = 16
"""This many batches are written at once and sorted by length, which spares the LSTM most of the padding."""
WARM_UP = 50
"""The learning rate rises over this many updates."""
MAX_GRADIENT_NORM = 5.0


def in_batches(write: Callable[[], Words], size: int, rng: Random) -> Iterator[list[Words]]:
    while True:
        missions = sorted((write() for _ in range(SORTED_BATCHES * size)), key=len)
        batches = [missions[start : start + size] for start in range(0, len(missions), size)]
        rng.shuffle(batches)
        yield from batches


@dataclass
class _TypedMissions(IterableDataset[Examples]):
    rng: Random
    abilities: Abilities
    known: frozenset[str]
    batch: int

    def __iter__(self) -> Iterator[Examples]:
        tagset = tagset_for(self.abilities)
        return (examples_of(batch, tagset) for batch in in_batches(self._mission, self.batch, self.rng))

    def _mission(self) -> Words:
        words, is_plain = write_mission(self.rng, self.abilities)
        return garbled(words, self.rng, self.known, self.rng.choice(HASTES[: 3 if is_plain else None]))


def _ignore_ctrl_c(worker: int) -> None:
    """Training ends the worker. If that had left its loop first, torch would wait five seconds for it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class ReaderLearner:
    """Implements `lcn_sen.training.checkpoints.Learner`.

    With no `vocabulary` it gathers one. `first` is a network to start from.
    """

    def __init__(
        self,
        config: ReaderConfig,
        seed: int,
        device: torch.device,
        abilities: Abilities = READABLE,
        vocabulary: Sequence[str] = (),
        first: ReaderNetwork | None = None,
    ) -> None:
        torch.manual_seed(seed)
        self.config, self.seed, self.device, self.abilities = config, seed, device, with_words(abilities)
        vectors = {} if vocabulary else self._word_vectors()
        earlier = first.vocabulary if first else ()
        self.vocabulary = tuple(vocabulary or dict.fromkeys([*earlier, *vectors]))
        self.network = network = ReaderNetwork(config, self.vocabulary, self.abilities)
        if isinstance(network.words, WordVectors):
            network.words.set_vectors(vectors)
        if first:
            network.start_from(first)
        network.to(device)
        matrices = {
            weights: None
            for part in self._dense_layers()
            for weights in part.parameters()
            if weights.ndim == 2
        }
        others = [weights for weights in network.parameters() if weights not in matrices]
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(others, betas=(0.9, 0.98), fused=True),
            Muon(list(matrices)),
        ]
        self.experience_per_update = config.batch
        self.total_updates = -(-config.episodes // config.batch)

    def start(self, update: int) -> None:
        self._stream = self._batches(Random(int(derive(self.seed, Stream.TRAINING, update)[0])))

    def update(self, update: int) -> dict[str, float]:
        loss, success = self._loss(*next(self._stream))
        share = min((update + 1) / WARM_UP, 1 - update / self.total_updates)
        descend(loss, self.network, self.optimizers, self.config.learning_rate * share, MAX_GRADIENT_NORM)
        return {"success": success, "loss": loss.item()}

    def close(self) -> None:
        # The stream refers back to this learner, so its process would live until a garbage collection.
        del self._stream

    def _dense_layers(self) -> list[nn.Module]:
        """The layers whose matrices Muon trains."""
        return [self.network.lstm, self.network.hidden, self.network.ends]

    def _word_vectors(self) -> dict[str, Tensor]:
        rng = Random(self.seed)
        missions = (write_mission(rng, self.abilities) for _ in range(self.config.corpus_sentences))
        corpus = [[word.text.lstrip(FLAGS) for word in mission.words] for mission in missions]
        words, vectors = word_vectors(corpus, self.config.word_size, self.seed, min_count=2)
        return dict(zip(words, torch.from_numpy(vectors), strict=True))

    def _batches(self, rng: Random) -> Iterator[tuple[Examples, Tensor]]:
        """Yield examples with word vectors. Writing them is a third of the work, so a worker does it."""
        missions = _TypedMissions(rng, self.abilities, frozenset(self.vocabulary), self.config.batch)
        loader = DataLoader(
            missions,
            None,
            num_workers=1,
            collate_fn=copy,
            worker_init_fn=_ignore_ctrl_c,
            prefetch_factor=2 * SORTED_BATCHES,
        )
        # No generator: Numba's compiler can keep the frames that called it alive, and with them the worker.
        return map(self._with_vectors, loader)

    def _with_vectors(self, examples: Examples) -> tuple[Examples, Tensor]:
        return examples, self.network.words(examples.tokens)

    def _loss(self, examples: Examples, vectors: Tensor) -> tuple[Tensor, float]:
        """Return the loss, and the share of missions in which every choice is right."""
        network, (missions, plain, tagged, tags, links) = self.network, examples
        with torch.autocast("cpu", enabled=has_fast_bfloat16(self.device)):
            states, scores = network(vectors)
        length, states, scores = states.shape[1], states.flatten(0, 1), scores.flatten(0, 1)
        at, elsewhere = (
            torch.tensor(places, dtype=torch.long, device=self.device) for places in (tagged, plain)
        )
        parts = [
            (network.by_tag(scores.index_select(0, elsewhere), 2), [[0, 0]] * len(plain), elsewhere),
            (network.by_tag(scores.index_select(0, at)), tags, at),
            (network.link_scores(states.index_select(0, at), at // length, at), links, at),
        ]
        loss, is_wrong = (
            torch.zeros((), device=self.device),
            torch.zeros(len(missions), dtype=torch.bool, device=self.device),
        )
        for scores, rows, places in parts:
            right = torch.tensor(rows, dtype=torch.long, device=self.device).view(scores.shape[:2])
            loss = loss + nn.functional.cross_entropy(scores.flatten(0, 1), right.flatten(), reduction="sum")
            is_wrong[places[((scores.argmax(2) != right) & (right != FREE)).any(1)] // length] = True
        return loss / len(missions), 1 - is_wrong.float().mean().item()
