"""A map of rooms, doors and what was tried on them.

Counts cannot name a room, since two may hold the same things. A room is named by the doors walked:
the start is (0, 0), and each door leads one place further along the heading it was crossed with.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from lcn_sen.loop.palettes import Palette, repaint
from lcn_sen.vocabulary import Color, Contents, Kind, Target, contents_of

Place: TypeAlias = tuple[int, int]
START: Place = (0, 0)

_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def turned(place: Place, turns: int) -> Place:
    for _ in range(turns % 4):
        place = -place[1], place[0]
    return place


class Door(NamedTuple):
    """A door that the agent has stood at. Its state is the one that an episode begins with."""

    near: Place
    far: Place
    color: Color
    locked: bool = False
    key: Target | None = None
    """What unlocked it, if anything has."""
    refused: tuple[Target, ...] = ()
    """What did not."""

    @classmethod
    def at(cls, place: Place, heading: int, color: Color) -> "Door":
        beyond = place[0] + _STEPS[heading][0], place[1] + _STEPS[heading][1]
        return cls(min(place, beyond), max(place, beyond), color)

    @property
    def wall(self) -> "Wall":
        return self.near, self.far

    def beyond(self, place: Place) -> Place:
        return self.far if place == self.near else self.near

    def joined(self, earlier: "Door") -> "Door":
        refused = contents_of({*self.refused, *earlier.refused} - {self.key})
        key = self.key or (None if earlier.key in self.refused else earlier.key)
        return Door(self.near, self.far, self.color, self.locked or earlier.locked, key, refused)


Wall: TypeAlias = tuple[Place, Place]
Spot: TypeAlias = tuple[Place, Target]


@dataclass
class Chart:
    rooms: dict[Place, Contents] = field(default_factory=dict)
    """What each room holds at first sight."""
    doors: dict[Wall, Door] = field(default_factory=dict)
    picks: dict[Spot, float] = field(default_factory=dict)
    """How often each object was picked up for no reward. A pick that may have been of a twin counts half."""
    goal: Spot | None = None

    def exits(self, place: Place) -> list[Door]:
        walls = (Door.at(place, heading, Color.RED).wall for heading in range(4))
        return [self.doors[wall] for wall in walls if wall in self.doors]

    def door(self, place: Place, color: Color) -> Door | None:
        return next((door for door in self.exits(place) if door.color is color), None)

    def transformed(self, turns: int, palette: Palette) -> "Chart":
        """The same map as an episode with another first heading and other colors would draw it."""

        def move(spot: Spot) -> Spot:
            return turned(spot[0], turns), repaint(spot[1], palette)

        chart = Chart(picks={move(spot): count for spot, count in self.picks.items()})
        chart.goal = move(self.goal) if self.goal else None
        for place, room in self.rooms.items():
            chart.rooms[turned(place, turns)] = contents_of(repaint(thing, palette) for thing in room)
        for door in self.doors.values():
            near, far = sorted(turned(place, turns) for place in door.wall)
            key = repaint(door.key, palette) if door.key else None
            refused = contents_of(repaint(thing, palette) for thing in door.refused)
            chart.doors[near, far] = Door(near, far, palette[door.color], door.locked, key, refused)
        return chart

    def over(self, earlier: "Chart") -> "Chart":
        """This map, filled out with all of an earlier one that agrees with it and is joined to it."""
        chart = Chart(dict(self.rooms), dict(self.doors), dict(self.picks), self.goal)
        agreeing = {place for place, room in earlier.rooms.items() if self.rooms.get(place, room) == room}
        pending = [place for place in chart.rooms if place in agreeing]
        while pending:
            place = pending.pop()
            for door in earlier.exits(place):
                if (seen := self.doors.get(door.wall)) and seen.color is door.color:
                    chart.doors[door.wall] = seen.joined(door)
                elif not seen and chart._has_room_for(door):
                    chart.doors[door.wall] = door
                else:
                    continue
                beyond = door.beyond(place)
                if beyond in agreeing and beyond not in chart.rooms:
                    chart.rooms[beyond] = earlier.rooms[beyond]
                    pending.append(beyond)
        kept = agreeing.intersection(chart.rooms)
        for spot, count in earlier.picks.items():
            if spot[0] in kept:
                chart.picks[spot] = chart.picks.get(spot, 0) + count
        if earlier.goal and earlier.goal[0] in kept and self.picks.get(earlier.goal, 0) < 1:
            chart.goal = self.goal or earlier.goal
        return chart

    def _has_room_for(self, door: Door) -> bool:
        seen_as = Target(Kind.DOOR, door.color)
        return all(
            seen_as in self.rooms.get(place, (seen_as,)) and self.door(place, door.color) is None
            for place in door.wall
        )
