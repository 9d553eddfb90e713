"""The threads that take runs from the store's queue."""

import secrets
import threading
from collections import deque
from contextlib import suppress

from prometheus_client import Counter

from lcn_sen.clients.connection import CalledOffError
from lcn_sen.errors import InputError, ServiceError, UnavailableError
from lcn_sen.limits import MAX_ERROR
from lcn_sen.records import Run, RunState
from lcn_sen.rpc.serving.telemetry import log
from lcn_sen_services.orchestrator.peers import Peers
from lcn_sen_services.orchestrator.player import Lease, play

POLL_SECONDS = 0.5
_REMEMBERED_CLAIMS = 64

_ENDED = Counter("lcn_sen_runs", "Runs that this orchestrator played to their end.", ["state"])


class Workers:
    def __init__(self, peers: Peers, count: int, lease_seconds: float, patience: float) -> None:
        self._peers, self._lease_seconds, self._patience = peers, lease_seconds, patience
        self._stopping, self._news = threading.Event(), threading.Event()
        self._held: dict[str, Lease] = {}
        self._unrecorded: dict[str, tuple[Lease, str]] = {}
        """Failed runs and their errors, by id, for as long as the store cannot be told."""
        self._unanswered: deque[str] = deque(maxlen=_REMEMBERED_CLAIMS)
        """Tokens of claims that got no answer. The store may yet grant one, and nobody would play its run."""
        for state in (RunState.FINISHED, RunState.FAILED):
            _ENDED.labels(state)
        self._threads = [
            threading.Thread(target=self._work, name="worker", daemon=True) for _ in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        self._news.set()

    def call_off(self, run_id: str | None = None) -> None:
        for lease in list(self._held.values()):
            if run_id in (None, lease.run.id):
                lease.given_up.set()

    def stop(self) -> None:
        """Runs under way go back to the queue."""
        self._stopping.set()
        self.wake()
        self.call_off()
        for thread in self._threads:
            thread.join()

    def unrecorded_failure(self, run_id: str) -> Run | None:
        """The run, if it has failed and the store has yet to hear of it."""
        lease, error = self._unrecorded.get(run_id, (None, ""))
        return lease.run.model_copy(update={"state": RunState.FAILED, "error": error}) if lease else None

    def record_failure(self, run_id: str) -> None:
        """Tell the store now, if it has yet to hear that this run failed."""
        if (failure := self._unrecorded.get(run_id)) and self._release(*failure):
            self._unrecorded.pop(run_id, None)

    def _work(self) -> None:
        while not self._stopping.is_set():
            token, run = secrets.token_hex(16), None
            with suppress(InputError, ServiceError):
                run = self._claim(token)
            if run:
                self._see_through(Lease(run, token, self._lease_seconds, threading.Event()))
            elif self._news.wait(POLL_SECONDS):
                self._news.clear()

    def _claim(self, token: str) -> Run | None:
        # Otherwise one outage would fail every run in the queue, one after another.
        self._peers.check()
        # Otherwise a failed run, whose lease has expired meanwhile, would be taken up again.
        if self._unrecorded:
            return None
        try:
            return self._peers.store.claim(token, self._lease_seconds)
        except UnavailableError:
            self._unanswered.append(token)
            raise

    def _see_through(self, lease: Lease) -> None:
        run_id = lease.run.id
        self._held[lease.token] = lease
        if self._stopping.is_set():
            lease.given_up.set()
        log.info("run taken", run_id=run_id, task=lease.run.task.name, episodes=lease.run.episodes)
        try:
            run = play(self._peers, lease, self._patience)
            _ENDED.labels(RunState.FINISHED).inc()
            log.info("run finished", run_id=run_id, episodes=run.episodes, successes=run.successes)
        except CalledOffError:
            log.info("run let go", run_id=run_id)
            self._release(lease, "")
        except (InputError, ServiceError) as error:
            self._fail(lease, str(error))
        except Exception:
            log.exception("fault", run_id=run_id)
            self._fail(lease, "orchestrator service: a fault in the server; its log has the details")
        finally:
            del self._held[lease.token]

    def _fail(self, lease: Lease, error: str) -> None:
        _ENDED.labels(RunState.FAILED).inc()
        log.error("run failed", run_id=lease.run.id, cause=error)
        self._unrecorded[lease.run.id] = lease, error[:MAX_ERROR]
        while not self._release(lease, error):
            if self._stopping.wait(POLL_SECONDS):
                return
        self._unrecorded.pop(lease.run.id, None)

    def _release(self, lease: Lease, error: str) -> bool:
        with suppress(InputError, ServiceError):
            # Once the lease has expired, the run may have gone to one of those claims.
            for token in (lease.token, *self._unanswered):
                self._peers.store.release(lease.run.id, token, error)
            return True
        return False
