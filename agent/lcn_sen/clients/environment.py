"""The client of the environment server."""

import io
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcn_sen.api.v1 import common_pb2, environment_pb2_grpc
from lcn_sen.api.v1 import environment_pb2 as pb
from lcn_sen.clients.connection import Client
from lcn_sen.clients.streams import Streams
from lcn_sen.env_args import EnvArg
from lcn_sen.errors import InputError, ServiceError
from lcn_sen.limits import MAX_SEED
from lcn_sen.records import TaskRef
from lcn_sen.roles import Observation
from lcn_sen.rpc import addresses
from lcn_sen.rpc.wire.fields import check_range
from lcn_sen.rpc.wire.records import read_task, write_task_source
from lcn_sen.rpc.wire.views import read_observation
from lcn_sen.tiles import VIEW, Bytes

_CLOSE_SECONDS = 1
_SECONDS_PER_LEVEL = 0.05
"""What minigrid may take to generate one."""


class TaskSpec(NamedTuple):
    task: TaskRef
    gymnasium_id: str
    max_steps: int
    rooms: int
    width: int
    height: int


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


class EnvironmentClient(Client):
    """Implements `lcn_sen.roles.Environment`. Wherever it takes a task, a string is a built-in name or a
    level's id.
    """

    service = addresses.ENVIRONMENT
    # A session lives in one server.
    _balancing = "pick_first"

    @cached_property
    def _stub(self) -> environment_pb2_grpc.EnvironmentServiceStub:
        return environment_pb2_grpc.EnvironmentServiceStub(self._channel)

    @cached_property
    def _step(self) -> Streams[pb.StepRequest, pb.StepResponse]:
        return self._streams.setdefault("Step", Streams(self._stub.Step, self._stub.StepStream))

    def tasks(self) -> list[TaskSpec]:
        return [_spec(each) for each in self._call(self._stub.ListTasks, pb.ListTasksRequest()).specs]

    def level_ids(self) -> list[str]:
        return self._call(self._stub.ListTasks, pb.ListTasksRequest()).level_ids[:]

    def task(
        self,
        task: TaskRef | str | common_pb2.TaskSource,
        *,
        missions: bool | None = None,
        env_args: Mapping[str, EnvArg] | None = None,
    ) -> TaskSpec:
        """`missions` and `env_args` go with a level's id. The answer's `task` then holds them."""
        source = (
            task if isinstance(task, common_pb2.TaskSource) else write_task_source(task, missions, env_args)
        )
        return _spec(self._call(self._stub.GetTask, pb.GetTaskRequest(task=source)).spec)

    def open(self, task: TaskRef | str, seed: int, episodes: range) -> "RemoteEpisodes":
        if not (episodes and episodes.start >= 1 and episodes.step == 1):
            raise InputError("episodes: must be one or more consecutive numbers, from 1 up")
        check_range("episodes", episodes[-1], 1, MAX_SEED)
        check_range("seed", seed, 0, MAX_SEED)
        request = pb.OpenRequest(
            task=write_task_source(task),
            seed=seed,
            first_episode=episodes.start,
            rows=len(episodes),
            view_format=common_pb2.VIEW_FORMAT_TILES,
            session_id=secrets.token_hex(16),
        )
        return RemoteEpisodes(self, self._call(self._stub.Open, request, len(episodes) * _SECONDS_PER_LEVEL))

    def replay(self, task: TaskRef | str, seed: int, episode: int, actions: str) -> Replay:
        """Play actions, such as a stored trajectory's, and return what to draw."""
        check_range("seed", seed, 0, MAX_SEED)
        check_range("episode", episode, 0, MAX_SEED)
        request = pb.ReplayRequest(task=write_task_source(task), seed=seed, episode=episode, actions=actions)
        response = self._call(self._stub.Replay, request)
        frames = [
            Frame(each.x, each.y, each.heading, _array(each.view, VIEW), dict(each.changes))
            for each in response.frames
        ]
        return Replay(_array(response.cells, response.height), frames)


class RemoteEpisodes:
    """Implements `lcn_sen.roles.Episodes`."""

    def __init__(self, client: EnvironmentClient, opened: pb.OpenResponse) -> None:
        self._client, self._session_id, self._steps = client, opened.session_id, 0
        self._seen = read_observation(opened.observation)

    def observe(self) -> Observation:
        return self._seen

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        try:
            request = pb.StepRequest(
                session_id=self._session_id,
                sequence=self._steps + 1,
                actions=np.asarray(actions).tolist(),
                restarts=restarts,
            )
        except (TypeError, ValueError):
            raise InputError("actions: expected one integer from 0 to 6 for each row") from None
        # A stream's deadline has no room for generating levels.
        method = self._client._stub.Step if restarts else self._client._step
        response = self._client._call(method, request, len(request.restarts) * _SECONDS_PER_LEVEL)
        self._seen = read_observation(response.observation)
        self._steps += 1
        return self._seen

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        request = pb.RenderRequest(session_id=self._session_id, row=row, tile_size=tile_size)
        return np.array(Image.open(io.BytesIO(self._client._call(self._client._stub.Render, request).png)))

    def close(self) -> None:
        # If the server cannot be told, the session expires.
        with suppress(ServiceError):
            request = pb.CloseRequest(session_id=self._session_id)
            self._client._call_once(self._client._stub.Close, request, _CLOSE_SECONDS)


def _spec(message: pb.TaskSpec) -> TaskSpec:
    return TaskSpec(read_task(message.task), *(getattr(message, name) for name in TaskSpec._fields[1:]))


def _array(data: bytes, height: int) -> Bytes:
    return np.frombuffer(data, np.uint8).reshape(-1, height)
