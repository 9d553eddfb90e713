"""`lcn-sen up` and `lcn-sen status`."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest
from click.testing import CliRunner

from lcn_sen.clients import OrchestratorClient
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen.storage import RunQuery
from lcn_sen_cli import main
from lcn_sen_experiments.processes import free_port
from waiting import eventually


@pytest.fixture
def port():
    """The first of six."""
    return free_port(6)


def up(port, *options):
    return ["up", "--port", f"{port}", "--dashboard-port", f"{port + 5}", "--metrics-port", "0", *options]


def status(port, *options):
    where = ["--server", f"localhost:{port}", "--dashboard-address", f"localhost:{port + 5}"]
    return CliRunner().invoke(main, ["status", *where, *options], catch_exceptions=False)


@contextmanager
def launched(folder, arguments):
    """In that folder, which takes its log and its store."""
    command = [sys.executable, "-m", "lcn_sen_cli", *arguments]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("LCN_SEN_")}
    variables["LCN_SEN_STORE"] = f"sqlite:///{folder / 'memory.sqlite'}"
    with (folder / "log").open("w") as log:
        process = psutil.Popen(
            command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=log, text=True, process_group=0
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.communicate()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """`up` with all its services ready, its first port and its folder."""
    port, folder = free_port(6), tmp_path_factory.mktemp("up")
    (folder / "weights").mkdir()
    (folder / "mine.py").write_text(
        "import gymnasium\ngymnasium.register('Mine-v0', 'minigrid.envs:EmptyEnv')"
    )
    options = ["--first-task", "three-room", "--device", "cpu", "--weights", str(folder / "weights")]
    options += ["--import", "mine", "--import", "json", "--allow-env-arg", "size,max_steps"]
    with launched(folder, up(port, *options)) as supervisor:
        assert "All services are ready" in supervisor.stdout.readline(), (folder / "log").read_text()
        yield supervisor, port, folder


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_up_serves_with_the_settings_that_it_was_given(running, sen):
    _, port, folder = running
    report = json.loads(status(port, "--json").stdout)
    assert {each["name"]: each["state"] for each in report["services"]} == dict.fromkeys(
        [*SERVICES, "dashboard"], "healthy"
    )
    shown = status(port)
    assert (shown.exit_code, f"cpu     default {sen.version[:8]}" in shown.stdout) == (0, True)
    with OrchestratorClient(f"localhost:{port}") as orchestrator:
        eventually(lambda: any(run.successes for run in orchestrator.runs(RunQuery()).items))
        assert orchestrator.start("Mine-v0", episodes=1, env_args={"size": 5}).task.is_level
    assert (folder / "memory.sqlite").exists()


def test_up_outlasts_a_service_that_cannot_start_again_for_a_while(running):
    supervisor, port, folder = running
    (weights := folder / "weights" / "sen.safetensors").write_text("damaged")
    (sen,) = (child for child in supervisor.children() if "sen" in child.cmdline())
    sen.kill()
    eventually(lambda: supervisor.poll() or '"exit_code": 2' in (folder / "log").read_text())
    assert supervisor.poll() is None
    weights.unlink()
    eventually(lambda: status(port).exit_code == 0)


def test_up_restarts_what_dies_and_leaves_nothing_after_ctrl_c(running):
    """It stops the services, so it is the last test to use them."""
    supervisor, port, folder = running
    (store,) = (child for child in supervisor.children() if "store" in child.cmdline())
    store.kill()
    assert status(port).exit_code == 1
    eventually(lambda: status(port).exit_code == 0)

    children = supervisor.children(recursive=True)
    os.killpg(supervisor.pid, signal.SIGINT)
    # Six services, and the environment server's two helpers for starting processes.
    assert (supervisor.wait(), len(children)) == (130, 8)
    assert all(map(is_gone, children))
    assert "Traceback" not in (folder / "log").read_text()


def test_the_services_end_even_if_up_is_killed(port, tmp_path):
    with launched(tmp_path, up(port, "--no-dashboard")) as supervisor:
        eventually(lambda: len(supervisor.children()) == 5)
        children = supervisor.children()
        supervisor.kill()
        assert eventually(lambda: all(map(is_gone, children)))


@pytest.mark.parametrize(("offset", "name"), [(2, "sen"), (5, "dashboard")])
def test_a_taken_port_is_a_clear_error(port, offset, name):
    with socket.create_server(("127.0.0.1", port + offset)):
        result = CliRunner().invoke(main, up(port))
    assert result.exit_code == 2
    assert (
        f"the {name} service cannot listen on 127.0.0.1:{port + offset}: the port is taken" in result.stderr
    )


def test_status_with_nothing_running_says_so_and_exits_1(port):
    result = status(port)
    assert (result.exit_code, result.stdout.count("unreachable"), result.stdout.count("cannot connect")) == (
        1,
        6,
        6,
    )


@pytest.mark.parametrize("command", [["up"], ["serve", "orchestrator"]], ids=" ".join)
def test_an_unknown_first_task_is_refused_at_the_start(command, port):
    # The taken port keeps a command that misses the mistake from starting.
    with socket.create_server(("127.0.0.1", port)):
        result = CliRunner().invoke(main, [*command, "--port", f"{port}", "--first-task", "ten-room"])
    assert result.exit_code == 2
    assert "--first-task" in result.stderr
    assert "'ten-room' is not a built-in task (three-room" in result.stderr


@pytest.mark.parametrize("flag", ["--idle-seconds", "--lease-seconds", "--level-seconds", "--batch-delay-ms"])
def test_a_duration_that_is_no_number_is_refused(flag, port):
    with socket.create_server(("127.0.0.1", port)):
        result = CliRunner().invoke(main, up(port, flag, "nan"))
    assert result.exit_code == 2
    assert f"'{flag}'" in result.stderr
    assert "must be from" in result.stderr
