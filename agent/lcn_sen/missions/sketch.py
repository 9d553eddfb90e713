"""The map that the agent draws from its own views and actions.

A cell is one number, and the agent starts in cell 0 with heading 0. Headings count right turns.
"""

from dataclasses import dataclass
from typing import NamedTuple

from lcn_sen import tiles
from lcn_sen.tiles import (
    AGENT_X,
    AGENT_Y,
    CLOSED_DOOR,
    EMPTY,
    GOAL,
    HANDS,
    KEY,
    LOCKED_DOOR,
    OPEN_DOOR,
    VIEW,
    WALL,
    Bytes,
)
from lcn_sen.vocabulary import COLORS, OBJECTS, Action, Kind, Target, Verb

_ROW = 2**16
STEPS = (1, _ROW, -1, -_ROW)
"""To the next cell along each heading."""
_IN_VIEW = [
    [
        (AGENT_Y - y) * STEPS[heading] + (x - AGENT_X) * STEPS[(heading + 1) % 4]
        for x in range(VIEW)
        for y in range(VIEW)
    ]
    for heading in range(4)
]

PORTABLE = range(KEY, CLOSED_DOOR)
DOORS = range(CLOSED_DOOR, WALL)
LOCKED = range(LOCKED_DOOR, OPEN_DOOR)
OPEN = range(OPEN_DOOR, WALL)
BARRIERS = frozenset((tiles.LAVA, *range(WALL, tiles.FLOOR)))
FLOORS = frozenset((EMPTY, *range(tiles.FLOOR, HANDS)))
_WALKABLE = frozenset((*FLOORS, tiles.LAVA, *OPEN))
_TARGETS = {
    **{code: OBJECTS[code - KEY] for code in PORTABLE},
    **{code: Target(Kind.DOOR, COLORS[(code - CLOSED_DOOR) % 6]) for code in DOORS},
    **{GOAL + index: Target(Kind.GOAL, color) for index, color in enumerate(COLORS)},
}


@dataclass(eq=False)
class Thing:
    """Twins are different things. Only the agent moves any, so it is first seen where it began."""

    target: Target
    origin: int | None
    cell: int | None
    """None while it is carried."""


class Deed(NamedTuple):
    verb: Verb
    """Picking up, putting down, opening or closing."""
    thing: Thing


class Room(NamedTuple):
    floor: set[int]
    """As far as it has been seen, with the cells that hold objects."""
    doors: dict[int, int]
    """Each door's cell, and the heading in which one leaves by it."""
    is_whole: bool

    def holds(self, cell: int | None) -> bool:
        return cell in self.floor or cell in self.doors


def distance_along(heading: int, start: int, cell: int) -> int:
    y, x = divmod(cell - start + _ROW // 2, _ROW)
    return (x - _ROW // 2, y, _ROW // 2 - x, -y)[heading % 4]


def distance(start: int, cell: int) -> int:
    return abs(distance_along(0, start, cell)) + abs(distance_along(1, start, cell))


def is_within_sight(start: int, cell: int) -> bool:
    """Whether the view would reach the cell, after turning on the spot."""
    near, far = sorted(abs(distance_along(heading, start, cell)) for heading in (0, 1))
    return near <= AGENT_X and far <= AGENT_Y


class Sketch:
    def __init__(self, view: Bytes) -> None:
        self.cell = self.heading = 0
        self.codes = {0: EMPTY}
        self.things: dict[int, Thing] = {}
        self.deed: Deed | None = None
        """What the last action did."""
        self.crossed: Thing | None = None
        """The door that the last step left by its far side."""
        self.has_news = False
        """Whether the last view showed a thing for the first time."""
        hands = int(view[AGENT_X, AGENT_Y])
        self.carried = Thing(OBJECTS[hands - HANDS - 1], None, None) if hands > HANDS else None
        self._last_floor = 0
        self._rooms: list[Room] = []
        self._see(view)

    @property
    def ahead(self) -> int:
        return self.cell + STEPS[self.heading]

    @property
    def is_in_doorway(self) -> bool:
        return self.codes[self.cell] in DOORS

    def advance(self, action: int, view: Bytes) -> None:
        """Take in an action and the view after it."""
        self.deed, self.crossed, self.has_news = None, None, False
        before, after = self.codes.get(self.ahead, WALL), int(view[AGENT_X, AGENT_Y - 1])
        if action in (Action.LEFT, Action.RIGHT):
            self.heading = (self.heading + (1 if action == Action.RIGHT else -1)) % 4
        elif action == Action.FORWARD and before in _WALKABLE:
            if self.is_in_doorway and self.ahead != self._last_floor:
                self.crossed = self.things[self.cell]
            self.cell = self.ahead
            self._last_floor = self._last_floor if self.is_in_doorway else self.cell
        elif before != after:
            self._handle(action, before, after)
        self._see(view)

    def room(self) -> Room:
        """In a doorway it is the room ahead or, facing the wall, the one just left."""
        is_entering = self.is_in_doorway and self.codes.get(self.ahead, WALL) not in BARRIERS
        return self.room_of(self.ahead if is_entering else self._last_floor)

    def room_of(self, cell: int) -> Room:
        for room in self._rooms:
            if cell in room.floor:
                return room
        floor, doors, is_whole, waiting = {cell}, {}, True, [cell]
        for here in waiting:
            for heading, step in enumerate(STEPS):
                code = self.codes.get(there := here + step)
                if code is None:
                    is_whole = False
                elif code in DOORS:
                    doors[there] = heading
                elif code not in BARRIERS and there not in floor:
                    floor.add(there)
                    waiting.append(there)
        self._rooms.append(Room(floor, doors, is_whole))
        return self._rooms[-1]

    def _handle(self, action: int, before: int, after: int) -> None:
        if action == Action.PICKUP and before in PORTABLE and self.carried is None:
            self.carried = self.things.pop(self.ahead)
            self.carried.cell, self.deed = None, Deed(Verb.PICK_UP, self.carried)
        elif action == Action.DROP and self.carried and before == EMPTY and after in PORTABLE:
            self.things[self.ahead], self.carried.cell = self.carried, self.ahead
            self.deed, self.carried = Deed(Verb.PUT_DOWN, self.carried), None
        elif action == Action.TOGGLE and before in DOORS:
            self.deed = Deed(Verb.OPEN if after in OPEN else Verb.CLOSE, self.things[self.ahead])

    def _see(self, view: Bytes) -> None:
        for offset, code in zip(_IN_VIEW[self.heading], view.ravel().tolist(), strict=True):
            if code and offset and self.codes.get(cell := self.cell + offset) != code:
                self.codes[cell] = code
                self._rooms.clear()
                known, target = self.things.get(cell), _TARGETS.get(code)
                if target != (known.target if known else None):
                    self.things.pop(cell, None)
                    self.has_news = True
                    if target:
                        self.things[cell] = Thing(target, cell, cell)
