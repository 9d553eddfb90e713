"""The JSON API. A route's name is its operation's id, and its `method` in the metrics."""

from typing import Annotated, Any, TypeAlias

from fastapi import APIRouter, Depends, Path, Query
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer

from lcn_sen import records, storage
from lcn_sen.errors import NotFoundError
from lcn_sen.levels.playback import stored_playback
from lcn_sen_services.dashboard import conversation_api, exports, requests, responses
from lcn_sen_services.dashboard.access import require_full_token
from lcn_sen_services.dashboard.backends import Backends, GivenBackends
from lcn_sen_services.dashboard.findings import findings_of

PREFIX = "/api/v1"


def _file_of(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string"}}}}}


_RunId: TypeAlias = Annotated[records.Identifier, Path()]
_TrajectoryId: TypeAlias = Annotated[str, Path(max_length=100)]
_Filters: TypeAlias = Annotated[requests.TrajectoryFilters, Query()]
_WRITES = [Depends(require_full_token)]
_JSON_LINES, _CSV = "application/jsonl", "text/csv"

router = APIRouter(
    prefix=PREFIX,
    # This only declares the scheme in the spec. The gate has checked the token by now.
    dependencies=[Depends(HTTPBearer(auto_error=False, scheme_name="token"))],
    responses={
        "default": {
            "description": "A failure",
            "model": responses.Failure,
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}},
        }
    },
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/services")
def list_services(backends: GivenBackends) -> responses.Services:
    """Each service's health. One that is down is no error."""
    return responses.Services.model_validate({"services": backends.health()})


@router.get("/tasks")
def list_tasks(backends: GivenBackends) -> responses.Tasks:
    """The built-in tasks and the levels."""
    specs = backends.environment.tasks()
    return responses.Tasks(
        tasks=[
            responses.Task(name=spec.task.name, rooms=spec.rooms, max_steps=spec.max_steps) for spec in specs
        ],
        levels=backends.environment.level_ids(),
    )


@router.get("/statistics")
def get_statistics(backends: GivenBackends) -> responses.Statistics:
    """What is stored for each task."""
    return responses.Statistics.model_validate(backends.store.statistics())


@router.get("/runs")
def list_runs(search: Annotated[requests.RunSearch, Query()], backends: GivenBackends) -> responses.Runs:
    """Runs, newest first."""
    page = backends.store.runs(storage.RunQuery(**dict(search)))
    return responses.Runs(runs=list(map(responses.Run.of, page.items)), next_page=page.next_page)


@router.post("/runs", status_code=201, dependencies=_WRITES)
def start_run(run: requests.NewRun, backends: GivenBackends) -> responses.Run:
    """Queue a run, and return at once. Needs the full token."""
    source, terms = run.source(), run.model_dump(exclude={"task", "task_file"})
    task = source.name if source.HasField("name") else backends.environment.task(source).task
    return responses.Run.of(backends.orchestrator.start(task, **terms))


@router.get("/runs/{run_id}")
def get_run(run_id: _RunId, backends: GivenBackends) -> responses.Run:
    """One run, as it stands."""
    return responses.Run.of(_stored_run(backends, run_id))


@router.get("/runs/{run_id}/findings")
def get_findings(run_id: _RunId, backends: GivenBackends) -> responses.Findings:
    """What a run has learned, and why its episodes failed."""
    return findings_of(_stored_run(backends, run_id), backends.store)


@router.post("/runs/{run_id}/cancel", dependencies=_WRITES)
def cancel_run(run_id: _RunId, backends: GivenBackends) -> responses.Run:
    """Stop a run and keep its episodes. One that has ended is left as it is. Needs the full token."""
    return responses.Run.of(backends.orchestrator.cancel(run_id))


@router.post("/runs/{run_id}/resume", dependencies=_WRITES)
def resume_run(run_id: _RunId, backends: GivenBackends) -> responses.Run:
    """Let a failed or cancelled run go on from its last stored episode. Needs the full token."""
    return responses.Run.of(backends.orchestrator.resume(run_id))


@router.get("/trajectories")
def list_trajectories(
    search: Annotated[requests.TrajectorySearch, Query()], backends: GivenBackends
) -> responses.Trajectories:
    """Trajectories, newest first."""
    page = backends.store.trajectories(storage.Query(**dict(search)))
    listed = [responses.Trajectory.of(trajectory, search.about) for trajectory in page.items]
    return responses.Trajectories(trajectories=listed, next_page=page.next_page)


@router.get("/matches")
def count_trajectories(filters: _Filters, backends: GivenBackends) -> responses.Matches:
    """How many trajectories match. With a time or a text among the filters, it stops at 1,000 or sooner."""
    return responses.Matches.model_validate(backends.store.count(storage.Query(**dict(filters))))


@router.get("/trajectories.jsonl", response_class=StreamingResponse, responses=_file_of(_JSON_LINES))
def export_json_lines(filters: _Filters, backends: GivenBackends) -> StreamingResponse:
    """All matches with their runs, as `lcn-sen trajectories import` reads them."""
    lines = exports.json_lines(backends.store, storage.Query(**dict(filters)))
    return exports.download(lines, "trajectories.jsonl", _JSON_LINES)


@router.get("/trajectories.csv", response_class=StreamingResponse, responses=_file_of(_CSV))
def export_csv(filters: _Filters, backends: GivenBackends) -> StreamingResponse:
    """All matches, a row each. Text that a spreadsheet would take for a formula gets an apostrophe."""
    lines = exports.csv_lines(backends.store, storage.Query(**dict(filters)))
    return exports.download(lines, "trajectories.csv", _CSV)


@router.get("/trajectories/{trajectory_id}")
def get_trajectory(trajectory_id: _TrajectoryId, backends: GivenBackends) -> responses.Trajectory:
    """One trajectory. Its id is `RUN_ID-EPISODE`."""
    return responses.Trajectory.of(_stored_trajectory(backends, trajectory_id))


@router.get("/trajectories/{trajectory_id}/replay")
def replay_trajectory(trajectory_id: _TrajectoryId, backends: GivenBackends) -> responses.Replay:
    """The grid and the agent's view at each step."""
    trajectory = _stored_trajectory(backends, trajectory_id)
    run = _stored_run(backends, trajectory.run_id)
    return responses.Replay.of(
        stored_playback(run, trajectory)
        or backends.environment.review(run.task, run.seed, trajectory.episode, trajectory.actions)
    )


@router.post("/instructions")
def follow_instruction(asked: requests.Instruction, backends: GivenBackends) -> responses.Performance:
    """Play a conversation of one turn.

    It stores nothing, so the read-only token will do. A refusal is no error.
    """
    followed = backends.orchestrator.follow(**dict(asked), episode=1)
    review = backends.environment.review(asked.task, asked.seed, 1, followed.actions)
    return responses.Performance.of(followed, review)


router.include_router(conversation_api.router)


def _stored_run(backends: Backends, run_id: str) -> records.Run:
    if (run := backends.store.get_run(run_id)) is None:
        raise NotFoundError(f"there is no run {run_id!r}")
    return run


def _stored_trajectory(backends: Backends, trajectory_id: str) -> records.Trajectory:
    if (trajectory := backends.store.get_trajectory(trajectory_id)) is None:
        raise NotFoundError(f"there is no trajectory {trajectory_id!r}; it may have been evicted or deleted")
    return trajectory
