"""What opens a locked door, estimated from the doors tried so far.

The estimate for a thing and a color of door leans on that for things of its kind, of the door's color
or not. Before any door is tried a key of the door's color ranks first, and one refusal overrules that.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcn_sen.skills import EventType
from lcn_sen.vocabulary import COLORS, OBJECT_INDEX, OBJECTS, PORTABLE_KINDS, Color, Kind, Target
from lcn_sen.world import World
from lcn_sen.world.grid_map import TARGETS, Ints

LIKELY = 0.6
"""A thing is tried at once if its chance is at least this share of the best one's."""
HOPELESS = 3
"""After this many episodes' refusals with no opening, a thing is tried only as a last resort."""
MAX_REFUSALS = 6
"""In one episode. After so many, a thing is not tried again at doors of that color."""
MAX_COUNT = 50

CANDIDATES = [thing for thing in OBJECTS if thing.kind in PORTABLE_KINDS]
_IS_ALIKE = np.array([[thing.color is color for thing in CANDIDATES] for color in COLORS])
_GROUPS = 2 * np.array([PORTABLE_KINDS.index(thing.kind) for thing in CANDIDATES]) + _IS_ALIKE
_PRIOR = np.array([(0.1, 0.8) if kind is Kind.KEY else (0.02, 0.04) for kind in PORTABLE_KINDS]).ravel()
_BITS = 1 << np.arange(len(CANDIDATES))


class LockCount(NamedTuple):
    door: Color
    thing: Target
    opened: int
    refused: int


def including(counts: Iterable[LockCount], more: Iterable[LockCount]) -> tuple[LockCount, ...]:
    """Large counts are halved, so that a change of rule can outweigh them."""
    totals: dict[tuple[Color, Target], tuple[int, int]] = {}
    for door, thing, opened, refused in (*counts, *more):
        before = totals.get((door, thing), (0, 0))
        divisor = 2 if sum(before) >= MAX_COUNT else 1
        totals[door, thing] = before[0] // divisor + opened, before[1] // divisor + refused
    return tuple(LockCount(*pair, *count) for pair, count in totals.items())


def chances(counts: Iterable[LockCount]) -> NDArray[np.float64]:
    """For each color of door and each portable object, the chance that it opens the door."""
    opened, refused = np.zeros((2, *_GROUPS.shape))
    for count in counts:
        place = COLORS.index(count.door), OBJECT_INDEX[count.thing]
        opened[place] += count.opened
        refused[place] += count.refused
    openings, tries = (np.bincount(_GROUPS.ravel(), each.ravel()) for each in (opened, opened + refused))
    by_group = ((openings + 2 * _PRIOR) / (tries + 2))[_GROUPS]
    # What has opened a door speaks against all else.
    against = refused + 0.3 * (opened.sum(1, keepdims=True) - opened)
    estimate: NDArray[np.float64] = (opened + 0.05 * by_group) / (opened + against + 0.05)
    return estimate


_cached_chances = lru_cache(maxsize=256)(chances)


class Locks:
    """One episode's beliefs. `first` is the `openers` of any other episode with the same `known`."""

    def __init__(self, known: tuple[LockCount, ...], first: Ints | None = None) -> None:
        self._known, self._openers = known, first
        self.counts: list[LockCount] = []
        """This episode's."""
        self._suggested: dict[Color, Target] = {}
        self._refusals: dict[tuple[Color, Target], int] = {}
        self._ruled_out: set[tuple[Color, Target]] = set()
        self._doubt, self._tries_anything = 0, False

    def openers(self) -> Ints:
        """For each color of door, a mask of the objects that are worth trying now."""
        if self._openers is None:
            self._openers = self._masks(LIKELY / 4**self._doubt)
        return self._openers

    def suggest(self, door: Color, thing: Target) -> None:
        """Try this first, as when sentences name it just before the door."""
        if (
            not door.is_own
            and thing in CANDIDATES
            and (door, thing) not in self._ruled_out
            and not self.is_expected(door, thing)
        ):
            self._suggested[door], self._openers = thing, self.openers().copy()
            self._openers[COLORS.index(door)] = 1 << OBJECT_INDEX[thing]

    def insist(self, door: Color, thing: Target) -> bool:
        """Suggest it, and return whether it may yet open the door."""
        self.suggest(door, thing)
        return self._suggested.get(door) == thing or self.is_likely(door, thing)

    def widen(self, *, to_anything: bool = False) -> bool:
        """Admit the next likeliest things. Return whether there were any."""
        before = self.openers()
        self._suggested, self._openers = {}, None
        self._tries_anything |= to_anything
        everything = self._masks(0)
        while not (self.openers() & ~before).any():
            if (self.openers() == everything).all():
                return False
            self._doubt, self._openers = self._doubt + 1, None
        return True

    def narrow(self) -> None:
        """Go back to the likeliest things."""
        self._doubt, self._tries_anything, self._openers = 0, False, None

    @property
    def is_widened(self) -> bool:
        return self._doubt > 0

    def observe(self, world: World) -> None:
        event, door, carried = world.events[0]
        if carried is None or door.target.kind is not Kind.DOOR:
            return
        pair, has_opened = (TARGETS[door.code].color, TARGETS[carried.code]), event is EventType.OPENED
        if not has_opened:
            self._refusals[pair] = self._refusals.get(pair, 0) + 1
            # Where actions go astray, a door may stay shut because it was never toggled.
            if self._refusals[pair] < (3 if world.has_action_noise else 1):
                return
            self._ruled_out.add(pair)
            self._suggested.pop(pair[0], None)
        # What stand-ins did says nothing of the things that they look like.
        if pair == (door.target.color, carried.target):
            self.counts.append(LockCount(*pair, has_opened, not has_opened))
        if not (has_opened and self.is_expected(*pair)) or self._doubt:
            self.narrow()

    def is_expected(self, door: Color, thing: Target) -> bool:
        """Whether it is the one thing worth trying."""
        return bool(self.openers().item(COLORS.index(door)) == 1 << OBJECT_INDEX[thing])

    def is_likely(self, door: Color, thing: Target) -> bool:
        """By the evidence alone, whatever has been suggested or is tried for want of better."""
        if door.is_own:
            return thing == Target(Kind.KEY, door)
        weights = self._chances()[COLORS.index(door)]
        return thing in CANDIDATES and bool(weights[OBJECT_INDEX[thing]] >= LIKELY * weights.max())

    def _chances(self) -> NDArray[np.float64]:
        # This episode counts for more, since colors may have changed.
        return _cached_chances((*self._known, *3 * self.counts))

    def _masks(self, share: float) -> Ints:
        weights = self._chances().copy()
        hopeless = {each[:2] for each in self._known if each.refused >= HOPELESS and not each.opened}
        hopeless -= {each[:2] for each in self.counts}
        tried_enough = {pair for pair, count in self._refusals.items() if count >= MAX_REFUSALS}
        for door, thing in tried_enough if self._tries_anything else hopeless | self._ruled_out:
            weights[COLORS.index(door), OBJECT_INDEX[thing]] = -1
        masks: Ints = ((weights >= share * weights.max(1, keepdims=True)) & (weights > 0)) @ _BITS
        for door, thing in self._suggested.items():
            masks[COLORS.index(door)] = 1 << OBJECT_INDEX[thing]
        return masks
