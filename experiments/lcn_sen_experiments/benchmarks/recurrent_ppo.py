"""RecurrentPPO on the one-room tasks, which minigrid steps and draws in pixels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import WorldObj
from minigrid.minigrid_env import MiniGridEnv
from minigrid.wrappers import RGBImgPartialObsWrapper
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import DummyVecEnv

from lcn_sen.observation import tiles
from lcn_sen.practice import Randomization, Verdict
from lcn_sen.vocabulary import SLOT_SIZES
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.simulator.grid import CARRIED

ENVS, HORIZON, MINIBATCHES = 256, 16, 4
"""With fewer environments it is slower."""
FRAMES = ENVS * HORIZON

_SLOT_STARTS = np.cumsum([0, *SLOT_SIZES[:-1]])


class _Room(MiniGridEnv):  # type: ignore[misc]
    """Our simulator draws each level and judges each action, which minigrid has no rules for."""

    def __init__(self) -> None:
        self.rooms = OneRoom(1, Randomization(), True, "all")
        super().__init__(MissionSpace(lambda: ""), grid_size=tiles.VIEW, max_steps=10**6)

    def _gen_grid(self, width: int, height: int) -> None:
        self.rooms.reset(self.np_random.integers(2**62, size=1, dtype=np.uint64))
        layout, (x, y, self.agent_dir) = self.rooms.grids.layout(0), self.rooms.grids.pose(0)
        # Only the part that is not solid wall, since minigrid makes an object for every cell.
        columns, rows = np.nonzero(layout != tiles.GREY_WALL)
        self.grid, _ = Grid.decode(tiles.to_symbolic(layout[: columns.max() + 2, : rows.max() + 2]))
        self.agent_pos = x, y

    def reset(self, **settings: Any) -> tuple[Any, Any]:
        seen, notes = super().reset(**settings)
        self.carrying = WorldObj.decode(*tiles.SYMBOLS[self.rooms.grids.agents[0, CARRIED]].tolist())
        return seen, notes

    def step(self, action: int) -> tuple[Any, float, bool, bool, Any]:
        (verdict,) = self.rooms.step(np.array([action]))
        return (
            super().step(action)[0],
            float(verdict == Verdict.SUCCESS),
            verdict != Verdict.PLAYING,
            False,
            {},
        )


class _PixelsAndSubgoal(RGBImgPartialObsWrapper):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(_Room())
        parts = {"image": self.observation_space["image"], "subgoal": spaces.MultiBinary(sum(SLOT_SIZES))}
        self.observation_space: spaces.Dict = spaces.Dict(parts)

    def observation(self, seen: dict[str, Any]) -> dict[str, Any]:
        one_hot = np.zeros(sum(SLOT_SIZES), np.int8)
        one_hot[_SLOT_STARTS + self.unwrapped.rooms.subgoals()[0]] = 1
        return {"image": super().observation(seen)["image"], "subgoal": one_hot}


def training() -> Callable[[], object]:
    """Each call gathers and learns from `FRAMES` frames. Its networks are the library's defaults."""
    model = RecurrentPPO(
        "MultiInputLstmPolicy",
        DummyVecEnv([_PixelsAndSubgoal] * ENVS),
        n_steps=HORIZON,
        batch_size=FRAMES // MINIBATCHES,
        n_epochs=1,
        device="cpu",
    )
    return lambda: model.learn(FRAMES, reset_num_timesteps=False)
