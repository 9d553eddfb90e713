"""Compiled helpers for one rectangular room, given by its top-left wall cell and its size with walls."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.tiles import EMPTY, KEY, Bytes
from lcn_sen_env.grid import object_index
from lcn_sen_env.jit import below, kernel

Room: TypeAlias = tuple[int, int, int, int]
"""Corner, width, height and the grid's stride. At most 8x8, so that a room's cells fit 64 bits."""


@kernel
def hollow(cells: Bytes, room: Room) -> None:
    corner, width, height, stride = room
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            cells[corner + y * stride + x] = EMPTY


@kernel
def wall_length(room: Room, wall: int) -> int:
    """How many places for a door there are on the wall that one faces with heading `wall`."""
    return (room[1] if wall & 1 else room[2]) - 2


@kernel
def wall_cell(room: Room, wall: int, offset: int) -> int:
    corner, width, height, stride = room
    if wall & 1:
        return corner + (height - 1 if wall == 1 else 0) * stride + 1 + offset
    return corner + (1 + offset) * stride + (width - 1 if wall == 0 else 0)


@kernel
def is_inside(room: Room, position: int) -> bool:
    corner, width, height, stride = room
    y, x = divmod(position - corner, stride)
    return 0 < x < width - 1 and 0 < y < height - 1


@kernel
def free_cell(cells: Bytes, room: Room, taken: int, random: NDArray[np.uint64]) -> int:
    """Draw an empty cell other than `taken`. The caller makes sure that there is one."""
    corner, width, height, stride = room
    while True:
        position = corner + (1 + below(random, height - 2)) * stride + 1 + below(random, width - 2)
        if cells[position] == EMPTY and position != taken:
            return position


@kernel
def is_passable(cells: Bytes, room: Room, start: int) -> bool:
    """Whether one can walk from `start`, in the room or a doorway, up to every object and door."""
    corner, width, height, stride = room
    # One bit per cell, eight to a row. The last column and row of an 8x8 room are wall, so
    # neither shifting nor the sign bit ever touches a free cell.
    free = wanted = 0
    for y in range(height):
        for x in range(width):
            code = cells[corner + y * stride + x]
            if code == EMPTY:
                free |= 1 << (8 * y + x)
            elif object_index(code) >= 0:
                wanted |= 1 << (8 * y + x)
    y, x = divmod(start - corner, stride)
    reached = 1 << (8 * y + x)
    while True:
        near = reached | reached << 1 | reached >> 1 | reached << 8 | reached >> 8
        if near & free & ~reached == 0:
            return wanted & ~near == 0
        reached |= near & free


@kernel
def has_safe_drop(cells: Bytes, room: Room, start: int) -> bool:
    """Whether something can be put down in reach of `start` and leave the room passable."""
    corner, width, height, stride = room
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            position = corner + y * stride + x
            if cells[position] != EMPTY or position == start:
                continue
            cells[position] = KEY
            safe = is_passable(cells, room, start)
            cells[position] = EMPTY
            if safe:
                return True
    return False


@kernel
def count_objects(cells: Bytes, room: Room, counts: Bytes) -> None:
    """Write the abstract observation: how many of each of the 24 objects the room and its walls hold."""
    corner, width, height, stride = room
    counts[:] = 0
    for y in range(height):
        for x in range(width):
            index = object_index(cells[corner + y * stride + x])
            if index >= 0:
                counts[index] += 1
