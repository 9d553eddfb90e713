"""The environment server's open batches of episodes: bounded, expiring, and safe to retry."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from lcn_sen.api.v1.common_pb2 import VIEW_FORMAT_PIXELS
from lcn_sen.errors import ConflictError, ExhaustedError, NotFoundError
from lcn_sen.observation.tiles import Bytes
from lcn_sen.roles import Observation
from lcn_sen_env.environment import HostedEpisodes
from lcn_sen_env.levels.registry import Level
from lcn_sen_env.server.catalog import Offer
from lcn_sen_env.simulator.grid import MARGIN
from lcn_sen_env.tasks.task_file import Task

MAX_BYTES = 512 * 2**20
"""The memory for the grids of all sessions together."""
LARGE_BATCH = 32
MAX_LARGE_BATCHES = 3
"""Generating a large batch of levels takes seconds. Only so many threads may, so that others stay free."""

_WAIT_SECONDS = 1
# minigrid keeps an object for each wall cell.
_LEVEL_BYTES, _LEVEL_BYTES_PER_CELL = 16_000, 200
_large_batches = threading.BoundedSemaphore(MAX_LARGE_BATCHES)


class Terms(NamedTuple):
    offer: Offer
    seed: int
    episodes: range
    view_format: int

    def size(self) -> int:
        """Estimate the session's memory in bytes."""
        width, height = self.offer.measures.width, self.offer.measures.height
        if isinstance(self.offer.task, Level):
            return len(self.episodes) * (_LEVEL_BYTES + _LEVEL_BYTES_PER_CELL * width * height)
        return len(self.episodes) * (width + 2 * MARGIN) * (height + 2 * MARGIN)


class Session:
    def __init__(self, terms: Terms) -> None:
        self.terms, self.size = terms, terms.size()
        self.used = time.monotonic()
        self._episodes: HostedEpisodes | None = None
        self._lock = threading.Lock()
        self._sequence, self._is_closed = 0, False
        self._latest: object = None

    def first_observation(self) -> Observation:
        with self._turn():
            if self._sequence:
                raise ConflictError("session_id: that session has been stepped already")
            return self._opened().observe()

    def step(self, sequence: int, actions: Sequence[int], restarts: Mapping[int, int]) -> Observation:
        with self._turn():
            if (sequence, actions, restarts) == self._latest:
                return self._opened().observe()
            if sequence != self._sequence + 1:
                raise ConflictError(f"sequence: the session's next step is number {self._sequence + 1}")
            episodes = self._opened()
            with self._generating(len(restarts)):
                if restarts and not actions:
                    episodes.restart(restarts)
                    seen = episodes.observe()
                else:
                    seen = episodes.step(np.array(actions, np.int64), restarts)
            self._sequence, self._latest = sequence, (sequence, actions, restarts)
            return seen

    def render(self, row: int, tile_size: int) -> Bytes:
        with self._turn():
            return self._opened().render(row, tile_size)

    def close(self) -> None:
        self._is_closed = True
        if self._episodes:
            self._episodes.close()

    @property
    def is_busy(self) -> bool:
        return self._lock.locked()

    @property
    def is_open(self) -> bool:
        return self._episodes is not None

    @property
    def steps_quickly(self) -> bool:
        is_simulated = (
            isinstance(self.terms.offer.task, Task) and self.terms.view_format != VIEW_FORMAT_PIXELS
        )
        return is_simulated and self.is_open and not self.is_busy

    def _opened(self) -> HostedEpisodes:
        if self._episodes is None:
            offer, seed, episodes, _ = self.terms
            with self._generating(len(episodes)):
                self._episodes = offer.open(seed, episodes)
            if self._is_closed:
                self._episodes.close()
        return self._episodes

    @contextmanager
    def _turn(self) -> Iterator[None]:
        # Retries that queued up behind a slow call would take all the threads.
        if not self._lock.acquire(timeout=_WAIT_SECONDS):
            raise ExhaustedError("session_id: that session is busy with an earlier call; try again")
        try:
            yield
        finally:
            self.used = time.monotonic()
            self._lock.release()

    @contextmanager
    def _generating(self, count: int) -> Iterator[None]:
        offer = self.terms.offer
        is_large = count > LARGE_BATCH and isinstance(offer.task, Level) and not offer.sandbox
        if is_large and not _large_batches.acquire(blocking=False):
            raise ExhaustedError(f"{MAX_LARGE_BATCHES} large batches of levels are being made; try again")
        try:
            yield
        finally:
            if is_large:
                _large_batches.release()


class Sessions:
    def __init__(self, limit: int, idle_seconds: float) -> None:
        self._limit, self.idle_seconds = limit, idle_seconds
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._sessions)

    def open(self, session_id: str, terms: Terms) -> Observation:
        """Make a session, or find the one that an earlier try made on equal terms."""
        session = self._reserve(session_id, Session(terms))
        try:
            return session.first_observation()
        finally:
            if not (session.is_open or session.is_busy):
                self.close(session_id)

    def use(self, session_id: str) -> Session:
        session = self._sessions.get(session_id)
        if session is None:
            raise NotFoundError(
                "session_id: there is no such session; it was closed, expired or never opened on this replica"
            )
        session.used = time.monotonic()
        return session

    def close(self, session_id: str) -> None:
        with self._lock:
            session = self._sessions.pop(session_id, None)
        if session:
            session.close()

    def _reserve(self, session_id: str, new: Session) -> Session:
        """Add the session, or return the equal one with its id. Levels are made outside the lock."""
        self.expire()
        with self._lock:
            if session := self._sessions.get(session_id):
                if session.terms != new.terms:
                    raise ConflictError("session_id: that session was opened with other fields")
                return session
            if len(self._sessions) >= self._limit:
                raise ExhaustedError(f"{self._limit:,} sessions are open already; close one, or wait")
            if new.size + sum(session.size for session in self._sessions.values()) > MAX_BYTES:
                raise ExhaustedError("rows: the open sessions' grids are too large to add these; close one")
            self._sessions[session_id] = new
            return new

    def expire(self) -> None:
        oldest = time.monotonic() - self.idle_seconds
        for session_id, session in list(self._sessions.items()):
            if session.used < oldest and not session.is_busy:
                self.close(session_id)
