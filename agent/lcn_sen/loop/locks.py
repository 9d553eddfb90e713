"""Learns what opens a locked door from the doors tried so far.

It starts with no preference among the 18 things that can be carried. It can come to believe in a
kind of thing, in "the door's own color" or its opposite, and in one thing for one color of door.
"""

from collections.abc import Iterable

from lcn_sen.loop.chart import Door
from lcn_sen.vocabulary import COLORS, OBJECTS, Color, Kind, Target

PORTABLE = tuple(thing for thing in OBJECTS if thing.kind is not Kind.DOOR)
PRIOR_WEIGHT = 0.3
"""How many doors' worth of evidence the even prior counts for."""
PRECEDENT = 50
"""How much likelier a thing is once it has opened another door of the same color."""
UNSEEN = 0.1
"""How much less likely the key is to be something that the agent has yet to come across."""
DOUBT = 1e-4
"""What is left of a thing's chance once it was refused: memory may have been lined up wrongly."""


class Locks:
    def __init__(self, doors: Iterable[Door], things_seen: Iterable[Target]) -> None:
        doors = list(doors)
        self._seen = set(things_seen)
        self._openings = [(door.color, door.key) for door in doors if door.key]
        self.locked_share = (sum(door.locked for door in doors) + 0.5) / (len(doors) + 1)
        kinds = {key.kind for _, key in self._openings}
        alike = sum(key.color is color for color, key in self._openings)
        alike_refused = sum(
            thing.color is door.color and thing.kind in kinds for door in doors for thing in door.refused
        )
        self._alike = (alike + PRIOR_WEIGHT / len(COLORS)) / (
            len(self._openings) + alike_refused + PRIOR_WEIGHT
        )

    def chances(self, color: Color, refused: tuple[Target, ...] = ()) -> dict[Target, float]:
        """For each thing, the chance that it is what opens a locked door of this color."""
        weights = {}
        for thing in PORTABLE:
            weight = sum(key.kind is thing.kind for _, key in self._openings) + PRIOR_WEIGHT / 3
            weight *= self._alike if thing.color is color else (1 - self._alike) / (len(COLORS) - 1)
            weight *= PRECEDENT if (color, thing) in self._openings else 1
            weight *= 1 if thing in self._seen else UNSEEN
            weights[thing] = 0.0 if thing in refused else weight
        total = sum(weights.values())
        return {thing: weight / total if weight else DOUBT for thing, weight in weights.items()}
