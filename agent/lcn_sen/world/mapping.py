"""The maps of a batch of episodes, as arrays that compiled loops keep up to date.

A map has three layers: the number of each cell's tile, the code of its role, which searches go by, and the
step at which it was last seen. A cell that may have changed has its tile but no code.
Each map grows, in width or in height, before it could overlap itself.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_TILES
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, EMPTY, GOAL, LOCKED_DOOR, OPEN_DOOR, VIEW, Bytes
from lcn_sen.observation.views import CLEAR
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import Action
from lcn_sen.world import legend
from lcn_sen.world.agent_fields import (
    ACTION,
    CARRIED,
    CELL,
    CROSSED,
    DISPLACED,
    DROPPED,
    EAST,
    FACED,
    FIELDS,
    FLAGS,
    HEADING,
    HEIGHT,
    HIDES_HANDS,
    LAST_FLOOR,
    LEFT_DOORWAY,
    LOST,
    MOVED,
    NORTH,
    ORIGIN,
    PICKED,
    REBUILT,
    REFUSED,
    REPLACED,
    REPORTED,
    SEEN,
    SHOWN,
    SIGHT,
    SOUTH,
    STEP,
    TOGGLED,
    TOUCHED,
    UNPACKED,
    UNREST,
    WEST,
    WIDTH,
)
from lcn_sen.world.cells import BOXES, ROW, STEPS, Pose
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
from lcn_sen.world.localization import FIXTURE, FORWARD, as_shown, heading_after, locate
from lcn_sen.world.overview import GRID_AND_MOVE, GRID_ONLY, LAST_GRID, NO_GRID, offsets_of, place_grid

FIRST_SIDE, LARGEST_SIDE = 32, 1024
"""A map that outgrows the largest is begun again."""
RESTLESS_STEPS = 20
"""For so many steps, what has moved by itself is expected to move again."""
CHANGE = 4
"""The integers of one change: the cell, its tile, its earlier tile, and the steps since that was seen."""

_MARGIN = VIEW + 4
"""A map has room for one more view, and for a rim of unseen cells."""
_PICKUP, _DROP, _TOGGLE = map(int, (Action.PICKUP, Action.DROP, Action.TOGGLE))
_IS_BOX = np.isin(CODES, list(BOXES))
_IS_REPORTED = ~np.isin(CODES, [tiles.UNSEEN, EMPTY, tiles.GREY_WALL])
_NEW_AGENT = np.zeros(FIELDS, np.int64)
_NEW_AGENT[[SIGHT, WIDTH, HEIGHT, CARRIED]] = VIEW, FIRST_SIDE, FIRST_SIDE, EMPTY


class GridMaps:
    def __init__(self, count: int) -> None:
        self.sizes: list[Size] = [(FIRST_SIDE, FIRST_SIDE)] * count
        self.codes = np.zeros((count, FIRST_SIDE**2), np.uint8)
        self.tiles, self.legends = np.zeros(self.codes.shape, np.uint16), Legends.for_rows(count)
        self.looks, self.agents = np.zeros_like(self.tiles), np.zeros((count, FIELDS), np.int64)
        self.scratch = np.empty((2, FIRST_SIDE**2), np.int32)
        """For a search over one map. The next search overwrites it."""
        self._reports = np.empty((count, REPORTED + 3), np.int64)
        self._changes = np.empty(CHANGE * count * VIEW * VIEW, np.int64)
        self._grids = np.zeros((count, 0, 0, 3), np.uint8)
        self.clear(np.arange(count))

    def clear(self, rows: Ints) -> None:
        """Empty those rows' maps, for new episodes."""
        self.codes[rows], self.tiles[rows], self.agents[rows] = tiles.UNSEEN, tiles.UNSEEN, _NEW_AGENT
        self.codes[rows, 0] = self.tiles[rows, 0] = EMPTY
        self.looks[rows] = 0
        self.legends.clear(rows)
        for row in rows.tolist():
            self.sizes[row] = FIRST_SIDE, FIRST_SIDE

    def pose(self, row: int) -> Pose:
        """As of the last step, reported or not."""
        return Pose(self.agents.item(row, CELL), self.agents.item(row, HEADING))

    def show(self, grids: Iterable[tuple[int, Bytes]]) -> None:
        """Take the whole grids that go with some rows' next views."""
        for row, grid in grids:
            self._grids = place_grid(self._grids, row, agent := self.agents[row], grid)
            if not agent[STEP]:
                side = max(FIRST_SIDE, 1 << (max(grid.shape) + _MARGIN).bit_length())
                self.sizes[row] = agent[[WIDTH, HEIGHT]] = side, side
                self._make_room(side * side)
            if len(self._changes) < (most := CHANGE * (self._grids[..., 0].size + self.legends.views.size)):
                self._changes = np.empty(most, np.int64)

    def advance(
        self, rows: Ints, actions: Ints, views: Bytes, due: NDArray[np.bool_], is_direct: NDArray[np.bool_]
    ) -> tuple[list[list[int]], list[int]]:
        """Take in each row's action and the view after it, as codes or symbols.

        The arguments after `rows` cover all rows. Return a report for each row that is `due` or where
        something happened, and the changes that the reports refer to: cells that changed or first showed
        more than floor or wall. Facing a thing counts as something, unless the row `is_direct`.
        """
        outputs = self._reports, self._changes
        reported, changed, area = _advance(
            self.codes,
            self.tiles,
            self.looks,
            *self.legends,
            self.agents,
            rows,
            actions,
            views,
            self._grids,
            due,
            is_direct,
            *outputs,
        )
        if area < 0:
            most = MAX_TILES - tiles.ROLE_COUNT
            raise InputError(f"image: an episode may show at most {most} kinds of tile beside MiniGrid's own")
        if area:
            self._make_room(area)
            for row, width, height in _grow(self.codes, self.tiles, self.looks, self.agents):
                self.sizes[row] = width, height
        return self._reports[:reported].tolist(), self._changes[:changed].tolist()

    def set_roles(self, row: int, roles: dict[int, int]) -> None:
        """Give the tiles of these numbers other roles."""
        self.legends.roles[row, list(roles)] = list(roles.values())
        self.codes[row] = self.legends.roles[row].take(self.tiles[row]) * (self.codes[row] > 0)

    def index(self, row: int, cell: int) -> int:
        """`index_of`, for Python."""
        y, (width, height) = (cell + ROW // 2) // ROW, self.sizes[row]
        return (y & height - 1) * width + (cell - y * ROW & width - 1)

    def _make_room(self, area: int) -> None:
        if area > self.codes.shape[1]:
            padding = [(0, 0), (0, area - self.codes.shape[1])]
            self.codes, self.tiles = np.pad(self.codes, padding), np.pad(self.tiles, padding)
            self.looks = np.pad(self.looks, padding)
            self.scratch = np.empty((2, area), np.int32)


@kernel
def _advance(
    maps: Bytes,
    tile_maps: Numbers,
    looks: Numbers,
    symbols: NDArray[np.int32],
    roles: Bytes,
    numbered: Numbers,
    motions: Bytes,
    agents: Ints,
    rows: Ints,
    actions: Ints,
    views: Bytes,
    grids: Bytes,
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
        size, told = (agent[WIDTH], agent[HEIGHT]), actions[row]
        ahead = index_of(agent[CELL] + STEPS[agent[HEADING]], size)
        if not seen[AGENT_X, AGENT_Y]:
            agent[HIDES_HANDS] = True
            seen[AGENT_X, AGENT_Y] = _believed_held(
                agent[CARRIED], known[ahead], seen[AGENT_X, AGENT_Y - 1], told
            )
        legend.write_roles(seen, roles[row], view)
        if agent[SHOWN] == GRID_AND_MOVE:
            fit, is_lost = as_shown(known, roles[row], size, agent, seen, told), False
        else:
            fit, is_lost = locate(codes, known, roles[row], motions[row], size, agent, seen, told)
        agent[FLAGS], agent[ACTION] = REPLACED * (fit.action != told), fit.action
        agent[ORIGIN], agent[FACED], agent[STEP] = agent[CELL], known[ahead], agent[STEP] + 1
        _move(codes, known, roles[row], size, agent, seen, fit.cell)
        if is_lost or max(_span(agent)) > LARGEST_SIDE:
            _forget(codes, known, size, agent)
            looks[row] = 0
        agent[UNREST] = RESTLESS_STEPS if 0 < fit.conflicts < FIXTURE else max(0, agent[UNREST] - 1)
        agent[SIGHT] = min(agent[SIGHT], _sight(view))
        if symbols[row, 0]:
            _find_opaque(codes, known, roles[row], agent, seen)
        if fit.action == FORWARD and not agent[FACED] and not is_lost:
            codes[ahead] = known[ahead] = tiles.GREY_WALL if fit.cell == agent[ORIGIN] else EMPTY
        layers = codes, known, looks[row]
        changed = _write(layers, roles[row], size, agent, seen, OFFSETS[agent[HEADING]], changes, changed)
        agent[SHOWN] = LAST_GRID if agent[SHOWN] in (GRID_ONLY, GRID_AND_MOVE) else NO_GRID
        if agent[SHOWN]:
            whole, offsets = np.empty(grids.shape[1:3], np.uint16), offsets_of(grids[row], agent)
            if not legend.read(grids[row], symbols[row], roles[row], whole):
                return 0, 0, -1
            changed = _write(layers, roles[row], size, agent, whole, offsets, changes, changed)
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
def _believed_held(held: int, faced: int, faces: int, action: int) -> int:
    """What a pickup has taken off the floor is in hand, until it is dropped on the floor."""
    if action == _PICKUP and faced > EMPTY == faces:
        return int(faced)
    return EMPTY if action == _DROP and faced == EMPTY else int(held)


@kernel
def _move(
    codes: Bytes, known: Numbers, roles: Bytes, size: Size, agent: Ints, view: Numbers, cell: int
) -> None:
    """Move the agent to the cell. What it lifts or drops is written at once, so that it is no change."""
    ahead, action, held = agent[CELL] + STEPS[agent[HEADING]], agent[ACTION], view[AGENT_X, AGENT_Y]
    index, is_moving = index_of(ahead, size), cell != agent[CELL]
    before, after = codes[index], roles[view[AGENT_X, AGENT_Y - 1]]
    is_passing = is_moving and OPEN_DOOR <= before < tiles.WALL
    agent[FLAGS] |= TOUCHED * (IS_THING[before] and FORWARD <= action <= _TOGGLE and not is_passing)
    if is_moving or action < FORWARD:
        if is_moving and IS_DOOR[codes[index_of(agent[CELL], size)]]:
            agent[FLAGS] |= LEFT_DOORWAY | CROSSED * (ahead != agent[LAST_FLOOR])
        agent[FLAGS] |= MOVED | DISPLACED * (is_moving and (cell != ahead or action != FORWARD))
        agent[CELL], agent[HEADING], index = cell, heading_after(agent, action), index_of(cell, size)
        agent[LAST_FLOOR] = agent[LAST_FLOOR] if IS_DOOR[codes[index]] or not is_moving else cell
        if is_moving and not known[index]:
            codes[index] = known[index] = EMPTY
            _include(agent, cell)
    elif IS_LOOSE[before] and agent[CARRIED] == EMPTY != held and before != after:
        agent[FLAGS] |= PICKED
        codes[index] = known[index] = EMPTY
    elif before == EMPTY == held != agent[CARRIED] and (IS_LOOSE[after] or action == _DROP):
        agent[FLAGS] |= DROPPED
        codes[index], known[index] = roles[agent[CARRIED]], agent[CARRIED]
    elif _IS_BOX[before] and before != after and not agent[UNREST] and action not in (FORWARD, _PICKUP):
        agent[FLAGS] |= UNPACKED
    elif IS_DOOR[before] and before != after and FIXTURES[before] == FIXTURES[after]:
        agent[FLAGS] |= TOGGLED
    elif action == _TOGGLE and LOCKED_DOOR <= after == before < OPEN_DOOR:
        agent[FLAGS] |= REFUSED
    # A change in the hands is worth a report.
    agent[FLAGS] |= TOUCHED * (agent[CARRIED] != held)
    agent[CARRIED] = held


@kernel
def _find_opaque(codes: Bytes, known: Numbers, roles: Bytes, agent: Ints, view: Numbers) -> None:
    """A tile that can be seen through always shows the cell behind it."""
    for x in range(VIEW):
        for y in range(VIEW - agent[SIGHT] + 1, VIEW - (x == AGENT_X)):
            if tiles.WARY <= roles[view[x, y]] <= tiles.SOLID and not view[x, y - 1]:
                roles[view[x, y]] += tiles.OPAQUE_WARY - tiles.WARY
                codes[:] = roles[known] * (codes > 0)
                agent[FLAGS] |= REBUILT


@kernel
def _write(
    layers: tuple[Bytes, Numbers, Numbers],
    roles: Bytes,
    size: Size,
    agent: Ints,
    view: Numbers,
    offsets: Ints,
    changes: Ints,
    changed: int,
) -> int:
    codes, known, looks = layers
    for x in range(view.shape[0]):
        for y in range(view.shape[1]):
            tile, offset = view[x, y], offsets[x, y]
            cell = agent[CELL] + offset
            index = index_of(cell, size)
            if not (tile and offset):
                continue
            # The tile of a cell that the agent has stood in but never seen was only a guess.
            earlier, before, code = known[index] * (looks[index] > 0), codes[index], roles[tile]
            if known[index] != tile or not before:
                codes[index], known[index] = code, tile
                _include(agent, cell)
                agent[SEEN] += not before
                is_rebuilt = FIXTURES[before] != FIXTURES[code] or max(before, code) >= tiles.WARY
                agent[FLAGS] |= REBUILT * (before != 0 and is_rebuilt)
                if earlier != tile and (earlier or _IS_REPORTED[code]):
                    changes[changed], changes[changed + 1], changes[changed + 2] = cell, tile, earlier
                    changes[changed + 3] = agent[STEP] - looks[index] & 0xFFFF
                    changed += CHANGE
            looks[index] = agent[STEP]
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
    agent[FLAGS], agent[LAST_FLOOR] = agent[FLAGS] & TOUCHED | DISPLACED | LOST | REBUILT, agent[CELL]


@kernel
def _include(agent: Ints, cell: int) -> None:
    x, y = coordinates(cell)
    agent[WEST], agent[EAST] = min(agent[WEST], x), max(agent[EAST], x)
    agent[NORTH], agent[SOUTH] = min(agent[NORTH], y), max(agent[SOUTH], y)


@kernel
def _span(agent: Ints) -> Size:
    """The width and height that the map needs."""
    return agent[EAST] - agent[WEST] + _MARGIN, agent[SOUTH] - agent[NORTH] + _MARGIN


@kernel
def _size_needed(agent: Ints) -> Size:
    wide, high = _span(agent)
    width, height = agent[WIDTH] << (wide > agent[WIDTH]), agent[HEIGHT] << (high > agent[HEIGHT])
    return min(width, LARGEST_SIDE), min(height, LARGEST_SIDE)


@kernel
def _grow(maps: Bytes, tile_maps: Numbers, looks: Numbers, agents: Ints) -> list[tuple[int, int, int]]:
    """Return the row, width and height of each map that grew."""
    grown = [(0, 0, 0)][:0]
    for row, agent in enumerate(agents):
        size, larger = (agent[WIDTH], agent[HEIGHT]), _size_needed(agent)
        if larger != size:
            codes, known, steps = maps[row].copy(), tile_maps[row].copy(), looks[row].copy()
            maps[row], tile_maps[row] = tiles.UNSEEN, tiles.UNSEEN
            for y in range(agent[NORTH], agent[SOUTH] + 1):
                for cell in range(y * ROW + agent[WEST], y * ROW + agent[EAST] + 1):
                    old, new = index_of(cell, size), index_of(cell, larger)
                    maps[row, new], tile_maps[row, new], looks[row, new] = codes[old], known[old], steps[old]
            agent[WIDTH], agent[HEIGHT] = larger
            grown.append((row, larger[0], larger[1]))
    return grown
