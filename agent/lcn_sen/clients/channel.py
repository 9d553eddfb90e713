"""A gRPC channel that can start afresh under the stubs that were made from it."""

import threading
import time
from collections.abc import Callable
from functools import partial, partialmethod
from typing import Any
from weakref import WeakSet

import grpc

from lcn_sen.errors import InputError

RENEW_SECONDS = 1.0
"""The least time between fresh starts."""


class Channel:
    """Stands for a `grpc.Channel`. `place` names the service in errors."""

    def __init__(self, connect: Callable[[], grpc.Channel], place: str) -> None:
        self._connect, self._place = connect, place
        self._lock, self._is_closed = threading.Lock(), False
        self._streams = WeakSet[grpc.Call]()
        """The open streams. `close` cancels them, since those on replaced channels would outlast it."""
        self._start()

    def renew(self) -> None:
        """Leave a connection that has gone deaf, or that leads to a replica that cannot work. Only a new
        channel also skips gRPC's wait after failed look-ups, which grows to two minutes.

        The old one is not closed, since a stopping server may still be answering calls on it.
        """
        with self._lock:
            if not self._is_closed and time.monotonic() - self._started >= RENEW_SECONDS:
                self._start()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            streams = list(self._streams)
        self._current.close()
        for stream in streams:
            stream.cancel()

    def _start(self) -> None:
        self._current, self._started = self._connect(), time.monotonic()
        self._methods: dict[str, Any] = {}

    def _method(self, kind: str, path: str, **coding: Any) -> Callable[..., Any]:
        def call(way: str, *arguments: Any, **settings: Any) -> Any:
            with self._lock:
                self._check_open()
                if (method := self._methods.get(path)) is None:
                    method = self._methods[path] = getattr(self._current, kind)(path, **coding)
            try:
                answer = getattr(method, way)(*arguments, **settings)
            except ValueError:
                # Another thread may have closed it meanwhile.
                self._check_open()
                raise
            if kind.endswith("stream"):
                with self._lock:
                    self._streams.add(answer)
            return answer

        plain = partial(call, "__call__")
        plain.with_call = partial(call, "with_call")  # type: ignore[attr-defined]
        return plain

    unary_unary = partialmethod(_method, "unary_unary")
    unary_stream = partialmethod(_method, "unary_stream")
    stream_unary = partialmethod(_method, "stream_unary")
    stream_stream = partialmethod(_method, "stream_stream")

    def _check_open(self) -> None:
        if self._is_closed:
            raise InputError(f"{self._place}: the client is closed; make a new one") from None
