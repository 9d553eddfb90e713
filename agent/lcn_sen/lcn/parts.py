"""Where the default LCN's output holds the Q-values of each part of a subgoal."""

from itertools import accumulate, pairwise

from lcn_sen.vocabulary import OBJECTS, THINGS, Qualifier, Verb

QUALIFIERS = (None, *Qualifier)

_SIZES = len(Verb), len(THINGS), len(QUALIFIERS), len(OBJECTS), len(QUALIFIERS)
PARTS = tuple(range(*ends) for ends in pairwise(accumulate(_SIZES, initial=0)))
VERBS, TARGETS, TARGET_QUALIFIERS, ANCHORS, ANCHOR_QUALIFIERS = PARTS
"""An anchor is what the target is put next to."""
