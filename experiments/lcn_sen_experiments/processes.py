"""Real servers as child processes, for benchmarks, drills and tests.

>>> with Stack(folder) as stack:
...     OrchestratorClient(stack["orchestrator"].address).start("nine-room", episodes=100)
"""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.request import ProxyHandler, build_opener

import redis
from prometheus_client.parser import text_string_to_metric_families

from lcn_sen.clients import CLIENTS
from lcn_sen.errors import ServiceError

START_SECONDS = 180
_PORTS = iter(random.Random(os.getpid()).sample(range(10_100, 32_000, 10), 2190))
"""Blocks of ten ports, below the range of outgoing connections, so that a restart finds its port free.

Browsers refuse 10080 and several lower ports.
"""
_CLAIMS: list[socket.socket] = []
"""The last port of each block stays bound, which keeps other processes like this one off the block."""


def free_port(count: int = 1) -> int:
    """Return the first of `count` consecutive free ports, up to 9."""
    for first in _PORTS:
        with suppress(OSError):
            _CLAIMS.append(socket.create_server(("127.0.0.1", first + 9)))
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first
    raise RuntimeError("no free port is left")


class Process:
    """Starts at once, and keeps its port and its log across restarts."""

    def __init__(self, port: int, command: list[str], log: Path, variables: Mapping[str, str]) -> None:
        self.port, self.address, self.log = port, f"127.0.0.1:{port}", log
        self._command, self._variables = command, variables
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LCN_SEN_")}
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=inherited | dict(self._variables),
            )

    def ready(self) -> Self:
        """Wait until the process is ready."""
        give_up = time.monotonic() + START_SECONDS
        while not self.is_ready():
            if self.child.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"{self._command} did not become ready:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.05)
        return self

    def is_ready(self) -> bool:
        raise NotImplementedError

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.child.send_signal(signal.SIGCONT)

    def kill(self, how: int = signal.SIGKILL) -> int:
        """Send the signal, wait for the process to end, and return its exit code."""
        self.child.send_signal(how)
        self.child.wait()
        if self.child.stdin:
            self.child.stdin.close()
        return self.child.returncode


class RedisProcess(Process):
    """Syncs each write, as in the compose stack. `options` are those of `redis-server`."""

    def __init__(self, folder: Path, *options: str) -> None:
        port = free_port()
        data = folder / f"redis-{port}"
        data.mkdir()
        self.url = f"redis://127.0.0.1:{port}"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", str(data)]
        command += ["--save", "", "--appendonly", "yes", "--appendfsync", "always", *options]
        super().__init__(port, command, folder / f"redis-{port}.log", {})

    def is_ready(self) -> bool:
        try:
            with redis.Redis.from_url(self.url) as client:
                return bool(client.ping())
        except redis.RedisError as error:
            return isinstance(error, redis.AuthenticationError)


class ServiceProcess(Process):
    """`settings` are those of `lcn-sen serve`, as in `max_calls=4`."""

    def __init__(self, name: str, folder: Path, **settings: object) -> None:
        port = free_port(2)
        self.name, self.metrics_port = name, port + 1
        self._credentials: dict[str, Any] = {
            "token": str(settings.get("token", "")),
            "tls_ca": settings.get("tls_ca"),
        }
        settings = {"port": port, "metrics_port": self.metrics_port, **settings}
        variables = {f"LCN_SEN_{key.upper()}": str(value) for key, value in settings.items()}
        command = [sys.executable, "-m", "lcn_sen_cli", "serve", name, "--supervised"]
        super().__init__(port, command, folder / f"{name}-{port}.log", variables)

    def client(self, **settings: Any) -> Any:
        return CLIENTS[self.name](self.address, **(self._credentials | settings))

    def is_ready(self) -> bool:
        with suppress(ServiceError), self.client(patience=0) as client:
            return bool(client.is_ready())
        return False

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples with this name and these labels."""
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self.metrics_port}/metrics") as page:
            families = list(text_string_to_metric_families(page.read().decode()))
        samples = (sample for family in families for sample in family.samples)
        return sum(
            sample.value
            for sample in samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )


class Stack(ExitStack[None]):
    """The five services over Redis, ready. Each is given all `settings`, and takes those that it knows."""

    def __init__(self, folder: Path, **settings: object) -> None:
        super().__init__()
        self._folder, self._settings = folder, settings
        try:
            self.redis = self.enter_context(RedisProcess(folder)).ready()
            self._settings["store"] = self.redis.url
            self.services = {name: self.another(name) for name in ("lcn", "sen", "environment", "store")}
            self._settings |= {f"{name}_address": service.address for name, service in self.services.items()}
            self.services["orchestrator"] = self.another("orchestrator")
            for service in self.services.values():
                service.ready()
        except BaseException:
            self.close()
            raise

    def __getitem__(self, name: str) -> ServiceProcess:
        return self.services[name]

    def another(self, name: str, **settings: object) -> ServiceProcess:
        """Start one more replica, without waiting for it."""
        return self.enter_context(ServiceProcess(name, self._folder, **(self._settings | settings)))
