"""The orchestrator service. `orchestrator.proto` is its contract."""

from collections.abc import Callable, Iterator
from contextlib import closing

from pydantic import TypeAdapter

from lcn_sen.api.v1 import common_pb2
from lcn_sen.api.v1 import orchestrator_pb2 as pb
from lcn_sen.errors import ConflictError, InputError, NotFoundError, checking
from lcn_sen.interface.base_agent import BaseAgent
from lcn_sen.interface.local_rows import LocalRows
from lcn_sen.interface.rows import Status
from lcn_sen.limits import MAX_CHARACTERS, MAX_EPISODES
from lcn_sen.records import Attempt, Identifier, Outcome, Run
from lcn_sen.roles import Grounding
from lcn_sen.rpc.serving import Servicer
from lcn_sen.rpc.wire.fields import check_length, write_text
from lcn_sen.rpc.wire.queries import read_run_query
from lcn_sen.rpc.wire.records import write_attempt, write_run
from lcn_sen.rpc.wire.reports import STATUSES
from lcn_sen.rpc.wire.subgoals import write_grounding, write_room
from lcn_sen.runs import Loop
from lcn_sen.runs.loop import check_recipe
from lcn_sen.vocabulary import EVERYTHING, contents_from_counts
from lcn_sen_services.orchestrator.peers import Peers
from lcn_sen_services.orchestrator.play_stream import BatchedStreams, PlayStream
from lcn_sen_services.orchestrator.workers import Workers
from lcn_sen_services.turns import InstructedEpisode

DEFAULT_EPISODES = 1000
_IDENTIFIER: TypeAdapter[str] = TypeAdapter(Identifier)


class OrchestratorServicer(Servicer):
    def __init__(
        self, peers: Peers, workers: int, lease_seconds: float, patience: float, first_task: str | None
    ) -> None:
        self._peers, self._first_task = peers, first_task
        self._batched_streams = BatchedStreams(peers)
        self._workers = Workers(peers, workers, lease_seconds, patience)

    def tend(self) -> None:
        self._peers.check()
        if self._first_task:
            task = common_pb2.TaskSource(name=self._first_task)
            if not self._peers.store.statistics().tasks:
                with checking("--first-task: "):
                    self.start_run(pb.StartRunRequest(task=task))
            self._first_task = None

    def stop(self) -> None:
        self._workers.stop()

    def start_run(self, request: pb.StartRunRequest) -> pb.StartRunResponse:
        run = Loop(*self._peers).start(
            self._peers.environment.task(request.task).task,
            episodes=request.episodes or DEFAULT_EPISODES,
            seed=request.seed,
            recipe=request.recipe or "default",
            fresh=request.fresh,
        )
        with checking("run_id: "):
            run = run.model_copy(update={"id": _IDENTIFIER.validate_python(request.run_id or run.id)})
        try:
            queued = self._peers.store.enqueue(run)
        except ConflictError:
            raise ConflictError(f"run_id: {run.id!r} is taken by another run") from None
        self._workers.wake()
        return pb.StartRunResponse(run=write_run(queued))

    def watch_run(self, request: pb.WatchRunRequest) -> Iterator[list[pb.WatchRunResponse]]:
        before = None
        while not (before and before.has_ended):
            run = self._run(request.run_id)
            if run != before:
                yield [pb.WatchRunResponse(run=write_run(run))]
            yield []
            before = run

    def get_run(self, request: pb.GetRunRequest) -> pb.GetRunResponse:
        return pb.GetRunResponse(run=write_run(self._run(request.run_id)))

    def list_runs(self, request: pb.ListRunsRequest) -> pb.ListRunsResponse:
        page = self._peers.store.runs(read_run_query(request.query))
        return pb.ListRunsResponse(runs=map(write_run, page.items), next_page=page.next_page or "")

    def cancel_run(self, request: pb.CancelRunRequest) -> pb.CancelRunResponse:
        run = self._peers.store.cancel(request.run_id)
        self._workers.call_off(run.id)
        return pb.CancelRunResponse(run=write_run(run))

    def resume_run(self, request: pb.ResumeRunRequest) -> pb.ResumeRunResponse:
        self._workers.record_failure(request.run_id)
        run = self._peers.store.resume(request.run_id)
        self._workers.wake()
        return pb.ResumeRunResponse(run=write_run(run))

    def follow_instruction(self, request: pb.FollowInstructionRequest) -> pb.FollowInstructionResponse:
        check_length("instruction", request.instruction, MAX_CHARACTERS)
        if request.episode > MAX_EPISODES:
            raise InputError(f"episode: must be at most {MAX_EPISODES:,}")
        environment = self._peers.environment
        task = environment.task(request.task).task
        check_recipe(recipe := request.recipe or "default", task)
        lcn, sen = self._peers.lcn.pinned(recipe), self._peers.sen.pinned(recipe)
        rows = LocalRows(lcn, sen, 1, raises_refusals=True)
        number = request.episode or 1
        with closing(environment.open(task, request.seed, range(number, number + 1))) as episodes:
            room = contents_from_counts(episodes.observe().counts[0])
            # A level does not say what its rooms hold.
            (grounding,) = lcn.ground([request.instruction], [EVERYTHING if task.is_level else room])
            turn = InstructedEpisode(episodes, BaseAgent(rows), request.seed).play(request.instruction)
        if turn.status == "refused":
            status, grounding = Status.FAILED, Grounding({}, turn.reason)
            attempts = [Attempt(request.instruction, None, 0, Outcome.REFUSED)]
        else:
            # `ground` refuses several steps, and things in other rooms, but the agent does not.
            status, grounding = Status(turn.status), Grounding(grounding.probabilities)
            attempts = _played(rows.stop(0), len(turn.actions))
        return pb.FollowInstructionResponse(
            room=write_room(room),
            grounding=write_grounding(grounding) if any(grounding) else None,
            attempts=map(write_attempt, attempts),
            actions="".join(map(str, turn.actions)),
            status=STATUSES.write(status),
            reason=write_text(turn.reason),
        )

    def play(self) -> Callable[[pb.PlayRequest], pb.PlayResponse]:
        return PlayStream(self._peers).answer

    def play_batch(self) -> Callable[[pb.PlayBatchRequest], pb.PlayBatchResponse]:
        return self._batched_streams.new()

    def _run(self, run_id: str) -> Run:
        if (run := self._workers.unrecorded_failure(run_id) or self._peers.store.get_run(run_id)) is None:
            raise NotFoundError(f"run_id: there is no run {run_id[:64]!r}")
        return run


def _played(attempts: list[Attempt], actions: int) -> list[Attempt]:
    """Return the attempts that began within so many actions, with `first_step` counted in those."""
    # The agent counts the instruction's arrival as a step, though no action is taken for it.
    counted = (attempt._replace(first_step=attempt.first_step - 1) for attempt in attempts)
    return [attempt for attempt in counted if attempt.first_step < actions]
