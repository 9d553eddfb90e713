"""Cuts many missions into parts, none of which takes much longer to read than the longest mission."""

from collections.abc import Iterable

from lcn_sen.limits import MAX_MISSION

READ_AT_ONCE = 128


def parts_of(missions: Iterable[str]) -> list[list[str]]:
    """Return at least one part. An over-long mission is cut to just over the limit, and so still refused."""
    parts: list[list[str]] = [[]]
    characters = 0
    for mission in (text[: MAX_MISSION + 1] for text in missions):
        characters += len(mission)
        if parts[-1] and (characters > MAX_MISSION or len(parts[-1]) == READ_AT_ONCE):
            parts.append([])
            characters = len(mission)
        parts[-1].append(mission)
    return parts
