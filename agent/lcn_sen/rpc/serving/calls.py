"""Handles one call: access, admission, parsing, the servicer's method, and its status."""

import asyncio
import inspect
import keyword
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache, cached_property, partial
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode

from lcn_sen.errors import InputError, ServiceError
from lcn_sen.limits import MAX_ERROR
from lcn_sen.rpc.addresses import Service
from lcn_sen.rpc.serving.servicer import Servicer
from lcn_sen.rpc.serving.settings import Rights, Settings
from lcn_sen.rpc.serving.telemetry import CALL_SECONDS, CALLS, UNDER_WAY, log
from lcn_sen.rpc.wire.statuses import code_of

POLL_SECONDS = 0.1

_is_async = cache(inspect.iscoroutinefunction)


class _RefusalError(Exception):
    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def rights_in(context: Any, settings: Settings) -> Rights:
    if not settings.token:
        return Rights.WRITE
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
        for kind in self._limits:
            UNDER_WAY.labels(service.name, kind).set_function(lambda kind=kind: self._under_way[kind])  # type: ignore[misc]

    def handler(self) -> grpc.GenericRpcHandler:
        contract = descriptor_pool.Default().FindServiceByName(self._service.contract)
        handlers = {method.name: self._handler(method) for method in contract.methods}
        return grpc.method_handlers_generic_handler(self._service.contract, handlers)

    def _handler(self, method: MethodDescriptor) -> Any:
        repeated = _call_repeated_by(method)
        name = re.sub("(?<=.)([A-Z])", r"_\1", (repeated or method).name).lower()
        name += "_" * keyword.iskeyword(name)
        kind = message_factory.GetMessageClass(method.input_type)
        is_read = method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS
        needed = Rights.READ if is_read else Rights.WRITE
        silence, takes_stream = self._settings.silence_seconds, method.client_streaming and not repeated

        async def answer(servicer: Servicer, data: Any, context: Any) -> bytes:
            work = getattr(servicer, name)
            if takes_stream:
                request: Any = _requests(kind, context, silence, asyncio.get_running_loop())
            else:
                request = _parse(kind, data)
            response: Message = await (work(request) if _is_async(work) else self._in_thread(work, request))
            return response.SerializeToString()

        async def stream(servicer: Servicer, data: bytes, context: Any) -> None:
            batches = getattr(servicer, name)(_parse(kind, data))
            while (batch := await self._in_thread(next, batches, None)) is not None:
                for response in batch:
                    await _send(response, context, silence)
                await asyncio.sleep(0 if batch else POLL_SECONDS)
                if self.is_stopping:
                    raise _RefusalError(StatusCode.UNAVAILABLE, "the service is stopping")

        async def converse(servicer: Servicer, _: Any, context: Any) -> None:
            reply = getattr(servicer, name)()
            while (request := await _next_request(kind, context, silence)) is not None:
                await _send(await self._in_thread(reply, request), context, silence)

        if repeated:
            repeat = partial(self._repeat, self._guarded(answer, repeated.name, "call", needed))
            return grpc.stream_stream_rpc_method_handler(self._guarded(repeat, method.name, "stream", needed))
        if method.server_streaming and takes_stream:
            return grpc.stream_stream_rpc_method_handler(
                self._guarded(converse, method.name, "stream", needed)
            )
        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(self._guarded(stream, method.name, "stream", needed))
        guarded = self._guarded(answer, method.name, "call", needed)
        if takes_stream:
            return grpc.stream_unary_rpc_method_handler(guarded)
        return grpc.unary_unary_rpc_method_handler(guarded)

    async def _repeat(
        self, call: Callable[[bytes, Any], Awaitable[bytes]], _: Servicer, __: Any, context: Any
    ) -> None:
        """Each request is admitted and counted as a call of its own."""
        async with _within(
            self._settings.silence_seconds, "no request came or no answer was read"
        ) as deadline:
            while not self.is_stopping and isinstance(data := await context.read(), bytes):
                await context.write(await call(data, context))
                deadline.reschedule(asyncio.get_running_loop().time() + self._settings.silence_seconds)

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        assert self.servicer
        return ThreadPoolExecutor(self.servicer.threads, "call")

    def _in_thread(self, work: Any, *arguments: Any) -> "asyncio.Future[Any]":
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    def _guarded(
        self, handle: Callable[[Servicer, Any, Any], Awaitable[Any]], method: str, kind: str, needed: Rights
    ) -> Any:
        calls = cache(partial(CALLS.labels, self._service.name, method))
        durations = cache(partial(CALL_SECONDS.labels, self._service.name, method))

        def record(code: StatusCode, seconds: float) -> None:
            calls(code.name).inc()
            if kind == "call":
                durations().observe(seconds)
            log.debug("call", method=method, code=code.name)

        async def guarded(data: Any, context: Any) -> Any:
            began, code = time.perf_counter(), StatusCode.CANCELLED
            self._under_way[kind] += 1
            try:
                answer = await handle(
                    self._admit(kind, needed, rights_in(context, self._settings)), data, context
                )
                code = StatusCode.OK
                return answer
            except _RefusalError as refusal:
                code, cause = refusal.code, str(refusal)
            except (InputError, ServiceError) as error:
                code, cause = code_of(error), str(error)
            except Exception:
                if context.done():
                    return None
                log.exception("call failed", method=method)
                code, cause = StatusCode.INTERNAL, "a fault in the server; its log has the details"
            finally:
                self._under_way[kind] -= 1
                # Deferred, so that the metrics do not delay the answer.
                asyncio.get_running_loop().call_soon(record, code, time.perf_counter() - began)
            # A status travels in a header, which clients cap at 8 KiB once it is percent-encoded.
            short = cause.encode(errors="replace")[: 2 * MAX_ERROR].decode(errors="ignore")
            return await context.abort(code, short)

        return guarded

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


def _call_repeated_by(method: MethodDescriptor) -> MethodDescriptor | None:
    """A stream both ways repeats the plain call of its service that has the same request and response."""
    if method.client_streaming and method.server_streaming:
        for other in method.containing_service.methods:
            is_plain = not (other.client_streaming or other.server_streaming)
            if is_plain and (other.input_type, other.output_type) == (method.input_type, method.output_type):
                return other
    return None


def _parse(kind: type[Message], data: bytes) -> Message:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InputError(f"the request is not a valid {kind.DESCRIPTOR.name}") from None


@asynccontextmanager
async def _within(seconds: float, complaint: str) -> AsyncIterator[asyncio.Timeout]:
    try:
        async with asyncio.timeout(seconds) as deadline:
            yield deadline
    except TimeoutError:
        raise _RefusalError(StatusCode.DEADLINE_EXCEEDED, f"{complaint} for {seconds:g} s") from None


async def _send(response: Message, context: Any, silence: float) -> None:
    """A client that stops reading would otherwise keep its place for ever."""
    async with _within(silence, "no answer was read"):
        await context.write(response.SerializeToString())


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
