"""The client of the orchestrator."""

import secrets
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from lcn_sen.api.v1 import orchestrator_pb2 as pb
from lcn_sen.api.v1 import orchestrator_pb2_grpc
from lcn_sen.clients.agent import RemoteAgent, RemoteVectorAgent
from lcn_sen.clients.connection import Client
from lcn_sen.interface.rows import Status
from lcn_sen.levels.env_args import EnvArg
from lcn_sen.limits import MAX_EPISODES, MAX_SEED
from lcn_sen.records import Attempt, Run, TaskRef
from lcn_sen.roles import Grounding
from lcn_sen.rpc import addresses
from lcn_sen.rpc.wire.fields import check_range, write_text
from lcn_sen.rpc.wire.queries import write_run_query
from lcn_sen.rpc.wire.records import read_attempt, read_run, write_task_source
from lcn_sen.rpc.wire.reports import STATUSES
from lcn_sen.rpc.wire.subgoals import read_grounding, read_room
from lcn_sen.storage import Page, RunQuery
from lcn_sen.vocabulary import Contents


class Followed(NamedTuple):
    """The fields of `FollowInstructionResponse` in `orchestrator.proto`."""

    room: Contents
    grounding: Grounding
    attempts: tuple[Attempt, ...]
    actions: str
    status: Status
    reason: str


class OrchestratorClient(Client):
    """Wherever it takes a task, a string is a built-in name or a level's id."""

    service = addresses.ORCHESTRATOR
    # Longer than its own calls take to time out, so that the error names the service at fault.
    _default_timeout = 30

    @cached_property
    def _stub(self) -> orchestrator_pb2_grpc.OrchestratorServiceStub:
        return orchestrator_pb2_grpc.OrchestratorServiceStub(self._channel)

    def start(
        self,
        task: TaskRef | str,
        *,
        episodes: int,
        seed: int = 0,
        recipe: str = "default",
        fresh: bool = False,
        missions: bool | None = None,
        env_args: Mapping[str, EnvArg] | None = None,
    ) -> Run:
        """Queue a run, which goes on without this client. `missions` and `env_args` go with a level's id."""
        check_range("episodes", episodes, 1, MAX_EPISODES)
        check_range("seed", seed, 0, MAX_SEED)
        request = pb.StartRunRequest(
            task=write_task_source(task, missions, env_args),
            episodes=episodes,
            seed=seed,
            recipe=recipe,
            fresh=fresh,
            run_id=secrets.token_hex(6),
        )
        return read_run(self._call(self._stub.StartRun, request).run)

    def watch(self, run_id: str) -> Iterator[Run]:
        """Yield the run as it stands, and again as it changes, until it has ended."""
        for response in self._stream(self._stub.WatchRun, pb.WatchRunRequest(run_id=run_id)):
            yield read_run(response.run)

    def get_run(self, run_id: str) -> Run:
        return read_run(self._call(self._stub.GetRun, pb.GetRunRequest(run_id=run_id)).run)

    def runs(self, query: RunQuery) -> Page[Run]:
        response = self._call(self._stub.ListRuns, pb.ListRunsRequest(query=write_run_query(query)))
        return Page([read_run(run) for run in response.runs], response.next_page or None)

    def cancel(self, run_id: str) -> Run:
        return read_run(self._call(self._stub.CancelRun, pb.CancelRunRequest(run_id=run_id)).run)

    def resume(self, run_id: str) -> Run:
        return read_run(self._call(self._stub.ResumeRun, pb.ResumeRunRequest(run_id=run_id)).run)

    def play(self) -> RemoteAgent:
        """An agent for a level that the caller steps. It holds one of the server's streams until closed."""
        return RemoteAgent(self)

    def play_batch(self, num_envs: int) -> RemoteVectorAgent:
        """As `play`, for the levels of a vector environment."""
        return RemoteVectorAgent(self, num_envs)

    def follow(
        self,
        instruction: str,
        task: TaskRef | str,
        *,
        seed: int = 0,
        episode: int = 1,
        recipe: str = "default",
    ) -> Followed:
        """Carry out one instruction from the start of an episode. Nothing is stored."""
        check_range("seed", seed, 0, MAX_SEED)
        check_range("episode", episode, 0, MAX_EPISODES)
        request = pb.FollowInstructionRequest(
            instruction=write_text(instruction),
            task=write_task_source(task),
            seed=seed,
            episode=episode,
            recipe=recipe,
        )
        response = self._call(self._stub.FollowInstruction, request)
        return Followed(
            room=read_room(response.room),
            grounding=read_grounding(response.grounding),
            attempts=tuple(map(read_attempt, response.attempts)),
            actions=response.actions,
            status=STATUSES.read(response.status, "status"),
            reason=response.reason,
        )
