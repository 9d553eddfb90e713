"""What the loop needs of a recipe."""

from typing import NamedTuple, Protocol

from pydantic import JsonValue

from lcn_sen.goals.solutions import Solution
from lcn_sen.loop.failures import Failure
from lcn_sen.records import Attempt, DroppedRule, Finding, MissionGoal, Run
from lcn_sen.roles import Episodes, Memory
from lcn_sen.success import Judgement


class Result(NamedTuple):
    """How an episode went. The fields are those of a `Trajectory`."""

    judgement: Judgement
    replayed: bool
    solution: Solution
    attempts: tuple[Attempt, ...]
    actions: str
    mission: str = ""
    goals: tuple[MissionGoal, ...] = ()
    failure: Failure | None = None
    """If a failed episode has none, it ran out of steps."""
    refusal: str = ""
    """Why its mission was refused."""
    is_beyond_mission: bool = False
    experiments: tuple[int, ...] = ()


class Played(NamedTuple):
    """A batch's results, and the run's solution, knowledge and rules after it."""

    results: list[Result]
    solution: Solution
    knowledge: JsonValue = None
    rules: tuple[Finding, ...] = ()
    dropped_rules: tuple[DroppedRule, ...] = ()


class Recipe(Protocol):
    """Made from a planner and an executor. It keeps nothing between batches: the run holds it all."""

    @staticmethod
    def recall(memory: Memory, run: Run) -> tuple[Solution, JsonValue]:
        """The solution and knowledge that a new run begins with."""

    def batch_size(self, run: Run) -> int: ...

    def play(self, run: Run, episodes: Episodes, numbers: range) -> Played: ...
