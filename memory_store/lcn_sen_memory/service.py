"""The store service. `store.proto` is its contract."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from prometheus_client import Gauge

from lcn_sen.api.v1 import store_pb2 as pb
from lcn_sen.errors import ExhaustedError, InputError, NotFoundError, checking
from lcn_sen.limits import MAX_BATCH, MAX_PAGE
from lcn_sen.records import Record
from lcn_sen.rpc.serving import Servicer
from lcn_sen.rpc.serving.telemetry import log
from lcn_sen.rpc.wire.fields import read_each
from lcn_sen.rpc.wire.queries import read_age_query, read_query, read_run_query, write_capacity
from lcn_sen.rpc.wire.records import (
    read_record,
    read_run,
    read_trajectory,
    write_record,
    write_run,
    write_summary,
    write_trajectory,
)
from lcn_sen.storage import Fullness
from lcn_sen_memory import open_backend
from lcn_sen_memory.redis_backend import RedisBackend
from lcn_sen_memory.retention import Retention
from lcn_sen_memory.store import LocalStore

Found = TypeVar("Found")

_ACTIVE = Gauge("lcn_sen_active_runs", "Runs that are waiting or under way.")
_STORED = Gauge("lcn_sen_stored_trajectories", "Trajectories in the store.", ["outcome"])
_USED = Gauge("lcn_sen_store_used_bytes", "What the database holds.")
_LIMIT = Gauge("lcn_sen_store_limit_bytes", "What the database could grow to; 0 if it does not tell.")
_FULLNESS = Gauge("lcn_sen_store_fullness", "1 for the state that the store is in.", ["state"])


class StoreServicer(Servicer):
    def __init__(self, url: str | None, keep_failed: int, keep_days: float | None = None) -> None:
        self._store = LocalStore(open_backend(url), keep_failed)
        self._retention = Retention(self._store, keep_days) if keep_days else None
        self._fullness = Fullness.OK
        if isinstance(self._store.backend, RedisBackend) and (found := self._store.backend.weaknesses()):
            log.warning("Redis may lose acknowledged writes", causes=found)

    def tend(self) -> None:
        active_runs, solved, failed = self._store.totals()
        _ACTIVE.set(active_runs)
        _STORED.labels("solved").set(solved)
        _STORED.labels("failed").set(failed)
        self._report_capacity()
        # A database that cannot be written can still be read.
        with suppress(InputError, ExhaustedError):
            self._store.tidy(seconds=1)
            if self._retention:
                self._retention.advance(seconds=1)

    def _report_capacity(self) -> None:
        used, limit, fullness = self._store.capacity()
        _USED.set(used)
        _LIMIT.set(limit)
        for state in Fullness:
            _FULLNESS.labels(state).set(state is fullness)
        if fullness not in (self._fullness, Fullness.OK):
            log.warning(f"the store is {fullness}", used_bytes=used, limit_bytes=limit)
        self._fullness = fullness

    def stop(self) -> None:
        self._store.close()

    def commit(self, request: pb.CommitRequest) -> pb.CommitResponse:
        trajectories = read_each("trajectories", request.trajectories, read_trajectory, MAX_BATCH)
        self._store.commit(read_run(request.run), trajectories, request.lease)
        return pb.CommitResponse()

    def get_run(self, request: pb.StoreServiceGetRunRequest) -> pb.StoreServiceGetRunResponse:
        run = _found(self._store.get_run(request.run_id), "run_id: there is no run", request.run_id)
        return pb.StoreServiceGetRunResponse(run=write_run(run))

    def get_latest_run(self, request: pb.GetLatestRunRequest) -> pb.GetLatestRunResponse:
        run = _found(self._store.latest_run(request.key), "key: no run has the key", request.key)
        return pb.GetLatestRunResponse(run=write_run(run))

    def list_runs(self, request: pb.StoreServiceListRunsRequest) -> pb.StoreServiceListRunsResponse:
        page = self._store.runs(read_run_query(request.query))
        return pb.StoreServiceListRunsResponse(
            runs=map(write_run, page.items), next_page=page.next_page or ""
        )

    def get_trajectory(self, request: pb.GetTrajectoryRequest) -> pb.GetTrajectoryResponse:
        found = _found(self._store.get_trajectory(request.id), "id: there is no trajectory", request.id)
        return pb.GetTrajectoryResponse(trajectory=write_trajectory(found))

    def get_best_trajectory(self, request: pb.GetBestTrajectoryRequest) -> pb.GetBestTrajectoryResponse:
        field = request.WhichOneof("task")
        if field is None:
            raise InputError("task: one of key and name is required")
        best = self._store.best(request.key) if field == "key" else self._store.best_of_task(request.name)
        found = _found(best, f"{field}: no success is stored for", getattr(request, field))
        return pb.GetBestTrajectoryResponse(trajectory=write_trajectory(found))

    def list_trajectories(self, request: pb.ListTrajectoriesRequest) -> pb.ListTrajectoriesResponse:
        page = self._store.trajectories(read_query(request))
        listed = map(write_trajectory, page.items)
        return pb.ListTrajectoriesResponse(trajectories=listed, next_page=page.next_page or "")

    def count_trajectories(self, request: pb.CountTrajectoriesRequest) -> pb.CountTrajectoriesResponse:
        return pb.CountTrajectoriesResponse(**self._store.count(read_query(request.query))._asdict())

    def list_episodes(self, request: pb.ListEpisodesRequest) -> pb.ListEpisodesResponse:
        summaries = self._store.episodes(request.run_id, request.after, request.limit or MAX_PAGE)
        return pb.ListEpisodesResponse(episodes=map(write_summary, summaries))

    def get_statistics(self, request: pb.GetStatisticsRequest) -> pb.GetStatisticsResponse:
        tasks, active_runs, cursor = self._store.statistics()
        listed = (pb.GetStatisticsResponse.TaskStatistics(**task._asdict()) for task in tasks)
        return pb.GetStatisticsResponse(tasks=listed, active_runs=active_runs, cursor=cursor)

    def get_capacity(self, request: pb.GetCapacityRequest) -> pb.GetCapacityResponse:
        return write_capacity(self._store.capacity())

    def delete_old(self, request: pb.DeleteOldRequest) -> pb.DeleteOldResponse:
        return pb.DeleteOldResponse(**self._store.delete_old(read_age_query(request))._asdict())

    def delete(self, request: pb.DeleteRequest) -> pb.DeleteResponse:
        tally = self._store.delete(ids=request.ids, run_id=request.run_id or None, task=request.task or None)
        return pb.DeleteResponse(**tally._asdict())

    def watch(self, request: pb.WatchRequest) -> Iterator[list[pb.WatchResponse]]:
        cursor = request.after if request.HasField("after") else self._store.cursor()
        opening = [pb.WatchResponse(cursor=cursor)]
        while True:
            entries, cursor = self._store.changes_since(cursor)
            yield opening + [
                pb.WatchResponse(cursor=at, record=write_record(record)) for at, record in entries
            ]
            opening = []

    def import_(self, requests: Iterator[pb.ImportRequest]) -> pb.ImportResponse:
        return pb.ImportResponse(**self._store.restore(_records(requests))._asdict())

    def enqueue_run(self, request: pb.EnqueueRunRequest) -> pb.EnqueueRunResponse:
        return pb.EnqueueRunResponse(run=write_run(self._store.enqueue(read_run(request.run))))

    def claim_run(self, request: pb.ClaimRunRequest) -> pb.ClaimRunResponse:
        run = self._store.claim(request.lease, request.seconds)
        return pb.ClaimRunResponse(run=write_run(run) if run else None)

    def renew_lease(self, request: pb.RenewLeaseRequest) -> pb.RenewLeaseResponse:
        self._store.renew(request.run_id, request.lease, request.seconds)
        return pb.RenewLeaseResponse()

    def release_run(self, request: pb.ReleaseRunRequest) -> pb.ReleaseRunResponse:
        self._store.release(request.run_id, request.lease, request.error)
        return pb.ReleaseRunResponse()

    def cancel_run(self, request: pb.StoreServiceCancelRunRequest) -> pb.StoreServiceCancelRunResponse:
        return pb.StoreServiceCancelRunResponse(run=write_run(self._store.cancel(request.run_id)))

    def resume_run(self, request: pb.StoreServiceResumeRunRequest) -> pb.StoreServiceResumeRunResponse:
        return pb.StoreServiceResumeRunResponse(run=write_run(self._store.resume(request.run_id)))


def _found(record: Found | None, absence: str, name: str) -> Found:
    if record is None:
        raise NotFoundError(f"{absence} {name[:100]!r}")
    return record


def _records(requests: Iterator[pb.ImportRequest]) -> Iterator[Record]:
    number = 0
    for request in requests:
        for message in request.records:
            number += 1
            with checking(f"record {number}: "):
                record = read_record(message)
            yield record
        if request.last:
            return
    raise InputError("last: the stream ended before a message with `last` set, so nothing was imported")
