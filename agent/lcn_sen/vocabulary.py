"""The things, subgoals and actions that every part of the system speaks of.

>>> str(Subgoal(Verb.OPEN, Target.parse("Gray door")))
'open the grey door'
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum, StrEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple, Self, TypeAlias, cast
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_NAME


class Action(IntEnum):
    """MiniGrid's actions, under MiniGrid's numbers."""

    LEFT = 0
    RIGHT = 1
    FORWARD = 2
    PICKUP = 3
    DROP = 4
    TOGGLE = 5
    DONE = 6


_OWN_NAMES: WeakValueDictionary[tuple[type, str], Any] = WeakValueDictionary()


class OpenEnum(StrEnum):
    """Its members are MiniGrid's. A level's own name, as in `Kind("coin")`, acts as one but is not listed."""

    is_own: bool

    def __init__(self, value: str) -> None:
        self.is_own = False

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not (isinstance(value, str) and 0 < len(value) <= MAX_NAME and value.isprintable()):
            return None
        member = str.__new__(cls, value)
        member._name_, member._value_, member.is_own = "OWN", str(value), True
        return cast(Self, _OWN_NAMES.setdefault((cls, member._value_), member))

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), (self._value_,)


class Color(OpenEnum):
    """In the order of MiniGrid's `COLOR_TO_IDX`."""

    RED = "red"
    GREEN = "green"
    BLUE = "blue"
    PURPLE = "purple"
    YELLOW = "yellow"
    GREY = "grey"

    @classmethod
    def parse(cls, text: str) -> "Color":
        """Read one of MiniGrid's colors."""
        word = text.strip().casefold()
        if word not in (*cls, "gray"):
            raise InputError(f"{text[:40]!r} is not a color; the colors are {', '.join(cls)}")
        return cls("grey" if word == "gray" else word)


class Kind(OpenEnum):
    KEY = "key"
    BALL = "ball"
    BOX = "box"
    DOOR = "door"
    GOAL = "goal"
    GAP = "gap"
    CORRIDOR = "corridor"
    FLOOR = "floor"


PLACE_KINDS = (Kind.GAP, Kind.CORRIDOR, Kind.FLOOR)
"""Openings and directions. They have no color, so their targets are always grey."""
THING_KINDS = tuple(kind for kind in Kind if kind not in PLACE_KINDS)
TILE, ROOM = Kind("tile"), Kind("room")
"""MiniGrid's colored floor tile, and a room. SEN is told of neither, so they are no members."""


class Verb(StrEnum):
    """What a subgoal can ask for. The `paper` recipe knows only the first two.

    A verb's place is its code, in weights and on the wire, so add one only at the end, with its entry in
    `lcn_sen.skills.SKILLS`. Kinds and qualifiers are likewise only appended.
    """

    PICK_UP = "pick up"
    OPEN = "open"
    GO_TO = "go to"
    PUT_NEXT_TO = "put"
    PUT_DOWN = "put down"
    MOVE_ASIDE = "move aside"
    CLOSE = "close"
    LOOK_AROUND = "look around"
    UNPACK = "unpack"
    PASS = "pass through"
    FOLLOW = "follow"
    WALK = "walk across"
    DROP = "drop"


class AgentVerb(StrEnum):
    """What the agent does by means of SEN's verbs. It is only appended to."""

    STEP_ON = "step on"
    WALK_INTO = "walk into"
    COME_NEXT_TO = "come next to"
    TOGGLE = "toggle"
    INTERACT = "interact with"
    PUT_ON = "put on"
    CARRY = "carry"
    ENTER = "enter"
    EXPLORE = "explore"
    TURN_LEFT = "turn left"
    TURN_RIGHT = "turn right"
    MOVE_FORWARD = "move forward"
    PUSH = "push"
    """Walking into a thing so that it moves."""


AnyVerb: TypeAlias = Verb | AgentVerb
NAMED_ACTIONS: dict[AnyVerb, Action] = {
    AgentVerb.TURN_LEFT: Action.LEFT,
    AgentVerb.TURN_RIGHT: Action.RIGHT,
    AgentVerb.MOVE_FORWARD: Action.FORWARD,
}


class Compass(StrEnum):
    """In the order of MiniGrid's directions. North is the top of its pictures."""

    EAST = "east"
    SOUTH = "south"
    WEST = "west"
    NORTH = "north"


class Lexicon(NamedTuple):
    """The names of a level's own types and colors."""

    kinds: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()


NO_LEXICON = Lexicon()


class Qualifier(StrEnum):
    """Tells twins apart, as seen from where the agent stands when the subgoal begins."""

    LEFT = "on your left"
    RIGHT = "on your right"
    FRONT = "in front of you"
    BEHIND = "behind you"
    NEAREST = "nearest to you"


class Target(NamedTuple):
    kind: Kind
    color: Color
    qualifier: Qualifier | None = None

    def __str__(self) -> str:
        name = str(self.kind) if self.kind in PLACE_KINDS else f"{self.color} {self.kind}"
        return name + (f" {self.qualifier}" if self.qualifier else "")

    @classmethod
    def parse(cls, text: str) -> "Target":
        """Read one of the 24 objects, such as "red key"."""
        words = text.casefold().split()
        if len(words) != 2 or words[1] not in OBJECT_KINDS:
            raise InputError(
                f"{text[:40]!r} is not an object; write a color and one of "
                f"{', '.join(OBJECT_KINDS)}, such as 'red key'"
            )
        return cls(Kind(words[1]), Color.parse(words[0]))


class Subgoal(NamedTuple):
    verb: AnyVerb
    """SEN takes only a `Verb`, on MiniGrid's own kinds and colors."""
    target: Target | None = None
    """None for looking around, and for an action that was asked for by name."""
    second: Target | None = None

    def __str__(self) -> str:
        if self.target is None:
            return str(self.verb)
        if self.second is None:
            return f"{self.verb} the {self.target}"
        if self.verb is AgentVerb.PUT_ON:
            return f"put the {self.target} on the {self.second}"
        link = "on" if self.second.kind in PLACE_KINDS else "next to"
        return f"{self.verb} the {self.target} {link} the {self.second}"

    @classmethod
    def on(cls, target: Target) -> "Subgoal":
        """The paper's one subgoal for an object: open a door, pick up anything else."""
        return cls(Verb.OPEN if target.kind is Kind.DOOR else Verb.PICK_UP, target)


COLORS = tuple(Color)
PORTABLE_KINDS = (Kind.KEY, Kind.BALL, Kind.BOX)
OBJECT_KINDS = (*PORTABLE_KINDS, Kind.DOOR)
OBJECTS = tuple(Target(kind, color) for kind in OBJECT_KINDS for color in COLORS)
"""The 24 objects, in the order in which the abstract observation counts them."""
OBJECT_INDEX = {target: index for index, target in enumerate(OBJECTS)}
THINGS = tuple(Target(kind, color) for kind in THING_KINDS for color in COLORS)
"""All that a room can hold, the objects first."""
THING_INDEX = {target: index for index, target in enumerate(THINGS)}
PAPER_SUBGOALS = tuple(Subgoal.on(target) for target in OBJECTS)

Contents: TypeAlias = tuple[Target, ...]
"""What is in a room, doors included: in the order of `THINGS`, twins repeated."""


def contents_of(targets: Iterable[Target]) -> Contents:
    return tuple(sorted(targets, key=THING_INDEX.__getitem__))


EVERYTHING = contents_of(2 * THINGS)
"""A room in which whatever a sentence names is present."""


def contents_from_counts(counts: NDArray[np.uint8]) -> Contents:
    return _contents(counts.tobytes())


@lru_cache(maxsize=4096)
def _contents(counts: bytes) -> Contents:
    return tuple(thing for thing, count in zip(OBJECTS, counts, strict=False) for _ in range(count))


def counts_of(rooms: Sequence[Contents]) -> NDArray[np.uint8]:
    """How many of each of the `THINGS` each room holds: `[rooms, things]`."""
    counts = np.zeros((len(rooms), len(THINGS)), np.uint8)
    for row, contents in zip(counts, rooms, strict=True):
        for target in contents:
            row[THING_INDEX[target]] += 1
    return counts


_TARGET_SLOTS = (Kind, Color, Qualifier)
_SLOTS = (Verb, *_TARGET_SLOTS, *_TARGET_SLOTS)
SLOT_SIZES = tuple(len(slot) + 1 for slot in _SLOTS)
"""How many values each slot of an encoded subgoal takes; 0 means that the slot is empty."""


@cache
def encode_subgoal(subgoal: Subgoal) -> tuple[int, ...]:
    absent = (None, None, None)
    values = (subgoal.verb, *(subgoal.target or absent), *(subgoal.second or absent))
    try:
        return tuple([None, *slot].index(value) for slot, value in zip(_SLOTS, values, strict=True))
    except ValueError:
        raise InputError(f"SEN is not trained to {subgoal}; an `Agent` does that by its verbs") from None


@cache
def decode_subgoal(slots: tuple[int, ...]) -> Subgoal:
    """Read one row of `encode_subgoals`."""
    fits = len(slots) == len(_SLOTS) and all(
        0 <= slot < size for slot, size in zip(slots, SLOT_SIZES, strict=True)
    )
    if not (fits and slots[0] and all(all(part[:2]) or not any(part) for part in (slots[1:4], slots[4:]))):
        raise InputError(f"{list(slots[:10])} is not an encoded subgoal")
    values: list[Any] = [[None, *slot][number] for slot, number in zip(_SLOTS, slots, strict=True)]
    return Subgoal(values[0], *(Target(*part) if part[0] else None for part in (values[1:4], values[4:])))


def encode_subgoals(subgoals: Sequence[Subgoal]) -> NDArray[np.uint8]:
    """Subgoals as arrays, `[subgoals, 7]`: the verb, then kind, color and qualifier of each target."""
    return np.array([encode_subgoal(subgoal) for subgoal in subgoals], np.uint8).reshape(-1, len(_SLOTS))


_WHOLE_ROW = np.dtype((np.void, len(_SLOTS)))


def rows_of(subgoals: NDArray[np.uint8]) -> list[bytes]:
    """The rows of what `encode_subgoals` made, in a form that can be looked up."""
    if subgoals.dtype != np.uint8 or subgoals.shape[1:] != (len(_SLOTS),):
        raise InputError("subgoals: must be an array that encode_subgoals made")
    return cast(list[bytes], np.frombuffer(subgoals.tobytes(), _WHOLE_ROW).tolist())
