"""How long queries take among 1,000,000 stored trajectories, against 10,000."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import quantiles
from typing import Any, TypeAlias

from lcn_sen.records import Run, Trajectory
from lcn_sen.storage import Query, RunQuery, Store
from lcn_sen_env import load_task, reference
from lcn_sen_env.tasks.task_file import BUILT_IN
from lcn_sen_experiments.processes import RedisProcess
from lcn_sen_experiments.shipped import scratch_run
from lcn_sen_memory import open_store

SIZES = (10_000, 1_000_000)
RUN_LENGTH = 500
REPEATS = 200
_START = datetime(2026, 1, 1, tzinfo=UTC)

_Played: TypeAlias = tuple[Run, list[Trajectory]]


def measure_queries(folder: Path, sizes: tuple[int, ...] = SIZES) -> dict[str, Any]:
    """For each database, query and size: the quartiles of the milliseconds."""
    played = _real_runs()
    with ExitStack() as held:
        urls = {
            "Redis": [held.enter_context(RedisProcess(folder)).ready().url for _ in sizes],
            "SQLite": [f"sqlite:///{folder / f'{size}.sqlite'}" for size in sizes],
        }
        stores = {name: [held.enter_context(closing(open_store(url))) for url in urls[name]] for name in urls}
        for by_size in stores.values():
            for store, size in zip(by_size, sizes, strict=True):
                _fill(store, played, size)
        return {
            name: {
                label: dict(zip(sizes, _time(ask, by_size), strict=True)) for label, ask in _QUERIES.items()
            }
            for name, by_size in stores.items()
        }


def _list(**filters: Any) -> Callable[[Store], object]:
    return lambda store: store.trajectories(Query(**filters))


_QUERIES: dict[str, Callable[[Store], object]] = {
    "Newest": _list(),
    "By task": _list(task="nine-room"),
    "Failed": _list(success=False),
    "The oldest hour": _list(since=_START, until=_START + timedelta(hours=1)),
    "By run": _list(run_id="run-2"),
    "One common word": _list(words="door"),
    "Two words": _list(words="red key"),
    "Words, task and outcome": _list(words="open red", task="random-nine-room", success=True),
    "Words in a run": _list(words="red key", run_id="run-2"),
    "Words that nothing holds": _list(words="open key"),
    "About one thing": _list(about="take red keys"),
    "About two things": _list(about="take a red key and open a blue door"),
    "About what nothing does": _list(about="open the box"),
    "Best of a task": lambda store: store.best_of_task("nine-room"),
    "Runs": lambda store: store.runs(RunQuery()),
    "Statistics": lambda store: store.statistics(),
}


def _real_runs() -> list[_Played]:
    """The four tasks, and one that the paper's recipe mostly fails."""
    runs = [*((task, "default") for task in BUILT_IN), ("three-room", "paper")]
    return [scratch_run(reference(load_task(task)), RUN_LENGTH, recipe=recipe) for task, recipe in runs]


def _fill(store: Store, played: list[_Played], size: int) -> None:
    """Store copies of the runs until there are `size` trajectories, dated one second apart."""
    for number, (model, trajectories) in enumerate(islice(cycle(played), size // RUN_LENGTH)):
        begun = _START + timedelta(seconds=number * RUN_LENGTH)
        run = model.model_copy(update={"id": f"run-{number}", "created": begun})
        copies = [
            trajectory.model_copy(
                update={"run_id": run.id, "created": begun + timedelta(seconds=trajectory.episode)}
            )
            for trajectory in trajectories
        ]
        store.commit(run, copies)


def _time(ask: Callable[[Store], object], stores: Sequence[Store]) -> list[list[float]]:
    def once(store: Store) -> float:
        began = time.perf_counter()
        ask(store)
        return 1000 * (time.perf_counter() - began)

    # Interleaved, so that a busy moment slows all sizes alike.
    rounds = [[once(store) for store in stores] for _ in range(REPEATS)]
    return [[round(quartile, 3) for quartile in quantiles(column)] for column in zip(*rounds, strict=True)]
