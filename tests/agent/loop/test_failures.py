"""What a run stores of an episode: when each goal was met, and why it failed."""

import gymnasium
import pytest
from minigrid.core.mission import MissionSpace

from drawn_readings import ROOM, ROOMS, Drawn
from lcn_sen import Lcn, Loop, Sen
from lcn_sen.records import Cause
from lcn_sen.storage import Query
from lcn_sen.vocabulary import Action
from lcn_sen_env import LocalEnvironment, level_reference

LOCKED = "########  #e..#..#  #.@.G.r#  #...#..#  ########"
MOAT = "########  #..~...#  #@.~.r.#  #..~...#  ########"


class Told(Drawn):
    def __init__(self, drawing, mission, limit, **_):
        super().__init__(drawing, 0)
        self.mission, self.max_steps = mission, limit
        self.observation_space["mission"] = MissionSpace(lambda: mission)


class Headlong:
    def act(self, views, subgoals, states, draws):
        return [Action.FORWARD] * len(views), states


@pytest.fixture
def play(loop, request):
    def play(drawing, mission, limit=80, using=loop):
        name = "Failing-v0"
        gymnasium.register(name, Told, kwargs={"drawing": drawing, "mission": mission, "limit": limit})
        request.addfinalizer(lambda: gymnasium.registry.pop(name))
        return played(using, name)

    return play


def played(loop, level, episodes=1):
    loop.finish(loop.start(level_reference(level, missions=True), episodes=episodes, seed=70))
    return loop.memory.trajectories(Query(success=False)).items[0]


@pytest.mark.parametrize(
    ("drawing", "mission", "limit", "cause", "reason"),
    [
        (ROOMS, "pick up the red key", 4, Cause.OUT_OF_STEPS, "at 4 while trying to pick up the red key"),
        (ROOM, "eat the ball", 80, Cause.REFUSED, "I cannot carry out 'eat'"),
        (MOAT, "go to the purple key", 80, Cause.NOT_FOUND, "there is no purple key in any room"),
        (LOCKED, "open the door", 80, Cause.NO_KEY, "the green door is locked"),
        (MOAT, "go to the ball", 80, Cause.NO_WAY, "I can find no way to go to a ball"),
        (ROOM, "go to the purple ball", 80, Cause.NOT_PAID, "the level gave no reward"),
    ],
)
def test_a_failure_is_stored_with_its_cause(play, drawing, mission, limit, cause, reason):
    episode = play(drawing, mission, limit)
    assert episode.cause == cause
    assert reason in episode.reason
    assert episode.failed_at == limit if cause is Cause.OUT_OF_STEPS else episode.failed_at < limit / 2


def test_lava_a_collision_and_another_ending_are_told_apart(play, loop, lcn, store):
    headlong = Loop(lcn, Headlong(), LocalEnvironment(), store)
    lava = play(MOAT, "go to the ball", using=headlong)
    assert (lava.cause, lava.reason, lava.failed_at) == (Cause.LAVA, "I walked into lava", 2)
    assert played(headlong, "MiniGrid-Dynamic-Obstacles-6x6-v0").cause is Cause.COLLISION
    loop.finish(loop.start(level_reference("MiniGrid-Fetch-8x8-N3-v0", missions=False), episodes=6, seed=70))
    (wrong, *_) = store.trajectories(Query(cause=Cause.ENDED)).items
    assert wrong.reason.startswith("the level ended the episode unrewarded when I picked up the ")


def test_a_refusal_does_not_hide_how_the_episode_ended(play, lcn, store):
    lava = play(MOAT, "eat the ball", using=Loop(lcn, Headlong(), LocalEnvironment(), store))
    assert (lava.cause, "I cannot carry out 'eat'" in lava.reason) == (Cause.LAVA, True)


def test_each_goal_is_stored_with_the_step_that_met_it(play):
    episode = play(
        ROOM, "take the grey key, open the yellow door or the green one, then go to the blue ball", 200
    )
    sentences, (taken, opened, never) = zip(*episode.goals, strict=True)
    assert sentences == (
        "pick up the grey key",
        "open the yellow door, or open the green door",
        "go to the blue ball",
    )
    assert [int(episode.actions[step - 1]) for step in (taken, opened)] == [Action.PICKUP, Action.TOGGLE]
    assert never is None


def test_a_success_has_no_cause_and_the_paper_s_recipe_runs_out_of_steps(solve, store):
    _, (solved,) = solve("three-room", 1)
    assert (solved.cause, solved.reason, solved.failed_at) == (None, "", None)
    paper = Loop(Lcn.pretrained("paper"), Sen.pretrained("paper"), LocalEnvironment(), store)
    _, (failed,) = solve("nine-room", 1, using=paper, recipe="paper")
    assert (failed.cause, failed.failed_at) == (Cause.OUT_OF_STEPS, len(failed.actions))
