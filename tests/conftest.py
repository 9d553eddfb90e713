import multiprocessing
import os
import shutil
import subprocess
import sys
import textwrap
import threading
from contextlib import closing
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from lcn_sen import Lcn, Loop, Sen
from lcn_sen.runtime.allocation import tune_allocation
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_env.tasks.task_file import parse_task
from lcn_sen_experiments.processes import Stack
from lcn_sen_memory import open_store

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
torch.set_num_threads(1)
tune_allocation()


def pytest_collection_modifyitems(items):
    """The files that use `stack` go last, since its services poll one another for as long as they live.

    The longest test goes midway: by then the kernels are compiled, and at the end a worker would idle.
    """
    files = {item.path for item in items}
    served = {item.path for item in items if "stack" in item.fixturenames}
    served |= {path for path in files if 'getfixturevalue("stack")' in path.read_text("utf-8")}
    items.sort(
        key=lambda item: (
            item.path in served,
            not item.nodeid.startswith("tests/agent/"),
            "skills_page" not in item.nodeid,
        )
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def private_store(tmp_path, monkeypatch, request):
    """No test may touch the user's own store, services or container engine."""
    if not request.node.get_closest_marker("compose"):
        monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path / 'no-engine.sock'}")
    for name in [name for name in os.environ if name.startswith("LCN_SEN_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LCN_SEN_STORE", f"sqlite:///{tmp_path / 'memory.sqlite'}")
    monkeypatch.setenv("LCN_SEN_THREADS", "1")


@pytest.fixture(autouse=True)
def new_processes():
    """Gives the test's own live children. One that it leaves fails this test, and not a later one."""
    others = set(multiprocessing.active_children())

    def new_processes():
        return set(multiprocessing.active_children()) - others

    yield new_processes
    # A level's process that has been closed is ended in the background.
    for thread in threading.enumerate():
        if thread.name == "closing":
            thread.join()
    assert not new_processes()


@pytest.fixture(scope="session")
def need():
    """`need(program, how)` gives its path. Without the program a test is skipped, but in CI it fails."""

    def need(program, how):
        if not (path := shutil.which(program)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}: {how}")
        return path

    return need


@pytest.fixture(scope="session")
def redis_installed(need):
    need("redis-server", "apt-get install redis-server, brew install redis or conda install redis-server")


@pytest.fixture(scope="session")
def stack(redis_installed, tmp_path_factory):
    """The five services over Redis, shared by all tests that leave them running."""
    with Stack(tmp_path_factory.mktemp("stack")) as started:
        yield started


@pytest.fixture(scope="session")
def lcn():
    return Lcn.pretrained()


@pytest.fixture(scope="session")
def sen():
    return Sen.pretrained()


@pytest.fixture
def store(tmp_path):
    with closing(open_store(f"sqlite:///{tmp_path / 'memory.sqlite'}")) as opened:
        yield opened


@pytest.fixture
def loop(lcn, sen, store):
    return Loop(lcn, sen, LocalEnvironment(), store)


@pytest.fixture
def solve(loop):
    """Run a task, given as a name, TOML text or a `Task`. Return the run and its trajectories."""

    def solve(task, episodes, *, using=loop, **settings):
        if isinstance(task, str):
            task = parse_task(textwrap.dedent(task), "test") if "\n" in task else load_task(task)
        trajectories = []
        run = using.start(reference(task), episodes=episodes, **settings)
        return using.finish(run, lambda run, batch: trajectories.extend(batch)), trajectories

    return solve


@pytest.fixture
def minari_folder(tmp_path, monkeypatch):
    """Where Minari's datasets go. Their reference scores would take most of the time, so they are rough."""
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    monkeypatch.setattr("lcn_sen_cli.datasets.reference_scores.EPISODES", 2)
    monkeypatch.setattr("lcn_sen_cli.datasets.reference_scores.FEWEST_EPISODES", 1)
    return tmp_path / "datasets"


@pytest.fixture
def ray_address(tmp_path, monkeypatch):
    """A Ray on loopback that reaches for nothing beyond this machine."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "examples"), prepend=":")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    # Ray's workers otherwise add 15 to their niceness, and then starve beside the other tests.
    monkeypatch.setenv("RAY_worker_niceness", "0")
    # Without this file, Ray asks the clouds' metadata servers where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    start = "ray.init('local', num_cpus=1, include_dashboard=False)"
    command = [sys.executable, "-uc", f"import ray; print({start}.address_info['gcs_address']); input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as head:
        yield head.stdout.readline().strip()
        head.communicate("\n")
