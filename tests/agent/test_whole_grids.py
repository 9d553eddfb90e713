"""With the whole grid, the agent plans on all of it."""

import json

import gymnasium
import pytest
from click.testing import CliRunner
from minigrid.wrappers import FullyObsWrapper, StochasticActionWrapper

import mechanisms  # noqa: F401
from lcn_sen import Agent, Loop
from lcn_sen_cli import main
from lcn_sen_env import LocalEnvironment, level_reference
from lcn_sen_env.simulator.batches import level_seeds
from lcn_sen_memory import open_store
from shortest import fewest_actions

LEVELS = ["FourRooms", "LavaCrossingS11N5", "DoorKey-8x8", "DoorKey-16x16", "MultiRoom-N2-S4", "MultiRoom-N6"]
SEED = 70_000


def run(lcn, sen, level, episodes, environment=None, missions=None, **fields):
    loop, played = Loop(lcn, sen, environment or LocalEnvironment(), open_store("sqlite:///:memory:")), []
    task = level_reference(level, missions, **fields)
    loop.finish(loop.start(task, episodes=episodes, seed=SEED), lambda _, batch: played.extend(batch))
    return played


def play(agent, env, seed):
    (seen, _), actions, ended = env.reset(seed=seed), [], False
    agent.reset()
    while not ended:
        actions.append(agent.act(seen))
        seen, reward, terminated, truncated, _ = env.step(actions[-1])
        ended = terminated or truncated
    return reward > 0, actions


def fewest(env, seeds):
    return sum(env.reset(seed=seed) and fewest_actions(env.unwrapped) for seed in seeds)


@pytest.mark.parametrize("name", LEVELS)
def test_a_run_is_within_5_percent_of_the_shortest_ways(lcn, sen, name):
    played = run(lcn, sen, level := f"MiniGrid-{name}-v0", 30, full_view=True)
    assert all(episode.success for episode in played)
    steps = sum(len(episode.actions) for episode in played)
    assert 1 <= steps / fewest(gymnasium.make(level), level_seeds(SEED, range(1, 31)).tolist()) <= 1.05
    if steps >= 20 * len(played):
        assert steps >= 3 * sum(len(episode.attempts) for episode in played)


@pytest.mark.parametrize("name", LEVELS)
def test_an_agent_under_the_wrapper_is_too(lcn, sen, name):
    env, seeds = FullyObsWrapper(gymnasium.make(f"MiniGrid-{name}-v0")), range(SEED, SEED + 10)
    results = [play(Agent(lcn, sen), env, seed) for seed in seeds]
    assert all(is_success for is_success, _ in results)
    assert 1 <= sum(len(actions) for _, actions in results) / fewest(env, seeds) <= 1.05


def test_a_goal_round_the_corner_from_a_gap_is_no_detour(lcn, sen):
    env, seed = FullyObsWrapper(gymnasium.make("MiniGrid-FourRooms-v0")), 5270876017806338738
    assert len(play(Agent(lcn, sen), env, seed)[1]) == fewest(env, [seed])


def test_the_services_play_whole_grids_alike(lcn, sen, stack):
    env = FullyObsWrapper(gymnasium.make(level := "MiniGrid-MultiRoom-N6-v0"))
    with stack["orchestrator"].client() as client, client.play() as remote:
        assert play(remote, env, SEED) == play(Agent(lcn, sen), env, SEED)
    with stack["environment"].client() as client:
        served, local = (run(lcn, sen, level, 3, each, full_view=True) for each in (client, None))
    assert [episode.actions for episode in served] == [episode.actions for episode in local]


def test_a_level_stepped_by_its_own_code_gives_the_same_grids(lcn, sen):
    compiled, hosted = (
        run(lcn, sen, "BabyAI-BossLevel-v0", 4, full_view=True, success=rule) for rule in ("auto", "return")
    )
    assert [episode.actions for episode in compiled] == [episode.actions for episode in hosted]


def test_replaced_actions_do_not_shift_the_map(lcn, sen):
    env = FullyObsWrapper(StochasticActionWrapper(gymnasium.make("MiniGrid-Empty-16x16-v0"), 0.7))
    assert all(play(Agent(lcn, sen), env, seed)[0] for seed in range(5))


@pytest.mark.parametrize(
    "level", ["MiniGrid-RedBlueDoors-6x6-v0", *(f"Mechanism-{name}-v0" for name in ("Warp", "Forge", "Post"))]
)
def test_it_still_learns_how_a_level_works(lcn, sen, level):
    assert all(episode.success for episode in run(lcn, sen, level, 15, missions=False, full_view=True)[-5:])


def test_the_commands_take_a_full_view_of_levels_alone():
    def ask(*arguments):
        return CliRunner().invoke(main, [*arguments, "--episodes=10", "--json"])

    partial, full = (ask("eval", "MiniGrid-FourRooms-v0", *flag) for flag in ([], ["--full-view"]))
    assert json.loads(full.stdout)["mean_steps"] < 0.8 * json.loads(partial.stdout)["mean_steps"]
    assert "--full-view is for levels" in ask("run", "three-room", "--full-view").stderr
    too_large = ask(
        "eval", "MiniGrid-Empty-5x5-v0", "--env-arg=size=201", "--env-arg=max_steps=9", "--full-view"
    )
    assert "at most 200 cells" in too_large.stderr
