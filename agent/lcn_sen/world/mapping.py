"""The maps of a batch of episodes, as arrays that compiled loops keep up to date.

A map has two layers: the number of each cell's tile, and the code of its role, which searches go by.
Each map grows, in width or in height, before it could overlap itself.
"""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_TILES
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
from lcn_sen.vocabulary import Action
from lcn_sen.world import legend
from lcn_sen.world.cells import BOXES, OPEN, ROW, STEPS, WARY, Pose
from lcn_sen.world.grid_map import (
    CODES,
    FIXTURES,
    IS_DOOR,
    IS_LOOSE,
    IS_THING,
    OFFSETS,
    Ints,
    Size,
    coordinates,
    index_of,
)
from lcn_sen.world.legend import Legends, Numbers

FIRST_SIDE, LARGEST_SIDE = 32, 1024
"""A map that outgrows the largest is begun again."""

# An agent's fields. SEEN counts the cells written so far, and SIGHT is the side of its view. UNREST counts
# down the steps since something last moved by itself. A report is the row, the span of its changes, and the
# fields before WEST.
CELL, HEADING, FLAGS, CARRIED, LAST_FLOOR, SEEN, SIGHT, UNREST, ACTION, WEST, EAST, NORTH, SOUTH = range(13)
WIDTH, HEIGHT, _FIELDS = range(13, 16)
RESTLESS_STEPS = 20
"""For so many steps, what has moved by itself is expected to move again."""
REPORTED = WEST
# What a step brought. REPLACED: the level took another action than the one told. REBUILT: a wall or door
# changed. LOST: the map was begun again. TOUCHED: the action was aimed at a thing.
MOVED, REBUILT, REPLACED, LOST, LEFT_DOORWAY, CROSSED, PICKED, DROPPED, TOGGLED, REFUSED, UNPACKED = (
    1 << bit for bit in range(11)
)
TOUCHED = 2 * UNPACKED

_IS_WALKABLE = np.isin(CODES, [EMPTY, tiles.LAVA, *OPEN, *range(tiles.FLOOR, HANDS), *WARY])
_LEFT, _RIGHT, _FORWARD, _TOGGLE = map(int, (Action.LEFT, Action.RIGHT, Action.FORWARD, Action.TOGGLE))
_PICKUP, _STAY = int(Action.PICKUP), int(Action.DONE)
_IS_BOX = np.isin(CODES, list(BOXES))
_FIXTURE_CONFLICT = 64
"""The weight of a wall or door out of place. It exceeds that of all objects, which can move by themselves."""
_NEW_AGENT = np.zeros(_FIELDS, np.int64)
_NEW_AGENT[[SIGHT, WIDTH, HEIGHT, CARRIED]] = VIEW, FIRST_SIDE, FIRST_SIDE, EMPTY


class GridMaps:
    def __init__(self, count: int) -> None:
        self.sizes: list[Size] = [(FIRST_SIDE, FIRST_SIDE)] * count
        self.codes = np.zeros((count, FIRST_SIDE**2), np.uint8)
        self.tiles, self.legends = np.zeros(self.codes.shape, np.uint16), Legends.for_rows(count)
        self.agents = np.zeros((count, _FIELDS), np.int64)
        self.scratch = np.empty((2, FIRST_SIDE**2), np.int32)
        """For a search over one map. The next search overwrites it."""
        self._reports = np.empty((count, REPORTED + 3), np.int64)
        self._changes = np.empty(2 * count * VIEW * VIEW, np.int64)
        self.clear(np.arange(count))

    def clear(self, rows: Ints) -> None:
        """Empty those rows' maps, for new episodes."""
        self.codes[rows], self.tiles[rows], self.agents[rows] = tiles.UNSEEN, tiles.UNSEEN, _NEW_AGENT
        self.codes[rows, 0] = self.tiles[rows, 0] = EMPTY
        self.legends.clear(rows)
        for row in rows.tolist():
            self.sizes[row] = FIRST_SIDE, FIRST_SIDE

    def pose(self, row: int) -> Pose:
        """As of the last step, reported or not."""
        return Pose(self.agents.item(row, CELL), self.agents.item(row, HEADING))

    def advance(
        self, rows: Ints, actions: Ints, views: Bytes, due: NDArray[np.bool_], is_direct: NDArray[np.bool_]
    ) -> tuple[list[list[int]], list[int]]:
        """Take in each row's action and the view after it, as codes or symbols.

        The arguments after `rows` cover all rows. Return a report for each row that is `due` or where
        something happened, and the changes that the reports refer to: cells whose things changed, each
        followed by its new tile. Facing a thing counts as something, unless the row `is_direct`.
        """
        outputs = self._reports, self._changes
        reported, changed, area = _advance(
            self.codes, self.tiles, *self.legends, self.agents, rows, actions, views, due, is_direct, *outputs
        )
        if area < 0:
            most = MAX_TILES - tiles.ROLE_COUNT
            raise InputError(f"image: an episode may show at most {most} kinds of tile beside MiniGrid's own")
        if area > self.codes.shape[1]:
            padding = [(0, 0), (0, area - self.codes.shape[1])]
            self.codes, self.tiles = np.pad(self.codes, padding), np.pad(self.tiles, padding)
            self.scratch = np.empty((2, area), np.int32)
        if area:
            for row, width, height in _grow(self.codes, self.tiles, self.agents):
                self.sizes[row] = width, height
        return self._reports[:reported].tolist(), self._changes[:changed].tolist()

    def set_roles(self, row: int, roles: dict[int, int]) -> None:
        """Give the tiles of these numbers other roles."""
        self.legends.roles[row, list(roles)] = list(roles.values())
        self.codes[row] = self.legends.roles[row].take(self.tiles[row])

    def index(self, row: int, cell: int) -> int:
        """`index_of`, for Python."""
        y, (width, height) = (cell + ROW // 2) // ROW, self.sizes[row]
        return (y & height - 1) * width + (cell - y * ROW & width - 1)


@kernel
def _advance(
    maps: Bytes,
    tile_maps: Numbers,
    symbols: NDArray[np.int32],
    roles: Bytes,
    numbered: Numbers,
    agents: Ints,
    rows: Ints,
    actions: Ints,
    views: Bytes,
    due: NDArray[np.bool_],
    is_direct: NDArray[np.bool_],
    reports: Ints,
    changes: Ints,
) -> tuple[int, int, int]:
    """Return how much of `reports` and `changes` is filled, and the largest area to which a map must grow.

    That is -1 if a legend is full.
    """
    reported = changed = area = 0
    view = np.empty((VIEW, VIEW), np.uint8)
    for row in rows:
        codes, known, agent, seen, earlier = maps[row], tile_maps[row], agents[row], numbered[row], changed
        if not legend.read(views[row], symbols[row], roles[row], seen):
            return 0, 0, -1
        legend.write_roles(seen, roles[row], view)
        size = agent[WIDTH], agent[HEIGHT]
        # Inside what is opaque nothing shows. A step that leads out brings a view.
        is_blind = not known[index_of(agent[CELL] + STEPS[agent[HEADING]], size)] and agent[SEEN] > 0
        is_blocked = (
            not seen[AGENT_X, AGENT_Y - 1]
            if is_blind
            else _is_blocked(known, roles[row], size, agent, seen, actions[row])
        )
        action, conflicts = _likeliest_action(known, roles[row], size, agent, seen, actions[row], is_blocked)
        agent[FLAGS], agent[ACTION] = REPLACED * (action != actions[row]), action
        _move(codes, size, agent, view, seen[AGENT_X, AGENT_Y], is_blocked)
        if conflicts >= 2 * _FIXTURE_CONFLICT or max(_span(agent)) > LARGEST_SIDE:
            _forget(codes, known, size, agent)
        agent[UNREST] = RESTLESS_STEPS if 0 < conflicts < _FIXTURE_CONFLICT else max(0, agent[UNREST] - 1)
        agent[SIGHT] = min(agent[SIGHT], _sight(view))
        if symbols[row, 0]:
            _find_opaque(codes, known, roles[row], agent, seen)
        if action == _FORWARD and is_blind:
            index = index_of(agent[CELL] + STEPS[agent[HEADING]] * is_blocked, size)
            codes[index] = known[index] = tiles.GREY_WALL if is_blocked else EMPTY
        changed = _write(codes, known, roles[row], size, agent, seen, changes, changed)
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
def _is_blocked(known: Numbers, roles: Bytes, size: Size, agent: Ints, view: Numbers, told: int) -> bool:
    """Whether what lay ahead stops a step. After a step toward a thing, the view shows that."""
    ahead = roles[known[index_of(agent[CELL] + STEPS[agent[HEADING]], size)]]
    if told != _FORWARD or not IS_LOOSE[ahead]:
        return not _IS_WALKABLE[ahead]
    staying, going = (
        _compare(known, roles, size, agent, view, _STAY)[0],
        _compare(known, roles, size, agent, view, _FORWARD)[0],
    )
    if _IS_WALKABLE[ahead]:
        return bool(staying < going)
    # Objects out of place may have moved.
    return not (
        staying // _FIXTURE_CONFLICT > going // _FIXTURE_CONFLICT
        or (going < staying and not agent[UNREST] and going <= 1)
    )


@kernel
def _likeliest_action(
    known: Numbers, roles: Bytes, size: Size, agent: Ints, view: Numbers, told: int, is_blocked: bool
) -> tuple[int, int]:
    """The action that best explains the view, which is `told` unless noise replaced it, and its conflicts."""
    expected = _STAY if told > _FORWARD or (told == _FORWARD and is_blocked) else told
    best, (fewest, most) = told, _compare(known, roles, size, agent, view, expected)
    misfit = fewest
    for action in (_STAY, _LEFT, _RIGHT, _FORWARD):
        if misfit and action != expected and not (action == _FORWARD and is_blocked):
            conflicts, agreements = _compare(known, roles, size, agent, view, action)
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
def _compare(
    known: Numbers, roles: Bytes, size: Size, agent: Ints, view: Numbers, action: int
) -> tuple[int, int]:
    """How far the view conflicts with the map, and agrees with it, from where the action would lead."""
    heading = (agent[HEADING] + (action == _RIGHT) - (action == _LEFT)) & 3
    cell = agent[CELL] + STEPS[heading] * (action == _FORWARD)
    conflicts, agreements = int(action != _STAY and view[AGENT_X, AGENT_Y] != agent[CARRIED]), 0
    for x in range(VIEW):
        for y in range(VIEW):
            tile, offset = view[x, y], OFFSETS[heading, x, y]
            before = known[index_of(cell + offset, size)] if tile and offset else 0
            if before and before == tile:
                # Bare floor agrees with too much to tell anything.
                agreements += 1 if tile == EMPTY else _FIXTURE_CONFLICT
            elif before and FIXTURES[roles[before]] != FIXTURES[roles[tile]]:
                conflicts += _FIXTURE_CONFLICT
            elif before:
                # An agent that stays may have handled what lies ahead.
                conflicts += action != _STAY or offset != STEPS[heading]
    return conflicts, agreements


@kernel
def _move(codes: Bytes, size: Size, agent: Ints, view: Bytes, held: int, is_blocked: bool) -> None:
    ahead, action = agent[CELL] + STEPS[agent[HEADING]], agent[ACTION]
    before, after = codes[index_of(ahead, size)], view[AGENT_X, AGENT_Y - 1]
    is_passing = action == _FORWARD and IS_DOOR[before] and not is_blocked
    agent[FLAGS] |= TOUCHED * (IS_THING[before] and _FORWARD <= action <= _TOGGLE and not is_passing)
    if action in (_LEFT, _RIGHT):
        agent[HEADING] = (agent[HEADING] + (1 if action == _RIGHT else -1)) & 3
        agent[FLAGS] |= MOVED
    elif action == _FORWARD and not is_blocked:
        if IS_DOOR[codes[index_of(agent[CELL], size)]]:
            agent[FLAGS] |= LEFT_DOORWAY | CROSSED * (ahead != agent[LAST_FLOOR])
        agent[CELL], agent[LAST_FLOOR] = ahead, agent[LAST_FLOOR] if IS_DOOR[before] else ahead
        agent[FLAGS] |= MOVED
    elif IS_LOOSE[before] and agent[CARRIED] == EMPTY != held:
        agent[FLAGS] |= PICKED
    elif before == EMPTY and IS_LOOSE[after] and held == EMPTY != agent[CARRIED]:
        agent[FLAGS] |= DROPPED
    elif (
        _IS_BOX[before] and before != after and not agent[UNREST] and action != _FORWARD and action != _PICKUP
    ):
        agent[FLAGS] |= UNPACKED
    elif IS_DOOR[before] and before != after and FIXTURES[before] == FIXTURES[after]:
        agent[FLAGS] |= TOGGLED
    elif action == _TOGGLE and LOCKED_DOOR <= after == before < OPEN_DOOR:
        agent[FLAGS] |= REFUSED
    agent[CARRIED] = held


@kernel
def _find_opaque(codes: Bytes, known: Numbers, roles: Bytes, agent: Ints, view: Numbers) -> None:
    """A tile that can be seen through always shows the cell behind it."""
    for x in range(VIEW):
        for y in range(VIEW - agent[SIGHT] + 1, VIEW - (x == AGENT_X)):
            if tiles.WARY <= roles[view[x, y]] <= tiles.SOLID and not view[x, y - 1]:
                roles[view[x, y]] += tiles.OPAQUE_WARY - tiles.WARY
                codes[:] = roles[known]
                agent[FLAGS] |= REBUILT


@kernel
def _write(
    codes: Bytes,
    known: Numbers,
    roles: Bytes,
    size: Size,
    agent: Ints,
    view: Numbers,
    changes: Ints,
    changed: int,
) -> int:
    for x in range(VIEW):
        for y in range(VIEW):
            tile, offset = view[x, y], OFFSETS[agent[HEADING], x, y]
            cell = agent[CELL] + offset
            index = index_of(cell, size)
            if tile and offset and known[index] != tile:
                before, code = codes[index], roles[tile]
                codes[index], known[index] = code, tile
                _include(agent, cell)
                agent[SEEN] += not before
                is_rebuilt = FIXTURES[before] != FIXTURES[code] or max(before, code) >= tiles.WARY
                agent[FLAGS] |= REBUILT * (before != 0 and is_rebuilt)
                if IS_THING[before] or IS_THING[code]:
                    changes[changed], changes[changed + 1] = cell, tile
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
            if last and not beyond and CLEAR[last] and last < tiles.WARY:
                return 2 * reach + 1
    return VIEW


@kernel
def _forget(codes: Bytes, known: Numbers, size: Size, agent: Ints) -> None:
    codes[:], known[:] = tiles.UNSEEN, tiles.UNSEEN
    codes[index_of(agent[CELL], size)] = known[index_of(agent[CELL], size)] = EMPTY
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
def _grow(maps: Bytes, tile_maps: Numbers, agents: Ints) -> list[tuple[int, int, int]]:
    """Return the row, width and height of each map that grew."""
    grown = [(0, 0, 0)][:0]
    for row, agent in enumerate(agents):
        size, larger = (agent[WIDTH], agent[HEIGHT]), _size_needed(agent)
        if larger != size:
            codes, known = maps[row].copy(), tile_maps[row].copy()
            maps[row], tile_maps[row] = tiles.UNSEEN, tiles.UNSEEN
            for y in range(agent[NORTH], agent[SOUTH] + 1):
                for cell in range(y * ROW + agent[WEST], y * ROW + agent[EAST] + 1):
                    old, new = index_of(cell, size), index_of(cell, larger)
                    maps[row, new], tile_maps[row, new] = codes[old], known[old]
            agent[WIDTH], agent[HEIGHT] = larger
            grown.append((row, larger[0], larger[1]))
    return grown
