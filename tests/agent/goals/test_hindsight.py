"""The steps at which a run says that a mission's goals were met."""

import gymnasium
import pytest
from minigrid.core.mission import MissionSpace

from drawn_readings import Drawn
from lcn_sen.storage import Query
from lcn_sen_env import level_reference

HALLWAY = "###########  #e@.Y.R..r#  ###########"


class Rewarding(Drawn):
    """It ends when the agent faces the ball, whatever the mission."""

    def __init__(self, mission, reward, **_):
        super().__init__(HALLWAY, 0)
        self.mission, self._reward = mission, reward
        self.observation_space["mission"] = MissionSpace(lambda: mission)

    def step(self, action):
        seen, _, _, truncated, info = super().step(action)
        has_ended = "face r" in self.deeds
        return seen, self._reward * has_ended, has_ended, truncated, info


@pytest.mark.parametrize(
    ("mission", "reward", "interactions"),
    [
        ("go to the ball and open the red door", 1, ["face r", "open R"]),
        ("go to the ball and go to the red door", 1, ["face r", "face R"]),
        ("go to the ball and open two doors", 1, ["face r", "open R"]),
        ("go to the ball and open three doors", 1, ["face r", None]),
        ("go to the ball and pick up the key", 1, ["face r", None]),
        ("go to the ball, then open the red door", 0, ["face r", None]),
    ],
)
def test_a_goal_is_met_out_of_turn_only_if_the_views_showed_it_and_the_level_gave_a_reward(
    loop, mission, reward, interactions
):
    gymnasium.register("Rewarding-v0", Rewarding, kwargs={"mission": mission, "reward": reward})
    try:
        loop.finish(loop.start(level_reference("Rewarding-v0", missions=True), episodes=1))
    finally:
        del gymnasium.registry["Rewarding-v0"]
    (episode,) = loop.memory.trajectories(Query()).items
    level, first_at = Rewarding(mission, reward), {}
    level.reset()
    for action in episode.actions:
        level.step(int(action))
        first_at = dict.fromkeys(level.deeds, level.step_count) | first_at
    assert [goal.step for goal in episode.goals] == [
        interaction and first_at[interaction] for interaction in interactions
    ]


def test_every_goal_of_a_solved_boss_level_has_its_step(loop):
    episodes = []
    run = loop.start(level_reference("BabyAI-BossLevel-v0"), episodes=150, seed=1)
    assert loop.finish(run, lambda _, batch: episodes.extend(batch)).successes == 150
    steps = {episode.episode: [goal.step for goal in episode.goals] for episode in episodes}
    assert [number for number, met_at in steps.items() if None in met_at] == []
    # As BabyAI's verifier has them.
    assert [steps[number] for number in (32, 134, 150)] == [[23, 14, 23], [93, 48], [85, 31]]
