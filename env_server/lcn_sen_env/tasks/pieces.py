"""What a task file can put in a cell, and its names for that.

>>> read_piece("Gray box with a red key")
Piece(code=20, contents=3)
"""

import re
from functools import lru_cache
from typing import NamedTuple

from lcn_sen.errors import InputError
from lcn_sen.observation import tiles
from lcn_sen.vocabulary import COLORS, Color, Target
from lcn_sen.world.cells import BOXES, DOORS, PORTABLE
from lcn_sen.world.grid_map import TARGETS

_FIRST_CODES = {
    "key": tiles.KEY,
    "ball": tiles.BALL,
    "box": tiles.BOX,
    "door": tiles.CLOSED_DOOR,
    "locked door": tiles.LOCKED_DOOR,
    "open door": tiles.OPEN_DOOR,
    "wall": tiles.WALL,
    "floor": tiles.FLOOR,
    "goal": tiles.GOAL,
}
_PLAIN = {"floor": tiles.EMPTY, "lava": tiles.LAVA, "wall": tiles.GREY_WALL, "goal": tiles.GOAL + 1}
_STATES = ("locked", "open", "closed")
_HOLDING = re.compile(r" (?:with|holding|containing) (?:an? )?")


class Piece(NamedTuple):
    code: int
    contents: int = tiles.EMPTY
    """The code of what a box holds."""

    def __str__(self) -> str:
        if self.contents != tiles.EMPTY:
            return f"{Piece(self.code)} with {Piece(self.contents)}"
        if self.code < tiles.KEY:
            return "lava" if self.code == tiles.LAVA else "floor"
        kind, color = divmod(self.code - tiles.KEY, len(COLORS))
        *state, noun = list(_FIRST_CODES)[kind].split()
        return " ".join([*state, COLORS[color], noun])


def code_of(thing: Target) -> int:
    return _FIRST_CODES[thing.kind] + COLORS.index(thing.color)


def thing_in(code: int) -> Target | None:
    """Return the object or goal square that a tile code stands for, or None."""
    return None if code in DOORS else TARGETS.get(code)


@lru_cache(maxsize=1024)
def read_piece(text: str) -> Piece:
    outer, *inner = _HOLDING.split(" ".join(text[:200].casefold().split()), maxsplit=1)
    piece = Piece(_read_code(outer), *map(_read_code, inner))
    if inner and piece.code not in BOXES:
        raise InputError(f"{text[:40]!r}: only a box can hold something")
    if inner and piece.contents not in PORTABLE:
        raise InputError(f"{text[:40]!r}: a box can hold only a key, a ball or an empty box")
    return piece


def _read_code(name: str) -> int:
    words = name.removesuffix(" square").split()
    if len(words) == 1 and words[0] in _PLAIN:
        return _PLAIN[words[0]]
    states = [word for word in words if word in _STATES] if words[-1:] == ["door"] else []
    rest = [word for word in words if word not in states]
    if len(rest) != 2 or len(states) > 1 or rest[1] not in _FIRST_CODES:
        raise InputError(
            f"{name[:40]!r} is not an object; write a color and one of key, ball, box, door, goal, wall, "
            "floor, such as 'red key', 'locked blue door' or 'grey box with red key', "
            "or just wall, floor or lava"
        )
    return _FIRST_CODES[" ".join([*states, rest[1]]).removeprefix("closed ")] + COLORS.index(
        Color.parse(rest[0])
    )
