"""How far each known cell is, and which doors and objects lie on the way. SEN is never told a path."""

import heapq
from collections import defaultdict
from functools import cached_property

from lcn_sen.missions.sketch import BARRIERS, DOORS, FLOORS, LOCKED, PORTABLE, STEPS, Sketch, Thing
from lcn_sen.vocabulary import Color, Kind

# In steps, roughly.
DOOR_COST, OBJECT_COST, KEY_COST = 3, 20, 10


class Ways:
    """A locked door can be passed once a key of its color is in hand or can be reached."""

    def __init__(self, sketch: Sketch) -> None:
        self._sketch = sketch
        self.costs: dict[int, int] = {}
        self.unseen: list[int] = []
        """The cells at the edge of the map, nearest first."""
        self.keys: dict[Color, Thing] = {}
        """The nearest of each color."""
        self._previous: dict[int, int] = {}
        if sketch.carried and sketch.carried.target.kind is Kind.KEY:
            self.keys[sketch.carried.target.color] = sketch.carried
        self._queue = [(0, sketch.cell, sketch.cell)]
        self._locked: defaultdict[Color, list[int]] = defaultdict(list)
        while self._queue:
            cost, cell, previous = heapq.heappop(self._queue)
            if cell not in self.costs:
                self.costs[cell], self._previous[cell] = cost, previous
                self._visit(cell, cost)

    @cached_property
    def open_floor(self) -> list[int]:
        """The cells that can be walked to past no door or object."""
        sketch, cells = self._sketch, [self._sketch.cell]
        for here in cells:
            nearby = (here + step for step in STEPS)
            cells += [each for each in nearby if sketch.codes.get(each) in FLOORS and each not in cells]
        return cells

    def gates(self, cell: int) -> list[Thing]:
        """The doors and objects to get past before `cell`, in order."""
        codes, things = self._sketch.codes, self._sketch.things
        return [
            things[each] for each in self.path(cell)[:-1] if codes[each] in PORTABLE or codes[each] in DOORS
        ]

    def path(self, cell: int) -> list[int]:
        path = []
        while cell != self._sketch.cell:
            path.append(cell)
            cell = self._previous[cell]
        return path[::-1]

    def _visit(self, cell: int, cost: int) -> None:
        code, thing = self._sketch.codes.get(cell), self._sketch.things.get(cell)
        if code is None:
            self.unseen.append(cell)
        elif thing is None:
            self._leave(cell, cost)
        elif code in LOCKED:
            if thing.target.color in self.keys:
                self._unlock(cell, self.keys[thing.target.color])
            else:
                self._locked[thing.target.color].append(cell)
        else:
            self._leave(cell, cost + (OBJECT_COST if code in PORTABLE else DOOR_COST))
            if thing.target.kind is Kind.KEY and self.keys.setdefault(thing.target.color, thing) is thing:
                for door in self._locked[thing.target.color]:
                    self._unlock(door, thing)

    def _unlock(self, door: int, key: Thing) -> None:
        fetching = 0 if key.cell is None else 2 * self.costs[key.cell] + KEY_COST
        self._leave(door, self.costs[door] + DOOR_COST + fetching)

    def _leave(self, cell: int, cost: int) -> None:
        for step in STEPS:
            if cell + step not in self.costs and self._sketch.codes.get(cell + step) not in BARRIERS:
                heapq.heappush(self._queue, (cost + 1, cell + step, cell))
