"""The things on a map, what happens to them, and the rooms that hold them."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from lcn_sen.skills import EventType
from lcn_sen.vocabulary import COLORS, PORTABLE_KINDS, THING_INDEX, TILE, Color, Target
from lcn_sen.world.grid_map import Flags, Ints, Size


@dataclass(eq=False, slots=True)
class Thing:
    """One object, door, goal square or floor tile. Two that look the same ("twins") are still two things."""

    target: Target
    tile: int
    """The number of its type, color and state."""
    code: int
    """Its role on the map, which holds a door's state."""
    origin: int | None
    """Where it was first seen, or lay when the latest instruction came."""
    cell: int | None
    """None while it is carried, and once it is gone."""
    first_code: int

    def is_among(self, targets: Set[Target]) -> bool:
        """A level's own color counts where all of MiniGrid's do, and its own type where all objects do."""
        target = self.target
        return target in targets or (
            target not in THING_INDEX and any(group <= targets for group in _groups(target))
        )

    @property
    def stock(self) -> Target:
        """What it is to a route, which has only MiniGrid's colors."""
        return self.target._replace(color=Color.GREY) if self.target.color.is_own else self.target


@lru_cache(4096)
def _groups(target: Target) -> list[frozenset[Target]]:
    kinds = [(target.kind,), *[PORTABLE_KINDS] * (target.kind.is_own and target.kind is not TILE)]
    colors = [(target.color,), *[COLORS] * target.color.is_own]
    return [
        frozenset(Target(kind, color) for kind in some for color in hues) for some in kinds for hues in colors
    ]


class Event(NamedTuple):
    type: EventType
    thing: Thing
    second: Thing | None = None
    """What it was put beside or on, what was in hand at a locked door, or what a box held."""


class Change(NamedTuple):
    """A cell that shows another tile than the map had, other than by being lifted from or dropped in."""

    cell: int
    before: int
    after: int
    seen_at: int
    """The last step at which it showed the tile before."""
    thing: Thing | None
    """What lay there."""


class Move(NamedTuple):
    """An action, and how things stood before it."""

    action: int
    origin: int
    faced: int
    """The tile ahead."""
    touched: Thing | None
    """What the action was aimed at."""
    held: Thing | None


@dataclass(eq=False, slots=True)
class Room:
    floor: set[int]
    """As far as it has been seen, with the cells that hold objects."""
    doors: dict[int, int]
    """Each door's cell, and the heading in which one leaves by it."""
    things: list[Thing]
    """What it held at first sight, doors included, of MiniGrid's kinds."""
    span: int
    """Its floor's longer side, if that is a rectangle with no barrier in it. Otherwise 0.

    That of a hall is not kept up to date: see `ThingMap.is_rectangle`.
    """
    edge: Ints
    """Where it borders on unseen cells, as `flood` gives that."""
    marks: Flags
    """Its floor, as a mask over the map."""
    map_size: Size
    """That of the map when the `marks` were made."""
    look: tuple[object, Sequence[int]] = None, ()
    """The latest walk to a view of more of it, after what that was worked out from."""

    @property
    def is_whole(self) -> bool:
        return not len(self.edge)

    def holds(self, cell: int | None) -> bool:
        return cell in self.floor or cell in self.doors
