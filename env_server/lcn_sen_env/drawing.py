"""Pictures of whole grids."""

from functools import cache

import numpy as np

from lcn_sen import tiles
from lcn_sen.errors import InputError
from lcn_sen.tiles import AGENT_X, AGENT_Y, Bytes
from lcn_sen_env.grid import Grids

MAX_TILE_SIZE = 64
MAX_SIDE = 2048

_FORWARD = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


@cache
def _tile(code: int, size: int, heading: int | None, lit: bool) -> Bytes:
    return tiles.draw_tile(code, size, heading=heading, lit=lit)


def draw_grid(grids: Grids, row: int, tile_size: int = 32) -> Bytes:
    """One grid as MiniGrid draws it, with the cells in the agent's view lit."""
    if not 0 <= row < len(grids.cells):
        raise InputError(f"row: must be from 0 to {len(grids.cells) - 1}")
    if not 1 <= tile_size <= MAX_TILE_SIZE:
        raise InputError(f"tile_size: must be from 1 to {MAX_TILE_SIZE}")
    tile_size = min(tile_size, MAX_SIDE // max(grids.width, grids.height))
    x, y, heading = grids.pose(row)
    across, along = np.nonzero(grids.views()[row] != tiles.UNSEEN)
    seen = (
        np.array([x, y])
        + np.outer(AGENT_Y - along, _FORWARD[heading])
        + np.outer(across - AGENT_X, _FORWARD[(heading + 1) % 4])
    )
    lit = set(map(tuple, seen.tolist()))
    columns = [
        np.vstack(
            [
                _tile(code, tile_size, heading if (i, j) == (x, y) else None, (i, j) in lit)
                for j, code in enumerate(column)
            ]
        )
        for i, column in enumerate(grids.layout(row).tolist())
    ]
    return np.hstack(columns)
