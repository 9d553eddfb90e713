"""A one-room episode's subgoal, as compiled code holds it, and the cells that it refers to."""

from lcn_sen.observation.tiles import EMPTY, GOAL, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import COLORS, OBJECTS, PLACE_KINDS, Color, Kind
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import Ints
from lcn_sen_env.simulator.rooms import Room

# A subgoal's fields. VERB is a place in `Verb`. TARGET and ANCHOR are things, or NONE. DIRECTION is the
# heading in which the last of them lies from START, or NONE, or NEAREST for the one at PLACE.
VERB, TARGET, ANCHOR, DIRECTION, START, PLACE, SUBGOAL_FIELDS = range(7)
NONE, NEAREST = -1, 4
FIRST_GOAL = len(OBJECTS)
GAP, CORRIDOR, FLOOR = (
    list(Kind).index(kind) * len(COLORS) + COLORS.index(Color.GREY) for kind in PLACE_KINDS
)


@kernel
def thing_in(code: int) -> int:
    """The place in `OBJECTS` of what a cell holds. Goal squares come after those."""
    return FIRST_GOAL + code - GOAL if GOAL <= code < GOAL + 6 else grid.object_index(code)


@kernel
def thing_at(room: Room, position: int, code: int) -> int:
    """Like `thing_in`, but an empty cell in the room's wall is a gap."""
    return GAP if code == EMPTY and not rooms.is_inside(room, position) else thing_in(code)


@kernel
def lies_toward(room: Room, start: int, position: int, heading: int) -> bool:
    """For a door or a gap, whether it is in that wall. For the rest, whether it is in that half-plane."""
    if not rooms.is_inside(room, position):
        return rooms.is_inside(room, position - grid.toward(heading, room[3]))
    return rooms.offset(room, start, position, heading) > 0


@kernel
def is_meant(subgoal: Ints, field: int, room: Room, position: int, code: int) -> bool:
    """Whether `code` at `position` is the subgoal's TARGET or ANCHOR."""
    y, x = divmod(position - room[0], room[3])
    if thing_at(room, position, code) != subgoal[field] or not (0 <= x < room[1] and 0 <= y < room[2]):
        return False
    is_qualified = subgoal[DIRECTION] != NONE and (field == ANCHOR or subgoal[ANCHOR] == NONE)
    if is_qualified and subgoal[DIRECTION] == NEAREST:
        return bool(position == subgoal[PLACE])
    return not is_qualified or lies_toward(room, subgoal[START], position, subgoal[DIRECTION])


@kernel
def is_by_anchor(subgoal: Ints, room: Room, cells: Bytes, place: int) -> bool:
    for heading in range(4):
        neighbor = place + grid.toward(heading, room[3])
        if is_meant(subgoal, ANCHOR, room, neighbor, cells[neighbor]):
            return True
    return False


@kernel
def way_on(cells: Bytes, stride: int, position: int, heading: int) -> int:
    """The heading in which a corridor goes on from a cell, or NONE where it forks, ends or opens out."""
    found, count = NONE, 0
    for turned in (heading + 3 & 3, heading, heading + 1 & 3):
        if not grid.is_barrier(cells[position + grid.toward(turned, stride)]):
            found, count = turned, count + 1
    return found if count == 1 else NONE
