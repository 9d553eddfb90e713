"""Chooses each word's tags and links from the network's probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.lcn.reader.cpu_inference import NO_LINK, REACH, FrozenReader, Scored
from lcn_sen.lcn.tags import LINKS, Tag
from lcn_sen.runtime.layers import Floats

_NO_TAGS: dict[str, Tag] = dict.fromkeys(("side", "compass", "branch"))
"""Release 2's weights lack these."""
_NO_DOUBTS = dict.fromkeys(_NO_TAGS, 1.0)


@dataclass(eq=False, slots=True)
class Tagged:
    """A word that is tagged as a verb, a noun or both."""

    place: int
    tags: dict[str, Tag]
    links: "dict[str, Tagged | None]"
    chances: dict[str, float]
    """The probability of each chosen tag and link."""


class Doubt(NamedTuple):
    """One of the network's choices, with its probability and its word's place."""

    chance: float
    place: int
    name: str = "verb"
    """The tag or link that was chosen."""


Ranks: TypeAlias = Mapping[tuple[int, str], int]
"""By a word's place and a tag's or link's name, which of the two likeliest choices to take, from 0."""


def tag(network: FrozenReader, scored: Scored, ranks: Ranks | None = None) -> tuple[list[Tagged], Doubt]:
    """Return the tagged words, and the least certain choice of any word's `verb` tag."""
    states, probabilities = scored
    chances, choices = probabilities.max(2), probabilities.argmax(2)
    for column in (0, 1) if network.config.encoder else ():
        chances[:, column], choices[:, column] = _counted(probabilities[:, column])
    if ranks:
        _take(ranks, probabilities, chances, choices, range(len(states)), list(network.tagset))
    (places,) = (choices[:, 0] | choices[:, 1]).nonzero()
    probabilities = network.link_chances(states[places], places)
    link_chances, links = probabilities.max(2), probabilities.argmax(2)
    if ranks:
        _take(ranks, probabilities, link_chances, links, places.tolist(), LINKS)
    names, values = (*network.tagset, *LINKS), network.tagset.values()
    words = [
        Tagged(
            at,
            _NO_TAGS | dict(zip(names, map(getitem, values, row), strict=False)),
            {},
            _NO_DOUBTS | dict(zip(names, own, strict=True)),
        )
        for at, row, own in zip(
            places.tolist(),
            choices[places].tolist(),
            np.hstack([chances[places], link_chances]).tolist(),
            strict=True,
        )
    ]
    for number, (word, row) in enumerate(zip(words, links.tolist(), strict=True)):
        word.links = {
            name: None if choice == NO_LINK else words[number + choice - REACH]
            for name, choice in zip(LINKS, row, strict=True)
        }
    place = int(chances[:, 0].argmin())
    return words, Doubt(chances.item(place, 0), place)


def _take(
    ranks: Ranks,
    probabilities: Floats,
    chances: Floats,
    choices: NDArray[np.int64],
    places: Sequence[int],
    names: Sequence[str],
) -> None:
    """Force the choices in `ranks`. Each gets its rival's probability too, since that has been ruled out."""
    for (place, name), rank in ranks.items():
        if place in places and name in names:
            at = places.index(place), names.index(name)
            order = np.argsort(-probabilities[at], kind="stable")
            if probabilities[at][order[rank]]:
                chances[at], choices[at] = probabilities[at][order[:2]].sum(), order[rank]


def _counted(probabilities: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """Give one tag to as many words as are expected to bear it. Return each word's chance and choice.

    In another language a verb or a noun may be two words. It is then unsure which bears the tag, but not
    that one does.
    """
    tagged = probabilities[:, 1:]
    expected = (shares := tagged.sum(1)).sum()
    is_tagged = np.zeros(len(shares), bool)
    is_tagged[np.argsort(-shares)[: round(expected)]] = True
    chances = np.divide(tagged.max(1), shares, out=np.ones_like(shares), where=is_tagged)
    return chances * (1 - abs(expected - round(expected))), (tagged.argmax(1) + 1) * is_tagged
