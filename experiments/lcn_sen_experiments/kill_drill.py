"""Kills the services and Redis at random while runs are played, and then looks for what was lost."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from lcn_sen import Lcn, Loop, Sen
from lcn_sen.clients import OrchestratorClient, StoreClient
from lcn_sen.records import Run, RunState, Trajectory
from lcn_sen.storage import Query, Store
from lcn_sen_env import LocalEnvironment
from lcn_sen_experiments.processes import Process, Stack
from lcn_sen_memory import open_store
from lcn_sen_memory.json_lines import every

KILLS = 100
TASK, EPISODES = "five-room", 100
LONGEST_CALM_SECONDS = 4
PATIENCE_SECONDS = 300
"""Of the drill's own clients. The services keep their defaults."""


def drill(folder: Path, kills: int = KILLS) -> dict[str, Any]:
    began, over = time.monotonic(), threading.Event()
    with (
        Stack(folder) as stack,
        stack["orchestrator"].client(patience=PATIENCE_SECONDS) as orchestrator,
        stack["store"].client(patience=PATIENCE_SECONDS) as store,
        ThreadPoolExecutor() as pool,
    ):
        *_, first = orchestrator.watch(orchestrator.start("three-room", episodes=1).id)
        feed = store.watch()
        playing, writing = pool.submit(_play, orchestrator, over), pool.submit(_write, store, first, over)
        try:
            victims = _kill({"redis": stack.redis, **stack.services}, kills)
        finally:
            over.set()
        runs, written = playing.result(), writing.result()
        seconds, last = time.monotonic() - began, store.statistics().cursor
        announced: Counter[str] = Counter()
        for cursor, record in feed:
            announced.update([record.id] if isinstance(record, Trajectory) else [])
            if cursor == last:
                break
        wanted = {f"{run.id}-{number}" for run in runs for number in range(1, EPISODES + 1)}
        stored = {each.id: each for each in every(store.trajectories, Query())}
        return {
            "kills": dict(victims),
            "seconds": round(seconds),
            "runs": len(runs),
            "runs_finished": sum(run.state is RunState.FINISHED for run in runs),
            "runs_as_in_process": sum(_is_as_in_process(run, store) for run in runs),
            "episodes_wanted": len(wanted),
            "direct_writes": len(written),
            "lost": len(wanted - set(stored)) + sum(stored.get(each.id) != each for each in written),
            "doubled": sum(times > 1 for times in announced.values()),
            "unasked": len(set(stored) - wanted - {each.id for each in written} - {f"{first.id}-1"}),
        }


def _kill(processes: dict[str, Process], kills: int) -> Counter[str]:
    draw = random.Random(0)
    victims = draw.choices(list(processes), k=kills)
    for name in victims:
        time.sleep(draw.uniform(0, LONGEST_CALM_SECONDS))
        processes[name].kill()
        processes[name].start()
        # Otherwise the next kill may come while this one's victim is still starting.
        if draw.random() < 0.75:
            for process in processes.values():
                process.ready()
    return Counter(victims)


def _play(orchestrator: OrchestratorClient, over: threading.Event) -> list[Run]:
    """One at a time, since merged batches need not give the actions of a run in process."""
    runs: list[Run] = []
    while not over.is_set():
        *_, run = orchestrator.watch(
            orchestrator.start(TASK, episodes=EPISODES, seed=len(runs), fresh=True).id
        )
        runs.append(run)
    return runs


def _write(store: StoreClient, like: Run, over: threading.Event) -> list[Trajectory]:
    """Commit often, so that some kills land in writes. Return what was acknowledged."""
    (model,) = store.trajectories(Query(run_id=like.id)).items
    written = []
    for number in count(1):
        run = like.model_copy(update={"id": "direct", "episodes": number, "episodes_wanted": number})
        trajectory = model.model_copy(update={"run_id": run.id, "episode": number})
        store.commit(run, [trajectory])
        written.append(trajectory)
        if over.wait(0.05):
            break
    return written


def _is_as_in_process(run: Run, served: Store) -> bool:
    def played(store: Store, run_id: str) -> set[object]:
        found = every(store.trajectories, Query(run_id=run_id))
        return {(each.episode, each.attempts, each.actions) for each in found}

    with closing(open_store("sqlite:///:memory:")) as local:
        loop = Loop(Lcn.pretrained(), Sen.pretrained(), LocalEnvironment(), local)
        again = loop.finish(loop.start(run.task, episodes=EPISODES, seed=run.seed))
        return played(local, again.id) == played(served, run.id)
