"""Missions from the grammar as numbers: the right choice for each word's tags and links."""

from collections.abc import Sequence
from typing import NamedTuple

from lcn_sen.lcn.grammar.templates import Word, Words
from lcn_sen.lcn.reader.cpu_inference import NO_LINK, REACH
from lcn_sen.lcn.tags import LINKS, VERB_LINKS, VERB_TAGS, Tagset

FREE = -100
"""The target of a tag or link that may be anything. torch's cross-entropy ignores this value."""


class Examples(NamedTuple):
    """A batch with its targets. A place is an index into the padded missions, laid end to end."""

    tokens: list[list[str]]
    plain: list[int]
    """The places of the words that are neither verbs nor nouns."""
    tagged: list[int]
    tags: list[list[int]]
    links: list[list[int]]


def examples_of(missions: Sequence[Words], tagset: Tagset) -> Examples:
    examples = Examples([[word.text for word in words] for words in missions], [], [], [], [])
    length = max(map(len, missions)) + 2
    for number, words in enumerate(missions):
        ranks = {word: rank for rank, word in enumerate(word for word in words if word.is_tagged)}
        for place, word in enumerate(words, number * length + 1):
            (examples.tagged if word in ranks else examples.plain).append(place)
        examples.tags.extend(_tags(word, tagset) for word in ranks)
        examples.links.extend(_links(word, ranks) for word in ranks)
    return examples


def _tags(word: Word, tagset: Tagset) -> list[int]:
    def choice(name: str) -> int:
        if name not in ("verb", "noun") and not word.tags.get("verb" if name in VERB_TAGS else "noun"):
            return FREE
        value, values = word.tags.get(name), tagset[name]
        return values.index(value) if value in values else 0

    return list(map(choice, tagset))


def _links(word: Word, ranks: dict[Word, int]) -> list[int]:
    def choice(name: str) -> int:
        if not word.tags.get("verb" if name in VERB_LINKS else "noun"):
            return FREE
        if (other := word.links.get(name)) is None:
            return NO_LINK
        is_in_reach = other in ranks and abs(ranks[other] - ranks[word]) <= REACH
        return REACH + ranks[other] - ranks[word] if is_in_reach else FREE

    return list(map(choice, LINKS))
