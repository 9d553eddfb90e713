"""Grounds sentences with a network that values subgoals: the paper's, or the default of release 1."""

from collections.abc import Collection, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from lcn_sen.paper.lcn.networks import BranchingNetwork, LcnNetwork
from lcn_sen.paper.lcn.screening import ABILITIES, objection
from lcn_sen.roles import Grounding
from lcn_sen.skills import SKILLS
from lcn_sen.vocabulary import (
    EVERYTHING,
    PAPER_SUBGOALS,
    THINGS,
    Contents,
    Qualifier,
    Subgoal,
    Target,
    counts_of,
)

LIKELY = 0.5
"""The value from which a subgoal counts as carrying out the sentence."""
SHARPNESS = 30
NEGLIGIBLE = 1e-5
_QUALIFIERS = (None, *Qualifier)

_Option = TypeVar("_Option")


class ValueGrounder:
    def __init__(self, network: LcnNetwork, device: torch.device) -> None:
        self.network, self.device = network, device

    def ground(self, asked: Sequence[tuple[str, Contents]]) -> list[Grounding]:
        network, sentences = self.network, {sentence for sentence, _ in asked}
        objections = {
            sentence: objection(sentence, network.word_numbers, network.skills) for sentence in sentences
        }
        answers = {pair: Grounding({}, objections[pair[0]]) for pair in asked}
        readable = [pair for pair, answer in answers.items() if not answer.refusal]
        unmet = []
        for pair, values in zip(readable, self.values(readable), strict=True):
            answers[pair] = Grounding(self._shares(values, pair[1]))
            if not answers[pair].probabilities:
                unmet.append(pair)
        # Asking again in a room that holds everything tells an absent object from an unclear sentence.
        anywhere = self.values([(sentence, THINGS) for sentence, _ in unmet])
        for pair, values in zip(unmet, anywhere, strict=True):
            absence = _absence(self._shares(values, EVERYTHING), pair[1])
            answers[pair] = Grounding(
                {}, absence or f"I cannot represent that request; {ABILITIES[network.skills]}"
            )
        return [answers[pair] for pair in asked]

    def _shares(self, values: NDArray[np.float32], room: Contents) -> dict[Subgoal, float]:
        if not isinstance(self.network, BranchingNetwork):
            return _distribution(PAPER_SUBGOALS, values)
        ends = np.cumsum(self.network.part_sizes)
        verbs, targets, qualifiers, anchors, anchor_qualifiers = np.split(values, ends[:-1])
        if verbs.max() < LIKELY:
            return {}
        verb = self.network.abilities.verbs[verbs.argmax()]
        if not SKILLS[verb].targets:
            return {Subgoal(verb): 1.0}
        firsts = _mention(targets, qualifiers)
        if not SKILLS[verb].anchors:
            return {Subgoal(verb, target): share for target, share in firsts.items()}
        pairs = {
            Subgoal(verb, target, anchor): share * anchor_share
            for anchor, anchor_share in _mention(anchors, anchor_qualifiers).items()
            for target, share in firsts.items()
            if target[:2] != anchor[:2] or room.count(target._replace(qualifier=None)) > 1
        }
        total = sum(pairs.values())
        return {subgoal: share / total for subgoal, share in pairs.items()}

    @torch.inference_mode()
    def values(self, asked: Sequence[tuple[str, Contents]]) -> NDArray[np.float32]:
        if not asked:
            return np.empty((0, self.network.options), np.float32)
        sentences, rooms = zip(*asked, strict=True)
        words = torch.tensor(self.network.number(sentences), device=self.device)
        counts = torch.tensor(counts_of(rooms), device=self.device)
        return self.network.values(self.network(words, counts)).cpu().numpy()


def _distribution(options: Sequence[_Option], values: NDArray[np.float32]) -> dict[_Option, float]:
    """Probabilities from a soft threshold, so that all right options share equally despite small errors."""
    if values.max() < LIKELY:
        return {}
    weights = 1 + np.tanh(SHARPNESS / 2 * (values.astype(np.float64) - LIKELY))
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    shares = (weights / weights.sum()).tolist()
    return {option: share for option, share in zip(options, shares, strict=True) if share}


def _mention(things: NDArray[np.float32], qualifiers: NDArray[np.float32]) -> dict[Target, float]:
    qualifier, shares = _QUALIFIERS[qualifiers.argmax()], _distribution(THINGS[: len(things)], things)
    return {thing._replace(qualifier=qualifier): share for thing, share in shares.items()}


def _absence(meanings: Collection[Subgoal], room: Contents) -> str:
    """Say which thing that these subgoals name is missing from the room, or return ""."""
    for named in ([subgoal.target for subgoal in meanings], [subgoal.second for subgoal in meanings]):
        meant = [target._replace(qualifier=None) for target in named if target]
        if meant and not any(target in room for target in meant):
            kinds, colors = {target.kind for target in meant}, {target.color for target in meant}
            color = f"{colors.pop()} " if len(colors) == 1 else ""
            return (
                f"there is no {color}{kinds.pop() if len(kinds) == 1 else 'object to pick up'} in this room"
            )
    return ""
