"""Works out where an action has left the agent, by comparing its view with its map."""

from typing import NamedTuple

from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, EMPTY, GREY_WALL, VIEW, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import Action
from lcn_sen.world.agent_fields import (
    CARRIED,
    CELL,
    EAST,
    HEADING,
    NORTH,
    SHOWN_CELL,
    SHOWN_TURNS,
    SOUTH,
    UNREST,
    WEST,
)
from lcn_sen.world.cells import ROW, STEPS
from lcn_sen.world.grid_map import FIXTURES, IS_BARRIER, IS_LOOSE, IS_THING, OFFSETS, Ints, Size, index_of
from lcn_sen.world.legend import Numbers
from lcn_sen.world.motion import IS_WALKABLE, JUMP, KINDS, LONGEST_SLIDE, landing

LEFT, RIGHT, FORWARD, STAY = map(int, (Action.LEFT, Action.RIGHT, Action.FORWARD, Action.DONE))
FIXTURE = 64
"""The weight of a wall or door out of place. It exceeds that of all objects, which can move by themselves."""
AGREEMENTS_PER_CONFLICT = 4
"""With so much of a view in place, what is out of place has changed, and the agent is where it expected."""
MANY_OBJECTS = 3
"""So many tiles out of place do not change at once, if another pose puts them all back."""


class Fit(NamedTuple):
    """How well the view fits the map, supposing that an action has led to a cell."""

    action: int
    cell: int
    conflicts: int
    agreements: int
    things: int
    """How many of the agreements are things, which tell one room from another as walls do not."""
    new_walls: int
    """Levels open their walls far more often than they build any."""


@kernel
def locate(
    codes: Bytes,
    known: Numbers,
    roles: Bytes,
    motions: Bytes,
    size: Size,
    agent: Ints,
    view: Numbers,
    told: int,
) -> tuple[Fit, bool]:
    """Return the best fit, and whether the agent is lost. The action is `told` unless noise replaced it."""
    here, ahead = agent[CELL], agent[CELL] + STEPS[agent[HEADING]]
    tile = known[index_of(ahead, size)]
    # Inside what is opaque nothing shows. A step that leads out brings a view.
    is_blocked = not IS_WALKABLE[roles[tile]] if tile else not view[AGENT_X, AGENT_Y - 1]
    end = landing(codes, known, motions, size, ahead, agent[HEADING])
    if told == FORWARD and tile > EMPTY:
        is_blocked = _is_blocked(known, roles, size, agent, view, end, is_blocked)
        if motions[tile] & KINDS == JUMP:
            is_blocked &= view[AGENT_X, AGENT_Y - 1] == tile
    is_stepping = told == FORWARD and not is_blocked
    best = expected = _fit(known, roles, size, agent, view, told, end if is_stepping else here)
    if is_stepping and motions[tile] & KINDS == JUMP and (expected.conflicts or not expected.things):
        return _found_anywhere(codes, known, roles, size, agent, view, expected)
    if not expected.conflicts:
        return expected, False
    for action in (STAY, LEFT, RIGHT, FORWARD):
        if action != told and not (action == FORWARD and is_blocked):
            other = _fit(known, roles, size, agent, view, action, end if action == FORWARD else here)
            # A tile that has just been entered is a likelier cause than noise.
            if _explains(other, best, expected, agent) and not (
                is_stepping and IS_LOOSE[roles[tile]] and other.conflicts
            ):
                best = other
    is_on_strip = False
    for steps in range(LONGEST_SLIDE * (told == FORWARD)):
        cell = ahead + steps * STEPS[agent[HEADING]]
        code = codes[index_of(cell, size)]
        if IS_BARRIER[code] or not (code or ((motions[tile] & KINDS or is_on_strip) and best.conflicts)):
            break
        # A strip of one tile may go on beyond the map.
        is_on_strip = steps > 0 and known[index_of(cell, size)] == tile > EMPTY if code else is_on_strip
        other = _fit(known, roles, size, agent, view, told, cell)
        if is_on_strip and other.conflicts < min(2, best.conflicts + (best.action != told)):
            # The one conflict may be a cell that the agent has slid over unseen.
            best = other
        is_better = tile > EMPTY and expected.conflicts >= MANY_OBJECTS and best.conflicts > 0
        # On bare floor, objects out of place have more likely moved.
        is_telling = tile > EMPTY or expected.conflicts >= FIXTURE
        if is_telling and not other.conflicts and (is_better or _explains(other, best, expected, agent)):
            best = other
    is_changed = best.conflicts // FIXTURE * AGREEMENTS_PER_CONFLICT <= best.agreements // FIXTURE
    is_changed &= best.new_walls < 2
    if best.conflicts < 2 * FIXTURE or (is_changed and not is_stepping):
        return best, False
    found, is_lost = _found_anywhere(codes, known, roles, size, agent, view, expected)
    return (best, False) if is_lost and is_changed and best.things else (found, is_lost)


@kernel
def as_shown(known: Numbers, roles: Bytes, size: Size, agent: Ints, view: Numbers, told: int) -> Fit:
    """The fit of the move that two whole grids show. A step that also turns the agent counts as a step."""
    cell, turns = agent[SHOWN_CELL], agent[SHOWN_TURNS]
    if cell != agent[CELL] or turns == 2:
        agent[HEADING], action = agent[HEADING] + turns & 3, max(told, FORWARD)
    else:
        action = RIGHT if turns == 1 else LEFT if turns else STAY if told < FORWARD else told
    has_stepped = cell == agent[CELL] + STEPS[agent[HEADING]]
    return _fit(known, roles, size, agent, view, FORWARD if has_stepped else action, cell)


@kernel
def _is_blocked(
    known: Numbers, roles: Bytes, size: Size, agent: Ints, view: Numbers, end: int, should_be: bool
) -> bool:
    """Whether what lay ahead has stopped a step, as the view shows."""
    staying = _fit(known, roles, size, agent, view, FORWARD, agent[CELL]).conflicts
    going = _fit(known, roles, size, agent, view, FORWARD, end).conflicts
    if not IS_LOOSE[roles[known[index_of(agent[CELL] + STEPS[agent[HEADING]], size)]]]:
        return should_be and not going < FIXTURE <= staying
    if not should_be:
        return bool(staying < going and staying < FIXTURE)
    # Objects out of place may have moved.
    return not (
        staying // FIXTURE > going // FIXTURE or (going < staying and not agent[UNREST] and going <= 1)
    )


@kernel
def _explains(other: Fit, best: Fit, expected: Fit, agent: Ints) -> bool:
    """Whether to prefer `other`. Objects out of place may have moved, unless it puts them all back."""
    is_better = other.conflicts < best.conflicts or (
        other.conflicts == best.conflicts < expected.conflicts and other.agreements > best.agreements
    )
    explains_objects = not other.conflicts and other.agreements > best.agreements and not agent[UNREST]
    return is_better and (
        explains_objects
        or best.conflicts // FIXTURE > other.conflicts // FIXTURE
        or best.conflicts < expected.conflicts
    )


@kernel
def _found_anywhere(
    codes: Bytes, known: Numbers, roles: Bytes, size: Size, agent: Ints, view: Numbers, expected: Fit
) -> tuple[Fit, bool]:
    """Look for the view on the whole map. Rooms look alike, so far away only a thing in place will do."""
    best, most = expected, 0
    for y in range(agent[NORTH], agent[SOUTH] + 1):
        for cell in range(y * ROW + agent[WEST], y * ROW + agent[EAST] + 1):
            code = codes[index_of(cell, size)]
            if code and IS_WALKABLE[code] and cell != expected.cell:
                other = _fit(known, roles, size, agent, view, expected.action, cell)
                is_known = other.things > other.conflicts or (
                    cell - expected.cell in STEPS and not other.conflicts
                )
                if is_known and other.conflicts <= 1 and other.agreements > most:
                    best, most = other, other.agreements
    return best, not most


@kernel
def _fit(known: Numbers, roles: Bytes, size: Size, agent: Ints, view: Numbers, action: int, cell: int) -> Fit:
    heading = heading_after(agent, action)
    stays = cell == agent[CELL] and heading == agent[HEADING]
    conflicts = int(not stays and view[AGENT_X, AGENT_Y] != agent[CARRIED])
    agreements = things = walls = 0
    for x in range(VIEW):
        for y in range(VIEW):
            tile, offset = view[x, y], OFFSETS[heading, x, y]
            before = known[index_of(cell + offset, size)] if tile and offset else 0
            if before and before == tile:
                # Bare floor agrees with too much to tell anything.
                agreements += 1 if tile == EMPTY else FIXTURE
                things += IS_THING[roles[tile]]
            elif before and FIXTURES[roles[before]] != FIXTURES[roles[tile]]:
                conflicts, walls = conflicts + FIXTURE, walls + (tile == GREY_WALL)
            elif before:
                # An agent that stays may have handled what lies ahead.
                conflicts += not stays or offset != STEPS[heading]
    return Fit(int(action), int(cell), int(conflicts), int(agreements), int(things), int(walls))


@kernel
def heading_after(agent: Ints, action: int) -> int:
    return int(agent[HEADING] + (action == RIGHT) - (action == LEFT)) & 3
