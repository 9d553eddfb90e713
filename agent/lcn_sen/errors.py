"""Errors that a user's input causes, as opposed to bugs."""

from pydantic import ValidationError

_PLAINER = {
    "model_type": "should be a table in braces",
    "tuple_type": "should be a list in square brackets",
    "too_long": "has {actual_length} entries, but may have at most {max_length}",
    "extra_forbidden": "there is no such field",
    "string_pattern_mismatch": "may not hold tabs, line breaks or other control characters",
}


class InputError(ValueError):
    """A file, sentence or setting is wrong. The message names the place and the cause."""


def explain(error: ValidationError, limit: int = 5) -> str:
    """Put pydantic's findings on one line, each as `rooms[2].at: cause`."""
    findings = []
    for finding in error.errors()[:limit]:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in finding["loc"])
        cause = finding["msg"].removeprefix("Value error, ")
        if plainer := _PLAINER.get(finding["type"]):
            cause = plainer.format(**finding.get("ctx", {}))
        findings.append(f"{place.lstrip('.')}: {cause}" if place else cause)
    return "; ".join(findings)
