"""Disturbs encoded English missions as another language would: in the words' order, number and vectors."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lcn_sen.lcn.grammar.templates import Word, Words
from lcn_sen.vocabulary import Kind

_ARTICLES = ("the", "a")
_PARTICLES = ("to", "up")


class _Placed(NamedTuple):
    place: float
    source: int
    """Where its vector is in the mission as it was written."""
    word: Word
    strength: float = 1


def disturbed(missions: Sequence[Words], encoded: Tensor, rng: Random) -> tuple[list[Words], Tensor]:
    """Return the missions reordered, with noisy vectors. `encoded` is `[missions, tokens, features]`."""
    placed = [_reordered(words, rng) for words in missions]
    pad = nn.utils.rnn.pad_sequence
    sources = pad([torch.tensor([token.source for token in row]) for row in placed], batch_first=True)
    strengths = pad(
        [torch.tensor([float(token.strength) for token in row]) for row in placed], batch_first=True
    )
    vectors = _with_vague_goals(missions, encoded, rng)[torch.arange(len(placed)).unsqueeze(1), sources]
    others = vectors[strengths > 0]
    center = others.mean(0)
    vectors = _blurred((vectors - center) * strengths.unsqueeze(2), others - center) + center
    return [[token.word for token in row] for row in placed], vectors


def _with_vague_goals(missions: Sequence[Words], encoded: Tensor, rng: Random) -> Tensor:
    """Blend some goals' vectors with other nouns', which a goal square's foreign name may resemble."""
    vectors = encoded.to(torch.float32, copy=True)
    nouns = [
        (row, place, noun)
        for row, words in enumerate(missions)
        for place, word in enumerate(words)
        if (noun := word.tags.get("noun"))
    ]
    for row, place, noun in nouns:
        if noun is Kind.GOAL and rng.random() < 0.4:
            vectors[row, place].lerp_(vectors[rng.choice(nouns)[:2]].clone(), 0.7 * rng.random())
    return vectors


def _reordered(words: Words, rng: Random) -> list[_Placed]:
    draw, placed = rng.random, list[_Placed]()
    spread, has_articles = 1.5 * draw(), draw() < 0.75
    for source, word in enumerate(words):
        place = source + spread * draw()
        if word.tags.get("verb") and not word.tags.get("noun"):
            # A verb may follow its thing, and may come in two parts.
            things = [
                words.index(noun) for name in ("target", "anchor") if (noun := word.links.get(name)) in words
            ]
            other = max(place, rng.choice(things or [0]) + 0.5 + spread)
            if draw() < 0.35:
                place, other = other, place
            if draw() < 0.35:
                placed.append(_Placed(other, source, Word(""), draw()))
        is_spare = word.text in _ARTICLES + _PARTICLES and not word.tags and len(words) > 2
        if not is_spare or (draw() < 0.8 and (has_articles or word.text not in _ARTICLES)):
            placed.append(_Placed(place, source, word))
        if draw() < 0.16:
            placed.append(_Placed(source + spread * draw() + draw() - 0.5, source, Word(""), 0.8 * draw()))
    placed.sort(key=lambda token: token.place)
    # Verbs keep their order, and so do nouns, since the links depend on it.
    for name in ("verb", "noun"):
        tagged = iter(
            sorted((token for token in placed if token.word.tags.get(name)), key=lambda token: token.source)
        )
        placed = [next(tagged) if token.word.tags.get(name) else token for token in placed]
    return placed or [_Placed(0, 0, words[0])]


def _blurred(vectors: Tensor, others: Tensor) -> Tensor:
    """Weaken each vector, and mix it with its neighbor, with one of the `others` and with Gaussian noise."""
    shape = (*vectors.shape[:2], 1)
    level, random_words = 2 * torch.rand(len(vectors), 1, 1), others[torch.randint(len(others), shape[:2])]
    # An encoder all but misses some words.
    vectors = torch.where(torch.rand(shape) < 0.05, 0.3 * vectors + 0.6 * random_words, vectors)
    neighbors = vectors.roll(1 if torch.rand(()) < 0.5 else -1, 1)
    noise = (
        0.3 * torch.rand(shape) * neighbors
        + 0.2 * torch.randn(shape) * random_words
        + 0.9 * others.std() * torch.randn_like(vectors)
    )
    return vectors * (1 - 0.4 * torch.rand(shape)) + level * noise
