"""The reader's network on a CPU, from its weights as arrays. It equals the torch network to rounding."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcn_sen.lcn.config import ReaderConfig
from lcn_sen.lcn.reader.spelling import EDGE, Spelling
from lcn_sen.lcn.tags import FAULTS, LINKS, reads_names, tagset_for
from lcn_sen.lcn.tokens import tokens_of
from lcn_sen.runtime.jit import kernel
from lcn_sen.runtime.layers import Dense, Floats, remember, times
from lcn_sen.skills import Abilities

if TYPE_CHECKING:
    from lcn_sen.lcn.reader.encoder import Encoder

REACH = 14
"""A link passes over fewer tagged words than this, so that time grows no faster than a mission's length."""
NO_LINK = 2 * REACH + 1
"""A link's choices are the tagged words from REACH before its own to REACH after, and then this."""
GAP = 12
"""Distances between words are clipped to this."""
WARINESS = 1.4
"""Added to the score of "cannot be read", since dropping a word that matters is worse than refusing it.

A word is then refused from a chance of a tenth. In tuning, that caught a quarter of the false successes,
and refused one mission in a thousand that had been right.
"""
_LINK_COUNT, _ALL_CHOICES = len(LINKS), np.array([0, NO_LINK + 1])


class Scored(NamedTuple):
    """For one mission's tokens, the LSTM's states and the probabilities, as `[tokens, tags, values]`."""

    states: Floats
    probabilities: Floats


class FrozenReader:
    def __init__(
        self,
        config: ReaderConfig,
        vocabulary: Sequence[str],
        abilities: Abilities,
        arrays: Mapping[str, Floats],
        encoder: "Encoder | None",
    ) -> None:
        self.config, self.abilities, self.tagset = config, abilities, tagset_for(abilities)
        self.spelling = Spelling(vocabulary, config.spelling_buckets)
        self.tokens_of = encoder.tokens_of if encoder else tokens_of
        self._arrays, self._encoder = arrays, encoder
        self._lstm = [[_lstm(arrays, f"l{layer}{way}") for way in ("", "_reverse")] for layer in range(2)]
        self._hidden, self._ends, self._links = (
            Dense.named(name, arrays) for name in ("hidden", "ends", "links")
        )
        bias = arrays["tags.bias"].copy()
        if reads_names(abilities) and not encoder:
            # The tag `verb` comes first.
            bias[[self.tagset["verb"].index(fault) for fault in FAULTS]] += WARINESS
        self._tags = Dense(arrays["tags.weight"], bias)
        self._bounds = np.cumsum([0, *map(len, self.tagset.values())])
        self._most_values = max(map(len, self.tagset.values()))

    def score(self, missions: Sequence[Sequence[str]]) -> list[Scored]:
        """A mission's result does not depend on the others, unless an encoder reads them."""
        lengths = np.array([len(tokens) + 2 for tokens in missions])
        ends, order, states = lengths.cumsum(), np.argsort(-lengths), self._vectors(missions)
        starts, longest_first = ends - lengths, lengths[order]
        for forward, backward in self._lstm:
            forth = _unrolled(states, *forward, starts[order], longest_first, 1)
            states = np.hstack([forth, _unrolled(states, *backward, ends[order] - 1, longest_first, -1)])
        chances = _softmax(self._tags(self._hidden(states).clip(0)).copy(), self._bounds, self._most_values)
        spans = map(slice, (starts + 1).tolist(), (ends - 1).tolist())
        return [Scored(states[span], chances[span]) for span in spans]

    def link_chances(self, states: Floats, places: NDArray[np.int64]) -> Floats:
        """`[tagged words, links, choices]`, for the tagged words of one mission."""
        embeddings = self._arrays["ranks.weight"], self._arrays["gaps.weight"]
        scores = _link_scores(times(states, self._ends.panels), places, *embeddings, self._links.panels)
        return _softmax(scores.reshape(-1, NO_LINK + 1), _ALL_CHOICES, NO_LINK + 1).reshape(scores.shape)

    def _vectors(self, missions: Sequence[Sequence[str]]) -> Floats:
        """The vectors of all missions' tokens, with an edge before and after each mission."""
        if self._encoder:
            padded = self._encoder(missions).numpy(force=True)
            return np.concatenate([row[: len(own) + 2] for row, own in zip(padded, missions, strict=True)])
        tokens = [token for own in missions for token in (EDGE, *own, EDGE)]
        numbers, starts, rows, weights = self.spelling.bags(tokens)
        parts = self._arrays["words.table.weight"][rows] * np.array(weights, np.float32)[:, None]
        return np.add.reduceat(parts, starts)[numbers]


def _lstm(arrays: Mapping[str, Floats], name: str) -> tuple[Floats, Floats]:
    """The panels for the inputs and for the last output, with torch's gates as `remember` takes them."""

    def gates(part: str) -> Floats:
        admit, retain, news, emit = np.split(arrays[f"lstm.{part}_{name}"], 4)
        return np.concatenate([admit, retain, emit, 2 * news])

    inputs, recurrent = (Dense(gates(f"weight_{of}"), gates(f"bias_{of}")) for of in ("ih", "hh"))
    return inputs.panels, recurrent.panels


@kernel
def _unrolled(
    vectors: Floats,
    inputs: Floats,
    recurrent: Floats,
    places: NDArray[np.int64],
    lengths: NDArray[np.int64],
    way: int,
) -> Floats:
    """One direction of an LSTM layer. Each mission begins at its place, and they take each step together.

    The longest must come first, so that those that go on are always the first rows.
    """
    width, count = recurrent.shape[1] - 1, len(lengths)
    given, memory = times(vectors, inputs), np.zeros((count, 2 * width), np.float32)
    states = np.empty((len(vectors), width), np.float32)
    for step in range(lengths[0]):
        while lengths[count - 1] <= step:
            count -= 1
        gates = times(memory[:count], recurrent)
        for row in range(count):
            own, added = gates[row], given[places[row]]
            for i in range(4 * width):
                own[i] += added[i]
        remember(gates, memory, width)
        for row in range(count):
            state, hidden = states[places[row]], memory[row]
            for i in range(width):
                state[i] = hidden[i]
            places[row] += way
    return states


@kernel
def _link_scores(
    ends: Floats, places: NDArray[np.int64], ranks: Floats, gaps: Floats, links: Floats
) -> Floats:
    """`ends` has each word's vectors as a source and as a target, and its scores for having no link."""
    count, width = len(places), ranks.shape[1]
    scores = np.full((count, _LINK_COUNT, NO_LINK + 1), -np.inf, np.float32)
    for own in range(count):
        first, last = max(0, own - REACH), min(count, own + REACH + 1)
        pairs = np.empty((last - first, width), np.float32)
        for other in range(first, last):
            rank, gap = (
                ranks[other - own + REACH],
                gaps[min(max(places[other] - places[own], -GAP), GAP) + GAP],
            )
            pair, source, target = pairs[other - first], ends[own], ends[other, width:]
            for i in range(width):
                pair[i] = max(np.float32(0), source[i] + target[i] + rank[i] + gap[i])
        found = times(pairs, links)
        for link in range(_LINK_COUNT):
            scores[own, link, NO_LINK] = ends[own, 2 * width + link]
            for other in range(first, last):
                scores[own, link, other - own + REACH] = found[other - first, link]
    return scores


@kernel
def _softmax(scores: Floats, bounds: NDArray[np.int64], most: int) -> Floats:
    """`[rows, parts, values]`: a softmax over each part of a row, padded with zeros."""
    chances = np.zeros((len(scores), len(bounds) - 1, most), np.float32)
    for row in range(len(scores)):
        for part in range(len(bounds) - 1):
            own, shares, total = scores[row, bounds[part] : bounds[part + 1]], chances[row, part], 0.0
            top = own.max()
            for i in range(len(own)):
                shares[i] = np.exp(own[i] - top)
                total += shares[i]
            for i in range(len(own)):
                shares[i] /= total
    return chances
