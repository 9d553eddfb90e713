"""What a store offers beyond the loop's `Memory`: queries, news, imports and the queue of runs.

`store.proto` states the rules in full. They hold for SQLite, Redis and the gRPC client alike.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Generic, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, Field

from lcn_sen.limits import MAX_PAGE
from lcn_sen.records import Cause, Name, Record, Run, RunState, Sentence, Summary, Time, Trajectory
from lcn_sen.roles import Memory

DEFAULT_PAGE = 20

Item = TypeVar("Item")
_Short = Annotated[str, Field(max_length=100)]


class RunQuery(BaseModel, frozen=True, extra="forbid"):
    """Filters left at None match everything. Results come newest first."""

    task: _Short | None = None
    state: RunState | None = None
    limit: int = Field(default=DEFAULT_PAGE, ge=1, le=MAX_PAGE)
    page: _Short | None = None
    """The previous page's `next_page`."""


class Query(BaseModel, frozen=True, extra="forbid"):
    """Which trajectories to list. Filters left at None match everything. Results come newest first."""

    task: _Short | None = None
    run_id: _Short | None = None
    success: bool | None = None
    since: Time | None = None
    until: Time | None = None
    """Exclusive."""
    words: Sentence | None = None
    """Whole words that one sentence must all hold."""
    about: Sentence | None = None
    """What sentences mean: a verb and a color go with their thing. A page may then be short or empty."""
    cause: Cause | None = None
    limit: int = Field(default=DEFAULT_PAGE, ge=1, le=MAX_PAGE)
    page: _Short | None = None
    """The previous page's `next_page`."""


class AgeQuery(BaseModel, frozen=True, extra="forbid"):
    """What to delete by age."""

    before: Time
    task: Name | None = None
    """None stands for every task."""


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    next_page: str | None
    """None on the last page."""


class Matches(NamedTuple):
    at_least: int
    is_exact: bool


class Tally(NamedTuple):
    runs: int = 0
    trajectories: int = 0


class TaskStatistics(NamedTuple):
    task: str
    runs: int
    solved: int
    failed: int


class Statistics(NamedTuple):
    tasks: list[TaskStatistics]
    active_runs: int
    cursor: int
    """The cursor of the latest entry."""


class Fullness(StrEnum):
    OK = "ok"
    NEARLY_FULL = "nearly full"
    FULL = "full"
    """Commits fail, or are about to. Reading and deleting still work."""


class Capacity(NamedTuple):
    used_bytes: int
    limit_bytes: int
    """What the store could grow to. Both are 0 if the database does not tell."""
    fullness: Fullness

    @property
    def share(self) -> float:
        return self.used_bytes / self.limit_bytes if self.limit_bytes else 0


class Entry(NamedTuple):
    cursor: int
    record: Record


class Store(Memory, Protocol):
    def commit(self, run: Run, trajectories: Sequence[Trajectory], lease: str = "") -> None:
        """A run that went through the queue needs its live `lease`."""

    def best_of_task(self, task: str) -> Trajectory | None:
        """Like `best`, by a task's name, which stands for the key of its latest success."""

    def get_trajectory(self, trajectory_id: str) -> Trajectory | None: ...

    def trajectories(self, query: Query) -> Page[Trajectory]: ...

    def runs(self, query: RunQuery) -> Page[Run]: ...

    def episodes(self, run_id: str, after: int = 0, limit: int = MAX_PAGE) -> list[Summary]:
        """A run's episodes in order, evicted ones included."""

    def statistics(self) -> Statistics: ...

    def watch(self, after: int | None = None) -> Iterator[Entry]:
        """Wait for and yield each new trajectory and changed run, after a cursor or from now."""

    def delete(self, *, ids: Sequence[str] = (), run_id: str | None = None, task: str | None = None) -> Tally:
        """Delete by `ids`, by `run_id` or by `task`. If one of `ids` is unknown, nothing goes."""

    def restore(self, records: Iterable[Record]) -> Tally:
        """Add exported records, all or none, and count the new ones."""

    def enqueue(self, run: Run) -> Run: ...

    def claim(self, lease: str, seconds: float) -> Run | None:
        """Take the oldest waiting run under `lease`, a token made up for this one claim."""

    def renew(self, run_id: str, lease: str, seconds: float) -> None: ...

    def release(self, run_id: str, lease: str, error: str = "") -> None:
        """Let the run wait in the queue again or, given an `error`, fail."""

    def cancel(self, run_id: str) -> Run: ...

    def resume(self, run_id: str) -> Run: ...

    def close(self) -> None: ...


class ManagedStore(Store, Protocol):
    """What the shipped stores also offer their operators. A store of your own needs none of it."""

    def capacity(self) -> Capacity: ...

    def count(self, query: Query) -> Matches:
        """With a time or a text among the filters, it stops counting at 1,000."""

    def delete_old(self, query: AgeQuery) -> Tally:
        """Delete old trajectories and runs, but not a run under way, nor what a new run would recall."""
