"""Views and observations."""

import math

import numpy as np

from lcn_sen.api.v1 import common_pb2 as pb
from lcn_sen.api.v1 import environment_pb2
from lcn_sen.errors import InputError
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import TILE, VIEW, Bytes
from lcn_sen.roles import Observation
from lcn_sen.rpc.wire.records import RULES
from lcn_sen.success import Judgement

_SHAPES: dict[pb.ViewFormat.ValueType, tuple[int, ...]] = {
    pb.VIEW_FORMAT_UNSPECIFIED: (VIEW, VIEW, 3),
    pb.VIEW_FORMAT_SYMBOLIC: (VIEW, VIEW, 3),
    pb.VIEW_FORMAT_PIXELS: (VIEW * TILE, VIEW * TILE, 3),
    pb.VIEW_FORMAT_TILES: (VIEW, VIEW),
}
_FORMATS = {shape: view_format for view_format, shape in _SHAPES.items()}


def check_format(field: str, view_format: int) -> None:
    if view_format not in _SHAPES:
        raise InputError(f"{field}: {view_format} is not a known value")


def write_views(views: Bytes) -> pb.Views:
    views = tiles.checked_views(views)
    return pb.Views(format=_FORMATS[views.shape[1:]], data=views.tobytes())


def read_views(message: pb.Views) -> Bytes:
    check_format("views.format", message.format)
    shape, data = _SHAPES[message.format], message.data
    if len(data) % math.prod(shape):
        raise InputError(
            f"views.data: {len(data):,} bytes is no whole number of {math.prod(shape):,}-byte views"
        )
    return np.frombuffer(data, np.uint8).reshape(-1, *shape)


def write_observation(seen: Observation, view_format: int) -> environment_pb2.Observation:
    views = seen.views
    if view_format != pb.VIEW_FORMAT_TILES:
        views = tiles.to_pixels(views) if view_format == pb.VIEW_FORMAT_PIXELS else tiles.to_symbolic(views)
    return environment_pb2.Observation(
        views=write_views(views),
        room_counts=seen.counts.tobytes(),
        rewards=seen.rewards.tolist(),
        terminated=seen.terminated.tolist(),
        truncated=seen.truncated.tolist(),
        missions=seen.missions,
        judgements=[
            environment_pb2.Judgement(row=row, **judgement._asdict() | {"rule": RULES.write(judgement.rule)})
            for row, judgement in seen.judgements
        ],
    )


def read_observation(message: environment_pb2.Observation) -> Observation:
    return Observation(
        read_views(message.views).copy(),
        np.frombuffer(message.room_counts, np.uint8).reshape(len(message.rewards), -1).copy(),
        np.array(message.rewards[:], np.float32),
        np.array(message.terminated[:], bool),
        np.array(message.truncated[:], bool),
        tuple(message.missions),
        tuple(
            (
                given.row,
                Judgement(
                    given.success, RULES.read(given.rule, "rule"), given.episode_return, given.playback
                ),
            )
            for given in message.judgements
        ),
    )
