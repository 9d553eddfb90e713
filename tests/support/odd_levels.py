"""Levels whose rewards, memory or faults mislead a report. Importing this registers them as Odd-*."""

import os
from pathlib import Path

import gymnasium
import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Goal, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv
from minigrid.wrappers import MoveActionWrapper, PositionBonus, ReseedWrapper

PINK = 255, 105, 180


class Lantern(Ball):
    def render(self, img):
        img[:] = PINK


class Room(MiniGridEnv):
    """A goal square, which may be `sealed` in. A step brings `each_step`, and the goal `on_goal`."""

    def __init__(self, each_step=0, on_goal=1, sealed=False, flag="", mission="go to the goal", max_steps=30):
        self.each_step, self.on_goal, self.sealed, self.flag = each_step, on_goal, sealed, flag
        self.episodes = 0
        super().__init__(MissionSpace(lambda: mission), grid_size=6, max_steps=max_steps)

    def _gen_grid(self, width, height):
        self.episodes += 1
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        self.put_obj(Goal(), 4, 4)
        for cell in [(3, 4), (4, 3)] * self.sealed:
            self.put_obj(Wall(), *cell)
        self.furnish()
        self.place_agent(size=(3, 3))

    def furnish(self):
        pass

    def step(self, action):
        observation, _, terminated, truncated, _ = super().step(action)
        is_on_goal = isinstance(self.grid.get(*self.agent_pos), Goal)
        # The flag says the opposite of the ending, so that a test can tell which one was used.
        info = {self.flag: np.bool_(not is_on_goal)} if self.flag else {}
        return observation, self.on_goal if is_on_goal else self.each_step, terminated, truncated, info


class Closing(Room):
    """Its goal is sealed in from its fourth episode on."""

    def _gen_grid(self, width, height):
        self.sealed = self.episodes >= 3
        super()._gen_grid(width, height)


class Lit(Room):
    """It has an object of its own, and writes to the file that `log` names."""

    def __init__(self, log=""):
        if log:
            Path(log).write_text("made")
        super().__init__()

    def furnish(self):
        self.put_obj(Lantern("red"), 4, 1)


class Volcano(Room):
    def furnish(self):
        self.put_obj(Lava(), 1, 4)


class Unseeded(Room):
    def furnish(self):
        self.put_obj(Ball(np.random.default_rng().choice(["red", "blue", "green", "purple"])), 3, 1)


class Sweets(Room):
    """Balls vanish when picked up, and the third ends the episode. They pay in the first `fresh` episodes."""

    def __init__(self, fresh=100):
        self.fresh = fresh
        super().__init__()

    def furnish(self):
        self.grid.set(4, 4, None)
        self.eaten = 0
        for cell in [(4, 1), (1, 4), (4, 4)]:
            self.put_obj(Ball("red"), *cell)

    def step(self, action):
        _, _, _, truncated, info = super().step(action)
        reward, self.carrying = float(self.carrying is not None and self.episodes <= self.fresh), None
        self.eaten += reward
        return self.gen_obs(), reward, self.eaten == 3, truncated, info


class Faulty(Room):
    """From its second episode on, it does what `fault` says."""

    def __init__(self, fault="hang"):
        self.fault = fault
        super().__init__()

    def furnish(self):
        if self.episodes > 1 and self.fault == "hang":
            self.place_obj(Ball(), top=(4, 4), size=(1, 1))
        elif self.episodes > 1 and self.fault == "hang in C":
            sum(range(10**12))
        elif self.episodes > 1 and self.fault == "swell":
            self.ballast = np.ones(2**30, np.uint8)
        elif self.episodes > 1:
            os._exit(7)


for kind in (Room, Closing, Lit, Unseeded, Sweets, Faulty):
    gymnasium.register(f"Odd-{kind.__name__}-v0", kind)
gymnasium.register("Odd-Bonus-v0", lambda **settings: PositionBonus(Room(**settings)))
gymnasium.register("Odd-Reseeded-v0", lambda: ReseedWrapper(Room(), seeds=[1, 2, 3]))
gymnasium.register("Odd-Moves-v0", lambda: MoveActionWrapper(Room()))
