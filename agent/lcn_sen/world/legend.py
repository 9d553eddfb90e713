"""Gives each (type, color, state) of an episode a number when it is first seen, and a role.

MiniGrid's own tiles keep their codes as numbers. A role is a code too: see `lcn_sen.observation.tiles.WARY`.
"""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.limits import MAX_TILES
from lcn_sen.observation.tiles import (
    AGENT_X,
    AGENT_Y,
    CLOSED_DOOR,
    EMPTY,
    HANDS,
    KEY,
    NEAREST,
    ROLE_COUNT,
    SYMBOLS,
    UNKNOWN_IN_HANDS,
    VIEW,
    WARY,
    Bytes,
)
from lcn_sen.runtime.jit import kernel

Numbers: TypeAlias = NDArray[np.uint16]
_Byte: TypeAlias = int | np.int64

_FIRST_ROLES = np.where(np.arange(MAX_TILES) < ROLE_COUNT, np.arange(MAX_TILES), 0).astype(np.uint8)
_STOCK_SYMBOLS = list(map(tuple, SYMBOLS.tolist()))
_LAST_TYPE, _LAST_COLOR, _LAST_STATE = (size - 1 for size in NEAREST.shape)


class Legends(NamedTuple):
    """Each array has a row for each episode."""

    symbols: NDArray[np.int32]
    """By number, the three bytes of a level's own tile. The first entry counts those tiles."""
    roles: Bytes
    """By number."""
    views: Numbers
    """The latest view. The agent's cell has the number of what it carries, or `EMPTY`."""
    motions: Bytes
    """By number, what a step onto the tile does to the agent: see `lcn_sen.world.motion`."""

    @classmethod
    def for_rows(cls, count: int) -> Self:
        views = np.zeros((count, VIEW, VIEW), np.uint16)
        roles = np.tile(_FIRST_ROLES, (count, 1))
        return cls(np.zeros(roles.shape, np.int32), roles, views, np.zeros_like(roles))

    def clear(self, rows: NDArray[np.int64]) -> None:
        self.symbols[rows, 0], self.roles[rows, :ROLE_COUNT] = 0, _FIRST_ROLES[:ROLE_COUNT]
        self.motions[rows] = 0

    def symbol(self, row: int, number: int) -> tuple[int, ...]:
        if number < ROLE_COUNT:
            return _STOCK_SYMBOLS[number]
        return tuple(self.symbols.item(row, number).to_bytes(3))


@kernel
def first_role(kind: _Byte, color: _Byte, state: _Byte) -> int:
    """The code of the nearest stock tile. A type that MiniGrid lacks has yet to be tried."""
    code = NEAREST[min(kind, _LAST_TYPE), min(color, _LAST_COLOR), min(state, _LAST_STATE)]
    return WARY if code == HANDS else int(code)


@kernel
def read(seen: Bytes, symbols: NDArray[np.int32], roles: Bytes, numbers: Numbers) -> bool:
    """Number a view of codes, or symbols of any size. Return whether there were numbers enough."""
    for x in range(seen.shape[0]):
        for y in range(seen.shape[1]):
            if seen.ndim == 2:
                numbers[x, y] = seen[x, y]
                continue
            kind, color, state = np.int64(seen[x, y, 0]), np.int64(seen[x, y, 1]), np.int64(seen[x, y, 2])
            number = role = first_role(kind, color, state)
            if role == WARY or (role > EMPTY and (SYMBOLS[role, 1] != color or SYMBOLS[role, 2] != state)):
                symbol, number, end = kind << 16 | color << 8 | state, ROLE_COUNT, ROLE_COUNT + symbols[0]
                while number < end and symbols[number] != symbol:
                    number += 1
                if number == MAX_TILES:
                    return False
                if number == end:
                    symbols[number], roles[number] = symbol, role
                    symbols[0] += 1
            numbers[x, y] = number
    if seen.ndim == 2:
        hands = numbers[AGENT_X, AGENT_Y]
        numbers[AGENT_X, AGENT_Y] = KEY + hands - HANDS - 1 if hands > HANDS else EMPTY
    return True


@kernel
def write_roles(numbers: Numbers, roles: Bytes, view: Bytes) -> None:
    """Fill in a view of codes, in which each tile is its role."""
    for x in range(VIEW):
        for y in range(VIEW):
            view[x, y] = roles[numbers[x, y]]
    held = view[AGENT_X, AGENT_Y]
    is_portable = KEY <= held < CLOSED_DOOR
    view[AGENT_X, AGENT_Y] = (
        HANDS + 1 + held - KEY if is_portable else HANDS if held == EMPTY else UNKNOWN_IN_HANDS
    )
