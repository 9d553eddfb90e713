"""Kills and freezes the services and Redis, and breaks their connections, while runs are played.

It goes in rounds, each on a new cluster and followed by an audit. Given the same folder again, it
skips the rounds that are done:

    python -m lcn_sen_experiments.kill_drill FOLDER --faults 1000
"""

import json
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count, product
from pathlib import Path
from random import Random
from typing import Any

import click

from lcn_sen.clients import OrchestratorClient, StoreClient
from lcn_sen.errors import ServiceError
from lcn_sen.records import Run, Trajectory
from lcn_sen.storage import RunQuery, Store
from lcn_sen.training.devices import set_threads
from lcn_sen_env import load_task, reference
from lcn_sen_experiments.drills import curriculum
from lcn_sen_experiments.drills.audit import audit
from lcn_sen_experiments.drills.cluster import Cluster
from lcn_sen_experiments.provenance import stamped
from lcn_sen_experiments.shipped import scratch_loop
from lcn_sen_memory import open_store

FAULTS, FAULTS_PER_ROUND = 200, 50
KINDS = ("kills", "freezes", "cuts", "swallows")
TASKS, EPISODES, WRITTEN_TASK = ("three-room", curriculum.LEVEL), 40, "five-room"
SETTINGS = {"call_seconds": 2, "lease_seconds": 6, "patience_seconds": 240}
"""Short deadlines and leases make a fault cheap, and let a freeze outlast both."""
LONGEST_FREEZE_SECONDS, LONGEST_CALM_SECONDS = 8, 1
PATIENCE_SECONDS = 280
"""Of the drill itself."""


def drill(folder: Path, faults: int = FAULTS) -> dict[str, Any]:
    rounds = []
    for first in range(0, faults, FAULTS_PER_ROUND):
        last = min(first + FAULTS_PER_ROUND, faults)
        saved = folder / f"faults-{first + 1}-{last}.json"
        if not saved.exists():
            # The logs and Redis's files stay beside the results.
            place = Path(tempfile.mkdtemp(prefix=f"{saved.stem}-", dir=folder))
            saved.write_text(json.dumps(_round(place, range(first, last))))
        rounds.append(json.loads(saved.read_text()))
    return {
        key: dict(sum((Counter(counts[key]) for counts in rounds), Counter[str]()))
        if key in KINDS
        else sum(counts[key] for counts in rounds)
        for key in rounds[0]
    }


def _round(folder: Path, numbers: range) -> dict[str, Any]:
    began, over = time.monotonic(), threading.Event()
    terms = {"timeout": 2 * SETTINGS["call_seconds"], "patience": PATIENCE_SECONDS}
    with (
        Cluster(folder, **SETTINGS, **{"import": curriculum.__name__}) as cluster,
        cluster.client("orchestrator", **terms) as orchestrator,
        cluster.client("store", **terms) as store,
        closing(open_store(cluster.redis.url)) as redis,
        ThreadPoolExecutor() as pool,
    ):
        playing = pool.submit(_play, orchestrator, 1000 * numbers.start, over)
        writing = pool.submit(_write, store, over)
        try:
            faults = _inject_faults(cluster, redis, numbers)
        finally:
            over.set()
        runs, written = playing.result(), writing.result()
        return {
            **faults,
            "seconds": round(time.monotonic() - began),
            "batches_replayed": cluster.logged("orchestrator", "playing a batch again"),
            "runs_taken_over": cluster.logged("orchestrator", "run taken") - len(runs),
            **audit(redis, runs, written),
        }


def _inject_faults(cluster: Cluster, redis: Store, numbers: range) -> dict[str, Counter[str]]:
    rng, done = Random(numbers.start), {kind: Counter[str]() for kind in KINDS}
    pairs, deck = list(product(KINDS, cluster.replicas)), list[tuple[str, str]]()
    _wait_for_progress(redis)
    for number in numbers:
        # Every kind meets every service before any pair comes again.
        deck = deck or rng.sample(pairs, len(pairs))
        kind, name = deck.pop()
        time.sleep(rng.uniform(0, LONGEST_CALM_SECONDS))
        click.echo(f"{time.strftime('%X')} fault {number + 1}: {kind} {name}", err=True)
        _fault(cluster, kind, name, rng)
        done[kind][name] += 1
        # Otherwise the next fault comes while the services are still recovering from this one.
        if rng.random() < 0.75:
            _wait_for_progress(redis)
    return done


def _fault(cluster: Cluster, kind: str, name: str, rng: Random) -> None:
    process = rng.choice(cluster.replicas[name])
    if kind == "kills":
        process.kill()
        process.start()
    elif kind == "freezes":
        with process.frozen():
            time.sleep(rng.uniform(0, LONGEST_FREEZE_SECONDS))
    elif kind == "cuts":
        cluster.proxies[name].cut()
    else:
        cluster.proxies[name].swallow()


def _wait_for_progress(redis: Store) -> None:
    """Until the latest run has stored a batch, or another has begun."""
    give_up, seen = time.monotonic() + PATIENCE_SECONDS, set[object]()
    while len(seen) < 2:
        if time.monotonic() > give_up:
            raise ServiceError(f"no batch was stored for {PATIENCE_SECONDS} s")
        with suppress(ServiceError):
            latest = (redis.runs(RunQuery(task=task, limit=1)).items for task in TASKS)
            seen.add(tuple((run.id, run.episodes) for runs in latest for run in runs))
        time.sleep(0.25)


def _play(orchestrator: OrchestratorClient, first_seed: int, over: threading.Event) -> list[Run]:
    """One at a time, since merged batches need not give the actions of a run in process."""
    runs: list[Run] = []
    while not over.is_set():
        task = TASKS[len(runs) % len(TASKS)]
        started = orchestrator.start(task, episodes=EPISODES, seed=first_seed + len(runs), fresh=True)
        *_, run = orchestrator.watch(started.id)
        runs.append(run)
    return runs


def _write(store: StoreClient, over: threading.Event) -> list[Trajectory]:
    """Commit often, so that some faults land in writes. Return what was acknowledged.

    It is of another task, so that it does not pass for the runs' progress.
    """
    with scratch_loop() as (loop, _):
        like, (model,) = loop.advance(loop.start(reference(load_task(WRITTEN_TASK)), episodes=1))
    written = []
    for number in count(1):
        trajectory = model.model_copy(update={"episode": number})
        store.commit(like.model_copy(update={"episodes": number, "episodes_wanted": number}), [trajectory])
        written.append(trajectory)
        if over.wait(0.25):
            break
    return written


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--faults", type=click.IntRange(min=1), default=FAULTS, show_default=True)
def main(folder: Path, faults: int) -> None:
    """Run the drill, or go on with the one in FOLDER, and print its results as JSON."""
    set_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    click.echo(json.dumps(stamped(drill(folder, faults)), indent=1))


if __name__ == "__main__":
    main()
