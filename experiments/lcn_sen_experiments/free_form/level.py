"""A scene as a level of the real minigrid, with positions drawn from a seed."""

from minigrid.core.mission import MissionSpace
from minigrid.core.roomgrid import RoomGrid
from minigrid.core.world_object import Ball, Box, Door, Goal, Key, Lava, WorldObj

from lcn_sen_experiments.free_form.scenes import Cell, Scene, Thing, color_of, kind_of

MAX_STEPS = 400
APART = 3
"""Cells between things, so that none is in the way or could be called another's neighbor."""
_CLASSES = {"key": Key, "ball": Ball, "box": Box}


def distance(first: Cell, second: Cell) -> int:
    return abs(first[0] - second[0]) + abs(first[1] - second[1])


class SceneLevel(RoomGrid):  # type: ignore[misc]
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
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

    def _gen_grid(self, width: int, height: int) -> None:
        while True:
            super()._gen_grid(width, height)
            if self._furnish():
                return

    def _furnish(self) -> bool:
        """Return whether there was room for everything."""
        scene, self.named = self.scene, {}
        for name, state, room, wall in ((d.name, d.state, d.room, d.wall) for d in scene.doors):
            self.named[name] = Door(color_of(name), is_open=state == "open", is_locked=state == "locked")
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
        self.named[name] = Goal() if name == "goal" else _CLASSES[kind_of(name)](color_of(name))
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
        offset = at[0] - self.agent_pos[0], at[1] - self.agent_pos[1]
        ahead, right = self.dir_vec @ offset, self.right_vec @ offset
        is_on_side = {None: 1, "front": ahead, "behind": -ahead, "right": right, "left": -right}[
            thing.side
        ] > 0
        return is_on_side and all(distance(at, cell) >= APART for cell in self._taken if cell != neighbor)
