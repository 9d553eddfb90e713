"""What counts as a success, for the referee and for an agent in a user's own loop."""

import copy

import gymnasium
import numpy as np
import pytest
from minigrid.core.world_object import Goal
from minigrid.wrappers import MoveActionWrapper, NoDeath, PositionBonus

from lcn_sen import Agent, InputError, SentenceWrapper, VectorAgent
from lcn_sen.levels.referee import Referee
from lcn_sen.success import LastStep
from odd_levels import Room, Volcano

RIGHT, FORWARD = 1, 2


@pytest.mark.parametrize(
    ("earlier", "reward", "underfoot", "is_success"),
    [
        ([0, 0], 0.9, "", True),
        ([0, 0], 0, "", False),
        ([0, 0], 0, "goal", False),
        ([0, 0], -1, "goal", False),
        ([-1, -1], 0, "goal", True),
        ([-1, -1], -1, "goal", True),
        ([-1, -1], -5, "goal", False),
        ([-1, -1], 0, "lava", False),
        ([-0.01, -0.01], 0, "", False),
        ([-1, -1], 0, "", True),
        ([-0.02, -0.01, -0.02], -0.01, "", False),
        ([-1, -1], -0.2, "", True),
        ([0.01, 0.11, 0.01], 10.1, "goal", True),
        ([0.01, 0.11, 0.01], 0.11, "lava", False),
        ([0.01, 0.01, 0.01], 0.01, "", False),
        ([0, 1, 0, 1], 1, "", True),
        ([1], 1, "", True),
    ],
)
def test_an_ending_is_judged_against_an_ordinary_step(earlier, reward, underfoot, is_success):
    assert LastStep(reward, earlier, True, False, underfoot).is_success == is_success
    assert not LastStep(reward, earlier, False, True, underfoot).is_success


def test_a_time_out_that_is_also_reported_as_terminated_needs_a_reward_that_stands_out():
    assert not LastStep(0.11, [0.01, 0.11, 0.01], True, True).is_success
    assert LastStep(0.1, [0, 0], True, True).is_success
    # The last of five coins, with the last step allowed.
    assert LastStep(1, [1] * 4 + [0] * 145, True, True).is_success


def judged(env, start, actions, rule="auto"):
    referee = Referee(env, rule)
    seen, _ = env.reset(seed=0)
    env.unwrapped.agent_pos, env.unwrapped.agent_dir = start, 1
    referee.begin()
    for action in actions:
        seen, _, terminated, truncated, _ = referee.step(action, seen)
    assert terminated or truncated
    return referee.judgement()


def test_the_referee_looks_beneath_reward_wrappers():
    assert judged(PositionBonus(Room(on_goal=0)), (4, 2), [FORWARD] * 2)[:3] == (False, "ending", 2)
    scaled = gymnasium.wrappers.TransformReward(Room(), lambda reward: reward - 5)
    assert judged(scaled, (4, 2), [FORWARD] * 2)[:3] == (True, "ending", -9)


def test_a_wrapper_that_ends_the_episode_is_part_of_the_level():
    class Turn(gymnasium.Wrapper):
        def step(self, action):
            observation, _, _, truncated, info = self.env.step(action)
            return observation, float(action == RIGHT), action == RIGHT, truncated, info

    assert judged(PositionBonus(Turn(Room())), (1, 1), [FORWARD, RIGHT]).success
    survivor = NoDeath(Volcano(), ("lava",))
    assert judged(survivor, (1, 3), [FORWARD, 0, FORWARD, FORWARD, FORWARD]).success


class Costly(Room):
    """A move costs more than a turn, and the goal brings nothing."""

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, -1 if action == FORWARD else -0.1, *rest


class Twins(Room):
    def furnish(self):
        self.put_obj(Goal(), 1, 4)


class FlaggedTwins(Twins):
    def step(self, action):
        *rest, info = super().step(action)
        if tuple(self.agent_pos) == (1, 4):
            info["success"] = True
        return *rest, info


class OldStyle(Room):
    """It reports a time-out as terminated, and rewards each step toward the goal."""

    def step(self, action):
        before = sum(self.agent_pos)
        observation, _, terminated, truncated, info = super().step(action)
        return observation, sum(self.agent_pos) - before, terminated or truncated, False, info


@pytest.mark.parametrize(
    ("level", "start", "actions", "is_success"),
    [
        (Costly, (4, 2), [*[RIGHT] * 4, FORWARD, FORWARD], True),
        (Costly, (4, 3), [*[RIGHT] * 4, FORWARD], True),
        (Costly, (4, 3), [FORWARD], True),
        (lambda: Twins(on_goal=-1), (4, 3), [FORWARD], False),
        (FlaggedTwins, (4, 2), [FORWARD] * 2, False),
        (FlaggedTwins, (1, 2), [FORWARD] * 2, True),
        (lambda: OldStyle(max_steps=3), (1, 1), [FORWARD] * 3, False),
        (lambda: OldStyle(max_steps=3), (4, 1), [FORWARD] * 3, True),
    ],
)
def test_an_episode_is_judged_by_itself(level, start, actions, is_success):
    assert judged(level(), start, actions).success == is_success


def test_a_level_without_rewards_may_leave_its_task_to_a_wrapper():
    class Task(gymnasium.Wrapper):
        def step(self, action):
            observation, _, terminated, *rest = self.env.step(action)
            return observation, float(terminated), terminated, *rest

    assert judged(PositionBonus(Task(Room(on_goal=0))), (4, 2), [FORWARD] * 2).success


def test_the_referee_leaves_the_level_as_it_was_and_bears_an_agent_off_the_grid():
    class Fall(Room):
        def step(self, action):
            observation, *_ = super().step(action)
            self.agent_pos = -1, -1
            return observation, -1, True, False, {}

    assert not judged(level := Fall(), (1, 1), [FORWARD]).success
    assert "step" not in vars(level)


@pytest.mark.parametrize("flag", ["is_success", "success"])
def test_the_level_s_flag_decides_unless_another_rule_is_chosen(flag):
    assert judged(Room(flag=flag), (4, 3), [FORWARD])[:2] == (False, "flag")
    assert judged(Room(flag=flag, max_steps=1), (1, 1), [FORWARD])[:2] == (True, "flag")
    assert judged(Room(flag=flag), (4, 3), [FORWARD], "ending")[:2] == (True, "ending")


def test_a_flag_that_is_no_truth_value_is_refused():
    class Wordy(Room):
        def step(self, action):
            return *super().step(action)[:4], {"success": "False"}

    with pytest.raises(InputError, match="must be true or false, not 'False'"):
        judged(Wordy(), (4, 3), [FORWARD])


@pytest.fixture(params=["in process", "served"])
def agent(request, lcn, sen):
    if request.param == "in process":
        yield Agent(lcn, sen)
        return
    with request.getfixturevalue("stack")["orchestrator"].client() as client, client.play() as remote:
        yield remote


def play(agent, env, *, tells_rewards=True, **verdict):
    observation, reward, ended = env.reset(seed=70)[0], None, [False]
    agent.reset()
    while not any(ended):
        action = agent.act(observation, reward=reward if tells_rewards else None)
        observation, reward, *ended, _ = env.step(action)
    agent.end(observation, reward, truncated=ended[1], **verdict)
    return agent.status


def test_an_agent_s_status_is_not_misled_by_step_costs_or_bonuses(agent):
    assert play(agent, Room(each_step=-1, on_goal=0)) == "finished"
    assert play(agent, PositionBonus(Room(sealed=True))) == "failed"
    assert play(agent, PositionBonus(Room(sealed=True)), tells_rewards=False) == "failed"
    assert play(agent, Room(), tells_rewards=False) == "finished"


def test_an_agent_takes_the_caller_s_word_on_success_and_learns_from_it(agent):
    assert play(agent, Room(mission=""), success=np.False_) == "failed"
    assert agent.solution == []
    assert play(agent, Room(mission="", on_goal=-1), success=True) == "finished"
    assert agent.solution == ["go to the green goal"]


def test_bad_rewards_and_verdicts_are_refused_and_lose_nothing(lcn, sen):
    agent, (observation, _) = Agent(lcn, sen), Room().reset(seed=0)
    agent.act(observation)
    with pytest.raises(InputError, match="reward: must be a finite number"):
        agent.act(observation, reward=float("nan"))
    with pytest.raises(InputError, match="success: must be true or false"):
        agent.end(observation, 0, success="no")
    assert agent.status == "working"


def test_each_row_of_a_vector_agent_has_its_own_rewards_and_verdict(lcn, sen):
    envs = gymnasium.vector.SyncVectorEnv([lambda: Room(each_step=-1, on_goal=0)] * 3)
    agent, (observations, _), rewards = VectorAgent(lcn, sen, 3), envs.reset(seed=[70] * 3), [None] * 3
    agent.reset([0] * 3)
    terminated = [False]
    while not any(terminated):
        actions = agent.act(observations, reward=[rewards[0], None, rewards[2]])
        observations, rewards, terminated, truncated, _ = envs.step(actions)
    agent.end(observations, rewards, terminated, truncated=truncated, success=[None, None, False])
    assert agent.status == ["finished", "failed", "failed"]


@pytest.mark.parametrize(
    ("make", "status"),
    [
        (lambda: Room(each_step=-1, on_goal=0), "finished"),
        (lambda: PositionBonus(Room(on_goal=0)), "failed"),
        (lambda: PositionBonus(Room(sealed=True, max_steps=1)), "failed"),
        (lambda: Room(flag="success"), "failed"),
    ],
)
def test_a_text_game_and_its_copy_report_the_level_s_verdict(lcn, sen, make, status):
    env = SentenceWrapper(make(), Agent(lcn, sen))
    observation, _ = env.reset(seed=70)
    for game in (copy.deepcopy(env), env):
        *_, terminated, truncated, info = game.step(observation["mission"])
        assert terminated or truncated
        assert (info["status"], info["is_success"]) == (status, status == "finished")


def test_a_text_game_refuses_other_actions_than_minigrid_s(lcn, sen):
    with pytest.raises(InputError, match="MoveActionWrapper"):
        SentenceWrapper(PositionBonus(MoveActionWrapper(Room())), Agent(lcn, sen))
