"""The tasks as Gymnasium environments and native vector environments.

An observation is a dict:

- `image`: MiniGrid's 7x7x3 symbolic view or, with `pixels=True`, its 56x56x3 picture;
- `room`: how many of each of the 24 objects the agent's room holds;
- `carrying`: the carried object, one-hot over the same 24, or all zeros;
- `subgoal`, in the one-room task only: the instruction, as in `lcn_sen.vocabulary.encode_subgoals`.

The reward is 1 for success and otherwise 0. A level of the minigrid package has its own rewards, and gives
`mission` in place of `room`.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.interface.text_space import AnyText
from lcn_sen.levels.env_args import EnvArg
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, Bytes
from lcn_sen.practice import Randomization
from lcn_sen.records import TaskRef
from lcn_sen.roles import Observation
from lcn_sen.skills.abilities import UNDECLARED
from lcn_sen.vocabulary import OBJECTS, Action
from lcn_sen_env.environment import LocalEnvironment, Restartable
from lcn_sen_env.practice.episodes import OneRoomEpisodes
from lcn_sen_env.references import named_task_or_file, reference
from lcn_sen_env.simulator import images
from lcn_sen_env.simulator.batches import of_rows

Observations: TypeAlias = dict[str, Any]
Flags: TypeAlias = NDArray[np.bool_]

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 8}
_CARRYING = np.eye(tiles.TILE_COUNT, len(OBJECTS), k=-tiles.HANDS - 1, dtype=np.uint8)


class RoomsVectorEnv(VectorEnv[Observations, Any, NDArray[Any]]):
    """`num_envs` episodes of a task, by name, path or level id, or of the one-room task if `task` is None.

    An ended episode restarts on its next step, which ignores the action. Each seed has levels of its
    own: adjacent seeds share none. With `server`, such as "localhost:50053", that environment server
    plays the episodes, and they come out the same. `missions` and `env_args` are those of `level_reference`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        task: str | Path | TaskRef | None = None,
        *,
        pixels: bool = False,
        randomization: Randomization | None = None,
        render_mode: str | None = None,
        server: str | None = None,
        missions: bool | None = None,
        env_args: Mapping[str, EnvArg] | None = None,
    ) -> None:
        # First, since Gymnasium may close an instance whose arguments were refused.
        self._connection = ExitStack()
        self._episodes: Restartable | None = None
        if num_envs < 1:
            raise InputError("num_envs: must be at least 1")
        if task is None and server is not None:
            raise InputError("the one-room task runs only in process, not on a `server`")
        if task is not None and randomization is not None:
            raise InputError("`randomization` is a setting of the one-room task, not of task files")
        if (task is None or isinstance(task, TaskRef)) and (missions is not None or env_args):
            raise InputError("`missions` and `env_args` go with a `task` that is given by its name")
        self.metadata = dict(_METADATA)
        # Gymnasium 1.0 has no other mode, and so no name for this one.
        if hasattr(gymnasium.vector, "AutoresetMode"):
            self.metadata["autoreset_mode"] = gymnasium.vector.AutoresetMode.NEXT_STEP
        self.num_envs, self.render_mode = num_envs, render_mode
        self._is_level = self._is_sequential = False
        self._open: Callable[[range], Restartable] = partial(OneRoomEpisodes, randomization=randomization)
        if task is not None:
            if not isinstance(task, TaskRef):
                task = reference(named_task_or_file(task, missions, env_args))
            self._open, self._is_level = partial(LocalEnvironment().open, task, 0), task.is_level
            self._is_sequential = task.is_sequential
            if server is not None:
                from lcn_sen.clients import EnvironmentClient

                client = self._connection.enter_context(EnvironmentClient(server))
                self._open = partial(client.open, task, 0)
        self._pixels = pixels
        self._row_generators: dict[int, np.random.Generator] = {}
        """For the rows that were given seeds of their own. The others share `np_random`."""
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
            parts["mission"] = AnyText()
        self.single_observation_space = spaces.Dict(parts)
        self.single_action_space = spaces.Discrete(len(Action))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """With a list of seeds, each row plays the levels that a single environment would with its seed.

        With `options={"reset_mask": mask}` only those rows are reset, and the others stay as they are.
        """
        rows = self._masked_rows(options)
        if rows is not None and self._episodes is None:
            raise gymnasium.error.ResetNeeded("call reset() for all rows before one with a reset_mask")
        self._seed_rows(seed, range(self.num_envs) if rows is None else rows)
        if rows is None and (self._episodes is None or not self._row_generators):
            (first,) = episode_numbers(self.np_random, 1)
            numbers = range(first, first + self.num_envs)
            if self._episodes and self._is_sequential:
                self._episodes.restart(dict(enumerate(numbers)))
            else:
                if self._episodes:
                    self._episodes.close()
                self._episodes = self._open(numbers)
        assert self._episodes
        if rows or self._row_generators:
            self._episodes.restart(self._next_episodes(rows or range(self.num_envs)))
        return self._record(self._episodes.observe()), {}

    def step(self, actions: Any) -> tuple[Observations, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        if self._episodes is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        ended = self._ended.nonzero()[0].tolist()
        seen = self._episodes.step(np.asarray(actions), self._next_episodes(ended) if ended else None)
        return (
            self._record(seen),
            seen.rewards.astype(np.float64),
            seen.terminated.copy(),
            seen.truncated.copy(),
            _verdicts(seen),
        )

    def restart(self, rows: NDArray[np.intp]) -> Observations:
        """Like a reset with a mask, but it draws and returns the observations of those rows alone."""
        assert self._episodes
        self._episodes.restart(self._next_episodes(rows.tolist()))
        self._ended[rows] = False
        if isinstance(self._episodes, OneRoomEpisodes):
            # Some row restarts in every step of the one-room task, so avoid drawing all the views.
            levels = self._episodes.levels
            return self._observations(levels.grids.views(rows), levels.counts(rows), rows)
        seen = self._episodes.observe()
        told = [seen.missions[row] for row in rows.tolist()] if self._is_level else seen.counts.take(rows, 0)
        return self._observations(seen.views.take(rows, 0), told)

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

    def _masked_rows(self, options: dict[str, Any] | None) -> list[int] | None:
        # The mask stays in `options`, where Gymnasium's wrappers look for it afterwards.
        if not options or "reset_mask" not in options:
            return None
        mask = np.asarray(options["reset_mask"])
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask: expected {self.num_envs} booleans, got {mask.dtype} {mask.shape}")
        rows: list[int] = mask.nonzero()[0].tolist()
        if not rows:
            raise InputError("reset_mask: it marks no row")
        return rows

    def _seed_rows(self, seed: int | Sequence[int | None] | None, rows: Sequence[int]) -> None:
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise InputError(f"seed: expected one number, or a list of {self.num_envs}, not {len(seed)}")
            seeds = np.array(seed, object).tolist()
            self._row_generators |= {
                row: seeding.np_random(seeds[row])[0] for row in rows if seeds[row] is not None
            }
        elif seed is not None:
            super().reset(seed=seed)
            for row in rows if self._row_generators else ():
                self._row_generators.pop(row, None)

    def _next_episodes(self, rows: Sequence[int]) -> dict[int, int]:
        if not self._row_generators:
            return dict(zip(rows, episode_numbers(self.np_random, len(rows)), strict=True))
        return {row: episode_numbers(self._row_generators.get(row, self.np_random), 1)[0] for row in rows}

    def _record(self, seen: Observation) -> Observations:
        self._ended = seen.ended
        return self._observations(seen.views, seen.missions if self._is_level else seen.counts)

    def _observations(
        self, views: Bytes, told: Sequence[str] | Bytes, rows: NDArray[np.intp] | None = None
    ) -> Observations:
        observations = task_observations(views, told, self._pixels)
        if isinstance(self._episodes, OneRoomEpisodes):
            observations["subgoal"] = of_rows(self._episodes.levels.subgoals(), rows)
        return observations


def task_observations(views: Bytes, told: Sequence[str] | Bytes, pixels: bool) -> Observations:
    """`told` are the missions, or else the room counts."""
    return {
        "image": images.pixels(views) if pixels else images.symbolic(views),
        "room" if isinstance(told, np.ndarray) else "mission": told,
        "carrying": _CARRYING.take(views[:, AGENT_X, AGENT_Y], axis=0),
    }


class RoomsEnv(gymnasium.Env[Observations, int]):
    """One episode at a time. It takes the arguments of `RoomsVectorEnv`."""

    metadata = _METADATA

    def __init__(
        self, task: str | Path | TaskRef | None = None, render_mode: str | None = None, **settings: Any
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
        observations, rewards, terminated, truncated, infos = self._batch.step([action])
        info = {"is_success": bool(infos["is_success"][0])} if infos else {}
        return _first(observations), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        frames = self._batch.render()
        return frames[0] if frames else None

    def close(self) -> None:
        self._batch.close()


def episode_numbers(generator: np.random.Generator, count: int) -> list[int]:
    """Draw the numbers of the episodes to play. They are episodes of the run seed 0."""
    numbers: list[int] = generator.integers(1, 2**62, size=count).tolist()
    return numbers


def _verdicts(seen: Observation) -> dict[str, Any]:
    """Gymnasium's infos for the episodes that a user's level has just ended."""
    if not seen.judgements:
        return {}
    successes, is_given = np.zeros((2, len(seen.rewards)), bool)
    for row, judgement in seen.judgements:
        successes[row], is_given[row] = judgement.success, True
    return {"is_success": successes, "_is_success": is_given}


def _first(observations: Observations) -> Observations:
    return {name: values[0] for name, values in observations.items()}
