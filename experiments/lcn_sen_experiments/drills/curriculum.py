"""A user's level that keeps state from episode to episode. Importing this registers it."""

from typing import Any

import gymnasium
from minigrid.core.world_object import Wall
from minigrid.envs import EmptyEnv

LEVEL = "Drill-Curriculum-v0"


class Curriculum(EmptyEnv):  # type: ignore[misc]
    """Its layout depends on all steps so far, so an episode that is lost or doubled changes the rest."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(size=8, agent_start_pos=None, max_steps=60, **settings)
        self._steps_ever = 0

    def step(self, action: int) -> Any:
        self._steps_ever += 1
        return super().step(action)

    def _gen_grid(self, width: int, height: int) -> None:
        super()._gen_grid(width, height)
        for _ in range(self._steps_ever % 5):
            self.place_obj(Wall(), (2, 2), (3, 3))


gymnasium.register(LEVEL, f"{__name__}:Curriculum")
