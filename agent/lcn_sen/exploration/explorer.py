"""Takes the first idea that has anything left to do, from the surest to the most far-fetched."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from lcn_sen.exploration import experiments, gains, ways
from lcn_sen.exploration.placements import CONSIDERED
from lcn_sen.exploration.prospects import Idea, Offer, Prospects
from lcn_sen.goals.agenda import Agenda
from lcn_sen.goals.contact import goals_for, nearest
from lcn_sen.goals.goal import SURVEY, Goal
from lcn_sen.goals.mission import Mission
from lcn_sen.model.locks import Locks
from lcn_sen.model.terms import IN_PASSING, Trigger
from lcn_sen.world import Thing

_Source = Callable[[Prospects], Iterable[Idea]] | None
"""None stands for going on with the tasks at hand."""


def _testing(source: Callable[..., Iterable[Idea]], **options: object) -> _Source:
    return lambda now: (idea._replace(is_experiment=True) for idea in source(now, **options))


_EXPLORING: Sequence[_Source] = (
    gains.use_known_plans,
    _testing(experiments.try_things),
    None,
    gains.collect,
    _testing(gains.make),
    _testing(experiments.try_endings),
    ways.survey,
    ways.open_doors,
    ways.look_again,
    _testing(experiments.try_pushing),
    ways.open_ways,
    _testing(experiments.try_fixtures, are_doors=True),
    ways.try_keys,
    gains.harvest,
    _testing(experiments.open_with_sequence),
    _testing(experiments.try_again),
    _testing(experiments.try_fixtures),
    _testing(experiments.try_placements),
    _testing(experiments.try_oddities),
    ways.look_everywhere,
    _testing(ways.doubt_scenery),
    _testing(experiments.try_things),
    _testing(experiments.try_faint_placements),
    _testing(experiments.try_sequence),
    _testing(experiments.try_anything),
)
_OBEYING: Sequence[_Source] = None, partial(ways.look_again, only_at_doors=True), ways.open_ways


class Explorer:
    """If it `is_ordered`, it only opens ways, by the rules that it knows."""

    def __init__(self, now: Prospects, locks: Locks, *, is_ordered: bool = False) -> None:
        self.now, self._locks, self.is_ordered = now, locks, is_ordered
        self._agenda: Agenda | None = None
        self._agenda_idea = Idea()
        self.is_experimenting = False
        """Whether the latest goals are those of an experiment."""
        self._goals: Sequence[Goal] | None = None
        """Those of the idea at hand, until something changes."""
        self._offers: Sequence[Offer] = ()
        self._read = self._progress = 0

    @property
    def is_committed(self) -> bool:
        return self._agenda_idea.is_committed and self._agenda is not None and not self._agenda.is_done

    def take_over(self, *, has_done_plan: bool, is_stuck: bool) -> None:
        now, knowledge, self._agenda, self._goals = self.now, self.now.knowledge, None, None
        now.was_blocked |= is_stuck
        now.has_failed |= has_done_plan and knowledge.was_proved
        if has_done_plan and knowledge.plan and not knowledge.trial:
            now.used[knowledge.fallbacks[0][0]] += 1

    def next_goals(self) -> Sequence[Goal]:
        self.now.observer.wake()
        urgent = (gains.finish_in_time, None) if self._agenda_idea.is_committed else (gains.finish_in_time,)
        return self._first_of(_OBEYING if self.is_ordered else (*urgent, *_EXPLORING))

    def errands(self, mission: Mission | None) -> Sequence[Goal]:
        """What is worth doing before the last step of the mission, or else of the solution."""
        sources: Sequence[_Source] = (None, gains.collect) if mission else (None,)
        if self.now.knowledge.is_curious:
            endings = _testing(experiments.try_endings, mission=mission, is_idle=True)
            sources = [_testing(experiments.try_things, is_idle=True), *sources, endings]
        return self._first_of(sources)

    def observe(self) -> bool:
        observer, world = self.now.observer, self.now.world
        firings, self._read = observer.firings[self._read :], len(observer.firings)
        has_changed = self._agenda is not None and self._agenda.observe()
        has_changed |= any(firing.trigger.verb not in IN_PASSING for firing in firings)
        has_changed |= any((firing.trigger, firing.thing) in self._offers for firing in firings)
        if observer.progress != self._progress:
            has_changed, self._progress = True, observer.progress
            self.now.blocked.clear()
        if has_changed or world.news or world.has_left_doorway:
            self._goals = None
        return has_changed

    def give_up(self) -> bool:
        had_goals, self._goals = bool(self._goals) or self._agenda is not None, None
        if self._offers or not self._agenda:
            self.now.blocked.update(self._offers)
            self.now.was_blocked |= bool(self._offers)
            self.now.situation.is_searched = True
        elif not self._agenda.give_up():
            self._agenda = None
        return had_goals

    def skip(self) -> None:
        """Leave the idea at hand, since that gets nowhere."""
        self.now.blocked.update(self._offers)
        self.now.situation.is_searched |= not (self._offers or self._agenda)
        self._agenda = self._goals = None

    def _first_of(self, sources: Sequence[_Source]) -> Sequence[Goal]:
        if self._goals and self._agenda and not self._offers:
            self._goals = self._go_on() or None
        if self._goals is None:
            ideas = (idea for source in sources for idea in (source(self.now) if source else [None]))
            self._goals = next(filter(None, map(self._take_up, ideas)), ())
            self.is_experimenting &= bool(self._goals)
        return self._goals

    def _go_on(self) -> Sequence[Goal]:
        if not (goals := self._agenda.next_goals() if self._agenda else ()):
            self._agenda = None
        self.is_experimenting = bool(goals) and self._agenda_idea.is_experiment
        return goals

    def _take_up(self, idea: Idea | None) -> Sequence[Goal]:
        now, self._offers = self.now, ()
        if idea is None:
            return self._go_on()
        if idea.key is not None:
            now.used[idea.key] += 1
            if now.used[idea.key] > 1:
                return ()
        if not all(now.is_possible(task.trigger) for task in idea.tasks):
            return ()
        if idea.tasks:
            counts, self._agenda_idea = now.knowledge.counts, idea
            self._agenda = Agenda(
                idea.tasks, now.observer, self._locks, counts, awaits_success=idea.awaits_success
            )
            return self._go_on()
        self._offers = [
            offer for offer in idea.offers if offer not in now.blocked and now.is_possible(offer[0])
        ]
        self.is_experimenting = idea.is_experiment
        if idea.search:
            return [idea.search]
        near, things = (
            nearest([thing for _, thing in self._offers], now.world, 3 * CONSIDERED),
            dict[Trigger, list[Thing]](),
        )
        for trigger, thing in self._offers:
            things.setdefault(trigger, []).extend([thing] * (thing in near))
        goals = [goal for trigger, some in things.items() for goal in goals_for(trigger, some, now.observer)]
        return [*goals, SURVEY] if goals else ()
