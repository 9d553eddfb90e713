"""Errors as HTTP answers: a status, and `{"error": "what is wrong"}`."""

import re
from collections.abc import Mapping
from typing import cast

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from lcn_sen.errors import (
    AccessError,
    ConflictError,
    ExhaustedError,
    InputError,
    NotFoundError,
    ReadOnlyError,
    ServiceError,
    explain,
)
from lcn_sen.limits import MAX_ERROR

_STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    ExhaustedError: 429,
    ReadOnlyError: 403,
    # A service refused the dashboard's own token, which the caller cannot put right.
    AccessError: 503,
    InputError: 400,
    ServiceError: 503,
}


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message[:MAX_ERROR]}, status, headers)


def answer_failures(app: FastAPI) -> None:
    for kind in (*_STATUSES, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes) or error.errors()[0]["type"] == "json_invalid":
            return failure(400, "body: should be a JSON object, sent as application/json")
        findings = explain(cast(ValidationError, error))
        return failure(400, re.sub(r"(^|; )(?:body|path|query)\.", r"\1", findings))
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return failure(status, str(error))
    return failure(500, "a fault in the dashboard; its log has the details")
