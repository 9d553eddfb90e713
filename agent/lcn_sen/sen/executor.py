"""Runs a trained SEN.

>>> sen = Sen.pretrained()
>>> actions, states = sen.act(views, encode_subgoals(subgoals), [b""] * len(views), draws)
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from lcn_sen import tiles
from lcn_sen.devices import choose_device
from lcn_sen.errors import InputError
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.networks import ACTION_COUNT, SenNetwork, build_network
from lcn_sen.tiles import TILE, TILE_COUNT, VIEW, Bytes
from lcn_sen.vocabulary import PAPER_SUBGOALS, SLOT_SIZES, encode_subgoals
from lcn_sen.weights import read_weights, restore, shipped

_TRAINED = np.zeros(SLOT_SIZES, bool)
_TRAINED[tuple(encode_subgoals(PAPER_SUBGOALS).T)] = True


class Sen:
    """Implements `lcn_sen.roles.Executor`. A state token is the model's version, then float32 numbers."""

    def __init__(self, network: SenNetwork, version: str = "unsaved", device: str = "cpu") -> None:
        self.device = choose_device(device)
        self.network = network.to(self.device)
        self.version = version
        self._blank = version.encode() + bytes(4 * network.state_size)

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> Self:
        card, tensors = read_weights(path, "sen")
        network = build_network(card.settings(SenConfig, path))
        restore(network, tensors, path)
        return cls(network, card.version, device)

    @classmethod
    def pretrained(cls, recipe: str = "default", device: str = "cpu") -> Self:
        return cls.load(shipped(recipe, "sen"), device)

    @torch.inference_mode()
    def act(
        self, views: Bytes, subgoals: Bytes, states: Sequence[bytes], draws: NDArray[np.float64]
    ) -> tuple[NDArray[np.int64], list[bytes]]:
        if not len(views) == len(subgoals) == len(states) == len(draws):
            raise InputError("views, subgoals, states and draws must be equally many")
        if not (np.all(subgoals < SLOT_SIZES) and _TRAINED[tuple(subgoals.T)].all()):
            raise InputError(
                "SEN is trained to pick up keys, balls and boxes and to open doors, nothing else"
            )
        seen, goals, state = (
            torch.tensor(array, device=self.device).unsqueeze(0)
            for array in (_network_input(views), subgoals, self._unpack(states))
        )
        memory, last_actions = state[0, :, :-ACTION_COUNT], state[..., -ACTION_COUNT:]
        logits, _, memory = self.network(seen, goals, last_actions, memory, state.new_ones(1, len(views)))
        thresholds = logits[0].softmax(1).cumsum(1)[:, :-1].cpu().numpy()
        actions = (draws[:, None] >= thresholds).sum(axis=1)
        following = np.hstack([memory.cpu().numpy(), np.eye(ACTION_COUNT, dtype=np.float32)[actions]])
        version = self.version.encode()
        return actions, [version + row.tobytes() for row in following]

    def _unpack(self, states: Sequence[bytes]) -> NDArray[np.float32]:
        version, size = self.version.encode(), len(self._blank)
        if any(state and (len(state) != size or not state.startswith(version)) for state in states):
            raise InputError(f"a recurrent state does not come from these weights (version {self.version})")
        joined = np.frombuffer(b"".join([state or self._blank for state in states]), np.uint8)
        return joined.reshape(-1, size)[:, len(version) :].copy().view(np.float32)


def _network_input(views: Bytes) -> Bytes:
    shape = views.shape[1:]
    if shape == (VIEW, VIEW, 3):
        return tiles.from_symbolic(views)
    is_codes = shape == (VIEW, VIEW) and views.max() < TILE_COUNT
    if views.dtype == np.uint8 and (is_codes or shape == (VIEW * TILE, VIEW * TILE, 3)):
        return views
    raise InputError(f"views must be bytes: 7x7 tile codes, 7x7x3 symbols or 56x56x3 pixels, not {shape}")
