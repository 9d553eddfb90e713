import contextlib
import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
import torch
from PIL import Image

from invoking import as_json, invoke
from lcn_sen import InputError, Loop
from lcn_sen.practice import Randomization
from lcn_sen.storage import RunQuery
from lcn_sen.training.weights import read_weights
from lcn_sen_cli import playing, reports
from lcn_sen_cli.interruption import RETRY_SECONDS
from lcn_sen_cli.train import ELEMENTS
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_experiments.processes import free_port
from lcn_sen_memory import open_store
from waiting import eventually

# A test runner that is started in the background, or under nohup, passes on ignored signals.
WITH_SIGNALS = "from signal import *; signal(SIGINT, default_int_handler); signal(SIGHUP, SIG_DFL)"
MAIN = f"{WITH_SIGNALS}; import lcn_sen_cli.__main__"
ENDLESS_RUN = [sys.executable, "-c", MAIN, "run", "three-room", "--episodes", "1000000"]


def test_run_prints_one_object_and_a_second_run_recalls():
    first, second = (as_json("run", "three-room", "--episodes", 20, "--seed", seed) for seed in (0, 1))
    assert first.keys() >= {"run_id", "task", "episodes", "successes", "first_success_episode", "env_steps"}
    assert (first["task"], first["episodes"], len(first["trajectory"])) == ("three-room", 20, 5)
    assert (first["recalled"], second["recalled"], second["first_success_episode"]) == (False, True, 1)
    assert not as_json("run", "LcnSen/ThreeRoom-v0", "--episodes", 1, "--fresh")["recalled"]


def test_run_shows_the_exploration_the_sentences_and_the_replay_rate(tmp_path):
    result = invoke("run", "three-room", "--episodes", 20, "--gif", tmp_path / "episode.gif")
    assert "explored and found the goal" in result.stderr
    assert "pick up the red key" in " ".join(result.stderr.split())
    assert "5. pick up the purple ball" in result.stdout
    assert "Replay solved" in result.stdout
    (last,) = as_json("trajectories", "list", "--limit", 1)["trajectories"]
    with Image.open(tmp_path / "episode.gif") as gif:
        assert gif.n_frames == last["steps"] + 1


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda how: how.name)
def test_an_interrupted_run_is_cancelled_and_says_what_was_kept(store, how):
    # A worker is ended alike after each signal, and takes seconds to start.
    command = [*ENDLESS_RUN, f"--workers={2 if how == signal.SIGTERM else 1}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        try:
            eventually(lambda: child.poll() or store.runs(RunQuery()).items)
            child.send_signal(how)
            _, said = child.communicate(timeout=120)
        finally:
            child.kill()
    (run,) = store.runs(RunQuery()).items
    assert (child.returncode, run.state) == (130, "cancelled"), said
    assert f"cancelled after {run.episodes:,} of 1,000,000" in said
    assert f"lcn-sen runs resume {run.id}" in said


def test_a_terminated_eval_cancels_the_runs_of_its_workers(store):
    levels = [f"BabyAI-GoToObj{size}-v0" for size in ("", "S4", "Maze", "MazeOpen")]
    options = ["--episodes=1000000", "--workers=2", "--store", os.environ["LCN_SEN_STORE"]]
    with subprocess.Popen([sys.executable, "-m", "lcn_sen_cli", "eval", *levels, *options]) as child:
        try:
            eventually(lambda: child.poll() or len(store.runs(RunQuery()).items) == 2)
            child.terminate()
            assert child.wait(120) == 130
        finally:
            child.kill()
    assert [run.state for run in store.runs(RunQuery()).items] == ["cancelled"] * 2


def test_a_run_whose_terminal_closes_is_cancelled(store):
    window, terminal = os.openpty()
    with subprocess.Popen([*ENDLESS_RUN, "--workers=1"], stdout=terminal, stderr=terminal) as child:
        try:
            eventually(lambda: child.poll() or store.runs(RunQuery()).items)
            # It is stopped meanwhile, so that it cannot meet the lost terminal before the signal.
            child.send_signal(signal.SIGSTOP)
            os.close(window)
            child.send_signal(signal.SIGHUP)
            child.send_signal(signal.SIGCONT)
            assert child.wait(120) == 130
        finally:
            child.kill()
            os.close(terminal)
    assert [run.state for run in store.runs(RunQuery()).items] == ["cancelled"]


def test_a_run_that_cannot_print_is_cancelled(store, monkeypatch):
    def narrate(*_):
        raise BrokenPipeError

    monkeypatch.setattr(reports, "narrate", narrate)
    with pytest.raises(BrokenPipeError):
        invoke("run", "three-room")
    assert [run.state for run in store.runs(RunQuery()).items] == ["cancelled"]


def test_a_run_under_nohup_outlasts_a_hang_up(monkeypatch, request):
    request.addfinalizer(partial(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN)))
    monkeypatch.setattr(reports, "narrate", lambda *_: signal.raise_signal(signal.SIGHUP))
    assert as_json("run", "three-room", "--episodes", 3)["episodes"] == 3


def test_a_run_that_is_deleted_while_it_plays_ends_and_stays_deleted(store, monkeypatch):
    monkeypatch.setattr(reports, "narrate", lambda run, _: store.delete(run_id=run.id))
    result = invoke("run", "three-room")
    assert (result.exit_code, store.runs(RunQuery()).items) == (2, [])
    assert "was deleted, so it cannot go on" in result.stderr


def test_a_run_interrupted_in_its_first_episode_says_that_nothing_was_kept(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Loop, "advance", interrupt)
    result = invoke("run", "three-room")
    assert (result.exit_code, "Nothing was stored" in result.stderr) == (130, True)


def in_a_callback_from_c():
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGTERM))()


def dropped_in_silence():
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGTERM)


def turned_into_an_error():
    dropped_in_silence()
    raise SystemError


@pytest.mark.parametrize("interrupt", [in_a_callback_from_c, dropped_in_silence, turned_into_an_error])
def test_an_interrupt_that_a_library_loses_still_stops_the_run(monkeypatch, interrupt):
    monkeypatch.setattr(Loop, "advance", lambda *_: interrupt() or eventually(lambda: False))
    assert invoke("run", "three-room").exit_code == 130


def test_an_interrupted_eval_is_cancelled_after_its_slow_cleanup(monkeypatch, tmp_path):
    advance, cleaned, url = Loop.advance, [], f"sqlite:///{tmp_path / 'eval.sqlite'}"

    def interrupted(*arguments):
        advance(*arguments)
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            cleaned.append(time.sleep(2 * RETRY_SECONDS))

    monkeypatch.setattr(Loop, "advance", interrupted)
    assert invoke("eval", "BabyAI-GoToObj-v0", "--episodes", "5000", "--store", url).exit_code == 130
    with contextlib.closing(open_store(url)) as store:
        assert ([run.state for run in store.runs(RunQuery()).items], len(cleaned)) == (["cancelled"], 1)


def test_subgoal():
    result = as_json("subgoal", "open a door", "--room", "red door, a Blue door and the red key")
    assert result["probabilities"] == pytest.approx(
        {"open the red door": 0.5, "open the blue door": 0.5}, abs=0.01
    )
    assert invoke("subgoal", "take the key", "--room", "gray key").stdout == "1.000  pick up the grey key\n"


def test_read():
    mission = "open the red door after you pick up the red key"
    result, printed = as_json("read", mission), invoke("read", mission)
    assert result["sentences"] == ["pick up the red key", "open the red door"]
    assert printed.stdout == "1. pick up the red key\n2. open the red door\n"
    assert printed.stderr == f"confidence {result['confidence']:.3f}\n"


def test_trajectories_are_listed_shown_and_deleted():
    assert as_json("trajectories", "list") == {"trajectories": [], "next_page": None}
    run = as_json("run", "three-room", "--episodes", 4)
    listed = as_json("trajectories", "list", "--solved")["trajectories"]
    assert len(listed) == run["successes"]
    newest = listed[0]["id"]
    assert newest in invoke("trajectories", "list").stdout
    assert as_json("trajectories", "show", newest)["sentences"] == run["trajectory"]
    assert re.search(r"open the red door.* \[done\]", invoke("trajectories", "show", newest).stdout)
    assert as_json("trajectories", "delete", newest) == {"runs": 0, "trajectories": 1}
    assert as_json("trajectories", "delete", "--task", "three-room") == {"runs": 1, "trajectories": 3}
    assert not as_json("run", "three-room", "--episodes", 1)["recalled"]


def test_trained_weights_can_be_run(tmp_path):
    result = invoke(
        "train", "sen", "--frames", 1, "--fixed", "size", "--device", "cpu", "--out", tmp_path / "mine"
    )
    assert "ETA" in result.stderr
    card, _ = read_weights(tmp_path / "mine" / "sen.safetensors", "sen")
    assert [element for element, varies in card.config["randomization"].items() if not varies] == ["size"]
    assert as_json("run", "five-room", "--episodes", 2, "--weights", tmp_path / "mine")["successes"] == 0
    assert list(ELEMENTS) == list(Randomization.model_fields)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "ten-room"], "no such file or built-in task"),
        (["run", "three-room", "--episodes", 0], "--episodes"),
        (["run", "three-room", "--store", "memory.db"], "sqlite:///PATH"),
        (["run", "three-room", "--gif", "missing/episode.gif"], "there is no folder"),
        (["run", "three-room", "--weights", "."], "holds neither"),
        (["subgoal", "never open a door", "--room", "red door"], "asks for nothing"),
        (["subgoal", "open a door", "--room", "red key"], "there is no door in this room"),
        (["subgoal", "open a door", "--room", "red dor"], "'red dor' is not an object"),
        (["read", "go to a key. " * 1000], "characters"),
        (["read", "go to a key", "--weights", "."], "holds neither"),
        (["trajectories", "show", "nothing"], "there is no trajectory"),
        (["trajectories", "delete", "--run", "nothing"], "nothing is stored under"),
        (["trajectories", "show", "x", "--store", "sqlite:///~x.sqlite"], "There is no store at"),
        (["run", "~task.toml"], "no such file"),
        (["trajectories", "delete"], "say what to delete"),
        (["train", "sen", "--resume", "--out", "new"], "no such file"),
        pytest.param(
            ["train", "sen", "--device", "cuda"],
            "finds no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU"),
        ),
    ],
)
def test_a_mistake_exits_2_with_a_message(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import lcn_sen_cli", ["torch", "numpy", "pydantic"]),
        ("import lcn_sen_services.orchestrator.service", ["torch"]),
        ("import lcn_sen, lcn_sen.loop, lcn_sen_env, lcn_sen_env.gymnasium_envs, lcn_sen_memory", ["torch"]),
    ],
)
def test_light_imports_stay_light(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(unwanted) & set(loaded.split())


@pytest.mark.parametrize(
    "command",
    [
        "runs cancel",
        "read",
        "runs resume",
        "runs list --task",
        "runs list --page",
        "trajectories show",
        "trajectories delete",
        "trajectories delete --run",
        "trajectories delete --task",
        "trajectories export --run",
        "trajectories list --run",
        "trajectories list --words",
        "trajectories list --page",
    ],
)
def test_an_argument_that_is_not_utf_8_is_a_mistake(command, monkeypatch):
    nowhere = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("LCN_SEN_SERVER", nowhere)
    monkeypatch.setenv("LCN_SEN_STORE", f"grpc://{nowhere}")
    result = invoke(*command.split(), b"\xff".decode(errors="surrogateescape"))
    assert result.exit_code == 2
    assert "not UTF-8" in result.stderr or "unicode" in result.stderr


def test_an_interrupt_that_a_library_turns_into_an_error_still_cancels_the_run(lcn, sen, store):
    def report(*_):
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            raise InputError("not valid") from None

    loop = Loop(lcn, sen, LocalEnvironment(), store)
    run = loop.start(reference(load_task("three-room")), episodes=5)
    with pytest.raises(KeyboardInterrupt), playing.cancelling_if_interrupted(store, run):
        playing.finish(loop, run, report)
    assert store.get_run(run.id).state == "cancelled"
