import gymnasium
import pytest

from lcn_sen import InputError
from lcn_sen.records import Outcome
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen_env import level_reference


def play(loop, level, episodes, missions=None, **env_args):
    trajectories = []
    run = loop.start(level_reference(level, missions, env_args), episodes=episodes, seed=70)
    return loop.finish(run, lambda run, batch: trajectories.extend(batch)), trajectories


def test_the_stored_actions_earn_the_stored_return_in_minigrid_itself(loop):
    run, trajectories = play(loop, "BabyAI-SynthSeq-v0", 8)
    earned = 0
    for trajectory in trajectories:
        env = gymnasium.make("BabyAI-SynthSeq-v0")
        observation, _ = env.reset(seed=int(derive(70, Stream.LEVEL, trajectory.episode)[0]))
        earned += sum(env.step(int(action))[1] for action in trajectory.actions)
        assert trajectory.mission == observation["mission"]
        assert bool(trajectory.sentences) == trajectory.success
    assert run.successes >= 7
    assert not run.solution
    assert run.total_return == pytest.approx(earned)


@pytest.mark.parametrize(
    ("level", "rewarded"),
    [("MiniGrid-DoorKey-8x8-v0", "go to the green goal"), ("MiniGrid-KeyCorridorS6R3-v0", "ball")],
)
def test_with_no_mission_it_finds_what_is_rewarded_and_replays_that(loop, level, rewarded):
    run, trajectories = play(loop, level, 12)
    assert not trajectories[0].replayed
    assert not any(trajectory.mission for trajectory in trajectories)
    assert rewarded in run.solution[-1].sentence
    assert run.replays >= 10
    assert play(loop, level, 1)[0].replays == 1


def test_a_mission_that_cannot_be_read_is_refused_and_the_agent_explores(loop):
    _, (episode,) = play(loop, "user_levels:User-Hall-v0", 1, True, mission="dance a jig")
    refusal, *others = episode.attempts
    assert (refusal.sentence, refusal.outcome) == (episode.mission, Outcome.REFUSED)
    assert others


def test_the_paper_recipe_cannot_play_a_level(loop):
    with pytest.raises(InputError, match="room counts"):
        loop.start(level_reference("BabyAI-GoToObj-v0"), episodes=1, recipe="paper")
