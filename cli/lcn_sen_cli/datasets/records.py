"""What a collection's workers send back, and what its journal holds."""

import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from lcn_sen.errors import InputError
from lcn_sen.records import Run
from lcn_sen.success import SuccessRule

FIELDS = {
    "episode": "The episode's number among those played, from 1",
    "seed": "What the level was reset with",
    "step": "How many actions came before this one",
    "image": "The view",
    "direction": "Where the agent faces: 0 is east, and then clockwise",
    "mission": "The level's mission",
    "room": "How many of each of the 24 objects the agent's room holds",
    "carrying": "What the agent carries, one-hot over the 24 objects",
    "position": "The agent's x and y",
    "grid": "The whole grid without the agent, as minigrid encodes it",
    "grid_shape": "The shape of `grid`",
    "action": "The action that was taken, which may be a random one",
    "advice": "The action that the agent chose, which is the label to imitate",
    "sentence": "The subgoal behind that action",
    "goal": "The goal of the mission that the action serves, if any",
    "achieved": "What the action made true for the first time in the episode",
    "reward": "The action's reward",
    "terminated": "Whether the action ended the episode",
    "truncated": "Whether the step limit then ended it",
    "success": "Whether the episode succeeded",
    "cause": "Why it failed, in a word or two",
    "reason": "Why it failed, in a sentence",
    "history": "The number of the learning history, from 0",
    "settings": "The level's settings that differ between histories, as JSON",
}
"""Our own fields, as a dataset card explains them."""


class Layout(NamedTuple):
    """The type and shape of one entry of a packed array. Text has the type ""."""

    dtype: str
    shape: tuple[int, ...]


class Recording(
    BaseModel,
    frozen=True,
    extra="forbid",
    ser_json_bytes="base64",
    val_json_bytes="base64",
    ser_json_inf_nan="constants",
):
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
    cause: str = ""
    reason: str = ""
    goals: list[str] = []
    achieved: dict[int, list[str]] = {}
    """By the number of actions taken, the sentences that first came true then."""
    state: dict[str, bytes] = {}
    layouts: dict[str, Layout] = {}
    """Those of the `observations` and the `state`. In format 1, the observation space gives them."""
    numbers: dict[str, list[float]] = {}
    """Those in the level's own infos."""
    history: tuple[int, str] | None = None
    """The number of its learning history, and the settings of that as JSON."""

    def digest(self) -> str:
        """Tells whether a level still plays the episode as it did."""
        parts = [zlib.decompress(self.observations[name]) for name in sorted(self.observations)]
        verdict = self.success and self.success_rule is not SuccessRule.NONE
        return hashlib.sha256(b"".join(parts) + repr((self.rewards, verdict)).encode()).hexdigest()[:16]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {part: layout.shape for part, layout in self.layouts.items() if part in self.observations}

    def labels(self) -> dict[str, bool | int | str]:
        """The fields that hold for the whole episode."""
        labels: dict[str, bool | int | str] = {"episode": self.number}
        if self.success_rule is not SuccessRule.NONE:
            labels |= {"success": self.success, "cause": self.cause, "reason": self.reason}
        return labels | dict(zip(("history", "settings"), self.history or (), strict=False))


class Totals(BaseModel, frozen=True, extra="forbid"):
    """Sums over stored episodes."""

    episodes: int = 0
    steps: int = 0
    successes: int = 0
    played: int = 0
    """How many episodes were played, including those that were left out."""
    total_return: float = 0.0
    success_rules: tuple[SuccessRule, ...] = ()
    refused: int = 0
    refusal: str = ""
    """Why the first refused mission was refused."""

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> "Totals":
        rules = {recording.success_rule for recording in recordings}
        refusals = [recording.refusal for recording in recordings if recording.refusal]
        return Totals(
            episodes=len(recordings),
            steps=sum(len(recording.actions) for recording in recordings),
            successes=sum(recording.success for recording in recordings),
            played=recordings[-1].number if recordings else 0,
            total_return=sum(sum(recording.rewards) for recording in recordings),
            success_rules=tuple(rule for rule in SuccessRule if rule in rules),
            refused=len(refusals),
            refusal=next(iter(refusals), ""),
        )

    def __add__(self, later: "Totals") -> "Totals":
        sums = ("episodes", "steps", "successes", "total_return", "refused")
        return Totals(
            **{name: getattr(self, name) + getattr(later, name) for name in sums},
            played=later.played or self.played,
            success_rules=tuple(
                rule for rule in SuccessRule if rule in self.success_rules + later.success_rules
            ),
            refusal=self.refusal or later.refusal,
        )


class Shard(BaseModel, frozen=True, extra="forbid", ser_json_inf_nan="constants"):
    """The outcome of one job: some consecutive groups of episodes."""

    recordings: list[Recording]
    """Those that the worker has not written itself."""
    run: Run | None
    """What the next group begins with, unless the agent had settled before."""
    is_settled: bool
    """Whether the agent has so little left to learn that later groups need not follow one another."""
    groups: int = 1
    totals: Totals = Field(default_factory=lambda data: Totals.of(data.get("recordings", ())))
    files: list[str] = []
    """The names of the files that the worker has written."""
    checks: dict[int, tuple[str, str]] = {}
    """For a user's level, by episode: its actions and its digest. A resumed collection repeats them."""


class Checkpoint(BaseModel, frozen=True, extra="forbid"):
    """All that it takes to go on after some shards."""

    groups: int = 0
    totals: Totals = Totals()
    known: Run | None = None
    """What the next group begins with."""
    is_settled: bool = False

    def after(self, shard: Shard) -> "Checkpoint":
        return Checkpoint(
            groups=self.groups + shard.groups,
            totals=self.totals + shard.totals,
            known=self.known if self.is_settled else shard.run,
            is_settled=self.is_settled or shard.is_settled,
        )


def layout_of(values: list[str] | NDArray[Any]) -> Layout:
    return Layout("", ()) if isinstance(values, list) else Layout(values.dtype.str, values.shape[1:])


def packed(values: list[str] | NDArray[Any]) -> bytes:
    """Compress a column, since a group of long episodes in pixels would take gigabytes."""
    return zlib.compress(json.dumps(values).encode() if isinstance(values, list) else values.tobytes(), 1)


def unpacked(data: bytes, layout: Layout) -> Any:
    if not layout.dtype:
        # HDF5 cannot store a NUL, and the agent reads one as a space.
        return [text.replace("\0", " ") for text in json.loads(zlib.decompress(data))]
    return np.frombuffer(zlib.decompress(data), layout.dtype).reshape(-1, *layout.shape)


def column_of(number: str) -> str:
    """A level's number keeps its name, unless that could be one of ours."""
    is_taken = not number or number in FIELDS or number.startswith(("level_", "final_"))
    return f"level_{number}" if is_taken else number


def check_sizes(first: Mapping[str, object], later: Mapping[str, object]) -> None:
    """Both give the shape of each part of an observation."""
    if parts := [part for part in first if first[part] != later.get(part)]:
        raise InputError(
            f"the episodes' `{parts[0]}` differs in size, so collect each size as a dataset of its own"
        )
