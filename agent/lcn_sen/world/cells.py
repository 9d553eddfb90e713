"""A cell is one number. The agent starts in cell 0 with heading 0, and headings count right turns."""

from typing import NamedTuple

from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import BOX, CLOSED_DOOR, KEY, LOCKED_DOOR, OPEN_DOOR, WALL

ROW = 2**16 + 23
"""No power of two, under which the cells of a column would collide in every set."""
_HALF_ROW = ROW // 2
STEPS = (1, ROW, -1, -ROW)
"""To the next cell along each heading."""

# What a cell may hold, as tile codes.
PORTABLE = range(KEY, CLOSED_DOOR)
BOXES = range(BOX, CLOSED_DOOR)
DOORS = range(CLOSED_DOOR, WALL)
LOCKED = range(LOCKED_DOOR, OPEN_DOOR)
OPEN = range(OPEN_DOOR, WALL)
BARRIERS = frozenset((tiles.LAVA, *range(WALL, tiles.FLOOR)))
FREE = frozenset((tiles.EMPTY, *OPEN, *range(tiles.FLOOR, tiles.GOAL)))
"""Where one can step and go on."""


class Pose(NamedTuple):
    cell: int
    heading: int


def distance_along(heading: int, start: int, cell: int) -> int:
    y, x = divmod(cell - start + _HALF_ROW, ROW)
    return (x - _HALF_ROW, y, _HALF_ROW - x, -y)[heading % 4]


def distance(start: int, cell: int) -> int:
    y, x = divmod(cell - start + _HALF_ROW, ROW)
    return abs(x - _HALF_ROW) + abs(y)


def is_in_view(cell: int, start: int, heading: int, sight: int = tiles.VIEW) -> bool:
    """Unless something hides it."""
    ahead, aside = distance_along(heading, start, cell), distance_along(heading + 1, start, cell)
    return 0 <= ahead < sight and abs(aside) <= sight // 2
