"""A second reading of OC4-PRE, whose sentence always names a thing of its room, as in its pretraining."""

import numpy as np
from numpy.typing import NDArray

from lcn_sen_experiments.reproduction.baselines.arenas import Arena, Sight
from lcn_sen_experiments.reproduction.baselines.segments import WorkerArena


def with_room_goals(arena: Arena, seed: int) -> Arena:
    """Name the final goal if it is in the room, and else a random thing there. Reward reaching it."""
    random = np.random.default_rng(seed)

    def draw(sight: Sight, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        is_here, final = sight.counts[rows] > 0, sight.sentences[rows]
        drawn = (is_here + random.random(is_here.shape)).argmax(1)
        return np.where(is_here[np.arange(len(rows)), final], final, drawn)

    return WorkerArena(draw).within(arena)
