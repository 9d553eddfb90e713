"""From a mission's text to its clauses: code splits the text, and LCN says what each part asks for."""

from collections.abc import Sequence

from lcn_sen.errors import InputError
from lcn_sen.goals.clauses import split_mission
from lcn_sen.missions.agendas import Clause, Mission
from lcn_sen.roles import Grounding, Planner
from lcn_sen.vocabulary import EVERYTHING

_AT_ONCE = 128
"""An answer about putting can list hundreds of pairs."""


def read_missions(planner: Planner, texts: Sequence[str]) -> list[Mission | InputError]:
    """Each text's mission, or why there is none."""
    splits = [_split(text) for text in texts]
    said = list(
        {clause: None for each in splits if isinstance(each, list) for stage in each for clause in stage}
    )
    answers: dict[str, Grounding] = {}
    for start in range(0, len(said), _AT_ONCE):
        part = said[start : start + _AT_ONCE]
        # What a clause names may lie in a room not yet seen.
        answers.update(zip(part, planner.ground(part, [EVERYTHING] * len(part)), strict=True))
    return [each if isinstance(each, InputError) else _mission(each, answers) for each in splits]


def _split(text: str) -> list[tuple[str, ...]] | InputError:
    try:
        return split_mission(text) or InputError("mission: it asks for nothing")
    except InputError as error:
        return error


def _mission(stages: list[tuple[str, ...]], answers: dict[str, Grounding]) -> Mission | InputError:
    for sentence in (sentence for stage in stages for sentence in stage if answers[sentence].refusal):
        return InputError(f"mission: {sentence[:100]!r}: {answers[sentence].refusal}")
    return Mission([[Clause.of(each, answers[each].probabilities) for each in stage] for stage in stages])
