"""Where the output of release 1's default LCN holds the values of each part of a subgoal."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from lcn_sen.skills import Abilities
from lcn_sen.vocabulary import OBJECTS, Qualifier

QUALIFIERS = (None, *Qualifier)


class Parts(NamedTuple):
    """Verbs stand in the order of the abilities, and the rest in that of `THINGS` and `QUALIFIERS`."""

    verbs: range
    targets: range
    target_qualifiers: range
    anchors: range
    """An anchor is what the target is put next to."""
    anchor_qualifiers: range


def parts_for(abilities: Abilities) -> Parts:
    qualifiers = 1 + len(abilities.qualifiers)
    sizes = len(abilities.verbs), len(abilities.things), qualifiers, len(OBJECTS), qualifiers
    return Parts(*(range(*ends) for ends in pairwise(accumulate(sizes, initial=0))))
