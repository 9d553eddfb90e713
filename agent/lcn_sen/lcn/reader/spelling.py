"""Word vectors that tolerate typos. Each sums vectors for its letters and for it or words spelt like it."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

import torch
from torch import Tensor, nn

from lcn_sen.language.words import shortened
from lcn_sen.lcn.tokens import FLAGS, head_of, tokens_of

EDGE = ""
"""The token before a mission's first, and after its last."""
_EDGE_ROW, _UNKNOWN_ROW, _MISSPELT_ROW, _JOINED_ROW, _FIRST_WORD_ROW = range(5)
_REMEMBERED_WORDS = 2**13
"""Each takes up to 4 kB, and a server meets new ones for ever."""


class Spelling(nn.Module):
    """Its table holds the rows named above, the vocabulary, and the buckets for groups of letters."""

    def __init__(self, vocabulary: Sequence[str], buckets: int, size: int) -> None:
        super().__init__()
        self.rows = {word: row for row, word in enumerate(vocabulary, _FIRST_WORD_ROW)}
        self.size, self._first_bucket, self._buckets = size, _FIRST_WORD_ROW + len(vocabulary), buckets
        self.table = nn.EmbeddingBag(self._first_bucket + buckets, size, mode="sum")
        self.table.weight.data *= 0.3
        self._features = lru_cache(_REMEMBERED_WORDS)(self._find_features)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_features": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _features=lru_cache(_REMEMBERED_WORDS)(self._find_features))

    tokens_of = staticmethod(tokens_of)

    def forward(self, missions: Sequence[Sequence[str]]) -> Tensor:
        """`[missions, tokens, size]`, with one token before each mission, and one or more after it."""
        places: dict[str, int] = {}
        length = max(map(len, missions)) + 1
        missions = [[EDGE, *tokens, *[EDGE] * (length - len(tokens))] for tokens in missions]
        numbers = [[places.setdefault(token, len(places)) for token in tokens] for tokens in missions]
        features, device = list(map(self._features, places)), self.table.weight.device
        rows = torch.tensor([row for feature in features for row in feature], device=device)
        weights = torch.tensor([weight for feature in features for weight in feature.values()], device=device)
        starts = torch.tensor([0, *accumulate(map(len, features[:-1]))], device=device)
        return nn.functional.embedding(
            torch.tensor(numbers, device=device), self.table(rows, starts, weights)
        )

    def set_vectors(self, vectors: Mapping[str, Tensor]) -> None:
        for word, vector in vectors.items():
            self.table.weight.data[self.rows[word]] = vector / 2

    def start_from(self, other: "Spelling") -> None:
        ours, theirs = self.table.weight.data, other.table.weight.data
        shared = [word for word in self.rows if word in other.rows]
        ours[[self.rows[word] for word in shared]] = theirs[[other.rows[word] for word in shared]]
        ours[:_FIRST_WORD_ROW], ours[self._first_bucket :] = (
            theirs[:_FIRST_WORD_ROW],
            theirs[other._first_bucket :],
        )

    def _find_features(self, word: str) -> dict[int, float]:
        """Return the rows of the table that add up to the word's vector, each with its weight."""
        if word == EDGE:
            return {_EDGE_ROW: 1.0}
        marked, name = f"<{word}>", word.lstrip(FLAGS)
        # A name's letters say nothing of what it is, so its flags take their place.
        groups = [flag * size for flag in word.removesuffix(name) for size in (1, 2, 3)] or [
            marked[start : start + size] for size in (2, 3) for start in range(len(marked) - size + 1)
        ]
        buckets = (zlib.crc32(group.encode(errors="replace")) % self._buckets for group in groups)
        features = {self._first_bucket + bucket: len(groups) ** -0.5 for bucket in buckets}
        if (noun := head_of(name) or name) in self.rows:
            return features | {self.rows[noun]: 1.0}
        if name != word:
            return features
        if alike := self._spelt_like(word):
            return features | {self.rows[similar]: 1 / len(alike) for similar in alike} | {_MISSPELT_ROW: 1.0}
        halves = ((word[:cut], word[cut:]) for cut in range(1, len(word) - 1))
        if known := [pair for pair in halves if all(half in self.rows for half in pair)]:
            # The vocabulary begins with the commonest words.
            pair = min(known, key=lambda pair: max(map(self.rows.__getitem__, pair)))
            return features | {self.rows[half]: 1.0 for half in pair} | {_JOINED_ROW: 1.0}
        return features | {_UNKNOWN_ROW: 1.0}

    def _spelt_like(self, word: str) -> list[str]:
        """Return up to three known words that are a typo away, the commonest first."""
        from nltk.metrics import edit_distance

        alike = {similar for variant in shortened(word) for similar in self._by_shortened.get(variant, ())}
        commonest = sorted(alike, key=self.rows.__getitem__)[:6]
        near = [
            similar
            for similar in commonest
            if len(similar) != len(word) or edit_distance(word, similar, transpositions=True) == 1
        ]
        return (near or commonest * (len(word) > 4))[:3]

    @cached_property
    def _by_shortened(self) -> dict[str, list[str]]:
        """Known words, by their spellings with at most one letter left out. Words a typo apart share one."""
        index = defaultdict(list)
        for word in self.rows:
            for variant in shortened(word) if len(word) > 2 else ():
                index[variant].append(word)
        return index
