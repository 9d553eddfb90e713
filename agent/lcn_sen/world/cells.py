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
SQUARES = range(tiles.GOAL, tiles.HANDS)
WARY, SOLID = (tiles.WARY, tiles.OPAQUE_WARY), (tiles.SOLID, tiles.OPAQUE_SOLID)
WALLS = frozenset((tiles.LAVA, *range(WALL, tiles.FLOOR)))
BARRIERS = WALLS.union(WARY, SOLID)
"""What SEN is shown as a wall or as lava."""
FREE = frozenset((tiles.EMPTY, *OPEN, *range(tiles.FLOOR, tiles.GOAL)))
"""Where one can step and go on."""


class Pose(NamedTuple):
    cell: int
    heading: int


def distance_along(heading: int, start: int, cell: int) -> int:
    y, x = divmod(cell - start + _HALF_ROW, ROW)
    return (x - _HALF_ROW, y, _HALF_ROW - x, -y)[heading % 4]


def offset_of(cell: int, pose: Pose) -> tuple[int, int]:
    """How many cells it lies ahead of the pose, and to its right."""
    return distance_along(pose.heading, pose.cell, cell), distance_along(pose.heading + 1, pose.cell, cell)


def distance(start: int, cell: int) -> int:
    y, x = divmod(cell - start + _HALF_ROW, ROW)
    return abs(x - _HALF_ROW) + abs(y)


def is_in_view(cell: int, start: int, heading: int, sight: int = tiles.VIEW) -> bool:
    """Unless something hides it."""
    ahead, aside = offset_of(cell, Pose(start, heading))
    return 0 <= ahead < sight and abs(aside) <= sight // 2
