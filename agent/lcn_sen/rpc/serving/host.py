"""A server's life: bind, become ready, keep its health current, and stop."""

import asyncio
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from lcn_sen.errors import InputError, ServiceError
from lcn_sen.limits import MAX_ERROR
from lcn_sen.rpc import addresses
from lcn_sen.rpc.addresses import CAUSE_KEY, LIVENESS, RIGHTS_KEY, Service
from lcn_sen.rpc.credentials import read_pem
from lcn_sen.rpc.serving.calls import Calls, rights_in
from lcn_sen.rpc.serving.servicer import Servicer
from lcn_sen.rpc.serving.settings import Rights, Settings, check_port_is_free
from lcn_sen.rpc.serving.telemetry import READY, log, start_metrics

GRACE_SECONDS = 5
TEND_SECONDS = 1
_OPTIONS = {
    # Otherwise a second server binds the same port in silence.
    "grpc.so_reuseport": 0,
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 5000,
}
_REPLICATED = {"grpc.max_connection_age_ms": 60_000}
"""Clients look up the replicas again only when a connection ends, so this lets them find new ones."""


def serve(service: Service, build: Callable[[], Servicer], settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT. `build` is tried again for as long as it raises `ServiceError`."""
    import_module(f"lcn_sen.api.v1.{service.name}_pb2")
    check_port_is_free(settings.host, settings.port, f"the {service.name} service")
    start_metrics(service.name, settings)
    asyncio.run(_Host(service, build, settings).run())


@contextmanager
def stopping_on_signals(
    stop: Callable[[], object], install: Callable[[int, Any], object] = signal.signal
) -> Iterator[None]:
    """From now on, SIGTERM and Ctrl-C call `stop`. If Ctrl-C came first, exit with 130 after the block."""
    received: list[int] = []

    def on_signal(number: int, *_: object) -> None:
        received.append(number)
        stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        install(number, partial(on_signal, number))
    yield
    if received[:1] == [signal.SIGINT]:
        raise SystemExit(130)


def when_input_closes(act: Callable[[], object]) -> None:
    def wait() -> None:
        # Unbuffered, since a daemon thread that holds the buffer's lock aborts the interpreter's exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
            pipe.read()
        act()

    threading.Thread(target=wait, daemon=True).start()


class _Host:
    def __init__(self, service: Service, build: Callable[[], Servicer], settings: Settings) -> None:
        self._service, self._build, self._settings = service, build, settings
        self._calls = Calls(service, settings)
        self._trouble: str | None = None

    async def run(self) -> None:
        self._stopping = asyncio.Event()
        with stopping_on_signals(self._stopping.set, asyncio.get_running_loop().add_signal_handler):
            await self._serve()

    async def _serve(self) -> None:
        if self._settings.supervised:
            when_input_closes(lambda: signal.raise_signal(signal.SIGTERM))
        self._health = _Health(self._settings, lambda: self._trouble or "")
        await self._health.set(LIVENESS, HealthCheckResponse.SERVING)
        await self._report(self._calls.absence)
        server = self._bind()
        await server.start()
        log.info("listening", address=self._settings.address, tls=bool(self._settings.tls_cert))
        tending = asyncio.create_task(self._tend())
        tending.add_done_callback(lambda _: self._stopping.set())
        await self._stopping.wait()

        log.info("stopping")
        self._calls.is_stopping = True
        await self._health.enter_graceful_shutdown()
        await server.stop(GRACE_SECONDS)
        try:
            await tending
        finally:
            if self._calls.servicer:
                await asyncio.to_thread(self._calls.servicer.stop)
        log.info("stopped")

    def _bind(self) -> grpc.aio.Server:
        service, settings = self._service, self._settings
        options = _OPTIONS | {"grpc.max_receive_message_length": service.max_message_bytes}
        if service in (addresses.LCN, addresses.SEN):
            options |= _REPLICATED
        server = grpc.aio.server(handlers=[self._calls.handler()], options=list(options.items()))
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(_Reflection(service, settings), server)
        try:
            if settings.tls_cert and settings.tls_key:
                pair = read_pem(settings.tls_key), read_pem(settings.tls_cert)
                server.add_secure_port(settings.address, grpc.ssl_server_credentials([pair]))
            else:
                server.add_insecure_port(settings.address)
        except RuntimeError:
            raise InputError(f"the {service.name} service cannot listen on {settings.address}") from None
        return server

    async def _tend(self) -> None:
        while not self._stopping.is_set():
            try:
                if self._calls.servicer is None:
                    self._calls.servicer = await asyncio.to_thread(self._build)
                await asyncio.to_thread(self._calls.servicer.tend)
                await self._report("")
            except (InputError, ServiceError) as error:
                if isinstance(error, InputError) and self._calls.servicer is None:
                    raise
                self._calls.absence = str(error)
                await self._report(str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), TEND_SECONDS)

    async def _report(self, trouble: str) -> None:
        if trouble == self._trouble:
            return
        if not trouble:
            log.info("ready")
        elif self._trouble is not None:
            log.warning("not ready", cause=trouble)
        self._trouble = trouble
        READY.labels(self._service.name).set(not trouble)
        for name in ("", self._service.contract):
            await self._health.set(
                name, HealthCheckResponse.NOT_SERVING if trouble else HealthCheckResponse.SERVING
            )


class _Health(health.aio.HealthServicer):
    def __init__(self, settings: Settings, trouble: Callable[[], str]) -> None:
        super().__init__()
        self._settings, self._trouble = settings, trouble

    async def Check(self, request: Any, context: Any) -> Any:  # noqa: N802
        rights = rights_in(context, self._settings)
        # The cause names hosts and paths, which are not for strangers.
        cause = "" if rights is Rights.NONE else self._trouble()
        context.set_trailing_metadata(
            [(CAUSE_KEY, cause.encode(errors="replace")[:MAX_ERROR]), (RIGHTS_KEY, rights.name.lower())]
        )
        return await super().Check(request, context)


class _Reflection(reflection.aio.ReflectionServicer):
    def __init__(self, service: Service, settings: Settings) -> None:
        super().__init__([service.contract, health.SERVICE_NAME, reflection.SERVICE_NAME])
        self._settings = settings

    async def ServerReflectionInfo(self, requests: Any, context: Any) -> Any:  # noqa: N802
        if rights_in(context, self._settings) is Rights.NONE:
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is missing or wrong")
        async for response in super().ServerReflectionInfo(requests, context):  # type: ignore[attr-defined]
            yield response
