"""A one-room episode's subgoal, as compiled code holds it, and the cells that it refers to."""

from lcn_sen.jit import kernel
from lcn_sen.tiles import GOAL, Bytes
from lcn_sen.vocabulary import OBJECTS
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import Ints
from lcn_sen_env.simulator.rooms import Room

# A subgoal's fields. VERB is a place in `Verb`. TARGET and ANCHOR are things, or NONE. DIRECTION is the
# heading in which the last of them lies from START, or NONE.
VERB, TARGET, ANCHOR, DIRECTION, START, SUBGOAL_FIELDS = range(6)
NONE = -1
FIRST_GOAL = len(OBJECTS)


@kernel
def thing_in(code: int) -> int:
    """The place in `OBJECTS` of what a cell holds. Goal squares come after those."""
    return FIRST_GOAL + code - GOAL if GOAL <= code < GOAL + 6 else grid.object_index(code)


@kernel
def lies_toward(room: Room, start: int, position: int, heading: int) -> bool:
    """For a door, whether it is in that wall. For the rest, whether it is in that half-plane."""
    if not rooms.is_inside(room, position):
        return rooms.is_inside(room, position - grid.toward(heading, room[3]))
    start_y, start_x = divmod(start - room[0], room[3])
    y, x = divmod(position - room[0], room[3])
    return (y - start_y if heading & 1 else x - start_x) * (1 - (heading & 2)) > 0


@kernel
def is_meant(subgoal: Ints, field: int, room: Room, position: int, code: int) -> bool:
    """Whether `code` at `position` is the subgoal's TARGET or ANCHOR."""
    y, x = divmod(position - room[0], room[3])
    if thing_in(code) != subgoal[field] or not (0 <= x < room[1] and 0 <= y < room[2]):
        return False
    is_qualified = subgoal[DIRECTION] != NONE and (field == ANCHOR or subgoal[ANCHOR] == NONE)
    return not is_qualified or lies_toward(room, subgoal[START], position, subgoal[DIRECTION])


@kernel
def is_by_anchor(subgoal: Ints, room: Room, cells: Bytes, place: int) -> bool:
    for heading in range(4):
        neighbor = place + grid.toward(heading, room[3])
        if is_meant(subgoal, ANCHOR, room, neighbor, cells[neighbor]):
            return True
    return False
