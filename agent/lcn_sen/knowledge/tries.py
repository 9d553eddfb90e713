"""What earlier episodes tried in each room, in the colors of the episode under way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_, or_

from lcn_sen.knowledge.palettes import SENDING, UNCHANGED, Palette, Palettes, first_of, matching
from lcn_sen.knowledge.traces import Ending, Place, Trace
from lcn_sen.vocabulary import COLORS, Contents, Target, contents_of

_Spots = Iterable[tuple[Target, Place]]


class Tries:
    """Colors count as unchanged unless the first room is an earlier episode's in other colors."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._traces = traces
        self._rooms = [_rooms_of(trace) for trace in traces]
        self._palettes = [UNCHANGED] * len(traces)
        """For each trace, those that may lead from its colors to this episode's."""
        self._count()

    def see(self, place: Place, things: frozenset[Target], is_whole: bool) -> None:
        """Take in what this episode has found in a room."""
        before = self._palettes
        if place:
            self._palettes = [
                _narrowed(palettes, rooms, place, things, is_whole)
                for palettes, rooms in zip(before, self._rooms, strict=True)
            ]
        else:
            fits = [matching(rooms.get("", ()), things, is_whole) for rooms in self._rooms]
            have_changed = any(each and not each & UNCHANGED for each in fits)
            self._palettes = [each if each and have_changed else UNCHANGED for each in fits]
        if self._palettes != before:
            self._count()

    def count(self, thing: Target, place: Place) -> int:
        """In episodes that did not pay."""
        return self._counts[thing, place]

    def is_unfinished(self, place: Place) -> bool:
        """Whether something was seen there or further on, and never tried."""
        return any(each.startswith(place) for each in self._unfinished)

    def _count(self) -> None:
        self._counts: Counter[tuple[Target, Place]] = Counter()
        untried: list[tuple[Target, Place]] = []
        for trace, palette in zip(self._traces, map(first_of, self._palettes), strict=True):
            self._counts.update(_recolored(trace.tried, palette) if trace.ending is not Ending.PAID else ())
            untried += _recolored(trace.untried, palette)
        self._unfinished = {place for thing, place in untried if not self._counts[thing, place]}


def _rooms_of(trace: Trace) -> dict[Place, Contents]:
    rooms = defaultdict(list)
    for thing, place in (*trace.tried, *trace.untried):
        rooms[place].append(thing)
    return {place: contents_of(things) for place, things in rooms.items()}


def _narrowed(
    palettes: Palettes, rooms: dict[Place, Contents], place: Place, things: frozenset[Target], is_whole: bool
) -> Palettes:
    """The room is one of the `rooms` that holds the same things, or else none of them."""
    if palettes == UNCHANGED:
        return palettes
    ways = {old: _leading(old, place) for old in rooms if len(old) == len(place)}
    same = reduce(or_, (way & matching(rooms[old], things, is_whole) for old, way in ways.items()), 0)
    return palettes & same or palettes & ~reduce(or_, ways.values(), 0) or palettes


def _leading(old: Place, new: Place) -> Palettes:
    return reduce(and_, (SENDING[COLORS[int(a)], COLORS[int(b)]] for a, b in zip(old, new, strict=True)))


def _recolored(spots: _Spots, palette: Palette) -> _Spots:
    digits = {ord(str(COLORS.index(old))): str(COLORS.index(new)) for old, new in palette.items()}
    return [(Target(thing.kind, palette[thing.color]), place.translate(digits)) for thing, place in spots]
