"""What earlier episodes tried in each room, though their colors may not be those of the episode under way."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from operator import and_, or_

from lcn_sen.knowledge.palettes import ANY, SENDING, UNCHANGED, Palette, Palettes, colors_of, first, matching
from lcn_sen.knowledge.traces import Ending, Place, Spot, Trace, doors_to, place_behind
from lcn_sen.vocabulary import Contents, Kind, Target, contents_of


class Tries:
    """Colors count as unchanged unless the first room matches an earlier episode's only in other colors.

    Where several palettes then fit, it takes rooms that look alike for the same and guesses the rest.
    With `is_wary` it guesses nothing, and counts only the tries that are certain.
    """

    def __init__(self, traces: Sequence[Trace], is_wary: bool) -> None:
        self._is_wary = is_wary
        self._traces, self._rooms = traces, list(map(_rooms_of, traces))
        self._palettes = [UNCHANGED] * len(traces)
        """For each trace, those that may lead from its colors to this episode's."""
        self._counts: dict[Spot, int] = {}

    def see(self, place: Place, things: Iterable[Target], is_whole: bool) -> None:
        """Take in what this episode has found in a room."""
        seen, before = frozenset(filter(_may_change, things)), self._palettes
        if place:
            self._palettes = [
                self._narrowed(palettes, rooms, place, seen, is_whole)
                for palettes, rooms in zip(before, self._rooms, strict=True)
            ]
        else:
            fits = [matching(rooms.get("", ()), seen, is_whole) for rooms in self._rooms]
            have_changed = any(each and not each & UNCHANGED for each in fits)
            self._palettes = [each if each and have_changed else UNCHANGED for each in fits]
        if self._palettes != before:
            self._counts.clear()

    def count(self, spot: Spot) -> int:
        """How often it was tried in episodes that did not pay."""
        if spot not in self._counts:
            self._counts[spot] = sum(
                _count_in(trace, spot, palettes if self._is_wary else first(palettes))
                for trace, palettes in zip(self._traces, self._palettes, strict=True)
                if trace.ending is not Ending.PAID
            )
        return self._counts[spot]

    def is_unfinished(self, place: Place) -> bool:
        """Whether something may have been seen there or further on, and never tried."""
        return any(
            not self.count(_recolored(spot, colors_of(first(fits))))
            for trace, palettes in zip(self._traces, self._palettes, strict=True)
            for spot in trace.untried
            if (fits := palettes & _leading(spot[1][: len(place)], place))
        )

    def _narrowed(
        self,
        palettes: Palettes,
        rooms: dict[Place, Contents],
        place: Place,
        things: frozenset[Target],
        is_whole: bool,
    ) -> Palettes:
        """It is one of the `rooms` with the same things, or a new one. If neither, it tells nothing."""
        same, new = 0, palettes
        for old, room in rooms.items():
            if way := palettes & _leading(old, place):
                same, new = same | way & matching(room, things, is_whole), new & ~way
        return same if same and not self._is_wary else same | new or palettes


def _count_in(trace: Trace, spot: Spot, palettes: Palettes) -> int:
    """0 unless it was tried under every one of the palettes."""
    fits = [each for old in trace.tried if (each := palettes & _sending(old, spot))]
    return len(fits) if reduce(or_, fits, 0) == palettes else 0


def _may_change(thing: Target) -> bool:
    """Levels that shuffle colors leave their goal squares green."""
    return thing.kind is not Kind.GOAL


def _rooms_of(trace: Trace) -> dict[Place, Contents]:
    rooms = defaultdict(list)
    for thing, place in (*trace.tried, *trace.untried):
        rooms[place].append(thing)
    return {place: contents_of(filter(_may_change, things)) for place, things in rooms.items()}


@lru_cache(maxsize=4096)
def _leading(old: Place, new: Place) -> Palettes:
    if len(old) != len(new):
        return 0
    return reduce(and_, (SENDING[pair] for pair in zip(doors_to(old), doors_to(new), strict=True)), ANY)


def _sending(old: Spot, new: Spot) -> Palettes:
    (thing, place), (other, other_place) = old, new
    if thing.kind is not other.kind:
        return 0
    colors = SENDING[thing.color, other.color] if _may_change(thing) else ANY * (thing == other)
    return colors & _leading(place, other_place)


def _recolored(spot: Spot, palette: Palette) -> Spot:
    thing, place = spot
    thing = Target(thing.kind, palette[thing.color]) if _may_change(thing) else thing
    return thing, reduce(place_behind, (palette[color] for color in doors_to(place)), "")
