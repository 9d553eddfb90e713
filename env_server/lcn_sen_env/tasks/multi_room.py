"""A batch of episodes of one task file.

>>> levels = MultiRoom(load_task("nine-room"), 256)
>>> levels.reset(np.arange(256, dtype=np.uint64))
>>> paid, out_of_time = levels.step(policy(levels.views(), levels.counts()))
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcn_sen.jit import kernel
from lcn_sen.tiles import CLOSED_DOOR, EMPTY, GREY_WALL, KEY, LOCKED_DOOR, Bytes
from lcn_sen.vocabulary import COLORS, OBJECT_INDEX, OBJECTS
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, KEYS, POSITION, Grids, Ints
from lcn_sen_env.simulator.rng import below, shuffle
from lcn_sen_env.tasks.task_file import MAX_OBJECTS_PER_ROOM, Task

ROOM_SIZE = 7
PITCH = ROOM_SIZE - 1

# An episode's fields. CORNER is that of the agent's room; GOAL_AT is -1 once the goal is destroyed.
STEPS, CORNER, GOAL_AT, PAID, OUT_OF_TIME, _FIELDS = range(6)

_HEADINGS = {(1, 0): 0, (0, 1): 1, (-1, 0): 2, (0, -1): 3}


class Blueprint(NamedTuple):
    """A task as arrays."""

    corners: Ints
    objects: Ints
    """`[rooms, 8]` indices into `OBJECTS`, padded with -1."""
    doors: Ints
    """`[doors, 4]`: a room, its wall, the code of a red door in that state, the color."""
    keys: Ints
    start: int
    goal_room: int
    goal_object: int
    shuffle_colors: bool


def grid_size(task: Task) -> tuple[int, int]:
    """In cells, walls included."""
    width, height = ((np.ptp([room.at for room in task.rooms], axis=0) + 1) * PITCH + 1).tolist()
    return width, height


class MultiRoom:
    def __init__(self, task: Task, count: int) -> None:
        places = np.array([room.at for room in task.rooms])
        places -= places.min(axis=0)
        self.task = task
        self.grids = Grids(count, *grid_size(task))
        corners = np.array([grid.position_of(x, y, self.grids.stride) for x, y in places * PITCH])
        self._blueprint = _blueprint(task, corners)
        self._episodes = np.zeros((count, _FIELDS), np.int64)
        self._episodes[:, OUT_OF_TIME] = True
        self._counts = np.zeros((count, len(OBJECTS)), np.uint8)

    def reset(self, seeds: NDArray[np.uint64], rows: NDArray[np.intp] | None = None) -> None:
        """Draw a new level in each of `rows`, or in all."""
        grids = self.grids
        rows = grids.checked_rows(rows, len(seeds))
        _reset(
            grids.cells,
            grids.agents,
            grids.stride,
            self._episodes,
            self._counts,
            self._blueprint,
            seeds,
            rows,
        )

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return which rows hold the goal and which are out of time. Those stay as they are until reset."""
        grids = self.grids
        actions = grids.checked_actions(actions)
        _step(
            grids.cells,
            grids.agents,
            grids.stride,
            self._episodes,
            self._counts,
            actions,
            self.task.max_steps,
        )
        return self._episodes[:, PAID] != 0, self._episodes[:, OUT_OF_TIME] != 0

    def views(self) -> Bytes:
        return self.grids.views()

    def counts(self) -> Bytes:
        return self._counts.copy()

    def goal_cells(self) -> Ints:
        """Where each row's goal lies. It is for the experiments: the agent is never told."""
        return self._episodes[:, GOAL_AT].copy()


def _blueprint(task: Task, corners: Ints) -> Blueprint:
    number = {room.at: index for index, room in enumerate(task.rooms)}
    objects = np.full((len(task.rooms), MAX_OBJECTS_PER_ROOM), -1)
    for row, room in zip(objects, task.rooms, strict=True):
        row[: len(room.objects)] = [OBJECT_INDEX[thing] for thing in room.objects]
    doors = np.zeros((len(task.doors), 4), np.int64)
    for row, door in zip(doors, task.doors, strict=True):
        near, far = door.between
        wall = _HEADINGS[far[0] - near[0], far[1] - near[1]]
        row[:] = number[near], wall, LOCKED_DOOR if door.locked else CLOSED_DOOR, COLORS.index(door.color)
    return Blueprint(
        corners,
        objects,
        doors,
        keys=np.array([COLORS.index(task.key_for(color).color) for color in COLORS]),
        start=number[task.start],
        goal_room=number[task.goal.room],
        goal_object=OBJECT_INDEX[task.goal.object],
        shuffle_colors=task.shuffle_colors,
    )


@kernel
def _room(corner: int, stride: int) -> rooms.Room:
    return corner, ROOM_SIZE, ROOM_SIZE, stride


@kernel
def _reset(
    cells: Bytes,
    agents: Ints,
    stride: int,
    episodes: Ints,
    counts: Bytes,
    plan: Blueprint,
    seeds: NDArray[np.uint64],
    rows: NDArray[np.intp],
) -> None:
    random = np.empty(1, np.uint64)
    for index, row in enumerate(rows):
        random[0] = seeds[index]
        episodes[row] = 0
        episodes[row, GOAL_AT] = _draw_level(cells[row], agents[row], stride, plan, random)
        episodes[row, CORNER] = plan.corners[plan.start]
        rooms.count_objects(cells[row], _room(plan.corners[plan.start], stride), counts[row])


@kernel
def _draw_level(cells: Bytes, agent: Ints, stride: int, plan: Blueprint, random: NDArray[np.uint64]) -> int:
    """Place everything uniformly, among the placements that leave each room passable. Return the goal's."""
    palette = np.arange(6)
    if plan.shuffle_colors:
        shuffle(random, palette)
    for color in range(6):
        agent[KEYS + palette[color]] = palette[plan.keys[color]]
    cells[:] = GREY_WALL
    for door in plan.doors:
        place = rooms.wall_cell(_room(plan.corners[door[0]], stride), door[1], below(random, ROOM_SIZE - 2))
        cells[place] = door[2] + palette[door[3]]
    goal_at = -1
    for number, corner in enumerate(plan.corners):
        room = _room(corner, stride)
        passable = False
        while not passable:
            rooms.hollow(cells, room)
            stand = rooms.free_cell(cells, room, -1, random)
            for thing in plan.objects[number]:
                if thing >= 0:
                    place = rooms.free_cell(cells, room, stand, random)
                    cells[place] = KEY + thing - thing % 6 + palette[thing % 6]
                    if number == plan.goal_room and thing == plan.goal_object:
                        goal_at = place
            passable = rooms.is_passable(cells, room, stand)
        if number == plan.start:
            agent[POSITION], agent[HEADING], agent[CARRIED] = stand, below(random, 4), EMPTY
    return goal_at


@kernel
def _step(
    cells: Bytes, agents: Ints, stride: int, episodes: Ints, counts: Bytes, actions: Ints, max_steps: int
) -> None:
    for row in range(len(cells)):
        if episodes[row, PAID] or episodes[row, OUT_OF_TIME]:
            continue
        here, forward = agents[row, POSITION], grid.toward(agents[row, HEADING], stride)
        effect = grid.act(cells[row], agents[row], stride, actions[row])
        episodes[row, STEPS] += 1
        episodes[row, OUT_OF_TIME] = episodes[row, STEPS] >= max_steps
        if effect == grid.MOVED:
            # A doorway belongs to the room just left, so the room changes on stepping off it.
            if not grid.is_door(cells[row, here]) or rooms.is_inside(
                _room(episodes[row, CORNER], stride), here + forward
            ):
                continue
            episodes[row, CORNER] += PITCH * forward
        elif effect in (grid.PICKED, grid.EMPTIED_BOX):
            if here + forward == episodes[row, GOAL_AT]:
                episodes[row, PAID], episodes[row, GOAL_AT] = effect == grid.PICKED, -1
        elif effect != grid.DROPPED:
            continue
        rooms.count_objects(cells[row], _room(episodes[row, CORNER], stride), counts[row])
