"""Steps minigrid's simplest levels on arrays: those that end on a goal square, on lava or on one pickup.

minigrid still draws each level. The other levels have rules of their own, so minigrid steps them too.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from lcn_sen import tiles
from lcn_sen.jit import kernel
from lcn_sen.tiles import GOAL, LAVA, Bytes
from lcn_sen_env.levels.episode import Episode, MiniGridEnv
from lcn_sen_env.levels.loading import is_minigrids
from lcn_sen_env.levels.registry import Level, measure, start
from lcn_sen_env.simulator import grid
from lcn_sen_env.simulator.drawing import Scene, scene_in
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, Grids, Ints

# An episode's fields. PRIZE_AT is -1 where no pickup pays.
STEPS, MAX_STEPS, PRIZE_AT, _FIELDS = range(4)

_PLAIN_RULES = "MiniGridEnv.step"
_PICKUP_RULES = {"KeyCorridorEnv.step", "UnlockPickupEnv.step", "BlockedUnlockPickupEnv.step"}


def can_be_compiled(level: Level) -> bool:
    """Only minigrid's own, as they come: a user's objects, wrappers or settings may change any rule."""
    return is_minigrids(level.name) and not level.env_args and _has_plain_rules(level)


@cache
def _has_plain_rules(level: Level) -> bool:
    env = start(level, seed=0).env
    return _rules(env) in {_PLAIN_RULES, *_PICKUP_RULES} and not env.see_through_walls


class CompiledLevels:
    """Implements `lcn_sen_env.levels.episodes.Levels`."""

    def __init__(self, level: Level, count: int) -> None:
        measures = measure(level)
        self._grids = Grids(count, measures.width, measures.height)
        self._episodes = np.zeros((count, _FIELDS), np.int64)

    def put(self, row: int, episode: Episode) -> None:
        grids, env = self._grids, episode.env
        grids.layout(row)[:], position = episode.cells(), self._position(*env.agent_pos)
        grids.agents[row, [POSITION, HEADING, CARRIED]] = position, env.agent_dir, tiles.EMPTY
        self._episodes[row] = 0, env.max_steps, -1
        if _rules(env) in _PICKUP_RULES:
            self._episodes[row, PRIZE_AT] = self._position(*env.obj.cur_pos)

    def step(
        self,
        actions: Ints,
        rewards: NDArray[np.float32],
        terminated: NDArray[np.bool_],
        truncated: NDArray[np.bool_],
    ) -> None:
        grids = self._grids
        _step(
            grids.cells, grids.agents, grids.stride, self._episodes, actions, rewards, terminated, truncated
        )

    def views(self) -> Bytes:
        return self._grids.views()

    def scene(self, row: int) -> Scene:
        return scene_in(self._grids, row)

    def _position(self, x: int, y: int) -> int:
        return grid.position_of(int(x), int(y), self._grids.stride)


def _rules(env: MiniGridEnv) -> str:
    return str(type(env).step.__qualname__)


@kernel
def _step(
    cells: Bytes,
    agents: Ints,
    stride: int,
    episodes: Ints,
    actions: Ints,
    rewards: NDArray[np.float32],
    terminated: NDArray[np.bool_],
    truncated: NDArray[np.bool_],
) -> None:
    for row in range(len(cells)):
        if terminated[row] or truncated[row]:
            continue
        ahead = agents[row, POSITION] + grid.toward(agents[row, HEADING], stride)
        code, effect = cells[row, ahead], grid.act(cells[row], agents[row], stride, actions[row])
        episodes[row, STEPS] += 1
        is_won = effect == grid.MOVED and code >= GOAL
        if effect in (grid.PICKED, grid.EMPTIED_BOX) and ahead == episodes[row, PRIZE_AT]:
            is_won, episodes[row, PRIZE_AT] = effect == grid.PICKED, -1
        if is_won:
            rewards[row] = 1 - 0.9 * (episodes[row, STEPS] / episodes[row, MAX_STEPS])
        terminated[row] = is_won or (effect == grid.MOVED and code == LAVA)
        truncated[row] = episodes[row, STEPS] >= episodes[row, MAX_STEPS]
