"""Lays out one episode of a task file: its rooms drawn anew, or its drawing copied."""

from typing import NamedTuple

import numpy as np

from lcn_sen.observation.tiles import CLOSED_DOOR, EMPTY, GREY_WALL, KEY, LAVA, LOCKED_DOOR, WALL, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import COLORS
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, KEYS, POSITION, Grids, Ints
from lcn_sen_env.simulator.rng import Rng, below, shuffle
from lcn_sen_env.tasks.drawings import Drawing, goal_cells
from lcn_sen_env.tasks.pieces import code_of
from lcn_sen_env.tasks.task_file import Task

# A tracked piece is one that its tile code does not describe fully: a box with contents, or the rewarded
# goal. AT is its position, IN_HAND or GONE.
AT, CONTENTS, IS_GOAL, HOLDS_GOAL, PIECE_FIELDS = range(5)
IN_HAND, GONE = -1, -2

_HEADINGS = {(1, 0): 0, (0, 1): 1, (-1, 0): 2, (0, -1): 3}
_MAX_DRAWS = 1_000_000


class Blueprint(NamedTuple):
    """A task as arrays. A drawing has no rooms."""

    cells: Bytes
    """The grid before any room is drawn on it."""
    tracked: Ints
    """`[pieces, PIECE_FIELDS]`."""
    corners: Ints
    room_size: tuple[int, int]
    objects: Ints
    """`[objects, 3]`: the room, the tile code, and the row in `tracked` or -1. Lava is among them."""
    doors: Ints
    """`[doors, 4]`: a room, its wall, the code of a red door in that state, the color."""
    keys: Ints
    start: int
    """The number of the agent's first room, or in a drawing its position."""
    heading: int
    shuffle_colors: bool


def blueprint(task: Task) -> Blueprint:
    grids = Grids(1, *task.size)
    keys = np.array([COLORS.index(task.key_for(color).color) for color in COLORS])
    empty = Blueprint(
        grids.cells[0], _table([], PIECE_FIELDS), np.zeros(0, np.int64), task.room_size, _table([], 3),
        _table([], 4), keys, 0, -1, task.shuffle_colors,
    )  # fmt: skip
    drawing = task.read_drawing()
    return _with_drawing(empty, task, drawing, grids) if drawing else _with_rooms(empty, task, grids.stride)


def _with_drawing(plan: Blueprint, task: Task, drawing: Drawing, grids: Grids) -> Blueprint:
    grids.layout(0)[:], goal = drawing.cells, task.prize
    goals, tracked = set(goal_cells(drawing, goal)), []
    for x, y in sorted(goals.union(map(tuple, np.argwhere(drawing.contents != EMPTY).tolist()))):
        is_inside = goal is not None and drawing.contents[x, y] == code_of(goal)
        is_goal = (x, y) in goals and not is_inside
        tracked.append([grid.position_of(x, y, grids.stride), drawing.contents[x, y], is_goal, is_inside])
    start = grid.position_of(*drawing.start, grids.stride)
    return plan._replace(tracked=_table(tracked, PIECE_FIELDS), start=start, heading=drawing.heading)


def _with_rooms(plan: Blueprint, task: Task, stride: int) -> Blueprint:
    places = np.array([room.at for room in task.rooms])
    corners = (places - places.min(axis=0)) * (np.array(task.room_size) - 1)
    number = {room.at: index for index, room in enumerate(task.rooms)}
    objects: list[list[int]] = []
    tracked: list[list[int]] = []
    for index, room in enumerate(task.rooms):
        goal = code_of(task.goal.object) if task.goal and task.goal.room == room.at else None
        for code, contents in room.pieces:
            is_tracked = contents != EMPTY or code == goal
            objects.append([index, code, len(tracked) if is_tracked else -1])
            tracked += [[GONE, contents, code == goal, contents == goal]] * is_tracked
        objects += [[index, LAVA, -1]] * room.lava
    doors = []
    for door in task.doors:
        near, far = door.between
        wall = _HEADINGS[far[0] - near[0], far[1] - near[1]]
        doors.append(
            [number[near], wall, LOCKED_DOOR if door.locked else CLOSED_DOOR, COLORS.index(door.color)]
        )
    return plan._replace(
        tracked=_table(tracked, PIECE_FIELDS),
        corners=np.array([grid.position_of(x, y, stride) for x, y in corners]),
        objects=_table(objects, 3),
        doors=_table(doors, 4),
        start=number[task.start or (0, 0)],
    )


def _table(rows: list[list[int]], width: int) -> Ints:
    return np.array(rows, np.int64).reshape(-1, width)


@kernel
def lay_out(cells: Bytes, agent: Ints, tracked: Ints, stride: int, plan: Blueprint, random: Rng) -> None:
    """Place everything uniformly, among the placements that leave each room passable."""
    palette = np.arange(6)
    if plan.shuffle_colors:
        shuffle(random, palette)
    for color in range(6):
        agent[KEYS + palette[color]] = palette[plan.keys[color]]
    tracked[:], agent[CARRIED] = plan.tracked, EMPTY
    for piece in tracked:
        piece[CONTENTS] = _recolored(piece[CONTENTS], palette)
    if len(plan.corners):
        cells[:] = GREY_WALL
        _draw_rooms(cells, agent, tracked, stride, plan, palette, random)
    else:
        for position, code in enumerate(plan.cells):
            cells[position] = _recolored(code, palette)
        agent[POSITION], agent[HEADING] = plan.start, below(random, 4) if plan.heading < 0 else plan.heading


@kernel
def room_at(corner: int, plan: Blueprint, stride: int) -> rooms.Room:
    return corner, plan.room_size[0], plan.room_size[1], stride


@kernel
def _recolored(code: int, palette: Ints) -> int:
    """Apply the palette to an object or a door. Other tiles stay as they are."""
    color = (code - KEY) % 6
    return int(code - color + palette[color]) if KEY <= code < WALL else code


@kernel
def _draw_rooms(
    cells: Bytes, agent: Ints, tracked: Ints, stride: int, plan: Blueprint, palette: Ints, random: Rng
) -> None:
    for door in plan.doors:
        room = room_at(plan.corners[door[0]], plan, stride)
        place = rooms.wall_cell(room, door[1], below(random, rooms.wall_length(room, door[1])))
        cells[place] = door[2] + palette[door[3]]
    firsts = np.searchsorted(plan.objects[:, 0], np.arange(len(plan.corners) + 1))
    for number, corner in enumerate(plan.corners):
        room = room_at(corner, plan, stride)
        for _ in range(_MAX_DRAWS):
            rooms.hollow(cells, room)
            stand = rooms.free_cell(cells, room, -1, random)
            for index in range(firsts[number], firsts[number + 1]):
                place, row = rooms.free_cell(cells, room, stand, random), plan.objects[index, 2]
                cells[place] = _recolored(plan.objects[index, 1], palette)
                if row >= 0:
                    tracked[row, AT] = place
            if rooms.is_passable(cells, room, stand):
                break
        else:
            raise RuntimeError("found no passable placement of a room's objects")
        if number == plan.start:
            agent[POSITION], agent[HEADING] = stand, below(random, 4)
