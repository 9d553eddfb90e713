"""Whether to look in boxes for what is nowhere else. Opening a box destroys it."""

from collections.abc import Sequence, Set
from enum import IntEnum
from typing import NamedTuple, Self

from lcn_sen.knowledge.traces import Ending, Trace
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Target

PATIENT_EPISODES = 4
"""With no locked door and nothing to find, boxes stay shut until so many episodes have been explored."""


class Need(IntEnum):
    """Why the agent would open a box, the weakest reason first."""

    CURIOSITY = 0
    KEY_OR_GOAL = 1
    LAST_RESORT = 2


class Boxes(NamedTuple):
    named: Set[Target] = frozenset()
    """What a mission or a solution names. It is never opened."""
    threshold: Need = Need.KEY_OR_GOAL

    @classmethod
    def after(cls, traces: Sequence[Trace], named: Set[Target]) -> Self:
        """With no mission. Where boxes have only ever been empty, a rule or a lock may need them whole."""
        opened = [
            (deed, trace) for trace in traces for deed in trace.deeds if deed.event is EventType.UNPACKED
        ]
        paid = [(deed, trace) for deed, trace in opened if trace.ending is Ending.PAID]
        spared = set(named).difference(deed.target for deed, _ in paid)
        if any(deed.anchor for deed, _ in opened) or any(deed is trace.deeds[-1] for deed, trace in paid):
            return cls(spared, Need.CURIOSITY)
        if opened:
            return cls(spared, Need.LAST_RESORT)
        is_stuck = len(traces) >= PATIENT_EPISODES and all(each.ending is not Ending.PAID for each in traces)
        return cls(spared, Need.CURIOSITY if is_stuck else Need.KEY_OR_GOAL)
