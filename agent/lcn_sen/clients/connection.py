"""What all clients share: the channel, deadlines, retries, credentials and errors."""

import copy
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from lcn_sen.clients.channel import Channel
from lcn_sen.clients.streams import Streams
from lcn_sen.errors import ExhaustedError, InputError, ServiceError, UnavailableError
from lcn_sen.limits import MAX_STORE_MESSAGE_BYTES
from lcn_sen.rpc.addresses import CAUSE_KEY, RIGHTS_KEY, Service, check_target
from lcn_sen.rpc.credentials import checked_token, read_pem
from lcn_sen.rpc.wire.statuses import error_for

Request = TypeVar("Request")
Response = TypeVar("Response")

STREAM_SECONDS = 60
"""A stream's deadline. It is then opened again where it left off."""
_CAUSE_SECONDS = 1
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
_NO_CONNECTION = ("failed to connect to all", "connections to all backends failing")
_OPTIONS = {
    "grpc.max_receive_message_length": MAX_STORE_MESSAGE_BYTES,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.ping_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    "grpc.enable_http_proxy": 0,
    # A shared connection would pass its backoff on to a new client of a server that is up again.
    "grpc.use_local_subchannel_pool": 1,
}


class CalledOffError(Exception):
    """The client's `called_off` event was set."""


class Readiness(NamedTuple):
    is_ready: bool
    cause: str
    """Why the service is not ready. Only the holder of a token is told."""
    rights: str
    """What the client's token admits: "none", "read" or "write"."""


class Client:
    """A connection to one service. Threads may share it.

    `address` is HOST:PORT or a gRPC target. Calls spread over all the replicas that it stands for, as in
    "ipv4:10.0.0.1:50052,10.0.0.2:50052". Each try may take `timeout` seconds, and an absent or overloaded
    service is tried again for `patience` seconds. `token` defaults to $LCN_SEN_TOKEN. `tls_ca`, which
    defaults to $LCN_SEN_TLS_CA, turns TLS on: it is the PEM file of the authority to trust.
    """

    service: ClassVar[Service]
    _default_timeout: float = 10

    def __init__(
        self,
        address: str | None = None,
        *,
        timeout: float | None = None,
        patience: float = 1,
        token: str | None = None,
        tls_ca: str | Path | None = None,
    ) -> None:
        self.address = f"localhost:{self.service.port}" if address is None else address
        check_target(self.address, self.service.name)
        self._place = f"{self.service.name} service at {self.address}"
        self._timeout, self._patience = self._default_timeout if timeout is None else timeout, patience
        self._called_off = threading.Event()
        self._streams: dict[str, Streams[Any, Any]] = {}
        """Shared with the clients that are made from this one."""
        token = checked_token(os.environ.get("LCN_SEN_TOKEN") if token is None else token)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        authority = tls_ca or os.environ.get("LCN_SEN_TLS_CA")
        trust = grpc.ssl_channel_credentials(read_pem(Path(authority))) if authority else None
        self._connect = partial(_channel_to, self.address, trust, self._place)
        self._channel: Any = self._connect({"round_robin": {}})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def is_ready(self) -> bool:
        """Whether the service says that it can work. If it does not answer, this raises `ServiceError`."""
        return self.readiness().is_ready

    def readiness(self) -> Readiness:
        """Like `is_ready`, with the reason."""
        retries = self._retries()
        while True:
            try:
                return self._check_health(self._timeout)
            except (InputError, ServiceError) as error:
                retries(error)

    def waiting(self, patience: float, called_off: threading.Event | None = None) -> Self:
        """A client on this connection with another patience, which gives up once `called_off` is set."""
        other = copy.copy(self)
        other._patience, other._called_off = patience, called_off or threading.Event()
        return other

    def _call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[Request, Response] | Streams[Request, Response]",
        request: Request,
        extra_seconds: float = 0,
    ) -> Response:
        retries, timeout = self._retries(), self._timeout + extra_seconds
        while True:
            if self._called_off.is_set():
                raise CalledOffError
            try:
                return method(request, timeout=timeout, metadata=self._metadata)
            except grpc.RpcError as failure:
                is_late = failure.code() is grpc.StatusCode.DEADLINE_EXCEEDED
                try:
                    retries(self._error(failure, timeout))
                except UnavailableError as error:
                    raise (self._with_cause(error) if is_late else error) from None

    def _with_cause(self, error: UnavailableError) -> UnavailableError:
        """Add the service's own explanation to a timeout, since it may be waiting for another service."""
        with suppress(InputError, ServiceError):
            if cause := self._check_health(min(self._timeout, _CAUSE_SECONDS)).cause:
                return UnavailableError(f"{error}; it is not ready: {cause}")
        return error

    def _check_health(self, timeout: float) -> Readiness:
        if self._called_off.is_set():
            raise CalledOffError
        check = health_pb2_grpc.HealthStub(self._channel).Check  # type: ignore[attr-defined]
        request = health_pb2.HealthCheckRequest(service=self.service.contract)
        answer, call = self._call_once(check.with_call, request, timeout)
        trailers = dict(call.trailing_metadata())
        return Readiness(
            answer.status == health_pb2.HealthCheckResponse.SERVING,
            trailers.get(CAUSE_KEY, b"").decode(errors="ignore"),
            trailers.get(RIGHTS_KEY, "write"),
        )

    def _call_once(self, method: Callable[..., Response], request: Any, timeout: float) -> Response:
        try:
            return method(request, timeout=timeout, metadata=self._metadata)
        except grpc.RpcError as failure:
            raise self._error(failure, timeout) from None

    def _stream(
        self, method: "grpc.UnaryStreamMultiCallable[Request, Response]", request: Request
    ) -> Iterator[Response]:
        """After a break `request` is sent again, as it then stands."""
        retries = self._retries()
        while True:
            call = method(request, timeout=STREAM_SECONDS, metadata=self._metadata)
            has_answered = False
            try:
                for response in call:
                    has_answered = True
                    yield response
                return
            except grpc.RpcError as failure:
                if has_answered:
                    retries = self._retries()
                if not (has_answered and failure.code() is grpc.StatusCode.DEADLINE_EXCEEDED):
                    retries(self._error(failure, STREAM_SECONDS))
            finally:
                call.cancel()

    def _retries(self) -> Callable[[InputError | ServiceError], None]:
        """A function that waits before the next try, or raises the error if there is to be none."""
        give_up, pause = time.monotonic() + self._patience, _FIRST_PAUSE

        def wait(error: InputError | ServiceError) -> None:
            nonlocal pause
            if not isinstance(error, UnavailableError | ExhaustedError) or time.monotonic() >= give_up:
                raise error from None
            self._called_off.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

        return wait

    def _error(self, failure: grpc.RpcError, timeout: float) -> InputError | ServiceError:
        code, cause = failure.code(), failure.details() or ""
        if code is grpc.StatusCode.UNIMPLEMENTED:
            return ServiceError(
                f"{self._place}: another service, or another release, answers at this address"
            )
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            cause = f"no answer within {timeout:g} s"
        elif cause.startswith(_NO_CONNECTION):
            cause = f"cannot connect ({cause.rpartition(': ')[2]})"
        error = error_for(code, f"{self._place}: {cause}")
        if isinstance(error, UnavailableError):
            self._channel.renew()
        return error


def _channel_to(address: str, trust: grpc.ChannelCredentials | None, place: str, policy: object) -> Channel:
    options = [*_OPTIONS.items(), ("grpc.service_config", json.dumps({"loadBalancingConfig": [policy]}))]
    if trust:
        return Channel(partial(grpc.secure_channel, address, trust, options), place)
    return Channel(partial(grpc.insecure_channel, address, options), place)
