"""One episode's map as things, rooms and events."""

from dataclasses import dataclass
from typing import NamedTuple

from lcn_sen.observation.tiles import GOAL, HANDS, KEY, LAVA, VIEW, Bytes
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Target
from lcn_sen.world.cells import BARRIERS, DOORS, FREE, LOCKED, OPEN, STEPS, Pose, is_in_view
from lcn_sen.world.grid_map import (
    CROSSED,
    DROPPED,
    LEFT_DOORWAY,
    LOST,
    MOVED,
    PICKED,
    REBUILT,
    REFUSED,
    REPLACED,
    TARGETS,
    TOGGLED,
    UNPACKED,
    GridMaps,
    Size,
    survey_room,
)

STILL_STEPS, STILL_SIGHT = 6, 3
"""An object does not move by itself if it has stayed put so long, and is in a view of this size."""
_TO_HANDS = HANDS + 1 - KEY
_EVENTS = CROSSED | PICKED | DROPPED | TOGGLED | REFUSED


@dataclass(eq=False, slots=True)
class Thing:
    """One object, door or goal square. Two that look the same ("twins") are still two things."""

    target: Target
    code: int
    """Its tile code, which holds a door's state."""
    origin: int | None
    """Where it was first seen, or lay when the latest instruction came."""
    cell: int | None
    """None while it is carried, and once it is gone."""
    first_code: int


class Event(NamedTuple):
    type: EventType
    thing: Thing
    second: Thing | None = None
    """What it was put beside, what was in hand at a locked door, or what a box held."""


@dataclass(eq=False, slots=True)
class Room:
    floor: set[int]
    """As far as it has been seen, with the cells that hold objects."""
    doors: dict[int, int]
    """Each door's cell, and the heading in which one leaves by it."""
    is_whole: bool
    things: list[Thing]
    """What it held at first sight, doors included."""
    span: int
    """Its floor's longer side, if that is a rectangle with no wall or lava in it. Otherwise 0."""

    def holds(self, cell: int | None) -> bool:
        return cell in self.floor or cell in self.doors


class World:
    """What the agent knows of one episode's level. A step on which nothing happens may bring no update."""

    def __init__(self, maps: GridMaps, row: int) -> None:
        self.maps, self.row = maps, row
        self.step = self.cell = self.heading = self.ahead = 0
        self.start, self.start_floor = Pose(0, 0), 0
        """Where the mission was given, and a cell of that room."""
        self.things: dict[int, Thing] = {}
        self.origins: dict[int, Thing] = {}
        """What each cell held at first sight."""
        self.alike: dict[Target, list[Thing]] = {}
        """The things on the map or in hand, by what they are. What has been met once keeps its key."""
        self.moving: set[Thing] = set()
        """The objects that are expected to move by themselves."""
        self.off_limits: set[int] = set()
        """The cells that a goal wants the agent to keep off for now."""
        self.sight = VIEW
        self.carried: Thing | None = None
        self.is_in_doorway = False
        self.history: list[Event] = []
        self.timeline: list[tuple[int, Event]] = []
        """The `history` with each event's step, and all else that the agent has faced."""
        self.has_action_noise = self.was_lost = self._was_ever_lost = False
        """Whether the level has ever replaced an action, and whether the map had to be begun again."""

        # Of the last step:
        self.events: list[Event] = []
        self.news: list[Thing] = []
        """The things that came into view, or were found gone."""
        self.reached: Thing | None = None
        """The goal square underfoot, or else the object or door ahead."""
        self.is_action_replaced = self.has_left_doorway = False

        self._last_floor = self._cells_seen = 0
        self._restless: set[Target] = set()
        """What has lately moved by itself."""
        self._arrivals: dict[Thing, int] = {}
        """The step at which each of the `moving` was first seen where it is."""
        self._still: set[Thing] = set()
        self._rooms: list[Room] = []

    @property
    def size(self) -> Size:
        return self.maps.sizes[self.row]

    def code_at(self, cell: int) -> int:
        code: int = self.maps.codes.item(self.row, self.maps.index(self.row, cell))
        return code

    def terrain(self) -> Bytes:
        """The map, for finding a way. What is off limits shows as lava, a barrier that hides nothing."""
        codes: Bytes = self.maps.codes[self.row]
        if cells := [cell for cell in self.off_limits if cell != self.cell and self.code_at(cell) in FREE]:
            codes = codes.copy()
            codes[[self.maps.index(self.row, cell) for cell in cells]] = LAVA
        return codes

    def has(self, thing: Thing) -> bool:
        """Whether it is still on the map or in hand."""
        return thing.cell is not None or thing is self.carried

    def way_on(self, cell: int, heading: int) -> int | None:
        """The heading in which a corridor goes on from a cell, unless it forks, ends or opens out there."""
        turns = ((heading + turn) % 4 for turn in (3, 0, 1))
        ways = [onward for onward in turns if self.code_at(cell + STEPS[onward]) not in BARRIERS]
        return ways[0] if len(ways) == 1 else None

    def update(self, step: int, report: list[int], changes: list[int]) -> None:
        """Take in what `GridMaps.advance` found."""
        _, first, last, cell, self.heading, flags, hands, self._last_floor, cells_seen, self.sight, unrest = (
            report
        )
        self.step, self.cell, self.ahead = step, cell, cell + STEPS[self.heading]
        self.events, self.news = [], []
        self.is_action_replaced, self.has_left_doorway = flags & REPLACED > 0, flags & LEFT_DOORWAY > 0
        if flags & (REPLACED | REBUILT):
            self._note_surprise(flags)
        if cells_seen != self._cells_seen:
            self._cells_seen = cells_seen
            while self._rooms and not self._rooms[0].is_whole:
                del self._rooms[0]
        if flags & _EVENTS:
            self._note_events(flags)
        box = self.things.get(self.ahead) if flags & UNPACKED else None
        for index in range(first, last, 2):
            self._see(changes[index], changes[index + 1])
        if box:
            self.events.append(Event(EventType.UNPACKED, box, self.things.get(self.ahead)))
        if unrest or self._restless:
            self._note_motion(unrest > 0, [thing for thing in self.news if thing is not box])
        if hands != (self.carried.code + _TO_HANDS if self.carried else HANDS):
            self.carried = self._new_thing(hands - _TO_HANDS, None) if hands > HANDS else None

        underfoot, reached = self.things.get(cell), self.things.get(self.ahead)
        self.is_in_doorway = underfoot is not None and underfoot.code in DOORS
        if underfoot and not self.is_in_doorway:
            reached = underfoot
        elif reached and reached.code >= GOAL:
            reached = None
        self.reached = reached
        if reached and flags & MOVED:
            self.events.append(Event(EventType.REACHED, reached))
        self.history += self.events
        self.timeline += ((step, event) for event in self.events)
        if reached and not flags & MOVED:
            self.timeline.append((step, Event(EventType.REACHED, reached)))

    def note_faced(self, step: int) -> None:
        """Add what lies ahead to the `timeline`, on a step that may have brought no update."""
        cell, heading = self.maps.pose(self.row)
        if step > self.step and (thing := self.things.get(cell + STEPS[heading])) and thing.code < GOAL:
            self.timeline.append((step, Event(EventType.REACHED, thing)))

    def mark_start(self) -> None:
        """Count places and sides from now on, as a new instruction does."""
        self.start, self.start_floor, self.was_lost = Pose(self.cell, self.heading), self.floor_cell(), False
        for thing in filter(None, (*self.things.values(), self.carried)):
            thing.origin = thing.cell

    def restore_start(self) -> None:
        """Count places and sides from the episode's beginning, as the level's own mission does."""
        self.start, self.start_floor, self.was_lost = Pose(0, 0), 0, self._was_ever_lost
        for cell, thing in self.origins.items():
            thing.origin = cell

    def room(self) -> Room:
        return self.room_of(self.floor_cell())

    def floor_cell(self) -> int:
        """A cell of the agent's room. In a doorway that is the one ahead or, facing the wall, the last."""
        is_entering = self.is_in_doorway and self.code_at(self.ahead) not in BARRIERS
        return self.ahead if is_entering else self._last_floor

    def is_floor(self, cell: int) -> bool:
        """Whether it has been seen, and is no wall, lava or door."""
        code = self.code_at(cell)
        return bool(code) and code not in BARRIERS and code not in DOORS

    def room_of(self, cell: int) -> Room:
        for room in self._rooms:
            if cell in room.floor:
                return room
        cells, exits, is_whole, span = survey_room(self.maps.codes, self.row, self.size, cell)
        doors = dict(zip(exits[::2], exits[1::2], strict=True))
        things = list(filter(None, map(self.origins.get, cells + exits[::2])))
        room = Room(set(cells), doors, is_whole, things, span)
        # Those that are not whole come first, and go as soon as more is seen.
        self._rooms.insert(sum(not other.is_whole for other in self._rooms) if is_whole else 0, room)
        return room

    def things_in(self, room: Room) -> list[Thing]:
        """The things that are in the room now, doors included."""
        return [thing for cell, thing in self.things.items() if room.holds(cell)]

    def _note_surprise(self, flags: int) -> None:
        self.has_action_noise |= self.is_action_replaced
        if flags & REBUILT:
            self._rooms = []
        if flags & LOST:
            for thing in self.things.values():
                thing.cell = None
                self.alike[thing.target].remove(thing)
            self.things, self.origins, self.was_lost, self._was_ever_lost = {}, {}, True, True

    def _note_motion(self, is_lately: bool, news: list[Thing]) -> None:
        """Update `moving`. Twins of what has moved count too, until one is seen close by to stay put."""
        self._restless = (
            self._restless | {thing.target for thing in news if thing.cell is None} if is_lately else set()
        )
        twins = (
            thing for target in self._restless for thing in self.alike[target] if thing not in self._still
        )
        self._arrivals = {
            thing: self._arrivals.get(thing, self.step) for thing in twins if thing.cell is not None
        }
        for thing, step in self._arrivals.items():
            if self.step - step >= STILL_STEPS and is_in_view(
                thing.cell or 0, self.cell, self.heading, STILL_SIGHT
            ):
                self._still.add(thing)
        self.moving = self._arrivals.keys() - self._still

    def _note_events(self, flags: int) -> None:
        things, faced = self.things, self.things.get(self.ahead)
        if flags & CROSSED and (door := things.get(self.cell - STEPS[self.heading])):
            self.events.append(Event(EventType.CROSSED, door))
        elif flags & PICKED and faced:
            self.carried, faced.cell = things.pop(self.ahead), None
            self.events.append(Event(EventType.PICKED_UP, faced))
        elif flags & DROPPED and (dropped := self.carried):
            things[self.ahead], dropped.cell, self.carried = dropped, self.ahead, None
            self.events.append(Event(EventType.PUT_DOWN, dropped))
            for step in STEPS:
                if neighbor := things.get(self.ahead + step):
                    self.events.append(Event(EventType.PUT_BESIDE, dropped, neighbor))
        elif flags & TOGGLED and faced:
            event = EventType.OPENED if self.code_at(self.ahead) in OPEN else EventType.CLOSED
            self.events.append(Event(event, faced, self.carried if faced.code in LOCKED else None))
        elif flags & REFUSED and faced:
            self.events.append(Event(EventType.DID_NOT_OPEN, faced, self.carried))

    def _see(self, cell: int, code: int) -> None:
        known, target = self.things.get(cell), TARGETS.get(code)
        if known and known.target == target:
            known.code = code
            return
        if known:
            self.things.pop(cell).cell = None
            self.alike[known.target].remove(known)
            self.news.append(known)
        if target:
            self.things[cell] = thing = self._new_thing(code, cell)
            self.origins.setdefault(cell, thing)
            self.news.append(thing)

    def _new_thing(self, code: int, cell: int | None) -> Thing:
        thing = Thing(TARGETS[code], code, cell, cell, code)
        self.alike.setdefault(thing.target, []).append(thing)
        return thing
