"""How a map lies in its array, what each code on it is, and the rooms that its cells make up.

A map wraps around at its edges, so it needs no centering.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import (
    AGENT_X,
    AGENT_Y,
    EMPTY,
    GOAL,
    HANDS,
    VIEW,
    Bytes,
)
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import COLORS, OBJECTS, THINGS
from lcn_sen.world.cells import DOORS, FREE, PORTABLE, ROW, SOLID, STEPS, WALLS, WARY

Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Size: TypeAlias = tuple[int, int]
"""A map's width and height. Each is a power of two."""

TARGETS = {
    **{code: OBJECTS[code - PORTABLE.start] for code in PORTABLE},
    **{code: OBJECTS[len(PORTABLE) + (code - DOORS.start) % len(COLORS)] for code in DOORS},
    **{GOAL + index: THINGS[len(OBJECTS) + index] for index in range(len(COLORS))},
}
"""The thing that each tile code shows."""

CODES = np.arange(tiles.ROLE_COUNT)
IS_DOOR, IS_PORTABLE, IS_WARY, IS_SOLID, IS_BARRIER, IS_FREE = (
    np.isin(CODES, list(codes)) for codes in (DOORS, PORTABLE, WARY, SOLID, WALLS, FREE)
)
IS_OBSTACLE = np.isin(CODES, [*TARGETS, *WARY, *SOLID])
IS_THING = IS_OBSTACLE | np.isin(CODES, range(tiles.FLOOR, GOAL))
IS_LOOSE = IS_THING & ~IS_DOOR & ~np.isin(CODES, range(GOAL, HANDS))
FIXTURES = np.where(IS_LOOSE, EMPTY, np.where(IS_DOOR, DOORS.start + (CODES - DOORS.start) % 6, CODES))
"""What stays of a cell when objects move and doors open."""
OFFSETS = np.array(
    [
        [[(AGENT_Y - y) * ahead + (x - AGENT_X) * aside for y in range(VIEW)] for x in range(VIEW)]
        for ahead, aside in zip(STEPS, (*STEPS[1:], STEPS[0]), strict=True)
    ]
)


@kernel
def coordinates(cell: int) -> tuple[int, int]:
    y = (cell + ROW // 2) // ROW
    return cell - y * ROW, y


@kernel
def index_of(cell: int, size: Size) -> int:
    x, y = coordinates(cell)
    return index_at(x, y, size)


@kernel
def index_at(x: int, y: int, size: Size) -> int:
    return (y & size[1] - 1) * size[0] + (x & size[0] - 1)


@kernel
def flood(
    codes: Bytes, size: Size, starts: Ints, is_met: Flags, past_objects: bool
) -> tuple[list[int], list[int], Ints]:
    """The floor joined to `starts`, its doors each followed by its heading, and its edge.

    The edge has a row for each unseen side of a floor cell: that cell, and the unseen one's index.
    Goal squares and wary tiles count as objects. What is solid or opaque is listed, but not passed.
    `is_met` marks the floor that has been found, so that a later flood can go on from the edge.
    """
    floor, doors, edge = list(starts), [0][:0], [0][:0]
    is_met[index_of(floor[0], size)] = True
    for here in floor:
        if here != starts[0] and codes[index_of(here, size)] >= tiles.SOLID:
            continue
        for heading in range(4):
            there = here + STEPS[heading]
            index = index_of(there, size)
            code = codes[index]
            if code == tiles.UNSEEN:
                edge.extend((here, index))
            elif IS_DOOR[code]:
                doors.extend((there, heading))
            elif not (is_met[index] or IS_BARRIER[code]) and (past_objects or not IS_OBSTACLE[code]):
                is_met[index] = True
                floor.append(there)
    return floor, doors, np.array(edge).reshape(-1, 2)


@kernel
def open_floor(codes: Bytes, size: Size, start: int) -> Ints:
    """The cells that can be walked to past no door or object."""
    return np.array(flood(codes, size, np.array([start]), np.zeros(len(codes), np.bool_), False)[0])


@kernel
def survey_room(codes: Bytes, size: Size, start: int) -> tuple[list[int], list[int], Ints, Flags, int]:
    """`flood` past objects, its marks, and the longer side if the floor is a plain rectangle, or else 0."""
    is_met = np.zeros(len(codes), np.bool_)
    floor, doors, edge = flood(codes, size, np.array([start]), is_met, True)
    west, north = east, south = coordinates(start)
    for cell in floor:
        x, y = coordinates(cell)
        west, east, north, south = min(west, x), max(east, x), min(north, y), max(south, y)
    for y in range(north, south + 1):
        for x in range(west, east + 1):
            code = codes[index_of(y * ROW + x, size)]
            if IS_BARRIER[code] or IS_DOOR[code] or code >= tiles.WARY:
                return floor, doors, edge, is_met, 0
    return floor, doors, edge, is_met, 1 + max(east - west, south - north)


@kernel
def extend_room(codes: Bytes, size: Size, edge: Ints, is_met: Flags) -> tuple[list[int], list[int], Ints]:
    """Flood on from where a room's edge has been seen past. Only the new floor is returned."""
    starts, kept = [0][:0], 0
    for at in range(len(edge)):
        cell, index = edge[at, 0], edge[at, 1]
        if codes[index] == tiles.UNSEEN:
            edge[kept, 0], edge[kept, 1], kept = cell, index, kept + 1
        else:
            starts.append(cell)
    if not starts:
        return starts, starts, edge
    floor, doors, more = flood(codes, size, np.array(starts), is_met, True)
    return floor[len(starts) :], doors, np.concatenate((edge[:kept], more))
