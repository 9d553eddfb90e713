"""The commands and the services on users' own levels."""

import json
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from PIL import Image

import user_levels
from invoking import as_json, invoke
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.storage import Query, RunQuery
from lcn_sen_experiments.processes import ServiceProcess
from lcn_sen_services.dashboard import responses

FOLDER = Path(user_levels.__file__).parent
HALL = "user_levels:User-Hall-v0"
SECOND_SEED = derive(0, Stream.LEVEL, 2)[0]


def in_a_new_process(*arguments, folder=FOLDER):
    """As the `lcn-sen` script runs: Python does not put the current folder on its path."""
    command = [sys.executable, "-P", "-m", "lcn_sen_cli", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def served(stack, tmp_path_factory):
    """The options that reach an orchestrator and store of their own, whose server has the levels."""
    folder = tmp_path_factory.mktemp("own")
    with chdir(FOLDER):
        settings = {"import": "user_levels", "allow_env_arg": "size,fails_in"}
        environment = ServiceProcess("environment", folder, **settings)
    with environment, ServiceProcess("store", folder, store=f"sqlite:///{folder / 'store'}") as store:
        peers = stack.services | {"environment": environment.ready(), "store": store.ready()}
        addresses = {f"{name}_address": each.address for name, each in peers.items()}
        with ServiceProcess("orchestrator", folder, **addresses) as orchestrator:
            yield ["--server", orchestrator.ready().address], ["--store", f"grpc://{store.address}"]


def test_a_level_in_the_current_folder_is_played_and_then_drawn_without_its_code(tmp_path):
    played = in_a_new_process("run", HALL, "--env-arg", "size=8", "--episodes", 2, "--json")
    run = json.loads(played.stdout)
    assert (run["task"], run["successes"]) == ("User-Hall-v0", 2)
    assert all(words in played.stderr for words in ("importing", "drawing a hall", "following its missions"))

    show = ["trajectories", "show", f"{run['run_id']}-2", "--gif", tmp_path / "hall.gif", "--json"]
    drawn = in_a_new_process(*show)
    assert "importing" not in drawn.stderr
    shown = json.loads(drawn.stdout)
    with Image.open(tmp_path / "hall.gif") as gif:
        assert gif.n_frames == shown["steps"] + 1


def test_the_documented_level_is_solved_in_python_and_by_the_command(tmp_path):
    page = (FOLDER.parents[1] / "docs" / "own-levels.md").read_text()
    level, program = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "vault.py").write_text(level)
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"5\n"
    command = re.search(r"^lcn-sen (run .*)", page, re.MULTILINE)[1].split()
    printed = re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]
    uncounted = [
        re.sub(r"\d+ of \d+", "", text)
        for text in (printed, in_a_new_process(*command, folder=tmp_path).stdout)
    ]
    assert uncounted[0] in uncounted[1]


def test_eval_draws_the_failures_of_a_level_with_a_namespace(tmp_path):
    arguments = ["user_levels:user/Hall-v0", "--env-arg", "max_steps=2", "--failures", tmp_path]
    assert as_json("eval", *arguments, "--episodes", 1)["successes"] == 0
    assert (tmp_path / "user-Hall-v0-seed-0-episode-1.gif").exists()


@pytest.mark.parametrize("max_steps", [2, 60])
def test_a_level_with_an_empty_mission_is_shown_as_explored(store, max_steps):
    result = invoke("run", "User-Silent-v0", "--env-arg", f"max_steps={max_steps}", "--episodes", 3)
    (run,) = store.runs(RunQuery()).items
    assert f"run {run.id}: exploring" in result.stderr
    assert ("The solution, in" in result.stdout) == (max_steps == 60)
    assert not responses.Run.of(run).missions


@pytest.mark.parametrize("place", ["reset", "step"])
def test_a_level_that_raises_fails_its_run_and_earlier_episodes_stay(store, place):
    result = invoke("run", HALL, "--env-arg", f"fails_in={place} {SECOND_SEED}", "--json")
    (run,) = store.runs(RunQuery()).items
    assert (result.exit_code, result.stdout, run.state) == (2, "", "failed")
    assert f"Error: {run.error}\nRun {run.id}: failed after 1 of 1,000" in result.stderr
    assert f"failed in {place}" in run.error
    assert [each.episode for each in store.trajectories(Query()).items] == [1]


@pytest.mark.parametrize("level", [[HALL, "--env-arg", "size=8"], ["User-Windy-v0"], ["User-Silent-v0"]])
def test_a_served_run_is_the_run_in_process(served, level):
    command = ["run", *level, "--fresh", "--episodes", 4]
    assert as_json(*command) | {"run_id": ""} == as_json(*command, *served[0]) | {"run_id": ""}


def test_a_served_run_fails_with_the_level_s_error(served):
    server, store = served
    result = invoke("run", HALL, "--env-arg", f"fails_in=step {SECOND_SEED}", *server)
    (run,) = as_json("runs", "list", "--state", "failed", *server)["runs"]
    assert "KeyError: 'no floor' (user_levels.py" in run["error"]
    assert (result.exit_code, run["error"] in result.stderr) == (1, True)
    assert len(as_json("trajectories", "list", "--run", run["run_id"], *store)["trajectories"]) == 1


def test_play_takes_unknown_objects_for_obstacles(stack):
    env = user_levels.Hall(holds=True)
    observation, reward, ended = env.reset(seed=70)[0], 0, [False]
    with stack["orchestrator"].client() as orchestrator, orchestrator.play() as agent:
        while not any(ended):
            observation, reward, *ended, _ = env.step(agent.act(observation))
    assert reward > 0


def test_a_served_level_need_not_be_on_the_client(served):
    server, store = served
    assert as_json("eval", "only_there:User-Hall-v0", "--episodes", 1, *server, *store)["successes"] == 1
    for level, message in [
        (["absent:Maze-v0"], "--import absent"),
        ([HALL, "--env-arg", "a=1"], "-env-arg a"),
    ]:
        result = invoke("run", *level, *server)
        assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "absent:Maze-v0"], "there is no module absent"),
        (["run", "my/levels.py:Maze-v0"], "there is no file my/levels.py"),
        (["run", "CartPole-v1"], "CartPole-v1 is not a MiniGrid level"),
        (["run", "MiniGrid-DoorKey-8x8-v0", "--env-arg", "size=32"], "a step limit of 10,240"),
        (["run", "three-room", "--env-arg", "size=8"], "a task file holds its own"),
        (["run", HALL, "--env-arg", "size"], "write NAME=VALUE"),
        (["run", HALL, "--env-arg", "size=8", "--env-arg", "size=9"], "size is given twice"),
        (["run", HALL, "--env-arg", "size=[8,"], "write size as JSON"),
        (["run", HALL, "--env-arg", "size=NaN"], "size must be JSON"),
        (["run", HALL, "--env-arg", "holds=False"], "write holds=false"),
        (["run", HALL, "--env-arg", "grid-size=8"], "not the name of a keyword argument"),
        (["serve", "environment", "--import", "absent"], "there is no module absent"),
    ],
)
def test_a_mistake_exits_2_with_a_message(arguments, message):
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
