"""Tells runs that follow a level's missions from those that explore, since they are shown differently."""

from contextlib import suppress

from pydantic import BaseModel, ValidationError

from lcn_sen.records import TaskRef


class _Definition(BaseModel):
    missions: bool


def gives_missions(task: TaskRef) -> bool:
    # An imported run's definition may be anything.
    with suppress(ValidationError):
        return task.is_level and _Definition.model_validate_json(task.definition).missions
    return False
