"""The loop that `run` and `eval` play in, and the processes that take shares of its batches."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from lcn_sen.runtime.allocation import WHILE_PLAYING, tune_allocation
from lcn_sen_cli import levels, workers

if TYPE_CHECKING:
    from lcn_sen import Lcn, Loop, Sen
    from lcn_sen.loop.default_recipe import Share
    from lcn_sen.records import Run
    from lcn_sen.roles import Memory


class Setup(NamedTuple):
    """What a process needs to play."""

    recipe: str
    weights: Path | None
    device: str
    threads: int | None
    modules: tuple[str, ...]
    """The modules that register the users' levels."""


@contextmanager
def local_loop(memory: "Memory", setup: Setup, processes: int = 1) -> Iterator["Loop"]:
    with ExitStack() as held:
        # They start first, since they take as long to import torch as this process does.
        pools: list[Executor] = [held.enter_context(workers.spawned(1)) for _ in range(processes - 1)]
        held.enter_context(workers.terminated_afterwards())
        loading = {pool: pool.submit(_load, setup._replace(device="cpu")) for pool in pools}
        from lcn_sen.runs.sharing import SharedLoop
        from lcn_sen_env import LocalEnvironment

        planner, executor = _networks(setup)
        # On a GPU a row's rounding depends on its batch, so shares would change the results.
        if executor.device != "cpu":
            loading.clear()
            held.close()
        others = _Workers(loading, (planner.version, executor.version))
        yield SharedLoop(planner, executor, LocalEnvironment(), memory, others)


class _Workers:
    """Implements `lcn_sen.runs.sharing.Workers`. The run never waits for one to load."""

    def __init__(self, loading: dict[Executor, Future[tuple[str, str]]], versions: tuple[str, str]) -> None:
        self._loading, self._versions = loading, versions

    def submit(self, run: "Run", shares: list[range]) -> "list[Future[Share]]":
        return [
            self._submit(pool, run, numbers) for pool, numbers in zip(self._ready(), shares, strict=False)
        ]

    def __len__(self) -> int:
        return len(self._ready())

    def _submit(self, pool: Executor, run: "Run", numbers: range) -> "Future[Share]":
        try:
            return pool.submit(_play, run, numbers)
        except BrokenExecutor as error:
            click.echo("A worker died, perhaps for lack of memory. The run goes on without it.", err=True)
            del self._loading[pool]
            lost: Future[Share] = Future()
            lost.set_exception(error)
            return lost

    def _ready(self) -> list[Executor]:
        loaded = {
            pool: loading
            for pool, loading in self._loading.items()
            if loading.done() and not loading.exception()
        }
        # Training may have replaced the weights between two processes' reading them.
        return [pool for pool, loading in loaded.items() if loading.result() == self._versions]


def _networks(setup: Setup) -> "tuple[Lcn, Sen]":
    from lcn_sen import Lcn, Sen
    from lcn_sen.training.devices import set_threads
    from lcn_sen.training.weights import weights_file

    # More threads gain little here, and on a busy machine they wait for one another.
    set_threads(setup.threads or 1)
    tune_allocation(WHILE_PLAYING)
    lcn, sen = (weights_file(setup.weights, setup.recipe, model) for model in ("lcn", "sen"))
    return Lcn.load(lcn, device=setup.device), Sen.load(sen, device=setup.device)


_loaded: "list[tuple[Lcn, Sen]]" = []
"""The networks that this process has loaded, if it is a worker."""


def _load(setup: Setup) -> tuple[str, str]:
    levels.import_modules(setup.modules)
    _loaded.append(networks := _networks(setup))
    return networks[0].version, networks[1].version


def _play(run: "Run", numbers: range) -> "Share":
    from lcn_sen.loop.default_recipe import DefaultRecipe
    from lcn_sen.runs.sharing import share_to_send
    from lcn_sen_env import LocalEnvironment

    with levels.prints_to_stderr():
        return share_to_send(DefaultRecipe(*_loaded[0]), LocalEnvironment(), run, numbers)
