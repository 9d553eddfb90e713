"""Reads what MiniGrid's `FullyObsWrapper` returns, and the view that the agent would have had without it."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation import tiles, views
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, BALL, BOX, EMPTY, GREY_WALL, KEY, SYMBOLS, VIEW, Bytes
from lcn_sen.vocabulary import Action

WholeGrids: TypeAlias = Sequence[tuple[int, Bytes]]
"""The whole grids of some rows of a batch, each after its row."""

AGENT_TYPE = 10
"""MiniGrid's type for the agent's cell, whose state is the heading."""
_MAX_COLORS = 32
"""A symbol's color stays below this even if a level adds some, but a picture's green channel does not."""
_STEPS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
_ASIDE, _AHEAD = np.arange(VIEW)[:, None, None] - AGENT_X, AGENT_Y - np.arange(VIEW)[None, :, None]


def is_whole_grid(image: NDArray[np.integer]) -> bool:
    """Whether the image is a whole grid. Only those show the agent, which is red."""
    if image.shape[2] != 3 or np.count_nonzero(is_agent := image[..., 0] == AGENT_TYPE) != 1:
        return False
    ((_, color, heading),) = image[is_agent]
    return bool(color == 0 and 0 <= heading < len(_STEPS) and image[..., 1].max() < _MAX_COLORS)


def agent_in(grid: NDArray[np.integer]) -> tuple[int, int, int]:
    """The agent's x, y and heading in a whole grid."""
    x, y = divmod(int((grid[..., 0] == AGENT_TYPE).argmax()), grid.shape[1])
    return x, y, grid.item(x, y, 2)


def with_agent(cells: Bytes, x: int, y: int, heading: int) -> Bytes:
    """Make a whole grid of a level's encoded cells, which are changed."""
    cells[x, y] = AGENT_TYPE, 0, heading
    return cells


class GridReader:
    """Reads one episode's grids. They do not show what is carried, so it keeps track of that."""

    def __init__(self) -> None:
        self.heading: int | None = None
        self._carried: Bytes = SYMBOLS[EMPTY]
        self._faced, self._last = self._carried, np.zeros((0, 0, 3), np.uint8)

    def read(self, image: NDArray[np.integer], action: int | None) -> Bytes:
        tiles.cells_from_symbolic(image)  # It refuses numbers that are no bytes.
        *place, heading = agent_in(grid := image.astype(np.uint8))
        self.heading = heading
        shown = _AHEAD * _STEPS[heading] + _ASIDE * _STEPS[(heading + 1) % 4] + place
        is_inside = ((shown >= 0) & (shown < grid.shape[:2])).all(-1)
        view = np.tile(SYMBOLS[GREY_WALL], (VIEW, VIEW, 1))
        view[is_inside] = grid[*shown[is_inside].T]
        held, faced = self._carried[0], self._faced[0]
        # A box also leaves the grid when it is opened, and a level's own type may come and go in any way.
        if held != SYMBOLS[EMPTY, 0]:
            # What is dropped may turn into something else at once.
            is_put = action == Action.DROP and faced == SYMBOLS[EMPTY, 0] and self._has_changed_things(grid)
            if is_put or (
                (held < AGENT_TYPE or action == Action.DROP) and self._gain(grid, self._carried) > 0
            ):
                self._carried = SYMBOLS[EMPTY]
        elif faced in SYMBOLS[[KEY, BALL], 0] or (
            action == Action.PICKUP and (faced == SYMBOLS[BOX, 0] or faced > AGENT_TYPE)
        ):
            self._carried = self._faced if self._gain(grid, self._faced) < 0 else self._carried
        self._last, self._faced, view[AGENT_X, AGENT_Y] = grid, view[AGENT_X, AGENT_Y - 1], self._carried
        return views.occluded(view)

    def _has_changed_things(self, grid: Bytes) -> bool:
        """Whether the grid differs from the last, though the agent has kept still."""
        return agent_in(grid) == agent_in(self._last) and not np.array_equal(grid, self._last)

    def _gain(self, grid: Bytes, symbol: Bytes) -> int:
        """How many more things of that type and color there are than in the last grid."""
        now, before = (int((cells[..., :2] == symbol[:2]).all(-1).sum()) for cells in (grid, self._last))
        return now - before
