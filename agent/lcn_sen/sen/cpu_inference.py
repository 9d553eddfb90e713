"""One step of SEN on tile codes and a CPU, from its weights as arrays.

It equals the network to rounding. The tiles' channels are worked out once. The default network's
whole step is one compiled loop.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeAlias

import numpy as np

from lcn_sen.observation.tiles import TILE_COUNT, UNSEEN, VIEW, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.runtime.layers import Dense, Floats, remember, times
from lcn_sen.sen.config import CHANNEL_SCALE, CHANNELS, PIXEL_MEAN, PIXEL_SPREAD
from lcn_sen.training import devices
from lcn_sen.vocabulary import COLORS, SLOT_SIZES, Action

_COLOR_SLOTS = SLOT_SIZES[2]
_CELLS, _OUTPUTS = VIEW * VIEW, len(Action) + 1
_ROWS_AT_ONCE = 64
"""So many rows' work stays within a core's cache."""
_ZERO, _ONE = map(np.float32, (0, 1))


Step: TypeAlias = Callable[[Bytes, Bytes, Bytes, Floats], Floats]
"""From views, subgoals, situations and memory to the logits, with the value after them.

The memory is changed in place, and may have further columns.
"""


def freeze(arrays: Mapping[str, Floats]) -> Step:
    return _Film(arrays) if is_film(arrays) else _Paper(arrays)


def is_film(arrays: Mapping[str, Floats]) -> bool:
    return "situation.weight" in arrays


class _Film:
    def __init__(self, arrays: Mapping[str, Floats]) -> None:
        layer, weights = partial(Dense.named, arrays=arrays), arrays["whole_view.weight"]
        things = (arrays["kinds"][:, None] + arrays["colors"]).reshape(-1, 1, arrays["kinds"].shape[1])
        scales, shifts = np.split(things, 2, axis=2)
        inner = layer("squeeze.1")((_tile_features(arrays) * (1 + scales) + shifts).clip(0))
        tables = np.stack(np.split(CHANNEL_SCALE * layer("squeeze.3")(inner.clip(0)), 2, axis=2))
        # A cell's channels are taken relative to an unseen cell's, so that those of half the view are zero.
        unseen, of_all_cells = tables[:, :, UNSEEN, None], weights.reshape(len(weights), _CELLS, -1).sum(1)
        parts = (
            np.ascontiguousarray(np.concatenate([tables - unseen, unseen], axis=2)),
            arrays["situation.weight"].T.copy(),
            Dense(np.hstack([weights, of_all_cells]), arrays["whole_view.bias"]).panels,
            *(dense.panels for dense in (layer("mix"), layer("head"), _gates(arrays), layer("outputs"))),
        )
        self._on_one_thread: Step = partial(_film, parts)

    def __call__(self, views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats) -> Floats:
        inputs = views, subgoals, situations, memory
        if (count := min(len(views) // _ROWS_AT_ONCE, devices.threads)) < 2:
            return self._on_one_thread(*inputs)
        own, *others = zip(*(np.array_split(array, count) for array in inputs), strict=True)
        with ThreadPoolExecutor(len(others)) as threads:
            futures = [threads.submit(self._on_one_thread, *share) for share in others]
            return np.concatenate([self._on_one_thread(*own), *(future.result() for future in futures)])


class _Paper:
    def __init__(self, arrays: Mapping[str, Floats]) -> None:
        self._per_tile, self._whole_view, self._first, self._second, self._outputs = (
            Dense.named(name, arrays) for name in ("per_tile.1", "whole_view", "head.0", "head.2", "outputs")
        )
        self._channels, self._gates = self._per_tile(_tile_features(arrays).clip(0)).clip(0), _gates(arrays)
        self._subgoals = arrays["subgoal.weight"].reshape(-1, len(COLORS), arrays["subgoal.weight"].shape[1])

    def __call__(self, views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats) -> Floats:
        seen = self._whole_view(self._channels.take(views, axis=0).reshape(len(views), -1)).clip(0)
        width = seen.shape[1]
        remember(times(np.hstack([seen, memory[:, :width]]), self._gates.panels), memory, width)
        told = np.hstack([memory[:, :width], self._subgoals[subgoals[:, 1] - 1, subgoals[:, 2] - 1]])
        return self._outputs(self._second(self._first(told).clip(0)).clip(0)).copy()


def _tile_features(arrays: Mapping[str, Floats]) -> Floats:
    pixels = arrays["tiles.atlas"].transpose(0, 3, 1, 2).reshape(TILE_COUNT, -1).astype(np.float32)
    pixels -= PIXEL_MEAN
    return Dense.named("tiles.convolution", arrays)(pixels / np.float32(PIXEL_SPREAD))


def _gates(arrays: Mapping[str, Floats]) -> Dense:
    both = np.hstack([arrays["from_features.weight"], arrays["from_hidden.weight"]])
    return Dense(both, arrays["from_features.bias"])


@kernel
def _film(
    arrays: tuple[Floats, ...], views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats
) -> Floats:
    tables, facts, whole_view, mix, head, gates, outputs = arrays
    results = np.empty((len(views), _OUTPUTS), np.float32)
    for first in range(0, len(views), _ROWS_AT_ONCE):
        last = first + _ROWS_AT_ONCE
        seen = times(_look_up(tables, views[first:last], subgoals[first:last]), whole_view)
        added = _modulate(seen, facts, situations[first:last])
        joined = _join(times(seen, mix), added, memory[first:last])
        width = added.shape[1]
        remember(times(joined, gates), memory[first:last], width)
        for row in range(len(joined)):
            output, hidden = joined[row, width:], memory[first + row]
            for i in range(width):
                output[i] = hidden[i]
        for row, found in enumerate(times(_rectified(times(joined, head)), outputs)):
            for column in range(_OUTPUTS):
                results[first + row, column] = found[column]
    return results


@kernel
def _look_up(tables: Floats, views: Bytes, subgoals: Bytes) -> Floats:
    """Each cell's channels, and then those of an unseen cell, which follow all the tile codes'."""
    channels, cells = np.empty((len(views), _CELLS + 1, CHANNELS), np.float32), views.reshape(-1, _CELLS)
    for row in range(len(views)):
        first = tables[0, subgoals[row, 1] * _COLOR_SLOTS + subgoals[row, 2]]
        second = tables[1, subgoals[row, 4] * _COLOR_SLOTS + subgoals[row, 5]]
        for cell in range(_CELLS + 1):
            code = cells[row, cell] if cell < _CELLS else TILE_COUNT
            for channel in range(CHANNELS):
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
def _rectified(values: Floats) -> Floats:
    for row in range(len(values)):
        for i in range(values.shape[1]):
            values[row, i] = max(_ZERO, values[row, i])
    return values
