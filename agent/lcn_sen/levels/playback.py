"""All that it takes to draw an episode: the environment service's `ReplayResponse`, and its stored form."""

import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from lcn_sen.api.v1.environment_pb2 import ReplayResponse
from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_MESSAGE_BYTES, MAX_PLAYBACK_BYTES
from lcn_sen.observation.tiles import HANDS, TILE_COUNT, VIEW, Bytes
from lcn_sen.records import Run, Trajectory

PICTURE_SHAPE = 24, 24, 3


class Frame(NamedTuple):
    x: int
    y: int
    heading: int
    view: Bytes
    changes: dict[int, int]
    """The cells that differ from the frame before: index in the flattened grid to tile code."""


class Replay(NamedTuple):
    cells: Bytes
    """The grid at the start, `[width, height]` tile codes."""
    frames: list[Frame]


class Playback(NamedTuple):
    replay: Replay
    goal: str
    """The level's own mission, or what is rewarded in a task file, whether or not the agent was told."""
    max_steps: int
    pictures: Sequence[dict[int, bytes]]
    """For each frame, the cells whose own picture has changed. Empty bytes mean the tile code's."""
    carried: Sequence[bytes]
    """For each frame, likewise the picture of what the agent carries."""
    rewards: Sequence[float]
    """For each frame, what the action before it brought."""


def read_playback(message: ReplayResponse) -> Playback:
    pictures = [b"", *message.pictures]
    frames = [
        Frame(frame.x, frame.y, frame.heading, _array(frame.view, VIEW), dict(frame.changes))
        for frame in message.frames
    ]
    looks = [{cell: pictures[number] for cell, number in frame.looks.items()} for frame in message.frames]
    carried = [pictures[frame.carried_look] for frame in message.frames]
    replay = Replay(_array(message.cells, message.height), frames)
    rewards = [frame.reward for frame in message.frames]
    return Playback(replay, message.goal, message.max_steps, looks, carried, rewards)


def pictured_sorts(data: bytes) -> dict[tuple[str, str, int], bytes]:
    """The pictures of a stored playback, by the type, color and state of what they show."""
    message = unpacked(data)
    pictures = dict(enumerate(message.pictures, 1))
    return {
        (sort.type, sort.color, sort.state): pictures[sort.look]
        for sort in message.sorts
        if len(pictures.get(sort.look, b"")) == math.prod(PICTURE_SHAPE)
    }


def packed(message: ReplayResponse) -> bytes:
    """Compress a playback for storing. The result is empty if it would be too large."""
    data = message.SerializeToString(deterministic=True)
    small = zlib.compress(data)
    return small if len(data) <= MAX_MESSAGE_BYTES and len(small) <= MAX_PLAYBACK_BYTES else b""


def unpacked(data: bytes) -> ReplayResponse:
    try:
        return ReplayResponse.FromString(zlib.decompressobj().decompress(data, MAX_MESSAGE_BYTES))
    except (zlib.error, DecodeError):
        raise InputError("playback: it is damaged") from None


def stored_playback(run: Run, trajectory: Trajectory) -> Playback | None:
    """Return the episode's stored playback, or None if it must be played again from its actions."""
    if not trajectory.playback:
        if run.task.is_sequential:
            raise InputError(
                f"episode {trajectory.id} cannot be drawn: its frames took over 256 KiB, so they were not "
                "stored. Only the episodes of a run with --independent can be played again alone"
            )
        return None
    if not _is_sound(message := unpacked(trajectory.playback), len(trajectory.actions)):
        raise InputError("playback: it is damaged")
    return read_playback(message)


def _is_sound(message: ReplayResponse, steps: int) -> bool:
    """Whether a stored playback can be drawn, since an imported record may hold anything."""
    size = len(message.cells)
    return (
        size == message.width * message.height > 0
        and max(message.cells) < HANDS
        and len(message.frames) == steps + 1
        and all(len(picture) == math.prod(PICTURE_SHAPE) for picture in message.pictures)
        and all(
            frame.x < message.width
            and math.isfinite(frame.reward)
            and frame.y < message.height
            and frame.heading < 4
            and frame.carried_look <= len(message.pictures)
            and len(frame.view) == VIEW * VIEW
            and max(frame.view) < TILE_COUNT
            and all(cell < size and code < HANDS for cell, code in frame.changes.items())
            and all(cell < size and number <= len(message.pictures) for cell, number in frame.looks.items())
            for frame in message.frames
        )
    )


def _array(data: bytes, height: int) -> Bytes:
    return np.frombuffer(data, np.uint8).reshape(-1, height)
