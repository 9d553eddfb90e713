"""Pictures of whole grids."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from lcn_sen.errors import InputError
from lcn_sen.levels.playback import PICTURE_SHAPE
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, Bytes
from lcn_sen_env.simulator.batches import check_row
from lcn_sen_env.simulator.grid import Grids

MAX_TILE_SIZE = 64
MAX_SIDE = 2048

_FORWARD = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


class Scene(NamedTuple):
    """One episode at one moment."""

    cells: Bytes
    """`[width, height]` tile codes."""
    x: int
    y: int
    heading: int
    view: Bytes
    pictures: Mapping[tuple[int, int], bytes] = {}
    """Pictures of the objects that no tile code shows well, by cell."""
    carried: bytes = b""
    """Likewise the picture of what the agent carries."""
    sorts: Mapping[tuple[str, str, int], bytes] = {}
    """The same pictures, by the type, color and state of what they show."""

    def around_agent(self, side: int) -> "Scene":
        """Crop the scene around the agent to at most `side` cells a side."""
        left, top = (
            max(0, min(middle - side // 2, length - side))
            for middle, length in zip((self.x, self.y), self.cells.shape, strict=True)
        )
        cells = self.cells[left : left + side, top : top + side]
        pictures = {(x - left, y - top): picture for (x, y), picture in self.pictures.items()}
        return self._replace(cells=cells, x=self.x - left, y=self.y - top, pictures=pictures)


class _Pictured(NamedTuple):
    """What minigrid's renderer needs of an object."""

    picture: bytes

    def encode(self) -> tuple[bytes]:
        return (self.picture,)

    def render(self, canvas: Bytes) -> None:
        picture = Image.frombytes("RGB", PICTURE_SHAPE[:2], self.picture)
        canvas[:] = np.asarray(picture.resize(canvas.shape[1::-1]))


@lru_cache(4096)
def _tile(look: int | bytes, size: int, heading: int | None, lit: bool) -> Bytes:
    if isinstance(look, int):
        return tiles.draw_tile(look, size, heading=heading, lit=lit)
    from minigrid.core.grid import Grid

    return np.array(Grid.render_tile(_Pictured(look), heading, lit, size), np.uint8)


def scene_in(grids: Grids, row: int) -> Scene:
    check_row(row, len(grids.cells))
    return Scene(grids.layout(row).copy(), *grids.pose(row), grids.views()[row])


def draw_scene(scene: Scene, tile_size: int = 32) -> Bytes:
    """One grid as MiniGrid draws it, with the cells in the agent's view lit."""
    if not 1 <= tile_size <= MAX_TILE_SIZE:
        raise InputError(f"tile_size: must be from 1 to {MAX_TILE_SIZE}")
    cells, x, y, heading, view, pictures, *_ = scene
    tile_size = min(tile_size, MAX_SIDE // max(cells.shape))
    across, along = np.nonzero(view != tiles.UNSEEN)
    seen = (
        np.array([x, y])
        + np.outer(AGENT_Y - along, _FORWARD[heading])
        + np.outer(across - AGENT_X, _FORWARD[(heading + 1) % 4])
    )
    lit = set(map(tuple, seen.tolist()))

    def tile_at(cell: tuple[int, int]) -> Bytes:
        look = pictures.get(cell) or cells.item(cell)
        return _tile(look, tile_size, heading if cell == (x, y) else None, cell in lit)

    width, height = cells.shape
    return np.hstack([np.vstack([tile_at((i, j)) for j in range(height)]) for i in range(width)])
