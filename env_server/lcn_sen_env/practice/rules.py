"""The table of skills as compiled code reads it: a row of numbers for each verb.

Kernels take it as an argument. Numba's cache would not notice a change to a constant from another file.
"""

from collections.abc import Iterable

import numpy as np

from lcn_sen.runtime.jit import kernel
from lcn_sen.skills import SKILLS, Skill
from lcn_sen.vocabulary import PORTABLE_KINDS, Kind, Verb
from lcn_sen_env.simulator.grid import Ints

# A row's fields. EVENTS, TARGETS, ANCHORS and IN_ROOM are sets, as bits: the events that are no mistake, the
# kinds of each target, and those of the last target if it stands in the room.
EVENT, EVENTS, TARGETS, ANCHORS, IN_ROOM, FREES_HANDS, HOLDS_TARGET, IS_DIRECTED, TRIES_LOCK = range(9)
LOADED, BLOCKED, BLOCKED_AHEAD, ROUGH = range(9, 13)


def _bits(kinds: Iterable[Kind]) -> int:
    return sum(1 << list(Kind).index(kind) for kind in kinds)


PORTABLES = _bits(PORTABLE_KINDS)
DOORS_ONLY, GOALS, GAPS = (_bits([kind]) for kind in (Kind.DOOR, Kind.GOAL, Kind.GAP))


def _row(skill: Skill) -> list[int]:
    return [
        skill.event,
        sum(1 << event for event in {skill.event, *skill.on_the_way}),
        _bits(skill.targets),
        _bits(skill.anchors),
        _bits(skill.anchors or (() if skill.holds_target else skill.targets)),
        skill.frees_hands,
        skill.holds_target,
        skill.is_directed,
        skill.tries_lock,
        skill.rooms.loaded,
        skill.rooms.blocked,
        skill.rooms.blocked_ahead,
        skill.rooms.rough,
    ]


RULES = np.array([_row(SKILLS[verb]) for verb in Verb], np.int64)


def by_share(verbs: Iterable[Verb]) -> Ints:
    """The row of each verb in `RULES`, as many times as its share."""
    return np.array(
        [list(Verb).index(verb) for verb in verbs for _ in range(SKILLS[verb].rooms.share)], np.int64
    )


@kernel
def allows(skill: Ints, event: int) -> bool:
    """Whether it completes the skill or may happen on the way."""
    return bool(skill[EVENTS] >> event & 1)
