"""Runs the cells that have no result yet, and stores each as it ends."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from lcn_sen_experiments.reproduction.cells import Cell, Job, Product, Results


def unfinished(jobs: Sequence[Job], results: Results) -> list[Job]:
    """Return the jobs without results, and any pretraining whose weights they need and lack."""
    waiting = [job for job in jobs if job.cell not in results.figures]
    needed = [job.pretraining for job in waiting if job.pretraining]
    missing = [Job(cell) for cell in needed if not results.weights_file(cell).exists()]
    return list(dict.fromkeys(missing + waiting))


def run_jobs(
    jobs: Sequence[Job],
    results: Results,
    submit: Callable[[Cell, bytes | None], Future[Product]],
    workers: int,
    report: Callable[[Cell, BaseException | None], None],
) -> list[Cell]:
    """A cell that fails stops only those that need its weights. Return those that failed."""
    waiting, failures = list(jobs), list[Cell]()
    running: dict[Future[Product], Cell] = {}
    while True:
        ready = [
            job for job in waiting if not job.pretraining or results.weights_file(job.pretraining).exists()
        ]
        for job in ready[: workers - len(running)]:
            weights = results.weights_file(job.pretraining).read_bytes() if job.pretraining else None
            running[submit(job.cell, weights)] = job.cell
            waiting.remove(job)
        if not running:
            return failures
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            cell = running.pop(future)
            if error := future.exception():
                failures.append(cell)
            else:
                results.add(cell, future.result())
            report(cell, error)
