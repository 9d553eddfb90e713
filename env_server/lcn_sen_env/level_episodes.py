"""A batch of episodes of one of minigrid's levels, played by minigrid itself."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from lcn_sen import tiles
from lcn_sen.roles import Observation
from lcn_sen.tiles import VIEW, Bytes
from lcn_sen_env.batches import check_restarts, check_row, checked_actions, first_seeds, level_seeds
from lcn_sen_env.drawing import Scene, draw_scene
from lcn_sen_env.levels import Level, MiniGridEnv, generate


class LevelEpisodes:
    """Implements `lcn_sen.roles.Episodes`."""

    def __init__(self, level: Level, seed: int, episodes: range) -> None:
        seeds, count = first_seeds(seed, episodes), len(episodes)
        self._level, self._seed = level, seed
        self._envs: list[MiniGridEnv] = [None] * count
        self._images = np.zeros((count, VIEW, VIEW, 3), np.uint8)
        self._missions = [""] * count
        self._rewards = np.zeros(count, np.float32)
        self._terminated, self._truncated = np.zeros((2, count), bool)
        self._begin(dict(enumerate(seeds.tolist())))

    def observe(self) -> Observation:
        return Observation(
            tiles.from_symbolic(self._images),
            np.zeros((len(self._envs), 0), np.uint8),
            self._rewards.copy(),
            self._terminated.copy(),
            self._truncated.copy(),
            tuple(self._missions),
        )

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        restarts = restarts or {}
        check_restarts(restarts, len(self._envs))
        chosen = checked_actions(actions, len(self._envs)).tolist()
        self._begin(
            dict(zip(restarts, level_seeds(self._seed, list(restarts.values())).tolist(), strict=True))
        )
        self._rewards[:] = 0
        for row in np.flatnonzero(~(self._terminated | self._truncated)).tolist():
            if row not in restarts:
                seen, reward, terminated, truncated, _ = self._envs[row].step(chosen[row])
                self._images[row], self._rewards[row] = seen["image"], reward
                self._terminated[row], self._truncated[row] = terminated, truncated
        return self.observe()

    def scene(self, row: int) -> Scene:
        check_row(row, len(self._envs))
        env = self._envs[row]
        x, y = map(int, env.agent_pos)
        cells = tiles.cells_from_symbolic(env.grid.encode())
        return Scene(cells, x, y, int(env.agent_dir), tiles.from_symbolic(self._images[row]))

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        return draw_scene(self.scene(row), tile_size)

    def close(self) -> None:
        """There is nothing to release."""

    def _begin(self, seeds: Mapping[int, int]) -> None:
        # All are made before any is put in, so that a failure changes nothing.
        made = {row: generate(self._level.name, seed) for row, seed in seeds.items()}
        for row, (env, seen) in made.items():
            self._envs[row], self._images[row] = env, seen["image"]
            self._missions[row] = seen["mission"] if self._level.missions else ""
            self._terminated[row] = self._truncated[row] = False
