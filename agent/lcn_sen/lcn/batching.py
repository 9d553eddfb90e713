"""Grounds many sentences a few at a time. LCN and its client cut alike, so that their answers are equal."""

from collections.abc import Callable, Sequence

from lcn_sen.errors import InputError
from lcn_sen.limits import GROUND_AT_ONCE
from lcn_sen.roles import Grounding
from lcn_sen.vocabulary import PLACE_KINDS, Contents


def ground_in_parts(
    ground: Callable[[Sequence[tuple[str, Contents]]], list[Grounding]],
    sentences: Sequence[str],
    rooms: Sequence[Contents],
) -> list[Grounding]:
    """`ground` gets each pair of a sentence and its room once."""
    if lacking := [each for room in set(rooms) for each in room if each.kind in PLACE_KINDS]:
        raise InputError(f"rooms: a room lists things, and a {lacking[0].kind} is none")
    asked = list(zip(sentences, rooms, strict=True))
    # The networks read sentences of one length together, so a part should hold few lengths.
    distinct = sorted(dict.fromkeys(asked), key=lambda pair: pair[0].count(" "))
    answers: dict[tuple[str, Contents], Grounding] = {}
    for start in range(0, len(distinct) or 1, GROUND_AT_ONCE):
        part = distinct[start : start + GROUND_AT_ONCE]
        answers.update(zip(part, ground(part), strict=True))
    return [answers[pair] for pair in asked]
