"""What is left to do in an episode: clauses, and the order in which a mission wants them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from lcn_sen.missions.pointing import fits_mission
from lcn_sen.missions.sketch import OPEN, STEPS, Sketch, Thing
from lcn_sen.vocabulary import Kind, Subgoal, Target, Verb
from lcn_sen.words import words_of

_CROSSING_WORDS = {"through", "thru", "enter", "exit", "leave", "inside"}


@dataclass(frozen=True)
class Clause:
    """Any of the `targets` will do, and for putting any of the `anchors`."""

    verb: Verb
    targets: frozenset[Target] = frozenset()
    anchors: frozenset[Target] = frozenset()
    excluded: frozenset[Thing] = frozenset()
    crosses: bool = False
    """Whether a door is to be gone through. LCN has one verb for that and for opening it."""

    @classmethod
    def of(cls, sentence: str, shares: Mapping[Subgoal, float]) -> Self:
        """From LCN's distribution, whose subgoals share their verb."""
        verbs, targets, anchors = zip(*shares, strict=True)
        crosses = verbs[0] is Verb.OPEN and not _CROSSING_WORDS.isdisjoint(words_of(sentence))
        return cls(
            verbs[0], frozenset(filter(None, targets)), frozenset(filter(None, anchors)), crosses=crosses
        )

    def wants(self, thing: Thing | None, sketch: Sketch) -> bool:
        return thing not in self.excluded and _fits(self.targets, thing, sketch)

    def is_anchor(self, thing: Thing | None, sketch: Sketch) -> bool:
        return _fits(self.anchors, thing, sketch)

    def is_fulfilled(self, sketch: Sketch) -> bool:
        """By the last step."""
        if self.verb is Verb.LOOK_AROUND:
            return sketch.room().is_whole
        if self.crosses:
            return self.wants(sketch.crossed, sketch)
        if self.verb is Verb.GO_TO:
            return self.wants(arrived_at(sketch), sketch)
        if self.verb is Verb.CLOSE and sketch.deed is None:
            doors = [cell for cell, thing in sketch.things.items() if self.wants(thing, sketch)]
            return bool(doors) and not any(sketch.codes[cell] in OPEN for cell in doors)
        done = Verb.PUT_DOWN if self.verb in (Verb.PUT_NEXT_TO, Verb.MOVE_ASIDE) else self.verb
        if sketch.deed is None or sketch.deed.verb is not done or not self.wants(sketch.deed.thing, sketch):
            return False
        neighbors = (sketch.things.get(sketch.ahead + step) for step in STEPS)
        return self.verb is not Verb.PUT_NEXT_TO or any(self.is_anchor(each, sketch) for each in neighbors)


def arrived_at(sketch: Sketch) -> Thing | None:
    """The goal square underfoot, or else the object or door ahead."""
    underfoot, faced = sketch.things.get(sketch.cell), sketch.things.get(sketch.ahead)
    if underfoot and underfoot.target.kind is Kind.GOAL:
        return underfoot
    return faced if faced and faced.target.kind is not Kind.GOAL else None


def _fits(targets: Collection[Target], thing: Thing | None, sketch: Sketch) -> bool:
    return thing is not None and any(fits_mission(target, thing, sketch) for target in targets)


class Agenda(Protocol):
    def clauses(self) -> Sequence[Clause]:
        """Those that may be done now, in any order."""

    def note(self, sketch: Sketch) -> bool:
        """Call it after each step. Return whether that fulfilled a clause."""

    def widen(self) -> bool:
        """Nothing is left to do or to explore. Return whether there are other clauses now."""


class Mission:
    """If the episode outlasts its last stage, the agent must have misjudged one, so it begins again.

    First it looks around for a step: a caller who stops at `is_done` learns of it only with the next action.
    """

    def __init__(self, stages: Sequence[Sequence[Clause]]) -> None:
        self._stages, self._stage = stages, 0
        self._open = list(stages[0])
        self.is_done = self._is_pausing = False

    def clauses(self) -> Sequence[Clause]:
        return [Clause(Verb.LOOK_AROUND)] if self._is_pausing else self._open

    def note(self, sketch: Sketch) -> bool:
        remaining = [clause for clause in self._open if not clause.is_fulfilled(sketch)]
        has_advanced = self._is_pausing or len(remaining) < len(self._open)
        self._open, self._is_pausing = remaining, False
        if not remaining:
            self._stage = (self._stage + 1) % len(self._stages)
            self._open = list(self._stages[self._stage])
            self._is_pausing = self._stage == 0 and not self.is_done
            self.is_done |= self._stage == 0
        return has_advanced

    def widen(self) -> bool:
        return False
