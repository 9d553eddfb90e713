"""What the loop needs of a recipe."""

from random import Random
from typing import Protocol

from pydantic import JsonValue

from lcn_sen.loop.journey import Journey
from lcn_sen.records import Line
from lcn_sen.vocabulary import Subgoal


class Strategy(Protocol):
    """Decides what to do next in one episode."""

    @property
    def replaying(self) -> bool:
        """Whether it has kept to the stored solution so far."""

    @property
    def refuted(self) -> bool:
        """Whether the episode showed the stored solution to be wrong."""

    def speak(self) -> str | Subgoal | None:
        """A sentence, a subgoal to be put into one, or None if nothing is left to try."""

    def hear(self) -> None:
        """The journey has one more attempt."""

    def solution(self) -> tuple[Line, ...]:
        """The sentences to store for a rewarded episode."""


class Recipe(Protocol):
    """Made for one batch, from the planner and the run's solution and knowledge."""

    patience: int
    """How many steps SEN gets for one subgoal."""
    batch_size: int

    def strategy(self, journey: Journey, random: Random) -> Strategy: ...

    def learn(self, journeys: list[Journey]) -> JsonValue:
        """The run's knowledge after these episodes of exploring."""
