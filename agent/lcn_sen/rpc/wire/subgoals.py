"""Subgoals, abilities, rooms and groundings."""

from functools import lru_cache, partial

from lcn_sen.api.v1 import common_pb2 as pb
from lcn_sen.errors import InputError, checking
from lcn_sen.limits import MAX_OBJECTS
from lcn_sen.roles import Grounding
from lcn_sen.rpc.wire.fields import REMEMBERED, Numbering, OpenNumbering, read_each, remembering
from lcn_sen.skills import SKILLS
from lcn_sen.skills.abilities import Abilities
from lcn_sen.vocabulary import (
    PLACE_KINDS,
    AgentVerb,
    AnyVerb,
    Color,
    Contents,
    Kind,
    Qualifier,
    Subgoal,
    Target,
    Verb,
    encode_subgoals,
)

# The numbers are those of `encode_subgoals`, so a verb travels even before the contract has a name for it.
COLORS, KINDS = OpenNumbering(Color, "color"), OpenNumbering(Kind, "kind")
QUALIFIERS, VERBS = Numbering(Qualifier), Numbering[AnyVerb](Verb, more=enumerate(AgentVerb, 101))


@lru_cache(REMEMBERED)
def _write_target(target: Target) -> pb.Target:
    kind, color, qualifier = target
    return pb.Target(**KINDS.fields(kind), **COLORS.fields(color), qualifier=QUALIFIERS.write(qualifier))


@partial(remembering, pb.Target)
def _read_target(message: pb.Target) -> Target:
    kind, color = KINDS.read_from(message), COLORS.read_from(message)
    if not (kind and color):
        raise InputError(f"{'color' if kind else 'kind'}: is required")
    return Target(kind, color, QUALIFIERS.read_optional(message.qualifier, "qualifier"))


def _target(message: pb.Target, place: str) -> Target:
    try:
        return _read_target(message)
    except InputError as error:
        raise InputError(f"{place}{error}") from None


@lru_cache(REMEMBERED)
def write_subgoal(subgoal: Subgoal) -> pb.Subgoal:
    """The message is shared: put it into others, but do not change it."""
    target, second = (_write_target(part) if part else None for part in subgoal[1:])
    return pb.Subgoal(verb=VERBS.write(subgoal.verb), target=target, second=second)


def read_subgoal(message: pb.Subgoal, place: str = "") -> Subgoal:
    verb = VERBS.read(message.verb, f"{place}verb")
    has_target = (isinstance(verb, Verb) and SKILLS[verb].targets) or message.HasField("target")
    return Subgoal(
        verb,
        _target(message.target, f"{place}target.") if has_target else None,
        _target(message.second, f"{place}second.") if message.HasField("second") else None,
    )


@partial(remembering, pb.Subgoal)
def read_slots(message: pb.Subgoal) -> bytes:
    """Return the subgoal as its row of `encode_subgoals`."""
    subgoal = read_subgoal(message)
    with checking("verb: " if isinstance(subgoal.verb, AgentVerb) else "target: "):
        return encode_subgoals([subgoal]).tobytes()


def write_abilities(abilities: Abilities) -> pb.Abilities:
    return pb.Abilities(
        verbs=map(VERBS.write, abilities.verbs),
        kinds=map(KINDS.write, abilities.kinds),
        qualifiers=map(QUALIFIERS.write, abilities.qualifiers),
    )


def read_abilities(model: pb.Models.Model) -> Abilities:
    verbs, kinds = VERBS.read_known(model.abilities.verbs), KINDS.read_known(model.abilities.kinds)
    return Abilities._make((verbs, kinds, QUALIFIERS.read_known(model.abilities.qualifiers)))


def write_room(room: Contents) -> pb.Room:
    return pb.Room(objects=map(_write_target, room))


def read_room(message: pb.Room) -> Contents:
    """The objects stay in the order given."""
    return tuple(read_each("room.objects", message.objects, _object, MAX_OBJECTS))


def _object(message: pb.Target) -> Target:
    target = _read_target(message)
    if target.kind.is_own or target.color.is_own:
        field = "kind_name" if target.kind.is_own else "color_name"
        raise InputError(f"{field}: a room lists only MiniGrid's own things, and no {target}")
    if target.kind in PLACE_KINDS:
        raise InputError(f"kind: a room lists things, and a {target.kind} is none")
    if target.qualifier:
        raise InputError("qualifier: what a room holds has none")
    return target


def write_grounding(grounding: Grounding) -> pb.Grounding:
    # Messages that are joined as bytes have their lists joined.
    message = pb.Grounding.FromString(b"".join(map(_with_choice, grounding.probabilities)))
    for choice, probability in zip(message.choices, grounding.probabilities.values(), strict=True):
        choice.probability = probability
    message.refusal = grounding.refusal
    return message


@lru_cache(REMEMBERED)
def _with_choice(subgoal: Subgoal) -> bytes:
    choice = pb.Grounding.Choice(subgoal=write_subgoal(subgoal), sentence=str(subgoal))
    return pb.Grounding(choices=[choice]).SerializeToString()


def read_grounding(message: pb.Grounding) -> Grounding:
    return Grounding(
        {read_subgoal(choice.subgoal): choice.probability for choice in message.choices}, message.refusal
    )
