"""SEN's networks. Both are pixel networks whose first convolution covers exactly one tile.

A view holds under a hundred distinct tiles, so given tile codes they convolve the tile atlas once and
look the result up. That equals convolving the rendered view, and training never has to render.
"""

from abc import ABC, abstractmethod
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import TILE, TILE_COUNT, VIEW, Bytes
from lcn_sen.sen import fused_gradients, odometry, whole_view
from lcn_sen.sen.config import CHANNEL_SCALE, CHANNELS, PIXEL_MEAN, PIXEL_SPREAD, SenConfig
from lcn_sen.skills.abilities import ALL, Abilities
from lcn_sen.vocabulary import COLORS, OBJECTS, Action

ACTION_COUNT = len(Action)


class TileConvolution(nn.Module):
    """A convolution of size and stride 8, with channels last."""

    atlas: Tensor

    def __init__(self, channels: int, atlas: Bytes) -> None:
        super().__init__()
        self.register_buffer("atlas", torch.tensor(atlas))
        self.convolution = nn.Conv2d(3, channels, TILE, stride=TILE)

    def forward(self, pixels: Tensor) -> Tensor:
        """`[n, height, width, 3]` bytes to `[n, x, y, channels]`, indexed like tile codes."""
        scaled = (pixels.permute(0, 3, 1, 2).float() - PIXEL_MEAN) / PIXEL_SPREAD
        features: Tensor = self.convolution(scaled)
        return features.permute(0, 3, 2, 1)

    def table(self) -> Tensor:
        """The features of every tile code."""
        return self.forward(self.atlas).flatten(1)


class SenNetwork(nn.Module, ABC):
    """An encoder, an LSTM and two heads. The state is the LSTM's, then the odometer."""

    def __init__(self, width: int, abilities: Abilities) -> None:
        super().__init__()
        self.width, self.abilities = width, abilities
        self.codes = abilities.slot_sizes[:2]
        """How many codes a subgoal's verb and its kind can take."""
        self.from_features = nn.Linear(width, 4 * width)
        self.from_hidden = nn.Linear(width, 4 * width, bias=False)
        self.outputs = nn.Linear(width, ACTION_COUNT + 1)
        with torch.no_grad():
            self.outputs.weight *= 0.1

    @abstractmethod
    def encode(self, views: Tensor, subgoals: Tensor, situations: Tensor) -> Tensor:
        """Features for the LSTM, from `[n, 7, 7]` tile codes or `[n, 56, 56, 3]` pixels."""

    @abstractmethod
    def decode(self, features: Tensor, hidden: Tensor, subgoals: Tensor) -> Tensor:
        """What the action and value heads read."""

    def start_from(self, other: "SenNetwork") -> None:
        """Take the weights of a network like this one. What only this one knows keeps its first values."""
        self.load_state_dict(other.state_dict())

    def forward(
        self, views: Tensor, subgoals: Tensor, situations: Tensor, memory: Tensor, continues: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Unroll over `[time, n, ...]` inputs; return logits, values and the LSTM's last memory.

        `continues` is 0 where a subgoal begins, which clears the memory.
        """
        time, count = continues.shape
        subgoals = subgoals.flatten(0, 1)
        features = self.encode(views.flatten(0, 1), subgoals, situations.flatten(0, 1))
        gates = self.from_features(features).view(time, count, -1)
        hidden, memory = recur(gates, self.from_hidden.weight, memory, continues)
        decoded = self.decode(features, hidden.flatten(0, 1), subgoals)
        # Advantages are small differences of values, too fine for bfloat16.
        with torch.autocast("cpu", enabled=False):
            outputs = self.outputs(decoded.float()).view(time, count, -1)
        return outputs[..., :-1], outputs[..., -1], memory


def recur(gates: Tensor, weights: Tensor, memory: Tensor, continues: Tensor) -> tuple[Tensor, Tensor]:
    """An LSTM's outputs and last memory. Written out because torch's cannot forget in mid-sequence."""
    lstm = fused_gradients.Lstm.apply if fused_gradients.suits(gates) else _unrolled
    return lstm(gates, weights, memory.to(gates.dtype), continues.to(gates.dtype))


def _unrolled(gates: Tensor, weights: Tensor, memory: Tensor, keeps: Tensor) -> tuple[Tensor, Tensor]:
    (hidden, cell), history = memory.chunk(2, dim=1), []
    for inputs, keep in zip(gates.unbind(), keeps.unsqueeze(2).unbind(), strict=True):
        admit, retain, emit, news = torch.addmm(inputs, hidden * keep, weights.T).sigmoid().chunk(4, dim=1)
        cell = torch.addcmul(retain * (cell * keep), admit, 2 * news - 1)
        hidden = emit * cell.tanh()
        history.append(hidden)
    return torch.stack(history), torch.cat([hidden, cell], dim=1)


class FilmNetwork(SenNetwork):
    """Each target scales and shifts each tile's features, so the later layers see "target" or not.

    The verb, the qualifier and the odometer do the same to the features of the whole view.
    """

    TILE_FEATURES = 48
    things: Tensor

    def __init__(self, width: int, abilities: Abilities, atlas: Bytes) -> None:
        super().__init__(width, abilities)
        self.tiles = TileConvolution(self.TILE_FEATURES, atlas)
        thing_slots = abilities.slot_sizes[1:3]
        self.register_buffer(
            "things", torch.cartesian_prod(*map(torch.arange, thing_slots)), persistent=False
        )
        self.kinds, self.colors = (
            nn.Parameter(0.4 * torch.randn(size, 2 * self.TILE_FEATURES)) for size in thing_slots
        )
        self.squeeze = nn.Sequential(
            nn.ReLU(),
            nn.Linear(self.TILE_FEATURES, self.TILE_FEATURES),
            nn.ReLU(),
            nn.Linear(self.TILE_FEATURES, 2 * CHANNELS),
        )
        self.whole_view = nn.Linear(VIEW * VIEW * CHANNELS, 2 * width)
        self.situation = nn.Linear(sum(odometry.fact_counts(abilities)), 5 * width, bias=False)
        self.mix = nn.Linear(2 * width, width)
        self.head = nn.Linear(2 * width, width)
        for layer in (self.squeeze[1], self.squeeze[3], self.whole_view, self.mix, self.head):
            nn.init.kaiming_normal_(cast(Tensor, layer.weight))

    def start_from(self, other: SenNetwork) -> None:
        ours, theirs = self.state_dict(), other.state_dict()
        groups = (
            tensors["situation.weight"].T.split(odometry.fact_counts(network.abilities))
            for tensors, network in ((ours, self), (theirs, other))
        )
        for grown, old in (*zip(*groups, strict=True), (ours["kinds"], theirs["kinds"])):
            grown[: len(old)] = old[: len(grown)]
        self.load_state_dict(theirs | {name: ours[name] for name in ("situation.weight", "kinds")})

    def _modulate(self, tile_features: Tensor, things: Tensor) -> Tensor:
        """`[n, tiles, 2, CHANNELS]`: the channels for each thing as the first target, and as the second."""
        scale, shift = (self.kinds[things[:, 0]] + self.colors[things[:, 1]]).unsqueeze(1).chunk(2, dim=2)
        channels: Tensor = self.squeeze(tile_features * (1 + scale) + shift).unflatten(2, (2, CHANNELS))
        return channels * CHANNEL_SCALE

    def tables(self) -> Tensor:
        """`_modulate` for every thing and tile code."""
        # In float32, since the gradient of a look-up sums over thousands of cells.
        return self._modulate(self.tiles.table(), self.things).float()

    def _see(self, views: Tensor, subgoals: Tensor) -> Tensor:
        first, second = subgoals[:, 1:3], subgoals[:, 4:6]
        if views.dim() == 4:
            features = self.tiles(views).flatten(1, 2)
            return self._modulate(features, first)[:, :, 0] + self._modulate(features, second)[:, :, 1]
        tables, count = self.tables(), len(self.things)
        first, second = (thing[:, 0] * len(self.colors) + thing[:, 1] for thing in (first, second))
        if views.device.type != "cpu":
            # A CUDA graph cannot wait to hear how many distinct pairs there are.
            codes = nn.functional.one_hot(views.flatten(1).long(), TILE_COUNT).float()
            return codes @ (tables[:, :, 0].index_select(0, first) + tables[:, :, 1].index_select(0, second))
        pairs, which = (first * count + second).unique(return_inverse=True)
        table = tables[:, :, 0].index_select(0, pairs // count) + tables[:, :, 1].index_select(
            0, pairs % count
        )
        rows = views.flatten(1) + TILE_COUNT * which.unsqueeze(1)
        return fused_gradients.look_up(table.flatten(0, 1), rows)

    def encode(self, views: Tensor, subgoals: Tensor, situations: Tensor) -> Tensor:
        seen = self.whole_view(self._see(views, subgoals.long()).reshape(len(views), -1))
        films, biases = self.situation.weight.T.split([4 * self.width, self.width], dim=1)
        if not fused_gradients.suits(seen):
            facts = _one_hot(situations, len(films))
            scales, shifts = (facts @ films).chunk(2, dim=1)
            return torch.relu(self.mix(torch.addcmul(seen + shifts, seen, scales).relu()) + facts @ biases)
        firsts, rows = _distinct(situations)
        facts = _one_hot(situations[firsts], len(films))
        mixed: Tensor = self.mix(fused_gradients.modulate(seen, facts @ films, rows))
        return mixed.add_(fused_gradients.look_up(facts @ biases, rows)).relu_()

    def decode(self, features: Tensor, hidden: Tensor, subgoals: Tensor) -> Tensor:
        return torch.relu_(self.head(torch.cat([features, hidden], dim=1)))


def _distinct(situations: Tensor) -> tuple[Tensor, Tensor]:
    """Return the first index of each distinct row, and for every row which of those it equals."""
    as_numbers = np.pad(situations.numpy(), [(0, 0), (0, 8 - situations.shape[1])]).view(np.int64)[:, 0]
    _, firsts, which = np.unique(as_numbers, return_index=True, return_inverse=True)
    return torch.from_numpy(firsts), torch.from_numpy(which)


def _one_hot(situations: Tensor, size: int) -> Tensor:
    facts = torch.zeros(len(situations), size, device=situations.device)
    return facts.scatter_(1, situations.long(), 1)


class PaperNetwork(SenNetwork):
    """Three convolutions, an LSTM, the one-hot subgoal joined after it, and three dense layers."""

    def __init__(self, width: int, abilities: Abilities, atlas: Bytes) -> None:
        super().__init__(width, abilities)
        self.tiles = TileConvolution(32, atlas)
        # A 1x1 and a 7x7 convolution over a 7x7 map, written as the dense layers that they equal.
        self.per_tile = nn.Sequential(nn.ReLU(), nn.Linear(32, 16), nn.ReLU())
        self.whole_view = nn.Linear(VIEW * VIEW * 16, width)
        self.subgoal = nn.Embedding(len(OBJECTS), 32)
        self.head = nn.Sequential(nn.Linear(width + 32, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        for layer in (self.per_tile[1], self.whole_view, self.from_features, self.head[0], self.head[2]):
            nn.init.kaiming_normal_(cast(Tensor, layer.weight))

    def encode(self, views: Tensor, subgoals: Tensor, situations: Tensor) -> Tensor:
        if views.dim() == 4:
            return torch.relu(self.whole_view(self.per_tile(self.tiles(views)).flatten(1)))
        channels = self.per_tile(self.tiles.table())
        if not fused_gradients.suits(channels):
            return torch.relu(self.whole_view(nn.functional.embedding(views.long(), channels).flatten(1)))
        table = whole_view.tabulate(channels, self.whole_view.weight)
        return torch.relu(whole_view.sums(table, views) + self.whole_view.bias)

    def decode(self, features: Tensor, hidden: Tensor, subgoals: Tensor) -> Tensor:
        kinds, colors = subgoals[:, 1].long() - 1, subgoals[:, 2].long() - 1
        joined: Tensor = self.head(torch.cat([hidden, self.subgoal(kinds * len(COLORS) + colors)], dim=1))
        return joined


def build_network(config: SenConfig, abilities: Abilities = ALL, *, to_restore: bool = False) -> SenNetwork:
    """Saved weights bring their own tile atlas, which spares a second of drawing."""
    atlas = np.zeros((TILE_COUNT, TILE, TILE, 3), np.uint8) if to_restore else tiles.atlas()
    kind = FilmNetwork if config.network == "film" else PaperNetwork
    return kind(config.width, config.sized_for(abilities), atlas)
