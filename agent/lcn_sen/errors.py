"""Errors that a user's input causes, as opposed to bugs."""

from pydantic import ValidationError


class InputError(ValueError):
    """A file, sentence or setting is wrong. The message names the place and the cause."""


def explain(error: ValidationError, limit: int = 5) -> str:
    """Put pydantic's findings on one line, each as `rooms[2].at: cause`."""
    findings = []
    for finding in error.errors()[:limit]:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in finding["loc"])
        cause = finding["msg"].removeprefix("Value error, ")
        findings.append(f"{place.lstrip('.')}: {cause}" if place else cause)
    return "; ".join(findings)
