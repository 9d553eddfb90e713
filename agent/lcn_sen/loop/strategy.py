"""Gives each episode its goals, and learns from the episodes that have ended.

Following a mission, replaying and exploring differ only in where the next goal comes from.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from lcn_sen.goals.experiments import Chain, Explorer
from lcn_sen.goals.goal import Description, GoalSource, goal_for
from lcn_sen.goals.mission import Mission, Replay, Stages
from lcn_sen.goals.reading import read_sentences, write_sentences
from lcn_sen.goals.route import Cue, RouteReplay
from lcn_sen.knowledge.endings import Endings
from lcn_sen.knowledge.learning import Experience, Knowledge
from lcn_sen.knowledge.locks import Locks
from lcn_sen.knowledge.routes import Layout, Step
from lcn_sen.knowledge.traces import Ending, Patterns, Rule, Trace, kind_of
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.loop.recipe import Solution
from lcn_sen.records import Line
from lcn_sen.roles import Planner
from lcn_sen.skills import Abilities, Event
from lcn_sen.tiles import TILE_COUNT
from lcn_sen.vocabulary import Target
from lcn_sen.world import World

_NOTHING_AVOIDED = np.zeros(TILE_COUNT, bool)


class _Sources(NamedTuple):
    chain: Chain
    replay: Replay | RouteReplay | None
    explorer: Explorer


class Strategy:
    """It never changes. `after` makes the next one."""

    def __init__(
        self,
        planner: Planner,
        abilities: Abilities,
        knowledge: Knowledge,
        solution: Solution,
        is_level: bool = True,
    ) -> None:
        self._is_level = is_level
        self._planner, self.abilities, self.knowledge, self.solution = planner, abilities, knowledge, solution
        self._openers = Locks(knowledge.locks).openers()
        self._sources: WeakKeyDictionary[EpisodeState, _Sources] = WeakKeyDictionary()

    def follow(self, world: World, stages: Stages) -> EpisodeState:
        locks = Locks(self.knowledge.locks, self._openers)
        return EpisodeState(world, Mission(stages, world, locks), locks, _NOTHING_AVOIDED, self.abilities)

    def explore(self, world: World, seed: int) -> EpisodeState:
        """Replay the solution if there is one, and explore if that does not pay."""
        knowledge, locks = self.knowledge, Locks(self.knowledge.locks, self._openers)
        cues, explorer = self._cues, Explorer(world, knowledge.traces, self.abilities)
        replay = self._replay(cues, world, locks) if cues and not isinstance(cues, str) else None

        def sources() -> Iterator[GoalSource | None]:
            yield from [replay] if replay else []
            if knowledge.fallback:
                yield Replay(list(map(goal_for, knowledge.fallback)), world, locks)
            yield from self._experiments(world, explorer, locks, Random(seed))

        episode = EpisodeState(world, chain := Chain(sources()), locks, self._avoided, self.abilities)
        self._sources[episode] = _Sources(chain, replay, explorer)
        if isinstance(cues, str):
            episode.refuse(cues)
        return episode

    def has_replayed(self, episode: EpisodeState) -> bool:
        """Whether it kept to the stored solution throughout."""
        sources = self._sources.get(episode)
        return bool(
            sources and sources.replay is sources.chain.current is not None and not self.knowledge.trial
        )

    def after(self, episodes: Sequence[EpisodeState], terminated: Sequence[bool]) -> "Strategy":
        """`terminated` says of each episode whether the level ended it before the step limit."""
        before = self.knowledge
        known = before.with_locks([count for episode in episodes for count in episode.locks.counts])
        batch = [
            self._experience(*each)
            for each in zip(episodes, terminated, strict=True)
            if each[0] in self._sources
        ]
        known = known.after(batch, bool(self.solution.lines), self.abilities) if batch else known
        solution = (
            Solution()
            if known.was_dropped and not known.rule and known.unpaid_in_a_row == 0
            else self.solution
        )
        parts = ("rule", "layout", "recolored", "has_fixed_rooms")
        if known.rule and (
            known.traces is not before.traces
            or any(getattr(known, each) != getattr(before, each) for each in parts)
        ):
            solution = self._written(known, known.steps(known.rule))
        return type(self)(self._planner, self.abilities, known, solution, self._is_level)

    def _experiments(
        self, world: World, explorer: Explorer, locks: Locks, rng: Random
    ) -> Iterator[GoalSource | None]:
        return explorer.sources(locks, rng)

    def _replay(self, cues: Sequence[Cue], world: World, locks: Locks) -> Replay | RouteReplay:
        if self._route:
            return RouteReplay(self._route, world, locks, bool(self.knowledge.recolored))
        return Replay([cue.goal for cue in cues], world, locks)

    @cached_property
    def _route(self) -> Sequence[Cue]:
        cues = () if isinstance(self._cues, str) else self._cues
        if not (self.knowledge.has_fixed_rooms and any(cue.goal.event is Event.CROSSED for cue in cues)):
            return ()
        return [
            cue._replace(goal=cue.goal._replace(target=cue.goal.target.in_any_color()))
            if cue.example
            else cue
            for cue in cues
        ]

    @cached_property
    def _avoided(self) -> np.ndarray:
        return Endings(self.knowledge.traces, Patterns(self.knowledge.traces)).avoided()

    @cached_property
    def _tested(self) -> Rule:
        return self.knowledge.trial or self.knowledge.rule

    @cached_property
    def _cues(self) -> Sequence[Cue] | str:
        """The sentences to replay as LCN reads them, or the first that it refuses."""
        knowledge = self.knowledge
        if knowledge.seeks_shortcut or not self.solution.lines:
            return ()
        steps = knowledge.steps(self._tested)
        lines, version = self._written(knowledge, steps) if knowledge.trial else self.solution
        goals, cues = read_sentences(self._planner, self.abilities, [line.sentence for line in lines]), []
        for index, (sentence, room) in enumerate(lines):
            if isinstance(goal := goals[sentence], str):
                return sentence
            deed = steps[index].deed if len(steps) == len(lines) else None
            example = min(goal.target.targets) if len(goal.target.targets) == 1 else None
            if deed and deed.target in goal.target.targets and goal_for(deed).verb is goal.verb:
                # A planner may have no words for going through.
                goal, example = goal._replace(event=deed.event), cast(Target, deed.target)
            cues.append(Cue(goal, example, room))
        return cues if version == 2 else self._from_version_1(cues)

    def _from_version_1(self, cues: list[Cue]) -> list[Cue]:
        """On a task file "open" meant "go through". On a level only the last sentence counted, in any color."""
        if self._is_level:
            goal = cues[-1].goal
            target, anchor = (Description(each.in_any_color().targets) for each in (goal.target, goal.anchor))
            return [Cue(goal._replace(target=target, anchor=anchor), None, None)]
        return [
            cue._replace(goal=cue.goal._replace(event=Event.CROSSED))
            if cue.goal.event is Event.OPENED
            else cue
            for cue in cues
        ]

    def _written(self, knowledge: Knowledge, steps: Sequence[Step]) -> Solution:
        deeds = [step.serves or step.deed for step in steps]
        deeds = [
            deed._replace(target=kind_of(deed.target)) if step.deed.target in knowledge.recolored else deed
            for step, deed in zip(steps, deeds, strict=True)
        ]
        layout, has_doors = knowledge.layout, any(deed.event is Event.CROSSED for deed in deeds)
        known = layout.whole if layout and has_doors and knowledge.has_fixed_rooms else ()
        rooms = [layout.rooms[step.room] if layout and step.room in known else None for step in steps]
        sentences = write_sentences(self._planner, self.abilities, deeds)
        return Solution(tuple(Line(*each) for each in zip(sentences, rooms, strict=True)), 2)

    def _experience(self, episode: EpisodeState, is_terminated: bool) -> Experience:
        (chain, replay, explorer), world = self._sources[episode], episode.world
        is_paid = episode.reward > 0
        has_replayed = is_paid and replay is not None and chain.current is replay
        ending = Ending.PAID if is_paid else Ending.UNPAID if is_terminated else Ending.OUT_OF_STEPS

        def trace() -> Trace:
            found = explorer.trace(ending, *(episode.paid_events if is_paid else (None, len(world.events))))
            if replay and has_replayed:
                return found._replace(confirmed=self._tested if replay.is_done else ())
            is_refuted = replay and (replay.is_done or (chain.current is replay and is_terminated))
            return found._replace(refuted=self._tested if is_refuted else ())

        return Experience(
            ending,
            has_replayed,
            frozenset(replay.recolored if replay else ()),
            replay.fits_route if replay else None,
            trace,
            lambda: None if world.was_lost else Layout.of(world),
        )
