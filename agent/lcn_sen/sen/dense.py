"""A dense layer for compiled code, which skips the inputs that are zero: most of SEN's are.

Each output is summed in the order of its inputs, so a row's result does not depend on the rest of its batch.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lcn_sen.runtime.jit import kernel
from lcn_sen.sen.fused_gradients import Floats

# The sums of a tile's columns stay in vector registers, and its weights in the first-level cache.
_COLUMNS, _INPUTS = 80, 64
_LANES, _CACHE_LINE = 16, 64


def tiled(weights: Floats, bias: Floats) -> Floats:
    """`[outputs, inputs]` weights as `times` takes them: `[panels, inputs and bias, columns]`."""
    both = np.pad(np.vstack([weights.T, bias]), [(0, 0), (0, -len(bias) % _COLUMNS)])
    space = np.empty(both.size + _CACHE_LINE, np.float32)
    start = -space.ctypes.data % _CACHE_LINE // space.itemsize
    panels = space[start : start + both.size].reshape(-1, len(both), _COLUMNS)
    panels[:] = both.reshape(len(both), -1, _COLUMNS).swapaxes(0, 1)
    return panels


@kernel
def times(rows: Floats, panels: Floats) -> Floats:
    """The outputs, bias included, and zeros up to a whole panel. Further columns of `rows` are not read."""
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
    return outputs.reshape(count, -1)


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
