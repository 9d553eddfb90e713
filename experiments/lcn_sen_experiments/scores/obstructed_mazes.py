"""Four of minigrid's ObstructedMaze ids may put a ball where a key's box was. This counts sound layouts."""

import numpy as np

from lcn_sen.observation import tiles
from lcn_sen.vocabulary import Target
from lcn_sen_env.levels.hosted import HostedLevel
from lcn_sen_env.levels.registry import named_level, start
from lcn_sen_env.simulator.batches import first_seeds
from lcn_sen_env.tasks.drawings import Drawing, check_solvable

FAULTY = tuple(f"MiniGrid-ObstructedMaze-{name}-v0" for name in ("2Dlhb", "1Q", "2Q", "Full"))


def count_solvable(level_id: str, seed: int, episodes: int) -> int:
    seeds = first_seeds(seed, range(1, episodes + 1)).tolist()
    return sum(is_solvable(start(named_level(level_id), level_seed)) for level_seed in seeds)


def is_solvable(episode: HostedLevel) -> bool:
    env, cells = episode.env, episode.scene().cells
    contents = np.full_like(cells, tiles.EMPTY)
    for x, y in np.ndindex(cells.shape):
        if held := getattr(env.grid.get(x, y), "contains", None):
            contents[x, y] = tiles.cells_from_symbolic(np.array(held.encode()))
    drawing = Drawing(cells, contents, tuple(map(int, env.agent_pos)), 0, (0, 0))  # type: ignore[arg-type]
    try:
        check_solvable(drawing, Target.parse(f"{env.obj.color} ball"), {}, episode.max_steps)
    except ValueError:
        return False
    return True
