"""Errors that a user's input or an ailing service causes, as opposed to bugs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_PLAINER = {
    "model_type": "should be a table in braces",
    "tuple_type": "should be a list in square brackets",
    "too_long": "has {actual_length} entries, but may have at most {max_length}",
    "extra_forbidden": "there is no such field",
}
_PATTERNS = {
    r"^\P{Cc}+$": "may not hold tabs, line breaks or other control characters",
    r"^[A-Za-z0-9_-]{1,64}$": "should be 1 to 64 ASCII letters, digits, '-' and '_'",
    r"^[0-6]*$": "should be digits from 0 to 6",
}


class InputError(ValueError):
    """A file, sentence or setting is wrong. The message names the place and the cause."""


class NotFoundError(InputError):
    """There is no such run, trajectory, task or session."""


class ConflictError(InputError):
    """The request is well formed, but does not fit how things stand: its lease has expired, say."""


class AccessError(InputError):
    """A token is missing, wrong or read-only."""


class ReadOnlyError(AccessError):
    """The token is accepted, but not for a write."""


class ServiceError(RuntimeError):
    """A service or a store could not do its work. The message names it."""


class UnavailableError(ServiceError):
    """It is away, or did not answer in time."""


class ExhaustedError(ServiceError):
    """It is overloaded or full."""


def explain(error: "ValidationError", limit: int = 5) -> str:
    """Put pydantic's findings on one line, each as `rooms[2].at: cause`."""
    findings = []
    for finding in error.errors()[:limit]:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in finding["loc"])
        cause, context = finding["msg"].removeprefix("Value error, "), finding.get("ctx", {})
        if plainer := _PLAINER.get(finding["type"]):
            cause = plainer.format(**context)
        cause = _PATTERNS.get(context.get("pattern", ""), cause)
        findings.append(f"{place.lstrip('.')}: {cause}" if place else cause)
    return "; ".join(findings)


@contextmanager
def checking(prefix: str = "") -> Iterator[None]:
    """Report pydantic's errors as `InputError`, and put `prefix`, such as "run.", before either kind."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        raise InputError(prefix + explain(error)) from None
    except InputError as error:
        raise type(error)(f"{prefix}{error}") from None
