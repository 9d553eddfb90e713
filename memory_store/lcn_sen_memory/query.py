"""Which trajectories to list."""

from pydantic import BaseModel, Field

MAX_PAGE = 10_000


class Query(BaseModel, frozen=True, extra="forbid"):
    """Filters left at None match everything. Results come newest first."""

    task: str | None = None
    run_id: str | None = None
    success: bool | None = None
    limit: int = Field(default=20, ge=1, le=MAX_PAGE)
    before: str | None = None
    """The id of the previous page's last trajectory."""
