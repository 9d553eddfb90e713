"""Our simulator against minigrid: random actions on nine-room, symbolic views, one core, resets included."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import gymnasium
import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.minigrid_env import MiniGridEnv

from lcn_sen import tiles
from lcn_sen.seeding import derive
from lcn_sen_env import load_task
from lcn_sen_env.multi_room import MultiRoom

TASK, GYMNASIUM_ID = "nine-room", "LcnSen/NineRoom-v0"
BATCH = 256
REPEATS = 7


class _SameLevel(MiniGridEnv):  # type: ignore[misc]
    """One of our levels in the real minigrid. It never pays for drawing a level."""

    def __init__(self, levels: MultiRoom) -> None:
        self._layout, self._pose = tiles.to_symbolic(levels.grids.layout(0)), levels.grids.pose(0)
        super().__init__(MissionSpace(lambda: ""), width=levels.grids.width, height=levels.grids.height)

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid, _ = Grid.decode(self._layout)
        self.agent_pos, self.agent_dir = self._pose[:2], self._pose[2]


def measure_simulator() -> dict[str, Any]:
    task = load_task(TASK)
    actions = np.random.default_rng(0).integers(7, size=(task.max_steps, BATCH))
    levels, seeds = MultiRoom(task, BATCH), derive(np.arange(BATCH))
    levels.reset(seeds)
    reference, vector = _SameLevel(levels), gymnasium.make_vec(GYMNASIUM_ID, BATCH)

    def minigrid() -> int:
        reference.reset()
        for action in actions[:, 0]:
            reference.step(action)
        return len(actions)

    def ours(form: Callable[[tiles.Bytes], tiles.Bytes]) -> int:
        levels.reset(seeds)
        for row in actions:
            levels.step(row)
            form(levels.views())
            levels.counts()
        return actions.size

    def through_gymnasium() -> int:
        vector.reset(seed=0)
        for row in actions:
            vector.step(row)
        return actions.size

    contenders: dict[str, Callable[[], int]] = {
        "minigrid": minigrid,
        "tile codes": lambda: ours(lambda codes: codes),
        "symbolic views": lambda: ours(tiles.to_symbolic),
        "gymnasium vector env": through_gymnasium,
    }
    # Interleaved, so that a busy moment slows all alike. The first round is a warm-up.
    rounds = [{name: _rate(play) for name, play in contenders.items()} for _ in range(REPEATS + 1)][1:]
    rates = {name: [each[name] for each in rounds] for name in contenders}
    return {
        name: {
            "steps_per_second": values,
            "times_minigrid": round(median(values) / median(rates["minigrid"])),
        }
        for name, values in rates.items()
    }


def _rate(play: Callable[[], int]) -> int:
    start = time.perf_counter()
    return round(play() / (time.perf_counter() - start))
