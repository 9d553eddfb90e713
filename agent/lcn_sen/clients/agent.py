"""The agent behind an orchestrator's Play stream."""

import threading
from collections.abc import Mapping
from queue import SimpleQueue
from typing import Any, Self

import grpc
import numpy as np

from lcn_sen.api.v1 import orchestrator_pb2 as pb
from lcn_sen.api.v1 import orchestrator_pb2_grpc
from lcn_sen.clients.connection import Client
from lcn_sen.errors import InputError, ServiceError, UnavailableError
from lcn_sen.limits import MAX_SEED
from lcn_sen.tiles import VIEW


class RemoteAgent:
    """Is used like `lcn_sen.Agent`, by one thread. After a service's error, `act` begins a new episode."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._stream: _Stream | None = None
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(self, seed: int = 0) -> None:
        if not 0 <= seed <= MAX_SEED:
            raise InputError(f"seed: must be from 0 to {MAX_SEED}")
        self._seed, self._is_new, self._latest = seed, True, pb.PlayResponse()

    def act(self, observation: Mapping[str, Any]) -> int:
        request = _request(observation)
        request.new_episode, request.seed = self._is_new, self._seed
        retries = self._client._retries()
        while True:
            try:
                self._stream = self._stream or _Stream(self._client)
                self._latest, self._is_new = self._stream.ask(request), False
                return self._latest.action
            except (InputError, ServiceError) as error:
                self.close()
                # Only an episode's first step can move to another stream.
                if not request.new_episode:
                    raise
                retries(error)

    @property
    def sentence(self) -> str:
        """The subgoal that the last action served."""
        return self._latest.sentence

    @property
    def finished(self) -> bool:
        """Whether the observations so far show the whole mission done."""
        return self._latest.finished

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream, self._is_new = None, True


class _Stream:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._requests: SimpleQueue[pb.PlayRequest | None] = SimpleQueue()
        stub = orchestrator_pb2_grpc.OrchestratorServiceStub(client._channel)
        self._call = stub.Play(iter(self._requests.get, None), metadata=client._metadata)

    def ask(self, request: pb.PlayRequest) -> pb.PlayResponse:
        client = self._client
        # gRPC's deadline would be for the whole stream.
        alarm = threading.Timer(client._timeout, self._call.cancel)
        alarm.start()
        self._requests.put(request)
        try:
            return next(self._call)
        except grpc.RpcError as failure:
            place = f"{client.service.name} service at {client.address}"
            if self._call.cancelled():  # type: ignore[attr-defined]
                raise UnavailableError(f"{place}: no answer within {client._timeout:g} s") from None
            if failure.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                raise UnavailableError(f"{place}: {failure.details()}") from None
            raise client._error(failure, client._timeout) from None
        except BaseException:
            # Otherwise, after Ctrl-C, the next request would get this one's answer.
            self.close()
            raise
        finally:
            alarm.cancel()

    def close(self) -> None:
        self._requests.put(None)
        self._call.cancel()


def _request(observation: Mapping[str, Any]) -> pb.PlayRequest:
    if not isinstance(observation, Mapping) or "image" not in observation:
        raise InputError("observation: must be the dict that a level returns, with its `image`")
    image, mission = np.asarray(observation["image"]), observation.get("mission", "")
    if image.shape != (VIEW, VIEW, 3) or image.dtype.kind not in "iu" or np.any(image != image.astype("B")):
        raise InputError(f"image: must be minigrid's own 7x7x3 bytes, not {image.shape} of {image.dtype}")
    if not isinstance(mission, str):
        raise InputError(f"mission: must be text, not {type(mission).__name__}")
    return pb.PlayRequest(
        image=image.astype("B").tobytes(), mission=mission.encode(errors="replace").decode()
    )
