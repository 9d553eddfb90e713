"""Knowledge as JSON, in format 3. Earlier formats are migrated as they are read."""

from dataclasses import fields
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, JsonValue, ValidationError, create_model

from lcn_sen.errors import InputError, explain
from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.knowledge.migration import migrated
from lcn_sen.model.model import MOST_TRIALS, Model
from lcn_sen.model.terms import Effect, Fact, Happens, Sort, Trial, Trigger
from lcn_sen.world.motion import Motion

FORMAT = 3
_Count = Annotated[int, Field(ge=0, lt=2**53)]


class _Row(NamedTuple):
    """A trial, with its trigger, facts and effects as places in the tables."""

    trigger: _Count
    facts: tuple[_Count, ...]
    effects: tuple[_Count, ...]
    reward: Annotated[float, Field(allow_inf_nan=False)]
    denied: tuple[_Count, ...] | None
    is_shared: bool
    times: Annotated[int, Field(ge=1, lt=2**53)]
    in_a_row: _Count
    episode: _Count = 0
    step: _Count = 0


_PLAIN = [field for field in fields(Knowledge) if field.name not in ("model", "census")]
_FIELDS: dict[str, Any] = {
    field.name: (_Count if field.type is int else field.type, field.default) for field in _PLAIN
}
_Stored = create_model(
    "Knowledge",
    format=(Literal[3], ...),
    census=(tuple[tuple[Sort, _Count, _Count], ...], ()),
    triggers=(tuple[Trigger, ...], ()),
    facts=(tuple[Fact, ...], ()),
    effects=(tuple[Effect, ...], ()),
    order=(tuple[Trigger, ...], Field((), max_length=MOST_TRIALS)),
    trials=(tuple[_Row, ...], Field((), max_length=MOST_TRIALS)),
    **_FIELDS,
)
_latest: list[tuple[JsonValue, Knowledge]] = [(None, Knowledge())]
"""A run reads what it has just written before each batch."""


def read(stored: JsonValue) -> Knowledge:
    text, knowledge = _latest[0]
    if stored is text and stored is not None:
        return knowledge
    try:
        is_old = isinstance(stored, dict) and stored.get("format") in (1, 2)
        knowledge = migrated(stored) if is_old else _checked(_read(stored)) if stored else Knowledge()
    except (ValueError, IndexError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else "its parts do not fit together"
        raise InputError(
            f"the stored knowledge cannot be read: {cause}. A fresh run (--fresh) does without it"
        ) from None
    _latest[0] = stored, knowledge
    return knowledge


def written(knowledge: Knowledge) -> JsonValue:
    triggers, facts, effects = dict[Trigger, int](), dict[Fact, int](), dict[Effect, int]()

    def places(table: dict[Any, int], entries: tuple[Any, ...]) -> list[JsonValue]:
        return [table.setdefault(entry, len(table)) for entry in entries]

    rows: list[JsonValue] = [
        [
            *places(triggers, (trial.trigger,)),
            places(facts, trial.facts),
            places(effects, trial.effects),
            trial.reward,
            None if trial.denied is None else places(effects, trial.denied),
            *trial[5:],
        ]
        for trial in knowledge.model
    ]
    tables = {
        "triggers": tuple(triggers),
        "facts": tuple(facts),
        "effects": tuple(effects),
        "order": knowledge.model.order,
    }
    census = tuple((sort, *counts) for sort, counts in knowledge.census.items())
    record = _Stored.model_construct(
        format=FORMAT, census=census, **tables, **{name: getattr(knowledge, name) for name in _FIELDS}
    )
    stored: JsonValue = record.model_dump(mode="json", exclude_defaults=True) | {"trials": rows}
    _latest[0] = stored, knowledge
    return stored


def _read(stored: JsonValue) -> Knowledge:
    record: Any = _Stored.model_validate(stored)
    trials = (
        Trial(
            record.triggers[row.trigger],
            tuple(record.facts[at] for at in row.facts),
            tuple(record.effects[at] for at in row.effects),
            row.reward,
            None if row.denied is None else tuple(record.effects[at] for at in row.denied),
            *row[5:],
        )
        for row in record.trials
    )
    census = {sort: (count, searches) for sort, count, searches in record.census}
    return Knowledge(
        Model(trials, record.order), census=census, **{name: getattr(record, name) for name in _FIELDS}
    )


def _checked(known: Knowledge) -> Knowledge:
    """An imported run's knowledge may be anything."""
    plans = [plan for plan in (known.proven, known.plan, known.trial) if plan]
    facts = {fact for holder in (*known.model, *plans) for fact in holder.facts}
    triggers = {holder.trigger for holder in (*known.model, *plans, *facts) if holder.trigger}
    motions = {
        effect.word for trial in known.model for effect in trial.effects if effect.happens is Happens.MOVES
    }
    if not (
        (known.layout is None or known.layout.is_sound)
        and all(trigger.is_sound for trigger in triggers)
        and all(fact.is_sound for fact in facts)
        and motions <= set(Motion)
    ):
        raise ValueError
    return known
