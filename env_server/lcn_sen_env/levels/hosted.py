"""An instance of a level, played by the level's own code, and the checks on what that code returns."""

import dataclasses
import math
import random
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from lcn_sen.errors import InputError, checking
from lcn_sen.interface.checks import ViewReader
from lcn_sen.levels.env_args import as_arguments
from lcn_sen.levels.referee import Referee, grid_level, layers
from lcn_sen.limits import MAX_GRID_SIDE, MAX_MISSION, MAX_STEPS
from lcn_sen.observation import tiles
from lcn_sen.observation.names import NO_NAMES, Names
from lcn_sen.observation.tiles import VIEW, Bytes
from lcn_sen.observation.views import VIEW_SIZES
from lcn_sen.observation.whole_grids import with_agent
from lcn_sen.success import Judgement, SuccessRule
from lcn_sen_env.levels.actions import action_count
from lcn_sen_env.levels.failures import blaming
from lcn_sen_env.levels.scenery import Scenery
from lcn_sen_env.simulator.drawing import Scene

MiniGridEnv: TypeAlias = Any

_MAX_AGENT_PLACEMENTS, _NO_DIRECTION = 2000, 255
_LARGEST_REWARD = float(np.finfo(np.float32).max)
_is_generating = ContextVar("is_generating", default=False)
_global_generators = threading.RLock()


class HostedLevel:
    """A new environment after `reset(seed=seed)`."""

    def __init__(
        self,
        name: str,
        spec: EnvSpec,
        env_args: Mapping[str, Any],
        seed: int,
        is_users: bool,
        rule: SuccessRule = SuccessRule.AUTO,
        full_view: bool = False,
    ) -> None:
        self.name, self.is_users, self.seed, self._steps = name, is_users, seed, 0
        self._scenery, self._has_full_view = Scenery(), full_view
        with _quietly(), self._seeded():
            with blaming(f"{self.name} cannot be made"):
                plain = dataclasses.replace(spec, order_enforce=False, disable_env_checker=True)
                self._wrapped: gymnasium.Env[Any, Any] = gymnasium.make(plain, **as_arguments(env_args))
            self.env: MiniGridEnv = self._wrapped.unwrapped
            self._referee = None
            with checking(f"{self.name}: "):
                if is_users or rule is not SuccessRule.AUTO:
                    self._referee = Referee(self._wrapped, rule)
                self._check_kind()
                self._action_count = action_count(self._wrapped)
            self._begin()

    def reset(self, seed: int) -> None:
        self.seed, self._steps = seed, 0
        with _quietly(), self._seeded():
            self._begin()

    def _begin(self) -> None:
        self._reader = ViewReader()
        with blaming(f"{self.name} failed in reset(seed={self.seed})"), _bounded_placement(self.env):
            if self.is_users:
                self._wrapped.action_space.seed(self.seed)
                self._close_windows()
            if not isinstance(result := self._wrapped.reset(seed=self.seed), tuple | list):
                raise InputError("it returns no `info` beside the observation, as in the old Gym")
            self.observation, self.info = result
            self.max_steps = self._step_limit()
        if self._referee:
            self._referee.begin()
        if self.max_steps > MAX_STEPS:
            raise InputError(
                f"{self.name} has a step limit of {self.max_steps:,}, but an episode may take at most "
                f"{MAX_STEPS:,} steps: lower its max_steps, or add --env-arg max_episode_steps={MAX_STEPS}"
            )
        self.image, self.mission = self._image(), self.current_mission()
        with blaming(f"{self.name}: its types and colors cannot be read"):
            self.names = self._names() if self.is_users else NO_NAMES

    def step(self, action: int) -> tuple[float, bool, bool]:
        """Return the reward, `terminated` and `truncated`."""
        self._steps += 1
        with (
            self._seeded(),
            blaming(f"{self.name} failed in step {self._steps} after reset(seed={self.seed})"),
        ):
            result = self._referee.step(action, self.image) if self._referee else self._wrapped.step(action)
            self.observation, raw_reward, terminated, truncated, self.info = result
            reward, terminated, truncated = float(raw_reward), bool(terminated), bool(truncated)
        if math.isnan(reward) or abs(reward) > _LARGEST_REWARD:
            raise InputError(f"{self.name} gave a reward of {reward}, which is no finite 32-bit number")
        if self._steps >= MAX_STEPS and not (terminated or truncated):
            raise InputError(
                f"{self.name} did not end at our step limit of {MAX_STEPS:,}: "
                "add --env-arg max_episode_steps=N"
            )
        self.image = self._image(action)
        return reward, terminated, truncated

    def judgement(self) -> Judgement | None:
        """Judge the episode that has just ended. None for minigrid's levels, whose reward is the verdict."""
        with checking(f"{self.name}: "):
            return self._referee.judgement() if self._referee else None

    def close(self) -> None:
        with blaming(f"{self.name} failed in close()"):
            self._wrapped.close()

    @property
    def direction(self) -> int:
        direction = self._reader.direction(self.observation)
        return _NO_DIRECTION if direction is None else direction

    @property
    def is_bare(self) -> bool:
        """Whether no wrapper stands between the level and its player, and no window shows it."""
        return self._wrapped is self.env and self.env.render_mode != "human"

    @property
    def grid_level(self) -> MiniGridEnv:
        return grid_level(self.env)

    @property
    def shown_grid(self) -> Bytes | None:
        """The latest observation's image, if that is a whole grid."""
        return self._reader.grid

    def pose(self) -> tuple[int, int, int]:
        level = self._with_grid()
        return int(level.agent_pos[0]), int(level.agent_pos[1]), int(level.agent_dir)

    def cells(self) -> Bytes:
        """The symbols of the whole grid, without the agent."""
        level = self._with_grid()
        with blaming(f"{self.name}: its grid cannot be read"):
            return np.array(level.grid.encode(), np.uint8)

    def scene(self) -> Scene:
        with blaming(f"{self.name} cannot be drawn"):
            return self._scenery.scene(self.grid_level, tiles.from_symbolic(self.image), self.names)

    def _with_grid(self) -> MiniGridEnv:
        if (level := self.grid_level) is None:
            raise InputError(f"{self.name} has no `grid` and `agent_pos`, as MiniGridEnv does")
        return level

    def _seeded(self) -> AbstractContextManager[None]:
        return _seeded_globals(self.seed, self._steps) if self.is_users else nullcontext()

    def _check_kind(self) -> None:
        is_minigrids = isinstance(self.env, import_module("minigrid.minigrid_env").MiniGridEnv)
        if is_minigrids and not hasattr(self.env, "agent_view_size"):
            raise InputError("its constructor does not call that of MiniGridEnv")
        if (side := getattr(self.env, "agent_view_size", VIEW)) not in VIEW_SIZES:
            raise InputError(f"it has a view of {side} cells, but the agent takes one of {VIEW_SIZES}")

    def _names(self) -> Names:
        """A fork of minigrid has tables of its own, in the package of its grid."""
        package = type(getattr(self.grid_level, "grid", None)).__module__.partition(".")[0]
        return self._reader.names(self.observation, package)._replace(action_count=self._action_count)

    def _close_windows(self) -> None:
        """Many levels are saved with render_mode="human", which allows ten steps a second."""
        for level in (self.env, self.grid_level):
            if getattr(level, "render_mode", None) == "human":
                level.render_mode = None

    def _step_limit(self) -> int:
        # A wrapper's `spec` is a deep copy, so look for the time limits themselves.
        timers = (layer for layer in layers(self._wrapped) if isinstance(layer, gymnasium.wrappers.TimeLimit))
        limits = [timer._max_episode_steps for timer in timers]
        if self.grid_level is self.env and hasattr(self.env, "max_steps"):
            limits.append(self.env.max_steps)
        return max(0, int(min(limits, default=0)))

    def _image(self, action: int | None = None) -> Bytes:
        """Return the latest view as 7x7 symbols."""
        if self._has_full_view:
            others = self.observation if isinstance(self.observation, Mapping) else {}
            self.observation = {**others, "image": with_agent(cells := self.cells(), *self.pose())}
            if max(cells.shape) > MAX_GRID_SIDE:
                raise InputError(f"{self.name}: a full view may have at most {MAX_GRID_SIDE} cells a side")
        image = self.observation.get("image") if isinstance(self.observation, Mapping) else None
        if (
            not (self.is_users or self._has_full_view)
            and image is not None
            and image.shape == (VIEW, VIEW, 3)
        ):
            return cast(Bytes, image)
        with checking(f"{self.name}: "):
            view = self._reader.read(self.observation, action)
        if self._has_full_view:
            # The usual view shows what is carried, which a grid does not.
            carried = getattr(self.grid_level, "carrying", None)
            view[tiles.AGENT_X, tiles.AGENT_Y] = carried.encode() if carried else tiles.SYMBOLS[tiles.EMPTY]
        return view

    def current_mission(self) -> str:
        mission = self.observation.get("mission") if isinstance(self.observation, Mapping) else None
        if mission is None:
            return ""
        if not isinstance(mission, str) or len(mission) > MAX_MISSION:
            raise InputError(f"{self.name}: its mission must be text of at most {MAX_MISSION:,} characters")
        return mission.encode(errors="replace").decode()


@contextmanager
def _seeded_globals(seed: int, step: int) -> Iterator[None]:
    """Seed `random` and `np.random` from the episode and step, so that a level can be replayed."""
    with _global_generators:
        pythons, numpys = random.getstate(), np.random.get_state()
        random.seed(seed * (MAX_STEPS + 1) + step)
        np.random.seed(random.getrandbits(32))
        try:
            yield
        finally:
            random.setstate(pythons)
            np.random.set_state(numpys)


@contextmanager
def _bounded_placement(env: MiniGridEnv) -> Iterator[None]:
    """Bound minigrid's search for the agent's place, which on a few seeds never ends in a full room."""
    if not (place := getattr(env, "place_obj", None)):
        yield
        return
    tries = 0

    def place_or_give_up(obj: Any, *arguments: Any, **settings: Any) -> Any:
        nonlocal tries
        tries = tries + 1 if obj is None else 0
        if tries > _MAX_AGENT_PLACEMENTS:
            tries = 0
            # BabyAI's generators answer this error by starting over.
            raise RecursionError("there is no place for the agent")
        return place(obj, *arguments, **settings)

    was_own, env.place_obj = "place_obj" in vars(env), place_or_give_up
    try:
        yield
    finally:
        del env.place_obj
        if was_own:
            env.place_obj = place


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence BabyAI's prints of rejected samples. Redirecting stdout would silence other threads too."""
    _patch_print()
    token = _is_generating.set(True)
    try:
        yield
    finally:
        _is_generating.reset(token)


@cache
def _patch_print() -> None:
    def print_unless_generating(*values: Any, **settings: Any) -> None:
        if not _is_generating.get():
            print(*values, **settings)  # noqa: T201

    vars(import_module("minigrid.envs.babyai.core.roomgrid_level"))["print"] = print_unless_generating
