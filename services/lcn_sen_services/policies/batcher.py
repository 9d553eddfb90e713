"""Merges concurrent requests into one pass through a network."""

import asyncio
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from prometheus_client import Gauge, Histogram

from lcn_sen.limits import MAX_BATCH

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_SIZES = tuple(2**power for power in range(12))
_ROWS = Histogram("lcn_sen_batch_rows", "Rows in one pass through the network.", ["service"], buckets=_SIZES)
_MERGED = Histogram("lcn_sen_batch_requests", "Requests merged into one pass.", ["service"], buckets=_SIZES)
_WAITING = Gauge("lcn_sen_queued_requests", "Requests that wait for the network.", ["service"])


class _Waiting(NamedTuple, Generic[Job, Answer]):
    group: Hashable
    job: Job
    rows: int
    answer: Future[Answer]


class Batcher(Generic[Job, Answer]):
    """One thread passes the waiting jobs of each group to `run` together.

    It waits up to `delay` seconds for more jobs, but only if the last pass had several: a lone client
    never waits. The server's limit on calls bounds the queue.
    """

    def __init__(self, service: str, run: Callable[[list[Job]], list[Answer]], delay: float) -> None:
        self._service, self._run, self._delay = service, run, delay
        self._queue: queue.SimpleQueue[_Waiting[Job, Answer] | None] = queue.SimpleQueue()
        _WAITING.labels(service).set_function(self._queue.qsize)
        self._thread = threading.Thread(target=self._work, name="batcher", daemon=True)
        self._thread.start()

    async def submit(self, group: Hashable, job: Job, rows: int) -> Answer:
        answer: Future[Answer] = Future()
        self._queue.put(_Waiting(group, job, rows, answer))
        return await asyncio.wrap_future(answer)

    def stop(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _work(self) -> None:
        gathered: list[_Waiting[Job, Answer]] = []
        while first := self._queue.get():
            gathered = self._gather(first, self._delay if len(gathered) > 1 else 0)
            groups = defaultdict(list)
            for waiting in gathered:
                if waiting.answer.set_running_or_notify_cancel():
                    groups[waiting.group].append(waiting)
            for group in groups.values():
                self._answer(group)

    def _gather(self, first: _Waiting[Job, Answer], delay: float) -> list[_Waiting[Job, Answer]]:
        gathered, rows, deadline = [first], first.rows, time.monotonic() + delay
        with suppress(queue.Empty):
            while rows < MAX_BATCH:
                waiting = self._queue.get(timeout=max(0, deadline - time.monotonic()))
                if waiting is None:
                    self._queue.put(None)
                    break
                gathered.append(waiting)
                rows += waiting.rows
        return gathered

    def _answer(self, group: list[_Waiting[Job, Answer]]) -> None:
        try:
            answers = self._run([waiting.job for waiting in group])
        except Exception as error:
            if len(group) == 1:
                group[0].answer.set_exception(error)
            else:
                # One request's fault must not reach the others.
                for waiting in group:
                    self._answer([waiting])
            return
        _ROWS.labels(self._service).observe(sum(waiting.rows for waiting in group))
        _MERGED.labels(self._service).observe(len(group))
        for waiting, answer in zip(group, answers, strict=True):
            waiting.answer.set_result(answer)
