"""MiniGrid's rule for what an agent can see."""

import numpy as np

from lcn_sen.observation.tiles import (
    AGENT_X,
    AGENT_Y,
    CLOSED_DOOR,
    EMPTY,
    FLOOR,
    OPAQUE_WARY,
    OPEN_DOOR,
    SYMBOLS,
    UNSEEN,
    VIEW,
    WALL,
    Bytes,
    cells_from_symbolic,
)
from lcn_sen.runtime.jit import kernel

VIEW_SIZES = (3, 5, 7, 9, 11)
"""The view sizes that the agent takes."""
CLEAR = np.ones(256, np.uint8)
"""By tile code: 1 for what hides nothing."""
CLEAR[CLOSED_DOOR:OPEN_DOOR] = CLEAR[WALL:FLOOR] = CLEAR[OPAQUE_WARY:] = 0


def _sweep_table() -> Bytes:
    full = 2**VIEW - 1
    seen, clear = np.mgrid[: full + 1, : full + 1]
    for _ in range(VIEW):
        through = seen & clear
        lights = (through | through << 1 | through >> 1) & full
        seen = seen | lights
    return np.stack([seen, lights], axis=-1).astype(np.uint8)


_SWEEP = _sweep_table()


@kernel
def sweep(lit: int, clear: int) -> tuple[int, int]:
    """The cells seen in one row of a view, and those that it lights in the next, as bit masks.

    It takes the cells that the row before lit, and those that can be seen through.
    """
    # Unsigned indices spare Numba its check for negative ones.
    entry = _SWEEP[np.uint64(lit), np.uint64(clear)]
    return int(entry[0]), int(entry[1])


def fitted(view: Bytes) -> Bytes:
    """Smaller symbols padded to 7x7 with unseen cells, or larger ones cut down to what 7x7 would show."""
    rim = (len(view) - VIEW) // 2
    if rim > 0:
        return occluded(view[rim:-rim, -VIEW:])
    return np.pad(view, [(-rim, -rim), (-2 * rim, 0), (0, 0)]) if rim else view


def occluded(view: Bytes) -> Bytes:
    """The symbols without what walls and shut doors hide. A level's own type hides nothing."""
    codes = np.ascontiguousarray(cells_from_symbolic(view))
    codes[view[..., 0] > SYMBOLS[:, 0].max()] = EMPTY
    occlude(codes)
    return np.where(codes[..., np.newaxis] == UNSEEN, SYMBOLS[UNSEEN], view)


@kernel
def occlude(view: Bytes) -> None:
    lit = 1 << AGENT_X
    for y in range(AGENT_Y, -1, -1):
        clear = 0
        for x in range(VIEW):
            clear |= CLEAR[view[x, y]] << x
        seen, lit = sweep(lit, clear)
        for x in range(VIEW):
            view[x, y] *= seen >> x & 1
