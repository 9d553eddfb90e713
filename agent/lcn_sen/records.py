"""What the memory stores: runs, and each episode as sentences. Every record names its format."""

from datetime import UTC, datetime
from enum import StrEnum
from itertools import chain
from operator import not_
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    Field,
    JsonValue,
    SkipValidation,
    model_validator,
)

from lcn_sen.limits import (
    MAX_ATTEMPTS,
    MAX_CHARACTERS,
    MAX_CLAUSES,
    MAX_CURVE,
    MAX_EPISODES,
    MAX_ERROR,
    MAX_FINDINGS,
    MAX_KNOWLEDGE_DEPTH,
    MAX_MISSION,
    MAX_OBJECTS,
    MAX_PLAYBACK_BYTES,
    MAX_SEED,
    MAX_STEPS,
)
from lcn_sen.success import SuccessRule
from lcn_sen.vocabulary import THING_INDEX, Contents, Subgoal

_JSON_TYPES = (dict, list, str, int, float, type(None))


def _of_objects(room: Contents) -> Contents:
    if not all(thing in THING_INDEX for thing in room):
        raise ValueError("may hold only keys, balls, boxes, doors and goal squares, with no qualifiers")
    return room


def _shallow(value: Any) -> Any:
    """JSON parsers have a depth limit, and a stored record must be readable again.

    It also stands in for pydantic's check of a `JsonValue`, which calls back into Python for each number.
    """
    level = [value]
    for _ in range(MAX_KNOWLEDGE_DEPTH + 1):
        if not all(issubclass(kind, _JSON_TYPES) for kind in set(map(type, level))):
            raise ValueError("is not JSON")
        nested = [part for part in level if isinstance(part, (list, dict))]
        if not all(isinstance(key, str) for part in nested if isinstance(part, dict) for key in part):
            raise ValueError("has a key that is not text")
        if not (level := [*chain.from_iterable(p.values() if isinstance(p, dict) else p for p in nested)]):
            return value
    raise ValueError(f"is nested more than {MAX_KNOWLEDGE_DEPTH} deep")


Identifier: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Name: TypeAlias = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^\P{Cc}+$")]
Sentence: TypeAlias = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Actions: TypeAlias = Annotated[str, Field(max_length=MAX_STEPS, pattern=r"^[0-6]*$")]
Room: TypeAlias = Annotated[Contents, Field(max_length=MAX_OBJECTS), AfterValidator(_of_objects)]
Count: TypeAlias = Annotated[int, Field(ge=0, le=MAX_EPISODES)]
Episode: TypeAlias = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
SolutionVersion: TypeAlias = Literal[1, 2]
"""In 2 a solution reads as a mission does. In 1, "open" on a task file means "go through", and on a level
only the last sentence counts."""
Steps: TypeAlias = Annotated[int, Field(ge=0, le=MAX_STEPS)]
Time: TypeAlias = Annotated[
    AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(2200, 1, 1, tzinfo=UTC))
]


class TaskRef(BaseModel, frozen=True, extra="forbid"):
    name: Name
    digest: Identifier
    definition: str = Field(max_length=64 * 1024)
    """For the environment alone, to draw the levels. The agent passes it on unread."""
    is_level: bool = False
    """Whether it gives no room counts: a level, or a task file with more than the paper's objects."""
    is_sequential: bool = Field(default=False, exclude_if=not_)
    """Whether an episode may depend on earlier ones, so that one instance has to play them all in order."""
    gives_orders: bool = Field(default=False, exclude_if=not_)
    """Whether its missions are a user's orders, which the agent does not go beyond, and not hints."""


class Outcome(StrEnum):
    """How an attempt at a sentence ended, as the agent tells it from its own views and actions."""

    DONE = "done"
    LOCKED = "locked"
    MISSED = "missed"
    """The agent picked up something else, or went through another door."""
    TIMED_OUT = "timed out"
    REFUSED = "refused"
    """LCN gave no subgoal."""
    ABANDONED = "abandoned"
    """Something came into view that called for another subgoal."""
    CUT_SHORT = "cut short"
    """The episode ended first."""


class Attempt(NamedTuple):
    sentence: Sentence
    subgoal: Subgoal | None
    first_step: Steps
    outcome: Outcome


class Cause(StrEnum):
    """Why an episode failed, as the agent tells it from its own views and actions."""

    OUT_OF_STEPS = "out of steps"
    LAVA = "lava"
    COLLISION = "collision"
    ENDED = "ended"
    """The level ended the episode without a reward, and not by lava or a collision."""
    REFUSED = "refused"
    """LCN refused the mission."""
    NOT_FOUND = "not found"
    """Nothing in reach fits what the mission names."""
    NO_KEY = "no key"
    NO_WAY = "no way"
    """What the mission names has been seen, but cannot be reached."""
    NOT_PAID = "not paid"
    """The agent did the mission as it read it, but the level gave no reward."""


class MissionGoal(NamedTuple):
    """One sentence of a mission, as LCN read it."""

    sentence: Sentence
    step: Steps | None
    """How many actions it had taken to meet it. None if it never was."""


class Line(NamedTuple):
    """One sentence of a solution."""

    sentence: Sentence
    room: Room | None = None
    """What its room held at first sight. Optional: it helps to match colors sooner."""


class Finding(NamedTuple):
    """A rule that the agent has learned of its level, with the evidence."""

    sentence: Annotated[str, Field(max_length=MAX_MISSION)]
    hits: Annotated[int, Field(ge=0, lt=2**63)]
    """How often it was seen to hold."""
    trials: Annotated[int, Field(ge=0, lt=2**63)]
    """How often it was put to the test."""
    episode: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The episode that first showed it, from 1. It is 0 for a rule from an earlier run."""
    step: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """How many actions of that episode had been taken by then."""

    def __str__(self) -> str:
        return f"{self.sentence} ({self.hits:,} of {self.trials:,} times)"


class DroppedRule(NamedTuple):
    rule: Finding
    """As it was last stated."""
    episodes: Count
    """How many episodes had been played when it was dropped."""


class Summary(BaseModel, frozen=True, extra="forbid"):
    """What remains of an episode once its trajectory is evicted or deleted."""

    format: Literal[1] = 1
    run_id: Identifier
    episode: Episode
    success: bool
    replayed: bool
    steps: Steps


class Trajectory(BaseModel, frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"):
    """One episode. Without a `playback`, it is drawn from its run's task and seed and its `actions`."""

    run_id: Identifier
    episode: Episode
    task: Name
    key: str = Field(max_length=200)
    created: Time
    success: bool
    replayed: bool
    """Whether the agent kept to a stored solution throughout, with no exploring."""
    solution: tuple[Line, ...] = Field(max_length=MAX_STEPS)
    """The sentences that a replay would follow. Empty unless the episode was a success."""
    attempts: tuple[Attempt, ...] = Field(max_length=MAX_ATTEMPTS)
    """All that was tried, in order."""
    actions: Actions
    """One digit per step: MiniGrid's number for the action."""
    mission: str = Field(default="", max_length=MAX_MISSION)
    """The level's instruction. Empty if the agent was given none."""
    solution_version: SolutionVersion = 1
    goals: tuple[MissionGoal, ...] = Field(default=(), max_length=MAX_CLAUSES, exclude_if=not_)
    cause: Cause | None = Field(default=None, exclude_if=not_)
    """None for a success, for an episode that was not judged, and for a failure of `format` 1."""
    reason: str = Field(default="", max_length=MAX_ERROR, exclude_if=not_)
    """The cause in a sentence."""
    failed_at: Steps | None = Field(default=None, exclude_if=lambda step: step is None)
    """How many actions had been taken when things went wrong."""
    episode_return: float | None = Field(
        default=None, allow_inf_nan=False, exclude_if=lambda total: total is None
    )
    success_rule: SuccessRule = Field(
        default=SuccessRule.RETURN, exclude_if=lambda rule: rule is SuccessRule.RETURN
    )
    """What decided `success`. Under "none", that is always false."""
    playback: bytes = Field(default=b"", max_length=MAX_PLAYBACK_BYTES, exclude_if=not_, repr=False)
    """For a user's level: all that it takes to draw the episode, as `lcn_sen.levels.playback` packs it."""
    beyond_mission: bool = Field(default=False, exclude_if=not_)
    """Whether it succeeded by other means than its mission, which could not be done or brought nothing."""
    experiments: tuple[Annotated[int, Field(ge=0, lt=MAX_ATTEMPTS)], ...] = Field(
        default=(), max_length=MAX_ATTEMPTS, exclude_if=not_
    )
    """The places in `attempts` of those that were part of an experiment."""
    format: Literal[1, 2, 3] = Field(
        default_factory=lambda data: (
            3
            if data.get("episode_return") is not None
            else 2
            if data.get("goals") or data.get("cause")
            else 1
        )
    )
    """2 adds the fields from `goals` on, and 3 those from `episode_return` on."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.success and self.cause:
            raise ValueError("cause: a success has none")
        return self

    @property
    def id(self) -> str:
        return f"{self.run_id}-{self.episode}"

    @property
    def sentences(self) -> list[str]:
        return [line.sentence for line in self.solution]

    @property
    def all_sentences(self) -> list[str]:
        """The sentences that a search looks at, each once: the mission, the solution and what was tried."""
        told = [self.mission] if self.mission else []
        return list(dict.fromkeys([*told, *self.sentences, *(attempt.sentence for attempt in self.attempts)]))

    def summary(self) -> Summary:
        return Summary(
            run_id=self.run_id,
            episode=self.episode,
            success=self.success,
            replayed=self.replayed,
            steps=len(self.actions),
        )


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Point(NamedTuple):
    """A run's counts at one time."""

    episodes: Count
    successes: Count


class ReturnPoint(NamedTuple):
    episodes: Count
    total_return: Annotated[float, Field(allow_inf_nan=False)]


class Run(BaseModel, frozen=True, extra="forbid"):
    """The loop's whole state: all that it takes to go on from the last committed batch."""

    id: Identifier
    task: TaskRef
    recipe: Identifier
    seed: int = Field(ge=0, le=MAX_SEED)
    created: Time
    episodes_wanted: Episode
    fresh: bool = False
    """Whether it was told to ignore earlier runs."""
    recalled: bool = False
    """Whether the run began with an earlier run's solution."""

    state: RunState = RunState.RUNNING
    error: str = Field(default="", max_length=MAX_ERROR)
    """Why it failed."""
    episodes: Count = 0
    successes: Count = 0
    replays: Count = 0
    """Successes that kept to the stored solution."""
    env_steps: int = Field(default=0, ge=0, le=MAX_EPISODES * MAX_STEPS)
    total_return: float = Field(default=0.0, allow_inf_nan=False)
    """The sum of its episodes' rewards."""
    first_success_episode: Episode | None = None
    first_replay_episode: Episode | None = None
    curve: tuple[Point, ...] = Field(default=(), max_length=MAX_CURVE)
    solution: tuple[Line, ...] = Field(default=(), max_length=MAX_STEPS)
    """What its next episode would replay, whether or not that has worked so far."""
    knowledge: Annotated[SkipValidation[JsonValue], AfterValidator(_shallow)] = None
    """The recipe's exploration memory, which the store need not understand."""
    solution_version: SolutionVersion = 1
    success_rules: tuple[SuccessRule, ...] = Field(default=(), max_length=len(SuccessRule), exclude_if=not_)
    """The rules that have judged its episodes."""
    refused: Count = Field(default=0, exclude_if=not_)
    """The episodes whose mission was refused, and in which the agent explored instead."""
    refusal: str = Field(default="", max_length=MAX_ERROR, exclude_if=not_)
    """Why the first refused mission was refused."""
    beyond_mission: Count = Field(default=0, exclude_if=not_)
    """The episodes that succeeded by other means than their mission."""
    rules: tuple[Finding, ...] = Field(default=(), max_length=MAX_FINDINGS, exclude_if=not_)
    """What the agent has learned of how the task works."""
    dropped_rules: tuple[DroppedRule, ...] = Field(default=(), max_length=MAX_FINDINGS, exclude_if=not_)
    """The latest of the rules that it has stopped stating, in that order."""
    return_curve: tuple[ReturnPoint, ...] = Field(default=(), max_length=MAX_CURVE, exclude_if=not_)
    """Like `curve`. It leaves out the batches that releases 1 and 2 played."""
    format: Literal[1, 2] = Field(
        default_factory=lambda data: (
            2 if data.get("success_rules") or getattr(data.get("task"), "is_sequential", False) else 1
        )
    )
    """2 adds the fields from `success_rules` on, and the task's `is_sequential` and `gives_orders`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.refused > self.episodes:
            raise ValueError("refused: may be at most `episodes`")
        if self.beyond_mission > self.successes:
            raise ValueError("beyond_mission: may be at most `successes`")
        if not self.replays <= self.successes <= self.episodes <= self.episodes_wanted:
            raise ValueError(
                "episodes: replays, successes, episodes and episodes_wanted must rise in that order"
            )
        return self

    @property
    def key(self) -> str:
        return f"{self.recipe}:{self.task.digest}"

    @property
    def rules_used(self) -> tuple[SuccessRule, ...]:
        """`success_rules`, which a run of `format` 1 does not name: there any return above 0 counted."""
        return self.success_rules or (SuccessRule.RETURN,) * bool(self.episodes)

    @property
    def is_judged(self) -> bool:
        return SuccessRule.NONE not in self.success_rules

    @property
    def has_ended(self) -> bool:
        return self.state not in (RunState.QUEUED, RunState.RUNNING)

    @property
    def episodes_with_solution(self) -> int:
        """How many episodes came after a solution was found or recalled."""
        return self.episodes - (0 if self.recalled else self.first_success_episode or self.episodes)


Record: TypeAlias = Run | Trajectory | Summary
