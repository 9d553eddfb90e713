"""Hands out jobs and stores their shards in order, so that the number of workers changes nothing.

While the agent is still learning, each group of episodes begins with what the one before found. After that,
all begin with the same knowledge, and are played side by side.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future

from lcn_sen.errors import InputError, ServiceError
from lcn_sen.limits import MAX_EPISODES
from lcn_sen_cli.datasets.records import Shard, Totals
from lcn_sen_cli.datasets.shards import Collector, Job, Weights
from lcn_sen_cli.datasets.writer import Writer
from lcn_sen_cli.pools import Pool, inline_pool

MAX_LEFT_OUT = 1000
"""A collection gives up once so many episodes in a row have had the wrong outcome."""


def collect_shards(
    weights: Weights, writer: Writer, pool: Pool[Shard], report: Callable[[Totals], None]
) -> None:
    """`pool` runs `play_shard`."""
    settings, size = writer.settings, writer.settings.group_episodes
    is_in_order = settings.task.is_sequential and not settings.history
    if writer.checkpoint.groups or is_in_order:
        collector = Collector(settings, weights)
        for shard in writer.journaled():
            collector.repeat(shard)
        if is_in_order:
            pool = inline_pool(lambda _, __, job: collector.play(job))
    running: deque[tuple[Job, Future[Shard]]] = deque()
    while (missing := settings.episodes - (point := writer.checkpoint).totals.episodes) > 0:
        played = point.groups * size
        if played - point.totals.played >= MAX_LEFT_OUT or played >= MAX_EPISODES:
            lack = (
                "gave too few successes or failures for that share"
                if settings.wanted_failures
                else "all failed"
            )
            raise InputError(
                f"gave up after {played:,} episodes, of which the last {played - point.totals.played:,} "
                f"{lack}; the dataset is unfinished, and holds {point.totals.episodes:,}"
            )
        while len(running) < (pool.size if point.is_settled or settings.history else 1):
            first = running[-1][0].groups.stop if running else point.groups
            # No more than would be needed if every episode were kept, so that none is played in vain.
            if (left := missing - (first - point.groups) * size) <= 0:
                break
            wanted = left if settings.wanted_failures is None else missing
            job = Job(writer.groups_from(first), point, wanted, writer.workers_folder)
            running.append((job, pool.submit(settings, weights, job)))
        job, future = running.popleft()
        if (shard := _result(future)).totals.episodes > missing:
            # The jobs before it have kept more than it could know.
            shard = _result(pool.submit(settings, weights, job._replace(wanted=missing)))
        writer.add(shard)
        report(writer.checkpoint.totals)
    writer.finish()


def _result(future: Future[Shard]) -> Shard:
    try:
        return future.result()
    except InputError as error:
        # Ray wraps the error, and puts a traceback in its message.
        raise InputError(str(getattr(error, "cause", error))) from None
    except BrokenExecutor:
        raise ServiceError("a worker died, perhaps for lack of memory; the same command goes on") from None
    except Exception as error:
        raise ServiceError(f"a worker failed: {error}") from None
