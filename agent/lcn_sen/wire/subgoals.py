"""Subgoals, rooms and groundings."""

from functools import cache

from lcn_sen.api.v1 import common_pb2 as pb
from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_OBJECTS
from lcn_sen.roles import Grounding
from lcn_sen.vocabulary import OBJECT_INDEX, Color, Contents, Kind, Qualifier, Subgoal, Target, Verb
from lcn_sen.wire.fields import Numbering, read_each

_COLORS = Numbering(Color, pb.Color, "COLOR")
_KINDS = Numbering(Kind, pb.Kind, "KIND")
_QUALIFIERS = Numbering(Qualifier, pb.Qualifier, "QUALIFIER")
_VERBS = Numbering(Verb, pb.Verb, "VERB")


@cache
def _write_target(target: Target) -> pb.Target:
    kind, color, qualifier = target
    return pb.Target(
        kind=_KINDS.write(kind), color=_COLORS.write(color), qualifier=_QUALIFIERS.write(qualifier)
    )


@cache
def _read_target(kind: int, color: int, qualifier: int, place: str) -> Target:
    return Target(
        _KINDS.read(kind, f"{place}kind"),
        _COLORS.read(color, f"{place}color"),
        _QUALIFIERS.read_optional(qualifier, f"{place}qualifier"),
    )


def _target(message: pb.Target, place: str) -> Target:
    return _read_target(message.kind, message.color, message.qualifier, place)


@cache
def write_subgoal(subgoal: Subgoal) -> pb.Subgoal:
    """The message is shared: put it into others, but do not change it."""
    second = _write_target(subgoal.second) if subgoal.second else None
    return pb.Subgoal(verb=_VERBS.write(subgoal.verb), target=_write_target(subgoal.target), second=second)


def read_subgoal(message: pb.Subgoal, place: str = "") -> Subgoal:
    return Subgoal(
        _VERBS.read(message.verb, f"{place}verb"),
        _target(message.target, f"{place}target."),
        _target(message.second, f"{place}second.") if message.HasField("second") else None,
    )


def write_room(room: Contents) -> pb.Room:
    return pb.Room(objects=map(_write_target, room))


def read_room(message: pb.Room) -> Contents:
    """The objects stay in the order given."""
    return tuple(read_each("room.objects", message.objects, _object, MAX_OBJECTS))


def _object(message: pb.Target) -> Target:
    target = _target(message, "")
    if target not in OBJECT_INDEX:
        field = "qualifier" if target.qualifier else "kind"
        raise InputError(f"{field}: a room holds only keys, balls, boxes and doors, with no qualifiers")
    return target


def write_grounding(grounding: Grounding) -> pb.Grounding:
    choices = (
        pb.Grounding.Choice(subgoal=write_subgoal(subgoal), probability=probability, sentence=str(subgoal))
        for subgoal, probability in grounding.probabilities.items()
    )
    return pb.Grounding(choices=choices, refusal=grounding.refusal)


def read_grounding(message: pb.Grounding) -> Grounding:
    return Grounding(
        {read_subgoal(each.subgoal): each.probability for each in message.choices}, message.refusal
    )
