"""Where cells run: in local processes, or on a Ray cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import NamedTuple

from lcn_sen.allocation import tune_allocation
from lcn_sen.errors import InputError
from lcn_sen_experiments.reproduction.cells import Cell, Product
from lcn_sen_experiments.reproduction.grid import run_cell


class Pool(NamedTuple):
    submit: Callable[[Cell, bytes | None], Future[Product]]
    size: int


def _attempt(cell: Cell, weights: bytes | None, device: str = "cpu") -> Product:
    """A failure travels as text, since not every exception can be pickled."""
    try:
        with redirect_stdout(sys.stderr):
            return run_cell(cell, weights, device)
    except InputError as error:
        raise RuntimeError(str(error)) from None
    except (Exception, SystemExit):
        raise RuntimeError(traceback.format_exc().rstrip()) from None


@contextmanager
def local_pool(workers: int, device: str) -> Iterator[Pool]:
    """Each worker has an executor to itself, since a worker's death fails all of its executor's cells."""
    others = set(multiprocessing.active_children())
    latest: dict[ProcessPoolExecutor, Future[Product]] = {}

    def submit(cell: Cell, weights: bytes | None) -> Future[Product]:
        def submit_to(executor: ProcessPoolExecutor) -> Future[Product]:
            latest[executor] = executor.submit(_attempt, cell, weights, device)
            return latest[executor]

        for idle in [executor for executor, future in latest.items() if future.done()]:
            with suppress(BrokenExecutor):
                return submit_to(idle)
        fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_worker)
        return submit_to(executors.enter_context(fresh))

    with ExitStack() as executors:
        try:
            yield Pool(submit, workers)
        except BaseException:
            # The executors would wait for the cells under way, which may take half an hour.
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    tune_allocation()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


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
        remote = ray.remote(_attempt)
        size = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        yield Pool(lambda cell, weights: remote.remote(cell, weights).future(), size)
    finally:
        ray.shutdown()
