"""What the JSON API takes. The docstrings appear in its OpenAPI spec."""

from typing import Annotated, TypeAlias

from pydantic import BaseModel, BeforeValidator, Field, JsonValue

from lcn_sen.api.v1.common_pb2 import TaskSource
from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_PAGE, MAX_SEED
from lcn_sen.records import Cause, Episode, Identifier, RunState, Sentence, Time
from lcn_sen.rpc.wire.fields import write_text
from lcn_sen.storage import DEFAULT_PAGE
from lcn_sen_services.times import parse_time

_Moment: TypeAlias = Annotated[Time, BeforeValidator(parse_time)]
_Short: TypeAlias = Annotated[str, Field(max_length=100)]
_Seed: TypeAlias = Annotated[int, Field(ge=0, lt=MAX_SEED + 1)]


class RequestModel(BaseModel, extra="forbid", use_attribute_docstrings=True):
    pass


class _Paging(RequestModel):
    limit: int = Field(default=DEFAULT_PAGE, ge=1, le=MAX_PAGE)
    page: _Short | None = None
    """The `next_page` of the previous answer."""


class RunSearch(_Paging):
    task: _Short | None = None
    """A task's name."""
    state: RunState | None = None


class TrajectoryFilters(RequestModel):
    task: _Short | None = None
    """A task's name."""
    run_id: _Short | None = None
    success: bool | None = None
    since: _Moment | None = None
    """Stored at or after this time: ISO 8601, in UTC unless it says otherwise."""
    until: _Moment | None = None
    """Stored before this time."""
    words: Sentence | None = None
    """Whole words, such as "red key", that one sentence must all hold."""
    about: Sentence | None = None
    """What sentences mean: a verb and a color go with their thing. A page may then be short or empty."""
    cause: Cause | None = None


class TrajectorySearch(_Paging, TrajectoryFilters):
    pass


class World(RequestModel, strict=True):
    task: _Short | None = None
    """A built-in task's name, or a level's id."""
    task_file: str | None = None
    """The text of a task file, in place of `task`."""
    seed: _Seed = 0

    def source(self) -> TaskSource:
        if self.task is not None and self.task_file is None:
            return TaskSource(name=self.task)
        if self.task is None and self.task_file is not None:
            return TaskSource(toml=write_text(self.task_file))
        raise InputError("task: is required, or else `task_file`, but not both")


class NewRun(World):
    episodes: Episode = 1000
    recipe: Identifier = "default"
    """`default` or `paper`."""
    fresh: bool = False
    """Ignore what earlier runs found."""
    missions: bool | None = None
    """Only for a level: whether the agent is told its missions. If null, it is on all but MiniGrid-*."""
    env_args: dict[str, JsonValue] | None = None
    """Only for a level: keyword arguments for it, of those that the environment server allows."""


class Instruction(RequestModel, strict=True):
    instruction: Sentence
    """Such as "pick up the red key"."""
    task: _Short
    """A built-in task's name, or a level's id. The agent acts from the start of an episode."""
    seed: _Seed = 0
    """Which level to draw."""
    recipe: Identifier = "default"
    """Whose networks the agent uses: `default` or `paper`."""
