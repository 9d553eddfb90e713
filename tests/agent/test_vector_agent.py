"""The batched agent, in process and over PlayBatch, on Gymnasium's vector environments."""

import copy
from contextlib import ExitStack

import gymnasium
import minigrid  # noqa: F401 (registers the levels)
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper, RGBImgPartialObsWrapper

import lcn_sen_env  # noqa: F401
from lcn_sen import Agent, InputError, VectorAgent
from lcn_sen.errors import ExhaustedError
from lcn_sen.vocabulary import Action

ROWS = 4


@pytest.fixture(params=["in process", "over PlayBatch"])
def agent(request, lcn, sen):
    with ExitStack() as held:
        if request.param == "in process":
            yield VectorAgent(lcn, sen, ROWS)
        else:
            client = held.enter_context(request.getfixturevalue("stack")["orchestrator"].client())
            yield held.enter_context(client.play_batch(ROWS))


def levels(name, wrapper=lambda env: env):
    return SyncVectorEnv([lambda: wrapper(gymnasium.make(name))] * ROWS)


def play(agent, envs, steps):
    """Each row's rewards at the ends of its episodes."""
    (seen, _), starts, ended, paid = (
        envs.reset(seed=70_000),
        None,
        np.zeros(ROWS, bool),
        [[] for _ in range(ROWS)],
    )
    for _ in range(steps):
        seen, rewards, terminated, truncated, _ = envs.step(agent.act(seen, starts=starts))
        starts, ended = ended, terminated | truncated
        agent.end(seen, rewards, ended, truncated=truncated)
        for row in np.flatnonzero(ended):
            paid[row].append(rewards[row])
    return paid


@pytest.mark.parametrize("wrapper", [lambda env: env, RGBImgPartialObsWrapper, FullyObsWrapper])
def test_each_row_acts_and_reports_as_an_agent_of_its_own(agent, lcn, sen, wrapper):
    singles = [Agent(lcn, sen) for _ in range(ROWS)]
    agent.reset(5)

    def compare(seen, starts, actions):
        for row, single in enumerate(singles):
            if starts is None or starts[row]:
                single.reset(5 + row)
            own = {"image": seen["image"][row], "mission": seen["mission"][row]}
            assert (single.act(own), single.sentence, single.reason) == (
                actions[row],
                agent.sentence[row],
                agent.reason[row],
            )
            assert single.describe() == agent.describe(row)
            assert single.probabilities == pytest.approx(agent.probabilities[row], abs=1e-4)

    envs = levels("BabyAI-PutNextLocal-v0", wrapper)
    (seen, _), starts, ended, successes = envs.reset(seed=70_000), None, np.zeros(ROWS, bool), 0
    for _ in range(40):
        compare(seen, starts, actions := agent.act(seen, starts=starts))
        seen, rewards, terminated, truncated, _ = envs.step(actions)
        starts, ended, successes = ended, terminated | truncated, successes + (rewards > 0).sum()
    assert successes >= 2 * ROWS


def test_with_no_missions_each_row_learns_its_solution(agent):
    paid = play(agent, gymnasium.make_vec("LcnSen/ThreeRoom-v0", num_envs=ROWS), 260)
    assert all(len(row) >= 3 and all(row) for row in paid)
    assert all(len(solution) == 5 for solution in agent.solution)


def test_a_refused_mission_stops_no_other_row_and_an_instruction_revives_it(agent):
    envs = levels("MiniGrid-DoorKey-5x5-v0", ImgObsWrapper)
    missions = ["pick up the key", "eat the zeppelin", "go to the purple ball", "go to the door"]
    seen, _ = envs.reset(seed=70_000)
    for _ in range(25):
        seen, *_ = envs.step(actions := agent.act(seen, mission=missions))
        assert actions[1] == Action.DONE
    assert [agent.status[row] for row in (0, 1, 3)] == ["finished", "failed", "finished"]
    assert "'zeppelin'" in agent.reason[1]
    with pytest.raises(InputError, match="'throw'"):
        agent.instruct(1, "throw the key")
    agent.instruct(1, "pick up the key")
    for _ in range(8):
        seen, *_ = envs.step(agent.act(seen, mission=missions))
    assert agent.finished[1]
    assert agent.describe(1).startswith("I am holding a yellow key.")


def test_an_instruction_lasts_for_the_episode_that_takes_it_up(agent):
    seen, _ = levels("BabyAI-GoToLocal-v0").reset(seed=70_000)
    agent.instruct(2, "look around")
    for is_instructed in (True, False):
        agent.act(seen, starts=[True] * ROWS)
        assert ["look around" in reason for reason in agent.reason] == [False, False, is_instructed, False]


def test_a_copy_acts_as_the_original_and_hears_of_replaced_actions(lcn, sen):
    envs, agent, rng = (
        levels("BabyAI-UnblockPickup-v0"),
        VectorAgent(lcn, sen, ROWS),
        np.random.default_rng(0),
    )
    (seen, _), taken, twin = envs.reset(seed=70_000), None, None
    for step in range(25):
        twin = copy.deepcopy(agent) if step == 5 else twin
        actions = agent.act(seen, last_actions=taken)
        assert twin is None or (twin.act(seen, last_actions=taken) == actions).all()
        seen, *_ = envs.step(taken := np.where(rng.random(ROWS) < 0.3, Action.LEFT, actions))


SEEN = levels("BabyAI-GoToLocal-v0").reset(seed=70_000)[0]


@pytest.mark.parametrize(
    ("seen", "given", "cause"),
    [
        (SEEN["image"][0], {}, "must hold 4 images"),
        (SEEN["image"][:3], {}, "observations: .* 4 rows, not 3"),
        ((SEEN, {}), {}, "observations: .* 4 rows, not 2"),
        (
            SEEN | {"image": SEEN["image"] + np.uint8([0, 0, 99, 0])[:, None, None, None]},
            {},
            "row 2: image: ",
        ),
        (SEEN | {"mission": ["a", 1, "b", "c"]}, {}, "mission: must be text"),
        (SEEN, {"starts": [0, 2, 3, 1]}, "starts: must be true or false"),
        (SEEN, {"starts": True}, "starts: .* not a bool"),
        (SEEN, {"last_actions": [0, 1, 2, 7]}, "last_actions: "),
    ],
)
def test_bad_input_is_named_and_loses_nothing(lcn, sen, seen, given, cause):
    agent = VectorAgent(lcn, sen, ROWS)
    agent.act(SEEN)
    twin = copy.deepcopy(agent)
    with pytest.raises(InputError, match=cause):
        agent.act(seen, **given)
    assert (agent.act(SEEN) == twin.act(SEEN)).all()


def test_a_server_bounds_the_rows_of_its_streams_and_the_text_of_a_request(stack):
    with stack["orchestrator"].client(patience=0) as client:
        with pytest.raises(InputError, match="size: must be from 1 to 1,024"):
            client.play_batch(1025).instruct(0, "look around")
        with pytest.raises(InputError, match="262,144 characters"):
            client.play_batch(32).act(
                [SEEN["image"][0]] * 32, mission=[f"{row} " + "a" * 9000 for row in range(32)]
            )
        *agents, late = (client.play_batch(1024) for _ in range(5))
        for agent in agents:
            agent.instruct(0, "look around")
        with pytest.raises(ExhaustedError, match="4,096 rows"):
            late.instruct(0, "look around")
        for agent in agents:
            agent.close()
    with stack["orchestrator"].client(patience=60) as client, client.play_batch(1024) as late:
        late.instruct(0, "look around")
        assert late.reason[0] == "I have a new instruction"
