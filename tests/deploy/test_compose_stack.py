"""Builds and runs the compose stack: `pytest -m compose`.

It has a project, an image, volumes and ports of its own, and removes them, so a running stack is safe.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import docker
import httpx
import pytest
from docker.errors import DockerException

from lcn_sen.clients import OrchestratorClient
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen.storage import RunQuery
from lcn_sen_experiments.processes import free_port

pytestmark = pytest.mark.compose

ROOT = Path(__file__).parents[2]


class Project:
    def __init__(self, command):
        name, first = f"lcn-sen-test-{secrets.token_hex(4)}", free_port(6)
        self.ports = {service: first + offset for offset, service in enumerate([*SERVICES, "dashboard"])}
        self.variables = {
            **{
                key: value
                for key, value in os.environ.items()
                if not key.startswith(("COMPOSE_", "LCN_SEN_"))
            },
            **{f"LCN_SEN_{service.upper()}_PORT": str(port) for service, port in self.ports.items()},
            "COMPOSE_PROJECT_NAME": name,
            "LCN_SEN_IMAGE": name,
            "LCN_SEN_SERVER": f"127.0.0.1:{first}",
            "LCN_SEN_DASHBOARD_ADDRESS": f"127.0.0.1:{self.ports['dashboard']}",
            "LCN_SEN_STORE": f"grpc://127.0.0.1:{self.ports['store']}",
        }
        # Naming the files keeps the user's .env and override file out.
        self._command = [*command, "-p", name, "-f", "docker-compose.yml", "--env-file", os.devnull]

    def compose(self, *arguments, **streams):
        command = [*self._command, *arguments]
        return subprocess.run(command, cwd=ROOT, env=self.variables, check=True, timeout=3600, **streams)

    def up(self):
        self.compose("up", "--wait", "--wait-timeout", "600")

    def attempt(self, *arguments):
        command = [sys.executable, "-m", "lcn_sen_cli", *arguments, "--json"]
        return subprocess.run(command, env=self.variables, capture_output=True, text=True, timeout=600)

    def ask(self, *arguments):
        found = self.attempt(*arguments)
        assert found.returncode == 0, found.stdout + found.stderr
        return json.loads(found.stdout)


def find_compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and not subprocess.run([*command, "version"]).returncode:
            return command
    return pytest.fail("needs Docker with Compose v2 or later")


@pytest.fixture
def project():
    project = Project(find_compose())
    yield project
    try:
        # Shown only if the test fails.
        project.compose("logs", "--tail", "30")
    finally:
        project.compose("down", "--volumes")
        # Compose's --rmi would take the user's Redis image too.
        with suppress(DockerException), closing(docker.from_env()) as engine:
            engine.images.remove(project.variables["LCN_SEN_IMAGE"], noprune=True)


def test_the_stack_solves_a_task_and_remembers_it_after_down_and_up(project):
    project.up()
    status = project.ask("status")
    containers = {row["name"]: row["container"] for row in status["services"]} | status["other_containers"]
    assert containers == dict.fromkeys([*SERVICES, "dashboard", "redis"], "running (healthy)")
    with httpx.Client(base_url=f"http://127.0.0.1:{project.ports['dashboard']}", trust_env=False) as web:
        assert web.get("/").raise_for_status().headers["content-type"].startswith("text/html")
        seen = web.get("/api/v1/services", timeout=60).json()["services"]
    assert {row["name"]: row["state"] for row in seen} == dict.fromkeys(SERVICES, "healthy")

    with OrchestratorClient(project.variables["LCN_SEN_SERVER"]) as orchestrator:
        *_, first = orchestrator.watch(orchestrator.runs(RunQuery()).items[0].id)
    assert first.successes > 0.9 * first.episodes_wanted

    solved = project.ask("run", "five-room", "--episodes", "50")
    assert (solved["recalled"], len(solved["trajectory"])) == (False, 9)
    listing = "trajectories", "list", "--run", solved["run_id"], "--limit", "50"
    stored = project.ask(*listing)["trajectories"]
    assert len(stored) == 50

    project.compose("stop", "sen")
    stopped = project.attempt("status")
    sen = next(row for row in json.loads(stopped.stdout)["services"] if row["name"] == "sen")
    assert (stopped.returncode, sen["state"], sen["container"]) == (1, "unreachable", "exited")

    project.compose("down")
    project.variables["LCN_SEN_TOKEN"] = secrets.token_hex(16)
    project.up()
    assert project.ask(*listing)["trajectories"] == stored
    assert project.ask("run", "five-room", "--episodes", "5")["recalled"]
    assert len(project.ask("runs", "list")["runs"]) == 3

    del project.variables["LCN_SEN_TOKEN"]
    assert "the token is missing" in project.attempt(*listing).stderr

    in_store = "exec", "-T", "store", "lcn-sen", "trajectories"
    backup = project.compose(*in_store, "export", stdout=subprocess.PIPE).stdout
    project.compose("down", "--volumes")
    project.up()
    assert project.ask(*listing)["trajectories"] == []
    project.compose(*in_store, "import", "-", input=backup)
    assert project.ask(*listing)["trajectories"] == stored
