"""Weighs the rules that a level may have against the episodes so far.

A rule is a few deeds in order. Each is weighed at three degrees of strictness: anything may happen in
between; what the deeds bring about must last to the end, such as what is in hand; and besides that,
nothing else may be picked up.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lcn_sen.knowledge.traces import Ending, Interaction, Pattern, Rule, Trace, fitting, kind_of
from lcn_sen.runtime.jit import kernel
from lcn_sen.skills import SKILLS, Abilities, EventType
from lcn_sen.skills.abilities import UNDECLARED
from lcn_sen.vocabulary import THING_INDEX, AnyVerb, Kind
from lcn_sen.world.grid_map import Ints

Floats = NDArray[np.float64]

LENGTH_PRIOR = (0.7, 0.16, 0.09, 0.05)
"""For rules of one to four deeds."""
STRICTNESS_PRIOR = {True: (0.45, 0.35, 0.2), False: (0.5, 0.47, 0.03)}
"""By whether the rule is of pickups alone."""
EVENT_PRIOR = {
    EventType.PICKED_UP: 1.0,
    EventType.PUT_BESIDE: 0.7,
    EventType.OPENED: 0.7,
    EventType.REACHED: 0.1,
    EventType.CLOSED: 0.1,
    EventType.CROSSED: 0.1,
    EventType.PUT_DOWN: 0.05,
}
"""The weight of a deed for each thing. That of putting is shared among the anchors."""
UNPAID, OTHERWISE_PAID = 0.01, 0.02
"""The chances that a level's rule is met without pay, and that the level pays without it."""
KEPT = 1500
"""Only the likeliest rules count toward a plan's chance."""

_PICKED, _PUT_DOWN, _PUT_BESIDE, _OPENED, _CLOSED = map(
    int, (EventType.PICKED_UP, EventType.PUT_DOWN, EventType.PUT_BESIDE, EventType.OPENED, EventType.CLOSED)
)


def verb_for(event: EventType) -> AnyVerb:
    """The first that the event completes, or else that brings it about on the way. Older verbs go first."""
    skills = (each for each in SKILLS.values() if event in (each.event, *each.on_the_way))
    return min(skills, key=lambda each: (each.verb not in UNDECLARED.verbs, each.event is not event)).verb


def deed_priors(things: Sequence[Pattern], abilities: Abilities) -> dict[Interaction, float]:
    """Every deed that SEN could do with these things, and its share of the prior."""
    counts, weights = Counter(things), {}
    for event, weight in EVENT_PRIOR.items():
        skill = SKILLS[verb_for(event)]
        for target in counts:
            if kind_of(target) in skill.targets and abilities.allow(skill.verb, kind_of(target)):
                anchors = [each for each in counts if kind_of(each) in skill.anchors]
                others = [each for each in anchors if each != target or counts[each] > 1]
                for anchor in others if skill.anchors else [None]:
                    weights[Interaction(event, target, anchor)] = weight / max(1, len(others))
    total = sum(weights.values())
    return {deed: weight / total for deed, weight in weights.items()}


def is_of_pickups(rule: Rule) -> bool:
    """It may end on a goal square."""
    return all(deed.event is EventType.PICKED_UP or kind_of(deed.target) is Kind.GOAL for deed in rule)


def enacted(plan: Iterable[Interaction], carried: Pattern | None = None) -> list[Interaction]:
    """The trace that a plan leaves, with what its deeds involve."""
    deeds = []
    for deed in plan:
        is_putting = deed.event in (EventType.PUT_DOWN, EventType.PUT_BESIDE)
        if deed.event is EventType.PICKED_UP or (is_putting and carried != deed.target):
            deeds += [Interaction(EventType.PUT_DOWN, carried)] if carried else []
            deeds += [
                Interaction(EventType.REACHED, carried := deed.target),
                Interaction(EventType.PICKED_UP, deed.target),
            ]
        if is_putting:
            deeds.append(Interaction(EventType.PUT_DOWN, deed.target))
            carried = None
        elif kind_of(deed.target) is Kind.DOOR and deed.event is not EventType.REACHED:
            deeds.append(Interaction(EventType.REACHED, deed.target))
        if deed.event not in (EventType.PICKED_UP, EventType.PUT_DOWN):
            deeds.append(deed)
    return deeds


class Posterior:
    """A last deed may have been done to the wrong twin. For such a deed, `doubts` replaces `UNPAID` where a
    rule was met in passing, and `trial_doubts` where it was put to the test. Plans follow on what is `done`.
    """

    def __init__(
        self,
        priors: Mapping[Rule, float],
        traces: Iterable[Trace],
        doubts: Mapping[Interaction, float],
        trial_doubts: Mapping[Interaction, float],
        done: Sequence[Interaction] = (),
    ) -> None:
        rules = list(priors)
        deeds, starts = _encode([deed for rule in rules for deed in rule]), np.cumsum([0, *map(len, rules)])
        spans = np.stack([starts[:-1], starts[1:]], axis=1)
        weights = np.log([STRICTNESS_PRIOR[is_of_pickups(rule)] for rule in rules])
        weights += np.log(list(priors.values()))[:, np.newaxis]
        doubted, tested = (
            np.log([each.get(rule[-1], UNPAID) for rule in rules]) for each in (doubts, trial_doubts)
        )
        for trace in traces:
            paying = trace.final_deeds if trace.ending is Ending.PAID else 0
            _weigh(deeds, spans, _encode(trace.deeds), paying, doubted, weights)
            if plan := trace.confirmed or trace.refuted:
                paying = (1 + (plan[-1].event is EventType.PUT_BESIDE)) * bool(trace.confirmed)
                _weigh(deeds, spans, _encode(enacted(plan)), paying, doubted if paying else tested, weights)
        weights = np.exp(weights - weights.max())
        kept = np.argsort(-weights.sum(1), kind="stable")[:KEPT]
        self.rules = [rules[index] for index in kept.tolist()]
        self._deeds, self._spans, self._weights = deeds, spans[kept], weights[kept] / weights.sum()
        # Hundreds of plans are weighed, and a long episode's deeds are the same for each.
        self._done, self._met = _encode(done), np.full(len(kept), -1)
        _rests(deeds, self._spans, self._weights, self._done, np.ones(len(done)), self._met)

    def shares(
        self, deeds: Sequence[Interaction], chances: Sequence[float] | None = None
    ) -> tuple[float, Floats]:
        """The chance that these deeds pay, if each comes about with its chance. With it, each rule's rest."""
        gone_on = np.ones(len(deeds)) if chances is None else np.array(chances, np.float64)
        trace = np.concatenate([self._done, _encode(deeds)])
        rests = _rests(self._deeds, self._spans, self._weights, trace, gone_on, self._met.copy())
        return max(0.0, float(self._weights.sum() - rests.sum())), rests


@cache
def _numbers(deed: Interaction) -> tuple[int, int, int]:
    target, anchor = (sum(1 << THING_INDEX[thing] for thing in fitting(each)) for each in deed[1:])
    return int(deed.event), target, anchor


def _encode(deeds: Sequence[Interaction]) -> Ints:
    return np.array(list(map(_numbers, deeds)), np.int64).reshape(-1, 3)


@kernel
def _weigh(rules: Ints, spans: Ints, trace: Ints, paying: int, unpaid: Floats, weights: Floats) -> None:
    """Add one trace's evidence to the logarithms in `weights`. Its last `paying` deeds were paid."""
    for number, (first, last) in enumerate(spans):
        in_vain = with_pay = -1
        for end in range(len(trace)):
            if _matches(trace, end, rules, last - 1):
                strictness = _strictness(rules, first, last - 1, trace, end)
                if end < len(trace) - paying:
                    in_vain = max(in_vain, strictness)
                else:
                    with_pay = max(with_pay, strictness)
        for degree in range(3):
            weights[number, degree] += unpaid[number] * (degree <= in_vain)
            weights[number, degree] += np.log(OTHERWISE_PAID) * (paying > 0 and degree > with_pay)


@kernel
def _rests(rules: Ints, spans: Ints, weights: Floats, trace: Ints, chances: Floats, met: Ints) -> Floats:
    """`chances` are of the trace's last deeds. They raise `met`, each rule's highest degree so far."""
    rests = np.zeros(len(spans))
    for number, (first, last) in enumerate(spans):
        for end, chance in enumerate(chances, len(trace) - len(chances)):
            if met[number] < 2 and _matches(trace, end, rules, last - 1):
                strictness = _strictness(rules, first, last - 1, trace, end)
                for degree in range(met[number] + 1, strictness + 1):
                    rests[number] += weights[number, degree] * (1 - chance)
                met[number] = max(met[number], strictness)
        for degree in range(met[number] + 1, 3):
            rests[number] += weights[number, degree]
    return rests


@kernel
def _matches(trace: Ints, at: int, rules: Ints, deed: int) -> bool:
    is_within = not (trace[at, 1] & ~rules[deed, 1] or trace[at, 2] & ~rules[deed, 2])
    return bool(trace[at, 0] == rules[deed, 0] and is_within)


@kernel
def _strictness(rules: Ints, first: int, last: int, trace: Ints, end: int) -> int:
    """The highest degree at which the rule is met when its last deed is done at `end`, or -1."""
    at, lasts = end, True
    for deed in range(last - 1, first - 1, -1):
        at -= 1
        while at >= 0 and not _matches(trace, at, rules, deed):
            at -= 1
        if at < 0:
            return -1
        if lasts and _undoes(trace, at + 1, end, rules, deed):
            lasts = _undoes(rules, deed + 1, last, rules, deed)
    if not lasts:
        return 0
    spare = 0
    for deed in range(first, last + 1):
        spare += rules[deed, 0] in (_PICKED, _PUT_DOWN, _PUT_BESIDE)
    for at in range(end + 1):
        spare -= trace[at, 0] == _PICKED
        if spare < 0:
            return 1
    return 2


@kernel
def _undoes(later: Ints, first: int, last: int, rules: Ints, deed: int) -> bool:
    done, things = rules[deed, 0], rules[deed, 1] | rules[deed, 2]
    for at in range(first, last + 1):
        event, is_same = later[at, 0], later[at, 1] & things != 0
        if done == _PICKED and event in (_PICKED, _PUT_DOWN, _PUT_BESIDE):
            return True
        if event == _PICKED and (done == _PUT_DOWN or (done == _PUT_BESIDE and is_same)):
            return True
        if is_same and done != event and done in (_OPENED, _CLOSED) and event in (_OPENED, _CLOSED):
            return True
    return False
