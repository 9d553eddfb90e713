"""What the JSON API returns. These are apart from the stored records, which may change without notice."""

from base64 import b64encode
from datetime import datetime
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, Field

from lcn_sen import records
from lcn_sen.clients.orchestrator import Followed
from lcn_sen.interface.rows import Status
from lcn_sen.knowledge.recall import solution_of
from lcn_sen.language.search_terms import match_in
from lcn_sen.levels.playback import Playback
from lcn_sen.records import Cause, Outcome, RunState
from lcn_sen.storage import Fullness
from lcn_sen.success import EXPLANATIONS, SuccessRule
from lcn_sen_services.missions import follows_missions, had_a_mission_refused

_Tiles: TypeAlias = Annotated[
    list[list[int]], Field(description="`[x][y]`, in the codes of VIEW_FORMAT_TILES in common.proto.")
]


class ResponseModel(BaseModel, from_attributes=True, use_attribute_docstrings=True):
    pass


class Failure(ResponseModel):
    error: str
    """What is wrong, in English. It names the field or the service at fault."""


class Capacity(ResponseModel):
    used_bytes: int
    limit_bytes: int
    """What the store could grow to. Both are 0 if the database does not tell."""
    fullness: Fullness


class Service(ResponseModel):
    name: str
    address: str
    state: Literal["healthy", "not ready", "unreachable", "refused", "full"]
    """It is "refused" if the service does not accept the dashboard's token. Only a store is ever full."""
    models: dict[str, str]
    """For LCN and SEN: the version of each recipe's weights."""
    device: str
    problem: str
    """Empty if there is none."""
    capacity: Capacity | None
    """For the store."""


class Services(ResponseModel):
    services: list[Service]


class Task(ResponseModel):
    name: str
    rooms: int
    max_steps: int


class Tasks(ResponseModel):
    tasks: list[Task]
    """The built-in ones."""
    levels: list[str]
    """The ids of the levels that the environment server can play."""


class TaskStatistics(ResponseModel):
    task: str
    runs: int
    solved: int
    """Stored trajectories. For success rates see the runs, which count evicted ones too."""
    failed: int


class Statistics(ResponseModel):
    tasks: list[TaskStatistics]
    active_runs: int
    """Runs that are waiting or running."""


class Point(ResponseModel):
    episodes: int
    successes: int


class ReturnPoint(ResponseModel):
    episodes: int
    total_return: float


class Run(ResponseModel):
    id: str
    task: str
    is_level: bool
    """Whether the task is a MiniGrid level."""
    missions: bool
    """Whether the agent is given the level's missions."""
    beyond_mission: int
    """How many episodes succeeded by other means than their mission."""
    mission_refused: bool
    """Whether LCN has refused a mission of this task, in place of which the agent explored."""
    refused: int
    """In how many episodes LCN refused the mission."""
    refusal: str
    """Why the first of those missions was refused."""
    success_rules: list[SuccessRule]
    """What has judged its episodes. Under "none", no episode counts as a success."""
    judged_by: str
    """Those rules in words."""
    recipe: str
    seed: int
    created: datetime
    state: RunState
    error: str
    """Why the run failed."""
    recalled: bool
    """Whether it began with an earlier run's solution."""
    episodes_wanted: int
    episodes: int
    successes: int
    env_steps: int
    total_return: float
    """The sum of its episodes' rewards."""
    first_success_episode: int | None
    first_replay_episode: int | None
    """The first success that kept to a stored solution, with no exploring."""
    curve: list[Point]
    """The counts after each batch of episodes, thinned to at most 200 points."""
    return_curve: list[ReturnPoint]
    """Likewise the sum of the rewards. It leaves out the batches that releases 1 and 2 played."""
    solution: list[str]
    """The shortest solution that has kept working, in one episode's colors. Empty if replaying it fails."""

    @classmethod
    def of(cls, run: records.Run) -> Self:
        task = {"task": run.task.name, "is_level": run.task.is_level, "missions": follows_missions(run)}
        task["mission_refused"] = had_a_mission_refused(run)
        judging = {
            "success_rules": run.rules_used,
            "judged_by": ", or ".join(map(EXPLANATIONS.__getitem__, run.rules_used)),
        }
        return cls.model_validate(dict(run) | task | judging | {"solution": solution_of(run)})


class Runs(ResponseModel):
    runs: list[Run]
    next_page: str | None
    """Null on the last page."""


class Failures(ResponseModel):
    cause: Cause | None
    """Null for failures that were stored without a cause."""
    count: int


class Rule(ResponseModel):
    sentence: str
    hits: int
    """How often it was seen to hold."""
    trials: int
    """How often it was put to the test."""
    episode: int
    """The episode that first showed it. It is 0 for a rule from an earlier run or release."""
    step: int
    """How many actions of that episode had been taken by then."""
    dropped_after: int | None = None
    """How many episodes had been played when the agent stopped stating it. Null while it stands."""


class Findings(ResponseModel):
    rules: list[str]
    """What the run and those that it recalled have learned, in sentences."""
    evidence: list[Rule]
    """The same rules with their evidence, and then the dropped ones, the latest first."""
    pictures: dict[str, str]
    """The level's own objects by their names in these sentences, each as in a replay's `pictures`."""
    failures: list[Failures]
    """The failed episodes that are still stored, counted by cause, the commonest first."""


class Matches(ResponseModel):
    at_least: int
    is_exact: bool
    """Whether there are no more than that."""


class Goal(ResponseModel):
    """One sentence of a mission, as LCN read it."""

    sentence: str
    step: int | None
    """How many actions it had taken to meet it. Null if it never was."""


class Attempt(ResponseModel):
    """One sentence that the agent tried to carry out."""

    sentence: str
    first_step: int
    """How many actions came before it."""
    outcome: Outcome


class Trajectory(ResponseModel):
    """One episode."""

    id: str
    run_id: str
    episode: int
    task: str
    mission: str
    """The level's instruction. Empty if the agent was given none."""
    created: datetime
    success: bool
    success_rule: SuccessRule
    """What decided `success`. Under "none", that is always false."""
    episode_return: float | None
    """The sum of its rewards. Null in what releases 1 and 2 stored."""
    replayed: bool
    """Whether the agent kept to a stored solution, with no exploring."""
    beyond_mission: bool
    """Whether it succeeded by other means than its mission, which could not be done or brought nothing."""
    solution: list[str]
    """Empty unless it was a success."""
    attempts: list[Attempt]
    experiments: list[int]
    """The places in `attempts` of those that were part of an experiment."""
    actions: str
    """One digit per step: 0 left, 1 right, 2 forward, 3 pick up, 4 drop, 5 toggle, 6 wait."""
    goals: list[Goal]
    cause: Cause | None
    """Why it failed. Null for a success, and for what release 1 stored."""
    reason: str
    """The cause in a sentence."""
    failed_at: int | None
    """How many actions had been taken when things went wrong."""
    matched: str
    """In a search with `about`, the first sentence that matched."""
    matched_parts: list[tuple[int, int]]
    """The parts of it that matched: where each starts and ends, in Unicode code points."""

    @classmethod
    def of(cls, trajectory: records.Trajectory, about: str | None = None) -> Self:
        matched, parts = (about and about.strip() and match_in(trajectory, about)) or ("", [])
        more = {"id": trajectory.id, "solution": trajectory.sentences}
        return cls.model_validate(dict(trajectory) | more | {"matched": matched, "matched_parts": parts})


class Trajectories(ResponseModel):
    trajectories: list[Trajectory]
    next_page: str | None
    """Null on the last page."""


class Change(ResponseModel):
    x: int
    y: int
    tile: int


class Look(ResponseModel):
    x: int
    y: int
    picture: int | None
    """An index in the replay's `pictures`. Null where the tile code says how the cell looks."""


class Frame(ResponseModel):
    x: int
    """The agent's cell, from the top left."""
    y: int
    heading: int
    """0 east, 1 south, 2 west, 3 north."""
    view: _Tiles
    changes: list[Change]
    """The cells of the grid that differ from the frame before."""
    looks: list[Look]
    """The cells whose picture differs from the frame before."""
    carried_picture: int | None
    """That of what the agent carries, as in a look."""
    reward: float
    """What the action before it brought."""


class Replay(ResponseModel):
    """What to draw: the grid at the start, a frame for the start, and one after each action."""

    grid: _Tiles
    frames: list[Frame]
    goal: str
    """The level's own mission, or what is rewarded in a task file, whether or not the agent was told."""
    max_steps: int
    pictures: list[str]
    """A level's own objects, as it draws them: 24 x 24 x 3 bytes each, `[y][x][RGB]`, in base 64."""

    @classmethod
    def of(cls, playback: Playback) -> Self:
        (cells, shown), goal, max_steps, looks, carried, rewards = playback
        height, numbers = cells.shape[1], dict[bytes, int]()

        def number(picture: bytes) -> int | None:
            return numbers.setdefault(picture, len(numbers)) if picture else None

        frames = [
            Frame(
                x=x,
                y=y,
                heading=heading,
                view=view.tolist(),
                changes=[Change(x=at // height, y=at % height, tile=tile) for at, tile in changes.items()],
                looks=[Look(x=at // height, y=at % height, picture=number(look)) for at, look in new.items()],
                carried_picture=number(held),
                reward=reward,
            )
            for (x, y, heading, view, changes), new, held, reward in zip(
                shown, looks, carried, rewards, strict=True
            )
        ]
        pictures = [b64encode(picture).decode() for picture in numbers]
        return cls(grid=cells.tolist(), frames=frames, goal=goal, max_steps=max_steps, pictures=pictures)


class Performance(ResponseModel):
    """What LCN made of an instruction, and what SEN then did."""

    room: list[str]
    """What the first room held, such as "red key". Empty on a level."""
    probabilities: dict[str, float]
    """By subgoal, such as "open the red door". As LCN's `ground` gives them, and empty if it refuses."""
    refusal: str
    """Why the agent refused it, and did nothing."""
    status: Status
    """It is "failed" for a refusal too, and "working" if 1,000 steps were not enough."""
    reason: str
    attempts: list[Attempt]
    """The subgoals that SEN was given. For a refusal, the instruction itself."""
    actions: str
    """As in a trajectory."""
    replay: Replay

    @classmethod
    def of(cls, followed: Followed, playback: Playback) -> Self:
        return cls(
            room=list(map(str, followed.room)),
            probabilities={
                str(subgoal): share for subgoal, share in followed.grounding.probabilities.items()
            },
            refusal=followed.grounding.refusal,
            status=followed.status,
            reason=followed.reason,
            attempts=list(map(Attempt.model_validate, followed.attempts)),
            actions=followed.actions,
            replay=Replay.of(playback),
        )
