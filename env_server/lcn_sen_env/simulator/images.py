"""`tiles.to_symbolic` and `tiles.to_pixels`, compiled, for a batch of views that the simulator made."""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import TILE, VIEW, Bytes
from lcn_sen.runtime.jit import kernel

# Two neighboring codes at once, as three 16-bit words.
_PAIRS = np.zeros((256, 256, 8), np.uint8)
_PAIRS[:, : tiles.TILE_COUNT, :3], _PAIRS[: tiles.TILE_COUNT, :, 3:6] = tiles.SYMBOLS, tiles.SYMBOLS[:, None]
_SYMBOL_WORDS = _PAIRS.view(np.uint16).reshape(-1, 4)
_WORDS_PER_LINE = TILE * 3 // 8


def symbolic(views: Bytes) -> Bytes:
    images = np.empty((len(views), VIEW, VIEW, 3), np.uint8)
    even = len(views) // 2 * 2
    _spell(views[:even].reshape(-1).view(np.uint16), _SYMBOL_WORDS, images[:even].reshape(-1).view(np.uint16))
    if even < len(views):
        images[even] = tiles.to_symbolic(views[even])
    return images


def pixels(views: Bytes) -> Bytes:
    images = np.empty((len(views), VIEW, TILE, VIEW, _WORDS_PER_LINE), np.uint64)
    _paint(views, tiles.atlas().reshape(-1, TILE, TILE * 3).view(np.uint64), images)
    return images.view(np.uint8).reshape(len(views), VIEW * TILE, VIEW * TILE, 3)


@kernel
def _spell(pairs: NDArray[np.uint16], words: NDArray[np.uint16], images: NDArray[np.uint16]) -> None:
    for at in range(len(pairs)):
        pair = pairs[at]
        images[3 * at], images[3 * at + 1], images[3 * at + 2] = (
            words[pair, 0],
            words[pair, 1],
            words[pair, 2],
        )


@kernel
def _paint(views: Bytes, atlas: NDArray[np.uint64], images: NDArray[np.uint64]) -> None:
    for row in range(len(views)):
        for y in range(VIEW):
            for x in range(VIEW):
                code = views[row, x, y]
                for line in range(TILE):
                    for word in range(_WORDS_PER_LINE):
                        images[row, y, line, x, word] = atlas[code, line, word]
