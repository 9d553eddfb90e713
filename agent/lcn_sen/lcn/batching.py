"""Grounds many sentences in batches. LCN and its client batch alike, so that their answers are equal."""

from collections.abc import Callable, Iterable, Sequence

from lcn_sen.errors import InputError
from lcn_sen.limits import GROUND_AT_ONCE
from lcn_sen.roles import Grounding
from lcn_sen.vocabulary import PLACE_KINDS, Contents


def checked_texts(name: str, given: Iterable[str]) -> list[str]:
    """A list of the texts. A bare string is refused, since it would be read letter by letter."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"{name}: must be a list of texts, not {type(given).__name__}")
    texts = list(given)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"{name}[{index}]: must be text, not {type(text).__name__}")
    return texts


def _checked_rooms(given: Iterable[Contents]) -> list[Contents]:
    try:
        rooms = list(map(tuple, given))
        kinds = {target.kind for room in set(rooms) for target in room}
    except (TypeError, AttributeError):
        raise InputError("rooms: must be a list of rooms, each a tuple of `Target`s") from None
    if places := kinds.intersection(PLACE_KINDS):
        raise InputError(f"rooms: a room lists things, and a {min(places)} is none")
    return rooms


def ground_in_parts(
    ground: Callable[[Sequence[tuple[str, Contents]]], list[Grounding]],
    sentences: Sequence[str],
    rooms: Sequence[Contents],
) -> list[Grounding]:
    """Check the arguments, and call `ground` on batches of the distinct pairs of a sentence and its room."""
    sentences, rooms = checked_texts("sentences", sentences), _checked_rooms(rooms)
    if len(rooms) != len(sentences):
        raise InputError(f"rooms: {len(rooms)} for {len(sentences)} sentences; they must be equally many")
    asked = list(zip(sentences, rooms, strict=True))
    # The networks read sentences of one length together, so a part should hold few lengths.
    distinct = sorted(dict.fromkeys(asked), key=lambda pair: pair[0].count(" "))
    answers: dict[tuple[str, Contents], Grounding] = {}
    for start in range(0, len(distinct) or 1, GROUND_AT_ONCE):
        part = distinct[start : start + GROUND_AT_ONCE]
        answers.update(zip(part, ground(part), strict=True))
    return [answers[pair] for pair in asked]
