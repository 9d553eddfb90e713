"""Where jobs run: in local processes, or on a Ray cluster."""

import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any, Generic, NamedTuple, TypeVar

from lcn_sen.errors import InputError
from lcn_sen_cli.workers import spawned, terminated_afterwards

T = TypeVar("T")


class Pool(NamedTuple, Generic[T]):
    submit: Callable[..., Future[T]]
    """Takes the arguments of the pool's `work`."""
    size: int


def _attempt(work: Callable[..., T], *arguments: Any) -> T:
    """A failure travels as text, since not every exception can be pickled."""
    try:
        with redirect_stdout(sys.stderr):
            return work(*arguments)
    except InputError as error:
        raise InputError(str(error)) from None
    except (Exception, SystemExit):
        raise RuntimeError(traceback.format_exc().rstrip()) from None


def inline_pool(work: Callable[..., T]) -> Pool[T]:
    """`submit` does the work itself."""

    def submit(*arguments: Any) -> Future[T]:
        future = Future[T]()
        future.set_result(work(*arguments))
        return future

    return Pool(submit, 1)


@contextmanager
def local_pool(work: Callable[..., T], workers: int) -> Iterator[Pool[T]]:
    """Each worker has an executor to itself, since a worker's death fails all of its executor's jobs."""
    latest: dict[ProcessPoolExecutor, Future[T]] = {}

    def submit(*arguments: Any) -> Future[T]:
        def submit_to(executor: ProcessPoolExecutor) -> Future[T]:
            latest[executor] = executor.submit(_attempt, work, *arguments)
            return latest[executor]

        for idle in [executor for executor, future in latest.items() if future.done()]:
            with suppress(BrokenExecutor):
                return submit_to(idle)
        return submit_to(executors.enter_context(spawned(1)))

    with ExitStack() as executors, terminated_afterwards():
        yield Pool(submit, workers)


@contextmanager
def ray_pool(work: Callable[..., T], address: str, workers: int | None) -> Iterator[Pool[T]]:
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
        remote: Any = ray.remote(_attempt)
        size = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        yield Pool(lambda *arguments: remote.remote(work, *arguments).future(), size)
    finally:
        ray.shutdown()
