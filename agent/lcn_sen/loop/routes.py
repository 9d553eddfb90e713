"""Plans over a chart, in subgoals: walking through doors, fetching things and unlocking known locks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from lcn_sen.loop.chart import Chart, Door, Place, Wall
from lcn_sen.vocabulary import Contents, Kind, Subgoal, Target

BEAM = 4
"""How many ways of opening each door are kept per round. Any one of them keeps the search complete."""

Move: TypeAlias = tuple[Place, Subgoal]
"""A subgoal and the room that it begins in."""


class Situation(NamedTuple):
    place: Place
    carried: Target | None
    opened: frozenset[Wall]
    lying: dict[Place, Contents]
    moves: tuple[Move, ...] = ()
    """How it comes about."""


def through(place: Place, door: Door) -> Move:
    return place, Subgoal.on(Target(Kind.DOOR, door.color))


class Router:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._exits = {place: chart.exits(place) for place in chart.rooms}
        self._walks: dict[tuple[Place, frozenset[Wall]], dict[Place, tuple[Move, ...]]] = {}

    def walks(self, start: Place, opened: frozenset[Wall]) -> dict[Place, tuple[Move, ...]]:
        """The shortest walk to each known room that takes no unlocking, nearest first."""
        if (start, opened) not in self._walks:
            walks: dict[Place, tuple[Move, ...]] = {start: ()}
            queue = [start]
            for place in queue:
                for door in self._exits[place]:
                    beyond = door.beyond(place)
                    if (
                        beyond in self._exits
                        and beyond not in walks
                        and (door.wall in opened or not door.locked)
                    ):
                        walks[beyond] = (*walks[place], through(place, door))
                        queue.append(beyond)
            self._walks[start, opened] = walks
        return self._walks[start, opened]

    def holding(self, now: Situation, thing: Target) -> Iterator[Situation]:
        """Each way to come to hold `thing` with no unlocking, nearest first."""
        if now.carried == thing:
            yield now
            return
        for place, walk in self.walks(now.place, now.opened).items():
            if thing in now.lying[place]:
                left = [*now.lying[place], *([now.carried] if now.carried else [])]
                left.remove(thing)
                moves = (*now.moves, *walk, (place, Subgoal.on(thing)))
                yield Situation(place, thing, now.opened, now.lying | {place: tuple(left)}, moves)

    def situations(self, now: Situation) -> list[Situation]:
        """`now`, and what unlocking more and more doors with their known keys leads to, cheapest first."""
        found, frontier = [now], [now]
        while frontier:
            ways: dict[Place, dict[frozenset[Wall], Situation]] = defaultdict(dict)
            following = [later for situation in frontier for later in self._unlockings(situation)]
            for later in sorted(following, key=lambda situation: len(situation.moves)):
                if len(ways[later.place]) < BEAM:
                    ways[later.place].setdefault(later.opened, later)
            frontier = [situation for way in ways.values() for situation in way.values()]
            found += frontier
        return sorted(found, key=lambda situation: len(situation.moves))

    def _unlockings(self, now: Situation) -> Iterator[Situation]:
        reach = self.walks(now.place, now.opened)
        for place in reach:
            for door in self._exits[place]:
                beyond = door.beyond(place)
                if door.key is None or door.wall in now.opened or beyond not in self._exits:
                    continue
                for ready in self.holding(now, door.key):
                    moves = (*ready.moves, *self.walks(ready.place, now.opened)[place], through(place, door))
                    yield Situation(beyond, door.key, now.opened | {door.wall}, ready.lying, moves)

    def to_goal(self, now: Situation) -> tuple[Move, ...] | None:
        """The shortest known way to pick up the goal."""
        if self._chart.goal is None:
            return None
        place, thing = self._chart.goal
        ways = [
            (*situation.moves, *walks[place], (place, Subgoal.on(thing)))
            for situation in self.situations(now)
            if place in (walks := self.walks(situation.place, situation.opened))
            and thing in situation.lying[place]
        ]
        return min(ways, key=len, default=None)
