"""All that the agent has learned of one task, and how episodes add to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from lcn_sen.knowledge.regression import Regression, rewarding, task_of
from lcn_sen.knowledge.routes import Layout, Step, is_routable, route
from lcn_sen.knowledge.shortening import has_all, plan_of, shortened
from lcn_sen.model.background import Background
from lcn_sen.model.model import Model
from lcn_sen.model.terms import (
    IN_PASSING,
    PENALTY,
    REWARD,
    SUCCESS,
    Fact,
    Facts,
    Role,
    Rule,
    Sort,
    Task,
    Test,
    Trial,
    Trigger,
)
from lcn_sen.vocabulary import Kind, Target, Verb

MAX_FAILURES, UNLIKELY = 6, 1e-3
"""A plan is dropped after so many failures in a row, or once its record makes them this unlikely."""
TOLERATED_LOSSES = 0.04
MAX_SEARCHES = 8
"""How many episodes may leave a route that often runs out of steps, to look for a shorter one."""
CURIOUS_EPISODES = 10
"""After so many episodes in a row with nothing new, it stops experimenting where it can succeed."""
WATCHED_EPISODES = 5
"""How so many episodes end is recorded even if nothing in them is a surprise."""
SAME_COUNTS = 3
"""A sort is taken to come in one number once so many searches in a row have found that."""
REFUTED_KEPT = 24
CUED_FAILURES = 2
BETTER = 1.25
"""Another way to succeed is taken up if its reward is so many times as large."""


class Experience(NamedTuple):
    """What one episode showed."""

    is_success: bool
    is_timed_out: bool
    steps: int
    trials: Sequence[Trial] = ()
    plain_rewards: Sequence[tuple[float, int]] = ()
    found: Mapping[Sort, int] = {}
    is_searched: bool = False
    mission: str = ""
    """Its mission, if it set out to follow that."""
    is_won_by_done: bool = False
    wants_confirming: bool | None = None
    """Whether its ending spoke for `done` after each step of a mission. None if it said nothing of that."""
    has_tested: bool = False
    """Whether it set out to replay a solution."""
    has_kept_to_it: bool = False
    """Whether the mission or the solution brought success with no exploring."""
    is_refuted: bool = False
    """Whether the solution was seen to fail, and not just to run out of steps."""
    is_surprise: bool = False
    """Whether the solution did so before its last step."""
    recolored: frozenset[Target] = frozenset()
    """The things of a route that it found in other colors."""
    fits_route: bool | None = None
    """Whether its rooms were those of the route. None if it could not tell."""
    layout: Layout | None = None


@dataclass
class Knowledge:
    """Only `after` changes its fields, on a copy. A plan is a final task, with the facts that it needs."""

    model: Model = field(default_factory=Model)
    background: tuple[tuple[float, int], ...] = ()
    census: dict[Sort, tuple[int, int]] = field(default_factory=dict)
    """For each sort that episodes begin with: how many there are, and how many searches in a row agreed."""
    step_limit: int = 0
    """0 until an episode has reached it."""
    episodes: int = 0
    quiet: int = 0
    """The episodes since one last tried something new."""

    proven: Task | None = None
    """The shortest plan that has succeeded."""
    plan: Task | None = None
    """That of the solution: the proven one, less what it can probably spare."""
    trial: Task | None = None
    """The plan less one step, if the next episode is to try that."""
    refuted: tuple[Facts, ...] = ()
    wins: int = 0
    losses: int = 0
    timeouts: int = 0
    """All three since the plan last changed."""
    failures_in_a_row: int = 0
    drops: int = 0
    """How many solutions have stopped working. After one has, no older one is recalled."""
    was_proved: bool = False
    """Whether a solution has succeeded so often that it cannot have been luck."""
    is_recalled: bool = False
    """Whether the solution is an earlier run's, and has not failed since. It is then not put at risk."""

    mission: str = ""
    has_many_missions: bool = False
    mission_wins: int = 0
    mission_losses: int = 0
    needs_done: bool = False
    """Whether an episode has been won by saying `done`."""
    confirming_votes: int = 0
    plain_votes: int = 0
    """The endings that spoke for `done` after each step of a mission, and against."""

    layout: Layout | None = None
    recolored: tuple[Target, ...] = ()
    """The layout's things that have turned up in other colors."""
    route_fits: int = 0
    route_misfits: int = 0
    searches: int = 0

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def counts(self) -> dict[Sort, int]:
        return {sort: count for sort, (count, searches) in self.census.items() if searches >= SAME_COUNTS}

    @cached_property
    def several(self) -> set[Sort]:
        return {sort for sort, (count, _) in self.census.items() if count > 1}

    @cached_property
    def has_rewards(self) -> bool:
        """Whether anything but the end of an episode brings a reward or a penalty."""
        return any(
            rule.effect in (REWARD, PENALTY) and self.model.goes_on_after(rule) for rule in self.model.rules()
        )

    @property
    def is_curious(self) -> bool:
        return self.episodes > 0 and self.quiet < CURIOUS_EPISODES and not self.is_recalled

    @property
    def has_fixed_rooms(self) -> bool:
        return self.route_misfits <= self.route_fits // 4

    @property
    def is_reliable(self) -> bool:
        return (
            self.plan is not None
            and self.plan == self.proven
            and not self.trial
            and self.losses <= TOLERATED_LOSSES * self.wins
        )

    @property
    def solution_holds(self) -> bool:
        """Whether it has worked more often than not, or is a first one that has yet to be tried."""
        return (
            self.wins > self.losses
            if self.wins or self.losses
            else not (self.drops or self.refuted) or self.plan == self.proven
        )

    @property
    def seeks_shortcut(self) -> bool:
        has_doors = self.has_fixed_rooms and self.layout is not None and len(self.layout.rooms) > 1
        return has_doors and self.timeouts > 2 + 0.1 * self.wins and self.searches < MAX_SEARCHES

    @property
    def trusts_missions(self) -> bool:
        """Whether to begin with the mission. Where missions differ, no one plan can stand in for them."""
        wins, losses = self.mission_wins, self.mission_losses
        if self.plan and self.wins >= self.losses:
            return losses <= 1 + wins * (1 if self.has_many_missions else TOLERATED_LOSSES)
        is_failing = losses >= 2 and losses > (4 * wins if self.has_many_missions else wins / 4)
        return not is_failing or self.episodes % 8 == 0

    @property
    def confirms_steps(self) -> bool:
        return self.confirming_votes + self.needs_done > self.plain_votes

    def is_initial(self, sort: Sort) -> bool:
        return sort in self.census or any(map(sort.covers, self.census))

    def tasks(self, plan: Task) -> list[Task]:
        """All that is to be done, with the rewards on the way. Where cues decide, each has its tasks."""
        model = self.model
        facts = [fact for fact in plan.facts if not (fact.trigger and _is_too_wide(fact.trigger, model))]
        for rule in rewarding(model, Background(self.background).usual):
            is_several = Fact(Test.ALL, rule.trigger) in facts or any(
                count > 1 and rule.trigger.target.covers(sort) for sort, (count, _) in self.census.items()
            )
            done = [fact.action for fact in facts if fact.action and rule.trigger.covers(fact.action)]
            fact = Fact(Test.ALL if is_several else Test.DID, rule.trigger)
            if fact not in facts and (is_several or not (done or rule.trigger == plan.trigger)):
                place = next(
                    (at for at, old in enumerate(facts) if old.test is Test.HOLDING or old.trigger in done),
                    len(facts),
                )
                facts = [*facts[:place], fact, *(old for old in facts[place:] if old.trigger not in done)]
        regression = Regression(model, self.is_initial)
        rules = [rule for rule in model.rules(plan.trigger.in_any_color) if rule.effect == SUCCESS]
        if self.layout and self.layout.doors and self.has_fixed_rooms and len(self.layout.rooms) > 1:
            # A route tells twins apart by their rooms.
            tasks = regression.steps([Task(plan.trigger, tuple(facts))])
            if self.route(tasks):
                return tasks
        if not _is_cued(plan, model):
            final = model.rule(plan.trigger, SUCCESS)
            choices = (
                Test.SIDE,
                Test.MATCHES,
                Test.PAIRED,
                *[Test.LIES] * (Fact(Test.ALL, plan.trigger) not in facts),
            )
            own = (fact for fact in (final.conditions if final else ()) if fact.test in choices)
            return regression.steps([Task(plan.trigger, (*facts, *own))])
        tasks = regression.steps([Task(plan.trigger, tuple(facts))])[:-1]
        for rule in sorted(rules, key=lambda rule: (not _cue(rule), str(_cue(rule)))):
            task = task_of(rule)
            *earlier, last = [step for step in regression.steps([task]) if step not in tasks] or [task]
            tasks += (step._replace(facts=(*step.facts, *_cue(rule))) for step in earlier)
            tasks.append(last)
        return tasks

    @cached_property
    def fallbacks(self) -> list[tuple[tuple[Task, ...], Facts]]:
        """The tasks of each plan that may succeed, the likeliest first, each with the cues that it is for."""
        plans: list[tuple[Task, Facts]] = [(plan, ()) for plan in (self.plan, self.proven) if plan]
        if not (self.has_many_missions and self.mission_wins):
            rules = sorted(
                (rule for rule in self.model.rules() if rule.effect == SUCCESS), key=lambda rule: -rule.hits
            )
            plans += ((plan_of(rule), _cue(rule)) for rule in rules)
        return [(tuple(self.tasks(plan)), cues) for plan, cues in plans]

    def route(self, tasks: Sequence[Task]) -> tuple[Step, ...]:
        """The tasks with the doors and keys between them. Empty unless the rooms stay the same."""
        is_plain = self.layout and all(map(is_routable, tasks))
        steps = route(self.layout, tuple(task.trigger for task in tasks)) if is_plain else ()
        return steps if self.has_fixed_rooms else ()

    def after(self, batch: Sequence[Experience]) -> "Knowledge":
        trials = [
            trial._replace(episode=number)
            for number, episode in enumerate(batch, self.episodes + 1)
            for trial in episode.trials
        ]
        known = replace(
            self, model=self.model.including(trials) if trials else self.model, census=self.census.copy()
        )
        if rewards := [count for episode in batch for count in episode.plain_rewards]:
            known.background = Background((*self.background, *rewards)).commonest()
        for episode in batch:
            known._count(episode, self.model)
            if episode.has_tested:
                known._judge(episode, self)
            is_explored = (
                not (episode.has_kept_to_it and (episode.mission or known.proven)) or episode.is_surprise
            )
            if episode.is_success and is_explored:
                known._adopt(episode)
            if episode.layout and known.proven:
                known._take_layout(episode, episode.layout)
        is_settled = known.is_recalled or (
            self.is_reliable and known.is_reliable and known.proven == self.proven
        )
        if known.proven and (not is_settled or (trials and _is_costly(known.proven, known.model))):
            plan, trial = shortened(
                known.proven,
                known.model,
                () if _is_cued(known.proven, known.model) else known.refuted,
            )
            known._follow(plan)
            known.trial = trial
        return known

    def _count(self, episode: Experience, before: Model) -> None:
        is_new = any(
            trial.trigger.verb not in IN_PASSING and not before.trials(trial.trigger)
            for trial in episode.trials
        )
        is_plain = episode.mission and episode.has_kept_to_it and not self.model.has_mechanics
        self.episodes, self.quiet = self.episodes + 1, 0 if is_new and not is_plain else self.quiet + 1
        self.step_limit = max(self.step_limit, episode.steps) if episode.is_timed_out else self.step_limit
        # A caller may not have said what ended an episode, and then a longer one shows the guess wrong.
        self.step_limit *= episode.steps <= self.step_limit
        for sort, count in episode.found.items():
            most, searches = self.census.get(sort, (0, 0))
            if episode.is_searched or count > most:
                self.census[sort] = (
                    max(count, most),
                    searches * (count == most) + (episode.is_searched and count >= most),
                )
        if episode.mission:
            self.has_many_missions |= self.mission not in ("", episode.mission)
            self.mission = episode.mission
            self.mission_wins += episode.has_kept_to_it
            self.mission_losses += not episode.has_kept_to_it
        self.needs_done |= episode.is_won_by_done
        self.confirming_votes += episode.wants_confirming is True
        self.plain_votes += episode.wants_confirming is False
        self.searches += self.seeks_shortcut
        self.route_fits += episode.fits_route is True
        self.route_misfits += episode.fits_route is False

    def _judge(self, episode: Experience, before: "Knowledge") -> None:
        """Take in how the plan that `before` gave the episode has fared."""
        tested = before.trial or before.plan
        if episode.has_kept_to_it:
            self.recolored = tuple(sorted(episode.recolored.union(self.recolored)))
            self.wins, self.failures_in_a_row = self.wins + 1, 0
            self.was_proved |= self.wins >= MAX_FAILURES
            if tested and self.proven and tested.trigger == self.proven.trigger and episode.trials:
                rule = None if episode.fits_route else self._rule_behind(episode, tested)
                self.proven = (
                    plan_of(rule, tested.facts, self._openers(tested.facts))
                    if rule and not episode.is_surprise
                    else tested
                )
                self.plan = self.proven if tested == before.plan else self.plan
            return
        is_shortened = tested is not None and tested != before.proven
        if tested and episode.is_refuted and (is_shortened or self.losses > self.wins / 10):
            self.refuted = (*self.refuted, tested.facts)[-REFUTED_KEPT:]
        if not (is_shortened and episode.is_refuted):
            self._count_loss(episode)

    def _count_loss(self, episode: Experience) -> None:
        earlier = max(0, self.losses - self.failures_in_a_row)
        self.losses, self.timeouts = self.losses + 1, self.timeouts + (not episode.is_refuted)
        # That a proved plan keeps needing help is a sign of a change, even if the episodes succeed.
        is_excused = episode.is_success and not (self.was_proved and episode.is_refuted)
        self.is_recalled, self.failures_in_a_row = False, 0 if is_excused else self.failures_in_a_row + 1
        rule = self.model.rule(self.proven.trigger, SUCCESS) if self.proven else None
        chance = ((earlier + 1) / (self.wins + earlier + 2)) ** self.failures_in_a_row
        is_failing = self.failures_in_a_row >= MAX_FAILURES or (
            self.failures_in_a_row >= 3 and chance < UNLIKELY
        )
        # Some layouts cannot be won. That is no reason to doubt a rule that has not been seen to fail.
        if is_failing and not (self.was_proved and rule and rule.is_sure and episode.is_timed_out):
            self._drop(episode)
        elif rule and episode.is_refuted and self.losses > 1 + self.wins / 10:
            # A step may have been left out by luck.
            self.proven = plan_of(rule)

    def _drop(self, episode: Experience) -> None:
        """If the plan had proved itself, the level has changed, and the old evidence is void."""
        kept = (trial for trial in self.model if SUCCESS not in trial.effects and not self.was_proved)
        fresh = Knowledge(
            Model(
                (trial._replace(episode=self.episodes) for trial in episode.trials)
                if self.was_proved
                else kept
            ),
            self.background,
            self.census,
            self.step_limit,
            self.episodes,
            drops=self.drops + 1,
        )
        if not self.was_proved:
            fresh.mission, fresh.has_many_missions = self.mission, self.has_many_missions
            fresh.mission_wins, fresh.mission_losses = self.mission_wins, self.mission_losses
        vars(self).update(vars(fresh))

    def _adopt(self, episode: Experience) -> None:
        """Take the plan from an episode that explored its way to success, unless the old one is better."""
        if not (rule := self._rule_behind(episode, self.proven)):
            return
        old = self.proven and self.model.rule(self.proven.trigger, SUCCESS)
        is_better = (
            old
            and rule.reward > max(old.reward * BETTER, old.reward / BETTER)
            and rule.trigger != old.trigger
        )
        is_holding = self.wins > 2 * self.losses and not episode.is_surprise
        if (
            not (old and is_holding)
            or is_better
            or (episode.has_tested and old.trigger == rule.trigger and self.plan != self.proven)
        ):
            # Where the old plan has fallen short, a switch may be needed that earlier wins did without.
            past = next(trial.facts for trial in reversed(episode.trials) if SUCCESS in trial.effects)
            openers = self._openers(past) if episode.has_tested else ()
            if self.proven and self.proven.trigger.in_any_color != rule.trigger.in_any_color:
                # What failed before another last step says nothing of this one.
                self.refuted = ()
            self.proven, self.is_recalled = plan_of(rule, past if openers else None, openers), False

    def _openers(self, facts: Facts) -> Facts:
        rules = ((fact, rule) for fact in facts if fact.trigger for rule in self.model.rules(fact.trigger))
        return tuple(fact for fact, rule in rules if rule.is_sure and rule.effect.role is Role.ELSEWHERE)

    def _rule_behind(self, episode: Experience, plan: Task | None) -> Rule | None:
        """The rule that best explains the episode's success."""
        rules = [
            rule
            for trial in episode.trials
            for rule in (self.model.rules(trial.trigger) if SUCCESS in trial.effects else ())
            if rule.effect == SUCCESS
            and all(
                fact.holds_in((*trial.facts, *(one.in_any_color for one in trial.facts)))
                for fact in rule.conditions
            )
        ]
        return max(
            rules,
            key=lambda rule: (
                rule.chance,
                plan is not None and rule.trigger.covers(plan.trigger),
                all(sort.kind is not Kind.DOOR for sort in rule.trigger.sorts),
                rule.trigger.verb not in IN_PASSING,
                rule.trigger.verb is Verb.GO_TO,
            ),
            default=None,
        )

    def _follow(self, plan: Task) -> None:
        if plan != self.plan:
            self.plan, self.wins, self.losses, self.timeouts = plan, 0, 0, 0

    def _take_layout(self, episode: Experience, layout: Layout) -> None:
        assert self.proven is not None
        winners = [trial.trigger for trial in episode.trials if SUCCESS in trial.effects]
        if self.layout and winners and not any(map(self.proven.trigger.covers, winners)):
            # Its colors are not the plan's, so the plan's thing would be sought in the wrong room.
            return
        old, new = (route(some, (self.proven.trigger,)) if some else () for some in (self.layout, layout))
        if old and len(old) <= len(new or old) and (episode.has_kept_to_it or self.losses <= self.wins):
            return
        if len(new) < len(old):
            self.wins = self.losses = self.timeouts = 0
        self.layout, self.recolored = layout, ()


def _is_costly(plan: Task, model: Model) -> bool:
    return any(fact.trigger and model.rule(fact.trigger, PENALTY, ()) for fact in plan.facts)


def _is_too_wide(trigger: Trigger, model: Model) -> bool:
    """Whether it names no color, though the color decides what reward it brings."""
    rules = (
        rule
        for rule in model.rules(trigger)
        if rule.effect in (REWARD, PENALTY) and model.goes_on_after(rule)
    )
    return any(not rule.trigger.covers(trigger) for rule in rules)


def _is_cued(plan: Task, model: Model) -> bool:
    """Whether a sight decides between ways to succeed. One that only goes with success is likely chance."""
    cued = [rule for rule in model.rules(plan.trigger.in_any_color) if rule.effect == SUCCESS and _cue(rule)]
    ways = {(rule.trigger, frozenset(rule.conditions).difference(_cue(rule))) for rule in cued}
    steps = tuple(fact.in_any_color for fact in plan.facts)
    # Only where the plan has been kept to in vain is there anything for a cue to explain.
    failures = sum(
        trial.times
        for trial in (model.trials(plan.trigger.in_any_color) if cued else ())
        if trial.shows(SUCCESS) is False and has_all(steps, trial.facts)
    )
    is_located = any(fact.test is Test.LIES for rule in cued for fact in rule.conditions)
    return failures > (0 if len(ways) > 1 or is_located else CUED_FAILURES)


def _cue(rule: Rule) -> Facts:
    own = {
        *rule.trigger.sorts,
        *(
            fact.sort or (fact.trigger and fact.trigger.target)
            for fact in rule.conditions
            if fact.test is not Test.SEEN
        ),
    }
    return tuple(fact for fact in rule.conditions if fact.test is Test.SEEN and fact.sort not in own)
