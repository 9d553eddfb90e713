"""Errors as gRPC status codes, and back."""

from grpc import StatusCode

from lcn_sen.errors import (
    AccessError,
    ConflictError,
    ExhaustedError,
    InputError,
    NotFoundError,
    ReadOnlyError,
    ServiceError,
    UnavailableError,
)

_ERRORS: dict[StatusCode, type[InputError | ServiceError]] = {
    StatusCode.INVALID_ARGUMENT: InputError,
    StatusCode.NOT_FOUND: NotFoundError,
    StatusCode.FAILED_PRECONDITION: ConflictError,
    StatusCode.UNAUTHENTICATED: AccessError,
    StatusCode.PERMISSION_DENIED: ReadOnlyError,
    StatusCode.RESOURCE_EXHAUSTED: ExhaustedError,
    StatusCode.DEADLINE_EXCEEDED: UnavailableError,
    StatusCode.CANCELLED: UnavailableError,
    StatusCode.UNAVAILABLE: UnavailableError,
}
# A handler's AccessError is about the server's own credentials, which the caller cannot put right.
_CODES = {kind: code for code, kind in _ERRORS.items()} | {
    AccessError: StatusCode.UNAVAILABLE,
    ReadOnlyError: StatusCode.UNAVAILABLE,
}


def code_of(error: InputError | ServiceError) -> StatusCode:
    return _CODES.get(type(error), StatusCode.INTERNAL)


def error_for(code: StatusCode, message: str) -> InputError | ServiceError:
    return _ERRORS.get(code, ServiceError)(message)
