import numpy as np
import pytest

from lcn_sen import tiles
from lcn_sen.missions.sketch import Sketch, distance_along
from lcn_sen_env.levels.registry import generate


@pytest.mark.parametrize(
    "level", ["BabyAI-BossLevel-v0", "BabyAI-KeyInBox-v0", "MiniGrid-KeyCorridorS3R3-v0"]
)
@pytest.mark.parametrize("seed", range(3))
def test_after_random_actions_the_map_is_the_level(level, seed):
    env, observation = generate(level, seed)
    start, forward, right = np.array(env.agent_pos), env.dir_vec, env.right_vec
    sketch = Sketch(tiles.from_symbolic(observation["image"]))
    for action in np.random.default_rng(seed).choice([0, 1, 2, 2, 2, 3, 4, 5], 1500).tolist():
        sketch.advance(action, tiles.from_symbolic(env.step(action)[0]["image"]))

    def place(cell):
        return tuple(start + distance_along(0, 0, cell) * forward + distance_along(1, 0, cell) * right)

    truth = tiles.cells_from_symbolic(env.grid.encode())
    inside = {cell: code for cell, code in sketch.codes.items() if min(place(cell)) >= 0}
    inside = {cell: code for cell, code in inside.items() if np.all(np.less(place(cell), truth.shape))}
    assert len(inside) > 10
    assert inside == {cell: truth[place(cell)] for cell in inside}
    assert place(sketch.cell) == tuple(env.agent_pos)
    assert (sketch.carried and sketch.carried.target.kind) == (env.carrying and env.carrying.type)
