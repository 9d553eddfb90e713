"""Where cells run: in local processes, or on a Ray cluster."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from lcn_sen.allocation import tune_allocation
from lcn_sen.errors import InputError
from lcn_sen_experiments.reproduction.cells import Cell, Product
from lcn_sen_experiments.reproduction.grid import run_cell


class Pool(NamedTuple):
    submit: Callable[[Cell, bytes | None], Future[Product]]
    size: int


@contextmanager
def local_pool(workers: int, device: str) -> Iterator[Pool]:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare_worker) as executor:
        try:
            yield Pool(lambda cell, weights: executor.submit(run_cell, cell, weights, device), workers)
        except BaseException:
            # The executor would wait for the cells under way, which may take a quarter of an hour.
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_allocation()


@contextmanager
def ray_pool(address: str, workers: int | None) -> Iterator[Pool]:
    """Every node needs this package, with the same extras."""
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs Ray: in a clone, run pip install '.[ray]'") from None
    if not address.rpartition(":")[2].isdecimal() and address != "auto":
        raise InputError("--ray: expected HOST:PORT, ray://HOST:PORT or auto")
    try:
        ray.init(address, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"--ray: {error}") from None
    try:
        remote = ray.remote(run_cell)
        size = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        yield Pool(lambda cell, weights: remote.remote(cell, weights).future(), size)
    finally:
        ray.shutdown()
