"""Tasks in order, from a stored solution or from the agent's own plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lcn_sen.goals.contact import ANY_SIDE, goals_for, is_in_the_open, making_room, nearest
from lcn_sen.goals.goal import SEARCH, SURVEY, Description, Goal, suggest_key, targets_covered
from lcn_sen.knowledge.regression import Regression, task_of
from lcn_sen.model.firings import Firing
from lcn_sen.model.locks import Locks
from lcn_sen.model.model import Model, product_of
from lcn_sen.model.observer import Observer
from lcn_sen.model.situation import FEW_TWINS
from lcn_sen.model.terms import (
    END,
    IN_PASSING,
    LIFTS,
    OF_THE_PAST,
    PLACING,
    REWARD,
    SAME_COLOR,
    SIDED,
    SUCCESS,
    Fact,
    Happens,
    Role,
    Rule,
    Sort,
    Task,
    Test,
    Trigger,
    choice_in,
)
from lcn_sen.vocabulary import AgentVerb, Verb
from lcn_sen.world import Thing

PATIENCE = 150
"""A task that has come no nearer in so many steps is given up."""


@dataclass(eq=False)
class _Job:
    task: Task
    is_final: bool = False
    is_means: bool = False
    """Whether it only prepares the next."""
    may_repeat: bool = False
    """Whether a thing will do to which an earlier task has done the same."""
    prepared: tuple[int, int] | None = None
    tried: set[tuple[Thing | None, int | None]] = field(default_factory=set)
    """The things, and where that matters the sides, on which it has been done."""

    @property
    def guard(self) -> list[Fact]:
        return [fact for fact in self.task.facts if fact.test is Test.SEEN]


def _as_meant(task: Task, model: Model) -> Task:
    """LCN reads coming next to one of MiniGrid's objects as going to it."""
    near = task.trigger._replace(verb=AgentVerb.COME_NEXT_TO)
    is_near = task.trigger.verb is Verb.GO_TO and sum(rule.hits for rule in model.rules(near)) > sum(
        rule.hits for rule in model.rules(task.trigger)
    )
    return task._replace(trigger=near) if is_near else task


class Agenda:
    """Tasks that only make things or bring rewards are done in any order, and the others in theirs.

    What is not found is sought in any color, and then left out. With `awaits_success`, the last task is tried
    on all that fits it. `counts` says how many things of a sort every episode has.
    """

    fits_route = None

    def __init__(
        self,
        tasks: Sequence[Task],
        observer: Observer,
        locks: Locks,
        counts: Mapping[Sort, int],
        *,
        awaits_success: bool = False,
    ) -> None:
        observer.wake()
        self._observer, self._locks, self._counts = observer, locks, counts
        self._jobs = [_Job(_as_meant(task, observer.model)) for task in tasks]
        for job in {str(job.guard): job for job in self._jobs}.values() if awaits_success else ():
            job.is_final = bool(job.guard) or job is self._jobs[-1]
        self.is_done = False
        """Whether the last task has been done."""
        self._held: Thing | None = None
        self._read, self._since = len(observer.firings), observer.world.step
        self._is_near = self._has_surveyed = False
        self._suggested: object = None

    @property
    def is_finishing(self) -> bool:
        """Whether all that is left is a task for every such thing, whose end only success shows."""
        return len(self._jobs) == 1 and self._jobs[0].task.is_every

    def next_goals(self) -> Sequence[Goal]:
        observer = self._observer
        while self._jobs and observer.world.step - self._since < PATIENCE:
            active = self._active()
            if any(map(self._prepare, active[:1])):
                continue
            if spent := [job for job in active if self._is_spent(job)]:
                self._remove(spent[0])
                continue
            ready = [job for job in active if all(map(observer.situation.things, job.task.trigger.sorts))]
            goals = [goal for job in ready or active[:1] for goal in self._goals(job)]
            self._is_near = any(goal.pose or goal.heading is not None or goal.place for goal in goals)
            for goal in goals[:1]:
                # The planner drops a suggestion that leads nowhere, and would get it back without end.
                if self._suggested != (occasion := (observer.world.step, goal.target.targets)):
                    self._suggested = occasion
                    suggest_key(goal, observer.world, self._locks)
            if not (observer.situation.is_searched and self._has_surveyed):
                return [*goals, SURVEY]
            sought = targets_covered(self._jobs[0].task.trigger.target)
            return [*goals, SEARCH._replace(target=Description(sought, only=frozenset()))]
        return []

    def observe(self) -> bool:
        firings, jobs = self._observer.firings[self._read :], list(self._jobs)
        self._read += len(firings)
        has_changed = self._is_near
        for firing in firings:
            job = next((job for job in self._active() if job.task.trigger.covers(firing.trigger)), None)
            if job and self._jobs:
                self._note(job, firing)
            has_changed |= bool(job) or firing.trigger.verb not in IN_PASSING
        for job in jobs if self._observer.situation.made else ():
            product = (rule := self._rule(job)) and product_of(rule)
            made = self._observer.situation.made
            is_made = product and (
                self._observer.situation.things(product)
                if job.is_means
                else any(map(product.covers, made))
                and (job.tried or not all(map(self._observer.situation.things, job.task.trigger.sorts)))
            )
            if is_made and not (job.is_final or job.task.is_every):
                self._remove(job)
        if self._observer.world.news:
            self._since = self._observer.world.step
        return has_changed or jobs != self._jobs

    def give_up(self) -> bool:
        situation, active = self._observer.situation, self._active()
        has_surveyed, self._has_surveyed = self._has_surveyed and situation.is_searched, True
        situation.is_searched = True
        for job in active:
            verb, *_ = trigger = job.task.trigger
            loose = Trigger(
                verb, *(sort if situation.things(sort) else sort.in_any_color for sort in trigger.sorts)
            )
            is_used_up = any(
                sort in situation.found or sort in situation.made
                for sort in set(trigger.sorts) - set(loose.sorts)
            )
            is_sure = has_surveyed or not situation.is_locked_out
            if (
                is_sure
                and loose != trigger
                and not (job.task.is_every or is_used_up)
                and all(map(situation.things, loose.sorts))
            ):
                job.task = job.task._replace(trigger=loose)
                return True
        if not has_surveyed:
            return bool(self._jobs) and not self.is_done
        for job in active:
            if not job.may_repeat and (fresh := self._things(job)):
                # Those are out of reach, and what did nothing earlier may work now.
                job.may_repeat = True
                if self._things(job) != fresh:
                    return True
        lacking = [job for job in active if not job.is_final and (job.task.is_every or not self._goals(job))]
        for job in lacking[:1]:
            self._remove(job)
        return bool(lacking and self._jobs)

    def skip(self) -> None:
        """Leave out the task at hand, on which the agent is getting nowhere."""
        for job in self._active()[:1]:
            self._jobs.remove(job)

    def _active(self) -> list[_Job]:
        facts = self._observer.situation.facts
        jobs = [job for job in self._jobs if all(fact in facts for fact in job.guard)]
        cues = {fact.sort.kind for job in self._jobs for fact in job.guard if fact.sort}
        if not self._has_surveyed and cues - {sort.kind for sort in self._observer.situation.found}:
            # It has yet to see which way the cue points.
            return []
        count = next((at for at, job in enumerate(jobs) if not self._is_free(job)), len(jobs))
        return jobs[: max(1, count)]

    def _rule(self, job: _Job) -> Rule | None:
        """The rule for whose sake the task is done."""
        rules = self._observer.model.rules(job.task.trigger)
        wanted = (
            rule
            for rule in rules
            if (rule.effect == SUCCESS if job.is_final else product_of(rule) or rule.effect == REWARD)
        )
        return next(wanted, None)

    def _prepare(self, job: _Job) -> bool:
        """Put first what makes more of the job's things, or what it must hold. Return whether any does."""
        observer = self._observer
        if job.is_means or job.prepared == (stage := (len(job.tried), observer.progress)):
            return False
        job.prepared, (trigger, _, is_every) = stage, job.task
        model, situation, carried = observer.model, observer.situation, observer.world.carried
        rules = [
            rule for rule in model.rules(trigger) if rule.effect.happens in (Happens.BECOMES, Happens.REWARD)
        ]
        held = (fact for rule in rules for fact in task_of(rule).facts if fact.test is Test.HOLDING)
        lacking = [
            fact for fact in held if not (carried and fact.sort and fact.sort.covers(situation.sort(carried)))
        ]
        is_repeat = bool(job.tried and self._things(job)) and trigger.verb not in (*PLACING, Verb.OPEN)
        if not (is_every or (is_repeat and lacking)):
            return False
        regression = Regression(model, lambda sort: bool(situation.things(sort)))
        *steps, _ = regression.steps([Task(trigger, tuple(lacking[:is_repeat]))])
        products = [product_of(rule) for rule in rules if rule.effect.role is Role.TARGET]
        is_undoing = any(step.trigger.target in products for step in steps)
        if is_undoing or not (steps and all(map(situation.things, steps[0].trigger.sorts))):
            return False
        place = self._jobs.index(job)
        self._jobs[place:place] = [_Job(step, is_means=True) for step in steps]
        return True

    def _is_free(self, job: _Job) -> bool:
        rule = self._rule(job)
        return (
            not (job.is_final or job.is_means)
            and rule is not None
            and not any(fact.test in OF_THE_PAST for fact in rule.conditions)
        )

    def _is_spent(self, job: _Job) -> bool:
        """Whether nothing is left to do it to."""
        situation, trigger = self._observer.situation, job.task.trigger
        if job.task.is_every:
            done = sum(len(things) for own, things in situation.done.items() if trigger.covers(own))
            is_complete = situation.is_searched and not situation.is_locked_out
            return (is_complete or done >= self._counts.get(trigger.target, done + 1)) and not self._things(
                job
            )
        carried = self._observer.world.carried
        is_held = (
            carried and trigger.target.covers(sort := situation.sort(carried)) and sort in situation.made
        )
        if is_held and trigger.verb is Verb.PICK_UP and not (job.is_final or self._rule(job)):
            # What has come into being in the hands need not be picked up.
            self._held = carried
            return True
        return bool(job.tried) and not job.is_final and not self._things(job)

    def _things(self, job: _Job) -> list[Thing]:
        situation, (trigger, facts, is_every) = self._observer.situation, job.task
        wanted = {fact for fact in facts if fact.test in (Test.LIES, Test.MATCHES)}
        twins = [thing for thing in situation.things(trigger.target) if self._headings(job, thing)]
        things = [
            thing
            for thing in twins
            if not wanted or wanted <= set(situation.facts_of(thing, thing.cell or 0))
        ]
        if (
            job.is_final
            and not is_every
            and 1 < len(twins) <= FEW_TWINS
            and len({twin.tile for twin in twins}) == 1
        ):
            hopeful = [twin for twin in twins if not self._has_lost_at(trigger, twin)]
            things = [thing for thing in things if thing in hopeful] or hopeful or things
        done = [things for own, things in situation.done.items() if trigger.covers(own)]
        fresh = [thing for thing in things if job.may_repeat or not any(thing in some for some in done)]
        return (
            fresh
            if is_every
            or (fresh and trigger.verb in (Verb.OPEN, Verb.UNPACK, AgentVerb.STEP_ON, AgentVerb.TOGGLE))
            else things
        )

    def _has_lost_at(self, trigger: Trigger, twin: Thing) -> bool:
        """Whether the twin that lay there ended the last episode with the same sights in vain."""
        situation = self._observer.situation
        choice = choice_in((*situation.facts, *situation.facts_of(twin, twin.cell or 0)))
        trials = [trial for trial in self._observer.model.trials(trigger) if choice_in(trial.facts) == choice]
        return bool(choice and trials) and END in trials[-1].effects and SUCCESS not in trials[-1].effects

    def _headings(self, job: _Job, thing: Thing) -> Sequence[int]:
        """The side that the task names, or else that which the model has found to matter, or else any."""
        if (thing, None) in job.tried:
            return ()
        world, rule = self._observer.world, self._rule(job)
        sides = [
            fact.word
            for fact in (*job.task.facts, *(rule.conditions if rule else ()))
            if fact.test is Test.SIDE
        ]
        if not (sides or job.tried):
            return ANY_SIDE
        left = [heading for heading in ANY_SIDE if (thing, heading) not in job.tried]
        return [heading for heading in left if not sides or world.side_of(heading + 2) == sides[0]]

    def _goals(self, job: _Job) -> list[Goal]:
        trigger, things = job.task.trigger, self._things(job)
        headings = self._headings(job, things[0]) if things else ()
        held = self._held if self._held and self._observer.world.has(self._held) else None
        holding = (
            held if trigger.verb not in (*PLACING, Verb.PICK_UP, Verb.PASS) and held not in things else None
        )
        is_last = job.is_final and not job.task.is_every
        rule, world = self._rule(job), self._observer.world
        if trigger.anchor and SAME_COLOR in (*job.task.facts, *(rule.conditions if rule else ())):
            pairs = (
                (trigger._replace(anchor=trigger.anchor._replace(color=thing.target.color)), [thing])
                for thing in ([world.carried] if world.carried in things else nearest(things, world))
            )
            goals = [goal for pair in pairs for goal in goals_for(*pair, self._observer, headings)]
        else:
            goals = self._clearing(job) or goals_for(trigger, things, self._observer, headings)
        return [goal._replace(holding=holding, is_last=is_last) for goal in goals]

    def _clearing(self, job: _Job) -> list[Goal]:
        """A product that cannot be moved is made in the open, since a later task may need any side of it."""
        observer, trigger, rule = self._observer, job.task.trigger, self._rule(job)
        if not (rule and trigger.verb in SIDED and (product := product_of(rule))) or job.is_final:
            return []
        lifting, sources = Trigger(Verb.PICK_UP, product), observer.situation.things(trigger.sorts[-1])
        if not sources or not observer.model.trials(lifting) or observer.model.rule(lifting, LIFTS):
            return []
        return (
            []
            if any(is_in_the_open(thing, observer.world) for thing in sources)
            else making_room(sources[0], observer.world)
        )

    def _note(self, job: _Job, firing: Firing) -> None:
        if firing.thing and firing.heading not in self._headings(job, firing.thing):
            return
        rule, self._since = self._rule(job), self._observer.world.step
        is_making = rule is not None and product_of(rule) is not None and not rule.effect.is_late
        job.tried.add((firing.thing, firing.heading if firing.trigger.verb in SIDED else None))
        self.is_done |= job.is_final and not job.task.is_every
        if firing.trigger.verb in (*PLACING, Verb.PICK_UP):
            self._held = firing.thing if LIFTS in firing.effects and not job.task.is_every else None
        if not (job.is_final or job.task.is_every or is_making):
            self._remove(job)

    def _remove(self, job: _Job) -> None:
        if job in self._jobs:
            self._jobs.remove(job)
        self.is_done |= job.is_final or not self._jobs
        self._since, self._has_surveyed = self._observer.world.step, False
