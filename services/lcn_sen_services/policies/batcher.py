"""Merges concurrent requests into one pass through a network."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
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
    group: tuple[Hashable, bool]
    job: Job
    rows: int
    answer: asyncio.Future[Answer]


class Batcher(Generic[Job, Answer]):
    """Passes the waiting jobs of each group to `run` together, one pass at a time.

    It waits `delay` seconds for more jobs, but only if the last pass had several: a lone client never
    waits. The server's limit on calls bounds the queue.
    """

    def __init__(self, service: str, run: Callable[[list[Job]], list[Answer]], delay: float) -> None:
        self._run, self._delay = run, delay
        self._rows, self._merged = _ROWS.labels(service), _MERGED.labels(service)
        self._queue: deque[_Waiting[Job, Answer]] = deque()
        self._working: asyncio.Task[None] | None = None
        self._last_caller: asyncio.Task[object] | None = None
        self._had_several = False
        _WAITING.labels(service).set_function(self._queue.__len__)

    async def submit(self, group: Hashable, job: Job, rows: int, *, is_quick: bool = False) -> Answer:
        """A quick job runs in the event loop, since handing it to a thread would take longer."""
        loop, is_idle = asyncio.get_running_loop(), self._working is None or self._working.done()
        before, self._last_caller = self._last_caller, asyncio.current_task()
        # A stream that has the server to itself skips the queue.
        if is_quick and is_idle and before is self._last_caller:
            loop.call_soon(self._record, rows, 1)
            return self._run([job])[0]
        answer: asyncio.Future[Answer] = loop.create_future()
        self._queue.append(_Waiting((group, is_quick), job, rows, answer))
        if is_idle:
            self._working = asyncio.create_task(self._work())
        return await answer

    async def _work(self) -> None:
        while self._queue:
            if self._had_several and sum(waiting.rows for waiting in self._queue) < MAX_BATCH:
                await asyncio.sleep(self._delay)
            groups, rows, count = defaultdict(list), 0, 0
            while self._queue and rows < MAX_BATCH:
                if not (waiting := self._queue.popleft()).answer.done():
                    groups[waiting.group].append(waiting)
                    rows, count = rows + waiting.rows, count + 1
            self._had_several = count > 1
            for group in groups.values():
                await self._answer(group)
            if self._queue:
                await asyncio.sleep(0)

    async def _answer(self, group: list[_Waiting[Job, Answer]]) -> None:
        jobs, (_, is_quick) = [waiting.job for waiting in group], group[0].group
        try:
            answers = self._run(jobs) if is_quick else await asyncio.to_thread(self._run, jobs)
        except Exception as error:
            if len(group) > 1:
                # One request's fault must not reach the others.
                await self._answer(group[: len(group) // 2])
                await self._answer(group[len(group) // 2 :])
            elif not group[0].answer.done():
                group[0].answer.set_exception(error)
            return
        for waiting, answer in zip(group, answers, strict=True):
            if not waiting.answer.done():
                waiting.answer.set_result(answer)
        self._record(sum(waiting.rows for waiting in group), len(group))

    def _record(self, rows: int, requests: int) -> None:
        self._rows.observe(rows)
        self._merged.observe(requests)
