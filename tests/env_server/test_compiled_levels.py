"""Every level of minigrid's on the array simulator, against minigrid itself."""

import re
from collections import Counter

import numpy as np
import pytest

from lcn_sen import VectorAgent
from lcn_sen.observation import tiles
from lcn_sen_env import LocalEnvironment, level_reference
from lcn_sen_env.levels.compiled import can_be_compiled
from lcn_sen_env.levels.registry import import_and_find_level, level_ids
from lcn_sen_env.levels.suites import newest
from raw_episodes import RawEpisode, assert_alike

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")

SEED = 7
AGENT, NOISY, RANDOM = 0, 0.3, 1
"""The share of a row's actions that are random."""
ODDS = [0.13, 0.13, 0.35, 0.12, 0.1, 0.12, 0.05]
"""Of each random action. With more steps forward, more happens."""
LEFT_TO_MINIGRID = re.compile(r"Carrying|GoToObject|PutNear|OpenDoorsOrderN\dDebug")
"""The levels whose rules differ between its releases."""


def play_both(lcn, sen, level_id, shares, steps, **env_args):
    """Play at least until the first row's episode ends, and return how all ended. Each row then goes on."""
    assert can_be_compiled(import_and_find_level(level_id, env_args=env_args)) != bool(
        LEFT_TO_MINIGRID.search(level_id)
    )
    count, random, endings = len(shares), np.random.default_rng(SEED), Counter()
    hosted = LocalEnvironment().open(level_reference(level_id, True, env_args), SEED, range(1, count + 1))
    raws = [RawEpisode(level_id, SEED, row + 1, **env_args) for row in range(count)]
    agent = VectorAgent(lcn, sen, count) if min(shares) < RANDOM else None
    seen, actions, starts = hosted.observe(), np.zeros(count, int), np.ones(count, bool)
    step, has_first_ended = 0, False
    while (step := step + 1) <= steps or not has_first_ended:
        assert_alike(seen, raws)
        if agent:
            observations = {"image": tiles.to_symbolic(seen.views), "mission": seen.missions}
            actions = agent.act(observations, starts, last_actions=actions)
        actions = np.where(random.random(count) < shares, random.choice(7, count, p=ODDS), actions)
        starts, has_first_ended = seen.ended, has_first_ended or seen.ended[0]
        restarts = {row: step * count + row + 1 for row in np.flatnonzero(starts).tolist()}
        for row, raw in enumerate(raws):
            if row in restarts:
                assert np.array_equal(tiles.to_symbolic(hosted.scene(row).cells), raw.env.grid.encode())
                endings[
                    "rewarded" if raw.result[0] > 0 else "failed" if raw.result[1] else "out of time"
                ] += 1
                raws[row] = RawEpisode(level_id, SEED, restarts[row], **env_args)
            else:
                raw.step(actions[row])
        seen = hosted.step(actions, restarts)
    return endings


@pytest.mark.parametrize("level_id", level_ids())
def test_views_rewards_and_endings_are_minigrid_s(lcn, sen, level_id):
    assert play_both(lcn, sen, level_id, [AGENT, NOISY, RANDOM], 30)


@pytest.mark.parametrize(
    ("level_id", "env_args", "wanted"),
    [
        ("BabyAI-MiniBossLevel-v0", {"max_steps": 80}, {"rewarded", "out of time"}),
        ("BabyAI-BossLevel-v0", {"room_size": 5, "num_rows": 1, "num_cols": 2, "num_dists": 5}, {"rewarded"}),
        ("BabyAI-PutNextS5N2Carrying-v1", {}, {"rewarded"}),
        ("BabyAI-KeyInBox-v0", {}, {"rewarded"}),
        ("BabyAI-OpenDoorsOrderN4Debug-v1", {}, {"rewarded", "failed"}),
        ("BabyAI-PickupDistDebug-v0", {}, {"rewarded", "failed"}),
        ("BabyAI-OpenTwoDoors-v0", {"strict": "yes"}, {"rewarded"}),
        ("BabyAI-PickupDist-v0", {"debug": 0.5}, {"rewarded", "failed"}),
        ("MiniGrid-DoorKey-5x5-v0", {"see_through_walls": None}, {"rewarded"}),
        ("MiniGrid-ObstructedMaze-1Dlhb-v0", {}, {"rewarded"}),
        ("MiniGrid-RedBlueDoors-6x6-v0", {}, {"rewarded", "failed"}),
        ("MiniGrid-MemoryS7-v0", {}, {"rewarded", "failed"}),
        ("MiniGrid-Dynamic-Obstacles-6x6-v0", {}, {"rewarded", "failed"}),
    ],
)
def test_each_kind_of_rule_ends_episodes_as_minigrid_does(lcn, sen, level_id, env_args, wanted):
    endings = play_both(lcn, sen, newest(level_id), [AGENT, *[NOISY] * 3, *[RANDOM] * 8], 250, **env_args)
    assert set(endings) >= wanted


def test_babyai_s_other_way_of_judging_stays_with_minigrid(monkeypatch):
    monkeypatch.setattr("minigrid.envs.babyai.core.verifier.use_done_actions", "1")
    assert not can_be_compiled(import_and_find_level("BabyAI-GoToObj-v0", env_args={"max_steps": 33}))


def test_a_time_limit_of_gymnasium_s_stays_with_minigrid():
    assert not can_be_compiled(import_and_find_level("BabyAI-GoToObj-v0", env_args={"max_episode_steps": 5}))
