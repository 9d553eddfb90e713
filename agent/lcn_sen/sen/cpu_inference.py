"""One step of SEN on tile codes and a CPU, with the weights as they are now.

It equals the network to rounding. The tiles' channels are worked out once. The default network's
whole step is one compiled loop.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeAlias, cast

import numpy as np
import torch
from torch import Tensor

from lcn_sen.observation.tiles import TILE_COUNT, UNSEEN, VIEW, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.sen import dense, whole_view
from lcn_sen.sen.fused_gradients import Floats
from lcn_sen.sen.networks import ACTION_COUNT, FilmNetwork, PaperNetwork, SenNetwork
from lcn_sen.vocabulary import COLORS, SLOT_SIZES

_CHANNELS, _COLOR_SLOTS = FilmNetwork.CHANNELS, SLOT_SIZES[2]
_CELLS, _OUTPUTS = VIEW * VIEW, ACTION_COUNT + 1
_ROWS_AT_ONCE = 64
"""So many rows' work stays within a core's cache."""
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
        # A cell's channels are taken relative to an unseen cell's, so that those of half the view are zero.
        tables, weights = network.tables().permute(2, 0, 1, 3), network.whole_view.weight
        unseen, of_all_cells = tables[:, :, UNSEEN, None], weights.unflatten(1, (_CELLS, -1)).sum(1)
        arrays = (
            torch.cat([tables - unseen, unseen], dim=2).contiguous().numpy(),
            network.situation.weight.T.numpy(force=True).copy(),
            _tiled(torch.hstack([weights, of_all_cells]), network.whole_view.bias),
            *(_tiled(layer.weight, layer.bias) for layer in (network.mix, network.head)),
            *_gates_and_outputs(network),
        )
        self._on_one_thread: Step = partial(_film, arrays)

    def __call__(self, views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats) -> Floats:
        inputs, count = (views, subgoals, situations, memory), len(views) // _ROWS_AT_ONCE
        if count < 2 or (count := min(count, torch.get_num_threads())) < 2:
            return self._on_one_thread(*inputs)
        own, *others = zip(*(np.array_split(array, count) for array in inputs), strict=True)
        with ThreadPoolExecutor(len(others)) as threads:
            futures = [threads.submit(self._on_one_thread, *share) for share in others]
            return np.concatenate([self._on_one_thread(*own), *(future.result() for future in futures)])


class _Paper:
    def __init__(self, network: PaperNetwork) -> None:
        self._table = whole_view.tabulate(network.per_tile(network.tiles.table()), network.whole_view.weight)
        self._bias = network.whole_view.bias.numpy(force=True).copy()
        self._subgoals = network.subgoal.weight.unflatten(0, (-1, len(COLORS))).numpy(force=True).copy()
        self._first, self._second = (
            _tiled(cast(Tensor, layer.weight), cast(Tensor, layer.bias))
            for layer in (network.head[0], network.head[2])
        )
        self._gates, self._outputs = _gates_and_outputs(network)

    def __call__(self, views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats) -> Floats:
        seen, width = whole_view.sums(self._table, torch.from_numpy(views)).numpy(), len(self._bias)
        joined = np.hstack([np.maximum(seen + self._bias, 0), memory[:, :width]])
        _remember(dense.times(joined, self._gates), memory, joined)
        told = np.hstack([joined[:, width:], self._subgoals[subgoals[:, 1] - 1, subgoals[:, 2] - 1]])
        decoded = _rectified(dense.times(_rectified(dense.times(told, self._first)), self._second))
        return dense.times(decoded, self._outputs)[:, :_OUTPUTS].copy()


def _gates_and_outputs(network: SenNetwork) -> tuple[Floats, Floats]:
    both = torch.hstack([network.from_features.weight, network.from_hidden.weight])
    return _tiled(both, network.from_features.bias), _tiled(network.outputs.weight, network.outputs.bias)


def _tiled(weights: Tensor, bias: Tensor) -> Floats:
    return dense.tiled(weights.numpy(force=True), bias.numpy(force=True))


@kernel
def _film(
    arrays: tuple[Floats, ...], views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats
) -> Floats:
    tables, facts, whole_view, mix, head, gates, outputs = arrays
    results = np.empty((len(views), _OUTPUTS), np.float32)
    for first in range(0, len(views), _ROWS_AT_ONCE):
        last = first + _ROWS_AT_ONCE
        seen = dense.times(_look_up(tables, views[first:last], subgoals[first:last]), whole_view)
        added = _modulate(seen, facts, situations[first:last])
        joined = _join(dense.times(seen, mix), added, memory[first:last])
        _remember(dense.times(joined, gates), memory[first:last], joined)
        for row, found in enumerate(dense.times(_rectified(dense.times(joined, head)), outputs)):
            for column in range(_OUTPUTS):
                results[first + row, column] = found[column]
    return results


@kernel
def _look_up(tables: Floats, views: Bytes, subgoals: Bytes) -> Floats:
    """Each cell's channels, and then those of an unseen cell, which follow all the tile codes'."""
    channels, cells = np.empty((len(views), _CELLS + 1, _CHANNELS), np.float32), views.reshape(-1, _CELLS)
    for row in range(len(views)):
        first = tables[0, subgoals[row, 1] * _COLOR_SLOTS + subgoals[row, 2]]
        second = tables[1, subgoals[row, 4] * _COLOR_SLOTS + subgoals[row, 5]]
        for cell in range(_CELLS + 1):
            code = cells[row, cell] if cell < _CELLS else TILE_COUNT
            for channel in range(_CHANNELS):
                channels[row, cell, channel] = first[code, channel] + second[code, channel]
    return channels.reshape(len(views), -1)


@kernel
def _modulate(seen: Floats, facts: Floats, situations: Bytes) -> Floats:
    """Scale, shift and rectify `seen` in place. Return what the situations add to the next layer."""
    size = facts.shape[1] // 5 * 2
    later, sums = np.empty((len(seen), size // 2), np.float32), np.empty(facts.shape[1], np.float32)
    scales, shifts, rest = sums[:size], sums[size : 2 * size], sums[2 * size :]
    for row in range(len(seen)):
        a, b, c, d, e, f = situations[row]
        once = _ZERO if e == f else _ONE
        for i in range(len(sums)):
            sums[i] = facts[a, i] + facts[b, i] + facts[c, i] + facts[d, i] + facts[e, i] + once * facts[f, i]
        for i in range(size):
            seen[row, i] = max(_ZERO, seen[row, i] * (_ONE + scales[i]) + shifts[i])
        for i in range(len(rest)):
            later[row, i] = rest[i]
    return later


@kernel
def _join(mixed: Floats, added: Floats, memory: Floats) -> Floats:
    """The features beside the LSTM's last output."""
    width = added.shape[1]
    joined = np.empty((len(mixed), 2, width), np.float32)
    for row in range(len(mixed)):
        for i in range(width):
            joined[row, 0, i] = max(_ZERO, mixed[row, i] + added[row, i])
        for i in range(width):
            joined[row, 1, i] = memory[row, i]
    return joined.reshape(len(mixed), -1)


@kernel
def _remember(gates: Floats, memory: Floats, joined: Floats) -> None:
    """Step the LSTM. Its new output replaces the last, in `joined` too."""
    width = joined.shape[1] // 2
    opened = np.empty(4 * width, np.float32)
    admit, retain, emit, news = opened.reshape(4, width)
    for row in range(len(gates)):
        hidden, cell, output = memory[row, :width], memory[row, width : 2 * width], joined[row, width:]
        for i in range(len(opened)):
            opened[i] = _HALF + _HALF * _tanh(_HALF * gates[row, i])
        for i in range(width):
            cell[i] = retain[i] * cell[i] + admit[i] * (news[i] + news[i] - _ONE)
        for i in range(width):
            hidden[i] = output[i] = emit[i] * _tanh(cell[i])


@kernel
def _rectified(values: Floats) -> Floats:
    for row in range(len(values)):
        for i in range(values.shape[1]):
            values[row, i] = max(_ZERO, values[row, i])
    return values


@kernel
def _tanh(x: np.float32) -> np.float32:
    x = min(max(x, -_SATURATED), _SATURATED)
    square, (a, b, c, d, e, f, g), (p, q, r, s) = x * x, _NUMERATOR, _DENOMINATOR
    above = (((((a * square + b) * square + c) * square + d) * square + e) * square + f) * square + g
    return np.float32(x * above / (((p * square + q) * square + r) * square + s))
