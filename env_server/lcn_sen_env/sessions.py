"""The environment server's open batches of episodes: bounded, expiring, and safe to retry."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from lcn_sen.errors import ConflictError, ExhaustedError, NotFoundError
from lcn_sen.roles import Observation
from lcn_sen.tiles import Bytes
from lcn_sen_env.environment import LocalEpisodes

MAX_CELLS = 512 * 2**20
"""In all sessions together. A cell takes one byte."""


class Session:
    def __init__(self, episodes: LocalEpisodes, view_format: int, terms: object) -> None:
        self.view_format, self.terms = view_format, terms
        self.cells = episodes.levels.grids.cells.size
        self.used = time.monotonic()
        self._episodes = episodes
        self._lock = threading.Lock()
        self._sequence = 0
        self._latest: object = None

    def first_observation(self) -> Observation:
        with self._lock:
            if self._sequence:
                raise ConflictError("session_id: that session has been stepped already")
            return self._episodes.observe()

    def step(self, sequence: int, actions: Sequence[int], restarts: Mapping[int, int]) -> Observation:
        with self._lock:
            if (sequence, actions, restarts) == self._latest:
                return self._episodes.observe()
            if sequence != self._sequence + 1:
                raise ConflictError(f"sequence: the session's next step is number {self._sequence + 1}")
            seen = self._episodes.step(np.array(actions, np.int64), restarts)
            self._sequence, self._latest = sequence, (sequence, actions, restarts)
            return seen

    def render(self, row: int, tile_size: int) -> Bytes:
        with self._lock:
            return self._episodes.render(row, tile_size)


class Sessions:
    def __init__(self, limit: int, idle_seconds: float) -> None:
        self._limit, self.idle_seconds = limit, idle_seconds
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._sessions)

    def open(self, session_id: str, terms: object, make: Callable[[], Session]) -> Session:
        """Make a session, or find the one that an earlier try made on equal `terms`."""
        self.expire()
        with self._lock:
            if session := self._sessions.get(session_id):
                if session.terms != terms:
                    raise ConflictError("session_id: that session was opened with other fields")
                return session
            if len(self._sessions) >= self._limit:
                raise ExhaustedError(f"{self._limit:,} sessions are open already; close one, or wait")
            session = make()
            if session.cells + sum(each.cells for each in self._sessions.values()) > MAX_CELLS:
                raise ExhaustedError("rows: the open sessions' grids are too large to add these; close one")
            self._sessions[session_id] = session
            return session

    def use(self, session_id: str) -> Session:
        session = self._sessions.get(session_id)
        if session is None:
            raise NotFoundError(
                "session_id: there is no such session; it was closed, expired or never opened"
            )
        session.used = time.monotonic()
        return session

    def close(self, session_id: str) -> None:
        with self._lock:
            self._sessions.pop(session_id, None)

    def expire(self) -> None:
        oldest = time.monotonic() - self.idle_seconds
        with self._lock:
            self._sessions = {name: each for name, each in self._sessions.items() if each.used >= oldest}
