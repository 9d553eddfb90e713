"""SEN's recurrent state as the bytes that travel with each call.

A state is the LSTM's output and cell, the odometer, and then the model's version.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.runtime.jit import kernel
from lcn_sen.runtime.layers import Floats
from lcn_sen.sen import odometry
from lcn_sen.training.weights import VERSION_LENGTH

_HALF, _ONE, _UNIT = map(np.float32, (0.5, 1, 2**15 - 1))


class StateFormat:
    """Packs states into bytes and back. A compact format has 16 bits a number, and any other float32."""

    def __init__(self, width: int, version: str, *, is_compact: bool) -> None:
        size = 2 * width + odometry.FIELDS
        self._size, self._version, self._is_compact = size, version, is_compact
        self._type = np.dtype(np.int16 if is_compact else np.float32)
        self._mark = version.encode().ljust(VERSION_LENGTH)
        self._blank = bytes(self._type.itemsize * size) + self._mark
        self._columns, self._whole = len(self._blank) // self._type.itemsize, np.dtype(f"V{len(self._blank)}")

    def read(self, states: Sequence[bytes]) -> Floats:
        """`[rows, size]`. An empty state is all zeros."""
        tokens = [state or self._blank for state in states]
        if all(len(token) == len(self._blank) and token.endswith(self._mark) for token in tokens):
            stored = np.ndarray((len(tokens), self._columns), self._type, bytearray().join(tokens))
            return _expanded(stored, self._size) if self._is_compact else stored[:, : self._size].copy()
        raise InputError(f"states: one does not come from these weights (version {self._version})")

    def write(self, numbers: Floats) -> list[bytes]:
        data = bytearray(self._blank * len(numbers))
        stored = np.ndarray((len(numbers), self._columns), self._type, data)
        if self._is_compact:
            _compress(numbers, stored)
        else:
            stored[:, : self._size] = numbers
        return cast(list[bytes], np.frombuffer(data, self._whole).tolist())


def version_in(state: bytes) -> str:
    """The version of the saved weights that made a state."""
    return state[-VERSION_LENGTH:].decode("ascii", errors="replace")


@kernel
def _compress(numbers: Floats, stored: NDArray[np.int16]) -> None:
    """Store states in 16 bits. An LSTM's cell has no bound, so it is first squashed by x / (1 + |x|)."""
    width = (numbers.shape[1] - odometry.FIELDS) // 2
    for row in range(len(numbers)):
        cells, squeezed = numbers[row, width:], stored[row, width:]
        for i in range(width):
            stored[row, i] = np.int32(np.floor(_UNIT * numbers[row, i] + _HALF))
        for i in range(width):
            squeezed[i] = np.int32(np.floor(_UNIT * cells[i] / (_ONE + abs(cells[i])) + _HALF))
        for i in range(2 * width, numbers.shape[1]):
            stored[row, i] = min(max(numbers[row, i], -_UNIT), _UNIT)


@kernel
def _expanded(stored: NDArray[np.int16], size: int) -> Floats:
    width, numbers = (size - odometry.FIELDS) // 2, np.empty((len(stored), size), np.float32)
    for row in range(len(stored)):
        cells, squeezed = numbers[row, width:], stored[row, width:]
        for i in range(width):
            numbers[row, i] = np.float32(stored[row, i]) / _UNIT
        for i in range(width):
            cells[i] = np.float32(squeezed[i]) / max(_ONE, _UNIT - abs(np.float32(squeezed[i])))
        for i in range(2 * width, size):
            numbers[row, i] = stored[row, i]
    return numbers
