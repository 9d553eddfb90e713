"""Runs the network, and chooses each word's tags and links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from lcn_sen.lcn.reader.network import NO_LINK, REACH, ReaderNetwork
from lcn_sen.lcn.tags import FAULTS, LINKS, Tag, reads_names

_NO_TAGS: dict[str, Tag] = dict.fromkeys(("side", "compass", "branch"))
"""Release 2's weights lack these."""
WARINESS = 1.4
"""Added to the score of "cannot be read", since dropping a word that matters is worse than refusing it.

A word is then refused from a chance of a tenth. In tuning, that caught a quarter of the false successes,
and refused one mission in a thousand that had been right.
"""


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


class Scored(NamedTuple):
    """The LSTM's states and the tags' probabilities for one mission's tokens."""

    states: Tensor
    probabilities: Tensor


@torch.inference_mode()
def score(network: ReaderNetwork, missions: Sequence[Sequence[str]]) -> list[Scored]:
    """Run the network on missions of one length. Padding would change their states."""
    states, scores = (output[:, 1:-1] for output in network(network.words(missions)))
    if reads_names(network.abilities) and not network.config.encoder:
        # The tag `verb` comes first.
        scores[..., [network.tagset["verb"].index(fault) for fault in FAULTS]] += WARINESS
    probabilities = network.by_tag(scores.flatten(0, 1)).softmax(2).unflatten(0, scores.shape[:2])
    return list(map(Scored, states, probabilities))


@torch.inference_mode()
def tag(network: ReaderNetwork, scored: Scored, ranks: Ranks | None = None) -> tuple[list[Tagged], Doubt]:
    """Return the tagged words, and the least certain choice of any word's `verb` tag."""
    states, probabilities = scored
    chances, choices = probabilities.max(2)
    for column in (0, 1) if network.config.encoder else ():
        chances[:, column], choices[:, column] = _counted(probabilities[:, column])
    if ranks:
        _take(ranks, probabilities, chances, choices, range(len(states)), list(network.tagset))
    (places,) = choices[:, :2].any(1).nonzero(as_tuple=True)
    least, place = chances[:, 0].min(0)
    probabilities = network.link_scores(states[places], torch.zeros_like(places), places).softmax(2)
    link_chances, links = probabilities.max(2)
    if ranks:
        _take(ranks, probabilities, link_chances, links, places.tolist(), LINKS)
    names = (*network.tagset, *LINKS)
    words = [
        Tagged(
            at,
            _NO_TAGS
            | {
                name: values[choice]
                for (name, values), choice in zip(network.tagset.items(), row, strict=True)
            },
            {},
            dict.fromkeys(_NO_TAGS, 1.0) | dict(zip(names, own, strict=True)),
        )
        for at, row, own in zip(
            places.tolist(),
            choices[places].tolist(),
            torch.cat([chances[places], link_chances], 1).tolist(),
            strict=True,
        )
    ]
    for number, (word, row) in enumerate(zip(words, links.tolist(), strict=True)):
        word.links = {
            name: None if choice == NO_LINK else words[number + choice - REACH]
            for name, choice in zip(LINKS, row, strict=True)
        }
    return words, Doubt(least.item(), int(place))


def _take(
    ranks: Ranks,
    probabilities: Tensor,
    chances: Tensor,
    choices: Tensor,
    places: Sequence[int],
    names: Sequence[str],
) -> None:
    """Force the choices in `ranks`. Each gets its rival's probability too, since that has been ruled out."""
    for (place, name), rank in ranks.items():
        if place in places and name in names:
            at = places.index(place), names.index(name)
            best, order = probabilities[at].sort(descending=True)
            chances[at], choices[at] = best[:2].sum(), order[rank]


def _counted(probabilities: Tensor) -> tuple[Tensor, Tensor]:
    """Give one tag to as many words as are expected to bear it. Return each word's chance and choice.

    In another language a verb or a noun may be two words. It is then unsure which bears the tag, but not
    that one does.
    """
    shares = probabilities[:, 1:].sum(1)
    bearing, values = probabilities[:, 1:].max(1)
    expected = shares.sum()
    is_tagged = torch.zeros_like(shares, dtype=torch.bool)
    is_tagged[shares.topk(int(expected.round())).indices] = True
    chances = torch.where(is_tagged, bearing / shares, 1) * (1 - (expected - expected.round()).abs())
    return chances, (values + 1) * is_tagged
