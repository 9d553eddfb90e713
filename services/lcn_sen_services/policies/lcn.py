"""The LCN service. `lcn.proto` is its contract."""

import asyncio
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from lcn_sen import Lcn
from lcn_sen.api.v1 import lcn_pb2 as pb
from lcn_sen.errors import InputError
from lcn_sen.limits import GROUND_AT_ONCE, MAX_BATCH, MAX_CHARACTERS, MAX_MESSAGE_BYTES
from lcn_sen.rpc.serving import Servicer
from lcn_sen.rpc.wire.fields import check_length, read_each
from lcn_sen.rpc.wire.subgoals import read_room, read_subgoal, write_grounding
from lcn_sen.vocabulary import OBJECTS, Contents, contents_of
from lcn_sen_services.policies.batcher import Batcher
from lcn_sen_services.policies.models import Models

_Job: TypeAlias = tuple[Lcn, list[tuple[str, Contents]]]


class LcnServicer(Servicer):
    def __init__(self, weights: Path | None, device: str, batch_delay: float) -> None:
        self._models = Models("lcn", lambda path: _tried(Lcn.load(path, device=device)), weights)
        self._batcher = Batcher("lcn", _ground_together, batch_delay)

    def tend(self) -> None:
        self._models.refresh()

    async def ground(self, request: pb.GroundRequest) -> pb.GroundResponse:
        """A large request is answered in parts, each of which queues behind the other callers."""
        read = partial(read_each, "instructions", request.instructions, _instruction, MAX_BATCH)
        asked = await asyncio.to_thread(read) if len(request.instructions) > GROUND_AT_ONCE else read()
        model = await self._models.choose(request.recipe, request.model_version)
        response = pb.GroundResponse(model_version=model.version)
        size = response.ByteSize()
        for start in range(0, len(asked), GROUND_AT_ONCE):
            part = asked[start : start + GROUND_AT_ONCE]
            answer = await self._batcher.submit(model.version, (model, part), len(part))
            if (size := size + len(answer)) > MAX_MESSAGE_BYTES:
                raise InputError(
                    f"instructions: their answers would take over {MAX_MESSAGE_BYTES >> 20} MiB; "
                    f"send {GROUND_AT_ONCE} at a time"
                )
            response.MergeFromString(answer)
        return response

    async def describe(self, request: pb.DescribeRequest) -> pb.DescribeResponse:
        subgoals = read_each("subgoals", request.subgoals, read_subgoal, MAX_BATCH)
        model = await self._models.choose(request.recipe, request.model_version)
        return pb.DescribeResponse(sentences=model.describe(subgoals), model_version=model.version)

    async def get_models(self, request: pb.LcnServiceGetModelsRequest) -> pb.LcnServiceGetModelsResponse:
        return pb.LcnServiceGetModelsResponse(models=self._models.describe())


def _tried(model: Lcn) -> Lcn:
    # The full stop has nltk loaded before the first call.
    model.ground(["Open the red door."], [OBJECTS])
    return model


def _instruction(message: pb.Instruction) -> tuple[str, Contents]:
    check_length("sentence", message.sentence, MAX_CHARACTERS)
    return message.sentence, contents_of(read_room(message.room))


def _ground_together(jobs: list[_Job]) -> list[bytes]:
    """Each job's `GroundResponse`, which is too slow to write in the event loop."""
    merged = [pair for _, asked in jobs for pair in asked]
    answers = jobs[0][0].ground([sentence for sentence, _ in merged], [room for _, room in merged])
    written = map(write_grounding, answers)
    return [
        pb.GroundResponse(groundings=islice(written, len(asked))).SerializeToString() for _, asked in jobs
    ]
