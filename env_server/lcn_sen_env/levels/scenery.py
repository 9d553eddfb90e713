"""Reads a level's whole grid, for people, with pictures of the objects that a user has made."""

from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from lcn_sen.levels.playback import PICTURE_SHAPE
from lcn_sen.observation import tiles
from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import EMPTY, Bytes
from lcn_sen_env.simulator.drawing import Scene

_UP = 3
_SAMPLES = 3
"""Supersampling along a pixel's side, as in minigrid's renderer."""
_GRID_LINE_WIDTH, _GRID_LINE_GREY = 2, 100


class Scenery:
    """Reads scenes from a level. Most steps change no cell, so it caches the last grid."""

    def __init__(self) -> None:
        self._grid: list[Any] = []
        self._things: dict[tuple[int, int], Any] = {}
        self._symbols: list[Any] | None = None
        self._cells: Bytes = np.zeros((0, 0), np.uint8)
        self._pictures: dict[tuple[int, int], bytes] = {}
        self._sorts: dict[tuple[str, str, int], bytes] = {}

    def scene(self, level: Any, view: Bytes, names: Names) -> Scene:
        if level is None:
            # Only its view can be shown.
            cells = view.copy()
            cells[tiles.AGENT_X, tiles.AGENT_Y] = EMPTY
            return Scene(cells, tiles.AGENT_X, tiles.AGENT_Y, _UP, view)
        grid = level.grid
        if grid.grid != self._grid:
            self._grid, self._symbols = list(grid.grid), None
            self._things = {
                (at % grid.width, at // grid.width): thing for at, thing in enumerate(grid.grid) if thing
            }
        if (symbols := [tuple(thing.encode()) for thing in self._things.values()]) != self._symbols:
            self._symbols, self._cells = symbols, np.full((grid.width, grid.height), EMPTY, np.uint8)
            places = np.array(list(self._things), np.intp).reshape(-1, 2)
            self._cells[tuple(places.T)] = tiles.cells_from_symbolic(
                np.array(symbols, np.uint8).reshape(-1, 3)
            )
            pictures = list(map(_picture, self._things.values(), symbols))
            self._sorts = _named(dict(zip(symbols, pictures, strict=True)), names)
            self._pictures = {
                cell: picture for cell, picture in zip(self._things, pictures, strict=True) if picture
            }
        x, y = map(int, level.agent_pos)
        carried = _picture(level.carrying, held := tuple(level.carrying.encode())) if level.carrying else b""
        sorts = self._sorts | _named({held: carried}, names) if carried else self._sorts
        return Scene(self._cells, x, y, int(level.agent_dir), view, self._pictures, carried, sorts)


def _named(pictures: dict[tuple[int, ...], bytes], names: Names) -> dict[tuple[str, str, int], bytes]:
    return {
        (str(names.kind(kind)), str(names.color(color)), int(state)): picture
        for (kind, color, state), picture in pictures.items()
        if picture
    }


def _picture(thing: Any, symbol: tuple[int, ...]) -> bytes:
    """Draw an object, or return b"" if its tile code shows it well. Objects that encode alike share one."""
    if not (slot := _slot(thing.__class__, symbol)):
        slot.append(b"" if _is_stock(thing, symbol) else _drawn(thing))
    return slot[0]


@lru_cache(4096)
def _slot(kind: type, symbol: tuple[int, ...]) -> list[bytes]:
    return []


def _is_stock(thing: Any, symbol: tuple[int, ...]) -> bool:
    nearest = tiles.to_symbolic(tiles.cells_from_symbolic(np.array(symbol, np.uint8)))
    stock = import_module("minigrid.core.world_object").WorldObj.decode(*nearest.tolist())
    return stock is not None and (type(stock).render, stock.encode()) == (type(thing).render, symbol)


def _drawn(thing: Any) -> bytes:
    side = PICTURE_SHAPE[0]
    canvas = np.zeros((side * _SAMPLES, side * _SAMPLES, 3), np.uint8)
    canvas[:_GRID_LINE_WIDTH] = canvas[:, :_GRID_LINE_WIDTH] = _GRID_LINE_GREY
    # A level that is never shown need not say how its objects look.
    with suppress(Exception):
        thing.render(canvas)
        return bytes(canvas.reshape(side, _SAMPLES, side, _SAMPLES, 3).mean((1, 3)).astype(np.uint8))
    return b""
