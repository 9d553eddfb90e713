"""Runs a trained LCN.

>>> Lcn.pretrained().read(["grab key opn the red door"])[0].sentences()
>>> room = contents_of(map(Target.parse, ["red door", "blue door", "red key"]))
>>> Lcn.pretrained().ground(["open a door"], [room])[0].probabilities
"""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from lcn_sen.lcn.batching import checked_texts, ground_in_parts
from lcn_sen.lcn.config import ReaderConfig, config_of
from lcn_sen.lcn.reader.cpu_inference import FrozenReader
from lcn_sen.lcn.reader.reader import MissionReader
from lcn_sen.lcn.rewriting import rewritten
from lcn_sen.readings import Reading
from lcn_sen.roles import Grounding
from lcn_sen.training.devices import choose_device, device_name
from lcn_sen.training.weights import Arrays, Card, Saved, arrays_of, read_weights, shipped
from lcn_sen.vocabulary import NO_LEXICON, Contents, Lexicon, Subgoal

if TYPE_CHECKING:
    from lcn_sen.lcn.reader.network import ReaderNetwork
    from lcn_sen.paper.lcn.networks import LcnNetwork
    from lcn_sen.paper.lcn.values import ValueGrounder


class Lcn:
    """Implements `lcn_sen.roles.Planner` and `lcn_sen.roles.Reader`.

    The default network always runs on the CPU, with the weights as they are when it is made.
    """

    def __init__(
        self,
        network: "ReaderNetwork | LcnNetwork | Saved[Any]",
        version: str = "unsaved",
        device: str = "cpu",
        recipe: str = "default",
    ) -> None:
        self._source, self.device, self.abilities = network, device_name(device), network.abilities
        self.version, self.recipe = version, recipe
        source: Any = network
        self.model: MissionReader | ValueGrounder
        if isinstance(config := getattr(source, "config", None), ReaderConfig):
            arrays = network.arrays if isinstance(network, Saved) else arrays_of(network.state_dict())
            encoder = self.network.words if config.encoder else None
            self.model = MissionReader(
                FrozenReader(config, source.vocabulary, self.abilities, arrays, encoder)
            )
        else:
            from lcn_sen.paper.lcn import values

            self.model = values.ValueGrounder(self.network, choose_device(device))

    @cached_property
    def network(self) -> Any:
        return (self._source.network if isinstance(self._source, Saved) else self._source).to(self.device)

    @classmethod
    def load(cls, path: Path, *, device: str = "cpu") -> Self:
        card, arrays = read_weights(path, "lcn")
        saved = Saved(
            path,
            card,
            config_of(card, path),
            card.abilities(path),
            arrays,
            partial(_untrained, card, path, arrays),
        )
        return cls(saved, card.version, device, card.recipe)

    @classmethod
    def pretrained(cls, recipe: str = "default", *, device: str = "cpu") -> Self:
        return cls.load(shipped(recipe, "lcn"), device=device)

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]:
        return [str(subgoal) for subgoal in subgoals]

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]:
        return ground_in_parts(self.model.ground, sentences, rooms)

    def read(self, missions: Sequence[str], lexicon: Lexicon = NO_LEXICON) -> list[Reading]:
        """`lexicon` has the names of the level's own types and colors."""
        missions = checked_texts("missions", missions)
        if isinstance(self.model, MissionReader):
            return self.model.read(missions, lexicon)
        return rewritten(self, shipped_reader(), missions)


def _untrained(card: Card, path: Path, arrays: Arrays) -> "ReaderNetwork | LcnNetwork":
    from lcn_sen.lcn.reader.encoder import Encoder
    from lcn_sen.lcn.reader.network import ReaderNetwork
    from lcn_sen.paper.lcn.networks import build_network

    config, abilities = config_of(card, path), card.abilities(path)
    if not isinstance(config, ReaderConfig):
        return build_network(config, card.vocabulary, abilities)
    network = ReaderNetwork(config, card.vocabulary, abilities)
    if isinstance(network.words, Encoder):
        network.words.check(arrays.get("words.probe"))
    return network


@cache
def shipped_reader() -> MissionReader:
    model = Lcn.pretrained().model
    assert isinstance(model, MissionReader)
    return model
