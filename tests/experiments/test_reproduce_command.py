import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lcn_sen_cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


def invoke(*arguments):
    return CliRunner().invoke(main, ["reproduce", *map(str, arguments)], catch_exceptions=False)


def test_local_processes_and_ray_give_the_same_figures_for_a_method_of_one_s_own(
    tmp_path, ray_address, monkeypatch
):
    def figures(printed):
        return {
            cell["method"]: cell | {"cpu_seconds": 0, "commit": ""} for cell in json.loads(printed)["cells"]
        }

    monkeypatch.syspath_prepend(EXAMPLES)
    options = ["--quick", "--workers=1", "--json", "--method=my_method:play", "--method=FLAT", "--out"]
    local = figures(invoke(*options, tmp_path / "local").stdout)
    assert local["FLAT"]["successes"] > 0
    assert local["my_method:play"]["episodes"] == 128
    assert "No cells to run; 2 are stored" in invoke(*options, tmp_path / "local").stderr
    # Ray's client leaves threads and signal handlers behind, so it gets a process of its own.
    command = [sys.executable, "-m", "lcn_sen_cli", "reproduce", *options, tmp_path / "ray"]
    assert figures(subprocess.check_output([*command, "--ray", ray_address])) == local
    assert "| my_method:play | 0 of 1" in invoke("--quick", "--report-only", "--out", tmp_path / "ray").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "PPO"], "neither module:function nor one of STOCHASTIC"),
        (["--method", "absent_module:play"], "PYTHONPATH"),
        (["--method", "json:play"], "has no attribute 'play'\n"),
        (["--quick", "--report-only"], "quick holds no results"),
        (["curves", "--method", "FLAT"], "--method goes only with the table"),
        ([], "table.jsonl, line 1: format"),
    ],
)
def test_mistakes_are_named(tmp_path, arguments, message):
    (tmp_path / "table.jsonl").write_text('{"format": 2}\n')
    result = invoke(*arguments, "--out", tmp_path)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


OWN_METHODS = """
import os, time
print("imported")

class Unpicklable(Exception):
    def __init__(self, step, loss):
        super().__init__(f"diverged at step {step}")

def dies(trial):
    os._exit(1)

def raises(trial):
    raise Unpicklable(3, 0.0)

def chats(trial):
    print("hello")
    return [True] * trial.episodes, 1

def sleeps(trial):
    print("asleep", flush=True)
    time.sleep(600)
"""


@pytest.fixture
def start(tmp_path):
    def start(*names):
        (tmp_path / "own.py").write_text(OWN_METHODS)
        options = ["--quick", "--json", "--workers=1", f"--out={tmp_path}"]
        return subprocess.Popen(
            [sys.executable, "-m", "lcn_sen_cli", "reproduce", *options]
            + [f"--method=own:{name}" for name in names],
            env=os.environ | {"PYTHONPATH": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def test_a_method_that_dies_raises_or_prints_harms_no_other_and_is_named(start, tmp_path):
    with start("dies", "raises", "chats") as command:
        printed, progress = command.communicate()
    assert command.returncode == 1
    assert "own:dies on three-room, seed 0 failed: its process died" in progress
    assert "Unpicklable: diverged at step 3" in progress
    (cell,) = json.loads(printed)["cells"]
    assert (cell["method"], cell["successes"]) == ("own:chats", 128)

    table = tmp_path / "quick" / "table.jsonl"
    table.write_text(table.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    table.with_stem("metrics").write_text('{"loss": 1}')
    assert json.loads(invoke("--quick", "--report-only", "--json", "--out", tmp_path).stdout)["cells"] == [
        cell
    ]
    assert "add --quick" in invoke("--report-only", "--out", tmp_path).stderr


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_command_keeps_finished_cells_and_leaves_no_worker(start, tmp_path, number, exit_code):
    with start("chats", "sleeps") as command:
        assert "asleep\n" in command.stderr
        command.send_signal(number)
        # A worker holds the pipes open for as long as it lives.
        command.communicate(timeout=120)
    assert command.returncode == exit_code
    assert "own:chats" in (tmp_path / "quick" / "table.jsonl").read_text()
