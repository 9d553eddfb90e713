"""A scene as a level of the real minigrid, with positions drawn from a seed."""

from typing import Any

import numpy as np
from minigrid.core.mission import MissionSpace
from minigrid.core.roomgrid import RoomGrid
from minigrid.core.world_object import Ball, Box, Door, Floor, Goal, Key, Lava, WorldObj

from lcn_sen.vocabulary import Action
from lcn_sen_experiments.free_form.names import Names, role_of, table_name
from lcn_sen_experiments.free_form.scenes import Cell, Scene, Thing, color_of, kind_of

MAX_STEPS = 400
APART = 3
"""Cells between things, so that none is in the way or could be called another's neighbor."""
_CLASSES = {"key": Key, "ball": Ball, "box": Box, "tile": Floor}


def distance(first: Cell, second: Cell) -> int:
    return abs(first[0] - second[0]) + abs(first[1] - second[1])


class OwnType(WorldObj):  # type: ignore[misc]
    def __init__(self, name: str, color: str, role: str) -> None:
        super().__init__(name, color)
        self.role, self.state = role, 0

    def can_overlap(self) -> bool:
        return self.role in ("ground", "loot")

    def can_pickup(self) -> bool:
        return self.role == "item"

    def toggle(self, env: RoomGrid, pos: Cell) -> None:
        self.state ^= self.role == "lever"

    def encode(self) -> tuple[int, ...]:
        return *super().encode()[:2], self.state


class SceneLevel(RoomGrid):  # type: ignore[misc]
    def __init__(self, scene: Scene, names: Names) -> None:
        self.scene, self.names = scene, names
        self.named: dict[str, WorldObj] = {}
        columns, rows = scene.rooms
        space = MissionSpace(lambda: "")
        super().__init__(scene.room_size, rows, columns, max_steps=MAX_STEPS, mission_space=space)

    @property
    def agent_cell(self) -> Cell:
        return int(self.agent_pos[0]), int(self.agent_pos[1])

    def cells(self) -> dict[str, Cell]:
        """Return where each thing on the grid is. What is held or in a box is left out."""
        placed = {name: thing for name, thing in self.named.items() if thing.cur_pos is not None}
        cells = {name: (int(thing.cur_pos[0]), int(thing.cur_pos[1])) for name, thing in placed.items()}
        return {name: at for name, at in cells.items() if min(at) >= 0 and self.grid.get(*at) is placed[name]}

    def room_at(self, cell: Cell) -> str | None:
        """Name the room, in a row of rooms. A doorway is in none."""
        column, inside = divmod(cell[0], self.scene.room_size - 1)
        return f"{column + 1}_room" if inside else None

    def position(self, cell: Cell) -> str:
        """Say where a cell is, as `Agent.describe` does."""
        offset = np.subtract(cell, self.agent_cell)
        parts = (self.dir_vec @ offset, "ahead", "back"), (self.right_vec @ offset, "right", "left")
        return (
            f"({', '.join(f'{abs(far)} {plus if far > 0 else minus}' for far, plus, minus in parts if far)})"
        )

    def step(self, action: int) -> Any:
        front, faced = self.front_pos, self.grid.get(*self.front_pos)
        role, beyond = getattr(faced, "role", None), front + self.dir_vec
        if action == Action.FORWARD and role == "loot":
            self.grid.set(*front, None)
        elif action == Action.FORWARD and role == "crate" and not self.grid.get(*beyond):
            self.grid.set(*front, None)
            self.put_obj(faced, *beyond)
        elif action == Action.DROP and role == "place" and self.carrying:
            # Levels do it both ways: the thing covers the place, or is used up.
            if self._rand_bool():
                self.put_obj(self.carrying, *front)
            self.carrying: WorldObj | None = None
        return super().step(action)

    def gen_obs(self) -> Any:
        observation = super().gen_obs()
        x, y = observation["image"][..., 0].nonzero()
        cells = self.agent_cell + np.outer(6 - y, self.dir_vec) + np.outer(x - 3, self.right_vec)
        self.seen.update(map(tuple, cells.tolist()))
        return observation

    def _gen_grid(self, width: int, height: int) -> None:
        self.seen: set[Cell] = set()
        while True:
            super()._gen_grid(width, height)
            if self._furnish():
                return

    def _furnish(self) -> bool:
        """Return whether there was room for everything."""
        scene, self.named = self.scene, {}
        for name, state, room, wall in ((d.name, d.state, d.room, d.wall) for d in scene.doors):
            color = table_name(self.names, color_of(name))
            self.named[name] = Door(color, is_open=state == "open", is_locked=state == "locked")
            self.put_obj(self.named[name], *self.get_room(*room).door_pos[wall])
        self._taken = list(self.cells().values())
        self.agent_pos, self.agent_dir = self._rand_elem(self._floor(scene.start)), self._rand_int(0, 4)
        pieces = [(thing, self._make(thing.name, thing.holds)) for thing in scene.things]
        for thing, made in pieces + [(Thing("lava", room), Lava()) for room in scene.lava]:
            if not (free := [at for at in self._floor(thing.room) if self._suits(thing, at)]):
                return False
            self._taken.append(at := self._rand_elem(free))
            self.put_obj(made, *at)
        return True

    def _make(self, name: str, holds: str | None = None) -> WorldObj:
        kind, color = kind_of(name), table_name(self.names, color_of(name))
        if kind in self.names:
            self.named[name] = OwnType(table_name(self.names, kind), color, role_of(kind))
        else:
            self.named[name] = Goal() if name == "goal" else _CLASSES[kind](color)
        if holds:
            self.named[name].contains = self._make(holds)
        return self.named[name]

    def _floor(self, room: Cell) -> list[Cell]:
        (left, top), inside = self.get_room(*room).top, range(1, self.scene.room_size - 1)
        return [(left + x, top + y) for x in inside for y in inside]

    def _suits(self, thing: Thing, at: Cell) -> bool:
        neighbor = self.cells()[thing.beside] if thing.beside else None
        if (neighbor and distance(at, neighbor) != 1) or distance(at, self.agent_cell) < 2:
            return False
        if self.scene.has_own_types:
            # These rooms are fuller, but each thing can still be walked around.
            return all(max(abs(at[0] - x), abs(at[1] - y)) > 1 for x, y in self._taken)
        offset = at[0] - self.agent_pos[0], at[1] - self.agent_pos[1]
        ahead, right = self.dir_vec @ offset, self.right_vec @ offset
        is_on_side = {None: 1, "front": ahead, "behind": -ahead, "right": right, "left": -right}[
            thing.side
        ] > 0
        return is_on_side and all(distance(at, cell) >= APART for cell in self._taken if cell != neighbor)
