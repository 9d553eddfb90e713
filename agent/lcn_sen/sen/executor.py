"""Runs a trained SEN.

>>> sen = Sen.pretrained()
>>> actions, states = sen.act(views, encode_subgoals(subgoals), [b""] * len(views), draws)
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from lcn_sen import tiles
from lcn_sen.devices import choose_device
from lcn_sen.errors import InputError, checking
from lcn_sen.practice import Skills, check_skill
from lcn_sen.sen import odometry
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.networks import SenNetwork, build_network
from lcn_sen.tiles import TILE, TILE_COUNT, VIEW, Bytes
from lcn_sen.vocabulary import decode_subgoal
from lcn_sen.weights import VERSION_LENGTH, read_weights, restore, shipped

_LARGEST_STATE = 1e6
"""An LSTM's cell grows by at most 1 a step."""


class Inputs(NamedTuple):
    """Checked arrays, with one row per episode."""

    views: Bytes
    subgoals: Bytes
    states: NDArray[np.float32]
    draws: NDArray[np.float64]


class Sen:
    """Implements `lcn_sen.roles.Executor`. A state token is the model's version, then float32 numbers."""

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
        with checking("subgoals: "):
            for slots in set(map(tuple, subgoals.tolist())):
                check_skill(decode_subgoal(slots), self.skills)
        if not np.all((draws >= 0) & (draws < 1)):
            raise InputError("draws: each must be at least 0 and below 1")
        with checking("views: "):
            seen = _network_input(views)
        return Inputs(seen, subgoals, self._unpack(states), draws)

    @torch.inference_mode()
    def run(self, inputs: Inputs) -> tuple[NDArray[np.int64], list[bytes]]:
        seen, goals, state = (
            torch.tensor(array, device=self.device).unsqueeze(0)
            for array in (inputs.views, inputs.subgoals, inputs.states)
        )
        memory, odometers = state[0, :, : -odometry.FIELDS], state[..., -odometry.FIELDS :].long()
        logits, _, memory = self.network(seen, goals, odometers, memory, state.new_ones(1, len(memory)))
        thresholds = logits[0].softmax(1).cumsum(1)[:, :-1].cpu().numpy()
        actions = (inputs.draws[:, None] >= thresholds).sum(axis=1)
        odometers = odometry.advance(odometers[0], torch.tensor(actions, device=self.device))
        following = torch.cat([memory, odometers], dim=1).cpu().numpy()
        version = self.version.encode()
        return actions, [version + row.tobytes() for row in following]

    def _unpack(self, states: Sequence[bytes]) -> NDArray[np.float32]:
        version, size = self.version.encode(), len(self._blank)
        if any(state and (len(state) != size or not state.startswith(version)) for state in states):
            raise InputError(f"states: one does not come from these weights (version {self.version})")
        joined = np.frombuffer(b"".join([state or self._blank for state in states]), np.uint8)
        numbers = joined.reshape(-1, size)[:, len(version) :].copy().view(np.float32)
        if not (
            np.all(np.abs(numbers) <= _LARGEST_STATE) and odometry.is_sound(numbers[:, -odometry.FIELDS :])
        ):
            raise InputError("states: one is damaged; pass each back exactly as it came")
        return numbers


def version_in(state: bytes) -> str:
    """The version of the saved weights that made a state."""
    return state[:VERSION_LENGTH].decode("ascii", errors="replace")


def _network_input(views: Bytes) -> Bytes:
    shape = views.shape[1:]
    if shape == (VIEW, VIEW, 3):
        return tiles.from_symbolic(views)
    if views.dtype != np.uint8 or shape not in ((VIEW, VIEW), (VIEW * TILE, VIEW * TILE, 3)):
        raise InputError(f"must be bytes: 7x7 tile codes, 7x7x3 symbols or 56x56x3 pixels, not {shape}")
    if shape == (VIEW, VIEW) and views.max() >= TILE_COUNT:
        raise InputError(f"tile codes run from 0 to {TILE_COUNT - 1}")
    return views
