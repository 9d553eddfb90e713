"""Runs a trained SEN.

>>> sen = Sen.pretrained()
>>> actions, states = sen.act(views, encode_subgoals(subgoals), [b""] * len(views), draws)
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from lcn_sen import tiles
from lcn_sen.devices import choose_device
from lcn_sen.errors import InputError, checking
from lcn_sen.jit import kernel
from lcn_sen.practice import Skills, check_skill
from lcn_sen.sen import odometry
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.frozen import Floats, FrozenFilm
from lcn_sen.sen.networks import FilmNetwork, SenNetwork, build_network
from lcn_sen.sen.plain import PlainStep
from lcn_sen.tiles import TILE, TILE_COUNT, VIEW, Bytes
from lcn_sen.vocabulary import SLOT_SIZES, decode_subgoal
from lcn_sen.weights import VERSION_LENGTH, read_weights, restore, shipped

_LARGEST_STATE = 1e6
"""An LSTM's cell grows by at most 1 a step."""
_BELOW_ONE = np.nextafter(1, 0)
_WHOLE_SUBGOAL = np.dtype((np.void, len(SLOT_SIZES)))


class Inputs(NamedTuple):
    """Checked arrays, with one row per episode."""

    views: Bytes
    subgoals: Bytes
    states: NDArray[np.float32]
    draws: NDArray[np.float64]


class Sen:
    """Implements `lcn_sen.roles.Executor`, with the weights as they are when it is made.

    A state token is the model's version, then float32 numbers.
    """

    def __init__(
        self,
        network: SenNetwork,
        version: str = "unsaved",
        device: str = "cpu",
        recipe: str = "default",
        skills: Skills = "all",
    ) -> None:
        self.device = choose_device(device)
        self.network = network.to(self.device)
        self.version, self.recipe, self.skills = version, recipe, skills
        self._on_anything = PlainStep(self.network, self.device)
        is_frozen = isinstance(network, FilmNetwork) and self.device.type == "cpu"
        self._on_tiles = FrozenFilm(cast(FilmNetwork, network)) if is_frozen else self._on_anything
        self._known_subgoals: set[bytes] = set()
        self._blank = version.encode() + bytes(4 * network.state_size)

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> Self:
        card, tensors = read_weights(path, "sen")
        config = card.settings(SenConfig, path)
        network = build_network(config)
        restore(network, tensors, path)
        return cls(network, card.version, device, card.recipe, config.skills)

    @classmethod
    def pretrained(cls, recipe: str = "default", device: str = "cpu") -> Self:
        return cls.load(shipped(recipe, "sen"), device)

    def act(
        self, views: Bytes, subgoals: Bytes, states: Sequence[bytes], draws: NDArray[np.float64]
    ) -> tuple[NDArray[np.int64], list[bytes]]:
        return self.run(self.prepare(views, subgoals, states, draws))

    def prepare(
        self, views: Bytes, subgoals: Bytes, states: Sequence[bytes], draws: NDArray[np.float64]
    ) -> Inputs:
        """Check one request. What passes can be merged with other requests, and cannot spoil them."""
        if not len(subgoals):
            raise InputError("subgoals: there must be at least one")
        for name, count in {"views": len(views), "states": len(states), "draws": len(draws)}.items():
            if count != len(subgoals):
                raise InputError(f"{name}: {count} for {len(subgoals)} subgoals; they must be equally many")
        draws = np.array(draws, np.float64)
        if not _are_chances(draws):
            raise InputError("draws: each must be at least 0 and below 1")
        return Inputs(_network_input(views), self._checked(subgoals), self._unpack(states), draws)

    def run(self, inputs: Inputs) -> tuple[NDArray[np.int64], list[bytes]]:
        """Uses up `inputs.states`."""
        views, subgoals, states, draws = inputs
        odometers = states[:, -odometry.FIELDS :]
        step = self._on_tiles if views.ndim == 3 else self._on_anything
        actions = _sample(step(views, subgoals, odometry.situations(subgoals, odometers), states), draws)
        odometry.advance(odometers, actions)
        version = self.version.encode()
        return actions, [version + row.tobytes() for row in states]

    def _checked(self, subgoals: Bytes) -> Bytes:
        if subgoals.dtype != np.uint8 or subgoals.shape[1:] != (len(SLOT_SIZES),):
            raise InputError("subgoals: must be an array that encode_subgoals made")
        subgoals = subgoals.copy()
        rows = cast(list[bytes], subgoals.view(_WHOLE_SUBGOAL).ravel().tolist())
        for slots in set(rows) - self._known_subgoals:
            with checking("subgoals: "):
                check_skill(decode_subgoal(tuple(slots)), self.skills)
            self._known_subgoals.add(slots)
        return subgoals

    def _unpack(self, states: Sequence[bytes]) -> Floats:
        version, size = self.version.encode(), len(self._blank)
        if any(state and (len(state) != size or not state.startswith(version)) for state in states):
            raise InputError(f"states: one does not come from these weights (version {self.version})")
        joined = bytearray().join([(state or self._blank)[len(version) :] for state in states])
        numbers = np.frombuffer(joined, np.float32).reshape(len(states), -1)
        if not _are_sound(numbers):
            raise InputError("states: one is damaged; pass each back exactly as it came")
        return numbers


def version_in(state: bytes) -> str:
    """The version of the saved weights that made a state."""
    return state[:VERSION_LENGTH].decode("ascii", errors="replace")


def _network_input(views: Bytes) -> Bytes:
    shape = views.shape[1:]
    if shape == (VIEW, VIEW, 3):
        try:
            return tiles.from_symbolic(views)
        except InputError as error:
            raise InputError(f"views: {error}") from None
    if views.dtype != np.uint8 or shape not in ((VIEW, VIEW), (VIEW * TILE, VIEW * TILE, 3)):
        raise InputError(
            f"views: must be bytes: 7x7 tile codes, 7x7x3 symbols or 56x56x3 pixels, not {shape}"
        )
    # A copy, since kernels are compiled anew for an array that is read-only or has gaps.
    views = views.copy()
    if shape == (VIEW, VIEW) and not _are_codes(views):
        raise InputError(f"views: tile codes run from 0 to {TILE_COUNT - 1}")
    return views


@kernel
def _are_codes(views: Bytes) -> bool:
    return bool(views.max() < TILE_COUNT)


@kernel
def _are_chances(draws: NDArray[np.float64]) -> bool:
    return draws.ndim == 1 and _count_within(draws.ravel(), 0, _BELOW_ONE) == len(draws)


@kernel
def _are_sound(states: Floats) -> bool:
    sound = 0
    for row in range(len(states)):
        sound += odometry.is_sound(states[row, -odometry.FIELDS :])
    return (
        sound == len(states) and _count_within(states.ravel(), -_LARGEST_STATE, _LARGEST_STATE) == states.size
    )


@kernel
def _count_within(numbers: NDArray[np.floating], low: float, high: float) -> int:
    count = 0
    for index in range(len(numbers)):
        count += (numbers[index] >= low) & (numbers[index] <= high)
    return count


@kernel
def _sample(logits: Floats, draws: NDArray[np.float64]) -> NDArray[np.int64]:
    """The action in whose share of [0, 1) each draw falls."""
    actions, shares = np.zeros(len(logits), np.int64), np.empty(logits.shape[1])
    for row in range(len(logits)):
        top, total = logits[row].max(), 0.0
        for action in range(len(shares)):
            shares[action] = total = total + np.exp(logits[row, action] - top)
        for share in shares[:-1]:
            actions[row] += draws[row] * total >= share
    return actions
