"""Runs a trained LCN.

>>> Lcn.pretrained().read(["grab key opn the red door"])[0].sentences()
>>> room = contents_of(map(Target.parse, ["red door", "blue door", "red key"]))
>>> Lcn.pretrained().ground(["open a door"], [room])[0].probabilities
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Self

from lcn_sen.lcn.batching import checked_texts, ground_in_parts
from lcn_sen.lcn.config import ReaderConfig, config_of
from lcn_sen.lcn.reader.encoder import Encoder
from lcn_sen.lcn.reader.network import ReaderNetwork
from lcn_sen.lcn.reader.reader import MissionReader
from lcn_sen.lcn.rewriting import rewritten
from lcn_sen.paper.lcn.networks import LcnNetwork, build_network
from lcn_sen.paper.lcn.values import ValueGrounder
from lcn_sen.readings import Reading
from lcn_sen.roles import Grounding
from lcn_sen.training.devices import choose_device
from lcn_sen.training.weights import read_weights, restore, shipped
from lcn_sen.vocabulary import NO_LEXICON, Contents, Lexicon, Subgoal


class Lcn:
    """Implements `lcn_sen.roles.Planner` and `lcn_sen.roles.Reader`."""

    def __init__(
        self,
        network: ReaderNetwork | LcnNetwork,
        version: str = "unsaved",
        device: str = "cpu",
        recipe: str = "default",
    ) -> None:
        self.device = choose_device(device)
        self.network = network.to(self.device)
        self.version, self.recipe = version, recipe
        self.abilities = network.abilities
        self.model = (
            MissionReader(network)
            if isinstance(network, ReaderNetwork)
            else ValueGrounder(network, self.device)
        )

    @classmethod
    def load(cls, path: Path, *, device: str = "cpu") -> Self:
        card, tensors = read_weights(path, "lcn")
        config, abilities = config_of(card, path), card.abilities(path)
        network = (
            ReaderNetwork(config, card.vocabulary, abilities)
            if isinstance(config, ReaderConfig)
            else build_network(config, card.vocabulary, abilities)
        )
        if isinstance(network.words, Encoder):
            network.words.check(tensors)
        restore(network, tensors, path)
        return cls(network, card.version, device, card.recipe)

    @classmethod
    def pretrained(cls, recipe: str = "default", *, device: str = "cpu") -> Self:
        return cls.load(shipped(recipe, "lcn"), device=device)

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]:
        return [str(subgoal) for subgoal in subgoals]

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]:
        return ground_in_parts(self.model.ground, sentences, rooms)

    def read(self, missions: Sequence[str], lexicon: Lexicon = NO_LEXICON) -> list[Reading]:
        missions = checked_texts("missions", missions)
        if isinstance(self.model, MissionReader):
            return self.model.read(missions)
        return rewritten(self, shipped_reader(), missions)


@cache
def shipped_reader() -> MissionReader:
    model = Lcn.pretrained().model
    assert isinstance(model, MissionReader)
    return model
