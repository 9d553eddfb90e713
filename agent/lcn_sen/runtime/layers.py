"""The dense layer and the LSTM step with which both networks run on a CPU, compiled and without torch.

Each output is summed in the order of its inputs, so a row's result does not depend on the rest of its batch.
"""

from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from lcn_sen.runtime.jit import kernel

Floats: TypeAlias = NDArray[np.float32]

# The sums of a tile's columns stay in vector registers, and its weights in the first-level cache.
_COLUMNS, _INPUTS = 80, 64
_LANES, _CACHE_LINE = 16, 64
_HALF, _ONE, _SATURATED = map(np.float32, (0.5, 1, 7.9))
# The rational fit of tanh that Eigen uses. Unlike the C library's tanh, it compiles to vector instructions.
_NUMERATOR = np.array(
    [-2.7607685e-16, 2.0001879e-13, -8.6046715e-11, 5.1222971e-8, 1.4857224e-5, 6.3726193e-4, 4.8935246e-3],
    np.float32,
)
_DENOMINATOR = np.array([1.1982584e-6, 1.1853471e-4, 2.2684346e-3, 4.8935252e-3], np.float32)


class Dense:
    def __init__(self, weights: Floats, bias: Floats) -> None:
        """`weights` are `[outputs, inputs]`."""
        both = np.pad(np.vstack([weights.T, bias]), [(0, 0), (0, -len(bias) % _COLUMNS)])
        space = np.empty(both.size + _CACHE_LINE, np.float32)
        start = -space.ctypes.data % _CACHE_LINE // space.itemsize
        self.panels = space[start : start + both.size].reshape(-1, len(both), _COLUMNS)
        """As `times` takes them: `[panels, inputs and bias, columns]`."""
        self.panels[:], self._outputs = both.reshape(len(both), -1, _COLUMNS).swapaxes(0, 1), len(bias)

    @classmethod
    def named(cls, name: str, arrays: Mapping[str, Floats]) -> Self:
        bias = arrays[f"{name}.bias"]
        return cls(arrays[f"{name}.weight"].reshape(len(bias), -1), bias)

    def __call__(self, inputs: Floats) -> Floats:
        outputs = times(np.ascontiguousarray(inputs).reshape(-1, inputs.shape[-1]), self.panels)
        return outputs[:, : self._outputs].reshape(*inputs.shape[:-1], self._outputs)


@kernel
def times(rows: Floats, panels: Floats) -> Floats:
    """The outputs, bias included, and zeros up to a whole panel. Further columns of `rows` are not read.

    It skips the inputs that are zero, as most of SEN's are.
    """
    count, inputs = len(rows), panels.shape[1] - 1
    outputs = np.empty((count, len(panels), _COLUMNS), np.float32)
    used, lengths = np.empty((count, _INPUTS), np.int32), np.empty(count, np.int64)
    for row in range(count):
        for panel in range(len(panels)):
            for column in range(_COLUMNS):
                outputs[row, panel, column] = panels[panel, inputs, column]
    for first in range(0, inputs, _INPUTS):
        for row in range(count):
            length = 0
            for at in range(first, min(first + _INPUTS, inputs)):
                # Unsigned indices spare Numba its check for negative ones.
                used[row, np.uint64(length)] = at
                length += rows[row, np.uint64(at)] != 0
            lengths[row] = length
        for panel in range(len(panels)):
            for row in range(count):
                _accumulate(outputs[row, panel], panels[panel], rows[row], used[row, : lengths[row]])
    return outputs.reshape(count, len(panels) * _COLUMNS)


@intrinsic  # type: ignore[untyped-decorator]
def _accumulate(_: Any, sums: Any, weights: Any, values: Any, used: Any) -> Any:
    """`sums += values[used] @ weights[used]`, in LLVM's terms, since Numba would keep the sums in memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, weights, values, used = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        index, vector = ir.IntType(32), ir.VectorType(ir.FloatType(), _LANES)

        def vectors(array: Any, row: Any) -> list[Any]:
            first = builder.gep(array.data, [builder.mul(row, index(_COLUMNS))])
            starts = (builder.gep(first, [index(column)]) for column in range(0, _COLUMNS, _LANES))
            return [builder.bitcast(start, vector.as_pointer()) for start in starts]

        places = vectors(sums, index(0))
        totals = [cgutils.alloca_once_value(builder, builder.load(place, align=4)) for place in places]
        with cgutils.for_range(builder, used.nitems) as loop:
            at = builder.load(builder.gep(used.data, [loop.index]))
            value = builder.insert_element(
                vector(None), builder.load(builder.gep(values.data, [at])), index(0)
            )
            factor = builder.shuffle_vector(value, value, ir.VectorType(index, _LANES)(None))
            for total, weight in zip(totals, vectors(weights, at), strict=True):
                product = builder.fmul(factor, builder.load(weight, align=4), flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for total, place in zip(totals, places, strict=True):
            builder.store(builder.load(total), place, align=4)

    return types.void(sums, weights, values, used), generate


@kernel
def remember(gates: Floats, memory: Floats, width: int) -> None:
    """Step an LSTM whose output and cell begin each row of `memory`.

    The gates admit, retain and emit. The fourth part is the news, and is halved before its tanh.
    """
    opened = np.empty(4 * width, np.float32)
    admit, retain, emit, news = opened.reshape(4, width)
    for row in range(len(gates)):
        hidden, cell = memory[row, :width], memory[row, width : 2 * width]
        for i in range(len(opened)):
            opened[i] = _HALF + _HALF * _tanh(_HALF * gates[row, i])
        for i in range(width):
            cell[i] = retain[i] * cell[i] + admit[i] * (news[i] + news[i] - _ONE)
        for i in range(width):
            hidden[i] = emit[i] * _tanh(cell[i])


@kernel
def _tanh(x: np.float32) -> np.float32:
    x = min(max(x, -_SATURATED), _SATURATED)
    square, (a, b, c, d, e, f, g), (p, q, r, s) = x * x, _NUMERATOR, _DENOMINATOR
    above = (((((a * square + b) * square + c) * square + d) * square + e) * square + f) * square + g
    return np.float32(x * above / (((p * square + q) * square + r) * square + s))
