"""The client of the environment server."""

import io
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcn_sen.api.v1 import common_pb2, environment_pb2_grpc
from lcn_sen.api.v1 import environment_pb2 as pb
from lcn_sen.clients.connection import Client
from lcn_sen.clients.session_connections import SessionConnection, SessionConnections
from lcn_sen.errors import InputError, ServiceError
from lcn_sen.levels.env_args import EnvArg
from lcn_sen.levels.playback import Playback, Replay, read_playback
from lcn_sen.limits import MAX_SEED, SECONDS_PER_LEVEL
from lcn_sen.observation.tiles import Bytes
from lcn_sen.records import TaskRef
from lcn_sen.roles import Observation
from lcn_sen.rpc import addresses
from lcn_sen.rpc.wire.fields import check_range
from lcn_sen.rpc.wire.records import read_task, write_task_source
from lcn_sen.rpc.wire.views import read_observation

_CLOSE_SECONDS = 1


class TaskSpec(NamedTuple):
    task: TaskRef
    gymnasium_id: str
    max_steps: int
    rooms: int
    width: int
    height: int


class EnvironmentClient(Client):
    """Implements `lcn_sen.roles.Environment`. Wherever it takes a task, a string is a built-in name or a
    level's id. Each session goes to one of the replicas, and keeps to it while its connection lasts.
    """

    service = addresses.ENVIRONMENT

    def __init__(
        self,
        address: str | None = None,
        *,
        timeout: float | None = None,
        patience: float = 1,
        token: str | None = None,
        tls_ca: str | Path | None = None,
    ) -> None:
        super().__init__(address, timeout=timeout, patience=patience, token=token, tls_ca=tls_ca)
        self._connections = SessionConnections(self._connect)

    @cached_property
    def _stub(self) -> environment_pb2_grpc.EnvironmentServiceStub:
        return environment_pb2_grpc.EnvironmentServiceStub(self._channel)

    def close(self) -> None:
        super().close()
        self._connections.close()

    def tasks(self) -> list[TaskSpec]:
        return [_spec(spec) for spec in self._call(self._stub.ListTasks, pb.ListTasksRequest()).specs]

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
        retries, seconds = self._retries(), len(episodes) * SECONDS_PER_LEVEL
        # Each try has another connection, since another replica may be ready, or have room.
        while True:
            connection = self._connections.take()
            try:
                opened = self._on(connection, patience=0)._call(connection.stub.Open, request, seconds)
                return RemoteEpisodes(self._on(connection, self._patience), connection, opened)
            except ServiceError as error:
                retries(error)

    def replay(self, task: TaskRef | str, seed: int, episode: int, actions: str) -> Replay:
        """Play actions, such as a stored trajectory's, and return what to draw."""
        return self.review(task, seed, episode, actions).replay

    def review(self, task: TaskRef | str, seed: int, episode: int, actions: str) -> Playback:
        """As `replay`, with the episode's goal and step limit."""
        check_range("seed", seed, 0, MAX_SEED)
        check_range("episode", episode, 0, MAX_SEED)
        request = pb.ReplayRequest(task=write_task_source(task), seed=seed, episode=episode, actions=actions)
        return read_playback(self._call(self._stub.Replay, request))

    def _on(self, connection: SessionConnection, patience: float) -> Self:
        """Return a copy of this client that calls through `connection`, and renews it after a failure."""
        other = self.waiting(patience, self._called_off)
        other._channel = connection.channel
        return other


class RemoteEpisodes:
    """Implements `lcn_sen.roles.Episodes`."""

    def __init__(
        self, client: EnvironmentClient, connection: SessionConnection, opened: pb.OpenResponse
    ) -> None:
        self._client, self._connection = client, connection
        self._session_id, self._steps, self._is_closed = opened.session_id, 0, False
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
        method = self._connection.stub.Step if restarts else self._connection.step
        response = self._client._call(method, request, len(request.restarts) * SECONDS_PER_LEVEL)
        self._seen = read_observation(response.observation, self._seen.names)
        self._steps += 1
        return self._seen

    def restart(self, restarts: Mapping[int, int]) -> None:
        """Begin the numbered episodes in the given rows. The other rows take no step."""
        self.step(np.zeros(0, np.int64), restarts)

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        request = pb.RenderRequest(session_id=self._session_id, row=row, tile_size=tile_size)
        response = self._client._call(self._connection.stub.Render, request)
        return np.array(Image.open(io.BytesIO(response.png)))

    def close(self) -> None:
        if self._is_closed:
            return
        # If the server cannot be told, the session expires.
        with suppress(ServiceError):
            request = pb.CloseRequest(session_id=self._session_id)
            self._client._call_once(self._connection.stub.Close, request, _CLOSE_SECONDS)
            self._is_closed = True
            self._client._connections.give_back(self._connection)


def _spec(message: pb.TaskSpec) -> TaskSpec:
    return TaskSpec(read_task(message.task), *(getattr(message, name) for name in TaskSpec._fields[1:]))
