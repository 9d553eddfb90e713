"""The tasks as Gymnasium environments and native vector environments.

An observation is a dict:

- `image`: MiniGrid's 7x7x3 symbolic view or, with `pixels=True`, its 56x56x3 picture;
- `room`: how many of each of the 24 objects the agent's room holds;
- `carrying`: the carried object, one-hot over the same 24, or all zeros;
- `subgoal`, in the one-room task only: the instruction, as in `lcn_sen.vocabulary.encode_subgoals`.

Success pays 1 and nothing else pays. A level of the minigrid package pays its own rewards, and gives
`mission` in place of `room`.
"""

import string
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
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
from lcn_sen.limits import MAX_MISSION
from lcn_sen.practice import Randomization
from lcn_sen.roles import Environment, Episodes, Observation
from lcn_sen.skills.abilities import UNDECLARED
from lcn_sen.tiles import AGENT_X, AGENT_Y
from lcn_sen.vocabulary import OBJECTS, Action
from lcn_sen_env.environment import LocalEnvironment
from lcn_sen_env.practice.episodes import OneRoomEpisodes
from lcn_sen_env.references import named_task_or_file, reference
from lcn_sen_env.simulator import images

Observations: TypeAlias = dict[str, Any]
Flags: TypeAlias = NDArray[np.bool_]

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 8}
_CARRYING = np.eye(tiles.TILE_COUNT, len(OBJECTS), k=-tiles.HANDS - 1, dtype=np.uint8)


class RoomsVectorEnv(VectorEnv[Observations, Any, NDArray[Any]]):
    """`num_envs` episodes of a task, by name, path or level id, or of the one-room task if `task` is None.

    An ended episode restarts on its next step, which ignores the action. Each seed has levels of its
    own: adjacent seeds share none. With `server`, such as "localhost:50053", that environment server
    plays the episodes, and they come out the same.
    """

    def __init__(
        self,
        num_envs: int = 1,
        task: str | Path | None = None,
        *,
        pixels: bool = False,
        randomization: Randomization | None = None,
        render_mode: str | None = None,
        server: str | None = None,
    ) -> None:
        if task is None and server is not None:
            raise InputError("the one-room task runs only in process, not on a `server`")
        if task is not None and randomization is not None:
            raise InputError("`randomization` is a setting of the one-room task, not of task files")
        self.metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs, self.render_mode = num_envs, render_mode
        self._connection = ExitStack()
        self._is_level = False
        self._open: Callable[[range], Episodes] = partial(OneRoomEpisodes, randomization=randomization)
        if task is not None:
            environment: Environment = LocalEnvironment()
            if server is not None:
                from lcn_sen.clients import EnvironmentClient

                environment = self._connection.enter_context(EnvironmentClient(server))
            found = reference(named_task_or_file(task))
            self._open, self._is_level = partial(environment.open, found, 0), found.is_level
        self._pixels = pixels
        self._episodes: Episodes | None = None
        self._ended = np.zeros(num_envs, bool)
        side = tiles.VIEW * (tiles.TILE if pixels else 1)
        parts: dict[str, spaces.Space[Any]] = {
            "image": spaces.Box(0, 255, (side, side, 3), np.uint8),
            "room": spaces.Box(0, 255, (len(OBJECTS),), np.uint8),
            "carrying": spaces.Box(0, 1, (len(OBJECTS),), np.uint8),
        }
        if task is None:
            parts["subgoal"] = spaces.MultiDiscrete(list(UNDECLARED.slot_sizes), np.uint8)
        if self._is_level:
            del parts["room"]
            parts["mission"] = spaces.Text(MAX_MISSION, min_length=0, charset=string.printable)
        self.single_observation_space = spaces.Dict(parts)
        self.single_action_space = spaces.Discrete(len(Action))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        if self._episodes:
            self._episodes.close()
        (first,) = self._episode_numbers(1)
        self._episodes = self._open(range(first, first + self.num_envs))
        return self._note(self._episodes.observe()), {}

    def step(self, actions: Any) -> tuple[Observations, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        if self._episodes is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        ended = self._ended.nonzero()[0].tolist()
        restarts = dict(zip(ended, self._episode_numbers(len(ended)), strict=True)) if ended else None
        seen = self._episodes.step(np.asarray(actions), restarts)
        return (
            self._note(seen),
            seen.rewards.astype(np.float64),
            seen.terminated.copy(),
            seen.truncated.copy(),
            {},
        )

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        if self._episodes is None:
            raise gymnasium.error.ResetNeeded("call reset() before render()")
        return tuple(self._episodes.render(row) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        if self._episodes:
            self._episodes.close()
        self._connection.close()

    def _episode_numbers(self, count: int) -> list[int]:
        numbers: list[int] = self.np_random.integers(1, 2**62, size=count).tolist()
        return numbers

    def _note(self, seen: Observation) -> Observations:
        self._ended = seen.ended
        observations: Observations = {
            "image": images.pixels(seen.views) if self._pixels else images.symbolic(seen.views),
            **({"mission": seen.missions} if self._is_level else {"room": seen.counts}),
            "carrying": _CARRYING.take(seen.views[:, AGENT_X, AGENT_Y], axis=0),
        }
        if isinstance(self._episodes, OneRoomEpisodes):
            observations["subgoal"] = self._episodes.levels.subgoals()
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

    def close(self) -> None:
        self._batch.close()


def _first(observations: Observations) -> Observations:
    return {name: values[0] for name, values in observations.items()}
