"""The maps of a batch of episodes, as arrays of tile codes that compiled loops keep up to date.

A map wraps around at its edges, so it needs no centering. Each grows, in width or in height, before it
could overlap itself.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import (
    AGENT_X,
    AGENT_Y,
    EMPTY,
    GOAL,
    HANDS,
    LOCKED_DOOR,
    OPEN_DOOR,
    VIEW,
    Bytes,
)
from lcn_sen.observation.views import CLEAR
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import COLORS, OBJECTS, THINGS, Action
from lcn_sen.world.cells import BARRIERS, BOXES, DOORS, FREE, OPEN, PORTABLE, ROW, STEPS, Pose

Ints: TypeAlias = NDArray[np.int64]
Size: TypeAlias = tuple[int, int]
"""A map's width and height. Each is a power of two."""

FIRST_SIDE, LARGEST_SIDE = 32, 1024
"""A map that outgrows the largest is begun again."""

# An agent's fields. SEEN counts the cells written so far, and SIGHT is the side of its view. UNREST counts
# down the steps since something last moved by itself. A report is the row, the span of its changes, and the
# fields before WEST.
CELL, HEADING, FLAGS, CARRIED, LAST_FLOOR, SEEN, SIGHT, UNREST, WEST, EAST, NORTH, SOUTH = range(12)
WIDTH, HEIGHT, _FIELDS = range(12, 15)
RESTLESS_STEPS = 20
"""For so many steps, what has moved by itself is expected to move again."""
REPORTED = WEST
# What a step brought. REPLACED: the level took another action than the one told. REBUILT: a wall or door
# changed. LOST: the map was begun again.
MOVED, REBUILT, REPLACED, LOST, LEFT_DOORWAY, CROSSED, PICKED, DROPPED, TOGGLED, REFUSED, UNPACKED = (
    1 << bit for bit in range(11)
)

TARGETS = {
    **{code: OBJECTS[code - PORTABLE.start] for code in PORTABLE},
    **{code: OBJECTS[len(PORTABLE) + (code - DOORS.start) % len(COLORS)] for code in DOORS},
    **{GOAL + index: THINGS[len(OBJECTS) + index] for index in range(len(COLORS))},
}
"""The thing that each tile code shows."""

_CODES = np.arange(tiles.TILE_COUNT)
IS_DOOR, IS_PORTABLE, IS_THING = (np.isin(_CODES, list(codes)) for codes in (DOORS, PORTABLE, TARGETS))
IS_BARRIER = np.isin(_CODES, list(BARRIERS))
IS_FREE = np.isin(_CODES, list(FREE))
_IS_WALKABLE = np.isin(_CODES, [EMPTY, tiles.LAVA, *OPEN, *range(tiles.FLOOR, HANDS)])
_FIXTURES = np.where(IS_PORTABLE, EMPTY, np.where(IS_DOOR, DOORS.start + (_CODES - DOORS.start) % 6, _CODES))
"""What stays of a cell when objects move and doors open."""
_OFFSETS = np.array(
    [
        [[(AGENT_Y - y) * ahead + (x - AGENT_X) * aside for y in range(VIEW)] for x in range(VIEW)]
        for ahead, aside in zip(STEPS, (*STEPS[1:], STEPS[0]), strict=True)
    ]
)
_LEFT, _RIGHT, _FORWARD, _TOGGLE = map(int, (Action.LEFT, Action.RIGHT, Action.FORWARD, Action.TOGGLE))
_STAY = int(Action.DONE)
_IS_BOX = np.isin(_CODES, list(BOXES))
_FIXTURE_CONFLICT = 64
"""The weight of a wall or door out of place. It exceeds that of all objects, which can move by themselves."""
_NEW_AGENT = np.zeros(_FIELDS, np.int64)
_NEW_AGENT[[SIGHT, WIDTH, HEIGHT]] = VIEW, FIRST_SIDE, FIRST_SIDE


class GridMaps:
    def __init__(self, count: int) -> None:
        self.sizes: list[Size] = [(FIRST_SIDE, FIRST_SIDE)] * count
        self.codes = np.zeros((count, FIRST_SIDE**2), np.uint8)
        self._agents = np.zeros((count, _FIELDS), np.int64)
        self.scratch = np.empty((2, FIRST_SIDE**2), np.int32)
        """For a search over one map. The next search overwrites it."""
        self._reports = np.empty((count, REPORTED + 3), np.int64)
        self._changes = np.empty(2 * count * VIEW * VIEW, np.int64)
        self.clear(np.arange(count))

    def clear(self, rows: Ints) -> None:
        """Empty those rows' maps, for new episodes."""
        self.codes[rows], self._agents[rows] = tiles.UNSEEN, _NEW_AGENT
        self.codes[rows, 0] = EMPTY
        for row in rows.tolist():
            self.sizes[row] = FIRST_SIDE, FIRST_SIDE

    def pose(self, row: int) -> Pose:
        """As of the last step, reported or not."""
        return Pose(self._agents.item(row, CELL), self._agents.item(row, HEADING))

    def advance(
        self, rows: Ints, actions: Ints, views: Bytes, due: NDArray[np.bool_], is_direct: NDArray[np.bool_]
    ) -> tuple[list[list[int]], list[int]]:
        """Take in each row's action and the view after it. The arguments after `rows` cover all rows.

        Return a report for each row that is `due` or where something happened, and the changes that the
        reports refer to: cells whose things changed, each followed by its new code. Facing a thing counts
        as something, unless the row `is_direct`.
        """
        outputs = self._reports, self._changes
        reported, changed, area = _advance(
            self.codes, self._agents, rows, actions, views, due, is_direct, *outputs
        )
        if area > self.codes.shape[1]:
            self.codes = np.pad(self.codes, [(0, 0), (0, area - self.codes.shape[1])])
            self.scratch = np.empty((2, area), np.int32)
        if area:
            for row, width, height in _grow(self.codes, self._agents):
                self.sizes[row] = width, height
        return self._reports[:reported].tolist(), self._changes[:changed].tolist()

    def index(self, row: int, cell: int) -> int:
        """`index_of`, for Python."""
        y, (width, height) = (cell + ROW // 2) // ROW, self.sizes[row]
        return (y & height - 1) * width + (cell - y * ROW & width - 1)


@kernel
def coordinates(cell: int) -> tuple[int, int]:
    y = (cell + ROW // 2) // ROW
    return cell - y * ROW, y


@kernel
def index_of(cell: int, size: Size) -> int:
    x, y = coordinates(cell)
    return (y & size[1] - 1) * size[0] + (x & size[0] - 1)


@kernel
def flood(
    maps: Bytes, row: int, size: Size, start: int, past_objects: bool
) -> tuple[list[int], list[int], bool]:
    """The floor joined to `start`, its doors each followed by its heading, and whether all was seen.

    Goal squares count as objects.
    """
    codes, floor, doors, is_whole = maps[row], [start], [0][:0], True
    is_met = np.zeros(len(codes), np.bool_)
    is_met[index_of(start, size)] = True
    for here in floor:
        for heading in range(4):
            there = here + STEPS[heading]
            index = index_of(there, size)
            code = codes[index]
            if code == tiles.UNSEEN:
                is_whole = False
            elif IS_DOOR[code]:
                doors.extend((there, heading))
            elif not (is_met[index] or IS_BARRIER[code]) and (past_objects or not IS_THING[code]):
                is_met[index] = True
                floor.append(there)
    return floor, doors, is_whole


@kernel
def survey_room(maps: Bytes, row: int, size: Size, start: int) -> tuple[list[int], list[int], bool, int]:
    """`flood` past objects, and the floor's longer side if it is a rectangle with no barrier, or else 0."""
    floor, doors, is_whole = flood(maps, row, size, start, True)
    west, north = east, south = coordinates(start)
    for cell in floor:
        x, y = coordinates(cell)
        west, east, north, south = min(west, x), max(east, x), min(north, y), max(south, y)
    for y in range(north, south + 1):
        for x in range(west, east + 1):
            code = maps[row, index_of(y * ROW + x, size)]
            if IS_BARRIER[code] or IS_DOOR[code]:
                return floor, doors, is_whole, 0
    return floor, doors, is_whole, 1 + max(east - west, south - north)


@kernel
def _advance(
    maps: Bytes,
    agents: Ints,
    rows: Ints,
    actions: Ints,
    views: Bytes,
    due: NDArray[np.bool_],
    is_direct: NDArray[np.bool_],
    reports: Ints,
    changes: Ints,
) -> tuple[int, int, int]:
    """Return how much of `reports` and `changes` is filled, and the largest area to which a map must grow."""
    reported = changed = area = 0
    for row in rows:
        codes, agent, view, earlier = maps[row], agents[row], views[row], changed
        size = agent[WIDTH], agent[HEIGHT]
        action, conflicts = _likeliest_action(codes, size, agent, view, actions[row])
        agent[FLAGS] = REPLACED * (action != actions[row])
        _move(codes, size, agent, view, action)
        if conflicts >= 2 * _FIXTURE_CONFLICT or max(_span(agent)) > LARGEST_SIDE:
            _forget(codes, size, agent)
        agent[UNREST] = RESTLESS_STEPS if 0 < conflicts < _FIXTURE_CONFLICT else max(0, agent[UNREST] - 1)
        agent[SIGHT] = min(agent[SIGHT], _sight(view))
        changed = _write(codes, size, agent, view, changes, changed)
        is_on_thing = IS_THING[codes[index_of(agent[CELL], size)]]
        is_at_thing = IS_THING[view[AGENT_X, AGENT_Y - 1]] and (is_on_thing or not is_direct[row])
        is_on_square = codes[index_of(agent[CELL], size)] >= GOAL
        if due[row] or changed > earlier or agent[FLAGS] > MOVED or is_at_thing or is_on_square:
            reports[reported, 0], reports[reported, 1], reports[reported, 2] = row, earlier, changed
            for field in range(REPORTED):
                reports[reported, 3 + field] = agent[field]
            reported += 1
        width, height = _size_needed(agent)
        area = max(area, width * height * ((width, height) != size))
    return reported, changed, area


@kernel
def _likeliest_action(codes: Bytes, size: Size, agent: Ints, view: Bytes, told: int) -> tuple[int, int]:
    """The action that best explains the view, which is `told` unless noise replaced it, and its conflicts."""
    is_blocked = not _IS_WALKABLE[codes[index_of(agent[CELL] + STEPS[agent[HEADING]], size)]]
    expected = _STAY if told > _FORWARD or (told == _FORWARD and is_blocked) else told
    best, (fewest, most) = told, _compare(codes, size, agent, view, expected)
    misfit = fewest
    for action in (_STAY, _LEFT, _RIGHT, _FORWARD):
        if misfit and action != expected and not (action == _FORWARD and is_blocked):
            conflicts, agreements = _compare(codes, size, agent, view, action)
            is_better = conflicts < fewest or (conflicts == fewest < misfit and agreements > most)
            # Objects out of place may have moved, unless another action puts them all back.
            explains_objects = conflicts == 0 and agreements > most and not agent[UNREST]
            if is_better and (
                explains_objects
                or fewest // _FIXTURE_CONFLICT > conflicts // _FIXTURE_CONFLICT
                or best != told
            ):
                best, fewest, most = action, conflicts, agreements
    return best, fewest


@kernel
def _compare(codes: Bytes, size: Size, agent: Ints, view: Bytes, action: int) -> tuple[int, int]:
    """How far the view conflicts with the map, and agrees with it, from where the action would lead."""
    heading = (agent[HEADING] + (action == _RIGHT) - (action == _LEFT)) & 3
    cell = agent[CELL] + STEPS[heading] * (action == _FORWARD)
    conflicts, agreements = int(action != _STAY and view[AGENT_X, AGENT_Y] != agent[CARRIED]), 0
    for x in range(VIEW):
        for y in range(VIEW):
            code, offset = view[x, y], _OFFSETS[heading, x, y]
            known = codes[index_of(cell + offset, size)] if code and offset else 0
            if known and known == code:
                # Bare floor agrees with too much to tell anything.
                agreements += 1 if code == EMPTY else _FIXTURE_CONFLICT
            elif known and _FIXTURES[known] != _FIXTURES[code]:
                conflicts += _FIXTURE_CONFLICT
            elif known:
                # An agent that stays may have handled what lies ahead.
                conflicts += action != _STAY or offset != STEPS[heading]
    return conflicts, agreements


@kernel
def _move(codes: Bytes, size: Size, agent: Ints, view: Bytes, action: int) -> None:
    ahead, hands = agent[CELL] + STEPS[agent[HEADING]], view[AGENT_X, AGENT_Y]
    before, after = codes[index_of(ahead, size)], view[AGENT_X, AGENT_Y - 1]
    if action in (_LEFT, _RIGHT):
        agent[HEADING] = (agent[HEADING] + (1 if action == _RIGHT else -1)) & 3
        agent[FLAGS] |= MOVED
    elif action == _FORWARD and _IS_WALKABLE[before]:
        if IS_DOOR[codes[index_of(agent[CELL], size)]]:
            agent[FLAGS] |= LEFT_DOORWAY | CROSSED * (ahead != agent[LAST_FLOOR])
        agent[CELL], agent[LAST_FLOOR] = ahead, agent[LAST_FLOOR] if IS_DOOR[before] else ahead
        agent[FLAGS] |= MOVED
    elif IS_PORTABLE[before] and agent[CARRIED] == HANDS < hands:
        agent[FLAGS] |= PICKED
    elif before == EMPTY and IS_PORTABLE[after] and hands == HANDS < agent[CARRIED]:
        agent[FLAGS] |= DROPPED
    elif _IS_BOX[before] and before != after and not agent[UNREST]:
        agent[FLAGS] |= UNPACKED
    elif IS_DOOR[before] and before != after and _FIXTURES[before] == _FIXTURES[after]:
        agent[FLAGS] |= TOGGLED
    elif action == _TOGGLE and LOCKED_DOOR <= after == before < OPEN_DOOR:
        agent[FLAGS] |= REFUSED
    agent[CARRIED] = hands


@kernel
def _write(codes: Bytes, size: Size, agent: Ints, view: Bytes, changes: Ints, changed: int) -> int:
    for x in range(VIEW):
        for y in range(VIEW):
            code, offset = view[x, y], _OFFSETS[agent[HEADING], x, y]
            cell = agent[CELL] + offset
            known = codes[index_of(cell, size)]
            if code and offset and known != code:
                codes[index_of(cell, size)] = code
                _include(agent, cell)
                agent[SEEN] += not known
                agent[FLAGS] |= REBUILT * (known != 0 and _FIXTURES[known] != _FIXTURES[code])
                if IS_THING[known] or IS_THING[code]:
                    changes[changed], changes[changed + 1] = cell, code
                    changed += 2
    return changed


@kernel
def _sight(view: Bytes) -> int:
    """The side of the level's view. A small one shows as an unseen cell behind one that hides nothing."""
    for reach in range(1, AGENT_X):
        for x, y in ((-reach, 0), (reach, 0), (0, 2 * reach)):
            last, beyond = (
                view[AGENT_X + x, AGENT_Y - y],
                view[AGENT_X + x + np.sign(x), AGENT_Y - y - np.sign(y)],
            )
            if last and not beyond and CLEAR[last]:
                return 2 * reach + 1
    return VIEW


@kernel
def _forget(codes: Bytes, size: Size, agent: Ints) -> None:
    codes[:] = tiles.UNSEEN
    codes[index_of(agent[CELL], size)] = EMPTY
    agent[WEST], agent[NORTH] = agent[EAST], agent[SOUTH] = coordinates(agent[CELL])
    agent[FLAGS], agent[LAST_FLOOR] = REPLACED | LOST | REBUILT, agent[CELL]


@kernel
def _include(agent: Ints, cell: int) -> None:
    x, y = coordinates(cell)
    agent[WEST], agent[EAST] = min(agent[WEST], x), max(agent[EAST], x)
    agent[NORTH], agent[SOUTH] = min(agent[NORTH], y), max(agent[SOUTH], y)


@kernel
def _span(agent: Ints) -> Size:
    """The width and height that the map needs for one more view and a rim of unseen cells."""
    return agent[EAST] - agent[WEST] + VIEW + 4, agent[SOUTH] - agent[NORTH] + VIEW + 4


@kernel
def _size_needed(agent: Ints) -> Size:
    wide, high = _span(agent)
    width, height = agent[WIDTH] << (wide > agent[WIDTH]), agent[HEIGHT] << (high > agent[HEIGHT])
    return min(width, LARGEST_SIDE), min(height, LARGEST_SIDE)


@kernel
def _grow(maps: Bytes, agents: Ints) -> list[tuple[int, int, int]]:
    """Return the row, width and height of each map that grew."""
    grown = [(0, 0, 0)][:0]
    for row, agent in enumerate(agents):
        size, larger = (agent[WIDTH], agent[HEIGHT]), _size_needed(agent)
        if larger != size:
            before = maps[row].copy()
            maps[row] = tiles.UNSEEN
            for y in range(agent[NORTH], agent[SOUTH] + 1):
                for cell in range(y * ROW + agent[WEST], y * ROW + agent[EAST] + 1):
                    maps[row, index_of(cell, larger)] = before[index_of(cell, size)]
            agent[WIDTH], agent[HEIGHT] = larger
            grown.append((row, larger[0], larger[1]))
    return grown
