"""Sends calls that follow closely on one another down a stream, where each costs about half as much."""

import queue
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, TypeAlias, TypeVar

import grpc

Request = TypeVar("Request")
Response = TypeVar("Response")
Metadata: TypeAlias = tuple[tuple[str, str], ...]

CLOSE_SECONDS = 0.25
"""A call is streamed if the one before it ended less than this long ago."""
LIFE_SECONDS = 1.0
"""A stream takes calls for this long, or for a tenth of their timeout.

So its deadline can stand for theirs, and the load moves over the replicas.
"""


class _Stream(Generic[Request, Response]):
    def __init__(
        self, method: "grpc.StreamStreamMultiCallable[Request, Response]", timeout: float, metadata: Metadata
    ) -> None:
        self.retires = time.monotonic() + min(LIFE_SECONDS, timeout / 10)
        self.requests = queue.SimpleQueue[Request | None]()
        self.responses = method(self._sent(), timeout=timeout, metadata=metadata)
        # gRPC cancels a call that nothing refers to, and this one is to end in good order.
        self.responses.add_callback(lambda: self.requests.put(None))

    def _sent(self) -> Iterator[Request]:
        with suppress(queue.Empty):
            while request := self.requests.get(
                timeout=max(0, self.retires - time.monotonic()) + CLOSE_SECONDS
            ):
                yield request


class Streams(Generic[Request, Response]):
    """Stands for `plain`, whose calls must be safe to repeat. Each calling thread has its own stream."""

    def __init__(
        self,
        plain: "grpc.UnaryUnaryMultiCallable[Request, Response]",
        streaming: "grpc.StreamStreamMultiCallable[Request, Response]",
    ) -> None:
        self._plain, self._streaming, self._idle = plain, streaming, list[_Stream[Request, Response]]()
        self._not_before = self._not_after = 0.0

    def __call__(self, request: Request, *, timeout: float, metadata: Metadata) -> Response:
        now, response = time.monotonic(), None
        if self._not_before < now < self._not_after:
            response = self._ask(self._unretired(now) or _Stream(self._streaming, timeout, metadata), request)
        if response is None:
            response = self._plain(request, timeout=timeout, metadata=metadata)
        self._not_after = time.monotonic() + CLOSE_SECONDS
        return response

    def _ask(self, stream: _Stream[Request, Response], request: Request) -> Response | None:
        """Return None if the stream fails. The caller then makes a plain call, which reports any error."""
        stream.requests.put(request)
        try:
            response = next(stream.responses, None)
        except grpc.RpcError as failure:
            self._not_before = time.monotonic() + LIFE_SECONDS
            if failure.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                raise
            return None
        if response is not None:
            self._idle.append(stream)
        return response

    def _unretired(self, now: float) -> _Stream[Request, Response] | None:
        with suppress(IndexError):
            while (stream := self._idle.pop()).retires < now:
                stream.requests.put(None)
            return stream
        return None
