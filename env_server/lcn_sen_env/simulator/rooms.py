"""Compiled helpers for one rectangular room, given by its top-left wall cell and its size with walls."""

from typing import TypeAlias

import numpy as np

from lcn_sen.observation.tiles import EMPTY, FLOOR, GOAL, KEY, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen_env.simulator.grid import Ints, is_door, is_free, object_index, toward
from lcn_sen_env.simulator.rng import Rng, below

Room: TypeAlias = tuple[int, int, int, int]
"""Corner, width, height and the grid's stride."""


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
def offset(room: Room, start: int, position: int, heading: int) -> int:
    """How far a cell of the room lies from `start` along `heading`."""
    start_y, start_x = divmod(start - room[0], room[3])
    y, x = divmod(position - room[0], room[3])
    return (y - start_y if heading & 1 else x - start_x) * (1 - (heading & 2))


@kernel
def distance(room: Room, start: int, position: int) -> int:
    return abs(offset(room, start, position, 0)) + abs(offset(room, start, position, 1))


@kernel
def any_cell(room: Room, random: Rng) -> int:
    corner, width, height, stride = room
    return corner + (1 + below(random, height - 2)) * stride + 1 + below(random, width - 2)


@kernel
def empty_count(cells: Bytes, room: Room, taken: int) -> int:
    """How many cells `free_cell` can draw."""
    corner, width, height, stride = room
    count = 0
    for y in range(1, height - 1):
        for position in range(corner + y * stride + 1, corner + y * stride + width - 1):
            count += cells[position] == EMPTY and position != taken
    return count


@kernel
def free_cell(cells: Bytes, room: Room, taken: int, random: Rng) -> int:
    """Draw an empty cell other than `taken`. The caller makes sure that there is one."""
    while True:
        position = any_cell(room, random)
        if cells[position] == EMPTY and position != taken:
            return position


@kernel
def reach(cells: Bytes, room: Room, start: int) -> Ints:
    """The cells that one can stand on or face, walking from `start`: a bit mask for each row of the room."""
    corner, width, height, stride = room
    free, reached, near = np.zeros((3, height + 1), np.int64)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            code = cells[corner + y * stride + x]
            free[y] |= (code == EMPTY or FLOOR <= code < GOAL) << x
    y, x = divmod(start - corner, stride)
    reached[y] = 1 << x
    has_grown = True
    while has_grown:
        has_grown = False
        # The spare last row stands in for those above the first and below the last.
        for y in range(height):
            near[y] = reached[y] | reached[y] << 1 | reached[y] >> 1 | reached[y - 1] | reached[y + 1]
            has_grown |= near[y] & free[y] & ~reached[y] != 0
            reached[y] |= near[y] & free[y]
    return near


@kernel
def steps_to(cells: Bytes, room: Room, start: int, place: int) -> int:
    """The length of the shortest walk inside the room from `start` to `place`, or -1."""
    steps, queue = np.full(len(cells), -1, np.int16), [start]
    steps[start] = 0
    for here in queue:
        for heading in range(4):
            there = here + toward(heading, room[3])
            if there == place:
                return int(steps[here]) + 1
            if steps[there] < 0 and is_free(cells[there]) and is_inside(room, there):
                steps[there] = steps[here] + 1
                queue.append(there)
    return -1


@kernel
def is_marked(masks: Ints, room: Room, position: int) -> bool:
    y, x = divmod(position - room[0], room[3])
    return bool(masks[y] >> x & 1)


@kernel
def out_of_reach(cells: Bytes, room: Room, start: int) -> int:
    """How many things one cannot walk up to from `start`, in the room or a doorway."""
    corner, width, height, stride = room
    near, count = reach(cells, room, start), 0
    for y in range(height):
        for x in range(width):
            code = cells[corner + y * stride + x]
            count += (object_index(code) >= 0 or code >= GOAL) and not near[y] >> x & 1
    return count


@kernel
def is_passable(cells: Bytes, room: Room, start: int) -> bool:
    return out_of_reach(cells, room, start) == 0


@kernel
def is_safe_place(cells: Bytes, room: Room, start: int, place: int) -> bool:
    """Whether an object there is in reach of `start`, stands before no door, and cuts nothing off."""
    if not is_inside(room, place) or place == start:
        return False
    for heading in range(4):
        if is_door(cells[place + toward(heading, room[3])]):
            return False
    found = cells[place]
    cells[place] = EMPTY
    without = out_of_reach(cells, room, start)
    cells[place] = KEY
    is_safe = out_of_reach(cells, room, start) == without
    cells[place] = found
    return is_safe


@kernel
def has_safe_drop(cells: Bytes, room: Room, start: int, taken: int) -> bool:
    """Whether an empty cell other than `taken` is a safe place."""
    corner, width, height, stride = room
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            place = corner + y * stride + x
            if cells[place] == EMPTY and place != taken and is_safe_place(cells, room, start, place):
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
