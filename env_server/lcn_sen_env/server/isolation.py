"""Runs a level's code in a process of its own, so that a level which hangs or swells harms no other."""

import json
import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import psutil
from numpy.typing import NDArray

from lcn_sen.errors import ExhaustedError, InputError
from lcn_sen.limits import SECONDS_PER_LEVEL
from lcn_sen.observation.tiles import Bytes
from lcn_sen.roles import Observation
from lcn_sen_env.levels.episodes import LevelEpisodes
from lcn_sen_env.levels.loading import import_levels
from lcn_sen_env.levels.registry import Level
from lcn_sen_env.simulator.drawing import Scene, draw_scene

T = TypeVar("T")

MAX_PROCESSES = 32
IMPORT_SECONDS = 120
_GRACE_SECONDS = 1
"""For the process to say where it was stuck or to close its levels, before it is killed."""
PRELOAD = "_LCN_SEN_PRELOAD"
"""The variable that tells the fork server what to import, and from where."""

_places = threading.BoundedSemaphore(MAX_PROCESSES)
# A fork of the server itself would break gRPC, and a new interpreter would take a second to start.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["minigrid", f"{__package__}.preload"])


class Sandbox(NamedTuple):
    modules: tuple[str, ...] = ()
    """What the operator has the server import."""
    seconds: float = 5
    """The deadline of each call."""
    memory_mib: int = 1024
    """The memory limit, beyond what the imports take."""


class LevelProcess:
    """A child process that runs a level's code, for one caller at a time.

    After a call has overrun its deadline, every call fails with that cause.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        if not _places.acquire(blocking=False):
            raise ExhaustedError(
                f"{MAX_PROCESSES} custom levels are running already; close a session, or wait"
            )
        self._sandbox, self._closing, self.failure = sandbox, threading.Lock(), ""
        self._connection, theirs = _context.Pipe()
        self._process = _context.Process(target=_answer_calls, args=(theirs,), daemon=True)
        # With one import for all processes, an edit to a module cannot change a level in the middle of a run.
        os.environ[PRELOAD] = json.dumps([sys.path, sandbox.modules])
        try:
            with theirs:
                self._process.start()
            self._ask(f"importing {', '.join(sandbox.modules)}", IMPORT_SECONDS, _prepare, sandbox)
        except BaseException:
            self.close()
            raise

    def call(self, subject: str, rows: int, function: Callable[..., T], *arguments: Any) -> T:
        """`subject` names what runs, for error messages."""
        return self._ask(subject, self._sandbox.seconds + rows * SECONDS_PER_LEVEL, function, *arguments)

    def close(self) -> None:
        """Nobody waits for the levels' own `close`."""
        if self._closing.acquire(blocking=False):
            threading.Thread(target=self._end, name="closing", daemon=True).start()

    def _end(self) -> None:
        if self._process.pid:
            self._process.terminate()
            self._process.join(_GRACE_SECONDS)
            self._process.kill()
            self._process.join()
        _places.release()

    def _ask(self, subject: str, seconds: float, function: Callable[..., T], *arguments: Any) -> T:
        if self.failure:
            raise InputError(self.failure)
        try:
            self._connection.send((seconds, function, arguments))
            if not self._connection.poll(seconds + _GRACE_SECONDS):
                raise TimeoutError
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            if self._closing.acquire(blocking=False):
                self._process.kill()
                self._end()
            cause = (
                f"its process died with the exit code {self._process.exitcode}, perhaps at its --level-mib"
            )
            self.failure = f"{subject}: {_overran(seconds) if isinstance(error, TimeoutError) else cause}"
            raise InputError(self.failure) from None
        if isinstance(answer, InputError) and "MemoryError" in str(answer):
            raise InputError(
                f"{answer}; this server gives a level {self._sandbox.memory_mib:,} MiB (--level-mib)"
            )
        if isinstance(answer, Exception):
            raise answer
        return cast(T, answer)


class IsolatedEpisodes:
    """Implements `HostedEpisodes` with a `LevelEpisodes` in a process of its own."""

    def __init__(self, sandbox: Sandbox, level: Level, seed: int, episodes: range) -> None:
        self._process, self._name, self._rows = LevelProcess(sandbox), level.name, len(episodes)
        try:
            self._process.call(self._name, self._rows, _open, level, seed, episodes)
        except BaseException:
            self.close()
            raise

    def observe(self) -> Observation:
        return cast(Observation, self._call("observe"))

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        return cast(Observation, self._call("step", actions, restarts))

    def restart(self, restarts: Mapping[int, int]) -> None:
        self._call("restart", restarts)

    def scene(self, row: int) -> Scene:
        return cast(Scene, self._call("scene", row))

    def terms(self, row: int) -> tuple[str, int]:
        return cast(tuple[str, int], self._call("terms", row))

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        return draw_scene(self.scene(row), tile_size)

    def close(self) -> None:
        self._process.close()

    def _call(self, method: str, *arguments: Any) -> Any:
        return self._process.call(self._name, self._rows, _call_opened, method, *arguments)


def _overran(seconds: float) -> str:
    return f"it took over {seconds:.3g} s, which is this server's limit (--level-seconds)"


# The rest runs in the level's process.

_opened: list[LevelEpisodes] = []


def _answer_calls(connection: Connection) -> None:
    def interrupt(*_: object) -> None:
        raise TimeoutError(_overran(seconds))

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _close_and_exit)
    signal.signal(signal.SIGALRM, interrupt)
    # These mean that the server has gone.
    with suppress(EOFError, ConnectionError):
        while True:
            seconds, function, arguments = connection.recv()
            try:
                signal.setitimer(signal.ITIMER_REAL, seconds)
                answer = function(*arguments)
            except InputError as error:
                answer = error
            except (TimeoutError, MemoryError) as error:
                answer = InputError(f"{type(error).__name__}: {error}")
            signal.setitimer(signal.ITIMER_REAL, 0)
            connection.send(answer)


def _close_and_exit(*_: object) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_GRACE_SECONDS)
    try:
        for episodes in _opened:
            episodes.close()
    finally:
        os._exit(0)


def _prepare(sandbox: Sandbox) -> None:
    import_levels(*sandbox.modules)
    limit = psutil.Process().memory_info().vms + sandbox.memory_mib * 2**20
    # The server itself may have been given a lower one.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _open(level: Level, seed: int, episodes: range) -> None:
    # Compiling the simulator would count against the level's deadline.
    _opened.append(LevelEpisodes(level, seed, episodes, may_compile=False))


def _call_opened(method: str, *arguments: Any) -> Any:
    return getattr(_opened[0], method)(*arguments)
