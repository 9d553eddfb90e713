"""Hands out shards and stores them in their order, so that the number of workers changes nothing.

While the agent is still learning, each shard begins with what the one before found. After that, all begin
with the same knowledge, and are played side by side.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future

from lcn_sen.errors import InputError, ServiceError
from lcn_sen.limits import MAX_EPISODES
from lcn_sen_cli.datasets.records import SHARD_EPISODES, Settings, Shard, Totals
from lcn_sen_cli.datasets.shards import Collector, Weights
from lcn_sen_cli.datasets.writer import Writer
from lcn_sen_cli.pools import Pool, inline_pool

MAX_FAILURES = 1000
"""A collection of successes gives up after so many failures in a row."""


def collect_shards(
    settings: Settings, weights: Weights, writer: Writer, pool: Pool[Shard], report: Callable[[Totals], None]
) -> None:
    """`pool` runs `play_shard`."""
    if writer.checkpoint.shards or settings.task.is_sequential:
        collector = Collector(settings, weights)
        for shard in writer.journaled():
            collector.repeat(shard)
        if settings.task.is_sequential:
            pool = inline_pool(lambda _, __, *arguments: collector.play(*arguments))
    running: deque[Future[Shard]] = deque()
    while (missing := settings.episodes - (point := writer.checkpoint).totals.episodes) > 0:
        played = point.shards * SHARD_EPISODES
        if played - point.totals.played >= MAX_FAILURES or played >= MAX_EPISODES:
            raise InputError(
                f"gave up after {played:,} episodes, of which the last {played - point.totals.played:,} all "
                f"failed; the dataset is unfinished, and holds {point.totals.episodes:,}"
            )
        # No more than would be needed if every episode were kept, so that none is played in vain.
        needed = min(-(-missing // SHARD_EPISODES), (MAX_EPISODES - played) // SHARD_EPISODES)
        while len(running) < min(needed, pool.size if point.is_settled else 1):
            running.append(pool.submit(settings, weights, point.shards + len(running), point.known, missing))
        shard = _result(running.popleft())
        writer.add(shard.model_copy(update={"recordings": shard.recordings[:missing]}))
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
