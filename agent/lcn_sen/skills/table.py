"""One entry for each verb. Training, planning and the judging of success all read it."""

from enum import IntEnum
from typing import NamedTuple

from lcn_sen.vocabulary import OBJECT_KINDS, PORTABLE_KINDS, Kind, Verb


class Event(IntEnum):
    """What one step can bring about. Each but the last happens to one thing."""

    PICKED_UP = 1
    PUT_DOWN = 2
    PUT_BESIDE = 3
    """Put down next to a second thing."""
    OPENED = 4
    CLOSED = 5
    DID_NOT_OPEN = 6
    CROSSED = 7
    """The agent left a doorway by its far side."""
    REACHED = 8
    """The agent faces an object or a door, or stands on a goal square."""
    SAW_ROOM = 9


class Skill(NamedTuple):
    verb: Verb
    targets: tuple[Kind, ...]
    """The kinds that it may target. Empty if it takes no target."""
    event: Event
    """What completes it."""
    anchors: tuple[Kind, ...] = ()
    """The kinds of its second target, if it takes one."""
    on_the_way: tuple[Event, ...] = ()
    """What else may happen to its target without being a mistake."""
    frees_hands: bool = False
    """Whether SEN may first put down what it carries."""


_DOOR = (Kind.DOOR,)
SKILLS = {
    skill.verb: skill
    for skill in (
        Skill(Verb.PICK_UP, PORTABLE_KINDS, Event.PICKED_UP, frees_hands=True),
        Skill(Verb.OPEN, _DOOR, Event.CROSSED, on_the_way=(Event.OPENED, Event.CLOSED)),
        Skill(Verb.GO_TO, tuple(Kind), Event.REACHED),
        Skill(Verb.PUT_NEXT_TO, PORTABLE_KINDS, Event.PUT_BESIDE, OBJECT_KINDS, (Event.PICKED_UP,)),
        Skill(Verb.PUT_DOWN, PORTABLE_KINDS, Event.PUT_DOWN),
        Skill(Verb.MOVE_ASIDE, PORTABLE_KINDS, Event.PUT_DOWN, (), (Event.PICKED_UP,), frees_hands=True),
        Skill(Verb.CLOSE, _DOOR, Event.CLOSED),
        Skill(Verb.LOOK_AROUND, (), Event.SAW_ROOM),
    )
}
