"""One episode's map as things and rooms."""

from collections.abc import Iterable

from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import EMPTY, GREY_WALL, OPAQUE_WARY, UNSEEN
from lcn_sen.vocabulary import Action, Target
from lcn_sen.world.agent_fields import HIDES_HANDS, SHOWN, STEP
from lcn_sen.world.beliefs import Beliefs
from lcn_sen.world.cells import SQUARES
from lcn_sen.world.grid_map import Size, extend_room, survey_room
from lcn_sen.world.mapping import GridMaps
from lcn_sen.world.things import Change, Event, Room, Thing

HALL_CELLS = 400
"""A room with more floor is not surveyed anew whenever more is seen, but only from its edge."""


class ThingMap:
    def __init__(self, maps: GridMaps, row: int, names: Names) -> None:
        self.maps, self.row, self.beliefs = maps, row, Beliefs(maps, row, names)
        self.cell = self.heading = self.ahead = 0
        self.things: dict[int, Thing] = {}
        self.origins: dict[int, Thing] = {}
        """What each cell held at first sight."""
        self.alike: dict[Target, list[Thing]] = {}
        """The things on the map or in hand, by what they are. What has been met once keeps its key."""
        self.scenery: dict[int, int] = {}
        """The tiles of lava and colored walls, by cell. They are things only once they are in doubt."""
        self.carried: Thing | None = None
        self.hides_hands = bool(maps.agents[row, HIDES_HANDS])
        """Whether views do not show what is carried, so that `carried` is only a belief."""
        self.sees_all = bool(maps.agents[row, SHOWN])
        """Whether it is given whole grids."""
        self.doubts_hands = False
        """Whether what has just been lifted is to be put back at once, to see what it has become."""
        self.has_action_noise = False
        """Whether the level has ever replaced an action."""
        self.events: list[Event] = []
        self.changes: list[Change] = []
        self.news: list[Thing] = []
        """What came into view or was found gone. Like the `events`, it is of the last step."""
        self._rooms: list[Room] = []

    @property
    def size(self) -> Size:
        return self.maps.sizes[self.row]

    def code_at(self, cell: int) -> int:
        code: int = self.maps.codes.item(self.row, self.maps.index(self.row, cell))
        return code

    def tile_at(self, cell: int) -> int:
        tile: int = self.maps.tiles.item(self.row, self.maps.index(self.row, cell))
        return tile

    def seen_at(self, cell: int) -> int:
        """The last step at which the cell was in view."""
        step: int = self.maps.looks.item(self.row, self.maps.index(self.row, cell))
        return step - 1

    def sees_past(self, cell: int) -> bool:
        return self.code_at(cell) < OPAQUE_WARY

    def has(self, thing: Thing) -> bool:
        """Whether it is still on the map or in hand."""
        return thing.cell is not None or thing is self.carried

    def is_ground(self, thing: Thing) -> bool:
        """Whether to go to it is to stand on it."""
        return thing.code in SQUARES or (not self.beliefs.is_stock and self.beliefs.is_ground(thing.tile))

    def settle_roles(self) -> None:
        """Have the map and its things follow what has changed in the `beliefs`."""
        if self.beliefs.is_stale and (roles := self.beliefs.assign_roles()):
            self._rooms = []
            for thing in filter(None, (*self.things.values(), self.carried)):
                thing.code = roles.get(thing.tile, thing.code)
            for cell in [cell for cell, tile in self.scenery.items() if tile in roles]:
                self._see(cell, self.scenery[cell])

    def fade(self, cells: Iterable[int]) -> None:
        """Count the cells as unseen, since they may have changed. Their things are remembered."""
        # No view shows the cell underfoot.
        places = [self.maps.index(self.row, cell) for cell in cells if cell != self.cell]
        self.maps.codes[self.row, places] = UNSEEN
        self._rooms = []

    def fade_all(self) -> None:
        """Count all as unseen that is out of view."""
        looks, here = self.maps.looks[self.row], self.maps.index(self.row, self.cell)
        is_kept = looks == self.maps.agents[self.row, STEP] & 0xFFFF
        is_kept[here] = True
        self.maps.codes[self.row] *= is_kept
        self._rooms = []

    def erase(self, thing: Thing) -> None:
        """Take a thing off the map, though its cell is not in view."""
        if thing.cell is not None:
            self.rewrite(thing.cell, EMPTY)

    def rewrite(self, cell: int, code: int) -> None:
        """Put one of MiniGrid's tiles in a cell that is not in view."""
        index, self._rooms = self.maps.index(self.row, cell), []
        self.maps.codes[self.row, index] = self.maps.tiles[self.row, index] = code
        self._see(cell, code)

    def replace(self, new: Thing, old: Thing) -> None:
        """What seemed a new thing is an old one that has moved."""
        self.erase(old)
        assert new.cell is not None
        twins = self.alike[new.target]
        twins[twins.index(new)] = self.things[new.cell] = old
        old.target, old.tile, old.code, old.cell, new.cell = new.target, new.tile, new.code, new.cell, None

    def room_of(self, cell: int) -> Room:
        for room in self._rooms:
            if cell in room.floor and (room.map_size == self.size or room.is_whole):
                return room
        cells, exits, edge, marks, span = survey_room(self.maps.codes[self.row], self.size, cell)
        room = Room(set(), {}, [], span, edge, marks, self.size)
        self._add_to(room, cells, exits)
        # Those that are not whole come first.
        self._rooms.insert(sum(not other.is_whole for other in self._rooms) if room.is_whole else 0, room)
        return room

    def is_rectangle(self, cell: int) -> bool:
        """Whether the cell's room is a rectangle with no barrier in it."""
        if len((room := self.room_of(cell)).floor) <= HALL_CELLS or not room.span:
            return room.span > 0
        return survey_room(self.maps.codes[self.row], self.size, cell)[-1] > 0

    def _outdate_rooms(self) -> None:
        """More has been seen, so the rooms that were not whole are extended or forgotten."""
        halls = []
        while self._rooms and not self._rooms[0].is_whole:
            if len((room := self._rooms.pop(0)).floor) > HALL_CELLS and room.map_size == self.size:
                cells, exits, edge = extend_room(self.maps.codes[self.row], self.size, room.edge, room.marks)
                if len(edge):
                    self._add_to(room, cells, exits)
                    room.edge = edge
                    halls.append(room)
        self._rooms[:0] = halls

    def _add_to(self, room: Room, cells: list[int], exits: list[int]) -> None:
        found = map(self.origins.get, cells + [cell for cell in exits[::2] if cell not in room.doors])
        room.things += [thing for thing in found if thing and not thing.target.kind.is_own]
        room.floor.update(cells)
        room.doors.update(zip(exits[::2], exits[1::2], strict=True))

    def things_in(self, room: Room) -> list[Thing]:
        """The things that are in the room now, doors included."""
        return [thing for cell, thing in self.things.items() if room.holds(cell)]

    def _note_hands(self, tile: int) -> None:
        before, target = self.carried, self.beliefs.target_of(tile)
        if before and before.target == target:
            before.tile = tile
        else:
            self.carried = self._new_thing(target, tile, None) if target else None
        if target:
            self.beliefs.note(tile, Action.PICKUP, True)

    def _see(self, cell: int, tile: int) -> None:
        known, target = self.things.get(cell), self.beliefs.target_of(tile)
        self.scenery.pop(cell, None)
        if not target and tile not in (EMPTY, GREY_WALL):
            self.scenery[cell] = tile
        if known and known.target == target:
            known.tile, known.code = tile, self.code_at(cell)
            return
        if known:
            self.things.pop(cell).cell = None
            self.alike[known.target].remove(known)
            self.news.append(known)
        if target:
            self.things[cell] = thing = self._new_thing(target, tile, cell)
            self.origins.setdefault(cell, thing)
            self.news.append(thing)

    def _new_thing(self, target: Target, tile: int, cell: int | None) -> Thing:
        code = self.maps.legends.roles.item(self.row, tile)
        thing = Thing(target, tile, code, cell, cell, code)
        self.alike.setdefault(thing.target, []).append(thing)
        return thing
