"""Plays one leased run to its end, whatever the other services do meanwhile."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from prometheus_client import Counter

from lcn_sen.clients import StoreClient
from lcn_sen.clients.connection import CalledOffError
from lcn_sen.errors import ConflictError, InputError, NotFoundError, ServiceError
from lcn_sen.records import Run, Trajectory
from lcn_sen.rpc.serving.telemetry import log
from lcn_sen.runs import Loop
from lcn_sen.runs.loop import check_recipe
from lcn_sen_services.orchestrator.peers import Peers

TRIES_PER_BATCH = 10

_EPISODES = Counter("lcn_sen_episodes", "Episodes played and stored.")
_SUCCESSES = Counter("lcn_sen_successes", "Stored episodes that reached the goal.")


@dataclass
class Lease:
    run: Run
    """The run as it was last committed."""
    token: str
    seconds: float
    given_up: threading.Event
    """Set once the lease is lost, the run has ended or the orchestrator is stopping."""


def play(peers: Peers, lease: Lease, patience: float) -> Run:
    """Raises `CalledOffError` once the lease is given up."""
    threading.Thread(target=_keep, args=(peers.store, lease), name="lease", daemon=True).start()
    peers = peers.waiting(patience, lease.given_up)
    loop = Loop(*peers[:3], _LeasedMemory(peers.store, lease.token))
    try:
        check_recipe(lease.run.recipe)
        while not lease.run.has_ended:
            lease.run, trajectories = _advance(peers, loop, lease.run)
            _EPISODES.inc(len(trajectories))
            _SUCCESSES.inc(sum(trajectory.success for trajectory in trajectories))
        return lease.run
    finally:
        lease.given_up.set()
        loop.release(lease.run)


def _advance(
    peers: Peers, loop: Loop, run: Run, tries: int = TRIES_PER_BATCH
) -> tuple[Run, list[Trajectory]]:
    pinned = replace(loop, planner=peers.lcn.pinned(run.recipe), executor=peers.sen.pinned(run.recipe))
    try:
        return pinned.advance(run)
    except (NotFoundError, ConflictError) as error:
        # A restarted server has lost the session or the pinned weights. Nothing of the batch is stored yet.
        if tries == 1:
            raise
        log.warning("playing a batch again", run_id=run.id, cause=str(error))
    return _advance(peers, loop, run, tries - 1)


def _keep(store: StoreClient, lease: Lease) -> None:
    while not lease.given_up.wait(lease.seconds / 5):
        with suppress(InputError, ServiceError):
            try:
                store.renew(lease.run.id, lease.token, lease.seconds)
            except ConflictError:
                lease.given_up.set()


class _LeasedMemory:
    """Implements `lcn_sen.roles.Memory`."""

    def __init__(self, store: StoreClient, token: str) -> None:
        self._store, self._token = store, token

    def commit(self, run: Run, trajectories: Sequence[Trajectory]) -> None:
        try:
            self._store.commit(run, trajectories, self._token)
        except ConflictError:
            raise CalledOffError from None

    def get_run(self, run_id: str) -> Run | None:
        return self._store.get_run(run_id)

    def get_trajectory(self, trajectory_id: str) -> Trajectory | None:
        return self._store.get_trajectory(trajectory_id)

    def latest_run(self, key: str) -> Run | None:
        return self._store.latest_run(key)

    def best(self, key: str) -> Trajectory | None:
        return self._store.best(key)
