"""One-byte codes for everything a MiniGrid cell can show, and their symbolic and pixel forms.

A view is `[7, 7]` codes indexed `[x, y]` like MiniGrid's symbolic view, with the agent at `[3, 6]`.
That cell holds `HANDS` or, when the agent carries the object `OBJECTS[i]`, `HANDS + 1 + i`.

A user's level may show more than MiniGrid has. The agent numbers such tiles itself, in `world/legend.py`.
Where only a code will do, an object of an unknown type is a grey wall, or a grey ball while it is carried. An
unknown color is grey, and a door in an unknown state is closed. Other objects' states do not count.

>>> codes = from_symbolic(obs["image"])
>>> to_pixels(codes).shape
(56, 56, 3)
"""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lcn_sen.errors import InputError

Bytes: TypeAlias = NDArray[np.uint8]

VIEW = 7
TILE = 8
AGENT_X, AGENT_Y = 3, 6

# A name that covers six codes is that of the red one; add the color's index. From KEY to the
# closed doors, `code - KEY` is the object's index in `OBJECTS`.
UNSEEN, EMPTY, LAVA = 0, 1, 2
KEY, BALL, BOX, CLOSED_DOOR, LOCKED_DOOR, OPEN_DOOR, WALL, FLOOR, GOAL, HANDS = range(3, 63, 6)
GREY_WALL, GREY_GOAL = WALL + 5, GOAL + 5
"""In pixels they are the same."""
PORTABLE_COUNT = CLOSED_DOOR - KEY
TILE_COUNT = HANDS + 1 + PORTABLE_COUNT

WARY, SOLID, OPAQUE_WARY, OPAQUE_SOLID, ROLE_COUNT = range(TILE_COUNT, TILE_COUNT + 5)
"""On its map, the agent gives each tile the code of a stock tile that acts like it, or one of these roles.

It goes round a wary tile if it can: that has yet to be tried, or is better not stepped on.
"""

_TYPE_AND_STATE = [(5, 0), (6, 0), (7, 0), (4, 1), (4, 2), (4, 0), (2, 0), (3, 0), (8, 0)]
_CELLS = [(0, 0, 0), (1, 0, 0), (9, 0, 0)]
_CELLS += [(kind, color, state) for kind, state in _TYPE_AND_STATE for color in range(6)]
SYMBOLS = np.array([*_CELLS, _CELLS[EMPTY], *_CELLS[KEY:CLOSED_DOOR]], np.uint8)
"""MiniGrid's (type, color, state) for each code."""

_UNKNOWN, _INVALID = HANDS, 255
_GREY, _CLOSED = GREY_WALL - WALL, 1
_UNKNOWN_SYMBOL = SYMBOLS.max(axis=0) + 1


def _code_table() -> Bytes:
    """The codes by type, color and state. The last index on each axis stands for all that MiniGrid lacks."""
    codes = np.full(_UNKNOWN_SYMBOL + 1, _UNKNOWN, np.uint8)
    for code in (UNSEEN, EMPTY, LAVA):
        codes[SYMBOLS[code, 0]] = code
    for code in range(KEY, HANDS):
        kind, color, state = _CELLS[code]
        codes[kind, color, state if CLOSED_DOOR <= code < WALL else slice(None)] = code
    codes[:, :, -1] = codes[:, :, _CLOSED]
    codes[:, -1] = codes[:, _GREY]
    return codes


NEAREST = _code_table()
_ON_THE_GRID = np.array([*range(HANDS), GREY_WALL], np.uint8)
UNKNOWN_IN_HANDS = HANDS + 1 + BALL + _GREY - KEY
_IN_HANDS = np.full(HANDS + 1, UNKNOWN_IN_HANDS, np.uint8)
_IN_HANDS[EMPTY] = HANDS
_IN_HANDS[KEY:CLOSED_DOOR] = np.arange(HANDS + 1, TILE_COUNT)
_IN_HANDS[UNSEEN] = HANDS
# This shows an image that is no agent's view, such as a whole grid.
_IN_HANDS[WALL:FLOOR] = _INVALID
_NO_SUCH_CELL = "the view holds a (type, color, state) that no MiniGrid cell has"


def checked_array(name: str, given: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`given` as an array. If it is ragged or the like, the error begins with `name`."""
    try:
        return np.asarray(given, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}: must be an array of numbers, with rows of equal length ({error})"
        ) from None


def checked_views(given: ArrayLike) -> Bytes:
    """A batch of views in any of the three forms."""
    views, side = checked_array("views", given), VIEW * TILE
    is_bytes = views.dtype == np.uint8 or (
        views.dtype.kind in "iu" and np.all(views.astype(np.uint8) == views)
    )
    if not is_bytes or views.shape[1:] not in ((VIEW, VIEW), (VIEW, VIEW, 3), (side, side, 3)):
        raise InputError(
            "views: must be a batch of bytes: 7x7 tile codes, 7x7x3 symbols or 56x56x3 pixels, "
            f"not {views.dtype} {views.shape}"
        )
    return views.astype(np.uint8, copy=False)


def cells_from_symbolic(symbols: NDArray[np.integer]) -> Bytes:
    """The code of each (type, color, state) along the last axis."""
    return _ON_THE_GRID[_look_up(symbols)]


def from_symbolic(views: NDArray[np.integer]) -> Bytes:
    """`[..., 7, 7, 3]` symbolic views as `[..., 7, 7]` codes, and likewise for other odd sizes."""
    found, middle = _look_up(views), views.shape[-3] // 2
    hands = found[..., middle, -1]
    if np.any(hands == _UNKNOWN) and np.any(np.all(found == _UNKNOWN, axis=(-2, -1))):
        raise InputError(f"{_NO_SUCH_CELL}, in every cell")
    codes = _ON_THE_GRID[found]
    codes[..., middle, -1] = _IN_HANDS[hands]
    # A level may leave the agent's cell unseen, but only a blank image does not show the cell ahead.
    if np.any(codes == _INVALID) or np.any(hands + found[..., middle, -2] == UNSEEN):
        raise InputError("the view shows the agent carrying something that cannot be carried")
    return codes


def _look_up(symbols: NDArray[np.integer]) -> Bytes:
    if symbols.dtype != np.uint8 and not np.all((symbols >= 0) & (symbols <= np.iinfo(np.uint8).max)):
        raise InputError(_NO_SUCH_CELL)
    known = np.minimum(symbols, _UNKNOWN_SYMBOL)
    codes: Bytes = NEAREST[known[..., 0], known[..., 1], known[..., 2]]
    return codes


def to_symbolic(codes: Bytes) -> Bytes:
    return SYMBOLS.take(codes, axis=0)


def to_pixels(codes: Bytes) -> Bytes:
    """`[..., 7, 7]` codes as the `[..., 56, 56, 3]` images of MiniGrid's `RGBImgPartialObsWrapper`."""
    tiles = np.moveaxis(atlas().take(codes, axis=0), -5, -3)
    return tiles.reshape(*codes.shape[:-2], VIEW * TILE, VIEW * TILE, 3)


def draw_tile(code: int, size: int, *, heading: int | None = None, lit: bool = False) -> Bytes:
    """Draw one cell with MiniGrid's renderer, with the agent on top if given a heading."""
    # Imported here because minigrid starts pygame, which most users of this module never need.
    from minigrid.core.grid import Grid

    tile: Bytes = Grid.render_tile(to_object(code), heading, lit, size).astype(np.uint8)
    return tile


def to_object(code: int) -> Any:
    """Return MiniGrid's object for one cell, or None."""
    from minigrid.core.constants import IDX_TO_COLOR
    from minigrid.core.world_object import Goal, WorldObj

    kind, color, state = SYMBOLS[code].tolist()
    thing = WorldObj.decode(kind, color, state)
    # `decode` may drop a goal's color.
    return Goal(IDX_TO_COLOR[color]) if isinstance(thing, Goal) else thing


@cache
def atlas() -> Bytes:
    """Every tile of a pixel view: `[TILE_COUNT, 8, 8, 3]`."""
    return draw_atlas(TILE)


def draw_atlas(size: int) -> Bytes:
    facing_up = 3
    return np.stack(
        [
            draw_tile(code, size, heading=facing_up if code >= HANDS else None, lit=code != UNSEEN)
            for code in range(TILE_COUNT)
        ]
    )
