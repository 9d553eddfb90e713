"""`lcn-sen run` and `lcn-sen eval` on the levels of the minigrid package."""

import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from invoking import as_json, invoke
from lcn_sen.storage import Query, RunQuery
from lcn_sen_cli import evaluation, reports
from lcn_sen_env import level_reference
from lcn_sen_env.levels import registry
from lcn_sen_env.levels.suites import newest

LEVEL = "BabyAI-GoToLocal-v0"


def test_a_run_follows_missions_and_shows_them(store, tmp_path):
    as_json("run", LEVEL, "--episodes", 1)
    result = invoke("run", LEVEL, "--episodes", 3, "--gif", tmp_path / "episode.gif")
    (last,) = store.trajectories(Query(success=True, limit=1)).items
    assert "following its missions" in result.stderr
    assert f"solved '{last.mission}'" in result.stderr
    assert "mean return" in result.stdout
    assert "solution" not in result.stdout + result.stderr
    assert f"Mission: {last.mission}" in invoke("trajectories", "show", last.id).stdout
    assert as_json("trajectories", "show", last.id)["mission"] == last.mission
    with Image.open(tmp_path / "episode.gif") as gif:
        assert gif.n_frames == len(last.actions) + 1


@pytest.mark.parametrize(
    ("arguments", "is_told"),
    [
        ([LEVEL, "--no-missions"], False),
        (["MiniGrid-Fetch-5x5-N2-v0"], False),
        (["MiniGrid-Fetch-5x5-N2-v0", "--missions"], True),
    ],
)
def test_missions_are_given_or_withheld(store, arguments, is_told):
    run = as_json("run", *arguments, "--episodes", 1)
    assert bool(store.get_trajectory(f"{run['run_id']}-1").mission) == is_told


@pytest.mark.parametrize("arguments", [[LEVEL], ["BabyAI-GoToObj-v0", "--no-missions"]])
def test_a_served_run_is_the_run_in_process(stack, arguments):
    command = ["run", *arguments, "--fresh", "--episodes", 5, "--seed", 3]
    here, there = as_json(*command), as_json(*command, "--server", stack["orchestrator"].address)
    assert here | {"run_id": ""} == there | {"run_id": ""}
    assert here["total_return"] > 0


def test_eval_s_figures_are_those_of_the_stored_episodes(store, tmp_path):
    command = ["eval", LEVEL, "BabyAI-GoToObj-v0", "--episodes", 6, "--seed", 2]
    scores = as_json(*command, "--store", f"sqlite:///{tmp_path / 'memory.sqlite'}")["levels"]
    _, *rows = invoke(*command).stdout.splitlines()
    assert [run.seed for run in store.runs(RunQuery()).items] == [2, 2]
    for score, row in zip(scores, rows, strict=True):
        episodes = store.trajectories(Query(task=score["level"])).items
        steps = [len(each.actions) for each in episodes]
        rate = sum(each.success for each in episodes) / 6
        mean_return = sum(each.success * (1 - 0.9 * len(each.actions) / 64) for each in episodes) / 6
        figures = [
            rate,
            mean_return,
            sum(steps) / 6,
            sum(steps) / sum(len(each.attempts) for each in episodes),
        ]
        names = ["success_rate", "mean_return", "mean_steps", "actions_per_subgoal"]
        assert [score[name] for name in names] == pytest.approx(figures)
        shown = map(format, map(score.get, names), (".1%", ".3f", ".1f", ".1f"))
        assert row.split()[4:] == [*shown, "0", "ending"]


def test_eval_draws_the_first_failures_and_no_success(tmp_path, monkeypatch):
    monkeypatch.setattr(reports, "MAX_GIFS", 2)
    # With no mission, the agent can only guess which object is wanted.
    level, folder = "MiniGrid-Fetch-8x8-N3-v0", tmp_path / "new" / "failures"
    (score,) = as_json("eval", level, "--episodes", 10, "--failures", folder)["levels"]
    assert len(score["failed_episodes"]) == 10 - score["successes"] > 2
    expected = {f"{level}-seed-0-episode-{each}.gif" for each in score["failed_episodes"][:2]}
    assert {path.name for path in folder.iterdir()} == expected


def test_a_served_eval_is_the_eval_in_process_and_needs_the_orchestrator_s_store(stack, tmp_path):
    command, server = ["eval", LEVEL, "--episodes", 4], ["--server", stack["orchestrator"].address]
    (here,) = as_json(*command)["levels"]
    (there,) = as_json(*command, *server, "--store", f"grpc://{stack['store'].address}")["levels"]
    assert here | {"run_id": ""} == there | {"run_id": ""}
    wrong = invoke("eval", LEVEL, "--episodes", 5000, *server, "--store", f"sqlite:///{tmp_path / 'other'}")
    assert (wrong.exit_code, "not the orchestrator's store" in wrong.stderr) == (2, True)
    assert as_json("runs", "list", *server)["runs"][0]["state"] == "cancelled"
    assert evaluation._store_beside("[::1]:50050") == "grpc://[::1]:50054"


def test_eval_with_no_level_takes_the_benchmark():
    played = [each["level"] for each in as_json("eval", "--episodes", 1)["levels"]]
    assert played == list(map(newest, registry.USUAL_LEVELS))
    assert len({level_reference(level).digest for level in played}) == 19


def test_stdout_holds_nothing_but_the_json():
    command = [sys.executable, "-m", "lcn_sen_cli", "eval", LEVEL, "--episodes", "30", "--json"]
    result = json.loads(subprocess.check_output(command))
    assert (result["task"], result["episodes"]) == (LEVEL, 30)
    for field in ("successes", "mean_return", "mean_steps"):
        assert result[field] == result["levels"][0][field]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "BossLevel"], "did you mean BabyAI-BossLevel-v0"),
        (["run", "three-room", "--no-missions"], "only levels, and task files with a `mission`"),
        (["run", LEVEL, "--recipe", "paper"], "recipe: 'paper'"),
        (["eval", LEVEL, "BabyAI-Unlock-v0"], "did you mean BabyAI-Unlock-v1"),
        (["eval", "three-room"], "is not a level"),
        (["eval", LEVEL, "--failures", f"{__file__}/gifs"], "--failures"),
        (["eval", "--server", "nowhere", "--threads", 1], "--threads does not go with --server"),
        (["eval", LEVEL, "--server", "nowhere"], "add --store"),
    ],
)
def test_a_mistake_exits_2_with_a_message(arguments, message):
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_workers_change_no_result():
    levels = [
        LEVEL,
        "MiniGrid-FourRooms-v0",
        "lcn_sen_experiments.scores.mazes:Maze-Comb-v0",
        "BabyAI-Open-v0",
    ]
    alone, shared = (as_json("eval", *levels, "--episodes", 6, "--workers", count) for count in (1, 2))
    for score in (*alone["levels"], *shared["levels"]):
        del score["run_id"]
    assert shared == alone


@pytest.mark.parametrize(("suite", "count"), [("minigrid", 75), ("babyai", 96)])
def test_a_suite_plays_all_its_levels_with_missions(store, suite, count):
    url = os.environ["LCN_SEN_STORE"]
    scores = as_json("eval", "--suite", suite, "--episodes", 1, "--seed", 70_000, "--store", url)["levels"]
    missions = {each.task: each.mission for each in store.trajectories(Query(limit=100)).items}
    assert len(scores) == len(missions) == count
    assert all(missions.values())
    assert "lava" in missions.get("MiniGrid-LavaGapS5-v0", "lava")
    hard = [each["level"] for each in scores if not each["successes"]]
    assert len([level for level in hard if "Obstructed" not in level]) <= 1


def test_eval_takes_a_mission_in_place_of_the_level_s():
    assert (
        as_json("eval", "MiniGrid-Empty-5x5-v0", "--episodes", 3, "--mission", "reach the goal")["successes"]
        == 3
    )
    assert as_json("eval", LEVEL, "--episodes", 9, "--mission", "look around")["successes"] < 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([LEVEL, "--suite", "babyai"], "either --suite or levels"),
        (["--mission", "go", "--no-missions"], "does not go with --no-missions"),
        (["--workers", 2, "--server", "localhost:1"], "--workers does not go with --server"),
    ],
)
def test_eval_refuses_options_that_contradict(arguments, message):
    result = invoke("eval", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
