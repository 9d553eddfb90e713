"""Element randomization for every skill: draw a room, and then something that can be done in it.

To the paper's levels these add closets, corridors and halls, twin doors, blocked ways and goal squares.
"""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.jit import kernel
from lcn_sen.skills import Event
from lcn_sen.tiles import (
    CLOSED_DOOR,
    EMPTY,
    GOAL,
    GREY_WALL,
    KEY,
    LOCKED_DOOR,
    OPEN_DOOR,
    PORTABLE_COUNT,
    Bytes,
)
from lcn_sen_env.practice import rules, targets
from lcn_sen_env.practice.one_room_levels import (
    BEYOND,
    DISTRACTORS,
    DOORS,
    HANDS,
    LARGEST_HALL,
    MAX_OBJECTS,
    MAX_SIZE,
    POSITIONS,
    SIZE,
    USUAL_SIZE,
    draw_next_room,
    middle_room,
)
from lcn_sen_env.practice.rules import EVENT, HOLDS_TARGET, IN_ROOM
from lcn_sen_env.practice.targets import ANCHOR, DIRECTION, NONE, START, TARGET
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, Ints, toward
from lcn_sen_env.simulator.rng import below, chance
from lcn_sen_env.simulator.rooms import Room

_DOOR_STATES = (0, 0, 1, 2, 2)
"""Closed, locked and open."""


@kernel
def draw_skill_level(
    cells: Bytes,
    agent: Ints,
    stride: int,
    subgoal: Ints,
    skill: Ints,
    vary: NDArray[np.bool_],
    random: NDArray[np.uint64],
) -> Room:
    """Fill in all of `subgoal` but its verb, whose row of `RULES` is `skill`."""
    for _ in range(10_000):
        room = _draw_size(stride, vary, random)
        cells[:] = GREY_WALL
        rooms.hollow(cells, room)
        places = random if vary[POSITIONS] else np.zeros(1, np.uint64)
        doors = _draw_doors(cells, room, skill, vary, random, places)
        _draw_agent(cells, agent, room, doors, vary, places)
        _draw_objects(cells, agent, room, doors, skill, vary, random, places)
        subgoal[TARGET] = subgoal[ANCHOR] = subgoal[DIRECTION] = NONE
        subgoal[START] = agent[POSITION]
        if _draw_subgoal(cells, agent, room, subgoal, skill, vary, random):
            _draw_beyond(cells, agent, room, doors, subgoal, vary, random)
            return room
    raise RuntimeError("found no level for the verb")


@kernel
def _draw_size(stride: int, vary: NDArray[np.bool_], random: NDArray[np.uint64]) -> Room:
    kind = below(random, 100)
    if not vary[SIZE] or kind < 15:
        width = height = USUAL_SIZE
    elif kind < 65:
        width = height = MAX_SIZE
    elif kind < 94:
        width, height = 3 + below(random, MAX_SIZE - 2), 4 + below(random, MAX_SIZE - 3)
    else:
        width = 4 + below(random, (MAX_SIZE if chance(random, 70) else LARGEST_HALL) - 3)
        height = MAX_SIZE + 1 + below(random, LARGEST_HALL - MAX_SIZE)
    return middle_room(width, height, stride) if chance(random, 50) else middle_room(height, width, stride)


@kernel
def _draw_doors(
    cells: Bytes,
    room: Room,
    skill: Ints,
    vary: NDArray[np.bool_],
    random: NDArray[np.uint64],
    places: NDArray[np.uint64],
) -> list[tuple[int, int]]:
    """Return each door's wall and position. A long wall has room for several."""
    doors = [(0, 0)][:0]  # Empty, with a type that Numba can see.
    color, has_doors = below(random, 6), vary[DOORS] and chance(random, 85)
    for wall in range(4):
        length = rooms.wall_length(room, wall)
        stretches = 1 if length <= MAX_SIZE - 2 else (length + 1) // 4
        span = (length + 1) // stretches
        for stretch in range(stretches):
            is_needed = skill[IN_ROOM] == rules.DOORS_ONLY and not vary[DOORS] and len(doors) == 0
            if is_needed or (has_doors and chance(random, 60)):
                door = rooms.wall_cell(room, wall, stretch * span + below(places, span - 1))
                color = color if chance(random, 15) else below(random, 6)
                state = _DOOR_STATES[below(random, 5)] if vary[DOORS] else 2 * (skill[EVENT] == Event.CLOSED)
                cells[door] = CLOSED_DOOR + 6 * state + color
                doors.append((wall, door))
    return doors


@kernel
def _draw_agent(
    cells: Bytes,
    agent: Ints,
    room: Room,
    doors: list[tuple[int, int]],
    vary: NDArray[np.bool_],
    places: NDArray[np.uint64],
) -> None:
    agent[POSITION], agent[HEADING] = rooms.free_cell(cells, room, NONE, places), below(places, 4)
    if vary[POSITIONS] and vary[DOORS] and len(doors) > 0 and chance(places, 50):
        wall, door = doors[below(places, len(doors))]
        cells[door] = OPEN_DOOR + (cells[door] - CLOSED_DOOR) % 6
        agent[POSITION] = door if chance(places, 20) else door - toward(wall, room[3])
        agent[HEADING] = (wall + 2) & 3


@kernel
def _draw_objects(
    cells: Bytes,
    agent: Ints,
    room: Room,
    doors: list[tuple[int, int]],
    skill: Ints,
    vary: NDArray[np.bool_],
    random: NDArray[np.uint64],
    places: NDArray[np.uint64],
) -> None:
    floor = (room[1] - 2) * (room[2] - 2)
    count = 1 if skill[IN_ROOM] & rules.PORTABLES else 0
    if vary[DISTRACTORS]:
        count = max(count, below(random, min(MAX_OBJECTS + 1, floor // 3) + 1))
    thing = below(random, PORTABLE_COUNT)
    for _ in range(count):
        thing = thing if chance(random, 15) else below(random, PORTABLE_COUNT)
        cells[rooms.free_cell(cells, room, agent[POSITION], places)] = KEY + thing
    if vary[DISTRACTORS] and floor > count + 2 and chance(random, 12 if skill[IN_ROOM] & rules.GOALS else 4):
        cells[rooms.free_cell(cells, room, agent[POSITION], places)] = GOAL + below(random, 6)
    for wall, door in doors:
        entry = door - toward(wall, room[3])
        percent = skill[rules.BLOCKED_AHEAD if door == agent[POSITION] else rules.BLOCKED]
        if vary[DISTRACTORS] and entry != agent[POSITION] and chance(random, percent):
            cells[entry] = KEY + below(random, PORTABLE_COUNT)


@kernel
def _draw_subgoal(
    cells: Bytes,
    agent: Ints,
    room: Room,
    subgoal: Ints,
    skill: Ints,
    vary: NDArray[np.bool_],
    random: NDArray[np.uint64],
) -> bool:
    """Fill the agent's hands and name the targets. Return whether it can be done."""
    start, has_anchor = agent[POSITION], skill[rules.ANCHORS] > 0
    is_loaded = skill[HOLDS_TARGET] > 0 or (vary[HANDS] and chance(random, skill[rules.LOADED]))
    agent[CARRIED] = KEY + below(random, PORTABLE_COUNT) if is_loaded else EMPTY
    near = rooms.reach(cells, room, start)
    if not skill[rules.TARGETS]:
        return rooms.out_of_reach(cells, room, start) <= 1 and _can_roam(cells, room, near)
    if not skill[IN_ROOM]:
        subgoal[TARGET] = agent[CARRIED] - KEY
        return rooms.has_safe_drop(cells, room, start)
    place = _draw_place(cells, room, near, skill[IN_ROOM], skill[EVENT], start, random)
    if place == NONE:
        return False
    code = cells[place]
    subgoal[ANCHOR if has_anchor else TARGET] = targets.thing_in(code)
    if chance(random, 60 if grid.is_door(code) or _has_twin(cells, room, place) else 35):
        first = below(random, 4)
        for heading in range(first, first + 4):
            if targets.lies_toward(room, start, place, heading & 3):
                subgoal[DIRECTION] = heading & 3
    may_unlock = rules.allows(skill, Event.OPENED.value) and LOCKED_DOOR <= code < OPEN_DOOR
    if may_unlock and vary[HANDS] and chance(random, 70):
        agent[CARRIED] = KEY + code - LOCKED_DOOR
    if has_anchor:
        return _draw_load(cells, agent, room, subgoal, skill, near, random)
    if skill[EVENT] == Event.PUT_DOWN:
        cells[place] = EMPTY
        has_room = _has_other_place(cells, room, start, place)
        cells[place] = code
        if not has_room or agent[CARRIED] == code:
            return False
    return not (is_loaded and skill[rules.FREES_HANDS] > 0) or rooms.has_safe_drop(cells, room, start)


@kernel
def _can_roam(cells: Bytes, room: Room, near: Ints) -> bool:
    _, width, height, _ = room
    shut_off = 0
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            shut_off += not near[y] >> x & 1
    return shut_off <= 1


@kernel
def _has_other_place(cells: Bytes, room: Room, start: int, place: int) -> bool:
    for other in range(room[0], room[0] + room[2] * room[3]):
        if other != place and cells[other] == EMPTY and rooms.is_safe_place(cells, room, start, other):
            return True
    return False


@kernel
def _has_twin(cells: Bytes, room: Room, place: int) -> bool:
    return bool(np.count_nonzero(cells[room[0] : room[0] + room[2] * room[3]] == cells[place]) > 1)


@kernel
def _draw_place(
    cells: Bytes, room: Room, near: Ints, kinds: int, event: int, start: int, random: NDArray[np.uint64]
) -> int:
    """Draw a thing in reach, of `kinds`, that `event` can happen to. Twins and goal squares count more."""
    corner, width, height, stride = room
    chosen, total = NONE, 0
    for y in range(height):
        for x in range(width):
            place = corner + y * stride + x
            code = cells[place]
            thing = targets.thing_in(code)
            # The door underfoot is not in view, so it is never the target.
            if thing == NONE or place == start or not near[y] >> x & 1:
                continue
            is_open = grid.is_door(code) and code >= OPEN_DOOR
            suits = kinds >> thing // 6 & 1 > 0 and event != (Event.OPENED if is_open else Event.CLOSED)
            weight = suits * (4 if code >= GOAL else 2 if _has_twin(cells, room, place) else 1)
            total += weight
            if below(random, total) < weight:
                chosen = place
    return chosen


@kernel
def _draw_load(
    cells: Bytes, agent: Ints, room: Room, subgoal: Ints, skill: Ints, near: Ints, random: NDArray[np.uint64]
) -> bool:
    """What is to be put is mostly in hand already."""
    if rules.allows(skill, Event.PICKED_UP.value) and chance(random, 12 if skill[HOLDS_TARGET] else 100):
        place = _draw_place(cells, room, near, skill[rules.TARGETS], skill[EVENT], agent[POSITION], random)
        if place == NONE:
            return False
        subgoal[TARGET], agent[CARRIED] = cells[place] - KEY, EMPTY
        if subgoal[TARGET] == subgoal[ANCHOR]:
            return False
    else:
        subgoal[TARGET] = agent[CARRIED] - KEY
    for place in range(room[0], room[0] + room[2] * room[3]):
        is_free = (
            cells[place] == EMPTY and rooms.is_inside(room, place) and rooms.is_marked(near, room, place)
        )
        if is_free and targets.is_by_anchor(subgoal, room, cells, place):
            for heading in range(4):
                stand = place + toward(heading, room[3])
                if cells[stand] == EMPTY or stand == agent[POSITION]:
                    return True
    return False


@kernel
def _draw_beyond(
    cells: Bytes,
    agent: Ints,
    room: Room,
    doors: list[tuple[int, int]],
    subgoal: Ints,
    vary: NDArray[np.bool_],
    random: NDArray[np.uint64],
) -> None:
    twin = max(0, subgoal[TARGET] if subgoal[ANCHOR] == NONE else subgoal[ANCHOR])
    for wall, door in doors:
        draw_next_room(cells, room, wall, door, twin, vary[BEYOND], random)
    for wall, door in doors:
        is_blocked = vary[BEYOND] and door != agent[POSITION] and chance(random, 8)
        cells[door + toward(wall, room[3])] = KEY + below(random, PORTABLE_COUNT) if is_blocked else EMPTY
