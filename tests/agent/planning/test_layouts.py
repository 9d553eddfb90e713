"""The shipped agent on what users draw, and on minigrid's levels of each kind."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from lcn_sen import Agent, Loop, Verb
from lcn_sen.observation import tiles
from lcn_sen.skills.abilities import UNDECLARED
from lcn_sen.vocabulary import Action
from lcn_sen_env import LocalEnvironment, level_reference, load_task, reference
from lcn_sen_env.tasks.task_file import parse_task
from lcn_sen_experiments.scores import long_chains, mazes

LEGEND = {
    "k": "red key",
    "D": "locked red door",
    "d": "blue door",
    "K": "blue key",
    "L": "locked blue door",
    "B": "grey box with red key",
    "E": "yellow box",
    "o": "purple ball",
    "P": "blue box with green ball",
    "R": "red goal",
    "Y": "grey goal",
    "W": "green wall",
    "_": "blue floor",
}
HALL = "\n".join(
    ["#" * 34, "#@" + "." * 31 + "#", *["#" + "." * 32 + "#"] * 30, "#" + "." * 31 + "G#", "#" * 34]
)
DRAWINGS = {
    "bends": "#######  #@....#  #####.#  #.....#  #.#####  #....G#  #######",
    "forks": "#########  #@#...#G#  #.#.#.#.#  #...#...#  #.###.###  #...#...#  #########",
    "loops": "#########  #@......#  #.##.##.#  #.......#  #.##.####  #......G#  #########",
    "lava and a lock": "#########  #@~..~#.#  #.~k..D.#  #...~~#G#  #########",
    "a path between lava": "~~~~~~~~  ~@..~..~  ~~~.~.G~  ~~~...~~  ~~~~~~~~",
    "a key in a box": "########  #E.@.#G#  #..B.D.#  ########",
    "closets": "#######  #kd@DG#  #######",
    "a ball in a corridor": "#########  #@.o...G#  #########",
    "a ball between a key and its door": "###########  #k@.o..D.G#  ##.########  ###########",
    "a box with nowhere to go": "#########  #E@.d..k#  #D#######  #G#######  #########",
    "a goal behind a door": "#######  #@..#.#  #...dG#  #######",
    "doors on a loop": "#########  #@.d....#  #.###.#d#  #...d.#G#  #########",
    "doors at corners and side by side": "########  #@.d####  ###d.dd#  ######G#  ########",
    "two keys in a corridor": "#######  #.#...#  #G#.#K#  #...#D#  #####k#  #..L@.#  #######",
    "colored floor": "########  #@__#_G#  #_____.#  ########",
    "walls of the goal's color": "WWWWWWW  W@..W.W  W.W...W  W.W.WGW  WWWWWWW",
    "a hall": HALL,
}


def drawn(drawing, **fields):
    fields = {"name": "drawn", "max_steps": 600, "mission": "go to the goal"} | fields
    lines = [f"{name} = {json.dumps(value)}" for name, value in fields.items()]
    legend = [f"{mark} = {json.dumps(meaning)}" for mark, meaning in LEGEND.items()]
    rows = "\n".join(drawing.split())
    return parse_task("\n".join([*lines, f"drawing = '''\n{rows}'''", "[legend]", *legend]), "test")


def verbs(trajectories):
    return {attempt.subgoal.verb for trajectory in trajectories for attempt in trajectory.attempts}


def played(loop, task, episodes):
    trajectories = []
    run = loop.start(task, episodes=episodes, seed=70_000, fresh=True)
    return loop.finish(run, lambda _, batch: trajectories.extend(batch)), trajectories


@pytest.mark.parametrize("mission", ["go to the goal", ""])
@pytest.mark.parametrize("name", DRAWINGS)
def test_a_drawing_is_solved_in_every_episode(solve, name, mission):
    assert solve(drawn(DRAWINGS[name], mission=mission), 6)[0].successes == 6


def test_the_example_is_solved_with_the_new_verbs(solve):
    run, trajectories = solve(load_task(Path(__file__).parents[3] / "examples" / "lava-maze.toml"), 10)
    assert run.successes == 10
    assert verbs(trajectories) >= {Verb.FOLLOW, Verb.WALK, Verb.UNPACK}


@pytest.mark.parametrize("family", mazes.FAMILIES)
def test_a_maze_is_solved_with_three_actions_to_a_subgoal(loop, family):
    run, trajectories = played(loop, level_reference(family), 8)
    assert run.successes == 8
    assert run.env_steps >= 3 * sum(len(trajectory.attempts) for trajectory in trajectories)
    assert Verb.PASS in verbs(trajectories) or "Rooms" not in family


@pytest.mark.parametrize(
    "level",
    [
        "MiniGrid-FourRooms-v0",
        "MiniGrid-Dynamic-Obstacles-6x6-v0",
        "MiniGrid-Dynamic-Obstacles-16x16-v0",
        "MiniGrid-GoToDoor-6x6-v0",
        "MiniGrid-GoToObject-8x8-N2-v0",
        "MiniGrid-Fetch-5x5-N2-v0",
        "MiniGrid-MultiRoom-N4-S5-v1",
        "MiniGrid-ObstructedMaze-1Q-v1",
        "BabyAI-KeyCorridorS3R1-v0",
        "BabyAI-KeyInBox-v0",
    ],
)
def test_a_level_of_each_kind_is_solved(loop, level):
    assert played(loop, level_reference(level, missions=True), 20)[0].successes >= 19


@pytest.mark.parametrize("level", ["MiniGrid-LavaCrossingS11N5-v0", "MiniGrid-ObstructedMaze-2Dlhb-v1"])
def test_with_no_mission_the_first_episodes_find_the_way(loop, level):
    run, _ = played(loop, level_reference(level), 20)
    assert run.first_success_episode <= 3
    assert run.successes >= 18


def test_a_box_that_the_mission_names_is_never_opened(solve):
    task = drawn("##########  #E@..#...#  #...BD...#  ##########", goal="yellow box")
    later = task.model_copy(update={"mission": "open the red door, then pick up the yellow box"})
    run, trajectories = solve(later, 8)
    opened = {
        str(a.subgoal.target)
        for trajectory in trajectories
        for a in trajectory.attempts
        if a.subgoal.verb is Verb.UNPACK
    }
    assert run.successes == 8
    assert {name.split()[0] for name in opened} == {"grey"}


def test_boxes_stay_shut_while_the_key_can_be_found(solve):
    run, trajectories = solve(drawn("#########  #B.@d..k#  ##D######  ##G######  #########"), 6)
    assert (run.successes, Verb.UNPACK in verbs(trajectories)) == (6, False)


@pytest.mark.parametrize(("mission", "latest"), [("pick up the green ball", 1), ("", 6)])
def test_what_is_nowhere_else_is_sought_in_boxes(solve, mission, latest):
    run, _ = solve(drawn("#######  #@..E.#  #.P...#  #######", goal="green ball", mission=mission), 12)
    assert run.first_success_episode <= latest
    assert run.successes == 13 - run.first_success_episode


@pytest.mark.parametrize(("goal", "drawing"), [("green", "#@RG#  #...#"), ("grey", "#@.GY#  #....#")])
def test_it_keeps_off_the_squares_that_it_is_not_sent_to(solve, goal, drawing):
    assert solve(drawn(drawing, goal=f"{goal} goal", mission=f"go to the {goal} goal"), 8)[0].successes == 8


@pytest.mark.parametrize("place", range(5))
def test_it_tells_any_twin_from_the_others(solve, place):
    """Only the box in one place holds the prize, so each has to be opened, and none twice."""
    row = "".join("P" if index == place else "b" for index in range(5))
    text = f"""
        name = "twins"
        max_steps = 60
        goal = "green ball"
        mission = "pick up the green ball"
        legend = {{ P = "blue box with green ball", b = "blue box" }}
        drawing = "{row}\\n.....\\n.....\\n..@.."
    """
    assert solve(text, 4)[0].successes == 4


def test_a_mission_that_does_not_pay_is_tried_on_a_twin(solve):
    text = """
        name = "twins"
        max_steps = 100
        start = [0, 0]
        mission = "pick up the red ball"
        goal = { room = [1, 0], object = "red ball" }
        rooms = [{ at = [0, 0], objects = ["red ball"] }, { at = [1, 0], objects = ["red ball"] }]
        doors = [{ between = [[0, 0], [1, 0]], color = "blue" }]
    """
    assert solve(text, 6)[0].successes == 6


def test_an_anchor_with_no_free_side_is_moved(lcn, sen):
    task = drawn("######  #@o._#  #.._E#  ######", goal="yellow box")
    episodes, agent = LocalEnvironment().open(reference(task), 0, range(1, 2)), Agent(lcn, sen)
    episodes.levels._tracked[:] = 0  # Nothing is rewarded, so that the box can be picked up.
    seen = episodes.observe()
    for _ in range(60):
        action = agent.act(
            tiles.to_symbolic(seen.views[0]), mission="put the purple ball next to the yellow box"
        )
        seen = episodes.step(np.array([action]))
    assert agent.finished


def test_it_answers_done_once_and_then_begins_again(lcn, sen):
    env, agent = gymnasium.make("MiniGrid-Fetch-8x8-N3-v0"), Agent(lcn, sen)
    seen, _ = env.reset(seed=70_000)
    actions, finished = [], []
    for _ in range(60):
        actions.append(agent.act(seen, mission=f"go to the {env.unwrapped.targetType}"))
        finished.append(agent.finished)
        seen = env.step(actions[-1])[0]
    assert [step for step, action in enumerate(actions) if action == Action.DONE] == [finished.index(True)]


@pytest.mark.parametrize(("level", "least"), [("BabyAI-Synth-v0", 19), ("BabyAI-UnlockToUnlock-v0", 20)])
def test_weights_that_know_only_the_first_verbs_are_given_no_other(lcn, sen, store, level, least):
    class Older:
        abilities, act = UNDECLARED, staticmethod(sen.act)

    run, trajectories = played(Loop(lcn, Older(), LocalEnvironment(), store), level_reference(level), 20)
    assert run.successes >= least
    assert verbs(trajectories) <= set(UNDECLARED.verbs)


def test_a_chain_of_100_locked_rooms_is_solved_and_replayed(loop):
    run, _ = played(loop, reference(parse_task(long_chains.chain(100), "test")), 4)
    assert (run.successes, run.replays, len(run.solution)) == (4, 3, 199)


def test_two_things_to_put_do_not_take_turns_in_the_hands(lcn, sen):
    """The key's anchor is far off, and the ball lies just behind a door."""
    task = drawn("##############  #@k.#..#.....#  #...do.d.....#  #.K.#..#...#E#  ##########G###")
    episodes, agent = LocalEnvironment().open(reference(task), 0, range(1, 2)), Agent(lcn, sen)
    seen, mission = (
        episodes.observe(),
        "put the red key next to the yellow box and put the ball next to the blue key",
    )
    for _ in range(150):
        seen = episodes.step(np.array([agent.act(tiles.to_symbolic(seen.views[0]), mission=mission)]))
        if agent.finished:
            break
    assert agent.finished
