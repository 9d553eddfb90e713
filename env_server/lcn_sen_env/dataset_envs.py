"""The environment that a dataset names, in which `reset(seed=seed)` gives the episode stored with that seed.

Datasets on users' disks refer to `make_env` by this module's name, so neither may move.
"""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, WrapperSpec
from gymnasium.utils import seeding

from lcn_sen.errors import InputError
from lcn_sen.interface.text_space import AnyText
from lcn_sen.limits import MAX_SEED, MAX_STEPS
from lcn_sen.observation import tiles
from lcn_sen.records import TaskRef
from lcn_sen_env.gymnasium_envs import Observations, RoomsEnv
from lcn_sen_env.levels.failures import blaming
from lcn_sen_env.levels.hosted import HostedLevel
from lcn_sen_env.levels.loading import import_level, loaded_spec
from lcn_sen_env.levels.originals import is_users
from lcn_sen_env.levels.registry import Level, start
from lcn_sen_env.references import defined_task, reference
from lcn_sen_env.tasks.task_file import Task

_HEADINGS = 4


def make_env(
    definition: str,
    pixels: bool = False,
    render_mode: str | None = None,
    is_sequential: bool = False,
    image_only: bool = False,
) -> gymnasium.Env[Any, int]:
    """Make the environment of a `TaskRef`'s definition. It imports levels, so servers must not call it."""
    if image_only:
        return ImageEnv(make_env(definition, pixels, render_mode, is_sequential))
    task = defined_task(definition, "the dataset's task")
    if isinstance(task, Task):
        return RoomsEnv(reference(task), render_mode, pixels=pixels)
    import_level(task.full_name)
    return LevelEnv(task, pixels, render_mode, is_sequential)


def env_spec(task: TaskRef, pixels: bool, image_only: bool) -> EnvSpec:
    """Return the spec for `make_env`. It holds a task file's contents, so it outlives the file."""
    defined = defined_task(task.definition, task.name)
    return EnvSpec(
        defined.name if isinstance(defined, Level) else "LcnSen/TaskFile-v0",
        f"{__name__}:{make_env.__name__}",
        kwargs={"definition": task.definition, "pixels": pixels}
        | ({"is_sequential": True} if task.is_sequential else {})
        | ({"image_only": True} if image_only else {}),
        # d3rlpy needs a limit. No episode is longer than this.
        max_episode_steps=MAX_STEPS + 1 if image_only else None,
        order_enforce=False,
        disable_env_checker=True,
    )


def minigrids_spec(task: TaskRef, pixels: bool, image_only: bool) -> EnvSpec | None:
    """For one of minigrid's own levels, a spec that needs no package of ours."""
    level = defined_task(task.definition, task.name)
    if not isinstance(level, Level) or is_users(level.name):
        return None
    uses = {
        "FullyObsWrapper": level.full_view,
        "RGBImgPartialObsWrapper": pixels,
        "ImgObsWrapper": image_only,
    }
    wrappers = tuple(WrapperSpec(name, f"minigrid.wrappers:{name}", {}) for name in uses if uses[name])
    spec = loaded_spec(level.name)
    settings = spec.kwargs | level.env_args
    limit = settings.pop("max_episode_steps", None)
    return dataclasses.replace(spec, kwargs=settings, max_episode_steps=limit, additional_wrappers=wrappers)


class ImageEnv(gymnasium.Env[Any, int]):
    """Gives the image alone. It is no wrapper, since d3rlpy takes those off."""

    def __init__(self, env: gymnasium.Env[Observations, int]) -> None:
        self._env, self.metadata, self.render_mode = env, env.metadata, env.render_mode
        self.observation_space = cast(spaces.Dict, env.observation_space)["image"]
        self.action_space = env.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        observation, info = self._env.reset(seed=seed, options=options)
        return observation["image"], info

    def step(self, action: int) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self._env.step(action)
        # d3rlpy refuses a step that ends an episode in both ways.
        return observation["image"], reward, terminated, truncated and not terminated, info

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()


class LevelEnv(gymnasium.Wrapper[Observations, int, Any, Any]):
    """The real level with its own observations. Unless it `is_sequential`, each episode gets a new one."""

    def __init__(self, level: Level, pixels: bool, render_mode: str | None, is_sequential: bool) -> None:
        self._level, self._pixels, self._render_mode = level, pixels, render_mode
        self._is_users, self._is_sequential, self._has_begun = is_users(level.name), is_sequential, False
        self._seeds, self._history = np.random.default_rng(), None
        self._episode = self._start(0)
        super().__init__(self._episode.env)
        first = self._observe()
        parts: dict[str, spaces.Space[Any]] = {
            "image": spaces.Box(0, 255, first["image"].shape, np.uint8),
            "direction": spaces.Discrete(_HEADINGS),
            "mission": AnyText(),
        }
        self.observation_space = spaces.Dict({name: parts[name] for name in first})
        self.action_space = cast(spaces.Space[int], spaces.Discrete(self._episode.names.action_count))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """`options` are those of a stored episode, which in a learning history name it and its settings."""
        if options and options.get("history", self._history) != self._history:
            settings = self._level.env_args | json.loads(options["settings"])
            self._level = self._level.changed(env_args=settings)
            self._history, self._has_begun = options["history"], False
        if seed is None:
            seed = int(self._seeds.integers(MAX_SEED))
        else:
            self._seeds = seeding.np_random(seed)[0]
        if self._is_sequential and self._has_begun:
            self._episode.reset(seed)
        else:
            self._episode, self._has_begun = self._start(seed), True
            self._episode.env.spec, self.env = self.env.spec, self._episode.env
        return self._observe(), {}

    def step(self, action: int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated = self._episode.step(int(action))
        judgement = self._episode.judgement() if terminated or truncated else None
        info = dict(self._episode.info) if isinstance(self._episode.info, Mapping) else {}
        info |= {"is_success": judgement.success} if judgement else {}
        return self._observe(), reward, terminated, truncated, info

    def _start(self, seed: int) -> HostedLevel:
        episode = start(self._level, seed, self._is_users)
        episode.env.render_mode = self._render_mode
        return episode

    def _observe(self) -> Observations:
        return observation_of(self._episode, self._pixels)


def observation_of(level: HostedLevel, pixels: bool) -> Observations:
    """Return the level's latest observation, as a dataset holds it."""
    given = level.observation if isinstance(level.observation, Mapping) else {"image": level.observation}
    image = np.array(given["image"], np.uint8)
    return {
        "image": _picture(level, image) if pixels else image,
        **({"direction": int(given["direction"])} if "direction" in given else {}),
        "mission": level.current_mission(),
    }


def _picture(level: HostedLevel, symbols: tiles.Bytes) -> tiles.Bytes:
    """Draw the view as `RGBImgPartialObsWrapper` does, by tile lookup where possible, which is faster."""
    if not level.is_users and len(symbols) == tiles.VIEW:
        return tiles.to_pixels(tiles.from_symbolic(symbols))
    with blaming(f"{level.name} cannot be drawn"):
        if not hasattr(drawn := level.grid_level, "get_frame"):
            raise InputError("it has no `get_frame` method, as MiniGridEnv does; leave --pixels out")
        return np.array(drawn.get_frame(tile_size=tiles.TILE, agent_pov=True), np.uint8)
