"""Reads what MiniGrid's `FullyObsWrapper` returns, as the view that the agent would have had without it."""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation import tiles, views
from lcn_sen.observation.tiles import (
    AGENT_X,
    AGENT_Y,
    BOX,
    CLOSED_DOOR,
    EMPTY,
    GREY_WALL,
    HANDS,
    KEY,
    VIEW,
    Bytes,
)
from lcn_sen.vocabulary import Action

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


class GridReader:
    """Reads one episode's grids. They do not show what is carried, so it keeps track of that."""

    def __init__(self) -> None:
        self._carried = self._faced = EMPTY
        self._counts = np.zeros(HANDS, np.int64)

    def read(self, image: NDArray[np.integer], action: int | None) -> Bytes:
        (place,) = np.argwhere(image[..., 0] == AGENT_TYPE)
        heading, cells = int(image[*place, 2]), tiles.cells_from_symbolic(image)
        shown = place + VIEW + _AHEAD * _STEPS[heading] + _ASIDE * _STEPS[(heading + 1) % 4]
        view = np.pad(cells, VIEW, constant_values=GREY_WALL)[shown[..., 0], shown[..., 1]]
        counts, faced = np.bincount(cells.ravel(), minlength=HANDS), self._faced
        if self._carried != EMPTY:
            self._carried = EMPTY if counts[self._carried] > self._counts[self._carried] else self._carried
        elif KEY <= faced < CLOSED_DOOR and counts[faced] < self._counts[faced]:
            # A box also leaves the grid when it is opened.
            self._carried = faced if faced < BOX or action == Action.PICKUP else EMPTY
        self._counts, self._faced = counts, int(view[AGENT_X, AGENT_Y - 1])
        view[AGENT_X, AGENT_Y] = HANDS if self._carried == EMPTY else HANDS + 1 + self._carried - KEY
        return views.occluded(view)
