"""Whole runs of nine-room from an empty memory: in process, through the services, and as a command."""

import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

import psutil

from lcn_sen import Loop
from lcn_sen.clients import OrchestratorClient
from lcn_sen.errors import ServiceError
from lcn_sen.records import RunState
from lcn_sen.training.devices import set_threads
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, in_turns, rounded
from lcn_sen_experiments.processes import Stack
from lcn_sen_experiments.shipped import networks
from lcn_sen_memory import open_store

TASK = "nine-room"
LONG = 15
"""The paper's run is this many times the usual 1,000 episodes."""
SAMPLE_SECONDS = 0.1
SUCCESS = "found the goal"


class _Stopwatch:
    """Stands in for a network, and adds up the time spent in it."""

    def __init__(self, network: object) -> None:
        self._network, self.seconds = network, 0.0

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._network, name)

        def timed(*arguments: Any) -> Any:
            began = time.perf_counter()
            result = found(*arguments)
            self.seconds += time.perf_counter() - began
            return result

        return timed if callable(found) else found


class _Command(NamedTuple):
    seconds: float
    mebibytes: float
    first_success_seconds: float


def measure(effort: Effort) -> Iterator[Figure]:
    set_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder, outside = Path(name), list[float]()
        with Stack(folder, device="cpu", threads=1) as stack, stack["orchestrator"].client() as client:
            # The short runs warm up the long ones.
            for episodes, warm_up in ((effort.episodes, True), (LONG * effort.episodes, False)):
                probes = partial(served, client, episodes), partial(_in_process, folder, episodes, outside)
                ours, *theirs = in_turns(effort, *probes, warm_up=warm_up)
                work = f"A run of {episodes:,} episodes through five services and Redis"
                yield Figure.beside(work, "episodes/s", ours, "in process", theirs, at_least=0.6)
        share = rounded(outside[-effort.repeats :])
        yield Figure(work="The longer run in process, time outside the networks", unit="%", ours=share)

        sizes = 10 * effort.episodes, effort.episodes
        rounds = [[_command(folder, episodes) for episodes in sizes] for _ in range(effort.repeats)]
    for what, field, unit, bound in (("Time", "seconds", "s", 11), ("Peak memory", "mebibytes", "MiB", 1.2)):
        longer, usual = (rounded(getattr(run, field) for run in size) for size in zip(*rounds, strict=True))
        work, against = f"{what} of `lcn-sen run` for {sizes[0]:,} episodes", f"{sizes[1]:,} episodes"
        yield Figure.beside(work, unit, longer, against, [usual], at_most=bound)
    firsts = rounded(usual.first_success_seconds for _, usual in rounds)
    yield Figure(work="From `lcn-sen run nine-room` to its first success", unit="s", ours=firsts)


def served(client: OrchestratorClient, episodes: int) -> float:
    began = time.perf_counter()
    *_, run = client.watch(client.start(TASK, episodes=episodes, fresh=True).id)
    if run.state is not RunState.FINISHED:
        raise ServiceError(f"the run failed: {run.error}")
    return episodes / (time.perf_counter() - began)


def _in_process(folder: Path, episodes: int, outside: list[float]) -> float:
    lcn, sen = map(_Stopwatch, networks("default"))
    with closing(open_store(f"sqlite:///{folder / 'in-process.sqlite'}")) as memory:
        loop, began = Loop(lcn, sen, LocalEnvironment(), memory), time.perf_counter()
        loop.finish(loop.start(reference(load_task(TASK)), episodes=episodes, fresh=True))
        seconds = time.perf_counter() - began
    outside.append(100 * (1 - (lcn.seconds + sen.seconds) / seconds))
    return episodes / seconds


def _command(folder: Path, episodes: int) -> _Command:
    store = f"sqlite:///{tempfile.mkdtemp(dir=folder)}/memory.sqlite"
    command = [sys.executable, "-m", "lcn_sen_cli", "run", TASK, "--device=cpu", "--store", store]
    began, peak = time.perf_counter(), 0
    child = psutil.Popen([*command, f"--episodes={episodes}"], stdout=DEVNULL, stderr=PIPE, text=True)
    with child, ThreadPoolExecutor(1) as thread:
        reading = thread.submit(lambda: [time.perf_counter() for line in child.stderr if SUCCESS in line])
        while not reading.done():
            peak = max(peak, _memory_with_workers(child))
            time.sleep(SAMPLE_SECONDS)
    if child.wait():
        raise ServiceError(f"{' '.join(command)} failed")
    return _Command(time.perf_counter() - began, peak / 2**20, reading.result()[0] - began)


def _memory_with_workers(command: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return sum(process.memory_info().rss for process in (command, *command.children(recursive=True)))
    return 0
