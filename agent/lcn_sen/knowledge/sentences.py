"""The model's rules in sentences for people, each with its evidence."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.knowledge.shortening import is_in_order
from lcn_sen.language.words import indefinite
from lcn_sen.limits import MAX_FINDINGS, MAX_MISSION
from lcn_sen.model.background import Background
from lcn_sen.model.model import Model
from lcn_sen.model.terms import (
    BARE_FLOOR,
    END,
    ENTERS,
    IN_PASSING,
    LAVA,
    LIFTS,
    LOCKED_STATE,
    OF_THE_PAST,
    PENALTY,
    PUSHES,
    REWARD,
    SIDED,
    SUCCESS,
    Effect,
    Fact,
    Facts,
    Happens,
    Role,
    Rule,
    Sort,
    Test,
    Trial,
    Trigger,
    implied,
)
from lcn_sen.records import Finding
from lcn_sen.vocabulary import TILE, AgentVerb, Kind, Verb

SURE = 0.95
"""The share of its trials in which a rule must have held."""
HITS, HITS_PER_CONDITION = 2, 2
"""The hits that it takes to state a rule, unless its effect is on the very thing that was touched."""
PASSING_HITS = 5
"""Those that it takes to state that something changes elsewhere when the agent only passes by."""
MOST_CONDITIONS = 3
"""A rule with more probably fits by chance, unless it is about how an episode ends."""

_DOING = {
    Verb.PICK_UP: "picking up {}",
    Verb.PUT_DOWN: "putting down {}",
    Verb.PUT_NEXT_TO: "putting {} next to {}",
    AgentVerb.PUT_ON: "putting {} on {}",
    AgentVerb.STEP_ON: "stepping on {}",
    AgentVerb.COME_NEXT_TO: "coming next to {}",
    Verb.GO_TO: "facing {}",
    Verb.PASS: "going through {}",
    Verb.OPEN: "toggling {}",
    Verb.CLOSE: "closing {}",
    Verb.UNPACK: "opening {}",
    AgentVerb.TOGGLE: "toggling {}",
}
_CUES = {Test.SEEN, Test.MATCHES, Test.TOLD}
_DOOR_CHANGES = ("opens", "closes", "locks")
_OUTCOMES, _ALLOWED = (REWARD, PENALTY, END, SUCCESS), (ENTERS, LIFTS)


class Statement(NamedTuple):
    finding: Finding
    trigger: Trigger
    conditions: Facts
    effects: frozenset[Effect]


def findings(knowledge: Knowledge) -> list[Finding]:
    return [statement.finding for statement in statements(knowledge)]


def statements(knowledge: Knowledge) -> list[Statement]:
    """Effects that follow from the same trigger under the same conditions share a sentence."""
    model, groups = knowledge.model, dict[tuple[Trigger, Facts], list[Rule]]()
    for rule in filter(lambda rule: _is_worth_saying(rule, knowledge), model.rules()):
        conditions = _conditions(rule, knowledge)
        if trigger := _narrowed(rule, conditions, model):
            groups.setdefault((trigger, conditions), []).append(rule)
    found = []
    for (trigger, conditions), rules in groups.items():
        surest = min(rules, key=lambda rule: rule.hits)
        effects = list(dict.fromkeys(_effects(rules, knowledge)))
        sentence = " ".join(
            [
                _doing(trigger, model, conditions),
                *dict.fromkeys(_circumstances(trigger, conditions, model)),
                _listed(effects),
            ]
        )
        # The sentence gives its steps an order, so a hit in another order is no evidence for it.
        hits, firsts, steps = surest.hits, [], _earlier_steps(trigger, conditions)
        for hit in _hits(surest, model):
            if len(steps) < 2 or is_in_order(steps, hit.facts, (Test.DID, Test.ALL)):
                firsts.append((hit.episode, hit.step))
            else:
                hits -= hit.times
        if hits < 1:
            continue
        finding = Finding(sentence[:MAX_MISSION], hits, hits + surest.misses, *min(firsts, default=(0, 0)))
        found.append(Statement(finding, trigger, conditions, frozenset(rule.effect for rule in rules)))
    return sorted(found, key=lambda statement: statement.finding)[:MAX_FINDINGS]


def _hits(rule: Rule, model: Model) -> Iterator[Trial]:
    for trial in model.trials(rule.trigger):
        if rule.effect in trial.effects:
            facts = implied(trial.facts) if rule.conditions else {}
            if all(fact.holds_in(facts) for fact in rule.conditions):
                yield trial


def _narrowed(rule: Rule, conditions: Facts, model: Model) -> Trigger | None:
    """A rule that counts its own things of one color holds only for that color. None if hits differ."""
    for fact in conditions:
        if fact.test in (Test.ALL, Test.TIMES) and fact.trigger not in (None, rule.trigger):
            trials = model.trials(rule.trigger)
            hits = {trial.trigger for trial in trials if rule.effect in trial.effects and fact in trial.facts}
            if fact.trigger in hits:
                return fact.trigger if len(hits) == 1 else None
    return rule.trigger


def _is_patchwork(rule: Rule, model: Model) -> bool:
    """A rule for an ending is doubtful if it lacks its peers' cue, or is one of several about the past."""
    peers = (other for other in model.rules(rule.trigger.in_any_color) if other.effect == rule.effect)
    own, *tests = ({fact.test for fact in other.conditions} for other in (rule, *peers))
    pasts = sum(not some.isdisjoint((Test.DID, Test.ALL, Test.TIMES)) for some in tests)
    return own.isdisjoint(_CUES) and (pasts > 1 or not all(map(_CUES.isdisjoint, tests)))


def _is_worth_saying(rule: Rule, knowledge: Knowledge) -> bool:
    effect, target = rule.effect, rule.trigger.target
    doubtful = sum(
        fact.test not in (Test.SIDE, Test.HOLDING, Test.HOLDING_ALIKE, Test.CLEAR, Test.PAIRED)
        for fact in rule.conditions
    )
    is_plain = effect.role in (Role.TARGET, Role.ANCHOR) or effect in (PUSHES, ENTERS, LIFTS, REWARD, PENALTY)
    if (
        not (rule.is_sure and all(_is_plausible(fact, rule) for fact in rule.conditions))
        or rule.chance < SURE
        or rule.hits < (1 if is_plain else HITS) + HITS_PER_CONDITION * doubtful
    ):
        return False
    model = knowledge.model
    others = sum(trial.times for trial in model.trials(rule.trigger) if trial.shows(effect) is False)
    if effect not in (END, SUCCESS) and doubtful > min(MOST_CONDITIONS, others // (1 + (effect in _ALLOWED))):
        return False
    stepping = Trigger(AgentVerb.STEP_ON, target)
    if (
        rule.trigger.verb in IN_PASSING
        and effect.is_late
        and (rule.hits < PASSING_HITS or model.rule(stepping, ENTERS))
    ):
        # The agent also comes next to a tile when it steps off it.
        return False
    if effect not in (END, SUCCESS) and sum(other[:2] == rule[:2] for other in model.rules(rule.trigger)) > 1:
        return False
    if effect in (END, SUCCESS) and _is_patchwork(rule, model):
        return False
    if effect in _ALLOWED and any(other.effect.word for other in model.rules(stepping)):
        return False
    wins = sum(other.hits for other in model.rules(rule.trigger) if other.effect == SUCCESS)
    if effect in (END, REWARD) and wins >= rule.hits and (effect == END or not model.goes_on_after(rule)):
        return False
    if effect in _ALLOWED:
        is_usual = target.kind in (TILE, Kind.GOAL) if effect == ENTERS else not target.kind.is_own
        return not is_usual and not model.rule(rule.trigger, END)
    return not (
        effect in _OUTCOMES
        and knowledge.has_many_missions
        and knowledge.mission_wins
        and model.rule(rule.trigger, END)
    )


def _is_plausible(condition: Fact, rule: Rule) -> bool:
    """Some condition can always be found that fits the trials, but some kinds do so mostly by chance."""
    if rule.effect in (END, SUCCESS):
        return True
    if condition.test is Test.NEVER:
        return rule.effect == PENALTY or (rule.effect == REWARD and condition.trigger == rule.trigger)
    if condition.test is Test.SIDE and rule.effect in (REWARD, PENALTY):
        return rule.trigger.verb in SIDED
    if condition.test is Test.TIMES and rule.effect == PENALTY:
        return condition.trigger == rule.trigger
    is_incidental = condition.test in (Test.SEEN, Test.LIES, Test.PLACE, Test.TOLD)
    return not is_incidental and (rule.effect.happens is not Happens.MOVES or condition.test is Test.SIDE)


def _conditions(rule: Rule, knowledge: Knowledge) -> Facts:
    """Where no miss has shown what matters, the sentence keeps to the cases that were seen."""
    verb, target, _ = rule.trigger
    kept = {Test.SIDE} if verb in SIDED else set()
    if rule.effect == ENTERS and target.kind is Kind.DOOR:
        kept |= {Test.DID, Test.HOLDING}
    if (verb is Verb.OPEN and target.state == LOCKED_STATE) or rule.effect.role is Role.HELD:
        kept |= {Test.HOLDING, Test.HOLDING_ALIKE}
    facts = [fact for fact in rule.common if fact.test in kept or fact in rule.conditions]
    winning = rule.effect in (SUCCESS, REWARD) and knowledge.model.rule(rule.trigger, SUCCESS, rule.common)
    if winning and winning.hits == rule.hits:
        plan = (
            knowledge.proven if knowledge.proven and rule.trigger.covers(knowledge.proven.trigger) else None
        )
        needed = (
            fact
            for fact in winning.common
            if fact.test in OF_THE_PAST and (fact in plan.facts if plan else _is_telling(fact))
        )
        wanted = {*facts, *winning.conditions, *needed}
        facts = list(dict.fromkeys(fact for fact in winning.common if fact in wanted))
    return (
        *facts,
        *(
            fact
            for fact in rule.conditions
            if fact not in facts and not any(fact == one.in_any_color for one in facts)
        ),
    )


def _is_telling(fact: Fact) -> bool:
    return not (fact.trigger and fact.trigger.target.kind is Kind.DOOR)


def _doing(trigger: Trigger, model: Model, facts: Facts = (), *, is_every: bool = False) -> str:
    words = {fact.test: fact for fact in facts}
    pattern, names = _DOING[trigger.verb], list(map(_name, trigger.sorts))
    if trigger.target == BARE_FLOOR:
        return "a step forward"
    is_solid = trigger.target.kind is Kind.DOOR or (model.trials(trigger) and not model.rule(trigger, ENTERS))
    if trigger.verb is AgentVerb.STEP_ON and is_solid:
        pattern = "walking into {}"
    if trigger.verb is Verb.UNPACK and not any(
        rule.effect.role is Role.TARGET for rule in model.rules(trigger)
    ):
        pattern = _DOING[AgentVerb.TOGGLE]
    if is_every:
        names[0] = f"every {names[0].partition(' ')[2]}"
    names[0] += f" farthest {words[Test.LIES].word}" if Test.LIES in words else ""
    names[0] += f" of the color of {_name(words[Test.MATCHES].sort)}" if Test.MATCHES in words else ""
    names[-1] += f" of {words[Test.PAIRED].word} color" if Test.PAIRED in words else ""
    if Test.SIDE in words:
        side = words[Test.SIDE].word
        pattern = (
            pattern.replace("{} next to", f"{{}} just {side} of")
            if trigger.anchor
            else f"{pattern} from the {side}"
        )
    return pattern.format(*names)


def _counted(facts: Facts) -> set[Trigger | None]:
    return {fact.action for fact in facts if fact.test in (Test.ALL, Test.TIMES, Test.HOLDING)}


def _earlier_steps(trigger: Trigger, facts: Facts) -> Facts:
    """What the sentence says was done before. A step that a count or a held thing implies is left out."""
    counted = _counted(facts)
    return tuple(
        fact
        for fact in facts
        if fact.trigger not in (None, trigger)
        and (fact.test in (Test.ALL, Test.TIMES) or (fact.test is Test.DID and fact.trigger not in counted))
    )


def _circumstances(trigger: Trigger, facts: Facts, model: Model) -> Iterator[str]:
    done = [
        _doing(fact.trigger, model, is_every=fact.test is Test.ALL)
        + f" {fact.word} times" * (fact.test is Test.TIMES)
        for fact in _earlier_steps(trigger, facts)
        if fact.trigger
    ]
    is_alike = any(fact.test is Test.HOLDING_ALIKE for fact in facts) and not trigger.target.color
    for test, other, sort, word in facts:
        if other == trigger and test is Test.TIMES and Fact(Test.ALL, other) in facts:
            continue
        if other == trigger and test in (Test.ALL, Test.TIMES):
            yield "when it is the last one" if test is Test.ALL else f"when that makes {word} of them"
        elif other == trigger and test is Test.DID and trigger not in _counted(facts):
            yield "once more"
        elif test is Test.HOLDING_ALIKE and (
            is_alike or all(fact.test is not Test.HOLDING for fact in facts)
        ):
            yield f"while holding {_name(sort)} of its color"
        elif test is Test.HOLDING and not is_alike and not (trigger.anchor and trigger.target.covers(sort)):
            yield f"while holding {_name(sort)}"
        elif test is Test.NEVER and other == trigger:
            yield "for the first time"
        elif test is Test.NEVER:
            yield f"without ever {_doing(other, model)}" if other else f"without holding {_name(sort)}"
        elif test is Test.CLEAR:
            yield test
        elif test is Test.SEEN and all(not fact.action or fact.action.target != sort for fact in facts):
            yield f"having seen {_name(sort, is_new=True)}"
        elif test is Test.PLACE:
            doors = word.split()
            yield (
                "in the first room"
                if not doors
                else f"{len(doors)} doors away"
                if doors[0] == "a"
                else f"behind the {doors[-1]} door"
            )
        elif test is Test.TOLD:
            yield f'when the mission is "{word}"'
    if done:
        runs = ((phrase, len(list(run))) for phrase, run in groupby(done))
        yield f"after {' and then '.join(phrase + f' {count} times' * (count > 1) for phrase, count in runs)}"


def _effects(rules: Sequence[Rule], knowledge: Knowledge) -> Iterator[str]:
    effects = [rule.effect for rule in rules]
    for rule in rules:
        effect = rule.effect
        if effect.happens is Happens.BECOMES:
            yield _change(rule)
        elif effect in (REWARD, PENALTY) and END not in effects and SUCCESS not in effects:
            yield _amount(rule, knowledge)
        elif effect in _ALLOWED and len(rules) == 1:
            yield {LAVA.kind: "is harmless", Kind.DOOR: "opens it"}.get(
                rule.trigger.target.kind, "is possible"
            )
        elif effect == END and SUCCESS not in effects:
            yield "ends the episode"
        elif phrase := {
            PUSHES: "pushes it",
            SUCCESS: "wins the episode",
            PENALTY: "is penalized",
            REWARD: "is rewarded" * (SUCCESS not in effects),
        }.get(effect, effect.word):
            yield phrase


def _amount(rule: Rule, knowledge: Knowledge) -> str:
    sizes = [abs(trial.reward) for trial in _hits(rule, knowledge.model)]
    amount = " to ".join(dict.fromkeys(f"{end(sizes, default=abs(rule.reward)):g}" for end in (min, max)))
    if Background(knowledge.background).usual:
        return f"{'gives' if rule.effect == REWARD else 'costs'} {amount} more than a plain step"
    return f"gives a reward of {amount}" if rule.effect == REWARD else f"costs {amount}"


def _change(rule: Rule) -> str:
    subject, result = rule.effect.changes(rule.trigger)
    is_own = rule.effect.role in (Role.TARGET, Role.UNDERFOOT) and not rule.trigger.anchor
    if subject and result and subject.kind is result.kind is Kind.DOOR and result.state < len(_DOOR_CHANGES):
        verb = (
            "unlocks" if (subject.state, result.state) == (LOCKED_STATE, 1) else _DOOR_CHANGES[result.state]
        )
        return f"{verb} {'it' if is_own else _name(subject._replace(state=0))}"
    name, product = "it" if is_own else _name(subject), _name(result, is_new=True)
    if rule.trigger.anchor and rule.effect.role in (Role.TARGET, Role.ANCHOR):
        name = f"the {name.partition(' ')[2]}"
    if not subject:
        return f"puts {product} in my hands" if rule.effect.role is Role.HELD else f"makes {product} appear"
    return (
        f"turns {name} into {product}"
        if result
        else f"uses up {name}"
        if rule.effect.role is Role.HELD
        else f"makes {name} vanish"
    )


def _name(sort: Sort | None, *, is_new: bool = False) -> str:
    if sort is None or sort == LAVA:
        return "lava"
    return f"the {noun(sort)}" if sort.color and not is_new else indefinite(noun(sort))


def noun(sort: Sort) -> str:
    is_door = sort.kind is Kind.DOOR
    words = [
        "locked" * (is_door and sort.state == LOCKED_STATE),
        sort.color or "",
        "floor" if sort.kind is TILE else sort.kind,
    ]
    return " ".join(filter(None, words)) + f" in state {sort.state}" * (bool(sort.state) and not is_door)


def _listed(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
