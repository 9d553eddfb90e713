"""Word vectors that tolerate typos. Each sums vectors for its letters and for it or words spelt like it."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from lcn_sen.language.words import shortened
from lcn_sen.lcn.tokens import FLAGS, head_of

EDGE = ""
"""The token before a mission's first, and after its last."""
_EDGE_ROW, _UNKNOWN_ROW, _MISSPELT_ROW, _JOINED_ROW, FIRST_WORD_ROW = range(5)
_REMEMBERED_WORDS = 2**13
"""Each takes up to 4 kB, and a server meets new ones for ever."""


class Spelling:
    """The table of vectors holds the rows named above, the vocabulary, and buckets for groups of letters."""

    def __init__(self, vocabulary: Sequence[str], buckets: int) -> None:
        self.rows = {word: row for row, word in enumerate(vocabulary, FIRST_WORD_ROW)}
        self.first_bucket, self._buckets = FIRST_WORD_ROW + len(vocabulary), buckets
        self._features = lru_cache(_REMEMBERED_WORDS)(self._find_features)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (list(self.rows), self._buckets)

    def bags(self, tokens: Sequence[str]) -> tuple[list[int], list[int], list[int], list[float]]:
        """Each token's number among the distinct ones, where each one's rows start, the rows, and weights."""
        places: dict[str, int] = {}
        numbers = [places.setdefault(token, len(places)) for token in tokens]
        features = list(map(self._features, places))
        rows = [row for feature in features for row in feature]
        weights = [weight for feature in features for weight in feature.values()]
        return numbers, [0, *accumulate(map(len, features[:-1]))], rows, weights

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
        features = {self.first_bucket + bucket: len(groups) ** -0.5 for bucket in buckets}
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
