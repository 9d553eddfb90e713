"""Moves the obstacles of minigrid's Dynamic-Obstacles levels, with the draws that minigrid would make."""

from collections.abc import Sequence

import numpy as np

from lcn_sen.observation.tiles import EMPTY, GOAL, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen_env.simulator import grid
from lcn_sen_env.simulator.grid import HEADING, POSITION, Flags, Grids, Ints

_TRIES = 101
"""minigrid's tries to move one obstacle. Each draws a column and a row of the nine cells around it."""


class Obstacles:
    def __init__(self, grids: Grids, count: int) -> None:
        rows = len(grids.cells)
        self._grids, self._positions = grids, np.zeros((rows, count), np.int64)
        self._generators: dict[int, np.random.Generator] = {}
        self._most_in_a_step = 2 * _TRIES * count
        self._draws = np.zeros((rows, 2 * self._most_in_a_step), np.uint8)
        self._used = np.zeros(rows, np.int64)

    def put(self, row: int, positions: Sequence[int], generator: np.random.Generator) -> None:
        self._positions[row], self._generators[row] = positions, generator
        self._used[row] = self._draws.shape[1]

    def move(self, playing: Flags) -> Flags:
        """Return which agents faced anything but the goal before the obstacles moved."""
        for row in np.flatnonzero(self._used > self._most_in_a_step).tolist():
            used, draws = self._used[row], self._draws[row]
            draws[:] = np.append(draws[used:], self._generators[row].integers(3, size=used))
            self._used[row] = 0
        grids = self._grids
        return _move(
            grids.cells, grids.agents, grids.stride, self._positions, self._draws, self._used, playing
        )


@kernel
def _move(
    cells: Bytes, agents: Ints, stride: int, positions: Ints, draws: Bytes, used: Ints, playing: Flags
) -> Flags:
    is_blocked = np.zeros(len(cells), np.bool_)
    for row in np.flatnonzero(playing):
        ahead = cells[row, agents[row, POSITION] + grid.toward(agents[row, HEADING], stride)]
        is_blocked[row] = ahead != EMPTY and ahead < GOAL
        for obstacle, old in enumerate(positions[row]):
            for _ in range(_TRIES):
                new = old + draws[row, used[row]] - 1 + (draws[row, used[row] + 1] - 1) * stride
                used[row] += 2
                if cells[row, new] == EMPTY and new != agents[row, POSITION]:
                    cells[row, new], cells[row, old], positions[row, obstacle] = cells[row, old], EMPTY, new
                    break
    return is_blocked
