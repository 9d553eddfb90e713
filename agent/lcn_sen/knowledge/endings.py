"""What ends an episode: which deeds do so unpaid, and after how many steps it ends by itself."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lcn_sen.knowledge.traces import Ending, Interaction, Patterns, Rule, Trace, fitting, kind_of
from lcn_sen.limits import MAX_TILES
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Kind
from lcn_sen.world.cells import OPEN
from lcn_sen.world.grid_map import TARGETS

_CONTEXT = (EventType.PICKED_UP, EventType.OPENED, EventType.CLOSED)
"""A deed may end an episode only after some of these and not after others, as when it is out of turn."""


class Endings:
    def __init__(self, traces: Sequence[Trace], patterns: Patterns) -> None:
        self.step_limit = max(
            (each.steps for each in traces if each.ending is Ending.OUT_OF_STEPS), default=0
        )
        """0 until an episode has reached it."""
        # A caller may not have said what ended an episode, and then a longer one shows the guess wrong.
        self.step_limit *= all(each.steps <= self.step_limit for each in traces)
        self._ended: defaultdict[Interaction, list[Rule]] = defaultdict(list)
        self._survived: defaultdict[Interaction, list[Rule]] = defaultdict(list)
        for trace in traces:
            deeds = patterns.generalized(trace.deeds)
            context: Rule = ()
            for deed in deeds[: len(deeds) - trace.final_deeds]:
                self._survived[deed].append(context)
                context += (deed,) * (deed.event in _CONTEXT)
            if trace.final_deeds and trace.ending is Ending.UNPAID and trace.steps != self.step_limit:
                self._ended[deeds[-1]].append(context)

    def is_final(self, deed: Interaction) -> bool:
        """Whether it has ended episodes unpaid more often than not."""
        return len(self._ended.get(deed, ())) > len(self._survived.get(deed, ()))

    def final_deeds(self) -> list[Interaction]:
        return list(filter(self.is_final, self._ended))

    def survival(self, deeds: Sequence[Interaction], first: int) -> list[float]:
        """For each deed from the `first` on, the chance that the episode is still on by then."""
        chances, chance = [], 1.0
        context: Rule = ()
        for index, deed in enumerate(deeds):
            chances.append(chance)
            if index >= first and (ended := self._ended.get(deed)):
                survived = self._survived.get(deed, ())
                alike = ended.count(context), survived.count(context)
                endings, survivals = alike if any(alike) else (len(ended), len(survived))
                chance *= (survivals + 0.03) / (endings + survivals + 0.03)
            context += (deed,) * (deed.event in _CONTEXT)
        return chances[first:]

    def avoided(self) -> NDArray[np.bool_]:
        """By a tile's number, what must not be picked up, opened or stepped on."""
        things = {
            thing
            for deed in self.final_deeds()
            if deed.event in (EventType.PICKED_UP, EventType.OPENED, EventType.CROSSED) or _is_square(deed)
            for thing in fitting(deed.target)
        }
        avoided = np.zeros(MAX_TILES, bool)
        avoided[[code for code, thing in TARGETS.items() if thing in things and code not in OPEN]] = True
        return avoided


def _is_square(deed: Interaction) -> bool:
    return kind_of(deed.target) is Kind.GOAL
