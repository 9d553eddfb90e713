"""What a collection is asked for, and what its workers send back."""

import json
import zlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import BaseModel

from lcn_sen.records import Run, TaskRef
from lcn_sen.success import SuccessRule

SHARD_EPISODES = 100
"""It is part of the format, since another size gives other data."""


class Settings(BaseModel, frozen=True, extra="forbid"):
    """All that the data depend on."""

    format: Literal[1, 2] = 2
    """2 adds the task's `is_sequential`, the success rules, refusals, and `Shard.left_out`."""
    task: TaskRef
    episodes: int
    seed: int
    pixels: bool
    only_successes: bool
    random_actions: float
    data_format: str
    weights: dict[str, str]
    """The SHA-256 of each network's file."""
    versions: dict[str, str]
    """The versions of the packages that play."""


class Recording(BaseModel, frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"):
    """One episode."""

    number: int
    seed: int
    observations: dict[str, bytes]
    """Each part as `packed` gives it."""
    actions: list[int]
    advice: list[int]
    sentences: list[str]
    rewards: list[float]
    terminated: bool
    truncated: bool
    success: bool
    success_rule: SuccessRule = SuccessRule.RETURN
    refusal: str = ""
    """Why its mission was refused, so that the agent explored instead."""


class Shard(BaseModel, frozen=True, extra="forbid"):
    recordings: list[Recording]
    run: Run
    """The loop's state after the shard."""
    is_settled: bool
    """Whether the agent has so little left to learn that later shards need not follow one another."""
    left_out: dict[int, str] = {}
    """The actions of a sequential task's failures that are not stored, by episode. A resume repeats them."""


class Totals(BaseModel, frozen=True, extra="forbid"):
    """Sums over the episodes stored so far."""

    episodes: int = 0
    steps: int = 0
    successes: int = 0
    played: int = 0
    """How many episodes were played, including the failures that were left out."""
    total_return: float = 0.0
    success_rules: tuple[SuccessRule, ...] = ()
    refused: int = 0
    refusal: str = ""
    """Why the first refused mission was refused."""

    def after(self, recordings: Sequence[Recording]) -> "Totals":
        rules = {*self.success_rules, *(recording.success_rule for recording in recordings)}
        refusals = [recording.refusal for recording in recordings if recording.refusal]
        return Totals(
            episodes=self.episodes + len(recordings),
            steps=self.steps + sum(len(recording.actions) for recording in recordings),
            successes=self.successes + sum(recording.success for recording in recordings),
            played=recordings[-1].number if recordings else self.played,
            total_return=self.total_return + sum(sum(recording.rewards) for recording in recordings),
            success_rules=tuple(rule for rule in SuccessRule if rule in rules),
            refused=self.refused + len(refusals),
            refusal=self.refusal or next(iter(refusals), ""),
        )


class Checkpoint(BaseModel, frozen=True, extra="forbid"):
    """All that it takes to go on after some shards."""

    shards: int = 0
    totals: Totals = Totals()
    known: Run | None = None
    """What the next shard begins with."""
    is_settled: bool = False

    def after(self, shard: Shard) -> "Checkpoint":
        return Checkpoint(
            shards=self.shards + 1,
            totals=self.totals.after(shard.recordings),
            known=self.known if self.is_settled else shard.run,
            is_settled=self.is_settled or shard.is_settled,
        )


def packed(values: Sequence[Any], space: spaces.Space[Any]) -> bytes:
    """Compress observations, since a shard of long episodes in pixels would take gigabytes."""
    is_text = isinstance(space, spaces.Text)
    return zlib.compress(
        json.dumps(values).encode() if is_text else np.array(values, space.dtype).tobytes(), 1
    )


def unpacked(data: bytes, space: spaces.Space[Any]) -> Any:
    if isinstance(space, spaces.Text):
        # HDF5 cannot store a NUL, and the agent reads one as a space.
        return [text.replace("\0", " ") for text in json.loads(zlib.decompress(data))]
    return np.frombuffer(zlib.decompress(data), space.dtype).reshape(-1, *space.shape or ())
