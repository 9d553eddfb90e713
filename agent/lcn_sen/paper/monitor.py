"""Works out what each action did from the agent's own views and actions, for a batch of episodes."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import (
    AGENT_X,
    AGENT_Y,
    CLOSED_DOOR,
    HANDS,
    LOCKED_DOOR,
    OPEN_DOOR,
    WALL,
    Bytes,
)
from lcn_sen.vocabulary import COLORS, OBJECTS, Action, Color, Kind, Target


class Picked(NamedTuple):
    thing: Target


class Tried(NamedTuple):
    """The agent toggled a shut door."""

    color: Color
    was_locked: bool
    opened: bool
    carried: Target | None

    @property
    def thing(self) -> Target:
        return Target(Kind.DOOR, self.color)


class Crossed(NamedTuple):
    """The agent stepped out of a doorway on its far side."""

    color: Color

    @property
    def thing(self) -> Target:
        return Target(Kind.DOOR, self.color)


Event: TypeAlias = Picked | Tried | Crossed

_TURNS = np.zeros(len(Action), np.int64)
_TURNS[[Action.LEFT, Action.RIGHT]] = -1, 1
_WALKABLE = np.zeros(tiles.TILE_COUNT, bool)
_WALKABLE[[tiles.EMPTY, tiles.LAVA]] = _WALKABLE[OPEN_DOOR:WALL] = _WALKABLE[tiles.FLOOR : HANDS] = True


def carried_in(view: Bytes) -> Target | None:
    code = int(view[AGENT_X, AGENT_Y])
    return OBJECTS[code - HANDS - 1] if code > HANDS else None


class Monitor:
    def __init__(self, count: int) -> None:
        self._headings = np.zeros(count, np.int64)  # Right turns since the episode began, modulo 4.
        self._underfoot = np.full(count, tiles.EMPTY, np.uint8)
        self._arrival_headings = np.zeros(count, np.int64)

    def restart(self, rows: NDArray[np.bool_]) -> None:
        self._headings[rows], self._underfoot[rows] = 0, tiles.EMPTY

    def events(self, before: Bytes, actions: NDArray[np.int64], after: Bytes) -> Iterator[tuple[int, Event]]:
        """Yield each row's event, if this step brought one. Call once for every step."""
        ahead = before[:, AGENT_X, AGENT_Y - 1]
        headings = self._headings = (self._headings + _TURNS[actions]) % 4
        moved = (actions == Action.FORWARD) & _WALKABLE[ahead]
        left, same_way = self._underfoot, headings == self._arrival_headings
        self._underfoot = np.where(moved, ahead, left)
        self._arrival_headings = np.where(moved, headings, self._arrival_headings)

        for row in np.flatnonzero(moved & same_way & (left >= OPEN_DOOR) & (left < WALL)).tolist():
            yield row, Crossed(COLORS[left[row] - OPEN_DOOR])
        for row in np.flatnonzero(after[:, AGENT_X, AGENT_Y] > before[:, AGENT_X, AGENT_Y]).tolist():
            yield row, Picked(OBJECTS[ahead[row] - tiles.KEY])
        for row in np.flatnonzero(
            (actions == Action.TOGGLE) & (ahead >= CLOSED_DOOR) & (ahead < OPEN_DOOR)
        ).tolist():
            door, opened = int(ahead[row]), bool(after[row, AGENT_X, AGENT_Y - 1] != ahead[row])
            color = COLORS[(door - CLOSED_DOOR) % len(COLORS)]
            yield row, Tried(color, door >= LOCKED_DOOR, opened, carried_in(after[row]))
