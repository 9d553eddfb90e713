"""A run knows which step first showed each rule, which rules it dropped, and what was an experiment."""

import pytest

import mechanisms  # noqa: F401
from lcn_sen.levels.playback import stored_playback
from lcn_sen.vocabulary import Action
from lcn_sen_env import level_reference


def play(loop, name, episodes, **settings):
    run, played = loop.start(level_reference(f"Mechanism-{name}-v0"), episodes=episodes, **settings), []
    return loop.finish(run, lambda _, batch: played.extend(batch)), played


@pytest.mark.parametrize("seed", range(3))
def test_each_rule_names_the_first_step_that_showed_it(loop, seed):
    run, episodes = play(loop, "Snacks", 20, seed=seed)
    rewards = [
        (reward, (episode.episode, step))
        for episode in episodes
        for step, reward in enumerate(stored_playback(run, episode).rewards)
    ]
    for words, reward in (("gives 30", 29), ("costs 20", -21), ("wins", 9)):
        (rule,) = (rule for rule in run.rules if words in rule.sentence)
        assert (rule.episode, rule.step) == min(moment for brought, moment in rewards if brought == reward)
    assert run.dropped_rules == ()
    assert run.return_curve[-1] == (20, sum(reward for reward, _ in rewards))
    assert [point.episodes for point in run.return_curve] == [point.episodes for point in run.curve]


def test_a_rule_that_stops_holding_is_dropped_with_its_time_and_its_successor_stays(loop):
    run, episodes = play(loop, "Rewired", 40, seed=0)
    dropped = {rule.sentence: (rule, after) for rule, after in run.dropped_rules}
    old, after = dropped["toggling the green box opens the red door"]
    (new,) = (rule for rule in run.rules if rule.sentence == "toggling the purple box opens the red door")
    assert old.episode < 13 <= min(new.episode, after)
    assert not [sentence for sentence in dropped if "purple" in sentence]
    for rule in (old, new):
        assert int(episodes[rule.episode - 1].actions[rule.step - 1]) == Action.TOGGLE


def test_a_recalled_rule_is_not_credited_to_an_episode_of_the_new_run(loop):
    first, _ = play(loop, "Switch", 12)
    later, _ = play(loop, "Switch", 20, seed=1)
    assert later.recalled
    assert all(rule.episode for rule in first.rules)
    assert {(rule.episode, rule.step) for rule in later.rules} == {(0, 0)}


def test_experiments_are_told_from_searching_and_replaying(loop):
    _, (first, *_, last) = play(loop, "Switch", 30)
    tried = {first.attempts[at].sentence for at in first.experiments}
    assert "toggle the green box" in tried
    walks = {attempt.sentence for attempt in first.attempts if "walk across" in attempt.sentence}
    assert walks - tried == walks != set()
    assert (last.replayed, last.experiments) == (True, ())


def test_following_a_mission_is_no_experiment(loop):
    played = []
    run = loop.start(level_reference("BabyAI-PickupLoc-v0"), episodes=10)
    loop.finish(run, lambda _, batch: played.extend(batch))
    assert {episode.experiments for episode in played} == {()}
