"""What the memory stores: runs, and each episode as sentences. Every record names its format."""

from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from pydantic import BaseModel, JsonValue

from lcn_sen.vocabulary import Contents, Subgoal


class TaskRef(BaseModel, frozen=True):
    name: str
    digest: str
    definition: str
    """For the environment alone, to draw the levels. The agent passes it on unread."""


class Outcome(StrEnum):
    """How an attempt at a sentence ended, as the agent tells it from its own views and actions."""

    DONE = "done"
    LOCKED = "locked"
    MISSED = "missed"
    """The agent picked up something else, or went through another door."""
    TIMED_OUT = "timed out"
    REFUSED = "refused"
    """LCN gave no subgoal."""
    CUT_SHORT = "cut short"
    """The episode ended first."""


class Attempt(NamedTuple):
    sentence: str
    subgoal: Subgoal | None
    first_step: int
    outcome: Outcome


class Line(NamedTuple):
    """One sentence of a solution."""

    sentence: str
    room: Contents | None = None
    """What its room held at first sight. Optional: it helps to match colors sooner."""


class Trajectory(BaseModel, frozen=True):
    """One episode. With its run's task and seed, `actions` is enough to draw it again."""

    format: Literal[1] = 1
    run_id: str
    episode: int
    """From 1."""
    task: str
    key: str
    created: datetime
    success: bool
    replayed: bool
    """Whether the agent kept to a stored solution throughout, with no exploring."""
    solution: tuple[Line, ...]
    """What a replay says. Empty unless the episode was rewarded."""
    attempts: tuple[Attempt, ...]
    """All that was tried, in order."""
    actions: str
    """One digit per step: MiniGrid's number for the action."""

    @property
    def id(self) -> str:
        return f"{self.run_id}-{self.episode}"

    @property
    def sentences(self) -> list[str]:
        return [line.sentence for line in self.solution]


class Run(BaseModel, frozen=True):
    """The loop's whole state: all that it takes to go on from the last committed batch."""

    format: Literal[1] = 1
    id: str
    task: TaskRef
    recipe: str
    seed: int
    created: datetime
    episodes_wanted: int
    recalled: bool = False
    """Whether the run began with an earlier run's solution."""

    episodes: int = 0
    successes: int = 0
    replays: int = 0
    """Successes that kept to the stored solution."""
    env_steps: int = 0
    first_success_episode: int | None = None
    solution: tuple[Line, ...] = ()
    knowledge: JsonValue = None
    """The recipe's exploration memory, which the store need not understand."""

    @property
    def key(self) -> str:
        return f"{self.recipe}:{self.task.digest}"

    @property
    def episodes_with_solution(self) -> int:
        """How many episodes came after a solution was found or recalled."""
        return self.episodes - (0 if self.recalled else self.first_success_episode or self.episodes)
