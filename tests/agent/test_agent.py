from contextlib import suppress

import gymnasium
import minigrid  # noqa: F401
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lcn_sen import Agent, InputError, Lcn, Sen
from lcn_sen.lcn.reader.network import ReaderNetwork
from lcn_sen.observation import tiles
from lcn_sen.sen import networks as sen_networks
from lcn_sen.sen.config import SenConfig
from lcn_sen_env.levels.suites import newest
from lcn_sen_experiments.scores import action_noise as stray_actions


@pytest.fixture(scope="module")
def agent(lcn, sen):
    return Agent(lcn, sen)


def play(agent, level, seed, edit=lambda observation: observation):
    env = gymnasium.make(newest(level))
    observation, _ = env.reset(seed=seed)
    agent.reset()
    actions, ended = [], False
    while not ended:
        actions.append(agent.act(edit(observation)))
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        ended = terminated or truncated
    return reward, actions


def solved(agent, level, count):
    return sum(play(agent, level, seed)[0] > 0 for seed in range(70_000, 70_000 + count))


@pytest.mark.parametrize(
    "level",
    [
        "BabyAI-GoToLocal-v0",
        "BabyAI-PickupLoc-v0",
        "BabyAI-PutNextLocal-v0",
        "BabyAI-UnblockPickup-v0",
        "BabyAI-GoToImpUnlock-v1",
        "BabyAI-BlockedUnlockPickup-v0",
        "BabyAI-KeyCorridorS4R3-v0",
        "BabyAI-OpenDoorsOrderN4Debug-v1",
        "BabyAI-PutNextS6N3Carrying-v1",
        "BabyAI-BossLevel-v0",
    ],
)
def test_it_solves_a_level_from_its_observations(agent, level):
    assert solved(agent, level, 10) >= 9


def test_it_frees_its_hands_in_a_corridor_where_every_cell_is_before_a_door(agent):
    assert solved(agent, "BabyAI-KeyCorridorS3R2-v0", 10) >= 9


def test_the_pretrained_agent_repeats_itself_however_the_observation_is_passed(agent):
    def as_json(observation):
        return {"image": observation["image"].tolist(), "mission": observation["mission"].upper() + "!\r\n"}

    first = play(agent, "BabyAI-SynthSeq-v0", 70_001)
    assert first[0] > 0
    assert play(Agent.pretrained(), "BabyAI-SynthSeq-v0", 70_001, as_json) == first


def test_with_no_mission_it_explores(agent):
    assert play(agent, "MiniGrid-DoorKey-8x8-v0", 70_000, lambda seen: {"image": seen["image"]})[0] > 0


def test_every_action_is_the_one_that_sen_chose(lcn, sen):
    class Overheard:
        def act(self, *request):
            actions, states = sen.act(*request)
            chosen.extend(actions.tolist())
            return actions, states

    chosen = []
    assert play(Agent(lcn, Overheard()), "BabyAI-Unlock-v1", 70_002)[1] == chosen


def test_with_an_untrained_sen_success_collapses(lcn):
    torch.manual_seed(0)
    assert (
        solved(
            Agent(lcn, Sen(sen_networks.build_network(SenConfig(skills="all")))), "BabyAI-PutNextLocal-v0", 5
        )
        <= 1
    )


def test_with_an_untrained_lcn_no_mission_is_followed(lcn, sen):
    torch.manual_seed(0)
    agent = Agent(Lcn(ReaderNetwork(lcn.network.config, ["key", "door"], lcn.abilities)), sen)
    for seed in range(70_000, 70_005):
        with suppress(InputError):
            assert play(agent, "BabyAI-PutNextLocal-v0", seed)[0] == 0


def test_lcn_reads_the_mission_once_and_none_of_the_subgoals_on_the_way(lcn, sen):
    class Overheard:
        def ground(self, sentences, rooms):
            asked.append(list(sentences))
            return lcn.ground(sentences, rooms)

    asked = []
    assert play(Agent(Overheard(), sen), "BabyAI-Unlock-v1", 70_002)[0] > 0
    assert [len(each) for each in asked] == [1]


def test_a_mission_beyond_the_weights_is_refused(lcn):
    with pytest.raises(InputError, match="not trained to go to"):
        play(Agent(lcn, Sen.pretrained("paper")), "BabyAI-GoToLocal-v0", 70_000)


@pytest.mark.parametrize(
    ("level", "is_told"),
    [("BabyAI-Pickup-v0", False), ("BabyAI-BossLevel-v0", False), ("BabyAI-Pickup-v0", True)],
)
def test_it_carries_on_when_actions_go_astray(agent, level, is_told):
    assert (
        sum(stray_actions.play(agent, level, seed, is_told=is_told) > 0 for seed in range(70_000, 70_015))
        >= 14
    )


@pytest.mark.parametrize("action", [-1, 7, 1.0, "left"])
def test_a_bad_last_action_is_refused(agent, action):
    with pytest.raises(InputError, match="last_action"):
        agent.act({"image": VIEW}, last_action=action)


VIEW = np.tile(np.uint8([1, 0, 0]), (7, 7, 1))


@pytest.mark.parametrize(
    ("observation", "cause"),
    [
        ((VIEW, {}), "observation: must be the dict"),
        ({"image": np.zeros((56, 56, 3), np.uint8)}, r"image: .* not the shape \(56, 56, 3\)"),
        ({"image": VIEW / 255}, "image: .*float64"),
        ({"image": VIEW + 99}, "image: .*no MiniGrid cell"),
        ({"image": VIEW, "mission": [3, 4]}, "mission: must be text"),
        ({"image": VIEW, "mission": "open a door, then eat the ball"}, "'eat'"),
        ({"image": VIEW, "mission": "thanks"}, "asks for nothing"),
        ({"image": VIEW, "mission": "open a door. " * 1000}, "too long"),
    ],
)
def test_a_bad_observation_is_refused_and_loses_nothing(agent, observation, cause):
    def after_a_mistake(seen):
        with pytest.raises(InputError, match=cause):
            agent.act(observation)
        return seen

    level = "BabyAI-PutNextLocal-v0"
    assert play(agent, level, 70_000, after_a_mistake) == play(agent, level, 70_000)


@given(
    st.integers(0, 2**32), st.sampled_from(["", "put a ball next to a key and open a door", "go to a box"])
)
def test_views_that_contradict_its_actions_still_get_an_action(agent, seed, mission):
    random = np.random.default_rng(seed)
    agent.reset()
    for _ in range(25):
        codes = np.where(random.random((7, 7)) < 0.6, tiles.EMPTY, random.integers(0, tiles.HANDS, (7, 7)))
        codes[3, 6] = tiles.HANDS + random.integers(0, 19) * random.integers(0, 2)
        assert agent.act({"image": tiles.to_symbolic(codes), "mission": mission}) in range(7)
