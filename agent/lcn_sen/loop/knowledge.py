"""What exploring has taught about a task, and how it lines up with the episode under way."""

from collections.abc import Iterator
from typing import ClassVar, Literal, Self

from pydantic import BaseModel

from lcn_sen.loop import palettes
from lcn_sen.loop.chart import Chart, Door, Place, Spot, turned
from lcn_sen.loop.palettes import ANY, SENDING, UNCHANGED, Palettes
from lcn_sen.vocabulary import Contents


class Knowledge(BaseModel, frozen=True):
    """A chart in storable form, in the heading and colors of the last episode that added to it."""

    format: Literal[1] = 1
    rooms: tuple[tuple[Place, Contents], ...] = ()
    doors: tuple[Door, ...] = ()
    picks: tuple[tuple[Spot, float], ...] = ()
    goal: Spot | None = None
    colors_vary: bool = False
    shortcut_episodes: int = 0
    """How many episodes went on looking for a shorter solution."""
    allowed: ClassVar[Palettes] = ANY

    def recall(self, seen: Chart) -> Chart:
        """What this episode has `seen`, filled out from memory."""
        return self._recall(seen)[0]

    def including(self, seen: Chart, *, sought_shortcut: bool = False) -> Self:
        chart, recolored = self._recall(seen)
        return type(self)(
            rooms=tuple(chart.rooms.items()),
            doors=tuple(chart.doors.values()),
            picks=tuple(chart.picks.items()),
            goal=chart.goal,
            colors_vary=self.colors_vary or recolored,
            shortcut_episodes=self.shortcut_episodes + sought_shortcut,
        )

    def _recall(self, seen: Chart) -> tuple[Chart, bool]:
        """The agent has no compass and colors may change, so try every turn and every palette."""
        known = Chart(dict(self.rooms), {door.wall: door for door in self.doors}, dict(self.picks), self.goal)
        fits = []
        for turns in range(4):
            possible, conflicts, agreements = self.allowed, 0, 0
            for allowed, is_overlap in _evidence(known, seen, turns):
                if possible & allowed:
                    possible &= allowed
                    agreements += is_overlap
                else:
                    conflicts += 1
            # Rooms that look alike can always be matched by swapping colors. That is the simpler
            # account only once colors are known to change.
            is_far_fetched = not (self.colors_vary or possible & UNCHANGED)
            fits.append((conflicts, is_far_fetched, -agreements, turns, possible))
        *_, turns, possible = min(fits)
        return seen.over(known.transformed(turns, palettes.first(possible))), not possible & UNCHANGED


class LiteralKnowledge(Knowledge, frozen=True):
    """It never supposes that colors have changed."""

    allowed: ClassVar[Palettes] = UNCHANGED


def _evidence(known: Chart, seen: Chart, turns: int) -> Iterator[tuple[Palettes, bool]]:
    """For each thing seen: the palettes that it allows, and whether memory has that very thing."""
    for place, room in seen.rooms.items():
        if (remembered := known.rooms.get(turned(place, -turns))) is not None:
            yield palettes.matching(remembered, room), True
    for door in seen.doors.values():
        near, far = sorted(turned(place, -turns) for place in door.wall)
        if old := known.doors.get((near, far)):
            yield SENDING[old.color, door.color], True
            if old.key and door.key:
                yield palettes.turning_into(old.key, door.key), True
            for thing in door.refused:
                yield (ANY & ~palettes.turning_into(old.key, thing) if old.key else ANY), False
        else:
            for other in known.exits(near) + known.exits(far):
                yield ANY & ~SENDING[other.color, door.color], False
    if known.goal:
        for (place, thing), count in seen.picks.items():
            if count >= 1 and turned(place, -turns) == known.goal[0]:
                yield ANY & ~palettes.turning_into(known.goal[1], thing), False
