"""Draws a subgoal that can be carried out in a given practice room."""

import numpy as np

from lcn_sen.observation.tiles import (
    CLOSED_DOOR,
    EMPTY,
    GOAL,
    GREY_GOAL,
    GREY_WALL,
    KEY,
    LAVA,
    LOCKED_DOOR,
    OPEN_DOOR,
    PORTABLE_COUNT,
    VIEW,
    Bytes,
)
from lcn_sen.runtime.jit import kernel
from lcn_sen.skills import EventType
from lcn_sen.skills.table import CLOSE_BY
from lcn_sen_env.practice import rules, targets
from lcn_sen_env.practice.one_room_levels import DOORS, HALL, HANDS, MAX_SIZE
from lcn_sen_env.practice.rules import EVENT, HOLDS_TARGET, IN_ROOM, IS_DIRECTED
from lcn_sen_env.practice.targets import ANCHOR, DIRECTION, NEAREST, NONE, PLACE, TARGET
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, SIGHT, Flags, Ints, toward
from lcn_sen_env.simulator.rng import Rng, below, chance
from lcn_sen_env.simulator.rooms import Room


@kernel
def draw_subgoal(
    cells: Bytes,
    agent: Ints,
    room: Room,
    subgoal: Ints,
    skill: Ints,
    material: int,
    wants_twins: bool,
    vary: Flags,
    random: Rng,
) -> bool:
    """Fill the agent's hands and name the targets. Return whether it can be done.

    `material` is what the room's terrain is made of, or EMPTY.
    """
    start, has_anchor = agent[POSITION], skill[rules.ANCHORS] > 0
    is_loaded = skill[HOLDS_TARGET] > 0 or (vary[HANDS] and chance(random, skill[rules.LOADED]))
    agent[CARRIED] = KEY + below(random, PORTABLE_COUNT) if is_loaded else EMPTY
    if skill[IS_DIRECTED]:
        return _draw_direction(cells, agent, room, subgoal, skill[EVENT], vary[DOORS], random)
    near, side = rooms.reach(cells, room, start), max(room[1], room[2])
    is_plain = material == EMPTY and agent[SIGHT] == VIEW and skill[IN_ROOM] != rules.GAPS
    # Elsewhere the agent does the searching, and SEN is told only what is close by.
    can_search = material != GREY_WALL and side <= (HALL if is_plain else MAX_SIZE)
    if not skill[rules.TARGETS]:
        return can_search and rooms.out_of_reach(cells, room, start) <= 1 and _can_roam(cells, room, near)
    if not skill[IN_ROOM]:
        subgoal[TARGET] = agent[CARRIED] - KEY
        return rooms.has_safe_drop(cells, room, start, NONE)
    ahead = start + toward(agent[HEADING], room[3])
    # A grey goal square looks like a wall, so it is a target only where the agent faces it.
    if skill[IN_ROOM] & rules.GOALS and not has_anchor and cells[ahead] == EMPTY and chance(random, 2):
        cells[ahead], subgoal[TARGET] = GREY_GOAL, targets.thing_in(GREY_GOAL)
        return True
    if wants_twins or not can_search:
        _keep_close(agent, room, near, 0 if wants_twins else CLOSE_BY)
    place = _draw_place(cells, room, near, skill[IN_ROOM], skill[EVENT], start, random)
    if place == NONE:
        return False
    code, near = cells[place], rooms.reach(cells, room, start)
    subgoal[ANCHOR if has_anchor else TARGET] = targets.thing_at(room, place, code)
    if wants_twins and code != EMPTY:
        subgoal[DIRECTION], subgoal[PLACE] = NEAREST, place
        if not _draw_farther_twins(cells, agent, room, place, random):
            return False
        near = rooms.reach(cells, room, start)
    elif chance(
        random, 90 if not can_search else 60 if grid.is_door(code) or _has_twin(cells, room, place) else 35
    ):
        first = below(random, 4)
        for heading in range(first, first + 4):
            if targets.lies_toward(room, start, place, heading & 3):
                subgoal[DIRECTION] = heading & 3
    if wants_twins or not can_search:
        detour = rooms.steps_to(cells, room, start, place) - rooms.distance(room, start, place)
        if not 0 <= detour <= (0 if wants_twins else 4 if material == LAVA else 2):
            return False
    if subgoal[DIRECTION] != NEAREST and not rooms.is_inside(room, start):
        _turn_in_doorway(agent, room, subgoal, place, can_search, random)
    may_unlock = skill[rules.TRIES_LOCK] > 0 and LOCKED_DOOR <= code < OPEN_DOOR
    if may_unlock and vary[HANDS] and chance(random, 70):
        agent[CARRIED] = KEY + code - LOCKED_DOOR
    if has_anchor:
        return _draw_load(cells, agent, room, subgoal, skill, near, random)
    if skill[EVENT] == EventType.PUT_DOWN:
        cells[place] = EMPTY
        has_room = rooms.has_safe_drop(cells, room, start, place)
        cells[place] = code
        if not has_room or agent[CARRIED] == code:
            return False
    return not (is_loaded and skill[rules.FREES_HANDS] > 0) or rooms.has_safe_drop(cells, room, start, NONE)


@kernel
def _turn_in_doorway(
    agent: Ints, room: Room, subgoal: Ints, place: int, can_search: bool, random: Rng
) -> None:
    """Sometimes turn the agent away from the room, and give a side that points into it."""
    start, inward = agent[POSITION], agent[HEADING]
    is_close = can_search or rooms.distance(room, start, place) <= CLOSE_BY
    if is_close and targets.lies_toward(room, start, place, inward) and chance(random, 45):
        turns = 2 if chance(random, 60) else 1 + 2 * below(random, 2)
        subgoal[DIRECTION], agent[HEADING] = inward, inward + turns & 3


@kernel
def _draw_direction(
    cells: Bytes, agent: Ints, room: Room, subgoal: Ints, event: int, has_doors: bool, random: Rng
) -> bool:
    subgoal[DIRECTION] = heading = below(random, 4)
    ahead = agent[POSITION] + toward(heading, room[3])
    if event == EventType.PUT_THERE:
        subgoal[TARGET], subgoal[ANCHOR] = agent[CARRIED] - KEY, targets.FLOOR
        return bool(cells[ahead] == EMPTY)
    # Most other verbs teach SEN to keep out of doorways.
    door = agent[POSITION] + (1 + below(random, 3)) * toward(heading, room[3])
    if has_doors and cells[door] == EMPTY and chance(random, 20):
        cells[door], aside = OPEN_DOOR + below(random, 6), toward(heading + 1 & 3, room[3])
        if chance(random, 70):
            cells[door + aside] = cells[door - aside] = GREY_WALL
    if event == EventType.BLOCKED:
        subgoal[TARGET] = targets.FLOOR
        return grid.is_free(cells[ahead]) or (heading != agent[HEADING] and chance(random, 60))
    subgoal[TARGET] = targets.CORRIDOR
    # A corridor that leads back to where it began has no end.
    here, length = agent[POSITION], 0
    while heading != NONE and grid.is_free(cells[here + toward(heading, room[3])]) and length < 30:
        here, length = here + toward(heading, room[3]), length + 1
        heading = targets.way_on(cells, room[3], here, heading)
    return 0 < length < 30 and chance(random, 15 * length)


@kernel
def _keep_close(agent: Ints, room: Room, near: Ints, radius: int) -> None:
    """Leave marked only the cells in view, and those within `radius` of the agent."""
    corner, width, height, stride = room
    start, heading, sight = agent[POSITION], agent[HEADING], agent[SIGHT]
    for y in range(height):
        for x in range(width):
            ahead = rooms.offset(room, start, corner + y * stride + x, heading)
            aside = abs(rooms.offset(room, start, corner + y * stride + x, heading + 1 & 3))
            if not ((0 <= ahead < sight and aside <= sight // 2) or abs(ahead) + aside <= radius):
                near[y] &= ~(1 << x)


@kernel
def _draw_farther_twins(cells: Bytes, agent: Ints, room: Room, place: int, random: Rng) -> bool:
    """Add twins beyond `place`, and return whether it is the nearest. What the agent faces wins a tie."""
    corner, width, height, stride = room
    start, code = agent[POSITION], cells[place]
    least = rooms.distance(room, start, place) + (place != start + toward(agent[HEADING], stride))
    for y in range(height):
        for other in range(corner + y * stride, corner + y * stride + width):
            excess = rooms.distance(room, start, other) - least
            if other in (place, start):
                continue
            if excess < 0 and targets.thing_in(cells[other]) == targets.thing_in(code):
                return False
            if excess >= 0 and grid.is_door(code) and grid.is_door(cells[other]):
                cells[other] = CLOSED_DOOR + (cells[other] - CLOSED_DOOR) // 6 * 6 + (code - CLOSED_DOOR) % 6
            elif 0 <= excess < 3 and cells[other] == EMPTY and not grid.is_door(code) and chance(random, 15):
                cells[other] = code
    return True


@kernel
def _can_roam(cells: Bytes, room: Room, near: Ints) -> bool:
    _, width, height, _ = room
    shut_off = 0
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            shut_off += not near[y] >> x & 1
    return shut_off <= 1


@kernel
def _has_twin(cells: Bytes, room: Room, place: int) -> bool:
    return bool(np.count_nonzero(cells[room[0] : room[0] + room[2] * room[3]] == cells[place]) > 1)


@kernel
def _draw_place(cells: Bytes, room: Room, near: Ints, kinds: int, event: int, start: int, random: Rng) -> int:
    """Draw a thing in reach, of `kinds`, that `event` can happen to. Twins and goal squares count more."""
    corner, width, height, stride = room
    chosen, total = NONE, 0
    for y in range(height):
        for x in range(width):
            place = corner + y * stride + x
            code = cells[place]
            thing = targets.thing_at(room, place, code)
            # The door underfoot is not in view, so it is never the target.
            if thing == NONE or code == GREY_GOAL or place == start or not near[y] >> x & 1:
                continue
            is_open = grid.is_door(code) and code >= OPEN_DOOR
            suits = kinds >> thing // 6 & 1 > 0 and event != (
                EventType.OPENED if is_open else EventType.CLOSED
            )
            weight = suits * (4 if code >= GOAL else 2 if _has_twin(cells, room, place) else 1)
            total += weight
            if below(random, total) < weight:
                chosen = place
    return chosen


@kernel
def _draw_load(
    cells: Bytes, agent: Ints, room: Room, subgoal: Ints, skill: Ints, near: Ints, random: Rng
) -> bool:
    """Choose the object to put, which is mostly in hand already. Return whether it can be put there."""
    if rules.allows(skill, EventType.PICKED_UP.value) and chance(random, 12 if skill[HOLDS_TARGET] else 100):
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
