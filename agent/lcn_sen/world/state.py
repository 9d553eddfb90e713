"""What each step of an episode has brought about on its map."""

from lcn_sen.observation.names import NO_NAMES, Names
from lcn_sen.observation.tiles import EMPTY, LAVA, VIEW, Bytes
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Action, Compass, Target
from lcn_sen.world.agent_fields import (
    CROSSED,
    DISPLACED,
    DROPPED,
    LEFT_DOORWAY,
    LOST,
    MOVED,
    PICKED,
    REBUILT,
    REFUSED,
    REPLACED,
    TOGGLED,
    TOUCHED,
    UNPACKED,
)
from lcn_sen.world.cells import (
    BARRIERS,
    DOORS,
    FREE,
    LOCKED,
    OPEN,
    PORTABLE,
    SQUARES,
    STEPS,
    WALLS,
    Pose,
    is_in_view,
)
from lcn_sen.world.contacts import Contacts
from lcn_sen.world.mapping import CHANGE, GridMaps
from lcn_sen.world.thing_map import ThingMap
from lcn_sen.world.things import Change, Event, Move, Room, Thing

STILL_STEPS, STILL_SIGHT = 6, 3
"""An object does not move by itself if it has stayed put so long, and is in a view of this size."""
_EVENTS = CROSSED | PICKED | DROPPED | TOGGLED | REFUSED


class World(ThingMap):
    """What the agent knows of one episode's level. A step on which nothing happens may bring no update."""

    def __init__(
        self, maps: GridMaps, row: int, names: Names = NO_NAMES, direction: int | None = None
    ) -> None:
        """`direction` is MiniGrid's, at the start."""
        super().__init__(maps, row, names)
        self.contacts, self._direction, self.step = Contacts(), direction, 0
        self.entries = [0]
        """A cell of each room in which the agent has been, in that order."""
        self.start, self.start_floor = Pose(0, 0), 0
        """Where the mission was given, and a cell of that room."""
        self.viewpoint = self.start
        """Where it was last seen from when the mission was given. Positions count from there."""
        self.moving: set[Thing] = set()
        """The objects that are expected to move by themselves."""
        self.off_limits: set[int] = set()
        """The cells that a goal wants the agent to keep off for now."""
        self.sight = VIEW
        self.is_in_doorway = False
        self.history: list[Event] = []
        self.timeline: list[tuple[int, Event]] = []
        """The `history` with each event's step, the contacts, and all else that the agent has faced."""
        self.keeps_timeline = True
        """Only missions and instructions refer to it."""
        self.was_lost = self.has_lost_start = False
        """Whether the map has had to be begun again since the mission was given, and ever."""

        # Of the last step:
        self.reached: Thing | None = None
        """The goal square underfoot, or else the object or door ahead."""
        self.move = Move(Action.DONE, 0, EMPTY, None, None)
        self.is_action_replaced = self.has_left_doorway = self.is_displaced = self.is_lost = False

        self._last_floor = self.cells_seen = 0
        self._restless: set[Target] = set()
        """What has lately moved by itself."""
        self._arrivals: dict[Thing, int] = {}
        """The step at which each of the `moving` was first seen where it is."""
        self._still: set[Thing] = set()

    def heading_of(self, side: Compass) -> int | None:
        """None if the level has not said which way the agent faces."""
        return None if self._direction is None else (list(Compass).index(side) - self._direction) % 4

    def side_of(self, heading: int) -> Compass:
        """If the level has not said which way the agent faces, it is taken to have begun facing east."""
        return list(Compass)[(heading + (self._direction or 0)) % 4]

    def terrain(self) -> Bytes:
        """The map, for finding a way. What is off limits shows as lava, a barrier that hides nothing."""
        codes: Bytes = self.maps.codes[self.row]
        if cells := [cell for cell in self.off_limits if cell != self.cell and self.code_at(cell) in FREE]:
            codes = codes.copy()
            codes[[self.maps.index(self.row, cell) for cell in cells]] = LAVA
        return codes

    def way_on(self, cell: int, heading: int) -> int | None:
        """The heading in which a corridor goes on from a cell, unless it forks, ends or opens out there."""
        turns = ((heading + turn) % 4 for turn in (3, 0, 1))
        ways = [onward for onward in turns if self.code_at(cell + STEPS[onward]) not in BARRIERS]
        return ways[0] if len(ways) == 1 else None

    def update(self, step: int, report: list[int], changes: list[int]) -> None:
        """Take in what `GridMaps.advance` found."""
        _, first, last, cell, self.heading, flags, held = report[:7]
        self._last_floor, seen, self.sight, unrest, action, origin, faced = report[7:]
        self.step, self.cell, self.ahead = step, cell, cell + STEPS[self.heading]
        contacts, carried = self.contacts, self.carried
        self.events, self.news, contacts.events, contacts.was_refused = [], [], [], False
        self.is_action_replaced, self.has_left_doorway = flags & REPLACED > 0, flags & LEFT_DOORWAY > 0
        self.is_displaced, self.is_lost, self.changes = flags & DISPLACED > 0, flags & LOST > 0, []
        place = origin + STEPS[self.heading]
        touched = (
            self.things.get(place) if flags & TOUCHED and Action.FORWARD <= action <= Action.TOGGLE else None
        )
        self.move = Move(action, origin, faced, touched, carried)
        if flags & (REPLACED | REBUILT):
            self._note_surprise(flags)
        if flags & _EVENTS:
            self._note_events(flags)
        box = self.things.get(self.ahead) if flags & UNPACKED else None
        for index in range(first, last, CHANGE):
            changed, tile, before, age = changes[index : index + CHANGE]
            if before:
                self.changes.append(Change(changed, before, tile, step - age, self.things.get(changed)))
            self._see(changed, tile)
        if seen != self.cells_seen:
            self.cells_seen = seen
            self._outdate_rooms()
        if box:
            self.events.append(Event(EventType.UNPACKED, box, self.things.get(self.ahead)))
        if held != (self.carried.tile if self.carried else EMPTY):
            self._note_hands(held)
        if touched and not self.is_lost:
            contacts.note(self, action, touched, place, faced, carried)
        if unrest or self._restless:
            news = [
                thing for thing in self.news if thing not in (box, touched) and thing not in contacts.trodden
            ]
            self._note_motion(unrest > 0, news)
        if contacts.trodden:
            contacts.look_back(self)
        if self.beliefs.is_stale:
            self.settle_roles()
        underfoot, reached = self.things.get(cell), self.things.get(self.ahead)
        self.is_in_doorway = underfoot is not None and underfoot.code in DOORS
        if underfoot and underfoot.code in SQUARES:
            reached = underfoot
        elif reached and self.is_ground(reached):
            reached = None
        self.reached = reached
        if reached and flags & MOVED:
            self.events.append(Event(EventType.REACHED, reached))
        self.history += self.events
        if self.keeps_timeline:
            self.timeline += [(step, event) for event in self.events + contacts.events]
            if reached and not flags & MOVED:
                self.timeline.append((step, Event(EventType.REACHED, reached)))

    def note_faced(self, step: int) -> None:
        """Add what lies ahead to the `timeline`, on a step that may have brought no update."""
        if self.keeps_timeline and step > self.step:
            cell, heading = self.maps.pose(self.row)
            if (thing := self.things.get(cell + STEPS[heading])) and not self.is_ground(thing):
                self.timeline.append((step, Event(EventType.REACHED, thing)))

    def mark_start(self) -> None:
        """Count places and sides from now on, as a new instruction does."""
        self.start, self.start_floor, self.was_lost = Pose(self.cell, self.heading), self.floor_cell(), False
        for thing in filter(None, (*self.things.values(), self.carried)):
            thing.origin = thing.cell

    def restore_start(self) -> None:
        """Count places and sides from the episode's beginning, as the level's own mission does."""
        self.start, self.start_floor, self.was_lost = Pose(0, 0), 0, self.has_lost_start
        for cell, thing in self.origins.items():
            thing.origin = cell

    def room(self) -> Room:
        return self.room_of(self.floor_cell())

    def floor_cell(self) -> int:
        """A cell of the agent's room. In a doorway that is the one ahead or, facing the wall, the last."""
        is_entering = self.is_in_doorway and self.code_at(self.ahead) not in WALLS
        return self.ahead if is_entering else self._last_floor

    def is_floor(self, cell: int) -> bool:
        """Whether it has been seen, and is no wall, lava or door."""
        code = self.code_at(cell)
        return bool(code) and code not in WALLS and code not in DOORS

    def _note_surprise(self, flags: int) -> None:
        self.has_action_noise |= self.is_action_replaced
        if flags & REBUILT:
            self._rooms = []
        if flags & LOST:
            for thing in self.things.values():
                thing.cell = None
                self.alike[thing.target].remove(thing)
            self.entries, self.contacts.trodden, self.scenery = [self.cell], {}, {}
            self.things, self.origins, self.was_lost, self.has_lost_start = {}, {}, True, True

    def _note_motion(self, is_lately: bool, news: list[Thing]) -> None:
        """Update `moving`. Twins of what has moved count too, until one is seen close by to stay put."""
        self._restless = (
            self._restless | {thing.target for thing in news if thing.cell is None and thing.code in PORTABLE}
            if is_lately
            else set()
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
        if flags & CROSSED and (door := things.get(self.move.origin)):
            self.events.append(Event(EventType.CROSSED, door))
            self.entries.append(self.cell)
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
