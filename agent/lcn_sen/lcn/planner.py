"""Runs a trained LCN.

>>> room = contents_of(map(Target.parse, ["red door", "blue door", "red key"]))
>>> Lcn.pretrained().ground(["open a door"], [room])[0].probabilities
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from lcn_sen.devices import choose_device
from lcn_sen.lcn.config import LcnConfig
from lcn_sen.lcn.networks import LcnNetwork, build_network
from lcn_sen.lcn.screening import ABILITIES, objection
from lcn_sen.roles import Grounding
from lcn_sen.vocabulary import OBJECTS, PAPER_SUBGOALS, Contents, Subgoal, counts_of
from lcn_sen.weights import read_weights, restore, shipped

LIKELY = 0.5
"""The Q-value from which a subgoal counts as carrying out the sentence."""
SHARPNESS = 30
NEGLIGIBLE = 1e-5


class Lcn:
    """Implements `lcn_sen.roles.Planner`."""

    def __init__(
        self, network: LcnNetwork, version: str = "unsaved", device: str = "cpu", recipe: str = "default"
    ) -> None:
        self.device = choose_device(device)
        self.network = network.to(self.device)
        self.version, self.recipe = version, recipe

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> Self:
        card, tensors = read_weights(path, "lcn")
        network = build_network(card.settings(LcnConfig, path), card.vocabulary)
        restore(network, tensors, path)
        return cls(network, card.version, device, card.recipe)

    @classmethod
    def pretrained(cls, recipe: str = "default", device: str = "cpu") -> Self:
        return cls.load(shipped(recipe, "lcn"), device)

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]:
        return [str(subgoal) for subgoal in subgoals]

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]:
        asked = list(zip(sentences, rooms, strict=True))
        objections = {sentence: objection(sentence, self.network.word_numbers) for sentence in set(sentences)}
        answers = {pair: Grounding({}, objections[pair[0]]) for pair in asked}
        readable = [pair for pair, answer in answers.items() if not answer.refusal]
        unmet = []
        for pair, values in zip(readable, self._values(readable), strict=True):
            if values.max() >= LIKELY:
                answers[pair] = Grounding(_distribution(values))
            else:
                unmet.append(pair)
        # Asking again in a room that holds everything tells an absent object from an unclear sentence.
        anywhere = self._values([(sentence, OBJECTS) for sentence, _ in unmet])
        for pair, values in zip(unmet, anywhere, strict=True):
            answers[pair] = Grounding({}, _why_not(values, pair[1]))
        return [answers[pair] for pair in asked]

    @torch.inference_mode()
    def _values(self, asked: Sequence[tuple[str, Contents]]) -> NDArray[np.float32]:
        if not asked:
            return np.empty((0, len(PAPER_SUBGOALS)), np.float32)
        sentences, rooms = zip(*asked, strict=True)
        words = torch.tensor(self.network.number(sentences), device=self.device)
        counts = torch.tensor(counts_of(rooms), device=self.device)
        return self.network.values(self.network(words, counts)).cpu().numpy()


def _distribution(values: NDArray[np.float32]) -> dict[Subgoal, float]:
    """A soft threshold, so that subgoals which all pay get equal shares despite small errors in Q."""
    weights = 1 + np.tanh(SHARPNESS / 2 * (values.astype(np.float64) - LIKELY))
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    shares = (weights / weights.sum()).tolist()
    return {subgoal: share for subgoal, share in zip(PAPER_SUBGOALS, shares, strict=True) if share}


def _why_not(values_anywhere: NDArray[np.float32], room: Contents) -> str:
    meant = [target for target, value in zip(OBJECTS, values_anywhere, strict=True) if value >= LIKELY]
    if not meant or any(target in room for target in meant):
        return f"I cannot represent that request; {ABILITIES}"
    kinds, colors = {target.kind for target in meant}, {target.color for target in meant}
    color = f"{colors.pop()} " if len(colors) == 1 else ""
    return f"there is no {color}{kinds.pop() if len(kinds) == 1 else 'object to pick up'} in this room"
