"""Trains the reader on a frozen encoder. From English alone, it learns the encoder's other languages too."""

from collections.abc import Iterator
from functools import partial
from random import Random

import torch
from torch import Tensor, nn

from lcn_sen.lcn.grammar.templates import Words
from lcn_sen.lcn.reader.encoder import Encoder
from lcn_sen.lcn.reader.encoder_missions import encoder_mission
from lcn_sen.lcn.reader.encoder_noise import disturbed
from lcn_sen.lcn.reader.examples import Examples, examples_of
from lcn_sen.lcn.reader.learner import ReaderLearner, in_batches
from lcn_sen.training.devices import has_fast_bfloat16


class EncoderLearner(ReaderLearner):
    """An encoder costs far more than the reader, so a batch is encoded once and disturbed at each use."""

    def _word_vectors(self) -> dict[str, Tensor]:
        return {}

    def _dense_layers(self) -> list[nn.Module]:
        return [*super()._dense_layers(), self.network.words]

    def _batches(self, rng: Random) -> Iterator[tuple[Examples, Tensor]]:
        encoder, pool = self.network.words, list[tuple[list[Words], Tensor]]()
        fresh = in_batches(partial(encoder_mission, rng, self.abilities), self.config.batch, rng)
        assert isinstance(encoder, Encoder)
        while True:
            has_room = len(pool) * self.config.batch < self.config.corpus_sentences
            if has_room and (not pool or rng.random() < 0.5):
                missions = next(fresh)
                with torch.autocast("cpu", enabled=has_fast_bfloat16(torch.device("cpu"))):
                    encoded = encoder.encode([[word.text for word in words] for words in missions])
                pool.append((missions, nn.utils.rnn.pad_sequence(encoded, batch_first=True).half()))
            missions, vectors = disturbed(*rng.choice(pool), rng)
            examples = examples_of(missions, self.network.tagset)
            yield examples, encoder.projected(vectors, examples.tokens)
