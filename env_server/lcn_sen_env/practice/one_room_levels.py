"""Element randomization: draw a one-room level in which only the target is given.

The draws cover the states that long tasks bring: just through a door or in a doorway, hands full,
the next room in sight, and a twin of the target beyond an open door.
"""

import numpy as np

from lcn_sen.observation.tiles import (
    CLOSED_DOOR,
    EMPTY,
    GREY_WALL,
    KEY,
    LOCKED_DOOR,
    OPEN_DOOR,
    PORTABLE_COUNT,
    Bytes,
)
from lcn_sen.runtime.jit import kernel
from lcn_sen_env.simulator import rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, Flags, Ints, position_of, toward
from lcn_sen_env.simulator.rng import Rng, below, chance, shuffle
from lcn_sen_env.simulator.rooms import Room

MIN_SIZE, USUAL_SIZE, MAX_SIZE = 5, 7, 8
MAX_OBJECTS = 8
HALL, GREAT_HALL = 16, 32
"""SEN searches a hall by itself. In a great hall it is told a direction, or a thing in view."""
RIM = MAX_SIZE - 1
"""The space around the room, for the next ones."""

# In the order of the fields of `Randomization`.
POSITIONS, DISTRACTORS, DOORS, HANDS, SIZE, BEYOND, TERRAIN, MOTION, SIGHTS, ACTION_NOISE = range(10)


@kernel
def middle_room(width: int, height: int, stride: int) -> Room:
    return position_of(RIM, RIM, stride), width, height, stride


@kernel
def draw_level(cells: Bytes, agent: Ints, stride: int, target: int, vary: Flags, random: Rng) -> Room:
    """Draw a level around `OBJECTS[target]`. Every object and door of its room is within reach."""
    width = height = USUAL_SIZE
    if vary[SIZE] and chance(random, 60):
        width = MIN_SIZE + below(random, MAX_SIZE - MIN_SIZE + 1)
        height = width if chance(random, 50) else MIN_SIZE + below(random, MAX_SIZE - MIN_SIZE + 1)
    room = middle_room(width, height, stride)
    cells[:] = GREY_WALL
    rooms.hollow(cells, room)
    doors = _draw_doors(cells, room, target, vary, random)
    _draw_agent(cells, agent, room, doors, target, vary, random)
    _draw_objects(cells, agent, room, target, vary, random)
    for wall in range(4):
        if doors[wall] >= 0:
            draw_next_room(cells, room, wall, doors[wall], target, vary[BEYOND], random)
    return room


@kernel
def _draw_doors(cells: Bytes, room: Room, target: int, vary: Flags, random: Rng) -> Ints:
    """Return the position of each wall's door, or -1."""
    colors, walls, doors = np.arange(6), np.arange(4), np.full(4, -1)
    shuffle(random, colors)
    if vary[POSITIONS]:
        shuffle(random, walls)
    count = 0
    if target >= PORTABLE_COUNT:
        count = 1
        for index in range(6):
            if colors[index] == target % 6:
                colors[index], colors[0] = colors[0], colors[index]
    if vary[DOORS]:
        count += below(random, 5 - count)
    for index in range(count):
        wall = walls[index]
        length = rooms.wall_length(room, wall)
        doors[wall] = rooms.wall_cell(room, wall, below(random, length) if vary[POSITIONS] else length // 2)
        cells[doors[wall]] = CLOSED_DOOR + (6 * below(random, 3) if vary[DOORS] else 0) + colors[index]
    return doors


@kernel
def _draw_agent(
    cells: Bytes, agent: Ints, room: Room, doors: Ints, target: int, vary: Flags, random: Rng
) -> None:
    corner, width, height, stride = room
    agent[POSITION], agent[HEADING] = corner + height // 2 * stride + width // 2, 0
    if vary[POSITIONS]:
        agent[POSITION], agent[HEADING] = rooms.free_cell(cells, room, -1, random), below(random, 4)
        wall = below(random, 4)
        if vary[DOORS] and doors[wall] >= 0 and chance(random, 60):
            color = (cells[doors[wall]] - CLOSED_DOOR) % 6
            cells[doors[wall]] = OPEN_DOOR + color
            # In a doorway only the heading tells which room is meant, and the door underfoot is not
            # in view, so it is never the target.
            agent[POSITION], agent[HEADING] = doors[wall] - toward(wall, stride), (wall + 2) & 3
            if target != PORTABLE_COUNT + color and chance(random, 8):
                agent[POSITION] = doors[wall]
    agent[CARRIED] = EMPTY
    if vary[HANDS] and chance(random, 60):
        agent[CARRIED] = KEY + below(random, PORTABLE_COUNT)
        for door in doors:
            is_locked_target = door >= 0 and cells[door] == LOCKED_DOOR + target - PORTABLE_COUNT
            if target >= PORTABLE_COUNT and is_locked_target and chance(random, 70):
                agent[CARRIED] = KEY + target % 6


@kernel
def _draw_objects(cells: Bytes, agent: Ints, room: Room, target: int, vary: Flags, random: Rng) -> None:
    least = 1 if target < PORTABLE_COUNT else 0
    most = min(MAX_OBJECTS, (room[1] - 2) * (room[2] - 2) // 3)
    count = least + (below(random, most - least + 1) if vary[DISTRACTORS] else 0)
    places = random if vary[POSITIONS] else np.zeros(1, np.uint64)
    must_drop = least == 1 and agent[CARRIED] != EMPTY
    for attempt in range(1, 10_000):
        for index in range(count):
            thing = target if index < least else below(random, PORTABLE_COUNT)
            cells[rooms.free_cell(cells, room, agent[POSITION], places)] = KEY + thing
        passable = rooms.is_passable(cells, room, agent[POSITION])
        if passable and (not must_drop or rooms.has_safe_drop(cells, room, agent[POSITION], -1)):
            return
        rooms.hollow(cells, room)
        # A small room with four doors may have no space for this many.
        if attempt % 100 == 0:
            count = max(least, count - 1)
    raise RuntimeError("found no passable placement of the objects")


@kernel
def draw_next_room(
    cells: Bytes, room: Room, wall: int, door: int, target: int, furnish: bool, random: Rng
) -> Room:
    corner, width, height, stride = room
    across = height if wall & 1 else width
    depth = min(max(across, 4), MAX_SIZE)
    corner += toward(wall, stride) * ((across if wall < 2 else depth) - 1)
    beyond = (corner, width, depth, stride) if wall & 1 else (corner, depth, height, stride)
    rooms.hollow(cells, beyond)
    if not furnish:
        return beyond
    for _ in range(min(below(random, 5), (beyond[1] - 2) * (beyond[2] - 2) - 1)):
        thing = target if target < PORTABLE_COUNT and chance(random, 25) else below(random, PORTABLE_COUNT)
        cells[rooms.free_cell(cells, beyond, door + toward(wall, stride), random)] = KEY + thing
    for far_wall in range(4):
        color = target % 6 if chance(random, 25) else below(random, 6)
        if far_wall != (wall + 2) & 3 and chance(random, 50):
            place = rooms.wall_cell(beyond, far_wall, below(random, rooms.wall_length(beyond, far_wall)))
            cells[place] = CLOSED_DOOR + 6 * below(random, 3) + color
    return beyond
