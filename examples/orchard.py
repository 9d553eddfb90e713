"""A level with objects, mechanics and rewards of its own, none of which the agent is told.

lcn-sen run examples/orchard.py --episodes 30
"""

from minigrid.core.constants import COLORS, OBJECT_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Door, Goal, WorldObj
from minigrid.minigrid_env import MiniGridEnv
from minigrid.utils.rendering import fill_coords, point_in_circle, point_in_line, point_in_rect

OBJECT_TO_IDX.update(lever=11, apple=12, mushroom=13)
WORTH = {"apple": 0.5, "mushroom": -1.0}


class Lever(WorldObj):
    def toggle(self, env, position):
        env.door.is_locked, env.door.is_open = False, True

    def render(self, image):
        fill_coords(image, point_in_line(0.5, 0.8, 0.7, 0.3, r=0.04), (200, 200, 200))
        fill_coords(image, point_in_circle(0.7, 0.25, 0.13), COLORS[self.color])
        fill_coords(image, point_in_rect(0.2, 0.8, 0.75, 0.9), COLORS["grey"])


class Apple(WorldObj):
    def can_pickup(self):
        return True

    def render(self, image):
        fill_coords(image, point_in_circle(0.5, 0.58, 0.3), COLORS[self.color])
        fill_coords(image, point_in_line(0.5, 0.3, 0.66, 0.14, r=0.05), COLORS["green"])


class Mushroom(Apple):
    def render(self, image):
        cap = point_in_circle(0.5, 0.55, 0.38)
        fill_coords(image, lambda x, y: cap(x, y) and y < 0.55, COLORS[self.color])
        fill_coords(image, point_in_rect(0.4, 0.6, 0.55, 0.88), (230, 220, 200))


class Orchard(MiniGridEnv):
    def __init__(self):
        super().__init__(MissionSpace(lambda: ""), width=13, height=7, max_steps=200)

    def _gen_grid(self, width, height):
        self.grid, self.door = Grid(width, height), Door("blue", is_locked=True)
        self.grid.wall_rect(0, 0, width, height)
        self.grid.vert_wall(7, 0)
        self.put_obj(self.door, 7, 3)
        self.put_obj(Goal(), 11, self._rand_int(1, 6))
        self.put_obj(Lever("lever", "yellow"), self._rand_int(1, 7), 1)
        for thing in (Apple("apple", "red"), Apple("apple", "red"), Mushroom("mushroom", "purple")):
            self.place_obj(thing, top=(1, 3), size=(5, 3))
        self.place_agent(top=(1, 2), size=(6, 1))

    def step(self, action):
        _, reward, terminated, truncated, info = super().step(action)
        if self.carrying:
            reward, self.carrying = WORTH[self.carrying.type], None
        return self.gen_obs(), reward, terminated, truncated, info
