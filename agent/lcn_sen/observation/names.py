"""What a level says of itself: the types and colors that it has added to MiniGrid's, and its actions."""

import re
import sys
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import NamedTuple, Self

from lcn_sen.errors import InputError
from lcn_sen.language.words import words_of
from lcn_sen.limits import MAX_NAME, MIN_ACTIONS
from lcn_sen.vocabulary import COLORS, ROOM, TILE, Action, Color, Kind, Lexicon

_STOCK_TYPES = 11
_STOCK_KINDS = {3: TILE, 4: Kind.DOOR, 5: Kind.KEY, 6: Kind.BALL, 7: Kind.BOX, 8: Kind.GOAL}
_STOCK_KINDS |= {2: Kind("wall"), 9: Kind("lava"), 10: Kind("agent")}
_NUMBERS = 256
_HUMPS = re.compile("(?<=[a-z])(?=[A-Z])")


class Names(NamedTuple):
    """Pairs of a number in a symbolic view and its name. What has no name gets a label, such as "type 12"."""

    types: tuple[tuple[int, str], ...] = ()
    colors: tuple[tuple[int, str], ...] = ()
    action_count: int = len(Action)
    """The level has the first so many of MiniGrid's actions, and the agent takes no others."""

    @classmethod
    def of(cls, types: Mapping[int, str], colors: Mapping[int, str], action_count: int = len(Action)) -> Self:
        """Write names as plain words, so that "GoldCoin" and "gold_coin" are "gold coin"."""
        if action_count not in range(MIN_ACTIONS, len(Action) + 1):
            raise InputError(f"action_count: must be from {MIN_ACTIONS} to {len(Action)}")
        return cls(
            _worded(tuple(types.items()), _STOCK_TYPES, (*Kind, *_STOCK_KINDS.values(), ROOM)),
            _worded(tuple(colors.items()), len(COLORS), COLORS),
            int(action_count),
        )

    @classmethod
    def of_minigrid(cls, package: str = "minigrid") -> Self:
        """Read minigrid's tables from name to number, since people often forget the reverse ones."""
        modules = (sys.modules.get(name) for name in (_tables_of(package), "minigrid.core.constants"))
        if not (constants := next(filter(None, modules), None)):
            return cls()
        tables = constants.OBJECT_TO_IDX, constants.COLOR_TO_IDX
        types, colors = ({number: str(name) for name, number in table.items()} for table in tables)
        return cls.of(types, colors)

    def kind(self, number: int) -> Kind:
        return _STOCK_KINDS.get(number) or Kind(dict(self.types).get(number, f"type {number}"))

    def color(self, number: int) -> Color:
        return (
            COLORS[number]
            if number < len(COLORS)
            else Color(dict(self.colors).get(number, f"color {number}"))
        )

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon(tuple(name for _, name in self.types), tuple(name for _, name in self.colors))


NO_NAMES = Names()


@cache
def _tables_of(package: str) -> str:
    """The name of the module that holds a fork's tables, or ""."""
    names = (name for name in list(sys.modules) if name.partition(".")[0] == package != "minigrid")
    return next(
        (name for name in names if {"OBJECT_TO_IDX", "COLOR_TO_IDX"} <= vars(sys.modules[name]).keys()), ""
    )


@lru_cache(64)
def _worded(
    given: tuple[tuple[int, str], ...], first: int, stock: Collection[str]
) -> tuple[tuple[int, str], ...]:
    """A name that is taken already gets its number added."""
    names: dict[str, int] = {}
    for number, text in sorted(pair for pair in given if pair[0] in range(first, _NUMBERS)):
        name = " ".join(words_of(_HUMPS.sub(" ", text[:MAX_NAME])))[: MAX_NAME - len(" 255")].strip()
        if name and name.isprintable():
            names.setdefault(f"{name} {number}" if name in names or name in stock else name, int(number))
    return tuple((number, name) for name, number in names.items())
