"""The services' memory under 64 clients, some of which vanish in the middle of calls and streams."""

import multiprocessing
import time
from collections import deque
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from lcn_sen_experiments.drills import soak_clients
from lcn_sen_experiments.processes import Stack

MINUTES = 10
CLIENTS = 64
KILLS_PER_MINUTE = 6


def soak(folder: Path, minutes: int = MINUTES) -> dict[str, Any]:
    """Every ten seconds the oldest process of eight clients is killed and replaced."""
    with Stack(folder) as stack:
        addresses = {name: service.address for name, service in stack.services.items()}

        def launch(seed: int) -> BaseProcess:
            spawn = multiprocessing.get_context("spawn")
            process = spawn.Process(target=soak_clients.work, args=(addresses, seed), daemon=True)
            process.start()
            return process

        groups = deque(map(launch, range(CLIENTS // len(soak_clients.JOBS))))
        mebibytes: dict[str, list[float]] = {name: [] for name in addresses}
        failed = 0
        try:
            for number in range(minutes * KILLS_PER_MINUTE):
                time.sleep(60 / KILLS_PER_MINUTE)
                for name, samples in mebibytes.items():
                    samples.append(round(stack[name].metric("process_resident_memory_bytes") / 2**20, 1))
                failed += not groups[0].is_alive()
                groups.popleft().kill()
                groups.append(launch(CLIENTS + number))
            failed += sum(not group.is_alive() for group in groups)
        finally:
            for group in groups:
                group.kill()
        return {
            "samples_per_minute": KILLS_PER_MINUTE,
            "clients_vanished": minutes * KILLS_PER_MINUTE * len(soak_clients.JOBS),
            "client_processes_failed": failed,
            "services": {
                name: {
                    "calls": round(stack[name].metric("lcn_sen_calls_total")),
                    "refused": round(stack[name].metric("lcn_sen_calls_total", code="RESOURCE_EXHAUSTED")),
                    "faults": round(stack[name].metric("lcn_sen_calls_total", code="INTERNAL")),
                    "mebibytes": samples,
                }
                for name, samples in mebibytes.items()
            },
        }
