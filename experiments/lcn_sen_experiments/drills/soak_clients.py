"""The clients of the soak. Each keeps one service busy until its process is killed."""

import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from itertools import count
from typing import Any

import numpy as np

from lcn_sen.clients import CLIENTS, EnvironmentClient, LcnClient, OrchestratorClient, SenClient, StoreClient
from lcn_sen.errors import ExhaustedError
from lcn_sen.storage import Query
from lcn_sen.vocabulary import OBJECTS, PAPER_SUBGOALS

ROWS = 8


def _ground(lcn: LcnClient, rng: np.random.Generator) -> None:
    room = tuple(OBJECTS[index] for index in rng.choice(len(OBJECTS), 6))
    lcn.ground([f"take the {room[0]}", f"open door {rng.integers(10**9)}"], [room, room])


def _act(sen: SenClient, rng: np.random.Generator) -> None:
    pixels, states = rng.integers(256, size=(ROWS, 56, 56, 3), dtype=np.uint8), [b""] * ROWS
    for _ in range(4):
        _, states = sen.act(pixels, PAPER_SUBGOALS[:ROWS], states)


def _step(environment: EnvironmentClient, rng: np.random.Generator) -> None:
    with closing(environment.open("nine-room", int(rng.integers(10**9)), range(1, ROWS + 1))) as episodes:
        for _ in range(20):
            episodes.step(rng.integers(7, size=ROWS))


def _search(store: StoreClient, rng: np.random.Generator) -> None:
    store.trajectories(Query(words=str(OBJECTS[rng.integers(len(OBJECTS))])))


def _watch(store: StoreClient, rng: np.random.Generator) -> None:
    next(entry for number, entry in zip(count(), store.watch()) if number == 20)


def _run(orchestrator: OrchestratorClient, rng: np.random.Generator) -> None:
    list(orchestrator.watch(orchestrator.start("three-room", episodes=1, seed=int(rng.integers(10**9))).id))


JOBS: list[tuple[str, Callable[[Any, np.random.Generator], None]]] = [
    ("lcn", _ground),
    ("sen", _act),
    ("sen", _act),
    ("environment", _step),
    ("store", _search),
    ("store", _watch),
    ("store", _watch),
    ("orchestrator", _run),
]


def work(addresses: Mapping[str, str], seed: int) -> None:
    """Run one client for each job. Return only if one fails."""

    def repeat(number: int) -> None:
        (name, job), rng = JOBS[number], np.random.default_rng([seed, number])
        try:
            with CLIENTS[name](addresses[name], timeout=60) as client:
                while True:
                    with suppress(ExhaustedError):
                        job(client, rng)
        finally:
            failed.set()

    failed = threading.Event()
    for number in range(len(JOBS)):
        threading.Thread(target=repeat, args=(number,), daemon=True).start()
    failed.wait()
