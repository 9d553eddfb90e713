"""Searches for where to walk: up to a cell, to a view of what is unseen, or to put something down.

A walk is the heading of each step forward, and then the heading to face. SEN is told only the first.
"""

import heapq
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.tiles import EMPTY, GOAL, GREY_WALL, UNSEEN, Bytes
from lcn_sen.observation.views import CLEAR, sweep
from lcn_sen.planning.paths import moving_cells
from lcn_sen.runtime.jit import kernel, uncounted_kernel
from lcn_sen.world import World
from lcn_sen.world.cells import ROW, STEPS
from lcn_sen.world.grid_map import (
    IS_BARRIER,
    IS_DOOR,
    IS_FREE,
    IS_OBSTACLE,
    Flags,
    Size,
    coordinates,
    index_at,
    index_of,
    survey_room,
)
from lcn_sen.world.legend import Numbers
from lcn_sen.world.motion import BARRED, KINDS, landing

Walk: TypeAlias = Sequence[int]
_Poses: TypeAlias = list[tuple[int, int, int, int]]
"""Each pose's cell, heading, cost in actions, and the place of the pose before it. Cheapest first."""
_Start: TypeAlias = tuple[int, int]
_Ground: TypeAlias = tuple[Flags, Numbers, Bytes]
"""The cells of what moves by itself, each cell's tile, and each tile's motion."""

# In actions.
BEND_COST = 3
"""Added to a turn. Straight walks uncover nearly as much, in fewer and longer subgoals."""
VIEW_COST = 12
"""A view is worth its unseen cells, divided by this plus the cost of getting there."""
LOOK_REACH = 24
"""To save time, no view is weighed that costs so much more than the first one that shows anything."""
CUT_COST, AIM_COST = 20, 1000
"""For each thing or unseen cell that a dropped object cuts off, and for cutting off the aim."""
LATER_SHARE, MAX_LOST = 4, 5
"""A loss that moving other things would not undo counts so many times more, for up to MAX_LOST things."""
REFILL_COST = 60
"""For each time that the cell has had to be cleared."""
MAX_PLACES = 200
"""To save time, no more places for a drop are weighed."""
WALL_REACH = 4
"""A wall is expected to run on for so many unseen cells."""
_BIT_COUNTS = np.array([number.bit_count() for number in range(256)])
_NOWHERE, _ANY_WAY, _LANDING = 2**40, -1, -2


def walk_to(
    world: World, cell: int, *, past_doors: bool = False, heading: int = -1, lands: bool = False
) -> Walk:
    """The shortest walk that ends facing the cell, in `heading` if one is given. Empty if there is none.

    If it `lands`, one more step would end in the cell, however far that step carries the agent.
    """
    return _walk_to(*_situation(world), cell, _LANDING if lands else heading, past_doors)


def walk_to_look(world: World) -> Walk:
    """The walk to the best view of what is unseen in the agent's room. Empty if no more can be seen."""
    room, basis = world.room(), (world.step, world.off_limits.copy())
    if not room.is_whole and room.look[0] != basis:
        # What lies beyond the cells that are off limits is not worth a look.
        floor = (
            survey_room(world.terrain(), world.size, world.floor_cell())[3]
            if world.off_limits
            else room.marks
        )
        room.look = basis, _walk_to_look(*_situation(world), floor, world.sight)
    return room.look[1]


def place_to_drop(
    world: World, aim: int, cleared: Mapping[int, int], *, may_block: bool
) -> tuple[int, int] | None:
    """The cell for what is carried, and the heading to drop it in, so that the way to `aim` stays clear.

    It shuns cells that had to be `cleared` before, or the agent might move objects to and fro for ever.
    """
    tolls = np.zeros(world.maps.codes.shape[1], np.int16)
    for cell, count in cleared.items():
        tolls[world.maps.index(world.row, cell)] = min(count * REFILL_COST, AIM_COST)
    cell, heading = _place_to_drop(*_situation(world), aim, tolls, 0 if may_block else CUT_COST)
    return None if heading < 0 else (cell, heading)


def _situation(world: World) -> tuple[Bytes, Size, _Start, _Ground]:
    ground = moving_cells(world), world.maps.tiles[world.row], world.maps.legends.motions[world.row]
    return world.terrain(), world.size, (world.cell, world.heading), ground


@kernel
def _poses(
    codes: Bytes, size: Size, start: _Start, ground: _Ground, past_doors: bool, end: _Start, reach: int
) -> _Poses:
    """Search the poses in `reach` until one faces `end`. A moving object blocks only next to the agent."""
    moving, tiles, motions = ground
    poses, met = [(0, 0, 0, 0)][:0], np.zeros(len(codes), np.uint8)
    # The queue holds a cost and a place in `queued` as one number, which compares faster than a tuple.
    queue, queued = [0], [(-1, start[0], start[1])]
    while queue and queue[0] >> 32 <= reach:
        cost, number = divmod(heapq.heappop(queue), 2**32)
        before, cell, heading = queued[number]
        index, place, ahead = index_of(cell, size), len(poses), cell + STEPS[heading]
        if met[index] >> heading & 1:
            continue
        met[index] |= 1 << heading
        poses.append((cell, heading, cost, before))
        if (end[1] == _LANDING or ahead == end[0]) and _is_end(codes, size, ground, cell, heading, end):
            break
        code, motion = codes[index_of(ahead, size)], motions[tiles[index_of(ahead, size)]]
        if (IS_FREE[code] and not motion & BARRED << heading and (past_doors or not IS_DOOR[code])) or (
            len(moving) > 0 and moving[index_of(ahead, size)] and cell != start[0]
        ):
            is_carried = motion or motions[EMPTY]
            reached = landing(codes, tiles, motions, size, ahead, heading) if is_carried else ahead
            if reached == ahead or IS_FREE[codes[index_of(reached, size)]]:
                heapq.heappush(queue, cost + 1 << 32 | len(queued))
                queued.append((place, reached, heading))
        # Turning twice in one cell is never better than turning once.
        for other in range(4 * (before < 0 or poses[before][0] != cell)):
            if not met[index] >> other & 1:
                heapq.heappush(queue, cost + BEND_COST + 1 + (other ^ heading == 2) << 32 | len(queued))
                queued.append((place, cell, other))
    return poses


@kernel
def _is_end(codes: Bytes, size: Size, ground: _Ground, cell: int, heading: int, end: _Start) -> bool:
    ahead = cell + STEPS[heading]
    if end[1] != _LANDING:
        return ahead == end[0] and end[1] in (_ANY_WAY, heading)
    _, tiles, motions = ground
    if ahead == end[0] and motions[tiles[index_of(ahead, size)]] & KINDS:
        return True
    is_open = ahead == end[0] or IS_FREE[codes[index_of(ahead, size)]]
    return bool(is_open) and landing(codes, tiles, motions, size, ahead, heading) == end[0]


@kernel
def _walk(poses: _Poses, place: int) -> Walk:
    walk = [poses[place][1]]
    while place:
        cell, heading, _, place = poses[place]
        if cell != poses[place][0]:
            walk.append(heading)
    return walk[::-1]


@kernel
def _walk_to(
    codes: Bytes, size: Size, start: _Start, ground: _Ground, cell: int, heading: int, past_doors: bool
) -> Walk:
    poses = _poses(codes, size, start, ground, past_doors, (cell, heading), _NOWHERE)
    last, facing, _, _ = poses[-1]
    return (
        _walk(poses, len(poses) - 1)
        if _is_end(codes, size, ground, last, facing, (cell, heading))
        else [0][:0]
    )


@kernel
def _walk_to_look(codes: Bytes, size: Size, start: _Start, ground: _Ground, floor: Flags, sight: int) -> Walk:
    traits = np.zeros(len(codes), np.uint8)
    reach, last, place, best, most = LOOK_REACH + BEND_COST, _NOWHERE, 0, 0, 0.0
    while True:
        # A wider search begins with the same poses.
        poses = _poses(codes, size, start, ground, False, (_NOWHERE, _ANY_WAY), reach)
        for cell, heading, cost, _ in poses[place + 1 :]:
            if cost > last or sight * sight / (cost + VIEW_COST) <= most:
                return _walk(poses, best)
            unseen, place = _unseen_in_view(codes, size, cell, heading, sight, floor, traits), place + 1
            if unseen / (cost + VIEW_COST) > most:
                best, most, last = place, unseen / (cost + VIEW_COST), min(last, cost + LOOK_REACH)
        if last <= reach or poses[-1][2] < reach - BEND_COST - 2:
            return _walk(poses, best) if best else [0][:0]
        reach = min(last, 2 * reach)


@uncounted_kernel
def _unseen_in_view(
    codes: Bytes,
    size: Size,
    cell: int,
    heading: int,
    sight: int,
    floor: Flags,
    traits: Bytes,
) -> int:
    """The unseen cells that a pose would show, or 0 if none borders on the room's `floor`.

    `traits` caches bits for each cell: whether it is likely clear, unseen, and such a border.
    """
    (x, y), (dx, dy), half = coordinates(cell), coordinates(STEPS[heading]), sight // 2
    lit, count, is_useful = 1 << half, 0, False
    for depth in range(sight):
        clear = unseen = bordering = 0
        for bit in range(sight):
            column, row = x + depth * dx - (bit - half) * dy, y + depth * dy + (bit - half) * dx
            # Unsigned indices spare Numba its check for negative ones.
            index = np.uint64(index_at(column, row, size))
            if not traits[index]:
                traits[index] = _traits(codes, size, floor, row * ROW + column)
            clear |= (traits[index] & 1) << bit
            unseen |= (traits[index] >> 1 & 1) << bit
            bordering |= (traits[index] >> 2 & 1) << bit
        seen, lit = sweep(lit, clear)
        is_useful |= seen & bordering > 0
        count += _BIT_COUNTS[seen & unseen]
    return count * is_useful


@uncounted_kernel
def _traits(codes: Bytes, size: Size, floor: Flags, cell: int) -> int:
    is_unseen, is_beside = codes[index_of(cell, size)] == UNSEEN, False
    for step in STEPS:
        is_beside |= floor[index_of(cell + step, size)]
    return int(8 | (is_unseen and is_beside) << 2 | is_unseen << 1 | _is_likely_clear(codes, size, cell))


@uncounted_kernel
def _is_likely_clear(codes: Bytes, size: Size, cell: int) -> bool:
    """An unseen cell is taken to hide nothing, unless a wall nearby points at it."""
    if codes[index_of(cell, size)] != UNSEEN:
        return bool(CLEAR[codes[index_of(cell, size)]])
    for step in STEPS:
        for distance in range(1, WALL_REACH + 1):
            code = codes[index_of(cell + distance * step, size)]
            if code != UNSEEN:
                if not (CLEAR[code] or CLEAR[codes[index_of(cell + (distance + 1) * step, size)]]):
                    return False
                break
    return True


@kernel
def _place_to_drop(
    codes: Bytes,
    size: Size,
    start: _Start,
    ground: _Ground,
    aim: int,
    tolls: NDArray[np.int16],
    cut_cost: int,
) -> _Start:
    codes, best, least, tried = codes.copy(), (0, -1), 2 * AIM_COST + _NOWHERE, 0
    ends, has_aim = _ends_in_reach(codes, size, start[0], aim, False)
    later_ends = _ends_in_reach(codes, size, start[0], aim, True)[0]
    for cell, heading, cost, _ in _poses(codes, size, start, ground, True, (_NOWHERE, _ANY_WAY), _NOWHERE):
        index = index_of(cell + STEPS[heading], size)
        if cost >= least or tried == MAX_PLACES:
            break
        if codes[index] == EMPTY:
            codes[index] = GREY_WALL
            left, keeps_aim = _ends_in_reach(codes, size, cell, aim, False)
            lost = (
                ends
                - left
                + LATER_SHARE * min(MAX_LOST, later_ends - _ends_in_reach(codes, size, cell, aim, True)[0])
            )
            codes[index], tried = EMPTY, tried + 1
            cost += tolls[index] + cut_cost * lost + AIM_COST * (has_aim and not keeps_aim)
            if cost < least:
                best, least = (cell + STEPS[heading], heading), cost
    return best


@kernel
def _ends_in_reach(codes: Bytes, size: Size, start: int, aim: int, past_things: bool) -> tuple[int, bool]:
    """How many things and unseen cells one can walk up to, and whether to `aim`."""
    cells, is_met, count, has_aim = [start], np.zeros(len(codes), np.bool_), 0, start == aim
    is_met[index_of(start, size)] = True
    for cell in cells:
        for step in STEPS:
            index = index_of(cell + step, size)
            if not (is_met[index] or IS_BARRIER[codes[index]]):
                is_met[index], has_aim = True, has_aim or cell + step == aim
                count += IS_OBSTACLE[codes[index]] or codes[index] == UNSEEN
                if IS_FREE[codes[index]] or (
                    past_things and IS_OBSTACLE[codes[index]] and codes[index] < GOAL
                ):
                    cells.append(cell + step)
    return count, has_aim
