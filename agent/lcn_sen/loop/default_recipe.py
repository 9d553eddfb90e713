"""The default recipe: replay while that works, and otherwise explore with a chart."""

from random import Random

from pydantic import JsonValue

from lcn_sen.loop.explorer import Explorer, shortest_solution
from lcn_sen.loop.journey import Journey
from lcn_sen.loop.knowledge import Knowledge
from lcn_sen.loop.replayer import Cue, Replayer, read_cues
from lcn_sen.records import Line, Outcome, Run
from lcn_sen.roles import Planner
from lcn_sen.vocabulary import Subgoal


class DefaultRecipe:
    patience = 40

    def __init__(self, planner: Planner, run: Run) -> None:
        self._planner = planner
        self._cues = read_cues(run.solution, planner)
        self._knowledge = Knowledge.model_validate(run.knowledge or {})

    def strategy(self, journey: Journey, random: Random) -> "_Strategy":
        return _Strategy(journey, random, self._planner, self._cues, self._knowledge)

    def learn(self, journeys: list[Journey]) -> JsonValue:
        knowledge = self._knowledge
        for journey in journeys:
            knowledge = knowledge.including(journey.chart)
        return knowledge.model_dump(mode="json")


class _Strategy:
    def __init__(
        self, journey: Journey, random: Random, planner: Planner, cues: tuple[Cue, ...], knowledge: Knowledge
    ) -> None:
        self._journey, self._planner, self._knowledge = journey, planner, knowledge
        self._replayer = Replayer(journey, cues)
        self._explorer = Explorer(journey, knowledge, random)
        self.replaying = bool(cues)

    @property
    def refuted(self) -> bool:
        return self._replayer.refuted

    def speak(self) -> str | Subgoal | None:
        if subgoal := self._journey.unblocking():
            self._replayer.interrupt()
            return subgoal
        if self.replaying and (step := self._replayer.speak()):
            return step
        self.replaying = False
        return self._explorer.next_subgoal()

    def hear(self) -> None:
        if self.replaying:
            self._replayer.hear()

    def solution(self) -> tuple[Line, ...]:
        if self.replaying and (sentences := self._replayer.carried_out()):
            return tuple(map(Line, sentences))
        chart = self._knowledge.recall(self._journey.chart)
        if moves := shortest_solution(chart):
            described = self._planner.describe([subgoal for _, subgoal in moves])
            return tuple(
                Line(text, chart.rooms[place]) for text, (place, _) in zip(described, moves, strict=True)
            )
        return tuple(Line(each.sentence) for each in self._journey.attempts if each.outcome is Outcome.DONE)
