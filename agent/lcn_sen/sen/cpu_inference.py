"""One step of SEN on tile codes and a CPU, with the weights as they are now.

It equals the network to rounding. The tiles' channels are worked out once, and the work between two
matrix products is one compiled loop.
"""

from collections.abc import Callable
from typing import TypeAlias, cast

import numpy as np
import torch
from torch import Tensor

from lcn_sen.jit import kernel
from lcn_sen.sen import whole_view
from lcn_sen.sen.fused_gradients import Floats
from lcn_sen.sen.networks import FilmNetwork, PaperNetwork, SenNetwork
from lcn_sen.tiles import VIEW, Bytes
from lcn_sen.vocabulary import COLORS, SLOT_SIZES

_CHANNELS, _COLOR_SLOTS = FilmNetwork.CHANNELS, SLOT_SIZES[2]
_ZERO, _HALF, _ONE, _SATURATED = map(np.float32, (0, 0.5, 1, 7.9))
# The rational fit of tanh that Eigen uses. Unlike the C library's tanh, it compiles to vector instructions.
_NUMERATOR = np.array(
    [-2.7607685e-16, 2.0001879e-13, -8.6046715e-11, 5.1222971e-8, 1.4857224e-5, 6.3726193e-4, 4.8935246e-3],
    np.float32,
)
_DENOMINATOR = np.array([1.1982584e-6, 1.1853471e-4, 2.2684346e-3, 4.8935252e-3], np.float32)


Step: TypeAlias = Callable[[Bytes, Bytes, Bytes, Floats], Floats]
"""From views, subgoals, situations and memory to the logits, with the value after them.

The memory is changed in place, and may have further columns.
"""


@torch.no_grad()
def freeze(network: SenNetwork) -> Step:
    return _Film(network) if isinstance(network, FilmNetwork) else _Paper(cast(PaperNetwork, network))


class _Film:
    def __init__(self, network: FilmNetwork) -> None:
        self._tables = _copied(network.tables().permute(2, 0, 1, 3))
        self._facts = _copied(network.situation.weight.T)
        self._whole_view, self._mix, self._head = (
            _Dense(layer.weight, layer.bias) for layer in (network.whole_view, network.mix, network.head)
        )
        self._gates, self._outputs = _gates_and_outputs(network)
        layers = self._whole_view, self._mix, self._gates, self._head, self._outputs
        self._arrays = self._tables, self._facts, *(layer.both for layer in layers)

    def __call__(self, views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats) -> Floats:
        if len(views) == 1:
            return _film_alone(views, subgoals, situations, memory, *self._arrays)
        seen = self._whole_view.times(_look_up(self._tables, views, subgoals))
        added = _modulate(seen, self._whole_view.bias, self._facts, situations)
        joined = _join(self._mix.times(seen), added, self._mix.bias, memory)
        _remember(self._gates.times(joined), self._gates.bias, memory, joined)
        return self._outputs(self._head.rectified(joined))


class _Paper:
    def __init__(self, network: PaperNetwork) -> None:
        self._table = whole_view.tabulate(network.per_tile(network.tiles.table()), network.whole_view.weight)
        self._bias = _copied(network.whole_view.bias)
        self._subgoals = _copied(network.subgoal.weight).reshape(
            -1, len(COLORS), network.subgoal.embedding_dim
        )
        self._first, self._second = (
            _Dense(cast(Tensor, layer.weight), cast(Tensor, layer.bias))
            for layer in (network.head[0], network.head[2])
        )
        self._gates, self._outputs = _gates_and_outputs(network)

    def __call__(self, views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats) -> Floats:
        seen = whole_view.sums(self._table, torch.from_numpy(views)).numpy()
        joined = _join(seen, np.zeros_like(seen), self._bias, memory)
        _remember(self._gates.times(joined), self._gates.bias, memory, joined)
        told = np.hstack([joined[:, seen.shape[1] :], self._subgoals[subgoals[:, 1] - 1, subgoals[:, 2] - 1]])
        return self._outputs(self._second.rectified(self._first.rectified(told)))


def _gates_and_outputs(network: SenNetwork) -> tuple["_Dense", "_Dense"]:
    both = torch.cat([network.from_features.weight, network.from_hidden.weight], dim=1)
    return _Dense(both, network.from_features.bias), _Dense(network.outputs.weight, network.outputs.bias)


class _Dense:
    def __init__(self, weights: Tensor, bias: Tensor) -> None:
        self.both = _copied(torch.vstack([weights.T, bias]))
        self._weights, self.bias = self.both[:-1], self.both[-1]
        self._tensor = torch.from_numpy(self._weights)

    def __call__(self, rows: Floats) -> Floats:
        return cast(Floats, self.times(rows) + self.bias)

    def rectified(self, rows: Floats) -> Floats:
        values = self.times(rows)
        _rectify(values, self.bias)
        return values

    def times(self, rows: Floats) -> Floats:
        if len(rows) == 1:
            return _sparse_times(rows, self._weights)
        # Outside the thread that set it, the number of threads reaches BLAS only once it has been asked for.
        torch.get_num_threads()
        return torch.mm(torch.from_numpy(rows), self._tensor).numpy()


def _copied(tensor: Tensor) -> Floats:
    return tensor.detach().clone(memory_format=torch.contiguous_format).numpy()


@kernel
def _film_alone(
    views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats, tables: Floats, facts: Floats,
    whole_view: Floats, mix: Floats, gates: Floats, head: Floats, outputs: Floats,
) -> Floats:  # fmt: skip
    """`_Film` on one row, whose time would otherwise go on calls. A layer's last row is its bias."""
    seen = _sparse_times(_look_up(tables, views, subgoals), whole_view)
    added = _modulate(seen, whole_view[-1], facts, situations)
    joined = _join(_sparse_times(seen, mix), added, mix[-1], memory)
    _remember(_sparse_times(joined, gates), gates[-1], memory, joined)
    decoded = _sparse_times(joined, head)
    _rectify(decoded, head[-1])
    results = _sparse_times(decoded, outputs)
    for column in range(results.shape[1]):
        results[0, column] += outputs[-1, column]
    return results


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
def _join(mixed: Floats, added: Floats, bias: Floats, memory: Floats) -> Floats:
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
    return np.float32(x * above / (((p * square + q) * square + r) * square + s))
