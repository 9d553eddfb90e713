"""Readings of missions, with their steps and mentions."""

from lcn_sen.api.v1 import lcn_pb2 as pb
from lcn_sen.limits import MAX_NAMES
from lcn_sen.readings import Condition, Mention, Reading, Relation, State, Step
from lcn_sen.rpc.wire.fields import Numbering, check_length, write_text
from lcn_sen.rpc.wire.subgoals import COLORS, KINDS, QUALIFIERS, VERBS
from lcn_sen.vocabulary import Compass, Lexicon

_STATES, _RELATIONS, _COMPASS = Numbering(State), Numbering(Relation), Numbering(Compass)


def write_lexicon(lexicon: Lexicon) -> pb.Lexicon:
    return pb.Lexicon(kinds=map(write_text, lexicon.kinds), colors=map(write_text, lexicon.colors))


def read_lexicon(message: pb.Lexicon) -> Lexicon:
    for field, names in (("lexicon.kinds", message.kinds), ("lexicon.colors", message.colors)):
        check_length(field, names, MAX_NAMES)
        for name in names:
            KINDS.named(name, field)
    return Lexicon(tuple(message.kinds), tuple(message.colors))


def write_reading(reading: Reading) -> pb.Reading:
    return pb.Reading(
        steps=map(_write_step, reading.steps),
        avoided=map(_write_mention, reading.avoided),
        confidence=reading.confidence,
        refusal=reading.refusal,
        sentences=reading.sentences(),
    )


def read_reading(message: pb.Reading) -> Reading:
    return Reading(
        steps=tuple(map(_read_step, message.steps)),
        avoided=tuple(map(_read_mention, message.avoided)),
        confidence=message.confidence,
        refusal=message.refusal,
    )


def _write_step(step: Step) -> pb.Reading.Step:
    thing, is_seen = step.condition or (None, False)
    return pb.Reading.Step(
        verb=VERBS.write(step.verb),
        target=_write_mention(step.target) if step.target else None,
        anchor=_write_mention(step.anchor) if step.anchor else None,
        unlocks=step.unlocks,
        is_alternative=step.is_alternative,
        side=_COMPASS.write(step.side),
        condition=pb.Reading.Condition(thing=_write_mention(thing), is_seen=is_seen) if thing else None,
    )


def _read_step(message: pb.Reading.Step) -> Step:
    thing, is_seen = message.condition.thing, message.condition.is_seen
    return Step(
        verb=VERBS.read(message.verb, "verb"),
        target=_read_mention(message.target) if message.HasField("target") else None,
        anchor=_read_mention(message.anchor) if message.HasField("anchor") else None,
        unlocks=message.unlocks,
        is_alternative=message.is_alternative,
        side=_COMPASS.read_optional(message.side, "side"),
        condition=Condition(_read_mention(thing), is_seen) if message.HasField("condition") else None,
    )


def _write_mention(mention: Mention) -> pb.Mention:
    return pb.Mention(
        number=mention.number,
        **KINDS.fields(mention.kind),
        **COLORS.fields(mention.color),
        qualifier=QUALIFIERS.write(mention.qualifier),
        state=_STATES.write(mention.state),
        relation=_RELATIONS.write(mention.relation),
        related=_write_mention(mention.related) if mention.related else None,
        exceptions=map(_write_mention, mention.exceptions),
        amount=mention.amount,
        is_other=mention.is_other,
        offset=mention.offset and pb.Mention.Offset(ahead=mention.offset[0], right=mention.offset[1]),
        compass=_COMPASS.write(mention.compass),
        state_number=mention.state_number,
        trait=write_text(mention.trait),
    )


def _read_mention(message: pb.Mention) -> Mention:
    return Mention(
        number=message.number,
        kind=KINDS.read_from(message),
        color=COLORS.read_from(message),
        qualifier=QUALIFIERS.read_optional(message.qualifier, "qualifier"),
        state=_STATES.read_optional(message.state, "state"),
        relation=_RELATIONS.read_optional(message.relation, "relation"),
        related=_read_mention(message.related) if message.HasField("related") else None,
        exceptions=tuple(map(_read_mention, message.exceptions)),
        amount=message.amount,
        is_other=message.is_other,
        offset=(message.offset.ahead, message.offset.right) if message.HasField("offset") else None,
        compass=_COMPASS.read_optional(message.compass, "compass"),
        state_number=message.state_number if message.HasField("state_number") else None,
        trait=message.trait,
    )
