"""Works out which of the things done before a success were needed for it."""

from collections.abc import Container, Sequence
from itertools import pairwise

from lcn_sen.knowledge.regression import rewarding
from lcn_sen.model.model import Model
from lcn_sen.model.terms import (
    LIFTS,
    OF_THE_PAST,
    OF_THE_THING,
    PLACING,
    SUCCESS,
    Fact,
    Facts,
    Role,
    Rule,
    Sort,
    Task,
    Test,
    Trigger,
    implied,
)
from lcn_sen.vocabulary import Kind, Verb
from lcn_sen.world.motion import Motion

RISK = 0.3
"""Steps are left out until the chance that one of them was needed is about this."""
UNPROVEN, PROVEN = 0.25, 0.9
"""How many needed steps to expect that no failure has pointed to, before and after one has shown any."""
OPENER = 0.6
"""The chance that a step was needed, if it is known to open a way."""

_LEADS_TO = {(Verb.OPEN, Verb.PASS), *((Verb.PICK_UP, verb) for verb in PLACING)}
_AT_ANY_DOOR = Trigger(Verb.PASS, Sort(Kind.DOOR)), Trigger(Verb.OPEN, Sort(Kind.DOOR, state=1))
"""The planner does these by itself."""


def plan_of(rule: Rule, past: Facts | None = None, also: Facts = ()) -> Task:
    """What all the rule's hits have done first, with `also`, or as much of that as is in `past`."""
    common, facts = implied((*rule.common, *also)), list[Fact]()
    for fact in rule.common if past is None else past:
        form = fact if fact in common else fact.in_any_color
        if (
            form.test is Test.TIMES
            and form in rule.conditions
            and (every := Fact(Test.ALL, form.trigger)) not in common
        ):
            facts.append(every)
        if fact.test in OF_THE_PAST and form in common and form.trigger not in _AT_ANY_DOOR:
            # To hold a thing is to have picked it up.
            if form.sort and facts[-1:] == [Fact(Test.DID, Trigger(Verb.PICK_UP, form.sort))]:
                facts.pop()
            facts.append(form)
    own = Fact(Test.HOLDING, sort=rule.trigger.target) if rule.trigger.verb in PLACING else None
    return Task(rule.trigger, tuple(fact for fact in facts if not (own and own in (fact, fact.in_any_color))))


def shortened(plan: Task, model: Model, refuted: Sequence[Facts]) -> tuple[Task, Task | None]:
    """Return the plan without the steps that it can probably spare, and one to try if it can spare none."""
    rule = model.rule(plan.trigger, SUCCESS)
    own = [
        fact
        for fact in (rule.conditions if rule else ())
        if fact.test in (*OF_THE_THING, Test.SEEN, Test.NEVER)
    ]
    # What failed in another room may have been done to a twin.
    own += [fact for fact in (rule.common if rule else ()) if fact.test is Test.PLACE]
    failures = [
        trial.facts
        for trial in model.trials(plan.trigger)
        if trial.shows(SUCCESS) is False and all(fact.holds_in(implied(trial.facts)) for fact in own)
    ]
    doubts = _doubts(plan, [*failures, *refuted], model)
    order = sorted((at for at, doubt in enumerate(doubts) if doubt < 1), key=doubts.__getitem__)
    count = sum(sum(doubts[at] for at in order[: last + 1]) <= RISK for last in range(len(order)))

    def without(places: Sequence[int]) -> Task:
        return plan._replace(facts=tuple(fact for at, fact in enumerate(plan.facts) if at not in places))

    while count and without(order[:count]).facts in refuted:
        count -= 1
    trials = (trial for at in order if (trial := without([at])).facts not in refuted)
    return without(order[:count]), None if count else next(trials, None)


def _doubts(plan: Task, failures: Sequence[Facts], model: Model) -> list[float]:
    """For each fact, roughly the chance that it is needed. It is 1 if that is certain or it is rewarded."""
    facts = plan.facts
    gaps = [gap for failure in failures if (gap := _lacking(facts, failure))[0]]
    needed = {places[0] for places, is_exact in gaps if is_exact and len(places) == 1}
    if not model.rule(plan.trigger, LIFTS):
        # To do the last step to every such thing costs nothing, since success cuts that short.
        needed |= {at for at, fact in enumerate(facts) if fact == Fact(Test.ALL, plan.trigger)}
    open_gaps = [places for places, _ in gaps if needed.isdisjoint(places)]
    rewarded = rewarding(model, 0)
    first = [(PROVEN if gaps else UNPROVEN) / len(facts) for _ in facts]
    for at, fact in enumerate(facts):
        rules = model.rules(fact.action) if fact.action else []
        if any(rule.effect.role is Role.ELSEWHERE or rule.effect.word == Motion.JUMP for rule in rules):
            first[at] = OPENER
        # Where passing a door has an effect, the choice of door is not left to a search.
        matters = any(rule.is_sure and (rule in rewarded or rule.trigger.verb is Verb.PASS) for rule in rules)
        if at in needed or (matters and fact not in facts[at + 1 :]):
            first[at] = 1
    # A failure is blamed mostly on the fact that would explain most others too.
    weights = [doubt * (1 + sum(at in places for places in open_gaps)) ** 2 for at, doubt in enumerate(first)]
    doubts = first.copy()
    for places in open_gaps:
        for at in places:
            doubts[at] = max(doubts[at], min(0.99, weights[at] / sum(weights[other] for other in places)))
    for at, (fact, following) in enumerate(pairwise(facts)):
        # To place a thing takes picking it up, and to pass a door opening it, so the second goes first.
        one, then = fact.trigger, following.trigger
        if one and then and (one.verb, then.verb) in _LEADS_TO and then.target.covers(one.target):
            doubts[at] = min(1, max(doubts[at], doubts[at + 1] * 1.001))
    return doubts


def has_all(facts: Facts, past: Facts) -> bool:
    return implied(past).keys() >= set(facts) and is_in_order(facts, past)


def _lacking(facts: Facts, failure: Facts) -> tuple[list[int], bool]:
    """The places of the facts that the failure lacked, and whether it had the others in their order."""
    held = implied(failure)
    missing = [at for at, fact in enumerate(facts) if fact not in held]
    if missing:
        return missing, is_in_order([fact for fact in facts if fact in held], failure)
    if is_in_order(facts, failure):
        return [], False
    return [at for at in range(len(facts)) if is_in_order(facts[:at] + facts[at + 1 :], failure)], True


def is_in_order(facts: Sequence[Fact], past: Facts, tests: Container[Test] = (Test.DID,)) -> bool:
    """Whether the facts of those tests came in this order in the past."""
    rest = iter(past)
    return all(
        any(fact in (other, other.in_any_color) for other in rest) for fact in facts if fact.test in tests
    )
