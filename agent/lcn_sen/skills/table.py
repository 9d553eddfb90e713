"""One entry for each verb. Training, planning and the judging of success all read it."""

from enum import IntEnum
from typing import NamedTuple

from lcn_sen.vocabulary import (
    NAMED_ACTIONS,
    OBJECT_KINDS,
    PORTABLE_KINDS,
    ROOM,
    THING_KINDS,
    AgentVerb,
    AnyVerb,
    Kind,
    Verb,
)

CLOSE_BY = 2
"""In rooms too hard for SEN to search, a target may be out of view if it is at most so many cells away."""


class EventType(IntEnum):
    """What one step can bring about. Those up to REACHED, and UNPACKED, happen to one thing."""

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
    UNPACKED = 10
    """A box gave way to what it held."""
    PASSED_GAP = 11
    """The agent left a gap in a wall by its far side."""
    CORRIDOR_ENDED = 12
    """The corridor forks, ends or opens out here, or the agent faces something that lies in it."""
    BLOCKED = 13
    """The agent faces the way that it was told, and can go no further."""
    PUT_THERE = 14
    """Put down on the side that the agent was told."""
    STEPPED_ON = 15
    """This and the rest complete an `AgentVerb`, so SEN's training does not judge them."""
    BUMPED = 16
    """The agent stepped toward the thing, whether or not that gave way."""
    TOGGLED = 17
    FACED = 18
    USED = 19
    """A toggle changed the thing, or else the agent has walked into it as well."""
    PUT_ON = 20
    ENTERED = 21
    EXPLORED = 22
    ACTED = 23
    PUSHED = 24


class Rooms(NamedTuple):
    """How a verb's practice rooms are drawn, where that does not follow from its targets and events."""

    share: int = 10
    """How often the verb is practiced, against the other verbs' shares."""
    loaded: int = 35
    """The percentage of episodes that begin with something in hand, unless the verb holds its target."""
    blocked: int = 2
    """The percentage of doors with an object just inside."""
    blocked_ahead: int = 2
    """The same for the doorway in which the agent begins."""
    rough: int = 25
    """The percentage of rooms with lava or inner walls."""


class Phrasings(NamedTuple):
    entry: str
    """The list of the verb's wordings, in `lcn/grammar/verbs.toml`."""
    share: int = 10
    """How often LCN is asked for the verb, against the other verbs' shares."""


class Skill(NamedTuple):
    verb: AnyVerb
    targets: tuple[Kind, ...]
    """The kinds that it may target. Empty if it takes no target."""
    event: EventType
    """What completes it."""
    anchors: tuple[Kind, ...] = ()
    """The kinds of its second target, if it takes one."""
    on_the_way: tuple[EventType, ...] = ()
    """What else may happen to its target without being a mistake."""
    frees_hands: bool = False
    """Whether SEN may first put down what it carries."""
    holds_target: bool = False
    """Whether the target is in hand to begin with, and so takes no qualifier."""
    rooms: Rooms = Rooms()
    phrasings: Phrasings | None = None
    """None for a verb that LCN does not learn."""
    stand_in: Verb = Verb.GO_TO
    """For an `AgentVerb`, the verb that SEN is given in its place."""

    @property
    def tries_lock(self) -> bool:
        """Whether it may end by finding its target locked, since SEN cannot tell what opens a door.

        That is no mistake, though the door stays shut. For any other skill, trying a locked door is one.
        """
        return EventType.OPENED in (self.event, *self.on_the_way)

    @property
    def is_directed(self) -> bool:
        """Whether its last target is only a direction, which one of the four sides must give."""
        return not {Kind.CORRIDOR, Kind.FLOOR}.isdisjoint(self.anchors or self.targets)


def sen_verb(verb: AnyVerb) -> Verb:
    return verb if isinstance(verb, Verb) else SKILLS[verb].stand_in


def suits(kind: Kind, kinds: tuple[Kind, ...]) -> bool:
    """Whether a verb that takes `kinds` takes this one. Only trying shows if a level's own can be lifted."""
    return kind in kinds or (kind.is_own and kind is not ROOM and Kind.BALL in kinds)


_DOOR = (Kind.DOOR,)
_AGENT_SKILLS = (
    Skill(AgentVerb.STEP_ON, THING_KINDS, EventType.STEPPED_ON, phrasings=Phrasings("step_on", 16)),
    Skill(AgentVerb.WALK_INTO, THING_KINDS, EventType.BUMPED, phrasings=Phrasings("walk_into", 8)),
    Skill(AgentVerb.COME_NEXT_TO, THING_KINDS, EventType.FACED, phrasings=Phrasings("come_next_to", 10)),
    Skill(
        AgentVerb.TOGGLE,
        THING_KINDS,
        EventType.TOGGLED,
        phrasings=Phrasings("toggle", 13),
        stand_in=Verb.UNPACK,
    ),
    Skill(
        AgentVerb.INTERACT,
        THING_KINDS,
        EventType.USED,
        phrasings=Phrasings("interact", 9),
        stand_in=Verb.UNPACK,
    ),
    Skill(
        AgentVerb.PUT_ON,
        PORTABLE_KINDS,
        EventType.PUT_ON,
        THING_KINDS,
        holds_target=True,
        phrasings=Phrasings("put_on", 6),
        stand_in=Verb.DROP,
    ),
    Skill(
        AgentVerb.CARRY,
        PORTABLE_KINDS,
        EventType.ENTERED,
        (ROOM, Kind.DOOR),
        holds_target=True,
        phrasings=Phrasings("carry_through", 10),
    ),
    Skill(AgentVerb.ENTER, (ROOM,), EventType.ENTERED, phrasings=Phrasings("enter", 9)),
    Skill(AgentVerb.EXPLORE, (ROOM,), EventType.EXPLORED, phrasings=Phrasings("explore", 4)),
    *(Skill(verb, (), EventType.ACTED, phrasings=Phrasings(verb.name.lower(), 3)) for verb in NAMED_ACTIONS),
    Skill(AgentVerb.PUSH, THING_KINDS, EventType.PUSHED, phrasings=Phrasings("push", 6)),
)

SKILLS = {
    skill.verb: skill
    for skill in (
        *_AGENT_SKILLS,
        Skill(
            Verb.PICK_UP,
            PORTABLE_KINDS,
            EventType.PICKED_UP,
            frees_hands=True,
            rooms=Rooms(share=18, blocked_ahead=40),
            phrasings=Phrasings("pick_up", share=20),
        ),
        Skill(
            Verb.OPEN,
            _DOOR,
            EventType.CROSSED,
            on_the_way=(EventType.OPENED, EventType.CLOSED),
            rooms=Rooms(share=20),
            phrasings=Phrasings("open", share=17),
        ),
        Skill(
            Verb.GO_TO,
            THING_KINDS,
            EventType.REACHED,
            rooms=Rooms(share=20, rough=40),
            phrasings=Phrasings("go_to", share=17),
        ),
        Skill(
            Verb.PUT_NEXT_TO,
            PORTABLE_KINDS,
            EventType.PUT_BESIDE,
            anchors=OBJECT_KINDS,
            on_the_way=(EventType.PICKED_UP,),
            holds_target=True,
            rooms=Rooms(share=17),
            phrasings=Phrasings("put_next_to", share=30),
        ),
        Skill(
            Verb.PUT_DOWN,
            PORTABLE_KINDS,
            EventType.PUT_DOWN,
            holds_target=True,
            rooms=Rooms(share=6),
            phrasings=Phrasings("put_down", share=5),
        ),
        Skill(
            Verb.MOVE_ASIDE,
            PORTABLE_KINDS,
            EventType.PUT_DOWN,
            on_the_way=(EventType.PICKED_UP,),
            frees_hands=True,
            rooms=Rooms(share=7, loaded=10, blocked=40, blocked_ahead=40),
            phrasings=Phrasings("move_aside", share=5),
        ),
        Skill(
            Verb.CLOSE,
            _DOOR,
            EventType.CLOSED,
            rooms=Rooms(share=4),
            phrasings=Phrasings("close", share=4),
        ),
        Skill(
            Verb.LOOK_AROUND,
            (),
            EventType.SAW_ROOM,
            rooms=Rooms(share=10),
            phrasings=Phrasings("look_around", share=2),
        ),
        Skill(
            Verb.UNPACK,
            (Kind.BOX,),
            EventType.UNPACKED,
            rooms=Rooms(share=6, blocked_ahead=20),
            phrasings=Phrasings("unpack", share=5),
        ),
        Skill(
            Verb.PASS,
            (Kind.GAP,),
            EventType.PASSED_GAP,
            rooms=Rooms(share=6, rough=10),
            phrasings=Phrasings("pass", share=10),
        ),
        Skill(
            Verb.FOLLOW,
            (Kind.CORRIDOR,),
            EventType.CORRIDOR_ENDED,
            rooms=Rooms(share=6, rough=100),
            phrasings=Phrasings("follow", share=2),
        ),
        Skill(
            Verb.WALK,
            (Kind.FLOOR,),
            EventType.BLOCKED,
            rooms=Rooms(share=9, rough=65),
            phrasings=Phrasings("walk_across", share=2),
        ),
        Skill(
            Verb.DROP,
            PORTABLE_KINDS,
            EventType.PUT_THERE,
            anchors=(Kind.FLOOR,),
            holds_target=True,
            rooms=Rooms(share=3, rough=50),
            phrasings=Phrasings("drop_there", share=2),
        ),
    )
}
