"""How far each known cell is, and which doors and objects lie on the way. SEN is never told a path."""

import heapq
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.tiles import (
    AGENT_X,
    AGENT_Y,
    GOAL,
    HANDS,
    KEY,
    LOCKED_DOOR,
    OPEN_DOOR,
    UNSEEN,
    Bytes,
)
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import COLORS
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import DOORS, FREE, STEPS
from lcn_sen.world.grid_map import (
    IS_BARRIER,
    IS_DOOR,
    IS_PORTABLE,
    IS_SOLID,
    IS_WARY,
    Ints,
    Size,
    coordinates,
    index_of,
    open_floor,
)
from lcn_sen.world.legend import Numbers
from lcn_sen.world.motion import BARRED

# Roughly the steps that it takes to pass a door, move an object, take a key, and fail at a subgoal.
DOOR_COST, OBJECT_COST, KEY_COST, FAILURE_COST = 3, 20, 10, 15
SQUARE_COST = 100_000
"""A goal square mostly ends an episode, so it is crossed only where there is no other way."""

WARY_COST, FURTHER_WARY_COST = 10_000, 5
"""The first wary tile on a way outweighs any detour and any search, and each further one a few steps."""
HORIZON = 120
"""To save time, a search stops at this cost once it has reached the `needed` cells and an unseen one."""

_COLORS = len(COLORS)
_NOTHING_MOVES = np.zeros(0, bool)
_NONE, _IN_HAND = -(2**40), 2**40
"""Where a key is, if not in a cell."""


class Paths:
    """The cheapest ways from the agent. They hold until the next search in the batch.

    A locked door can be passed once something that may open it is in hand or can be reached. `openers` has a
    mask of such objects for each color of door. What `avoided` marks, by its tile's number, can be reached
    but is neither passed nor fetched.
    """

    def __init__(
        self, world: World, openers: Ints, avoided: NDArray[np.bool_], needed: Iterable[int]
    ) -> None:
        self._world, self._openers, self._avoided, self._needed = world, openers, avoided, needed

    @cached_property
    def _found(self) -> tuple[NDArray[np.int32], list[int], Ints]:
        """Each cell's cost and heading, the keys, and the unseen cells. Some choices need none of them."""
        world, maps, needed = self._world, self._world.maps, np.fromiter(self._needed, np.int64)
        ground, carried = (maps.tiles[world.row], maps.legends.motions[world.row]), world.carried
        terms = carried.code if carried else 0, self._openers, self._avoided, moving_cells(world), needed
        return maps.scratch, *_search(world.terrain(), ground, world.size, maps.scratch, world.cell, *terms)

    def cost(self, cell: int | None) -> int | None:
        """None if there is no way."""
        cost = -1 if cell is None else self._found[0].item(self._world.maps.index(self._world.row, cell))
        return None if cost < 0 else cost

    def key_for(self, door: Thing) -> Thing | None:
        """The nearest thing that may open a locked door."""
        cell = self._found[1][door.code - LOCKED_DOOR]
        return self._world.carried if cell == _IN_HAND else self._world.things.get(cell)

    def unseen(self) -> list[list[int]]:
        """The cells at the edge of the map, nearest first, each with its cost and the cell before it."""
        found: list[list[int]] = self._found[2].tolist()
        return found

    @cached_property
    def _open_floor(self) -> Ints:
        return open_floor(self._world.maps.codes[self._world.row], self._world.size, self._world.cell)

    def is_within_sight(self, cell: int) -> bool:
        """Whether the view would reach the cell from the open floor."""
        return _is_within_sight(self._open_floor, cell)

    def path(self, cell: int) -> list[int]:
        return _path(self._found[0], self._world.size, self._world.cell, cell)

    def gates(self, path: list[int]) -> list[tuple[int, Thing]]:
        """The things to get past before the path's end, in order, with their cells."""
        things, moving = self._world.things, self._world.moving
        return [
            (cell, thing)
            for cell in path[:-1]
            if (thing := things.get(cell))
            and thing not in moving
            and (thing.code not in FREE or thing.code in DOORS)
        ]


def moving_cells(world: World) -> NDArray[np.bool_]:
    """A mask over the map of the objects that move by themselves. Empty if there are none."""
    if not world.moving:
        return _NOTHING_MOVES
    cells = np.zeros(world.maps.codes.shape[1], bool)
    places = [world.maps.index(world.row, thing.cell) for thing in world.moving if thing.cell is not None]
    cells[places] = True
    return cells


def is_in_reach(world: World, cell: int) -> bool:
    """Whether the agent can walk up to the cell past no door or object. It costs far less than `Paths`."""
    return _is_in_reach(world.maps.codes[world.row], world.size, world.cell, cell)


@kernel
def _is_in_reach(codes: Bytes, size: Size, start: int, cell: int) -> bool:
    for place in open_floor(codes, size, start):  # noqa: SIM110
        if cell - place in STEPS:
            return True
    return False


@kernel
def _search(
    codes: Bytes,
    ground: tuple[Numbers, Bytes],
    size: Size,
    found: NDArray[np.int32],
    start: int,
    carried: int,
    openers: Ints,
    avoided: NDArray[np.bool_],
    moving: NDArray[np.bool_],
    needed: Ints,
) -> tuple[list[int], Ints]:
    costs, headings = found[0], found[1]
    costs[:] = -1
    keys, fetching = [_NONE] * _COLORS, [0] * _COLORS
    for color in range(_COLORS):
        if carried and openers[color] >> carried - KEY & 1:
            keys[color] = _IN_HAND
    queue, locked, unseen = [_entry(0, 0, 0)], [0][:0], [0][:0]
    (tiles, motions), met = ground, 0

    def leave(cell: int, cost: int) -> None:
        for heading in range(4):
            index = index_of(cell + STEPS[heading], size)
            if costs[index] < 0 and not (
                IS_BARRIER[codes[index]] or motions[tiles[index]] & BARRED << heading
            ):
                heapq.heappush(queue, _entry(cost + 1, cell + STEPS[heading] - start, heading))

    while queue:
        entry = heapq.heappop(queue)
        cost, cell, heading = entry >> 32, start + (entry >> 2 & 2**30 - 1) - 2**29, entry & 3
        while cost > HORIZON and met < len(needed) and _is_settled(codes, size, costs, keys, needed[met]):
            met += 1
        if cost > HORIZON and met == len(needed) and len(unseen):
            break
        index = index_of(cell, size)
        if costs[index] >= 0:
            continue
        costs[index], headings[index], code = cost, heading, codes[index]
        if code == UNSEEN:
            unseen.extend((cell, cost, cell - STEPS[heading]))
            continue
        if (avoided[tiles[index]] or IS_SOLID[code]) and cell != start:
            continue
        if LOCKED_DOOR <= code < OPEN_DOOR:
            if keys[code - LOCKED_DOOR] == _NONE:
                locked.append(cell)
                continue
            toll = DOOR_COST + fetching[code - LOCKED_DOOR]
        elif (len(moving) > 0 and moving[index]) or not IS_PORTABLE[code]:
            toll = DOOR_COST * IS_DOOR[code] + SQUARE_COST * (
                GOAL <= code < HANDS and cell != start and cost < SQUARE_COST
            )
            if IS_WARY[code] and cell != start:
                # The cost so far shows whether the way has crossed a wary tile already.
                toll = WARY_COST if cost % SQUARE_COST < WARY_COST else FURTHER_WARY_COST
        else:
            toll = OBJECT_COST
            for color in range(_COLORS):
                if keys[color] == _NONE and openers[color] >> code - KEY & 1:
                    keys[color], fetching[color] = cell, 2 * cost + KEY_COST
                    for door in locked:
                        if codes[index_of(door, size)] == LOCKED_DOOR + color:
                            opening = costs[index_of(door, size)] + DOOR_COST + fetching[color]
                            leave(door, opening)
        leave(cell, cost + toll)
    return keys, np.array(unseen).reshape(-1, 3)


@kernel
def _entry(cost: int, offset: int, heading: int) -> int:
    """One number that sorts as the three would. A heap compares it faster than a tuple."""
    return cost << 32 | offset + 2**29 << 2 | heading


@kernel
def _is_settled(codes: Bytes, size: Size, costs: NDArray[np.int32], keys: list[int], cell: int) -> bool:
    """Whether the search has reached the cell and, for a locked door, its key."""
    code = codes[index_of(cell, size)]
    lacks_key = LOCKED_DOOR <= code < OPEN_DOOR and keys[code - LOCKED_DOOR] == _NONE
    return bool(costs[index_of(cell, size)] >= 0 and not lacks_key)


@kernel
def _path(found: NDArray[np.int32], size: Size, start: int, cell: int) -> list[int]:
    path = [0][:0]
    while cell != start:
        path.append(cell)
        cell -= STEPS[found[1, index_of(cell, size)]]
    return path[::-1]


@kernel
def _is_within_sight(starts: Ints, cell: int) -> bool:
    for start in starts:
        x, y = coordinates(cell - start)
        if min(abs(x), abs(y)) <= AGENT_X and max(abs(x), abs(y)) <= AGENT_Y:
            return True
    return False
