"""The way of one call: access, admission, parsing, the servicer's method, and its status."""

import asyncio
import inspect
import re
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode

from lcn_sen.directory import Service
from lcn_sen.errors import InputError, ServiceError
from lcn_sen.limits import MAX_ERROR
from lcn_sen.serving.servicer import Servicer
from lcn_sen.serving.settings import Rights, Settings
from lcn_sen.serving.telemetry import CALL_SECONDS, CALLS, UNDER_WAY, log
from lcn_sen.wire.statuses import code_of

THREADS = 8
POLL_SECONDS = 0.1


class _RefusalError(Exception):
    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def rights_in(context: Any, settings: Settings) -> Rights:
    scheme, _, token = dict(context.invocation_metadata()).get("authorization", "").partition(" ")
    return settings.rights_of(token.strip() if scheme.lower() == "bearer" else "")


class Calls:
    """Lives in the event loop. Until `servicer` is set, every call is UNAVAILABLE."""

    def __init__(self, service: Service, settings: Settings) -> None:
        self.servicer: Servicer | None = None
        self.absence = "the service is starting"
        self.is_stopping = False
        self._service, self._settings = service, settings
        self._limits = {"call": settings.max_calls, "stream": settings.max_streams}
        self._under_way = dict.fromkeys(self._limits, 0)
        self._threads = ThreadPoolExecutor(THREADS, "call")
        for kind in self._limits:
            UNDER_WAY.labels(service.name, kind).set_function(lambda kind=kind: self._under_way[kind])  # type: ignore[misc]

    def handler(self) -> grpc.GenericRpcHandler:
        contract = descriptor_pool.Default().FindServiceByName(self._service.contract)
        handlers = {method.name: self._handler(method) for method in contract.methods}
        return grpc.method_handlers_generic_handler(self._service.contract, handlers)

    def _handler(self, method: MethodDescriptor) -> Any:
        name = re.sub("(?<=.)([A-Z])", r"_\1", method.name).lower()
        name += "_" * (name == "import")
        kind = message_factory.GetMessageClass(method.input_type)
        is_read = method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS
        needed = Rights.READ if is_read else Rights.WRITE
        silence = self._settings.silence_seconds

        async def answer(data: Any, context: Any) -> bytes:
            async with self._admitted(method.name, "call", needed, context) as servicer:
                work = getattr(servicer, name)
                if method.client_streaming:
                    request: Any = _requests(kind, context, silence, asyncio.get_running_loop())
                else:
                    request = _parse(kind, data)
                is_async = inspect.iscoroutinefunction(work)
                response: Message = await (work(request) if is_async else self._in_thread(work, request))
                return response.SerializeToString()

        async def stream(data: bytes, context: Any) -> None:
            async with self._admitted(method.name, "stream", needed, context) as servicer:
                batches = getattr(servicer, name)(_parse(kind, data))
                while (batch := await self._in_thread(next, batches, None)) is not None:
                    for response in batch:
                        await context.write(response.SerializeToString())
                    await asyncio.sleep(0 if batch else POLL_SECONDS)
                    if self.is_stopping:
                        raise _RefusalError(StatusCode.UNAVAILABLE, "the service is stopping")

        async def converse(_: Any, context: Any) -> None:
            async with self._admitted(method.name, "stream", needed, context) as servicer:
                reply = getattr(servicer, name)()
                while (request := await _next_request(kind, context, silence)) is not None:
                    response = await self._in_thread(reply, request)
                    # A client that sends but never reads would otherwise keep its place for ever.
                    async with _within(silence, "no answer was read"):
                        await context.write(response.SerializeToString())

        if method.server_streaming and method.client_streaming:
            return grpc.stream_stream_rpc_method_handler(converse)
        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(stream)
        if method.client_streaming:
            return grpc.stream_unary_rpc_method_handler(answer)
        return grpc.unary_unary_rpc_method_handler(answer)

    def _in_thread(self, work: Any, *arguments: Any) -> "asyncio.Future[Any]":
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    @asynccontextmanager
    async def _admitted(
        self, method: str, kind: str, needed: Rights, context: Any
    ) -> AsyncIterator[Servicer]:
        began, code, cause = time.perf_counter(), StatusCode.CANCELLED, ""
        self._under_way[kind] += 1
        try:
            yield self._admit(kind, needed, rights_in(context, self._settings))
            code = StatusCode.OK
        except _RefusalError as refusal:
            code, cause = refusal.code, str(refusal)
        except (InputError, ServiceError) as error:
            code, cause = code_of(error), str(error)
        except Exception:
            if context.done():
                return
            log.exception("call failed", method=method)
            code, cause = StatusCode.INTERNAL, "a fault in the server; its log has the details"
        finally:
            self._under_way[kind] -= 1
            CALLS.labels(self._service.name, method, code.name).inc()
            if kind == "call":
                CALL_SECONDS.labels(self._service.name, method).observe(time.perf_counter() - began)
            log.debug("call", method=method, code=code.name)
        if code is not StatusCode.OK:
            # A status travels in a header, which clients cap at 8 KiB once it is percent-encoded.
            await context.abort(code, cause.encode(errors="replace")[: 2 * MAX_ERROR].decode(errors="ignore"))

    def _admit(self, kind: str, needed: Rights, rights: Rights) -> Servicer:
        if rights is Rights.NONE:
            raise _RefusalError(
                StatusCode.UNAUTHENTICATED, "the token is missing or wrong; set LCN_SEN_TOKEN"
            )
        if rights < needed:
            raise _RefusalError(StatusCode.PERMISSION_DENIED, "the token is read-only")
        if self.servicer is None:
            raise _RefusalError(StatusCode.UNAVAILABLE, self.absence)
        if self._under_way[kind] > self._limits[kind]:
            message = f"{self._limits[kind]} {kind}s are under way already; try again later"
            raise _RefusalError(StatusCode.RESOURCE_EXHAUSTED, message)
        return self.servicer


def _parse(kind: type[Message], data: bytes) -> Message:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InputError(f"the request is not a valid {kind.DESCRIPTOR.name}") from None


@asynccontextmanager
async def _within(seconds: float, complaint: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise _RefusalError(StatusCode.DEADLINE_EXCEEDED, f"{complaint} for {seconds:g} s") from None


async def _next_request(kind: type[Message], context: Any, silence: float) -> Message | None:
    async with _within(silence, "no request"):
        data = await context.read()
    return _parse(kind, data) if isinstance(data, bytes) else None


def _requests(
    kind: type[Message], context: Any, silence: float, loop: asyncio.AbstractEventLoop
) -> Iterator[Message]:
    def read() -> Message | None:
        # The timeout matters only if the loop has stopped meanwhile.
        return asyncio.run_coroutine_threadsafe(_next_request(kind, context, silence), loop).result(
            silence + 5
        )

    return iter(read, None)
