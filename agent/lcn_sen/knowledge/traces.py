"""Episodes as the agent remembers them: the deeds done, in order, and how each episode ended."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple, TypeAlias

from lcn_sen.skills import EventType
from lcn_sen.vocabulary import COLORS, THINGS, Color, Contents, Kind, Target
from lcn_sen.world import Event, Thing

MAX_DEEDS = 96
"""A trace keeps the last so many."""
PLACE_DOORS = 32
"""A place goes by the last so many."""

Pattern: TypeAlias = Target | Kind
"""A thing of one color, or of any."""
Place: TypeAlias = str
"""Tells rooms apart across layouts: for each door on the way there, its color's digit."""
Spot: TypeAlias = tuple[Target, Place]

_DIGITS = frozenset(map(str, range(len(COLORS))))


class Interaction(NamedTuple):
    event: EventType
    target: Pattern
    anchor: Pattern | None = None
    """What it was put beside, or what a box held."""

    @classmethod
    def of(cls, happening: Event) -> "Interaction":
        event, thing, second = happening
        has_second = event in (EventType.PUT_BESIDE, EventType.UNPACKED)
        return cls(event, _pattern(thing), _pattern(second) if second and has_second else None)


def _pattern(thing: Thing) -> Pattern:
    """A level's own colors are not told apart."""
    return thing.target.kind if thing.target.color.is_own else thing.target


def is_traced(event: Event) -> bool:
    """Whether the event is about MiniGrid's kinds alone."""
    return not any(thing and thing.target.kind.is_own for thing in event[1:])


Rule: TypeAlias = tuple[Interaction, ...]
"""Deeds that pay if they are done in this order."""


class Ending(StrEnum):
    PAID = "paid"
    UNPAID = "unpaid"
    OUT_OF_STEPS = "out of steps"

    @classmethod
    def of(cls, success: bool, is_terminated: bool) -> "Ending":
        return cls.PAID if success else cls.UNPAID if is_terminated else cls.OUT_OF_STEPS


class Trace(NamedTuple):
    deeds: tuple[Interaction, ...]
    final_deeds: int
    """How many of the deeds came with the last step."""
    ending: Ending
    steps: int
    seen: Contents
    is_searched: bool = False
    """Whether it saw all that could be reached."""
    tried: tuple[Spot, ...] = ()
    untried: tuple[Spot, ...] = ()
    confirmed: Rule = ()
    refuted: Rule = ()
    """The rule that it put to the test, by the outcome."""


def place_behind(place: Place, door: Color) -> Place:
    return (place + str(COLORS.index(door)))[-PLACE_DOORS:]


def doors_to(place: Place) -> list[Color]:
    return [COLORS[int(digit)] for digit in place]


def is_place(text: str) -> bool:
    return len(text) <= PLACE_DOORS and _DIGITS.issuperset(text)


def kind_of(pattern: Pattern) -> Kind:
    return pattern if isinstance(pattern, Kind) else pattern.kind


@cache
def fitting(pattern: Pattern | None) -> frozenset[Target]:
    return frozenset(thing for thing in THINGS if pattern in (thing, thing.kind))


class Patterns:
    """A thing keeps its color in a rule unless episodes have shown that the color changes."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        telling = {frozenset(each.seen) for each in traces if each.is_searched or each.ending is Ending.PAID}
        paying = {each.deeds[-1].target for each in traces if each.ending is Ending.PAID and each.final_deeds}
        uncolored = {
            part for each in traces for deed in each.deeds for part in deed[1:] if isinstance(part, Kind)
        }
        self._varying = {
            thing
            for thing in THINGS
            if any(thing not in seen and seen & fitting(thing.kind) for seen in telling)
            or thing.kind in uncolored
            or (thing in paying and len(paying & fitting(thing.kind)) > 1)
        }

    def of(self, thing: Pattern) -> Pattern:
        return kind_of(thing) if thing in self._varying else thing

    def generalized(self, deeds: Iterable[Interaction]) -> Rule:
        return tuple(
            Interaction(event, self.of(target), anchor and self.of(anchor)) for event, target, anchor in deeds
        )
