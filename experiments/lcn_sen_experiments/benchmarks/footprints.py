"""Each service's time to become ready, alone on the machine, and its memory after a run."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import psutil

from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, rounded
from lcn_sen_experiments.benchmarks.runs import served
from lcn_sen_experiments.processes import Stack


def measure(effort: Effort) -> Iterator[Figure]:
    seconds, mebibytes = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), device="cpu", threads=1) as stack:
        for _ in range(effort.repeats):
            for name, service in stack.services.items():
                service.kill()
                began = time.perf_counter()
                service.start()
                service.ready()
                seconds[name].append(time.perf_counter() - began)
            with stack["orchestrator"].client() as client:
                served(client, effort.episodes)
            for name, service in stack.services.items():
                mebibytes[name].append(psutil.Process(service.child.pid).memory_info().rss / 2**20)
    for name in seconds:
        yield Figure(work=f"The {name} service's start-up", unit="s", ours=rounded(seconds[name]))
        yield Figure(work=f"The {name} service's memory", unit="MiB", ours=rounded(mebibytes[name]))
