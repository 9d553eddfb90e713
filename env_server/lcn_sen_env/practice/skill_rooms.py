"""Element randomization for every skill: draw a room, and then something that can be done in it.

To the paper's levels these add closets, corridors and halls, terrain, gaps, twin doors, blocked ways and goal
squares.
"""

import numpy as np

from lcn_sen.observation.tiles import (
    CLOSED_DOOR,
    EMPTY,
    GOAL,
    GREY_WALL,
    KEY,
    LAVA,
    OPEN_DOOR,
    PORTABLE_COUNT,
    Bytes,
)
from lcn_sen.runtime.jit import kernel
from lcn_sen.skills import EventType
from lcn_sen_env.practice import rules, targets, terrain
from lcn_sen_env.practice.one_room_levels import (
    BEYOND,
    DISTRACTORS,
    DOORS,
    GREAT_HALL,
    HALL,
    MAX_OBJECTS,
    MAX_SIZE,
    POSITIONS,
    RIM,
    SIZE,
    TERRAIN,
    USUAL_SIZE,
    draw_next_room,
    middle_room,
)
from lcn_sen_env.practice.rules import EVENT, IN_ROOM, IS_DIRECTED
from lcn_sen_env.practice.subgoal_sampling import draw_subgoal
from lcn_sen_env.practice.targets import ANCHOR, DIRECTION, NONE, START, TARGET
from lcn_sen_env.simulator import rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, MARGIN, POSITION, Flags, Ints, toward
from lcn_sen_env.simulator.rng import Rng, below, chance
from lcn_sen_env.simulator.rooms import Room

_DOOR_STATES = (0, 0, 1, 2, 2)
"""Closed, locked and open."""


@kernel
def draw_skill_level(
    cells: Bytes, agent: Ints, stride: int, subgoal: Ints, skill: Ints, vary: Flags, random: Rng
) -> Room:
    """Fill in all of `subgoal` but its verb, whose row of `RULES` is `skill`."""
    is_maze = skill[EVENT] == EventType.CORRIDOR_ENDED
    # Drawn once, or the rooms in which a subgoal is easy to find would crowd out the others.
    is_rough = is_maze or (vary[TERRAIN] and chance(random, skill[rules.ROUGH]))
    is_lava = chance(random, 15 if is_maze else 45)
    wants_twins = vary[DISTRACTORS] and chance(random, 12)
    for attempt in range(10_000):
        is_rough &= is_maze or attempt < 1000
        room = _draw_size(stride, is_rough or skill[IN_ROOM] == rules.GAPS, vary, random)
        cells[:] = GREY_WALL
        rooms.hollow(cells, room)
        material = EMPTY if not is_rough else LAVA if is_lava or not skill[rules.TARGETS] else GREY_WALL
        if is_rough:
            terrain.draw(cells, room, material, is_maze and chance(random, 85), random)
        places = random if vary[POSITIONS] else np.zeros(1, np.uint64)
        doors = _draw_doors(cells, room, skill, vary, random, places)
        if not rooms.empty_count(cells, room, NONE):
            continue
        _draw_agent(cells, agent, room, doors, skill, vary, places)
        _draw_objects(cells, agent, room, doors, skill, vary, random, places)
        subgoal[TARGET] = subgoal[ANCHOR] = subgoal[DIRECTION] = NONE
        subgoal[START] = agent[POSITION]
        if skill[IN_ROOM] == rules.GAPS or (skill[IS_DIRECTED] and chance(random, 50)):
            _open_gaps(cells, room, doors, vary[TERRAIN], random)
        if skill[IS_DIRECTED]:
            _draw_beyond(cells, agent, room, doors, subgoal, material, vary, random)
        if draw_subgoal(
            cells, agent, room, subgoal, skill, material, wants_twins and attempt < 100, vary, random
        ):
            if not skill[IS_DIRECTED]:
                _draw_beyond(cells, agent, room, doors, subgoal, material, vary, random)
            # Nothing can be put down on a colored tile.
            if vary[TERRAIN]:
                may_drop = (
                    agent[CARRIED] != EMPTY
                    or rules.allows(skill, EventType.PUT_DOWN.value)
                    or skill[rules.ANCHORS]
                )
                terrain.paint(cells, room, not may_drop, GOAL + subgoal[TARGET] - targets.FIRST_GOAL, random)
            return room
    raise RuntimeError("found no level for the verb")


@kernel
def _draw_size(stride: int, is_wide: bool, vary: Flags, random: Rng) -> Room:
    kind, has_space = below(random, 100), stride >= GREAT_HALL + 2 * (RIM + MARGIN)
    if not vary[SIZE]:
        width = height = USUAL_SIZE
    elif is_wide and chance(random, 55):
        width, height = 7 + below(random, 7), 7 + below(random, 7)
    elif kind < 4:
        width, height = 3, 3 + below(random, 2)
    elif kind < 16:
        width = height = USUAL_SIZE
    elif kind < 60:
        width = height = MAX_SIZE
    elif kind < 88:
        width, height = 3 + below(random, MAX_SIZE - 2), 4 + below(random, MAX_SIZE - 3)
    elif kind < 95 or not has_space:
        width = 4 + below(random, (MAX_SIZE if chance(random, 50) else HALL) - 3)
        height = MAX_SIZE + 1 + below(random, HALL - MAX_SIZE)
    else:
        width, height = 3 + below(random, GREAT_HALL - 2), HALL + 1 + below(random, GREAT_HALL - HALL)
    return middle_room(width, height, stride) if chance(random, 50) else middle_room(height, width, stride)


@kernel
def _draw_doors(
    cells: Bytes, room: Room, skill: Ints, vary: Flags, random: Rng, places: Rng
) -> list[tuple[int, int]]:
    """Return each door's wall and position. A long wall has room for several."""
    doors = [(0, 0)][:0]  # Empty, with a type that Numba can see.
    color, has_doors = below(random, 6), vary[DOORS] and chance(random, 85)
    for wall in range(4):
        length = rooms.wall_length(room, wall)
        stretches = 1 if length <= MAX_SIZE - 2 else (length + 1) // 4
        span = (length + 1) // stretches
        for stretch in range(stretches):
            is_needed = (
                skill[IN_ROOM] in (rules.DOORS_ONLY, rules.GAPS) and not vary[DOORS] and len(doors) == 0
            )
            if is_needed or (has_doors and chance(random, 60)):
                door = rooms.wall_cell(room, wall, stretch * span + below(places, span - 1))
                color = color if chance(random, 15) else below(random, 6)
                state = (
                    _DOOR_STATES[below(random, 5)] if vary[DOORS] else 2 * (skill[EVENT] == EventType.CLOSED)
                )
                cells[door] = CLOSED_DOOR + 6 * state + color
                cells[door - toward(wall, room[3])] = EMPTY
                doors.append((wall, door))
    return doors


@kernel
def _open_gaps(cells: Bytes, room: Room, doors: list[tuple[int, int]], has_lava: bool, random: Rng) -> None:
    """Turn most doors into gaps. The rest of such a wall may become lava."""
    for wall, door in doors:
        if chance(random, 75):
            cells[door], is_lava = EMPTY, has_lava and chance(random, 25)
            for index in range(rooms.wall_length(room, wall) * is_lava):
                place = rooms.wall_cell(room, wall, index)
                cells[place] = LAVA if cells[place] == GREY_WALL else cells[place]


@kernel
def _draw_agent(
    cells: Bytes, agent: Ints, room: Room, doors: list[tuple[int, int]], skill: Ints, vary: Flags, places: Rng
) -> None:
    agent[POSITION], agent[HEADING] = rooms.free_cell(cells, room, NONE, places), below(places, 4)
    if (
        vary[POSITIONS]
        and vary[DOORS]
        and len(doors) > 0
        and chance(places, 25 if skill[IS_DIRECTED] else 50)
    ):
        wall, door = doors[below(places, len(doors))]
        cells[door] = OPEN_DOOR + (cells[door] - CLOSED_DOOR) % 6
        is_in_doorway = chance(places, 50 if skill[IS_DIRECTED] or room[1] * room[2] <= 20 else 25)
        agent[POSITION] = door if is_in_doorway else door - toward(wall, room[3])
        # In a doorway only the heading tells which room is meant. A direction needs no room.
        agent[HEADING] = agent[HEADING] if skill[IS_DIRECTED] else (wall + 2) & 3


@kernel
def _draw_objects(
    cells: Bytes,
    agent: Ints,
    room: Room,
    doors: list[tuple[int, int]],
    skill: Ints,
    vary: Flags,
    random: Rng,
    places: Rng,
) -> None:
    floor = rooms.empty_count(cells, room, agent[POSITION])
    count = 1 if skill[IN_ROOM] & rules.PORTABLES else 0
    if vary[DISTRACTORS] and not (skill[IS_DIRECTED] and chance(random, 60)):
        count = max(count, below(random, min(MAX_OBJECTS + 1, (floor + 1) // 3) + 1))
    count = min(count, floor)
    thing = below(random, PORTABLE_COUNT)
    for _ in range(count):
        thing = thing if chance(random, 15) else below(random, PORTABLE_COUNT)
        cells[rooms.free_cell(cells, room, agent[POSITION], places)] = KEY + thing
    percent = 25 if skill[IN_ROOM] & rules.GOALS else 12
    if vary[DISTRACTORS] and floor > count + 2 and chance(random, percent):
        color = below(random, 6)
        for _ in range(1 + below(random, 3) * chance(random, 25)):
            color = color if chance(random, 50) else below(random, 6)
            cells[rooms.free_cell(cells, room, agent[POSITION], places)] = GOAL + color
    for _ in range(below(random, 4) * skill[IS_DIRECTED] * vary[DOORS] * chance(random, 30)):
        place = rooms.any_cell(room, random)
        if place != agent[POSITION] and cells[place] == EMPTY:
            cells[place] = CLOSED_DOOR + below(random, 18)
    for wall, door in doors:
        entry = door - toward(wall, room[3])
        percent = skill[rules.BLOCKED_AHEAD if door == agent[POSITION] else rules.BLOCKED]
        if vary[DISTRACTORS] and entry != agent[POSITION] and chance(random, percent):
            cells[entry] = KEY + below(random, PORTABLE_COUNT)


@kernel
def _draw_beyond(
    cells: Bytes,
    agent: Ints,
    room: Room,
    doors: list[tuple[int, int]],
    subgoal: Ints,
    material: int,
    vary: Flags,
    random: Rng,
) -> None:
    twin = max(0, subgoal[TARGET] if subgoal[ANCHOR] == NONE else subgoal[ANCHOR])
    for wall, door in doors:
        beyond = draw_next_room(cells, room, wall, door, twin, vary[BEYOND], random)
        if vary[BEYOND] and vary[TERRAIN] and chance(random, 5 if material == EMPTY else 50):
            terrain.draw(cells, beyond, LAVA if material == LAVA else GREY_WALL, False, random)
    for wall, door in doors:
        is_blocked = vary[BEYOND] and door != agent[POSITION] and cells[door] != EMPTY and chance(random, 8)
        obstacle = KEY + below(random, PORTABLE_COUNT)
        if vary[TERRAIN] and chance(random, 25):
            obstacle = GOAL + below(random, 6) if chance(random, 60) else LAVA
        cells[door + toward(wall, room[3])] = obstacle if is_blocked else EMPTY
