"""Reads the pictures of MiniGrid's `RGBImgPartialObsWrapper`, by matching each tile with MiniGrid's own."""

import zlib
from functools import lru_cache

import numpy as np

from lcn_sen.errors import InputError
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import EMPTY, GOAL, GREY_WALL, HANDS, TILE_COUNT, UNSEEN, WALL, Bytes
from lcn_sen.observation.views import VIEW_SIZES
from lcn_sen.observation.whole_grids import AGENT_TYPE
from lcn_sen.vocabulary import COLORS, Action

SMALLEST_TILE, LARGEST_TILE = 5, 64
"""With smaller tiles an open door looks like an empty cell."""
_UNKNOWN = 255
_OWN_TYPES = range(AGENT_TYPE + 1, 256)


class PixelReader:
    """Reads one episode's pictures. A wall looks like a goal square of its color until it hides or blocks."""

    def __init__(self) -> None:
        self._shape: tuple[int, int] | None = None
        """The picture's side in pixels and in cells, once one has been read."""
        self._walls, self._last = {GREY_WALL}, np.zeros(0, np.uint8)
        self._own: dict[bytes, tuple[int, int, int]] = {}
        """The symbol of each picture that MiniGrid lacks."""
        self._faced: Bytes | None = None

    @property
    def has_read(self) -> bool:
        return self._shape is not None

    def read(self, image: Bytes, view_size: int | None, action: int | None) -> Bytes:
        """The picture as symbols, `[x, y, 3]`. `action` is the one that led to it."""
        if not (self._shape and self._shape[0] == len(image)):
            self._shape = len(image), _side_of(image, view_size)
        codes, middle = _match(cut := _cut(image, self._shape[1])), self._shape[1] // 2
        hands, ahead = (middle, len(codes) - 1), (middle, -2)
        codes[hands] = codes[hands] if HANDS <= codes[hands] < TILE_COUNT else _UNKNOWN
        if action == Action.FORWARD and np.array_equal(image, self._last):
            self._walls.add(int(codes[ahead]))
        is_unseen = np.pad(codes == UNSEEN, 1)
        is_hiding = is_unseen[1:-1, :-2] | is_unseen[:-2, 1:-1] | is_unseen[2:, 1:-1]
        self._walls.update(codes[is_hiding].tolist())
        for wall in set(range(WALL, WALL + len(COLORS))) - self._walls:
            codes[codes == wall] = GOAL + wall - WALL
        symbols = tiles.SYMBOLS.take(codes, axis=0, mode="clip")
        # The agent is drawn over what it carries, so that has a picture of its own.
        if codes[hands] == _UNKNOWN and action == Action.PICKUP and self._faced is not None:
            self._own[cut[hands].tobytes()] = tuple(self._faced.tolist())
        for x, y in np.argwhere(codes == _UNKNOWN).tolist():
            symbols[x, y] = self._own.get(cut[x, y].tobytes()) or self._new_symbol(cut[x, y])
        can_lift = codes[hands] == HANDS and codes[ahead] == _UNKNOWN
        self._last, self._faced = image, symbols[ahead].copy() if can_lift else None
        return symbols

    def _new_symbol(self, tile: Bytes) -> tuple[int, int, int]:
        """The type comes from a hash, so that a picture keeps it from one episode to the next."""
        taken, first = {symbol[0] for symbol in self._own.values()}, zlib.crc32(picture := tile.tobytes())
        for place in range(first, first + len(_OWN_TYPES)):
            if (number := _OWN_TYPES[place % len(_OWN_TYPES)]) not in taken:
                return self._own.setdefault(picture, (number, _nearest_color(tile), 0))
        raise InputError(
            f"this episode shows over {len(_OWN_TYPES)} tile pictures that MiniGrid lacks; remove the "
            "wrapper that adds noise, or give it symbolic views"
        )


def _nearest_color(tile: Bytes) -> int:
    """Compare hues, since a small thing covers little of its tile."""
    middles = tiles.atlas()[:, tiles.TILE // 2, tiles.TILE // 2].astype(float)
    colors, ink = middles[GOAL:HANDS] - middles[EMPTY], (tile[1:, 1:] - middles[EMPTY]).sum((0, 1))
    return int(np.argmax(colors @ ink / np.linalg.norm(colors, axis=1)))


def _side_of(image: Bytes, view_size: int | None) -> int:
    """Find the view size that puts the agent at the bottom, in the middle."""
    pixels, shares_known = len(image), {}
    sides = [side for side in ([view_size] if view_size else VIEW_SIZES) if pixels % side == 0]
    # The usual size goes first, since drawing each size's tiles takes a while.
    for side in sorted(sides, key=lambda side: side != tiles.VIEW):
        if SMALLEST_TILE <= (size := pixels // side) <= LARGEST_TILE:
            codes, alone = _match(cut := _cut(image, side)), _atlas(size)[HANDS]
            if HANDS <= codes[side // 2, -1] < TILE_COUNT:
                return side
            # It may carry a level's own type. Even so, the pixels in which it is reddest look the same.
            redness = alone[..., 0].astype(int) - alone[..., 1]
            if (cut[side // 2, -1] == alone)[redness == redness.max()].all() and (codes != _UNKNOWN).any():
                shares_known[side] = (codes != _UNKNOWN).mean()
    if shares_known:
        return max(shares_known, key=shares_known.__getitem__)
    view = f"a view of {view_size} cells" if view_size else "a view"
    raise InputError(
        f"these {pixels}x{pixels} pixels are not {view} that RGBImgPartialObsWrapper drew with a tile_size "
        f"from {SMALLEST_TILE} to {LARGEST_TILE}; remove RGBImgObsWrapper, or what resizes or recolors it"
    )


def _cut(image: Bytes, side: int) -> Bytes:
    size = len(image) // side
    return image.reshape(side, size, side, size, 3).transpose(2, 0, 1, 3, 4)


def _match(cut: Bytes) -> Bytes:
    known = _codes(cut.shape[2])
    return np.array([[known.get(tile.tobytes(), _UNKNOWN) for tile in column] for column in cut], np.uint8)


_atlas = lru_cache(maxsize=8)(tiles.draw_atlas)


@lru_cache(maxsize=8)
def _codes(size: int) -> dict[bytes, int]:
    """The code of each tile's bytes. Where a wall and a goal square look the same, it is the wall's."""
    return {tile.tobytes(): code for code, tile in reversed(list(enumerate(_atlas(size))))}
