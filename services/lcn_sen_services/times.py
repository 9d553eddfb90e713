"""Dates and times as people type them, in a command or in the dashboard."""

from datetime import UTC, datetime


def parse_time(text: str) -> datetime:
    """ISO 8601, in UTC unless it names a zone."""
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError("write a date or time such as 2026-03-01 or 2026-03-01T14:30") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
