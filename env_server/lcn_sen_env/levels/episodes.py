"""A batch of episodes of one of minigrid's levels."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen import tiles
from lcn_sen.roles import Observation
from lcn_sen.tiles import VIEW, Bytes
from lcn_sen_env.levels.compiled import CompiledLevels, can_be_compiled
from lcn_sen_env.levels.registry import Level, MiniGridEnv, generate
from lcn_sen_env.simulator.batches import check_restarts, check_row, checked_actions, first_seeds, level_seeds
from lcn_sen_env.simulator.drawing import Scene, draw_scene
from lcn_sen_env.simulator.grid import Ints

Flags: TypeAlias = NDArray[np.bool_]


class Levels(Protocol):
    def put(self, row: int, env: MiniGridEnv, seen: dict[str, Any]) -> None:
        """Take an environment that was just reset, and its first observation."""

    def step(self, actions: Ints, rewards: NDArray[np.float32], terminated: Flags, truncated: Flags) -> None:
        """Step the rows that are neither terminated nor truncated, and fill in what comes of it."""

    def views(self) -> Bytes: ...

    def scene(self, row: int) -> Scene: ...


class MinigridLevels:
    """Played by minigrid itself."""

    def __init__(self, count: int) -> None:
        self._envs: list[MiniGridEnv] = [None] * count
        self._images = np.zeros((count, VIEW, VIEW, 3), np.uint8)

    def put(self, row: int, env: MiniGridEnv, seen: dict[str, Any]) -> None:
        self._envs[row], self._images[row] = env, seen["image"]

    def step(self, actions: Ints, rewards: NDArray[np.float32], terminated: Flags, truncated: Flags) -> None:
        for row in np.flatnonzero(~(terminated | truncated)).tolist():
            seen, rewards[row], terminated[row], truncated[row], _ = self._envs[row].step(int(actions[row]))
            self._images[row] = seen["image"]

    def views(self) -> Bytes:
        return tiles.from_symbolic(self._images)

    def scene(self, row: int) -> Scene:
        env = self._envs[row]
        x, y = map(int, env.agent_pos)
        cells = tiles.cells_from_symbolic(env.grid.encode())
        return Scene(cells, x, y, int(env.agent_dir), tiles.from_symbolic(self._images[row]))


class LevelEpisodes:
    """Implements `lcn_sen.roles.Episodes`."""

    def __init__(self, level: Level, seed: int, episodes: range) -> None:
        seeds, count = first_seeds(seed, episodes), len(episodes)
        self._level, self._seed, self._count = level, seed, count
        self._levels: Levels = (
            CompiledLevels(level.name, count) if can_be_compiled(level.name) else MinigridLevels(count)
        )
        self._missions = ("",) * count
        self._rewards = np.zeros(count, np.float32)
        self._terminated, self._truncated = np.zeros((2, count), bool)
        self._begin(self._generate(dict(enumerate(seeds.tolist()))))

    def observe(self) -> Observation:
        return Observation(
            self._levels.views(),
            np.zeros((self._count, 0), np.uint8),
            self._rewards.copy(),
            self._terminated.copy(),
            self._truncated.copy(),
            self._missions,
        )

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        chosen, made = checked_actions(actions, self._count), {}
        if restarts:
            check_restarts(restarts, self._count)
            # All are made before anything steps, so that a failure changes nothing.
            seeds = level_seeds(self._seed, list(restarts.values())).tolist()
            made = self._generate(dict(zip(restarts, seeds, strict=True)))
            self._truncated[list(made)] = True
        self._rewards[:] = 0
        self._levels.step(chosen, self._rewards, self._terminated, self._truncated)
        if made:
            self._begin(made)
        return self.observe()

    def scene(self, row: int) -> Scene:
        check_row(row, self._count)
        return self._levels.scene(row)

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        return draw_scene(self.scene(row), tile_size)

    def close(self) -> None:
        """There is nothing to release."""

    def _generate(self, seeds: Mapping[int, int]) -> dict[int, tuple[MiniGridEnv, dict[str, Any]]]:
        return {row: generate(self._level.name, seed) for row, seed in seeds.items()}

    def _begin(self, made: Mapping[int, tuple[MiniGridEnv, dict[str, Any]]]) -> None:
        missions = list(self._missions)
        for row, (env, seen) in made.items():
            self._levels.put(row, env, seen)
            missions[row] = seen["mission"] if self._level.missions else ""
            self._terminated[row] = self._truncated[row] = False
        self._missions = tuple(missions)
