"""The default recipe: replay while that works, and otherwise explore with a chart."""

from random import Random
from typing import NamedTuple

from pydantic import JsonValue, ValidationError

from lcn_sen.errors import InputError, explain
from lcn_sen.loop.explorer import Explorer, shortest_solution
from lcn_sen.loop.journey import Journey
from lcn_sen.loop.knowledge import Knowledge, LiteralKnowledge
from lcn_sen.loop.paper_recipe import any_subgoal
from lcn_sen.loop.replayer import Cue, Replayer, read_cues
from lcn_sen.records import Line, Outcome, Run
from lcn_sen.roles import Planner
from lcn_sen.vocabulary import Subgoal

MAX_SHORTCUT_EPISODES = 8
TOLERATED_FAILURES = 2
TOLERATED_FAILURE_RATE = 0.05


class Parts(NamedTuple):
    """What the recipe adds to the paper's. Only the ablations switch any off."""

    exploration: bool = True
    """Off: subgoals are drawn uniformly."""
    shortening: bool = True
    """Off: every pickup and every door crossed is stored."""
    recovery: bool = True
    """Off: a replay ends at its first missed or timed-out subgoal."""
    recoloring: bool = True
    """Off: sentences and the chart are taken in their stored colors."""


_ALL_PARTS = Parts()


class DefaultRecipe:
    patience = 40

    def __init__(self, planner: Planner, run: Run, parts: Parts = _ALL_PARTS) -> None:
        self._planner, self._parts = planner, parts
        kind = Knowledge if parts.recoloring else LiteralKnowledge
        try:
            self._knowledge = kind.model_validate(run.knowledge or {})
        except ValidationError as error:
            raise InputError(f"the stored exploration memory cannot be read: {explain(error)}") from None
        # A solution that goes the long way round a loop may seldom fit the step limit.
        chances = run.episodes_with_solution
        failures = chances - run.successes + (0 if run.recalled else 1)
        self._seeks_shortcut = (
            bool(run.solution)
            and parts.shortening
            and failures > TOLERATED_FAILURES + TOLERATED_FAILURE_RATE * chances
            and self._knowledge.shortcut_episodes < MAX_SHORTCUT_EPISODES
        )
        self._cues = () if self._seeks_shortcut else read_cues(run.solution, planner)
        # Episodes of one batch cannot learn from one another, so exploring is done nearly one at a time.
        self.batch_size = 1 if self._seeks_shortcut else max(1, 3 * run.replays, run.episodes // 16)

    def strategy(self, journey: Journey, random: Random) -> "_Strategy":
        explorer = Explorer(journey, self._knowledge, random, doors_first=self._seeks_shortcut)
        return _Strategy(journey, explorer, self._planner, self._cues, self._knowledge, self._parts, random)

    def learn(self, journeys: list[Journey]) -> JsonValue:
        knowledge = self._knowledge
        for journey in journeys:
            knowledge = knowledge.including(journey.chart, sought_shortcut=self._seeks_shortcut)
        return knowledge.model_dump(mode="json")


class _Strategy:
    def __init__(
        self,
        journey: Journey,
        explorer: Explorer,
        planner: Planner,
        cues: tuple[Cue, ...],
        knowledge: Knowledge,
        parts: Parts,
        random: Random,
    ) -> None:
        self._journey, self._planner, self._knowledge = journey, planner, knowledge
        self._replayer = Replayer(journey, cues, knowledge.allowed)
        self._explorer, self._parts, self._random = explorer, parts, random
        self.replaying = bool(cues)

    @property
    def refuted(self) -> bool:
        return self._replayer.refuted

    def speak(self) -> str | Subgoal | None:
        last = self._journey.attempts[-1].outcome if self._journey.attempts else None
        if self.replaying and not self._parts.recovery and last in (Outcome.MISSED, Outcome.TIMED_OUT):
            return None
        if subgoal := self._journey.unblocking():
            self._replayer.interrupt()
            self._explorer.interrupt()
            return subgoal
        if self.replaying and (step := self._replayer.speak()):
            return step
        self.replaying = False
        if not self._parts.exploration:
            return any_subgoal(self._journey, self._random)
        return self._explorer.next_subgoal()

    def hear(self) -> None:
        if self.replaying:
            self._replayer.hear()

    def solution(self) -> tuple[Line, ...]:
        if self.replaying and (sentences := self._replayer.carried_out()):
            return tuple(map(Line, sentences))
        chart = self._knowledge.recall(self._journey.chart)
        if self._parts.shortening and (moves := shortest_solution(chart)):
            described = self._planner.describe([subgoal for _, subgoal in moves])
            return tuple(
                Line(text, chart.rooms[place]) for text, (place, _) in zip(described, moves, strict=True)
            )
        return tuple(map(Line, self._planner.describe(self._journey.deeds)))
