"""One step of the default network on a CPU, for weights that no longer change.

It equals `FilmNetwork` to rounding. The tiles' channels are worked out once for every target, and the
work between two matrix products is one compiled loop.
"""

from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lcn_sen.jit import kernel
from lcn_sen.sen.networks import FilmNetwork
from lcn_sen.tiles import VIEW, Bytes
from lcn_sen.vocabulary import SLOT_SIZES

Floats: TypeAlias = NDArray[np.float32]

_CHANNELS, _COLOR_SLOTS = FilmNetwork.CHANNELS, SLOT_SIZES[2]
_ZERO, _HALF, _ONE, _SATURATED = map(np.float32, (0, 0.5, 1, 7.9))
# The rational fit of tanh that Eigen uses. Unlike the C library's tanh, it compiles to vector instructions.
_NUMERATOR = np.array(
    [-2.7607685e-16, 2.0001879e-13, -8.6046715e-11, 5.1222971e-8, 1.4857224e-5, 6.3726193e-4, 4.8935246e-3],
    np.float32,
)
_DENOMINATOR = np.array([1.1982584e-6, 1.1853471e-4, 2.2684346e-3, 4.8935252e-3], np.float32)


class FrozenFilm:
    @torch.no_grad()
    def __init__(self, network: FilmNetwork) -> None:
        self._tables = _copied(network.tables().permute(2, 0, 1, 3))
        self._facts = _copied(network.situation.weight.T)
        self._whole_view, self._mix, self._head = (
            _Dense(layer.weight, layer.bias) for layer in (network.whole_view, network.mix, network.head)
        )
        self._outputs = _Dense(network.outputs.weight[:-1], network.outputs.bias[:-1])
        both = torch.cat([network.from_features.weight, network.from_hidden.weight], dim=1)
        self._gates = _Dense(both, network.from_features.bias)

    def __call__(self, views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats) -> Floats:
        """Return the logits. `memory` is changed in place, and may have further columns."""
        seen = self._whole_view.times(_look_up(self._tables, views, subgoals))
        bias = _modulate(seen, self._whole_view.bias, self._facts, situations)
        joined = _join(self._mix.times(seen), self._mix.bias, bias, memory)
        _remember(self._gates.times(joined), self._gates.bias, memory, joined)
        decoded = self._head.times(joined)
        _rectify(decoded, self._head.bias)
        return self._outputs.times(decoded) + self._outputs.bias


class _Dense:
    def __init__(self, weights: Tensor, bias: Tensor) -> None:
        self._weights, self.bias = _copied(weights.T), _copied(bias)
        self._tensor = torch.from_numpy(self._weights)

    def times(self, rows: Floats) -> Floats:
        if len(rows) == 1:
            return _sparse_times(rows, self._weights)
        return torch.mm(torch.from_numpy(rows), self._tensor).numpy()


def _copied(tensor: Tensor) -> Floats:
    return tensor.detach().clone(memory_format=torch.contiguous_format).numpy()


@kernel
def _sparse_times(rows: Floats, weights: Floats) -> Floats:
    """A single row waits for the weights to be read, and most of those would meet a zero."""
    row, product = rows[0], np.zeros((1, weights.shape[1]), np.float32)
    used = np.flatnonzero(row)
    whole = len(used) // 4 * 4
    for first in range(0, whole, 4):
        a, b, c, d = used[first], used[first + 1], used[first + 2], used[first + 3]
        x, y, z, w = row[a], row[b], row[c], row[d]
        for i in range(weights.shape[1]):
            product[0, i] += x * weights[a, i] + y * weights[b, i] + z * weights[c, i] + w * weights[d, i]
    for a in used[whole:]:
        x = row[a]
        for i in range(weights.shape[1]):
            product[0, i] += x * weights[a, i]
    return product


@kernel
def _look_up(tables: Floats, views: Bytes, subgoals: Bytes) -> Floats:
    channels = np.empty((len(views), VIEW, VIEW, _CHANNELS), np.float32)
    for row in range(len(views)):
        first = tables[0, subgoals[row, 1] * _COLOR_SLOTS + subgoals[row, 2]]
        second = tables[1, subgoals[row, 4] * _COLOR_SLOTS + subgoals[row, 5]]
        for x in range(VIEW):
            for y in range(VIEW):
                code = views[row, x, y]
                for channel in range(_CHANNELS):
                    channels[row, x, y, channel] = first[code, channel] + second[code, channel]
    return channels.reshape(len(views), -1)


@kernel
def _modulate(seen: Floats, bias: Floats, facts: Floats, situations: Bytes) -> Floats:
    """Scale, shift and rectify `seen` in place. Return what the situations add to the next layer."""
    size = len(bias)
    later, sums = np.empty((len(seen), size // 2), np.float32), np.empty(facts.shape[1], np.float32)
    scales, shifts, rest = sums[:size], sums[size : 2 * size], sums[2 * size :]
    for row in range(len(seen)):
        a, b, c, d, e, f = situations[row]
        once = _ZERO if e == f else _ONE
        for i in range(len(sums)):
            sums[i] = facts[a, i] + facts[b, i] + facts[c, i] + facts[d, i] + facts[e, i] + once * facts[f, i]
        for i in range(size):
            seen[row, i] = max(_ZERO, (seen[row, i] + bias[i]) * (_ONE + scales[i]) + shifts[i])
        for i in range(len(rest)):
            later[row, i] = rest[i]
    return later


@kernel
def _join(mixed: Floats, bias: Floats, added: Floats, memory: Floats) -> Floats:
    """The features beside the LSTM's last output."""
    width = len(bias)
    joined = np.empty((len(mixed), 2, width), np.float32)
    for row in range(len(mixed)):
        for i in range(width):
            joined[row, 0, i] = max(_ZERO, mixed[row, i] + bias[i] + added[row, i])
        for i in range(width):
            joined[row, 1, i] = memory[row, i]
    return joined.reshape(len(mixed), -1)


@kernel
def _remember(gates: Floats, bias: Floats, memory: Floats, joined: Floats) -> None:
    """Step the LSTM. Its new output replaces the last, in `joined` too."""
    width = len(bias) // 4
    opened = np.empty(4 * width, np.float32)
    admit, retain, emit, news = opened.reshape(4, width)
    for row in range(len(gates)):
        hidden, cell, output = memory[row, :width], memory[row, width : 2 * width], joined[row, width:]
        for i in range(len(opened)):
            opened[i] = _HALF + _HALF * _tanh(_HALF * (gates[row, i] + bias[i]))
        for i in range(width):
            cell[i] = retain[i] * cell[i] + admit[i] * (news[i] + news[i] - _ONE)
        for i in range(width):
            hidden[i] = output[i] = emit[i] * _tanh(cell[i])


@kernel
def _rectify(values: Floats, bias: Floats) -> None:
    for row in range(len(values)):
        for i in range(len(bias)):
            values[row, i] = max(_ZERO, values[row, i] + bias[i])


@kernel
def _tanh(x: np.float32) -> np.float32:
    x = min(max(x, -_SATURATED), _SATURATED)
    square, (a, b, c, d, e, f, g), (p, q, r, s) = x * x, _NUMERATOR, _DENOMINATOR
    above = (((((a * square + b) * square + c) * square + d) * square + e) * square + f) * square + g
    return x * above / (((p * square + q) * square + r) * square + s)
