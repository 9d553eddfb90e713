"""A level with types and a color of its own. Importing this registers it as Own-Mine-v0."""

import gymnasium
import numpy as np
from minigrid.core.constants import COLOR_TO_IDX, COLORS, IDX_TO_COLOR, IDX_TO_OBJECT, OBJECT_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Goal, Key, WorldObj
from minigrid.minigrid_env import MiniGridEnv
from minigrid.utils.rendering import fill_coords, point_in_rect

GEM, POST, PINK = 50, 51, 12
OBJECT_TO_IDX.update(RoughGem=GEM, post=POST)
IDX_TO_OBJECT.update({GEM: "RoughGem", POST: "post"})
COLOR_TO_IDX["pink"], IDX_TO_COLOR[PINK], COLORS["pink"] = PINK, "pink", np.array([255, 128, 192])


class Own(WorldObj):
    def can_pickup(self):
        return self.type == "RoughGem"

    def encode(self):
        return *super().encode()[:2], 7 * (self.type == "post")

    def render(self, img):
        fill_coords(img, point_in_rect(0.1, 0.9, 0.1, 0.9 if self.can_pickup() else 0.5), COLORS[self.color])


class Mine(MiniGridEnv):
    """The agent faces south, toward a pink gem. Behind that stand a blue post and a red key."""

    def __init__(self, **settings):
        super().__init__(MissionSpace(lambda: "go to the goal"), grid_size=7, max_steps=50, **settings)

    def _gen_grid(self, width, height):
        self.grid, self.agent_pos, self.agent_dir = Grid(width, height), (2, 1), 1
        self.grid.wall_rect(0, 0, width, height)
        for y, thing in enumerate([Own("RoughGem", "pink"), Own("post", "blue"), Key("red")], 2):
            self.put_obj(thing, 2, y)
        self.put_obj(Goal(), 4, 3)


gymnasium.register("Own-Mine-v0", Mine)
