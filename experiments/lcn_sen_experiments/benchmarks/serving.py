"""The SEN service against the model in process, and against empty calls to a bare grpcio server."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import grpc

from lcn_sen import Sen
from lcn_sen.clients import SenClient
from lcn_sen.training.devices import set_threads
from lcn_sen_experiments.benchmarks import bare_server
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, Probe, in_turns, latency, rate
from lcn_sen_experiments.benchmarks.workloads import acting
from lcn_sen_experiments.processes import Process, ServiceProcess, free_port

BATCH, CLIENTS = 256, 64


class _BareProcess(Process):
    def __init__(self, folder: Path) -> None:
        port = free_port()
        command = [sys.executable, "-m", bare_server.__name__, f"127.0.0.1:{port}"]
        super().__init__(port, command, folder / "bare.log", {})

    def client(self, cleanup: ExitStack) -> Callable[[], object]:
        """Return an empty call on a connection of its own, as each of our clients has."""
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        channel = cleanup.enter_context(grpc.insecure_channel(self.address, options))
        method: Any = channel.unary_unary(f"/{bare_server.SERVICE}/{bare_server.METHOD}")
        return partial(method, b"")

    def is_ready(self) -> bool:
        with suppress(grpc.RpcError), ExitStack() as cleanup:
            return self.client(cleanup)() == b""
        return False


class _PlainClient(SenClient):
    """A client that makes a unary call for each action, and never streams."""

    @cached_property
    def _act(self) -> Any:
        return self._stub.Act


def measure(effort: Effort) -> Iterator[Figure]:
    set_threads(1)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        server = cleanup.enter_context(ServiceProcess("sen", folder, device="cpu", threads=1))
        bare = cleanup.enter_context(_BareProcess(folder)).ready()
        clients = [cleanup.enter_context(server.ready().client()) for _ in range(CLIENTS)]
        empties = [bare.client(cleanup) for _ in range(CLIENTS)]

        batches = (
            rate(acting(executor, BATCH), BATCH, effort.seconds)
            for executor in (clients[0], Sen.pretrained())
        )
        ours, *theirs = in_turns(effort, *batches)
        yield Figure.beside(
            "SEN over gRPC, batches of 256", "actions/s", ours, "in process", theirs, at_least=0.6
        )

        singles = [acting(client, 1) for client in clients]
        calls = (
            singles[0],
            acting(cleanup.enter_context(_PlainClient(server.address, token="")), 1),
            empties[0],
        )
        ours, plain, *theirs = in_turns(effort, *(latency(call, effort.seconds) for call in calls))
        yield Figure.beside("Latency of one SEN action", "µs", ours, "an empty call", theirs, at_most=2)
        yield Figure.beside("The same as a plain `Act` call", "µs", plain, "an empty call", theirs)

        ours, *theirs = in_turns(effort, *(_all_at_once(side, effort.seconds) for side in (singles, empties)))
        yield Figure.beside(
            "64 clients, one action a call", "calls/s", ours, "empty calls", theirs, at_least=0.6
        )


def _all_at_once(calls: Sequence[Callable[[], object]], seconds: float) -> Probe:
    def keep_calling(end: float, call: Callable[[], object]) -> int:
        count = 0
        while time.perf_counter() < end:
            call()
            count += 1
        return count

    def probe() -> float:
        with ThreadPoolExecutor(len(calls)) as threads:
            began = time.perf_counter()
            count = sum(threads.map(partial(keep_calling, began + seconds), calls))
            return count / (time.perf_counter() - began)

    return probe
