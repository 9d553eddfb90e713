"""Runs a trained SEN.

>>> sen = Sen.pretrained()
>>> actions, states = sen.act(views, encode_subgoals(subgoals), [b""] * len(views), draws)
"""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcn_sen.errors import InputError, checking
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import TILE_COUNT, VIEW, Bytes
from lcn_sen.practice import Skills
from lcn_sen.roles import Acted
from lcn_sen.runtime.jit import kernel
from lcn_sen.runtime.layers import Floats
from lcn_sen.sen import odometry
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.cpu_inference import Step, freeze, is_film
from lcn_sen.sen.states import StateFormat
from lcn_sen.skills.abilities import PAPER, Abilities
from lcn_sen.training.devices import choose_device, device_name
from lcn_sen.training.weights import Saved, arrays_of, read_weights, shipped
from lcn_sen.vocabulary import Subgoal, decode_subgoal, encode_subgoals, rows_of

if TYPE_CHECKING:
    from lcn_sen.sen.networks import SenNetwork

_LARGEST_STATE = 1e6
"""An LSTM's cell grows by at most 1 a step."""
_BELOW_ONE = np.nextafter(1, 0)
_FAULTS = {
    1: f"views: tile codes run from 0 to {TILE_COUNT - 1}",
    2: "draws: each must be at least 0 and below 1",
    3: "states: one is damaged; pass each back exactly as it came",
}


class Sen:
    """Implements `lcn_sen.roles.Executor`, with the weights as they are when it is made."""

    def __init__(
        self,
        network: "SenNetwork | Saved[SenNetwork]",
        version: str = "unsaved",
        device: str = "cpu",
        recipe: str = "default",
        skills: Skills = "all",
    ) -> None:
        self._source, self._skills, self.device = network, skills, device_name(device)
        self.version, self.recipe = version, recipe
        arrays = network.arrays if isinstance(network, Saved) else arrays_of(network.state_dict())
        self.abilities = PAPER if skills == "paper" else network.abilities
        """The verbs, kinds and qualifiers that it knows. It refuses any other."""
        self._codes = network.abilities.slot_sizes[:2]
        self._on_tiles = freeze(arrays) if self.device == "cpu" else self._on_anything
        self._known_subgoals: set[bytes] = set()
        width = arrays["from_hidden.weight"].shape[1]
        # The paper's network keeps the precision with which its results were measured.
        self.states = StateFormat(width, version, is_compact=is_film(arrays))

    def __reduce__(self) -> tuple[object, ...]:
        """Its lock and its compiled step cannot be pickled, so a copy makes its own."""
        return type(self), (self._source, self.version, self.device, self.recipe, self._skills)

    @cached_property
    def network(self) -> "SenNetwork":
        return (self._source.network if isinstance(self._source, Saved) else self._source).to(self.device)

    @cached_property
    def _on_anything(self) -> Step:
        from lcn_sen.sen.torch_inference import TorchStep

        return TorchStep(self.network, choose_device(self.device))

    @classmethod
    def load(cls, path: Path, *, device: str = "cpu") -> Self:
        card, arrays = read_weights(path, "sen")
        config = card.settings(SenConfig, path)
        abilities = config.sized_for(card.abilities(path))
        saved = Saved(path, card, config, abilities, arrays, partial(_untrained, config, abilities))
        return cls(saved, card.version, device, card.recipe, config.skills)

    @classmethod
    def pretrained(cls, recipe: str = "default", *, device: str = "cpu") -> Self:
        return cls.load(shipped(recipe, "sen"), device=device)

    def act(
        self,
        views: Bytes,
        subgoals: Bytes | Sequence[Subgoal],
        states: Sequence[bytes],
        draws: NDArray[np.float64],
    ) -> tuple[NDArray[np.int64], list[bytes]]:
        # Copies, since kernels are compiled anew for an array that is read-only or has gaps.
        chances = tiles.checked_array("draws", draws, np.float64).flatten()
        views, subgoals = _network_input(views), self._checked(subgoals)
        check_counts(len(subgoals), views=len(views), states=len(states), draws=len(chances))
        numbers = self.states.read(states)
        odometers = numbers[:, -odometry.FIELDS :]
        if fault := _fault(views, chances, numbers):
            raise InputError(_FAULTS[fault])
        situations = odometry.situations(subgoals, odometers, *self._codes)
        step = self._on_tiles if views.ndim == 3 else self._on_anything
        actions, probabilities = _act(step(views, subgoals, situations, numbers), chances, odometers)
        return Acted(actions, self.states.write(numbers), lambda: probabilities)

    def _checked(self, subgoals: Bytes | Sequence[Subgoal]) -> Bytes:
        if not isinstance(subgoals, np.ndarray):
            subgoals = encode_subgoals(subgoals)
        for slots in set(rows_of(subgoals)) - self._known_subgoals:
            with checking("subgoals: "):
                self.abilities.check(decode_subgoal(tuple(slots)))
            self._known_subgoals.add(slots)
        return subgoals.copy()


def _untrained(config: SenConfig, abilities: Abilities) -> "SenNetwork":
    from lcn_sen.sen.networks import build_network

    return build_network(config, abilities, to_restore=True)


def check_counts(subgoals: int, **others: int) -> None:
    if not subgoals:
        raise InputError("subgoals: there must be at least one")
    for name, count in others.items():
        if count != subgoals:
            raise InputError(f"{name}: {count} for {subgoals} subgoals; they must be equally many")


def _network_input(given: ArrayLike) -> Bytes:
    views = tiles.checked_views(given)
    if views.shape[1:] != (VIEW, VIEW, 3):
        return views.copy()
    try:
        return np.ascontiguousarray(tiles.from_symbolic(views))
    except InputError as error:
        raise InputError(f"views: {error}") from None


@kernel
def _fault(views: Bytes, draws: NDArray[np.float64], states: Floats) -> int:
    """A key of `_FAULTS`, or 0."""
    if views.ndim == 3 and views.max() >= TILE_COUNT:
        return 1
    if _count_within(draws, 0, _BELOW_ONE) < len(draws):
        return 2
    for numbers in states:
        is_bounded = _count_within(numbers, -_LARGEST_STATE, _LARGEST_STATE) == len(numbers)
        if not (is_bounded and odometry.is_sound(numbers[-odometry.FIELDS :])):
            return 3
    return 0


@kernel
def _count_within(numbers: NDArray[np.floating], low: float, high: float) -> int:
    count = 0
    for index in range(len(numbers)):
        count += (numbers[index] >= low) & (numbers[index] <= high)
    return count


@kernel
def _act(outputs: Floats, draws: NDArray[np.float64], odometers: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Sample an action from each row's logits with its draw, and advance the odometers.

    Return the actions and all actions' probabilities.
    """
    logits = outputs[:, :-1]
    actions, shares = np.zeros(len(logits), np.int64), np.empty(logits.shape[1])
    probabilities = np.empty(logits.shape, np.float32)
    for row in range(len(logits)):
        top, total = logits[row].max(), 0.0
        for action in range(len(shares)):
            probabilities[row, action] = weight = np.exp(logits[row, action] - top)
            shares[action] = total = total + weight
        for action in range(len(shares)):
            probabilities[row, action] /= total
        for share in shares[:-1]:
            actions[row] += draws[row] * total >= share
    odometry.advance(odometers, actions)
    return actions, probabilities
