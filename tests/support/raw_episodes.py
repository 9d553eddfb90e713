"""Episodes played by minigrid alone, to compare hosted ones with."""

import gymnasium
import minigrid  # noqa: F401 (registers the levels)
import numpy as np

from lcn_sen.observation import tiles
from lcn_sen.runtime.seeding import Stream, derive


class RawEpisode:
    def __init__(self, level_id, seed, episode, **env_args):
        self.env = gymnasium.make(level_id, **env_args).unwrapped
        self.seen, _ = self.env.reset(seed=int(derive(seed, Stream.LEVEL, episode)[0]))
        self.result = [0, False, False]

    def step(self, action):
        self.result[0] = 0
        if not any(self.result[1:]):
            self.seen, *self.result, _ = self.env.step(action)


def assert_alike(seen, raws):
    assert np.array_equal(tiles.to_symbolic(seen.views), [raw.seen["image"] for raw in raws])
    assert seen.missions == tuple(raw.seen["mission"] for raw in raws)
    results = np.array([raw.result for raw in raws], np.float32)
    assert np.array_equal(np.transpose([seen.rewards, seen.terminated, seen.truncated]), results)
    assert seen.counts.shape == (len(raws), 0)
