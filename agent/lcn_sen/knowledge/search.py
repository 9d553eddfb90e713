"""Looks for a level's rule: with plans that test many rules at once, then by shortening one that paid."""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import combinations
from random import Random

from lcn_sen.knowledge.endings import Endings
from lcn_sen.knowledge.rules import LENGTH_PRIOR, Posterior, deed_priors, enacted, is_of_pickups
from lcn_sen.knowledge.traces import Ending, Interaction, Pattern, Patterns, Rule, Trace, fitting, kind_of
from lcn_sen.skills import Abilities, EventType
from lcn_sen.vocabulary import Contents, Kind, Verb

SAMPLES = 1200
"""Of the rules of each length."""
SAME_DEED = 2
"""How much likelier a rule is, for each deed, if all are pickups."""
PROPOSALS = 250
LONGEST_PLAN = 16
RECENT_DEEDS = 40
"""A rule is sought among this many deeds before the pay."""
LONG_RULE_PRIOR = 1e-7
"""For a rule of more than four deeds, which only a paid episode can suggest."""
NEGLIGIBLE = 3e-4
_FIRST_PARTS = {
    EventType.PUT_BESIDE: EventType.PICKED_UP,
    EventType.PUT_DOWN: EventType.PICKED_UP,
    EventType.PICKED_UP: EventType.REACHED,
}


def next_experiment(
    traces: Sequence[Trace], carried: Pattern | None, abilities: Abilities, rng: Random
) -> Rule:
    """The plan most likely to pay in the steps left. The last trace is that of the episode under way."""
    patterns, now = Patterns(traces), traces[-1]
    endings, done = Endings(traces[:-1], patterns), patterns.generalized(now.deeds)
    if not (deeds := deed_priors(list(map(patterns.of, now.seen)), abilities)):
        return ()
    posterior = Posterior(_sampled(deeds, endings, rng), traces, _doubts(deeds, now.seen, 0.5), {}, done)
    limit = endings.step_limit or max(100, now.steps + 60, *(1.3 * each.steps for each in traces))
    efforts = sum(map(_is_effort, (deed for each in traces for deed in each.deeds)))
    pace = min(12, (sum(each.steps for each in traces) + 20) / (efforts + 4))

    def weigh(plan: Rule) -> tuple[float, list[float]]:
        trace, steps = enacted(plan, carried and patterns.of(carried)), float(now.steps)
        chances = endings.survival([*done, *trace], len(done))
        for index, deed in enumerate(trace):
            steps += pace * (1 if _is_effort(deed) else 0.3)
            chances[index] /= 1 + math.exp(min(30, 16 * (steps / limit - 1.15)))
        chance, rests = posterior.shares(trace, chances)
        return chance * (1 - 0.005 * len(plan)), (rests + 1e-12).tolist()

    plan: Rule = ()
    best, rests = weigh(plan)
    for _ in range(PROPOSALS):
        proposal = _changed(plan, rng.choices(posterior.rules, rests)[0], endings, rng)
        if len(proposal) <= LONGEST_PLAN and (found := weigh(proposal))[0] > best:
            plan, (best, rests) = proposal, found
    return plan


def shortenings(traces: Sequence[Trace], abilities: Abilities) -> list[tuple[Rule, float]]:
    """The latest paid episode's deeds, less one more each time, with the chance that they still pay."""
    patterns, paid = Patterns(traces), next(each for each in reversed(traces) if each.ending is Ending.PAID)
    priors = deed_priors(list(map(patterns.of, paid.seen)), abilities)
    deeds = patterns.generalized(paid.deeds)
    split = len(deeds) - max(1, paid.final_deeds)
    before = [deed for deed in deeds[:split] if deed in priors][-RECENT_DEEDS:]
    if Verb.UNPACK in abilities.verbs:
        # It destroys the box, so no plan tries it. It is part of a rule only once it has been paid.
        priors |= {
            deed: 1 / max(1, len(paid.seen)) for deed in deeds[split:] if deed.event is EventType.UNPACKED
        }
    if not (lasts := [deed for deed in deeds[split:] if deed in priors]):
        return []
    rules = {
        (*earlier, last): chance * priors[last] * math.prod(map(priors.__getitem__, earlier))
        for last in lasts
        for count, chance in enumerate(LENGTH_PRIOR)
        for earlier in combinations(before, count)
    }
    whole = paid.confirmed or (*(deed for deed in before if deed.event is not EventType.REACHED), lasts[-1])
    for rule in (whole, *(whole[:at] + whole[at + 1 :] for at in range(len(whole) - 1))):
        rules.setdefault(rule, LONG_RULE_PRIOR)
    posterior = Posterior(rules, traces, *_doubts_after(paid, lasts))

    def chance(plan: Rule) -> float:
        return posterior.shares(enacted(plan))[0]

    plan = (*before, *lasts)
    found = [(plan, chance(plan))]
    # One pass first, since most deeds of a long episode are repeats.
    for at in reversed(range(len(before))):
        if (left := chance(rest := plan[:at] + plan[at + 1 :])) > found[0][1] - NEGLIGIBLE:
            plan, found = rest, [(rest, left)]
    if (alone := chance(posterior.rules[0])) > found[0][1]:
        # A strict rule is met by no longer plan.
        plan, found = posterior.rules[0], [(posterior.rules[0], alone)]
    while shorter := list(_simpler(plan, priors)):
        # Of plans that are as likely to pay, the quickest is best.
        best, _, plan = max(
            ((chance(each), -len(enacted(each)), each) for each in shorter), key=lambda each: each[:2]
        )
        found.append((plan, best))
    return found


def _simpler(plan: Rule, possible: Container[Interaction]) -> Iterator[Rule]:
    """The plan less one deed, or with only the first part of one."""
    for at, (event, target, _) in enumerate(plan):
        if len(plan) > 1:
            yield plan[:at] + plan[at + 1 :]
        if event in _FIRST_PARTS and (part := Interaction(_FIRST_PARTS[event], target)) in possible:
            yield (*plan[:at], part, *plan[at + 1 :])


def _sampled(deeds: dict[Interaction, float], endings: Endings, rng: Random) -> dict[Rule, float]:
    """What ends episodes is likely to be a rule's last deed, and a goal square most of all."""
    lasts = {
        deed: 3.0 if kind_of(deed.target) is Kind.GOAL else weight * (1 + 2 * endings.is_final(deed))
        for deed, weight in deeds.items()
    }
    rules = {}
    for count, chance in enumerate(LENGTH_PRIOR):
        columns = [
            rng.choices(list(each), list(each.values()), k=SAMPLES) for each in (*[deeds] * count, lasts)
        ]
        for rule in dict.fromkeys(zip(*columns, strict=True)):
            rules[rule] = chance * lasts[rule[-1]] * math.prod(map(deeds.__getitem__, rule[:-1]))
            rules[rule] *= SAME_DEED**count if is_of_pickups(rule) else 1
    return rules


def _changed(plan: Rule, rule: Rule, endings: Endings, rng: Random) -> Rule:
    """The plan with a deed less, or with all or some of a rule's deeds worked in."""
    at, roll = rng.randint(0, len(plan)), rng.random()
    body, ending = (plan[:-1], plan[-1:]) if plan and endings.is_final(plan[-1]) else (plan, ())
    if roll < 0.15:
        return plan[:at] + plan[at + 1 :]
    if roll < 0.25:
        return plan[:at] + rule
    if roll < 0.45:
        return (*plan[:at], rng.choice(rule), *plan[at:])
    if not endings.is_final(rule[-1]):
        return body[:at] + rule + body[at:] + ending
    return body + rule if roll < 0.7 else body[:at] + rule[:-1] + body[at:] + (ending or rule[-1:])


def _doubts(deeds: Iterable[Interaction], seen: Contents, doubt: float) -> dict[Interaction, float]:
    return {deed: doubt for deed in deeds if sum(map(fitting(deed.target).__contains__, seen)) > 1}


def _doubts_after(
    paid: Trace, lasts: Sequence[Interaction]
) -> tuple[dict[Interaction, float], dict[Interaction, float]]:
    """Among several rooms, what did not pay was most likely a twin, perhaps in a room left unseen."""
    objects = [deed for deed in lasts if kind_of(deed.target) is not Kind.GOAL]
    has_doors = any(thing.kind is Kind.DOOR for thing in paid.seen)
    of_twins = _doubts(objects, paid.seen, 0.95 if has_doors else 0.3)
    return (dict.fromkeys(objects, 0.95) if has_doors and not paid.is_searched else of_twins), of_twins


def _is_effort(deed: Interaction) -> bool:
    return deed.event not in (EventType.REACHED, EventType.PUT_BESIDE) or kind_of(deed.target) is Kind.GOAL
