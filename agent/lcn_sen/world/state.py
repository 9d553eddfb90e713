"""One episode's map as things, rooms and events."""

from dataclasses import dataclass
from typing import NamedTuple

from lcn_sen.skills import Event
from lcn_sen.tiles import HANDS, Bytes
from lcn_sen.vocabulary import OBJECTS, Kind, Target
from lcn_sen.world import grid_map
from lcn_sen.world.cells import BARRIERS, DOORS, LOCKED, OPEN, STEPS
from lcn_sen.world.grid_map import TARGETS, GridMaps


@dataclass(eq=False, slots=True)
class Thing:
    """Twins are different things."""

    target: Target
    code: int
    """Its tile code, which holds a door's state."""
    origin: int | None
    """Where it was first seen."""
    cell: int | None
    """None while it is carried, and once it is gone."""


class Happening(NamedTuple):
    event: Event
    thing: Thing
    second: Thing | None = None
    """What it was put beside, or what was in hand at a locked door."""


class Room(NamedTuple):
    floor: set[int]
    """As far as it has been seen, with the cells that hold objects."""
    doors: dict[int, int]
    """Each door's cell, and the heading in which one leaves by it."""
    is_whole: bool

    def holds(self, cell: int | None) -> bool:
        return cell in self.floor or cell in self.doors


class World:
    """It stands as of its last update. Steps on which nothing happens need bring none."""

    def __init__(self, maps: GridMaps, row: int) -> None:
        self.maps, self._row = maps, row
        self.step = self.cell = self.heading = self.ahead = 0
        self.things: dict[int, Thing] = {}
        self.origins: dict[int, Thing] = {}
        """What each cell held at first sight."""
        self.carried: Thing | None = None
        self.is_in_doorway = False
        self.history: list[Happening] = []
        self.has_strayed = self.was_lost = False
        """Whether any action went astray so far, and whether the map ever had to be begun again."""

        # Of the last step:
        self.events: list[Happening] = []
        self.news: list[Thing] = []
        """The things that came into view, or were found gone."""
        self.reached: Thing | None = None
        """The goal square underfoot, or else the object or door ahead."""
        self.is_astray = self.has_left_doorway = False

        self._last_floor = self._cells_seen = 0
        self._whole_rooms: dict[int, Room] = {}
        self._partial_rooms: list[Room] = []

    @property
    def codes(self) -> Bytes:
        codes: Bytes = self.maps.codes[self._row]
        return codes

    def code_at(self, cell: int) -> int:
        code: int = self.maps.codes.item(self._row, self.maps.index(cell))
        return code

    def update(self, step: int, report: list[int], changes: list[list[int]]) -> None:
        """Take in what `GridMaps.advance` found."""
        self.cell, self.heading, flags, hands, self._last_floor, cells_seen = report
        self.step, self.ahead, self.events, self.news = step, self.cell + STEPS[self.heading], [], []
        self.is_astray, self.has_left_doorway = (
            flags & grid_map.STRAYED > 0,
            flags & grid_map.LEFT_DOORWAY > 0,
        )
        self.has_strayed |= self.is_astray
        if flags & grid_map.REBUILT:
            self._whole_rooms, self._partial_rooms = {}, []
        elif cells_seen != self._cells_seen:
            self._cells_seen, self._partial_rooms = cells_seen, []
        if flags & grid_map.LOST:
            for thing in self.things.values():
                thing.cell = None
            self.things, self.origins, self.was_lost = {}, {}, True
        elif flags >= grid_map.CROSSED:
            self._note_events(flags)
        for cell, code in changes:
            self._see(cell, code)
        if (self.carried.code - grid_map.PORTABLE.start if self.carried else -1) != hands - HANDS - 1:
            index = hands - HANDS - 1
            self.carried = Thing(OBJECTS[index], grid_map.PORTABLE[index], None, None) if index >= 0 else None

        underfoot, faced = self.things.get(self.cell), self.things.get(self.ahead)
        self.is_in_doorway = underfoot is not None and underfoot.code in DOORS
        if underfoot and not self.is_in_doorway:
            self.reached = underfoot
        else:
            self.reached = faced if faced and faced.target.kind is not Kind.GOAL else None
        if self.reached and flags & grid_map.MOVED:
            self.events.append(Happening(Event.REACHED, self.reached))
        self.history += self.events

    def room(self) -> Room:
        return self.room_of(self.floor_cell())

    def floor_cell(self) -> int:
        """A cell of the agent's room. In a doorway that is the room ahead or, facing the wall, the one left."""
        is_entering = self.is_in_doorway and self.code_at(self.ahead) not in BARRIERS
        return self.ahead if is_entering else self._last_floor

    def room_of(self, cell: int) -> Room:
        if whole := self._whole_rooms.get(cell):
            return whole
        for room in self._partial_rooms:
            if cell in room.floor:
                return room
        floor, doors, is_whole = grid_map.flood(self.codes, self.maps.side, cell, True)
        room = Room(set(floor.tolist()), dict(doors.tolist()), is_whole)
        if is_whole:
            self._whole_rooms.update(dict.fromkeys(room.floor, room))
        else:
            self._partial_rooms.append(room)
        return room

    def things_in(self, room: Room, *, at_first: bool = False) -> list[Thing]:
        things = self.origins if at_first else self.things
        return [things[cell] for cell in (*(things.keys() & room.floor), *room.doors) if cell in things]

    def _note_events(self, flags: int) -> None:
        things, faced = self.things, self.things.get(self.ahead)
        if flags & grid_map.CROSSED and (door := things.get(self.cell - STEPS[self.heading])):
            self.events.append(Happening(Event.CROSSED, door))
        elif flags & grid_map.PICKED and faced:
            self.carried, faced.cell = things.pop(self.ahead), None
            self.events.append(Happening(Event.PICKED_UP, faced))
        elif flags & grid_map.DROPPED and (dropped := self.carried):
            things[self.ahead], dropped.cell, self.carried = dropped, self.ahead, None
            self.events.append(Happening(Event.PUT_DOWN, dropped))
            for step in STEPS:
                if neighbor := things.get(self.ahead + step):
                    self.events.append(Happening(Event.PUT_BESIDE, dropped, neighbor))
        elif flags & grid_map.TOGGLED and faced:
            event = Event.OPENED if self.code_at(self.ahead) in OPEN else Event.CLOSED
            self.events.append(Happening(event, faced, self.carried if faced.code in LOCKED else None))
        elif flags & grid_map.REFUSED and faced:
            self.events.append(Happening(Event.DID_NOT_OPEN, faced, self.carried))

    def _see(self, cell: int, code: int) -> None:
        known, target = self.things.get(cell), TARGETS.get(code)
        if known and known.target == target:
            known.code = code
            return
        if known:
            self.things.pop(cell).cell = None
            self.news.append(known)
        if target:
            self.things[cell] = thing = Thing(target, code, cell, cell)
            self.origins.setdefault(cell, thing)
            self.news.append(thing)
