"""Takes an import through the phases of `staging`, holding one part of it in memory at a time."""

import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from lcn_sen.errors import ExhaustedError, InputError, ServiceError
from lcn_sen.records import Record
from lcn_sen.storage import Tally
from lcn_sen_memory import change_feed, staging
from lcn_sen_memory.backend import Backend, write_in_steps
from lcn_sen_memory.restoring import parts_of

MOST_FULL = 0.9
"""The share of the database that an import may fill. The rest is for the runs that go on meanwhile."""
RENEW_SECONDS = 3


def restore(backend: Backend, records: Iterable[Record]) -> Tally:
    with _leased(backend) as token:
        total, outdated = Tally(), []
        for part in parts_of(records):
            tally, planned = backend.write(partial(staging.stage, token, part.plan))
            if planned and backend.capacity().share > MOST_FULL:
                raise ExhaustedError(
                    f"the import does not fit: it would take the store past {MOST_FULL:.0%} of its limit, "
                    "so nothing was imported; delete trajectories, or give it more memory or disk"
                )
            total = Tally(total.runs + tally.runs, total.trajectories + tally.trajectories)
            outdated += [
                (set_name, entry) for set_name, entries in planned.removed.items() for entry in entries
            ]
        backend.write(partial(staging.publish, token, outdated))
        return total


@contextmanager
def _leased(backend: Backend) -> Iterator[str]:
    """Hold the import lease, and yield its token. A thread renews it, since the records may be slow."""
    token, has_ended = uuid.uuid4().hex, threading.Event()

    def keep_renewing() -> None:
        while not has_ended.wait(RENEW_SECONDS):
            with suppress(InputError, ServiceError):
                backend.write(partial(staging.renew, token))

    backend.write(partial(staging.begin, token))
    renewing = threading.Thread(target=keep_renewing, daemon=True)
    renewing.start()
    try:
        yield token
    finally:
        try:
            # The outcome is decided, so if this clean-up fails, any later caller can finish it.
            with suppress(InputError, ServiceError):
                write_in_steps(backend, change_feed.announcing(partial(staging.settle, token)))
        finally:
            has_ended.set()
            renewing.join()
