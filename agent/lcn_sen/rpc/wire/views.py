"""Views and observations."""

import math

import numpy as np

from lcn_sen.api.v1 import common_pb2 as pb
from lcn_sen.api.v1 import environment_pb2
from lcn_sen.errors import InputError, checking
from lcn_sen.limits import MAX_NAME, MAX_NAMES
from lcn_sen.observation import tiles
from lcn_sen.observation.names import NO_NAMES, Names
from lcn_sen.observation.tiles import TILE, VIEW, Bytes
from lcn_sen.roles import Observation
from lcn_sen.rpc.wire.records import RULES
from lcn_sen.success import Judgement
from lcn_sen.vocabulary import Action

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


def write_names(names: Names) -> pb.Names:
    return pb.Names(
        types=dict(names.types), colors=dict(names.colors), action_count=names.action_count % len(Action)
    )


def read_names(message: pb.Names) -> Names:
    for field, names in (("types", message.types), ("colors", message.colors)):
        if any(number >= MAX_NAMES or len(name) > MAX_NAME for number, name in names.items()):
            raise InputError(
                f"names.{field}: numbers run to {MAX_NAMES - 1}, and a name has at most {MAX_NAME} characters"
            )
    with checking("names."):
        return Names.of(message.types, message.colors, message.action_count or len(Action))


def write_observation(
    seen: Observation, view_format: int, with_names: bool = False
) -> environment_pb2.Observation:
    views, symbols = seen.views, seen.symbols
    if _SHAPES[pb.ViewFormat.ValueType(view_format)] == (VIEW, VIEW, 3):
        views, symbols = tiles.to_symbolic(views) if symbols is None else symbols, None
    elif view_format == pb.VIEW_FORMAT_PIXELS:
        views = tiles.to_pixels(views)
    says_more = symbols is not None and not np.array_equal(symbols, tiles.to_symbolic(seen.views))
    return environment_pb2.Observation(
        views=write_views(views),
        symbols=symbols.tobytes() if symbols is not None and says_more else b"",
        names=write_names(seen.names) if with_names else None,
        directions=seen.directions,
        room_counts=seen.counts.tobytes(),
        rewards=seen.rewards.tolist(),
        terminated=seen.terminated.tolist(),
        truncated=seen.truncated.tolist(),
        missions=seen.missions,
        judgements=[
            environment_pb2.Judgement(row=row, **judgement._asdict() | {"rule": RULES.write(judgement.rule)})
            for row, judgement in seen.judgements
        ],
        grids=[
            environment_pb2.Grid(row=row, width=len(grid), symbols=grid.tobytes()) for row, grid in seen.grids
        ],
    )


def read_observation(message: environment_pb2.Observation, names: Names = NO_NAMES) -> Observation:
    """`names` are the session's earlier ones."""
    symbols = message.symbols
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
        np.frombuffer(symbols, np.uint8).reshape(-1, VIEW, VIEW, 3).copy() if symbols else None,
        read_names(message.names) if message.HasField("names") else names,
        message.directions,
        [
            (grid.row, np.frombuffer(grid.symbols, np.uint8).reshape(grid.width, -1, 3))
            for grid in message.grids
        ],
    )
