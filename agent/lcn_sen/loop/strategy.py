"""Gives each episode its goals, and learns from the episodes that have ended.

Following a mission, replaying and exploring differ only in what guides the episode.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

from lcn_sen.exploration.explorer import Explorer
from lcn_sen.exploration.prospects import Prospects
from lcn_sen.exploration.pursuit import Pursuit
from lcn_sen.goals.agenda import Agenda
from lcn_sen.goals.goal import goal_for, targets_covered
from lcn_sen.goals.instruction import Instruction, Told
from lcn_sen.goals.mission import Mission
from lcn_sen.goals.route import ReplayStep, RouteReplay
from lcn_sen.goals.solutions import Language, Solution, lexicon_of
from lcn_sen.knowledge.learning import WATCHED_EPISODES, Experience, Knowledge
from lcn_sen.knowledge.routes import Layout, is_routable
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.model.locks import Locks, chances_by
from lcn_sen.model.observer import Observer
from lcn_sen.model.situation import Situation
from lcn_sen.model.terms import Sort, Task, Trigger
from lcn_sen.planning.selection import Boxes
from lcn_sen.readings import Reading
from lcn_sen.success import LastStep
from lcn_sen.vocabulary import Kind, Lexicon, Target, Verb
from lcn_sen.world import World


class Strategy:
    """A run's knowledge and solution at one time. It never changes: `after` makes the next one."""

    def __init__(self, language: Language, knowledge: Knowledge, solution: Solution) -> None:
        self._language, self.knowledge, self.solution = language, knowledge, solution
        self._chances = chances_by(knowledge.model)
        self._openers = Locks(self._chances).openers()
        self._is_watchful = knowledge.model.has_mechanics or knowledge.has_rewards
        self._readings: dict[Lexicon, list[Task] | str] = {}

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def speaking(self, language: Language) -> Self:
        is_same = language.planner is self._language.planner and language[1:] == self._language[1:]
        return self if is_same else type(self)(language, self.knowledge, self.solution)

    def begin(
        self,
        world: World,
        seed: int,
        asked: Reading | Told | None = None,
        text: str = "",
        *,
        is_order: bool = False,
    ) -> EpisodeState:
        """A level's mission, which has that `text`, is a hint. An instruction is an order."""
        knowledge, locks = self.knowledge, Locks(self._chances, self._openers)
        observer = Observer(
            world, knowledge.model, knowledge.background, Situation(world, text, knowledge.several)
        )
        if self._is_watchful or world.hides_hands or not world.beliefs.is_stock:
            observer.wake()
        mission = (
            Instruction(asked, world, locks)
            if isinstance(asked, Told)
            else asked and Mission(asked, world, locks)
        )
        is_order = mission is not None and (is_order or isinstance(asked, Told))
        is_guide = is_order or (mission is not None and knowledge.trusts_missions)
        if mission and not is_order:
            mission.confirms_steps = knowledge.confirms_steps
        tasks = [] if is_guide else self._tasks(world)
        guide = (
            mission
            if is_guide
            else self._replay(tasks, observer, locks)
            if tasks and not isinstance(tasks, str)
            else None
        )
        pursuit = Pursuit(
            observer, self._explorer(observer, locks, seed, is_order), knowledge, mission, guide
        )
        episode = self._episode(
            observer, pursuit, locks, self._boxes(mission, () if isinstance(tasks, str) else tasks)
        )
        episode.mission_text = text * is_guide
        if isinstance(tasks, str):
            episode.refuse(tasks)
        return episode

    def instruct(self, episode: EpisodeState, told: Told) -> None:
        observer, locks = episode.observer, episode.locks
        instruction = Instruction(told, episode.world, locks)
        episode.follow(
            Pursuit(
                observer, self._explorer(observer, locks, 0, True), self.knowledge, instruction, instruction
            )
        )

    def has_replayed(self, episode: EpisodeState) -> bool:
        """Whether it kept to the stored solution throughout."""
        return episode.is_replaying and bool(self.solution.lines) and not self.knowledge.trial

    def experience(self, episode: EpisodeState, is_success: bool, last: LastStep) -> Experience:
        """Conclude an episode that has ended, and say what it showed."""
        knowledge, observer, world = self.knowledge, episode.observer, episode.world
        guide, is_ordered, episode.success = (
            episode.goals.guide,
            episode.goals.explorer.is_ordered,
            is_success,
        )
        replay = None if isinstance(guide, Mission) else guide
        has_kept_to_it = is_success and episode.is_guided_to_the_end
        is_due = replay is None or replay.is_done or (isinstance(replay, Agenda) and replay.is_finishing)
        is_surprise = has_kept_to_it and not is_due
        is_timed_out = not is_success and (last.truncated or not last.terminated)
        is_routine = has_kept_to_it and not is_surprise and (knowledge.is_reliable or not replay)
        if observer.is_awake or not is_routine or knowledge.quiet < WATCHED_EPISODES:
            is_general = not (knowledge.has_many_missions and isinstance(guide, Mission))
            observer.conclude(is_success, last.terminated and not is_timed_out, is_general=is_general)
        seen = Experience(
            is_success and not is_ordered,
            is_timed_out,
            world.step,
            observer.trials,
            observer.plain_rewards.commonest(),
            dict.fromkeys(observer.situation.found, 1) if world.has_lost_start else observer.situation.found,
            observer.situation.is_searched and not (world.has_lost_start or observer.situation.is_locked_out),
        )
        if is_ordered:
            return seen
        needs_layout = (
            is_success
            and not is_routine
            and (isinstance(replay, RouteReplay) or not (has_kept_to_it and knowledge.layout))
        )
        # A layout that cannot be won says nothing against the solution, but a door that stays shut does.
        is_shut_out = episode.goals.has_explored and observer.situation.is_locked_out
        return seen._replace(
            mission=episode.mission_text,
            is_won_by_done=is_success and episode.is_ended_by_done,
            wants_confirming=episode.wants_confirming if not is_timed_out else None,
            has_tested=replay is not None
            or (guide is None and bool(self.solution.lines) and not knowledge.seeks_shortcut),
            has_kept_to_it=has_kept_to_it,
            is_refuted=replay is not None
            and (replay.is_done or (replay.fits_route is not False and (is_shut_out or not is_timed_out))),
            is_surprise=is_surprise,
            recolored=frozenset(replay.recolored if isinstance(replay, RouteReplay) else ()),
            fits_route=(replay.fits_route if replay else None)
            and (is_success or is_timed_out or knowledge.plan != knowledge.proven or bool(knowledge.trial)),
            layout=Layout.of(world) if needs_layout else None,
        )

    def after(self, batch: Sequence[Experience]) -> Self:
        before, known = self.knowledge, self.knowledge.after(batch)
        solution = self.solution if known.drops == before.drops else Solution()
        has_explored = any(episode.is_success and not episode.has_kept_to_it for episode in batch)
        if known.plan and (has_explored or _basis(known) != _basis(before)):
            solution = self._written(known)
        return type(self)(self._language, known, solution)

    # The ablations replace these four.

    def _episode(self, observer: Observer, goals: Pursuit, locks: Locks, boxes: Boxes) -> EpisodeState:
        return EpisodeState(observer, goals, locks, boxes, self._language.abilities)

    def _explorer(self, observer: Observer, locks: Locks, seed: int, is_ordered: bool) -> Explorer:
        return Explorer(Prospects(observer, self.knowledge, seed), locks, is_ordered=is_ordered)

    def _replay(self, tasks: list[Task], observer: Observer, locks: Locks) -> Agenda | RouteReplay:
        if self._route is not None:
            return RouteReplay(self._route, observer.world, locks, bool(self.knowledge.recolored))
        return Agenda(tasks, observer, locks, self.knowledge.counts, awaits_success=True)

    def _written(self, knowledge: Knowledge) -> Solution:
        assert knowledge.plan is not None
        return self._language.write(knowledge, knowledge.plan)

    @cached_property
    def _tested(self) -> Solution:
        trial = self.knowledge.trial
        return self._language.write(self.knowledge, trial) if trial else self.solution

    def _tasks(self, world: World) -> list[Task] | str:
        """The solution as LCN reads it, or the sentence that it refuses. A plan with no words needs none."""
        knowledge = self.knowledge
        lexicon = (
            lexicon_of(knowledge)
            if knowledge.census and not self._readings
            else next(iter(self._readings), None) or world.beliefs.lexicon
        )
        if lexicon not in self._readings:
            plan = knowledge.trial or knowledge.plan
            tasks = (
                self._language.read(self._tested, lexicon)
                if self._tested.lines
                else knowledge.tasks(plan)
                if plan
                else []
            )
            self._readings[lexicon] = [] if knowledge.seeks_shortcut else tasks
        return self._readings[lexicon]

    @cached_property
    def _route(self) -> list[ReplayStep] | None:
        """The steps of a solution that leads through doors, each with the thing that it was first about."""
        knowledge, (tasks,) = self.knowledge, self._readings.values()
        if isinstance(tasks, str) or not (
            knowledge.has_fixed_rooms
            and all(map(is_routable, tasks))
            and any(task.trigger.verb is Verb.PASS for task in tasks)
        ):
            return None
        plan = knowledge.trial or knowledge.plan
        known = knowledge.route(knowledge.tasks(plan)) if plan else ()
        if plan and not known:
            return None
        rooms = [line.room for line in self._tested.lines] or [None] * len(tasks)
        steps = []
        for at, (task, room) in enumerate(zip(tasks, rooms, strict=False)):
            trigger = task.trigger
            sort = (
                known[at].trigger.target
                if len(known) == len(tasks) and trigger.covers(known[at].trigger)
                else trigger.target
            )
            steps.append(
                ReplayStep(goal_for(trigger), Target(sort.kind, sort.color) if sort.color else None, room)
            )
        return steps

    def _boxes(self, mission: Mission | None, tasks: Sequence[Task]) -> Boxes:
        sorts = (
            sort
            for task in tasks
            if task.trigger.verb is not Verb.UNPACK
            for sort in task.trigger.sorts
            if sort.kind is Kind.BOX
        )
        named = frozenset().union(mission.named if mission else (), *map(targets_covered, sorts))
        return Boxes(named, self._seem_empty and not mission)

    @cached_property
    def _seem_empty(self) -> bool:
        unpacking = Trigger(Verb.UNPACK, Sort(Kind.BOX))
        trials = self.knowledge.model.trials(unpacking)
        return bool(trials) and not any(effect.result for trial in trials for effect in trial.effects)


def _basis(knowledge: Knowledge) -> object:
    """All that the sentences are made from."""
    tasks = knowledge.tasks(knowledge.plan) if knowledge.plan else []
    return tasks, knowledge.route(tasks), knowledge.recolored
