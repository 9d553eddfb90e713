"""The tasks as Gymnasium environments and native vector environments.

An observation is a dict:

- `image`: MiniGrid's 7x7x3 symbolic view or, with `pixels=True`, its 56x56x3 picture;
- `room`: how many of each of the 24 objects the agent's room holds;
- `carrying`: the carried object, one-hot over the same 24, or all zeros;
- `subgoal`, in the one-room task only: the instruction, as in `lcn_sen.vocabulary.encode_subgoals`.

Success pays 1 and nothing else pays.
"""

from pathlib import Path
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from lcn_sen import tiles
from lcn_sen.errors import InputError
from lcn_sen.practice import Randomization, Verdict
from lcn_sen.seeding import Stream, derive
from lcn_sen.tiles import AGENT_X, AGENT_Y, Bytes
from lcn_sen.vocabulary import OBJECTS, SLOT_SIZES, Action
from lcn_sen_env.drawing import draw_grid
from lcn_sen_env.multi_room import MultiRoom
from lcn_sen_env.one_room import OneRoom
from lcn_sen_env.task import load_task

Observations: TypeAlias = dict[str, Bytes]
Flags: TypeAlias = NDArray[np.bool_]

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 8}
_CARRYING = np.eye(tiles.TILE_COUNT, len(OBJECTS), k=-tiles.HANDS - 1, dtype=np.uint8)


class RoomsVectorEnv(VectorEnv[Observations, Any, NDArray[Any]]):
    """`num_envs` episodes of a task, by name or path, or of the one-room task if `task` is None.

    An ended episode restarts on its next step, which ignores the action. Each seed has levels of its
    own: adjacent seeds share none.
    """

    def __init__(
        self,
        num_envs: int = 1,
        task: str | Path | None = None,
        *,
        pixels: bool = False,
        randomization: Randomization | None = None,
        render_mode: str | None = None,
    ) -> None:
        if task is not None and randomization is not None:
            raise InputError("`randomization` is a setting of the one-room task, not of task files")
        self.metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs, self.render_mode = num_envs, render_mode
        self._levels = (
            OneRoom(num_envs, randomization) if task is None else MultiRoom(load_task(task), num_envs)
        )
        self._pixels = pixels
        self._ended: Flags | None = None
        side = tiles.VIEW * (tiles.TILE if pixels else 1)
        parts: dict[str, spaces.Space[Any]] = {
            "image": spaces.Box(0, 255, (side, side, 3), np.uint8),
            "room": spaces.Box(0, 255, (len(OBJECTS),), np.uint8),
            "carrying": spaces.Box(0, 1, (len(OBJECTS),), np.uint8),
        }
        if task is None:
            parts["subgoal"] = spaces.MultiDiscrete(list(SLOT_SIZES), np.uint8)
        self.single_observation_space = spaces.Dict(parts)
        self.single_action_space = spaces.Discrete(len(Action))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        self._restart(np.arange(self.num_envs))
        self._ended = np.zeros(self.num_envs, bool)
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Observations, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if isinstance(self._levels, OneRoom):
            verdicts = self._levels.step(actions)
            paid, truncated = verdicts == Verdict.SUCCESS, verdicts == Verdict.TIMED_OUT
            terminated = paid | (verdicts >= Verdict.WRONG_OBJECT)
        else:
            paid, truncated = self._levels.step(actions)
            terminated = paid
        playing = ~self._ended
        if self._ended.any():
            self._restart(np.flatnonzero(self._ended))
        terminated, truncated = terminated & playing, truncated & playing
        self._ended = terminated | truncated
        return self._observe(), (paid & playing).astype(np.float64), terminated, truncated, {}

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(draw_grid(self._levels.grids, row) for row in range(self.num_envs))

    def _restart(self, rows: NDArray[np.intp]) -> None:
        self._levels.reset(derive(Stream.LEVEL, self.np_random.integers(2**63, size=len(rows))), rows)

    def _observe(self) -> Observations:
        views = self._levels.views()
        observations = {
            "image": tiles.to_pixels(views) if self._pixels else tiles.to_symbolic(views),
            "room": self._levels.counts(),
            "carrying": _CARRYING[views[:, AGENT_X, AGENT_Y]],
        }
        if isinstance(self._levels, OneRoom):
            observations["subgoal"] = self._levels.subgoals()
        return observations


class RoomsEnv(gymnasium.Env[Observations, int]):
    """One episode at a time. It takes the arguments of `RoomsVectorEnv`."""

    metadata = _METADATA

    def __init__(
        self, task: str | Path | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        self._batch = RoomsVectorEnv(1, task, render_mode=render_mode, **settings)
        self.render_mode = render_mode
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.np_random = self.np_random
        return _first(self._batch.reset()[0]), {}

    def step(self, action: int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, _ = self._batch.step([action])
        return _first(observations), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}

    def render(self) -> Any:
        frames = self._batch.render()
        return frames[0] if frames else None


def _first(observations: Observations) -> Observations:
    return {name: values[0] for name, values in observations.items()}
