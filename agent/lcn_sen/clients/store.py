"""The client of the memory store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from lcn_sen.api.v1 import store_pb2 as pb
from lcn_sen.api.v1 import store_pb2_grpc
from lcn_sen.clients.connection import Client
from lcn_sen.errors import InputError, NotFoundError
from lcn_sen.limits import MAX_IMPORT, MAX_PAGE
from lcn_sen.records import Record, Run, Summary, Trajectory
from lcn_sen.rpc import addresses
from lcn_sen.rpc.wire.queries import read_capacity, write_age_query, write_query, write_run_query
from lcn_sen.rpc.wire.records import (
    read_record,
    read_run,
    read_summary,
    read_trajectory,
    write_record,
    write_run,
    write_trajectory,
)
from lcn_sen.storage import (
    AgeQuery,
    Capacity,
    Entry,
    Matches,
    Page,
    Query,
    RunQuery,
    Statistics,
    Tally,
    TaskStatistics,
)

BULK_SECONDS = 1800
"""The deadline of an import or a deletion. Neither is tried again."""
_CHUNK_BYTES = 2**20


class StoreClient(Client):
    """Implements `lcn_sen.storage.ManagedStore`."""

    service = addresses.STORE

    @cached_property
    def _stub(self) -> store_pb2_grpc.StoreServiceStub:
        return store_pb2_grpc.StoreServiceStub(self._channel)

    def commit(self, run: Run, trajectories: Sequence[Trajectory], lease: str = "") -> None:
        episodes = map(write_trajectory, trajectories)
        self._call(
            self._stub.Commit, pb.CommitRequest(run=write_run(run), trajectories=episodes, lease=lease)
        )

    def get_run(self, run_id: str) -> Run | None:
        with suppress(NotFoundError):
            return read_run(self._call(self._stub.GetRun, pb.StoreServiceGetRunRequest(run_id=run_id)).run)
        return None

    def latest_run(self, key: str) -> Run | None:
        with suppress(NotFoundError):
            return read_run(self._call(self._stub.GetLatestRun, pb.GetLatestRunRequest(key=key)).run)
        return None

    def get_trajectory(self, trajectory_id: str) -> Trajectory | None:
        with suppress(NotFoundError):
            request = pb.GetTrajectoryRequest(id=trajectory_id)
            return read_trajectory(self._call(self._stub.GetTrajectory, request).trajectory)
        return None

    def best(self, key: str) -> Trajectory | None:
        return self._best(pb.GetBestTrajectoryRequest(key=key))

    def best_of_task(self, task: str) -> Trajectory | None:
        return self._best(pb.GetBestTrajectoryRequest(name=task))

    def trajectories(self, query: Query) -> Page[Trajectory]:
        response = self._call(self._stub.ListTrajectories, write_query(query))
        return Page(
            [read_trajectory(trajectory) for trajectory in response.trajectories], response.next_page or None
        )

    def count(self, query: Query) -> Matches:
        request = pb.CountTrajectoriesRequest(query=write_query(query))
        response = self._call(self._stub.CountTrajectories, request)
        return Matches(response.at_least, response.is_exact)

    def runs(self, query: RunQuery) -> Page[Run]:
        response = self._call(
            self._stub.ListRuns, pb.StoreServiceListRunsRequest(query=write_run_query(query))
        )
        return Page([read_run(run) for run in response.runs], response.next_page or None)

    def episodes(self, run_id: str, after: int = 0, limit: int = MAX_PAGE) -> list[Summary]:
        request = pb.ListEpisodesRequest(run_id=run_id, after=after, limit=limit)
        return [read_summary(summary) for summary in self._call(self._stub.ListEpisodes, request).episodes]

    def statistics(self) -> Statistics:
        response = self._call(self._stub.GetStatistics, pb.GetStatisticsRequest())
        tasks = [TaskStatistics(task.task, task.runs, task.solved, task.failed) for task in response.tasks]
        return Statistics(tasks, response.active_runs, response.cursor)

    def capacity(self) -> Capacity:
        return read_capacity(self._call(self._stub.GetCapacity, pb.GetCapacityRequest()))

    def watch(self, after: int | None = None) -> Iterator[Entry]:
        request = pb.WatchRequest(after=self.statistics().cursor if after is None else after)

        def entries() -> Iterator[Entry]:
            for response in self._stream(self._stub.Watch, request):
                request.after = response.cursor
                if response.HasField("record"):
                    yield Entry(response.cursor, read_record(response.record))

        return entries()

    def delete(self, *, ids: Sequence[str] = (), run_id: str | None = None, task: str | None = None) -> Tally:
        request = pb.DeleteRequest(ids=ids, run_id=run_id or "", task=task or "")
        response = self._call_once(self._stub.Delete, request, BULK_SECONDS)
        return Tally(response.runs, response.trajectories)

    def delete_old(self, query: AgeQuery) -> Tally:
        response = self._call_once(self._stub.DeleteOld, write_age_query(query), BULK_SECONDS)
        return Tally(response.runs, response.trajectories)

    def restore(self, records: Iterable[Record]) -> Tally:
        # Read in full first: gRPC would swallow an error that `records` raises while it is being sent.
        chunks, size = [pb.ImportRequest()], 0
        for number, message in enumerate(map(write_record, records), start=1):
            if number > MAX_IMPORT:
                raise InputError(f"record {number}: an import holds at most {MAX_IMPORT:,} records; split it")
            if size > _CHUNK_BYTES:
                chunks.append(pb.ImportRequest())
                size = 0
            chunks[-1].records.append(message)
            size += message.ByteSize()
        chunks[-1].last = True
        response = self._call_once(self._stub.Import, iter(chunks), BULK_SECONDS)
        return Tally(response.runs, response.trajectories)

    def enqueue(self, run: Run) -> Run:
        return read_run(self._call(self._stub.EnqueueRun, pb.EnqueueRunRequest(run=write_run(run))).run)

    def claim(self, lease: str, seconds: float) -> Run | None:
        response = self._call(self._stub.ClaimRun, pb.ClaimRunRequest(lease=lease, seconds=seconds))
        return read_run(response.run) if response.HasField("run") else None

    def renew(self, run_id: str, lease: str, seconds: float) -> None:
        self._call(self._stub.RenewLease, pb.RenewLeaseRequest(run_id=run_id, lease=lease, seconds=seconds))

    def release(self, run_id: str, lease: str, error: str = "") -> None:
        self._call(self._stub.ReleaseRun, pb.ReleaseRunRequest(run_id=run_id, lease=lease, error=error))

    def cancel(self, run_id: str) -> Run:
        return read_run(self._call(self._stub.CancelRun, pb.StoreServiceCancelRunRequest(run_id=run_id)).run)

    def resume(self, run_id: str) -> Run:
        return read_run(self._call(self._stub.ResumeRun, pb.StoreServiceResumeRunRequest(run_id=run_id)).run)

    def _best(self, request: pb.GetBestTrajectoryRequest) -> Trajectory | None:
        with suppress(NotFoundError):
            return read_trajectory(self._call(self._stub.GetBestTrajectory, request).trajectory)
        return None
