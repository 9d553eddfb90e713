"""Levels that hide the agent's hands, lack actions, give floats, or want `done` after each step."""

import gymnasium
import numpy as np
import pytest
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Floor, Goal, Key
from minigrid.minigrid_env import MiniGridEnv

from lcn_sen import Agent, InputError, SentenceWrapper, VectorAgent
from lcn_sen_env import level_reference


class Room(MiniGridEnv):
    def __init__(self, things, mission="", size=7, **settings):
        self.things = things
        super().__init__(MissionSpace(lambda: mission), grid_size=size, max_steps=200, **settings)

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        self.placed = [kind(color) for kind, color in self.things]
        for thing in self.placed:
            self.place_obj(thing, (2, 2), (width - 4, height - 4))
        self.place_agent()


class Pocket(Room):
    """A red ball becomes a blue key in the hands, which no view shows. The key belongs next to the box."""

    def __init__(self):
        super().__init__([(Ball, "red"), (Box, "green")], size=8)

    def gen_obs(self):
        seen = super().gen_obs()
        seen["image"][3, 6] = 0
        return seen

    def step(self, action):
        held = self.carrying
        seen, _, _, truncated, _ = super().step(action)
        if self.carrying is self.placed[0]:
            self.carrying = Key("blue")
        is_put = isinstance(held, Key) and not self.carrying
        won = is_put and np.abs(self.front_pos - self.placed[1].cur_pos).sum() == 1
        return seen, float(won), bool(won), truncated, {}


class Errand(Room):
    """`done` ends the episode, which is won if both things have been faced."""

    def __init__(self):
        super().__init__([(Ball, "red"), (Key, "blue")], "go to the red ball, then go to the blue key")

    def step(self, action):
        self.faced = set() if self.step_count == 0 else self.faced
        self.faced.add(self.grid.get(*self.front_pos))
        seen, _, _, truncated, _ = super().step(action)
        is_done = action == self.actions.done
        return seen, float(is_done and self.faced >= set(self.placed)), is_done, truncated, {}


class Westward(Room):
    """It is won by a step to the west of the tile."""

    def __init__(self):
        super().__init__([(Floor, "blue")], size=13, agent_view_size=5)

    def step(self, action):
        seen, _, _, truncated, _ = super().step(action)
        won = (
            action == self.actions.forward
            and (self.agent_pos[0] + 1, self.agent_pos[1]) == self.placed[0].cur_pos
        )
        return seen, float(won), bool(won), truncated, {}


def play(agent, env, seed, **more):
    (seen, _), reward, ended, actions = env.reset(seed=seed), None, False, []
    agent.reset()
    while not ended:
        actions.append(agent.act(seen | more, reward=reward))
        seen, reward, terminated, truncated, _ = env.step(actions[-1])
        ended = terminated or truncated
    agent.end(seen, reward, truncated=truncated)
    return reward > 0, actions


def test_what_changes_in_hidden_hands_is_found_by_putting_it_back(lcn, sen):
    agent, env = Agent(lcn, sen), Pocket()
    assert all([play(agent, env, seed)[0] for seed in range(16)][-8:])
    assert "picking up the red ball turns it into a blue key" in [rule.sentence for rule in agent.rules]
    assert agent.solution[0] == "pick up the red ball"


@pytest.mark.parametrize("level", ["GoToSeqS5R2", "MiniBossLevel"])
def test_it_learns_to_say_done_after_each_step(loop, monkeypatch, level):
    monkeypatch.setattr("minigrid.envs.babyai.core.verifier.use_done_actions", "1")
    # With a setting of its own, it is not taken for the level that other tests have found compilable.
    task = level_reference(f"BabyAI-{level}-v0", env_args={"highlight": False})
    assert loop.finish(loop.start(task, episodes=40)).successes >= 38


def test_where_done_ends_the_episode_it_waits_for_the_last_step(lcn, sen):
    agent, env = Agent(lcn, sen), Errand()
    assert all(play(agent, env, seed)[0] for seed in range(8))


def test_it_looks_at_the_unseen_cell_that_it_has_to_stand_on(lcn, sen):
    agent, env = Agent(lcn, sen), Westward()
    assert all([play(agent, env, seed)[0] for seed in range(50)][10:])


def test_an_observation_may_say_how_many_actions_there_are(lcn, sen):
    agent, env = Agent(lcn, sen), Room([(Ball, "red"), (Box, "green")])
    assert max(play(agent, env, 0, action_count=4)[1]) == 3
    with pytest.raises(InputError, match="action_count: must be from 3 to 7"):
        play(agent, env, 0, action_count=2)


def test_whole_floats_play_as_bytes_do(lcn, sen):
    seen, _ = gymnasium.make_vec("BabyAI-GoToLocal-v0", 8).reset(seed=0)
    floats = seen | {"image": seen["image"].astype(np.float32)}
    assert VectorAgent(lcn, sen, 8).act(floats).tolist() == VectorAgent(lcn, sen, 8).act(seen).tolist()


class Hidden(gymnasium.Env):
    """It shows no grid, and every step costs 1, so only the view tells that the goal was reached."""

    action_space = gymnasium.spaces.Discrete(7)

    def reset(self, *, seed=None, options=None):
        room = Room([], agent_view_size=5)
        room.reset(seed=0)
        room.agent_pos, room.agent_dir, self.step_room = (1, 1), 0, room.step
        room.grid.set(4, 1, Goal())
        return room.gen_obs(), {}

    def step(self, action):
        seen, _, *rest = self.step_room(action)
        return seen, -1, *rest


def test_the_sentence_wrapper_sees_the_goal_reached_where_no_grid_is():
    env = SentenceWrapper(Hidden())
    env.reset(seed=0)
    *_, terminated, _, info = env.step("go to the green goal square")
    assert terminated
    assert info["is_success"] is True
