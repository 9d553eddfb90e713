"""Explores one episode: heads for the goal if the chart shows a way, and otherwise experiments."""

from random import Random

from lcn_sen.loop.chart import START, Chart
from lcn_sen.loop.journey import Journey
from lcn_sen.loop.knowledge import Knowledge
from lcn_sen.loop.routes import Move, Router, Situation
from lcn_sen.loop.survey import Survey
from lcn_sen.records import Outcome
from lcn_sen.vocabulary import Subgoal


class Explorer:
    """Keeps to a plan for as long as each subgoal of it succeeds.

    With `doors_first`, it tries the doors that may hide a shorter way before it goes to a known goal.
    """

    def __init__(self, journey: Journey, knowledge: Knowledge, random: Random, doors_first: bool) -> None:
        self._doors_first = doors_first
        self._journey, self._knowledge, self._random = journey, knowledge, random
        self._plan: list[Move] = []
        self._expected = Chart()

    def interrupt(self) -> None:
        """The next attempt is not this explorer's."""
        self._plan = []

    def next_subgoal(self) -> Subgoal | None:
        """None if there is nothing at all to try."""
        journey = self._journey
        if not self._is_on_course():
            self._expected = chart = self._knowledge.recall(journey.chart)
            now = Situation(
                journey.place, journey.carried, frozenset(journey.opened), chart.rooms | journey.lying
            )
            self._plan = list(
                (self._doors_first and Survey(chart, journey, doors_only=True).best(now, self._random))
                or Router(chart).to_goal(now)
                or Survey(chart, journey).best(now, self._random)
            )
        return self._plan.pop(0)[1] if self._plan else None

    def _is_on_course(self) -> bool:
        journey = self._journey
        return (
            bool(self._plan)
            and journey.attempts[-1].outcome is Outcome.DONE
            and self._plan[0][0] == journey.place
            and self._plan[0][1].target in journey.room
            and self._expected.rooms.get(journey.place) == journey.chart.rooms[journey.place]
        )


def shortest_solution(chart: Chart) -> tuple[Move, ...] | None:
    """The fewest subgoals from a fresh start to the goal, using only doors and keys seen to work."""
    return Router(chart).to_goal(Situation(START, None, frozenset(), chart.rooms))
