"""MiniGrid's rules and views for a batch of grids, on arrays.

A grid is a flat row of tile codes with a margin of wall, so that a view needs no bounds checks.
A position is an index into that row; `stride` is the distance to the cell below.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcn_sen.errors import InputError
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import (
    AGENT_X,
    AGENT_Y,
    BOX,
    CLOSED_DOOR,
    EMPTY,
    FLOOR,
    GOAL,
    HANDS,
    KEY,
    LAVA,
    LOCKED_DOOR,
    OPEN_DOOR,
    VIEW,
    WALL,
    Bytes,
)
from lcn_sen.observation.views import CLEAR, sweep
from lcn_sen.runtime.jit import kernel, uncounted_kernel
from lcn_sen.vocabulary import Action
from lcn_sen_env.simulator.batches import checked_actions, of_rows

Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

MARGIN = VIEW - 1

# An agent's fields. SIGHT is the side of its view, which is padded with unseen cells. KEYS + c is the color
# of the key that opens doors of color c.
POSITION, HEADING, CARRIED, SIGHT, SEES_THROUGH_WALLS, KEYS = range(6)
AGENT_FIELDS = KEYS + 6

# What an action did.
NOTHING, MOVED, PICKED, DROPPED, OPENED, CLOSED, REFUSED, EMPTIED_BOX = range(8)


class Grids:
    """`count` grids of one size, each with an agent."""

    def __init__(self, count: int, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.stride = width + 2 * MARGIN
        self.cells = np.full((count, (height + 2 * MARGIN) * self.stride), tiles.GREY_WALL, np.uint8)
        self.agents = np.zeros((count, AGENT_FIELDS), np.int64)
        self.agents[:, POSITION] = MARGIN * self.stride + MARGIN
        self.agents[:, CARRIED], self.agents[:, SIGHT] = EMPTY, VIEW
        self.agents[:, KEYS:] = np.arange(6)

    def views(self, rows: NDArray[np.intp] | None = None) -> Bytes:
        """What each agent sees, or those in `rows`, as `[count, 7, 7]` tile codes."""
        cells = of_rows(self.cells, rows)
        views = np.zeros((len(cells), VIEW, VIEW), np.uint8)
        _look(cells, of_rows(self.agents, rows), self.stride, views)
        return views

    def directions(self) -> bytes:
        return self.agents[:, HEADING].astype(np.uint8).tobytes()

    # Compiled code checks no bounds, so what reaches it is checked here.
    def checked_actions(self, actions: ArrayLike) -> Ints:
        return checked_actions(actions, len(self.cells))

    def checked_rows(self, rows: NDArray[np.intp] | None, seed_count: int) -> NDArray[np.intp]:
        every = np.arange(len(self.cells))
        chosen = every if rows is None else every[rows]
        if len(chosen) != seed_count:
            raise InputError(f"expected {len(chosen)} seeds, got {seed_count}")
        return chosen

    def layout(self, row: int) -> Bytes:
        """One grid without its margin, indexed `[x, y]`. Writing to it changes the grid."""
        layout: Bytes = self.layouts()[row]
        return layout

    def layouts(self) -> Bytes:
        padded = self.cells.reshape(len(self.cells), -1, self.stride)
        return padded[:, MARGIN:-MARGIN, MARGIN:-MARGIN].transpose(0, 2, 1)

    def poses_of(self, agents: Ints) -> Ints:
        """Like `pose`, for many agents' fields."""
        ys, xs = np.divmod(agents[:, POSITION], self.stride)
        return np.stack([xs - MARGIN, ys - MARGIN, agents[:, HEADING]], 1)

    def pose(self, row: int) -> tuple[int, int, int]:
        """One agent's x, y and heading (0 is east, then clockwise)."""
        y, x = divmod(int(self.agents[row, POSITION]), self.stride)
        return x - MARGIN, y - MARGIN, int(self.agents[row, HEADING])


@kernel
def position_of(x: int, y: int, stride: int) -> int:
    return (y + MARGIN) * stride + x + MARGIN


@kernel
def toward(heading: int, stride: int) -> int:
    """The change of position for one cell along `heading`."""
    return (stride if heading & 1 else 1) * (1 - (heading & 2))


@kernel
def is_door(code: int) -> bool:
    return CLOSED_DOOR <= code < WALL


@kernel
def is_free(code: int) -> bool:
    """Whether one can step there and go on."""
    return code == EMPTY or OPEN_DOOR <= code < WALL or FLOOR <= code < GOAL


@kernel
def is_barrier(code: int) -> bool:
    return code == LAVA or WALL <= code < FLOOR


@kernel
def object_index(code: int) -> int:
    """The place in `OBJECTS` of what a cell holds, or -1."""
    if is_door(code):
        return CLOSED_DOOR - KEY + (code - CLOSED_DOOR) % 6
    return code - KEY if KEY <= code < CLOSED_DOOR else -1


@uncounted_kernel
def act(cells: Bytes, agent: Ints, stride: int, action: int) -> int:
    """Apply one action to one grid and say what it did."""
    ahead = agent[POSITION] + toward(agent[HEADING], stride)
    code = int(np.int64(cells[ahead]))
    if action == Action.LEFT:
        agent[HEADING] = (agent[HEADING] + 3) & 3
    elif action == Action.RIGHT:
        agent[HEADING] = (agent[HEADING] + 1) & 3
    elif action == Action.FORWARD:
        if is_free(code) or code == LAVA or code >= GOAL:
            agent[POSITION] = ahead
            return MOVED
    elif action == Action.PICKUP:
        if KEY <= code < CLOSED_DOOR and agent[CARRIED] == EMPTY:
            agent[CARRIED], cells[ahead] = code, EMPTY
            return PICKED
    elif action == Action.DROP:
        if code == EMPTY and agent[CARRIED] != EMPTY:
            cells[ahead], agent[CARRIED] = agent[CARRIED], EMPTY
            return DROPPED
    elif action == Action.TOGGLE:
        if BOX <= code < CLOSED_DOOR:
            cells[ahead] = EMPTY
            return EMPTIED_BOX
        if CLOSED_DOOR <= code < WALL:
            color = (code - CLOSED_DOOR) % 6
            if code >= OPEN_DOOR:
                cells[ahead] = CLOSED_DOOR + color
                return CLOSED
            if code >= LOCKED_DOOR and agent[CARRIED] != KEY + agent[KEYS + color]:
                return REFUSED
            cells[ahead] = OPEN_DOOR + color
            return OPENED
    return NOTHING


@kernel
def _look(cells: Bytes, agents: Ints, stride: int, views: Bytes) -> None:
    for row in range(len(cells)):
        forward = toward(agents[row, HEADING], stride)
        right = toward((agents[row, HEADING] + 1) & 3, stride)
        left_edge = agents[row, POSITION] - AGENT_X * right
        lit, sight = 1 << AGENT_X, agents[row, SIGHT]
        columns = (1 << sight) - 1 << (VIEW - sight) // 2
        for y in range(AGENT_Y, AGENT_Y - sight, -1):
            clear = agents[row, SEES_THROUGH_WALLS] * columns
            # Unsigned indices spare Numba its check for negative ones.
            for x in range(VIEW):
                clear |= CLEAR[cells[row, np.uint64(left_edge + x * right)]] << x
            seen, lit = sweep(lit, clear & columns)
            seen &= columns
            for x in range(VIEW):
                views[row, x, y] = cells[row, np.uint64(left_edge + x * right)] * (seen >> x & 1)
            if not lit:
                break
            left_edge += forward
        carried = agents[row, CARRIED]
        views[row, AGENT_X, AGENT_Y] = HANDS if carried == EMPTY else HANDS + 1 + carried - KEY
