"""Runs, trajectories and summaries."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any, cast

from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import TypeAdapter

from lcn_sen.api.v1 import common_pb2, store_pb2
from lcn_sen.api.v1 import records_pb2 as pb
from lcn_sen.errors import InputError, checking
from lcn_sen.levels.env_args import EnvArg, format_env_args
from lcn_sen.limits import MAX_ATTEMPTS, MAX_CLAUSES, MAX_CURVE, MAX_FINDINGS, MAX_KNOWLEDGE_BYTES, MAX_STEPS
from lcn_sen.records import (
    Attempt,
    Cause,
    DroppedRule,
    Finding,
    Line,
    MissionGoal,
    Outcome,
    Point,
    Record,
    ReturnPoint,
    Run,
    RunState,
    SolutionVersion,
    Summary,
    TaskRef,
    Trajectory,
)
from lcn_sen.rpc.wire.fields import REMEMBERED, Numbering, check_length, read_each, remembering
from lcn_sen.rpc.wire.subgoals import read_room, read_subgoal, write_room, write_subgoal
from lcn_sen.success import SuccessRule

STATES = Numbering(RunState, pb.RunState, "RUN_STATE")
CAUSES = Numbering(Cause, pb.Cause, "CAUSE")
RULES = Numbering(SuccessRule, common_pb2.SuccessRule, "SUCCESS_RULE")
_OUTCOMES = Numbering(Outcome, pb.Outcome, "OUTCOME")
_ANY_JSON: TypeAdapter[Any] = TypeAdapter(Any)

_TRAJECTORY_FIELDS = (
    "run_id",
    "episode",
    "task",
    "key",
    "success",
    "replayed",
    "actions",
    "mission",
    "reason",
    "playback",
    "beyond_mission",
)
_SUMMARY_FIELDS = ("run_id", "episode", "success", "replayed", "steps")
_TASK_FIELDS = ("name", "digest", "definition", "is_level", "is_sequential", "gives_orders")
_RUN_FIELDS = ("id", "recipe", "seed", "episodes_wanted", "fresh", "recalled", "error", "refusal")
_RUN_COUNTS = ("episodes", "successes", "replays", "env_steps", "total_return", "refused", "beyond_mission")
"""These have the same name and value in a record and in its message."""


def write_time(time: datetime | None) -> Timestamp | None:
    if time is None:
        return None
    message = Timestamp()
    message.FromDatetime(time)
    return message


def read_time(message: Timestamp, field: str) -> datetime:
    try:
        return message.ToDatetime(UTC)
    except ValueError:
        raise InputError(f"{field}: is not a valid time") from None


def write_task(task: TaskRef) -> common_pb2.Task:
    return common_pb2.Task(**{name: getattr(task, name) for name in _TASK_FIELDS})


def read_task(message: common_pb2.Task) -> TaskRef:
    with checking("task."):
        return TaskRef(**{name: getattr(message, name) for name in _TASK_FIELDS})


def write_task_source(
    task: TaskRef | str, missions: bool | None = None, env_args: Mapping[str, EnvArg] | None = None
) -> common_pb2.TaskSource:
    """A string is a built-in task's name or a level's id."""
    with checking("env_args: "):
        texts = format_env_args(env_args or {})
    if isinstance(task, str):
        return common_pb2.TaskSource(name=task, missions=missions, env_args=texts)
    return common_pb2.TaskSource(json=task.definition, missions=missions, env_args=texts)


@lru_cache(REMEMBERED)
def write_attempt(attempt: Attempt) -> pb.Attempt:
    return pb.Attempt(
        sentence=attempt.sentence,
        subgoal=write_subgoal(attempt.subgoal) if attempt.subgoal else None,
        first_step=attempt.first_step,
        outcome=_OUTCOMES.write(attempt.outcome),
    )


@partial(remembering, pb.Attempt)
def read_attempt(message: pb.Attempt) -> Attempt:
    subgoal = read_subgoal(message.subgoal, "subgoal.") if message.HasField("subgoal") else None
    return Attempt(message.sentence, subgoal, message.first_step, _OUTCOMES.read(message.outcome, "outcome"))


@lru_cache(REMEMBERED)
def _write_line(line: Line) -> pb.Line:
    return pb.Line(sentence=line.sentence, room=None if line.room is None else write_room(line.room))


@partial(remembering, pb.Line)
def _read_line(message: pb.Line) -> Line:
    return Line(message.sentence, read_room(message.room) if message.HasField("room") else None)


def _read_goal(message: pb.MissionGoal) -> MissionGoal:
    return MissionGoal(message.sentence, message.step if message.HasField("step") else None)


def write_trajectory(trajectory: Trajectory) -> pb.Trajectory:
    return pb.Trajectory(
        **{name: getattr(trajectory, name) for name in _TRAJECTORY_FIELDS},
        id=trajectory.id,
        solution_version=trajectory.solution_version,
        created=write_time(trajectory.created),
        solution=map(_write_line, trajectory.solution),
        attempts=map(write_attempt, trajectory.attempts),
        goals=[pb.MissionGoal(sentence=sentence, step=step) for sentence, step in trajectory.goals],
        cause=CAUSES.write(trajectory.cause),
        failed_at=trajectory.failed_at,
        experiments=trajectory.experiments,
        episode_return=trajectory.episode_return,
        success_rule=RULES.write(trajectory.success_rule),
    )


def read_trajectory(message: pb.Trajectory) -> Trajectory:
    with checking():
        return Trajectory(
            **{name: getattr(message, name) for name in _TRAJECTORY_FIELDS},
            created=read_time(message.created, "created"),
            solution_version=cast(SolutionVersion, message.solution_version or 1),
            solution=tuple(read_each("solution", message.solution, _read_line, MAX_STEPS)),
            attempts=tuple(read_each("attempts", message.attempts, read_attempt, MAX_ATTEMPTS)),
            goals=tuple(read_each("goals", message.goals, _read_goal, MAX_CLAUSES)),
            experiments=tuple(message.experiments),
            cause=CAUSES.read_optional(message.cause, "cause"),
            failed_at=message.failed_at if message.HasField("failed_at") else None,
            episode_return=message.episode_return if message.HasField("episode_return") else None,
            success_rule=RULES.read_optional(message.success_rule, "success_rule") or SuccessRule.RETURN,
        )


def write_summary(summary: Summary) -> pb.EpisodeSummary:
    return pb.EpisodeSummary(**{name: getattr(summary, name) for name in _SUMMARY_FIELDS})


def read_summary(message: pb.EpisodeSummary) -> Summary:
    with checking():
        return Summary(**{name: getattr(message, name) for name in _SUMMARY_FIELDS})


def write_finding(finding: Finding) -> common_pb2.Finding:
    return common_pb2.Finding(**finding._asdict())


def read_finding(message: common_pb2.Finding) -> Finding:
    return Finding(message.sentence, message.hits, message.trials, message.episode, message.step)


def _read_dropped(message: pb.Run.DroppedRule) -> DroppedRule:
    return DroppedRule(read_finding(message.rule), message.episodes)


def write_run(run: Run) -> pb.Run:
    return pb.Run(
        **{name: getattr(run, name) for name in _RUN_FIELDS + _RUN_COUNTS},
        first_success_episode=run.first_success_episode,
        first_replay_episode=run.first_replay_episode,
        task=write_task(run.task),
        key=run.key,
        solution_version=run.solution_version,
        created=write_time(run.created),
        state=STATES.write(run.state),
        success_rules=map(RULES.write, run.success_rules),
        curve=(pb.Run.Point(**point._asdict()) for point in run.curve),
        solution=map(_write_line, run.solution),
        rules=map(write_finding, run.rules),
        dropped_rules=(
            pb.Run.DroppedRule(rule=write_finding(rule), episodes=episodes)
            for rule, episodes in run.dropped_rules
        ),
        return_curve=(pb.Run.ReturnPoint(**point._asdict()) for point in run.return_curve),
        knowledge="" if run.knowledge is None else json.dumps(run.knowledge, separators=(",", ":")),
    )


def read_run(message: pb.Run) -> Run:
    check_length("run.curve", message.curve, MAX_CURVE)
    check_length("run.return_curve", message.return_curve, MAX_CURVE)
    check_length("run.success_rules", message.success_rules, len(SuccessRule))
    check_length("run.knowledge", message.knowledge, MAX_KNOWLEDGE_BYTES)
    with checking("run.knowledge: "):
        knowledge = _ANY_JSON.validate_json(message.knowledge or "null")
    with checking("run."):
        return Run(
            **{name: getattr(message, name) for name in _RUN_FIELDS + _RUN_COUNTS},
            first_success_episode=message.first_success_episode or None,
            first_replay_episode=message.first_replay_episode or None,
            task=read_task(message.task),
            created=read_time(message.created, "created"),
            solution_version=cast(SolutionVersion, message.solution_version or 1),
            state=STATES.read(message.state, "state"),
            curve=tuple(Point(point.episodes, point.successes) for point in message.curve),
            solution=tuple(read_each("solution", message.solution, _read_line, MAX_STEPS)),
            knowledge=knowledge,
            rules=tuple(read_each("rules", message.rules, read_finding, MAX_FINDINGS)),
            dropped_rules=tuple(
                read_each("dropped_rules", message.dropped_rules, _read_dropped, MAX_FINDINGS)
            ),
            return_curve=tuple(
                ReturnPoint(point.episodes, point.total_return) for point in message.return_curve
            ),
            success_rules=tuple(RULES.read(rule, "success_rules") for rule in message.success_rules),
        )


def write_record(record: Record) -> store_pb2.Record:
    if isinstance(record, Run):
        return store_pb2.Record(run=write_run(record))
    if isinstance(record, Trajectory):
        return store_pb2.Record(trajectory=write_trajectory(record))
    return store_pb2.Record(summary=write_summary(record))


def read_record(message: store_pb2.Record) -> Record:
    kind = message.WhichOneof("record")
    if kind is None:
        raise InputError("record: one of run, trajectory and summary is required")
    if kind == "run":
        return read_run(message.run)
    with checking(f"{kind}."):
        return read_trajectory(message.trajectory) if kind == "trajectory" else read_summary(message.summary)
