"""The dashboard's logs and metrics, in the same form as the gRPC services'."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lcn_sen.rpc.serving.telemetry import CALL_SECONDS, CALLS, UNDER_WAY, log

NAME = "dashboard"
_CODES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "FAILED_PRECONDITION",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
}
"""gRPC's names for HTTP statuses, so that one alert rule serves all services."""


class StructuredHandler(logging.Handler):
    """Passes uvicorn's and asyncio's records on to the JSON log."""

    def emit(self, record: logging.LogRecord) -> None:
        log.log(record.levelno, record.getMessage().strip(), exc_info=record.exc_info)


class Measured:
    """Counts and times each request under its route's name. Paths and headers are never recorded."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.perf_counter(), 500

        async def recording_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with UNDER_WAY.labels(NAME, "call").track_inprogress():
                await self._app(scope, receive, recording_status)
        finally:
            method = getattr(scope.get("route"), "name", "other")
            code = "OK" if status < 400 else _CODES.get(status, "INVALID_ARGUMENT")
            CALLS.labels(NAME, method, code).inc()
            CALL_SECONDS.labels(NAME, method).observe(time.perf_counter() - began)
            log.debug("call", method=method, code=code)
