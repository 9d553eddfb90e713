"""Keeps services running as child processes, and leaves none behind."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import psutil

from lcn_sen.errors import InputError
from lcn_sen.rpc.serving.host import stopping_on_signals
from lcn_sen.rpc.serving.telemetry import log

STOP_SECONDS = 15
_LOOK_SECONDS = 0.5
_EXIT_POLL_SECONDS = 0.01
_BAD_SETTING = 2


def supervise(
    services: Mapping[str, Mapping[str, str]], is_ready: Callable[[], bool], announce: Callable[[], None]
) -> None:
    """Run each named service with its variables until told to stop. The first is the first to stop."""
    stopping = threading.Event()

    def await_readiness() -> None:
        while not stopping.wait(_LOOK_SECONDS):
            if is_ready():
                return announce()
        return None

    children: dict[str, subprocess.Popen[bytes]] = {}
    restarted: set[str] = set()
    with stopping_on_signals(stopping.set):
        try:
            for name, variables in services.items():
                children[name] = _start(name, variables)
            threading.Thread(target=await_readiness, daemon=True).start()
            while not stopping.is_set():
                for name, child in children.items():
                    # Settings that once worked can be put right while the other services go on.
                    if child.poll() == _BAD_SETTING and name not in restarted:
                        raise InputError(f"the {name} service could not start; its own error is above")
                    if child.returncode is not None:
                        log.warning("restarting", child=name, exit_code=child.returncode)
                        child.communicate()
                        restarted.add(name)
                        children[name] = _start(name, services[name])
                time.sleep(_LOOK_SECONDS)
        finally:
            stopping.set()
            # An orchestrator hands its runs back to the store as it stops, so the store has to outlast it.
            ordered = list(children.values())
            _stop(ordered[:1])
            _stop(ordered[1:])


def _start(name: str, variables: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    # In a session of its own a child does not get Ctrl-C. If this process dies, the pipe tells it.
    command = [sys.executable, "-P", "-m", "lcn_sen_cli", "serve", name, "--supervised"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=variables, start_new_session=True)


def _stop(children: "list[subprocess.Popen[bytes]]") -> None:
    # The environment server starts processes of its own, which would outlast it for a moment.
    descendants = [
        process
        for child in children
        if child.poll() is None
        for process in psutil.Process(child.pid).children(recursive=True)
    ]
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(_EXIT_POLL_SECONDS)
            process.kill()
