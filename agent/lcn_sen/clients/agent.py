"""The agents behind an orchestrator's Play and PlayBatch streams."""

import threading
from collections.abc import Sequence
from queue import SimpleQueue
from typing import Any, Self

import grpc

from lcn_sen.api.v1 import orchestrator_pb2 as pb
from lcn_sen.api.v1 import orchestrator_pb2_grpc
from lcn_sen.clients.connection import Client
from lcn_sen.errors import InputError, ServiceError, UnavailableError
from lcn_sen.interface.base_agent import BaseAgent
from lcn_sen.interface.base_vector_agent import BaseVectorAgent, checked_count
from lcn_sen.interface.rows import AS_ADVISED, NOT_BEGUN, NOTHING_SEEN, Report, Rows, Turn
from lcn_sen.observation.names import Names
from lcn_sen.records import Finding
from lcn_sen.rpc.wire.fields import write_text
from lcn_sen.rpc.wire.records import read_finding
from lcn_sen.rpc.wire.reports import read_report
from lcn_sen.rpc.wire.views import write_names
from lcn_sen.vocabulary import Action


class _Remote:
    """For one thread. A service's error loses every episode and instruction, and what `end` taught."""

    _remote: "_RemoteRows"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        raise TypeError("an agent behind a stream cannot be copied; Agent(LcnClient(), SenClient()) can")

    def close(self) -> None:
        self._remote.close()


class RemoteAgent(_Remote, BaseAgent):
    """Is used like `lcn_sen.Agent`."""

    def __init__(self, client: Client) -> None:
        self._remote = _RemoteRows(client, None)
        super().__init__(self._remote)


class RemoteVectorAgent(_Remote, BaseVectorAgent):
    """Is used like `lcn_sen.VectorAgent`."""

    def __init__(self, client: Client, num_envs: int) -> None:
        self._remote = _RemoteRows(client, checked_count(num_envs))
        super().__init__(self._remote)


class _RemoteRows(Rows):
    """With no `batch_size`, it has one row and speaks Play."""

    def __init__(self, client: Client, batch_size: int | None) -> None:
        super().__init__(batch_size or 1)
        self._client, self._batch_size = client, batch_size
        self._stream: _Stream | None = None
        self._answers: dict[int, pb.PlayResponse] = {}
        self._solutions: dict[int, list[str]] = {}
        self._pending: dict[int, str] = {}
        """Instructions that no observation has followed yet. One that begins an episode repeats them."""

    def reset(self, row: int, seed: int | None) -> None:
        super().reset(row, seed)
        self._answers.pop(row, None)
        self._pending.pop(row, None)

    def instruct(self, row: int, text: str, part_of: str, names: Names) -> list[str]:
        request = pb.PlayRequest(
            instruction=write_text(text), part_of=write_text(part_of), names=write_names(names)
        )
        # A refusal must not cost an earlier instruction, which the first observation will repeat.
        request.new_episode = not self.is_under_way[row]
        (answer,) = self._ask({row: request})
        if answer.refusal:
            raise InputError(answer.refusal)
        self._answers[row], self._pending[row], self.is_instructed[row] = answer, request.instruction, True
        return answer.reading[:]

    def observe(self, turn: Turn) -> None:
        self._step(turn, observe_only=True)

    def act(self, turn: Turn) -> None:
        self._step(turn, observe_only=False)

    def end(self, turn: Turn, truncated: Sequence[bool | None], success: Sequence[bool | None]) -> None:
        requests = self._requests(turn, "reward")
        for request, is_truncated, is_success in zip(requests.values(), truncated, success, strict=True):
            request.MergeFrom(pb.PlayRequest(truncated=is_truncated, success=is_success))
        for row, answer in zip(requests, self._ask(requests), strict=True):
            self._answers[row], self._solutions[row] = answer, answer.solution[:]
            self._pending.pop(row, None)
        self.is_under_way[turn.rows] = self.is_instructed[turn.rows] = False

    def report(self, row: int) -> Report:
        return read_report(self._answers[row]) if row in self._answers else NOT_BEGUN

    def solution(self, row: int) -> list[str]:
        return self._solutions.get(row, []).copy()

    def rules(self, row: int) -> list[Finding]:
        answers = self._ask({row: pb.PlayRequest(rules=True)}) if row in self._solutions else []
        return [read_finding(rule) for answer in answers for rule in answer.rules]

    def describe(self, row: int) -> str:
        if row not in self._answers:
            return NOTHING_SEEN
        return self._ask({row: pb.PlayRequest(describe=True)})[0].description

    def commands(self, row: int) -> list[str]:
        return self._ask({row: pb.PlayRequest(commands=True)})[0].commands[:] if row in self._answers else []

    def close(self) -> None:
        self._hang_up()
        for row in range(len(self.seeds)):
            self.reset(row, None)

    def _step(self, turn: Turn, *, observe_only: bool) -> None:
        requests = self._requests(turn, "step_reward")
        for place, (row, request) in enumerate(requests.items()):
            request.observe_only = observe_only
            if turn.begins[place]:
                request.MergeFrom(
                    pb.PlayRequest(names=write_names(turn.names[place]), direction=turn.directions[place])
                )
                request.new_episode, request.seed = True, self.seeds.item(row)
                request.instruction = self._pending.get(row, "")
        answers = self._ask(requests)
        for (row, request), answer in zip(requests.items(), answers, strict=True):
            if request.new_episode:
                self.is_instructed[row] = bool(request.instruction) and not answer.refusal
            self._answers[row] = answer
            self._pending.pop(row, None)
        self.is_under_way[turn.rows], self.advised[turn.rows] = True, [answer.action for answer in answers]
        self.probabilities[turn.rows] = [answer.probabilities[:] for answer in answers]

    @staticmethod
    def _requests(turn: Turn, reward_field: str) -> dict[int, pb.PlayRequest]:
        """Whatever the wrapper, the 7x7 symbols travel, which are the smallest form, or else a whole grid."""
        parts, grids = (turn.rows.tolist(), turn.views, turn.missions, turn.taken.tolist()), dict(turn.grids)
        return {
            row: pb.PlayRequest(
                image=grids.get(row, image).tobytes(),
                shape=grids[row].shape if row in grids else (),
                mission=write_text(mission),
                last_action=None if taken == AS_ADVISED else taken,
                **dict[str, Any]({reward_field: reward}),
            )
            for row, image, mission, taken, reward in zip(*parts, turn.rewards, strict=True)
        }

    def _ask(self, requests: dict[int, pb.PlayRequest]) -> Sequence[pb.PlayResponse]:
        retries, size = self._client._retries(), self._batch_size
        message = (
            pb.PlayBatchRequest(size=size, rows=requests, requests=requests.values()) if size else requests[0]
        )
        while True:
            try:
                self._stream = self._stream or _Stream(self._client, "PlayBatch" if size else "Play")
                answer = self._stream.ask(message)
                return answer.responses if size else [answer]
            except (InputError, ServiceError) as error:
                self._hang_up()
                # Only the first step of every episode can move to another stream.
                goes_on = set(self.is_under_way.nonzero()[0].tolist()) | requests.keys()
                if not all(row in requests and requests[row].new_episode for row in goes_on):
                    self.close()
                    raise
                self.is_under_way[:] = False
                retries(error)

    def _hang_up(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream, self._solutions, self.advised[:] = None, {}, Action.DONE


class _Stream:
    def __init__(self, client: Client, method: str) -> None:
        self._client = client
        self._requests: SimpleQueue[Any] = SimpleQueue()
        stub = orchestrator_pb2_grpc.OrchestratorServiceStub(client._channel)
        self._call = getattr(stub, method)(iter(self._requests.get, None), metadata=client._metadata)

    def ask(self, request: Any) -> Any:
        client = self._client
        # gRPC's deadline would be for the whole stream.
        alarm = threading.Timer(client._timeout, self._call.cancel)
        alarm.start()
        self._requests.put(request)
        try:
            return next(self._call)
        except grpc.RpcError as failure:
            if self._call.cancelled():
                raise UnavailableError(f"{client._place}: no answer within {client._timeout:g} s") from None
            if failure.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                raise UnavailableError(f"{client._place}: {failure.details()}") from None
            raise client._error(failure, client._timeout) from None
        except BaseException:
            # Otherwise, after Ctrl-C, the next request would get this one's answer.
            self.close()
            raise
        finally:
            alarm.cancel()

    def close(self) -> None:
        self._requests.put(None)
        self._call.cancel()
