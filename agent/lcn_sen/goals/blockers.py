"""What blocks the cheapest way to each cell of the map, and how to say so."""

import heapq
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lcn_sen.model.locks import Locks
from lcn_sen.observation.tiles import LAVA, OPAQUE_SOLID, UNSEEN
from lcn_sen.records import Cause
from lcn_sen.runtime.jit import kernel
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import LOCKED, PORTABLE, SOLID, STEPS, WALLS
from lcn_sen.world.grid_map import CODES, Ints, Size, index_of
from lcn_sen.world.legend import Numbers

DOOR_TOLL, BARRIER_TOLL, WALL_TOLL = 2**16, 2**32, 2**48
"""Each outweighs any number of the one before, so a way leads through a wall only if there is no other."""

_TOLLS = np.select(
    [np.isin(CODES, list(codes)) for codes in (LOCKED, (LAVA, SOLID[0]), (*WALLS, OPAQUE_SOLID))],
    [DOOR_TOLL, BARRIER_TOLL, WALL_TOLL],
)
_NO_WAY, _NOTHING = -1, 2**40
"""In place of a cost, and of a blocker's cell."""


class Blockers:
    """A blocker goes by its cell. It is the first of the hardest obstacles on the cheapest way to a place.

    A locked door is no obstacle if its likely key is within reach. What `avoided` marks, by its tile's
    number, is one. Cells that are only due for another look count as they were last seen.
    """

    def __init__(
        self, world: World, locks: Locks, avoided: NDArray[np.bool_] | Literal[False] = False
    ) -> None:
        self._world, self._locks = world, locks
        self._tolls = np.maximum(_TOLLS[world.maps.legends.roles[world.row]], BARRIER_TOLL * avoided)
        doors = {door.tile: door for door in world.things.values() if door.code in LOCKED}
        while True:
            self._costs, self._blockers, self._unseen = _search(
                world.maps.tiles[world.row], self._tolls, world.size, world.cell
            )
            opened = [
                tile
                for tile, door in doors.items()
                if self._tolls[tile] == DOOR_TOLL and any(map(self.is_in_reach, self._keys_for(door)))
            ]
            if not opened:
                break
            self._tolls[opened] = 0

    @property
    def is_all_seen(self) -> bool:
        """Whether nothing unseen is within reach."""
        return all(self._cost(cell) >= DOOR_TOLL for cell in self._unseen[:1])

    def is_in_reach(self, thing: Thing) -> bool:
        return thing is self._world.carried or 0 <= self._cost(thing.cell) < DOOR_TOLL

    def on_way_to(self, cells: Iterable[int | None], *, must_open: bool = False) -> list[int]:
        """The blocker of the nearest cell, if it has one. With `must_open`, a locked door blocks itself."""

        def toll(cell: int) -> int:
            return DOOR_TOLL * (must_open and self._toll(cell) == DOOR_TOLL)

        known = [cell for cell in cells if cell is not None and self._cost(cell) != _NO_WAY]
        if (nearest := min(known, key=lambda cell: self._cost(cell) + toll(cell), default=None)) is None:
            return []
        blocker = self._blockers.item(index_of(nearest, self._world.size))
        return [blocker] if blocker != _NOTHING else [nearest] if toll(nearest) else []

    def of_search(self) -> list[int]:
        """What keeps the agent from unseen cells, other than walls, at which every level ends."""
        cells = (cell for cell in self._unseen if self._cost(cell) < WALL_TOLL)
        return [blocker for cell in cells for blocker in self.on_way_to([cell])]

    def cause(self, blockers: Sequence[int], otherwise: Cause) -> Cause:
        return Cause.NO_KEY if any(map(self._door_at, blockers)) else otherwise

    def clauses(self, blockers: Sequence[int], it: int | None = None) -> str:
        """Say why each blocks, in clauses that go on with a sentence. The door in the cell `it` is "it"."""
        keyless, clauses, cells = list[str](), list[str](), list(dict.fromkeys(blockers))
        for cell in cells:
            name = "it" if cell == it else self._name(cell)
            if not (door := self._door_at(cell)):
                clauses += [f"{name} is in the way"] * (cell in blockers)
                continue
            keys = sorted(self._keys_for(door), key=lambda key: self._cost(key.cell))
            for blocker in (before_key := self.on_way_to(key.cell for key in keys[:1])):
                place = "that door" if blocker == cell else self._name(blocker)
                clauses.append(f"the {keys[0].target} for {name} is behind {place}")
                cells += [blocker] * (blocker not in cells)
            keyless += [name] * (not before_key)
        if keyless:
            clauses.append(f"I have found no key that opens {' or '.join(dict.fromkeys(keyless))}")
        return "".join(f", and {clause}" for clause in dict.fromkeys(clauses))

    def _keys_for(self, door: Thing) -> list[Thing]:
        things = filter(None, (*self._world.things.values(), self._world.carried))
        return [
            key
            for key in things
            if key.code in PORTABLE and self._locks.is_likely(door.target.color, key.target)
        ]

    def _cost(self, cell: int | None) -> int:
        return _NO_WAY if cell is None else self._costs.item(index_of(cell, self._world.size))

    def _toll(self, cell: int) -> int:
        toll: int = self._tolls.item(self._world.tile_at(cell))
        return toll

    def _door_at(self, cell: int) -> Thing | None:
        return self._world.things[cell] if self._toll(cell) == DOOR_TOLL else None

    def _name(self, cell: int) -> str:
        if (tile := self._world.tile_at(cell)) == LAVA:
            return "lava"
        return "a wall" if tile in WALLS else f"the {self._world.beliefs.name_of(tile)}"


@kernel
def _search(tiles: Numbers, tolls: Ints, size: Size, start: int) -> tuple[Ints, Ints, list[int]]:
    """Return each cell's cost and blocker, and the unseen cells at the map's edge, nearest first."""
    costs, blockers = np.full(len(tiles), _NO_WAY), np.full(len(tiles), _NOTHING)
    queue, unseen = [(0, start, 0, _NOTHING)], [0][:0]
    while queue:
        cost, cell, hardest, blocker = heapq.heappop(queue)
        index = index_of(cell, size)
        if costs[index] != _NO_WAY:
            continue
        costs[index], blockers[index] = cost, blocker
        if tiles[index] == UNSEEN and cell != start:
            unseen.append(cell)
            continue
        toll = tolls[tiles[index]] * (cell != start)
        if toll > hardest:
            hardest, blocker = toll, cell
        for step in STEPS:
            heapq.heappush(queue, (cost + 1 + toll, cell + step, hardest, blocker))
    return costs, blockers, unseen
