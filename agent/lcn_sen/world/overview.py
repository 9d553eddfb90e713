"""Whole grids, for a batch of maps: where each shows the agent, and where its cells lie on the map."""

import numpy as np

from lcn_sen.observation.tiles import UNSEEN, Bytes
from lcn_sen.observation.whole_grids import agent_in
from lcn_sen.runtime.jit import kernel
from lcn_sen.world.agent_fields import (
    CELL,
    GRID_HEADING,
    GRID_X,
    GRID_Y,
    HEADING,
    SHOWN,
    SHOWN_CELL,
    SHOWN_TURNS,
)
from lcn_sen.world.cells import STEPS
from lcn_sen.world.grid_map import Ints

NO_GRID, GRID_ONLY, GRID_AND_MOVE, LAST_GRID = range(4)
"""What is shown of a step. The move is known if the step before had a grid too, which is then the last."""


def place_grid(grids: Bytes, row: int, agent: Ints, grid: Bytes) -> Bytes:
    """Put the grid of the row's next view among the `grids`, and return those, enlarged if need be."""
    if (lacking := np.maximum(0, np.subtract(grid.shape, grids.shape[1:]))).any():
        grids = np.pad(grids, [(0, 0), *((0, cells) for cells in lacking)])
    (x, y, heading), (width, height, _) = agent_in(grid), grid.shape
    grids[row] = UNSEEN
    grids[row, :width, :height] = grid
    grids[row, x, y] = UNSEEN
    agent[SHOWN] = GRID_AND_MOVE if agent[SHOWN] == LAST_GRID else GRID_ONLY
    agent[SHOWN_CELL] = agent[CELL] + _offset(agent, x, y)
    agent[SHOWN_TURNS] = heading - agent[GRID_HEADING] & 3
    agent[GRID_X], agent[GRID_Y], agent[GRID_HEADING] = x, y, heading
    return grids


@kernel
def offsets_of(grid: Bytes, agent: Ints) -> Ints:
    """For each cell of the grid, how far it lies from the agent on the map."""
    offsets = np.empty(grid.shape[:2], np.int64)
    for x in range(grid.shape[0]):
        for y in range(grid.shape[1]):
            offsets[x, y] = _offset(agent, x, y)
    return offsets


@kernel
def _offset(agent: Ints, x: int, y: int) -> int:
    east = agent[HEADING] - agent[GRID_HEADING]
    return int((x - agent[GRID_X]) * STEPS[east & 3] + (y - agent[GRID_Y]) * STEPS[east + 1 & 3])
