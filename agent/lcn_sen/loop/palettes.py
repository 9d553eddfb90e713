"""Sets of color permutations, for matching what was seen in one episode's colors with another's.

A set is an integer with one bit for each of the 720 permutations, so `&` intersects two of them.
"""

from functools import lru_cache
from itertools import permutations
from typing import TypeAlias

from lcn_sen.vocabulary import COLORS, Color, Contents, Kind, Target

Palette: TypeAlias = dict[Color, Color]
"""From a remembered color to the one that plays its part now."""
Palettes: TypeAlias = int

_PALETTES = [dict(zip(COLORS, order, strict=True)) for order in permutations(COLORS)]
UNCHANGED: Palettes = 1
ANY: Palettes = 2 ** len(_PALETTES) - 1
SENDING: dict[tuple[Color, Color], Palettes] = {
    (old, new): sum(1 << bit for bit, palette in enumerate(_PALETTES) if palette[old] is new)
    for old in COLORS
    for new in COLORS
}


def first(palettes: Palettes) -> Palette:
    """One member: the one that changes nothing, if the set has it."""
    return _PALETTES[(palettes & -palettes).bit_length() - 1]


def repaint(thing: Target, palette: Palette) -> Target:
    return Target(thing.kind, palette[thing.color])


def turning_into(old: Target, new: Target) -> Palettes:
    return SENDING[old.color, new.color] if old.kind is new.kind else 0


@lru_cache(maxsize=16384)
def matching(old: Contents, new: Contents) -> Palettes:
    """The palettes under which the room `old` holds exactly `new`."""
    old_kinds, new_kinds = _kinds_by_color(old), _kinds_by_color(new)
    palettes = ANY
    for color, kinds in old_kinds.items():
        # The sets for one color are disjoint, so their sum is their union.
        palettes &= sum(SENDING[color, other] for other in COLORS if new_kinds[other] == kinds)
    return palettes


def _kinds_by_color(room: Contents) -> dict[Color, list[Kind]]:
    kinds: dict[Color, list[Kind]] = {color: [] for color in COLORS}
    for thing in room:
        kinds[thing.color].append(thing.kind)
    return kinds
