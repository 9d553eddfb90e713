"""How many steps lie between one cell and each other, as far as the map shows."""

import heapq

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.tiles import LOCKED_DOOR, OPEN_DOOR, UNSEEN, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.world.cells import STEPS
from lcn_sen.world.grid_map import IS_BARRIER, IS_PORTABLE, IS_SOLID, Size, index_of
from lcn_sen.world.state import World

NO_WAY = 2**30
OBSTACLE_STEPS = 20
"""What it adds to pass an object or a locked door."""


class Distances:
    def __init__(self, world: World, start: int) -> None:
        self._world = world
        self._steps, self.to_unseen = _measure(world.maps.codes[world.row], world.size, start)

    def to(self, cell: int) -> int:
        steps: int = self._steps.item(self._world.maps.index(self._world.row, cell))
        return steps


@kernel
def _measure(codes: Bytes, size: Size, start: int) -> tuple[NDArray[np.int32], int]:
    steps, queue, to_unseen = np.full(size[0] * size[1], NO_WAY, np.int32), [(0, start)], NO_WAY
    while queue:
        count, cell = heapq.heappop(queue)
        index = index_of(cell, size)
        code = codes[index]
        if steps[index] != NO_WAY or IS_BARRIER[code]:
            continue
        steps[index] = count
        if code == UNSEEN:
            to_unseen = min(to_unseen, count)
            continue
        if IS_SOLID[code] and cell != start:
            continue
        is_obstacle = cell != start and (IS_PORTABLE[code] or LOCKED_DOOR <= code < OPEN_DOOR)
        for step in STEPS:
            heapq.heappush(queue, (count + 1 + OBSTACLE_STEPS * is_obstacle, cell + step))
    return steps, to_unseen
