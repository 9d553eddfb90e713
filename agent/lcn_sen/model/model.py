"""A level's trials, and what their rules predict."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from copy import copy
from typing import Self

from lcn_sen.model.induction import induce
from lcn_sen.model.terms import (
    BARE_FLOOR,
    END,
    ENTERS,
    LAVA,
    LIFTS,
    Effect,
    Fact,
    Happens,
    Rule,
    Sort,
    Test,
    Trial,
    Trigger,
)
from lcn_sen.vocabulary import AgentVerb, Kind
from lcn_sen.world.motion import Motion

TRIALS_KEPT = 32
"""For each trigger. Beyond that, the oldest with the commonest outcome gives way."""
WIDENING_HITS = 3
"""What has ended so many episodes in other colors is taken to end them in an untried one too."""
MOST_TRIALS = 5000
"""In all, so that the knowledge fits its record. The triggers that were tried longest ago give way."""
STRIDE_HITS = 2
"""Action noise can pass for one long step, so it takes so many before every step is expected to be long."""
_WALKING = Trigger(AgentVerb.STEP_ON, BARE_FLOOR)


class Model:
    def __init__(self, trials: Iterable[Trial] = (), order: Iterable[Trigger] = ()) -> None:
        self._trials: dict[Trigger, dict[Trigger, tuple[Trial, ...]]] = {}
        """By the trigger in any color, and then by the trigger itself. What was tried last comes last."""
        self._rules: dict[Trigger, list[Rule]] = {trigger: [] for trigger in order}
        """By the trigger in any color, if any of its trials has had an effect."""
        self._stale: dict[Trigger, None] = {}
        self.version = 0
        """It rises whenever the rules may have changed."""
        for trial in trials:
            self.add(trial)

    def __iter__(self) -> Iterator[Trial]:
        return (trial for family in self._trials.values() for trials in family.values() for trial in trials)

    @property
    def order(self) -> tuple[Trigger, ...]:
        """The triggers that have had effects, the earliest first. Ties between rules go by this order."""
        return tuple(self._rules)

    def fork(self) -> Self:
        """A copy that learns by itself."""
        self._refresh()
        twin = copy(self)
        twin._trials, twin._rules, twin._stale = self._trials.copy(), self._rules.copy(), {}
        return twin

    def including(self, trials: Iterable[Trial]) -> "Model":
        model = self.fork()
        for trial in trials:
            model.add(trial)
        every = list(model)
        return model if len(every) <= MOST_TRIALS else Model(_most_telling(every))

    def add(self, trial: Trial, *, is_exact: bool = True) -> None:
        """Unless it `is_exact`, the rules keep their old counts after a trial that they have predicted."""
        trigger, general = trial.trigger, trial.trigger.in_any_color
        family = self._trials.pop(general, {}).copy()
        trials = list(family.pop(trigger, ()))
        same = next((old for old in trials if _is_repeat(old, trial)), None)
        if same:
            trials.remove(same)
            trial = same._replace(
                reward=trial.reward, times=same.times + trial.times, in_a_row=same.in_a_row + trial.in_a_row
            )
        elif len(trials) >= TRIALS_KEPT:
            ((commonest, _),) = Counter(old.effects for old in trials).most_common(1)
            trials.remove(next(old for old in trials if old.effects == commonest))
        if trial.denied is None:
            trials = [
                old._replace(in_a_row=0) if old.in_a_row and old.effects != trial.effects else old
                for old in trials
            ]
        is_routine = not is_exact and trials and all(old.effects == trial.effects for old in trials)
        family[trigger], self._trials[general] = (*trials, trial), family
        if (trial.effects or general in self._rules) and (is_exact or not (same or is_routine)):
            self._rules.setdefault(general, [])
            self._stale[general], self.version = None, self.version + 1

    def trials(self, trigger: Trigger) -> tuple[Trial, ...]:
        """Those that it covers."""
        family = self._trials.get(trigger.in_any_color, {})
        if trigger in family or all(sort.color for sort in trigger.sorts):
            return family.get(trigger, ())
        return tuple(trial for own, trials in family.items() if trigger.covers(own) for trial in trials)

    def tries(self, trigger: Trigger, fact: Fact | None = None) -> int:
        """How often it has been tried, in all or while the fact held."""
        trials = self.trials(trigger)
        return sum(
            trial.times for trial in trials if trial.denied is None and (not fact or fact in trial.facts)
        )

    def rules(self, trigger: Trigger | None = None) -> list[Rule]:
        """Those that have held more often than not: all, or those that may apply to the trigger."""
        self._refresh()
        if trigger is None:
            return [rule for rules in self._rules.values() for rule in rules]
        return [rule for rule in self._rules.get(trigger.in_any_color, ()) if _overlap(rule.trigger, trigger)]

    def rule(self, trigger: Trigger, effect: Effect, facts: Container[Fact] | None = None) -> Rule | None:
        """A rule by which the trigger has the effect, under these facts or under some."""
        rules = (rule for rule in self.rules(trigger) if rule.effect == effect)
        return next((rule for rule in rules if facts is None or rule.applies(facts)), None)

    def ends(self, trigger: Trigger, facts: Container[Fact]) -> bool:
        """Until they have been tried, goal squares and lava are taken to end an episode."""
        is_final = trigger.verb is AgentVerb.STEP_ON and (
            trigger.target.kind is Kind.GOAL or trigger.target == LAVA
        )
        rule = self.rule(trigger, END, facts)
        return (
            bool(rule)
            if self.trials(trigger)
            else is_final or (rule is not None and rule.hits >= WIDENING_HITS)
        )

    def goes_on_after(self, rule: Rule) -> bool:
        """Whether the rule has ever had its effect without ending the episode."""
        return any(
            rule.effect in trial.effects and END not in trial.effects for trial in self.trials(rule.trigger)
        )

    def makers(self) -> dict[Sort, Rule]:
        """For each sort that can be made from another or from nothing, the best rule that makes it."""
        makers: dict[Sort, Rule] = {}
        for rule in sorted(self.rules(), key=lambda rule: (rule.is_sure, rule.chance, rule.hits)):
            if product := product_of(rule):
                makers[product] = rule
        return makers

    @property
    def has_mechanics(self) -> bool:
        """Whether any rule goes beyond what MiniGrid's own things do, and how an episode ends."""
        return any(map(_is_mechanic, self.rules()))

    def _refresh(self) -> None:
        while self._stale:
            general, _ = self._stale.popitem()
            trials = [trial for trials in self._trials[general].values() for trial in trials]
            rules = [rule for rule in induce(trials) if rule.hits >= rule.misses] if trials else []
            moving = [rule for rule in rules if rule.effect.happens is Happens.MOVES]
            rules = [rule for rule in rules if rule not in moving or _is_likeliest(rule, moving)]
            if general == _WALKING:
                self._explain_away(
                    {rule.effect for rule in rules if rule in moving and rule.hits >= STRIDE_HITS}
                )
            # What seemed to change as the agent was carried along was probably another place.
            moving = [rule for rule in moving if rule.trigger.target != BARE_FLOOR]
            self._rules[general] = [
                _like_its_peers(rule, rules)
                for rule in rules
                if not (rule.effect.role and any(_overlap(rule.trigger, other.trigger) for other in moving))
            ]

    def _explain_away(self, strides: set[Effect]) -> None:
        """Where every step is long, one that was blamed on a tile has passed over it, and shows nothing."""
        for general, family in self._trials.items() if strides else ():
            kept = {
                trigger: own
                for trigger, trials in family.items()
                if (own := tuple(trial for trial in trials if strides.isdisjoint(trial.effects)))
            }
            if general != _WALKING and kept != family:
                self._trials[general], self._stale[general] = kept, None


def product_of(rule: Rule) -> Sort | None:
    """What the rule brings into being. A door that opens is no product."""
    result = rule.effect.changes(rule.trigger)[1] if rule.effect.happens is Happens.BECOMES else None
    return None if result is None or result.kind is Kind.DOOR else result


def _like_its_peers(rule: Rule, rules: list[Rule]) -> Rule:
    """Where a cue or a twin's place matters to one rule for an effect, it probably does to the others."""
    telling = {
        (fact.test, fact.sort and fact.sort.kind)
        for other in rules
        for fact in other.conditions
        if other.effect == rule.effect and other is not rule and fact.test in (Test.SEEN, Test.LIES)
    }
    more = (fact for fact in rule.common if (fact.test, fact.sort and fact.sort.kind) in telling)
    return rule._replace(conditions=tuple(dict.fromkeys((*rule.conditions, *more)))) if telling else rule


def _overlap(one: Trigger, other: Trigger) -> bool:
    return one.covers(other) or other.covers(one)


def _is_likeliest(motion: Rule, motions: list[Rule]) -> bool:
    """Several motions may fit the same steps. A jump fits any, so it is the last resort."""
    return motion is max(
        (rule for rule in motions if _overlap(rule.trigger, motion.trigger)),
        key=lambda rule: (
            rule.effect.word != Motion.JUMP,
            rule.hits - 3 * rule.misses,
            -[*Motion].index(Motion(rule.effect.word)),
        ),
    )


def _is_repeat(old: Trial, new: Trial) -> bool:
    """The reward of an ending may depend on the time taken."""
    return (old.facts, old.effects, old.denied, old.is_shared) == (
        new.facts,
        new.effects,
        new.denied,
        new.is_shared,
    ) and (END in new.effects or old.reward == new.reward)


def _is_mechanic(rule: Rule) -> bool:
    verb, target, _ = rule.trigger
    if rule.effect.happens is Happens.BECOMES:
        return rule.effect.is_late or str(verb) not in ("open", "unpack")
    if rule.effect in (ENTERS, LIFTS):
        return target.kind.is_own and not (target == LAVA and rule.effect == ENTERS)
    return rule.effect.happens in (Happens.MOVES, Happens.PUSHES)


def _most_telling(trials: list[Trial]) -> list[Trial]:
    ranked = sorted(range(len(trials)), key=lambda at: (bool(trials[at].effects), at))
    return [trials[at] for at in sorted(ranked[-MOST_TRIALS * 3 // 4 :])]
