"""Gives each episode its goals, and learns from the episodes that have ended.

Following a mission, replaying and exploring differ only in where the next goal comes from.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lcn_sen.goals.explorer import Experiments, Explorer
from lcn_sen.goals.goal import GoalSource, goal_for, named_by
from lcn_sen.goals.instruction import Instruction, Told
from lcn_sen.goals.mission import Mission
from lcn_sen.goals.plans import Replay
from lcn_sen.goals.route import ReplayStep, RouteReplay
from lcn_sen.goals.solutions import Language, Solution
from lcn_sen.goals.unguided import Unguided
from lcn_sen.knowledge.boxes import Boxes
from lcn_sen.knowledge.endings import Endings
from lcn_sen.knowledge.learning import Experience, Knowledge
from lcn_sen.knowledge.locks import LockCount, Locks
from lcn_sen.knowledge.traces import Ending, Patterns
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.readings import Reading
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Verb
from lcn_sen.world import World


class Lessons(NamedTuple):
    """What some episodes showed, in their order."""

    experiences: list[Experience]
    locks: list[LockCount]


class Strategy:
    """A run's knowledge and solution at one time. It never changes: `after` makes the next one."""

    def __init__(self, language: Language, knowledge: Knowledge, solution: Solution) -> None:
        self._language, self.knowledge, self.solution = language, knowledge, solution
        self._openers = Locks(knowledge.locks).openers()
        self._tested = knowledge.trial or knowledge.rule

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def speaking(self, language: Language) -> Self:
        is_same = language.planner is self._language.planner and language[1:] == self._language[1:]
        return self if is_same else type(self)(language, self.knowledge, self.solution)

    def follow(self, world: World, asked: Reading | Told) -> EpisodeState:
        locks = Locks(self.knowledge.locks, self._openers)
        mission = (
            Instruction(asked, world, locks) if isinstance(asked, Told) else Mission(asked, world, locks)
        )
        return EpisodeState(
            world, mission, locks, mission.avoided, Boxes(mission.named), self._language.abilities
        )

    def explore(self, world: World, seed: int) -> EpisodeState:
        """Replay the solution if there is one, and explore if that is not rewarded."""
        knowledge, locks = self.knowledge, Locks(self.knowledge.locks, self._openers)
        explorer = Explorer(world, knowledge.traces, self._language.abilities, seed)
        replay, fallback = (
            self._replay(world, locks) if self._replay_steps else None,
            list(map(goal_for, knowledge.fallback)),
        )
        goals = Unguided(world, locks, replay, fallback, explorer, self._experiments(world, explorer, locks))
        episode = self._episode(world, goals, locks)
        if isinstance(self._reading, str):
            episode.refuse(self._reading)
        return episode

    def has_replayed(self, episode: EpisodeState) -> bool:
        """Whether it kept to the stored solution throughout."""
        return isinstance(episode.goals, Unguided) and episode.goals.has_replayed and not self.knowledge.trial

    def lessons(self, episodes: Sequence[EpisodeState]) -> Lessons:
        """What there is to learn from episodes that have been concluded."""
        experiences = [
            episode.goals.experience(Ending.of(episode.success, episode.is_terminated), self._tested)
            for episode in episodes
            if isinstance(episode.goals, Unguided)
        ]
        return Lessons(experiences, [count for episode in episodes for count in episode.locks.counts])

    def after(self, *lessons: Lessons) -> Self:
        batch = [experience for share in lessons for experience in share.experiences]
        before = self.knowledge.with_locks([count for share in lessons for count in share.locks])
        abilities, had_solution = self._language.abilities, bool(self.solution.lines)
        known = before.after(batch, had_solution, abilities) if batch else before
        unpackings = [
            interaction
            for interaction in known.rule
            if interaction.event is EventType.UNPACKED and known.rule != before.rule
        ]
        if not all(map(self._language.can_say, unpackings)):
            # An older planner has no words for it.
            verbs = tuple(verb for verb in abilities.verbs if verb is not Verb.UNPACK)
            known = before.after(batch, had_solution, abilities._replace(verbs=verbs))
        solution = self.solution if known.drops == before.drops else Solution()
        if known.rule and (known.traces is not before.traces or known.recolored != before.recolored):
            solution = self._written(known)
        return type(self)(self._language, known, solution)

    # The ablations replace these four.

    def _episode(self, world: World, goals: GoalSource, locks: Locks) -> EpisodeState:
        return EpisodeState(world, goals, locks, self._avoided, self._boxes, self._language.abilities)

    def _experiments(self, world: World, explorer: Explorer, locks: Locks) -> Iterator[GoalSource | None]:
        return Experiments(explorer, world, locks)

    def _replay(self, world: World, locks: Locks) -> Replay | RouteReplay:
        if self._is_route:
            return RouteReplay(self._replay_steps, world, locks, bool(self.knowledge.recolored))
        return Replay([replay_step.goal for replay_step in self._replay_steps], world, locks)

    def _written(self, knowledge: Knowledge) -> Solution:
        return self._language.write(knowledge, knowledge.rule)

    @cached_property
    def _reading(self) -> list[ReplayStep] | str:
        knowledge = self.knowledge
        if knowledge.seeks_shortcut or not self.solution.lines:
            return []
        solution = self._language.write(knowledge, knowledge.trial) if knowledge.trial else self.solution
        return self._language.read(solution, knowledge, self._tested)

    @cached_property
    def _replay_steps(self) -> list[ReplayStep]:
        return [] if isinstance(self._reading, str) else self._reading

    @cached_property
    def _is_route(self) -> bool:
        return self.knowledge.has_fixed_rooms and any(
            replay_step.goal.event is EventType.CROSSED for replay_step in self._replay_steps
        )

    @cached_property
    def _boxes(self) -> Boxes:
        goals = (
            *(replay_step.goal for replay_step in self._replay_steps),
            *map(goal_for, self.knowledge.fallback),
        )
        return Boxes.after(self.knowledge.traces, named_by(goals))

    @cached_property
    def _avoided(self) -> NDArray[np.bool_]:
        return Endings(self.knowledge.traces, Patterns(self.knowledge.traces)).avoided()
