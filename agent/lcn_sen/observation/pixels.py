"""Reads the pictures of MiniGrid's `RGBImgPartialObsWrapper`, by matching each tile with MiniGrid's own."""

from functools import lru_cache

import numpy as np

from lcn_sen.errors import InputError
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import GOAL, GREY_WALL, HANDS, TILE_COUNT, UNSEEN, WALL, Bytes
from lcn_sen.observation.views import VIEW_SIZES
from lcn_sen.vocabulary import COLORS, Action

SMALLEST_TILE, LARGEST_TILE = 5, 64
"""With smaller tiles an open door looks like an empty cell."""
_UNKNOWN = 255


class PixelReader:
    """Reads one episode's pictures. A wall looks like a goal square of its color until it hides or blocks."""

    def __init__(self) -> None:
        self._shape: tuple[int, int] | None = None
        """The picture's side in pixels and in cells, once one has been read."""
        self._walls, self._last = {GREY_WALL}, np.zeros(0, np.uint8)

    def read(self, image: Bytes, view_size: int | None, action: int | None) -> Bytes:
        """The picture as tile codes, `[x, y]`. `action` is the one that led to it."""
        pixels = len(image)
        if self._shape and self._shape[0] == pixels:
            codes = _match(image, self._shape[1])
        else:
            codes = _match_any(image, view_size)
            self._shape = pixels, len(codes)
        hands = len(codes) // 2, -1
        codes[hands] = codes[hands] if HANDS <= codes[hands] < TILE_COUNT else tiles.UNKNOWN_IN_HANDS
        if action == Action.FORWARD and np.array_equal(codes, self._last):
            self._walls.add(int(codes[len(codes) // 2, -2]))
        self._last = codes.copy()
        is_unseen = np.pad(codes == UNSEEN, 1)
        is_hiding = is_unseen[1:-1, :-2] | is_unseen[:-2, 1:-1] | is_unseen[2:, 1:-1]
        self._walls.update(codes[is_hiding].tolist())
        for wall in set(range(WALL, WALL + len(COLORS))) - self._walls:
            codes[codes == wall] = GOAL + wall - WALL
        codes[codes == _UNKNOWN] = GREY_WALL
        return codes


def _match_any(image: Bytes, view_size: int | None) -> Bytes:
    """Match the tiles at the view size that puts the agent at the bottom, in the middle."""
    pixels = len(image)
    sides = [side for side in ([view_size] if view_size else VIEW_SIZES) if pixels % side == 0]
    # The usual size goes first, since drawing each size's tiles takes a while.
    for side in sorted(sides, key=lambda side: side != tiles.VIEW):
        if SMALLEST_TILE <= pixels // side <= LARGEST_TILE:
            codes = _match(image, side)
            if HANDS <= codes[side // 2, -1] < TILE_COUNT:
                return codes
    view = f"a view of {view_size} cells" if view_size else "a view"
    raise InputError(
        f"these {pixels}x{pixels} pixels are not {view} that RGBImgPartialObsWrapper drew with a tile_size "
        f"from {SMALLEST_TILE} to {LARGEST_TILE}; remove RGBImgObsWrapper, or what resizes or recolors it"
    )


def _match(image: Bytes, side: int) -> Bytes:
    size = len(image) // side
    known, cut = _codes(size), image.reshape(side, size, side, size, 3).transpose(2, 0, 1, 3, 4)
    return np.array([[known.get(tile.tobytes(), _UNKNOWN) for tile in column] for column in cut], np.uint8)


@lru_cache(maxsize=8)
def _codes(size: int) -> dict[bytes, int]:
    """The code of each tile's bytes. Where a wall and a goal square look the same, it is the wall's."""
    return {tile.tobytes(): code for code, tile in reversed(list(enumerate(tiles.draw_atlas(size))))}
