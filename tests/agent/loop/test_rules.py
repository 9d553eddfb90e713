"""Levels with no mission, whose rule the agent has to find."""

import gymnasium
import pytest

from lcn_sen import Agent, InputError
from lcn_sen.records import Line
from lcn_sen_env import level_reference
from lcn_sen_experiments.reproduction.agents import AblatedLoop
from lcn_sen_experiments.rule_levels import draw_rule


def level(family, rule):
    return level_reference(f"Rules-{family}-v0", env_args={"rule": rule})


def play(loop, task, episodes, seed=70):
    return loop.finish(loop.start(task, episodes=episodes, seed=seed))


def said(run):
    return [line.sentence for line in run.solution]


@pytest.mark.parametrize(
    ("family", "number", "sentences"),
    [
        ("Order", 72, ["pick up the {0}", "pick up the {1}"]),
        ("Held", 71, ["pick up the {0}", "pick up the {2}", "go to the green goal"]),
        ("Fatal", 70, ["pick up the {0}", "pick up the {1}", "go to the green goal"]),
        ("Beside", 72, ["put a {0.kind} next to a {1.kind}", "pick up a {2.kind}", "go to the green goal"]),
        ("OtherKey", 72, ["pick up the {0}", "go through the yellow door", "go to the green goal"]),
    ],
)
def test_a_rule_is_found_stored_as_its_fewest_sentences_and_replayed(loop, family, number, sentences):
    assert play(loop, level(family, number), 40).first_success_episode <= 20
    later = play(loop, level(family, number), 30, seed=71)
    assert said(later) == [each.format(*draw_rule(family, number).things) for each in sentences]
    assert later.replays >= 29


def test_without_memory_a_rule_is_seldom_met(loop):
    forgetful = AblatedLoop(loop.planner, loop.executor, loop.environment, loop.memory, "no memory")
    assert play(forgetful, level("Held", 71), 20).successes <= 6


def test_what_was_tried_carries_over_from_run_to_run(loop):
    runs = [play(loop, level("Order", 72), 1, seed) for seed in range(70, 85)]
    assert runs[0].successes == 0
    assert len(runs[1].knowledge["traces"]) == 2
    assert runs[-1].successes == 1


def test_a_solution_that_has_stopped_working_gives_way_and_is_not_recalled_again(loop):
    before, after = level("Held", 70), level("Held", 71)
    old = play(loop, before, 30)
    # The level changes under its name.
    changed = after.model_copy(update={"digest": before.digest})
    dropped = play(loop, changed, 6, seed=71)
    assert (dropped.recalled, dropped.successes, dropped.solution) == (True, 0, ())
    assert not loop.start(changed, episodes=1).recalled
    assert len(loop.memory.best(old.key).solution) <= len(old.solution)
    play(loop, changed, 40, seed=72)
    assert play(loop, changed, 10, seed=73).replays == 10


def test_in_a_solution_of_version_1_only_a_level_s_last_sentence_counts(loop):
    lines = tuple(map(Line, ["look around", "pick up the red box on your left", "pick up the purple ball"]))
    begun = loop.start(level_reference("MiniGrid-KeyCorridorS4R3-v0"), episodes=1, seed=70)
    run, (episode,) = loop.advance(begun.model_copy(update={"solution": lines}))
    assert (episode.success, episode.replayed, episode.solution_version) == (True, True, 1)
    assert run.solution_version == 2


def episode(agent, env, seed, *, ends=True):
    observation, _ = env.reset(seed=seed)
    agent.reset()
    actions, ended = [], False
    while not ended:
        actions.append(agent.act(observation))
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        ended = terminated or truncated
    if ends:
        agent.end(observation, reward)
    return reward > 0, actions


def test_an_agent_keeps_knowledge_only_from_episodes_that_it_was_told_the_end_of(lcn, sen):
    agent, env = Agent(lcn, sen), gymnasium.make("Rules-Held-v0", rule=70)
    untaught = [episode(agent, env, 0, ends=False) for _ in range(2)]
    assert untaught[0] == untaught[1]
    paid = [episode(agent, env, seed)[0] for seed in range(30)]
    assert all(paid[-10:])
    assert agent.solution == [f"pick up the {env.unwrapped.rule.things[2]}", "go to the green goal"]


def test_play_learns_as_an_agent_in_process_does(lcn, sen, stack):
    env = gymnasium.make("Rules-Held-v0", rule=70)
    local = Agent(lcn, sen)
    with stack["orchestrator"].client() as orchestrator, orchestrator.play() as remote:
        assert [episode(remote, env, seed) for seed in range(8)] == [
            episode(local, env, seed) for seed in range(8)
        ]
        assert remote.solution == local.solution != []


@pytest.mark.parametrize(
    ("reward", "cause"),
    [(float("nan"), "finite number"), ("1", "finite number"), (1, "no episode is under way")],
)
def test_a_bad_ending_is_refused(lcn, sen, reward, cause):
    observation, _ = gymnasium.make("Rules-Held-v0").reset(seed=0)
    with pytest.raises(InputError, match=cause):
        Agent(lcn, sen).end(observation, reward)
