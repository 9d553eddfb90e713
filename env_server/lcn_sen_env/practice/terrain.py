"""What a practice room's floor may hold besides things: lava, inner walls, corridors and colored tiles."""

import numpy as np

from lcn_sen.observation.tiles import EMPTY, FLOOR, GOAL, GREY_WALL, LAVA, WALL, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen_env.simulator import rooms
from lcn_sen_env.simulator.grid import toward
from lcn_sen_env.simulator.rng import Rng, below, chance
from lcn_sen_env.simulator.rooms import Room


@kernel
def draw(cells: Bytes, room: Room, material: int, is_maze: bool, random: Rng) -> None:
    """Draw a maze, dividing lines or scattered cells of `material`, which is lava or a wall."""
    floor, pattern = (room[1] - 2) * (room[2] - 2), below(random, 100)
    if is_maze or pattern < 20:
        _carve(cells, room, material, random)
    elif pattern < 60:
        for _ in range(1 + below(random, 1 + min(room[1], room[2]) // 3)):
            _divide(cells, room, material, random)
    else:
        _scatter(cells, room, material, 1 + below(random, 1 + floor // 3), random)
    if chance(random, 15):
        _scatter(cells, room, LAVA, 1 + below(random, 1 + floor // 10), random)


@kernel
def paint(cells: Bytes, room: Room, may_tile: bool, square: int, random: Rng) -> None:
    """Now and then, color all walls or some floor. `square` is the target's code, if it is a goal square."""
    if chance(random, 5):
        color, is_mixed = below(random, 6), chance(random, 30)
        for position in np.flatnonzero(cells == GREY_WALL):
            color = below(random, 6) if is_mixed else color
            # In pixels a wall is a goal square of its color.
            cells[position] = GREY_WALL if GOAL + color == square else WALL + color
    if may_tile and chance(random, 8):
        color, count = below(random, 6), 1 + below(random, (room[1] - 2) * (room[2] - 2))
        for _ in range(count):
            place = rooms.any_cell(room, random)
            cells[place] = FLOOR + color if cells[place] == EMPTY else cells[place]


@kernel
def _scatter(cells: Bytes, room: Room, material: int, count: int, random: Rng) -> None:
    for _ in range(count):
        cells[rooms.any_cell(room, random)] = material


@kernel
def _divide(cells: Bytes, room: Room, material: int, random: Rng) -> None:
    """A line across the room with a gap in it, or one that stops short."""
    gap, heading = rooms.any_cell(room, random), below(random, 4)
    for side in range(1 + chance(random, 70)):
        step = toward(heading + 2 * side & 3, room[3])
        position = gap + step
        while rooms.is_inside(room, position):
            cells[position], position = material, position + step


@kernel
def _carve(cells: Bytes, room: Room, material: int, random: Rng) -> None:
    """Corridors that never touch, by a depth-first walk, and then a few holes between them."""
    corner, width, height, stride = room
    for y in range(1, height - 1):
        cells[corner + y * stride + 1 : corner + y * stride + width - 1] = material
    # Bends come at every other cell, as in most mazes, or at any.
    pace, straightness = 1 + chance(random, 70), below(random, 90)
    trail, heading = [corner + stride + 1], below(random, 4)
    cells[trail[0]] = EMPTY
    while trail:
        first, here = heading if chance(random, straightness) else below(random, 4), trail[-1]
        for turns in range(4):
            heading = first + turns & 3
            step, aside = toward(heading, stride), toward(heading + 1 & 3, stride)
            there = here + pace * step
            around = (
                there,
                there + step,
                there + aside,
                there - aside,
                there + step + aside,
                there + step - aside,
            )
            is_solid = rooms.is_inside(room, there)
            for neighbor in around:
                is_solid &= cells[neighbor] != EMPTY
            if is_solid:
                cells[here + step] = cells[there] = EMPTY
                trail.append(there)
                break
        else:
            trail.pop()
    _scatter(cells, room, EMPTY, below(random, 1 + width * height // 12), random)
