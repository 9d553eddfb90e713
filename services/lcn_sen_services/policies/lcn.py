"""The LCN service. `lcn.proto` is its contract."""

import asyncio
from collections.abc import Callable, Hashable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.message import Message

from lcn_sen import Lcn
from lcn_sen.api.v1 import lcn_pb2 as pb
from lcn_sen.errors import InputError
from lcn_sen.limits import GROUND_AT_ONCE, MAX_BATCH, MAX_CHARACTERS, MAX_MESSAGE_BYTES, MAX_MISSION
from lcn_sen.rpc.mission_parts import parts_of
from lcn_sen.rpc.serving import Servicer
from lcn_sen.rpc.wire.fields import check_length, read_each
from lcn_sen.rpc.wire.readings import read_lexicon, write_reading
from lcn_sen.rpc.wire.subgoals import read_room, read_subgoal, write_grounding
from lcn_sen.vocabulary import OBJECTS, Contents, Lexicon, contents_of
from lcn_sen_services.policies.batcher import Batcher
from lcn_sen_services.policies.models import Models


class _Job(NamedTuple):
    answer: "Callable[[Lcn, list[list[Any]]], list[bytes]]"
    """Given what a group's jobs ask, writes each one's response, which is too slow for the event loop."""
    model: Lcn
    asked: list[Any]


class LcnServicer(Servicer):
    def __init__(self, weights: Path | None, device: str, batch_delay: float) -> None:
        self._models = Models("lcn", lambda path: _tried(Lcn.load(path, device=device)), weights)
        self._batcher = Batcher("lcn", _answer, batch_delay)

    def tend(self) -> None:
        self._models.refresh()

    async def ground(self, request: pb.GroundRequest) -> pb.GroundResponse:
        read = partial(read_each, "instructions", request.instructions, _instruction, MAX_BATCH)
        asked = await asyncio.to_thread(read) if len(request.instructions) > GROUND_AT_ONCE else read()
        model = await self._models.choose(request.recipe, request.model_version)
        jobs = [
            _Job(_ground_together, model, asked[start : start + GROUND_AT_ONCE])
            for start in range(0, len(asked), GROUND_AT_ONCE)
        ]
        response = pb.GroundResponse(model_version=model.version)
        await self._answer_in_turns(model.version, jobs, response, "instructions", f"{GROUND_AT_ONCE}")
        return response

    async def read(self, request: pb.ReadRequest) -> pb.ReadResponse:
        check_length("missions", request.missions, MAX_BATCH)
        read = partial(_read_each, read_lexicon(request.lexicon))
        model = await self._models.choose(request.recipe, request.model_version)
        jobs = [_Job(read, model, part) for part in parts_of(request.missions) if part]
        response = pb.ReadResponse(model_version=model.version)
        # In a group of its own, since a part may be as much work as a pass should be.
        await self._answer_in_turns(object(), jobs, response, "missions", f"{MAX_MISSION:,} characters")
        return response

    async def describe(self, request: pb.DescribeRequest) -> pb.DescribeResponse:
        subgoals = read_each("subgoals", request.subgoals, read_subgoal, MAX_BATCH)
        model = await self._models.choose(request.recipe, request.model_version)
        return pb.DescribeResponse(sentences=model.describe(subgoals), model_version=model.version)

    async def get_models(self, request: pb.LcnServiceGetModelsRequest) -> pb.LcnServiceGetModelsResponse:
        return pb.LcnServiceGetModelsResponse(models=self._models.describe())

    async def _answer_in_turns(
        self, group: Hashable, jobs: list[_Job], response: Message, field: str, fitting: str
    ) -> None:
        """Each part of a large request queues behind the other callers."""
        size = response.ByteSize()
        for job in jobs:
            answer = await self._batcher.submit(group, job, len(job.asked))
            if (size := size + len(answer)) > MAX_MESSAGE_BYTES:
                raise InputError(
                    f"{field}: their answers would take over {MAX_MESSAGE_BYTES >> 20} MiB; "
                    f"send {fitting} at a time"
                )
            response.MergeFromString(answer)


def _tried(model: Lcn) -> Lcn:
    # The typo has nltk, which is slow to import, loaded before the first call.
    model.ground(["Open the red door.", "Open the rde door."], [OBJECTS] * 2)
    model.read(["Pick up the red key, then open the red door."])
    return model


def _instruction(message: pb.Instruction) -> tuple[str, Contents]:
    check_length("sentence", message.sentence, MAX_CHARACTERS)
    return message.sentence, contents_of(read_room(message.room))


def _answer(jobs: list[_Job]) -> list[bytes]:
    return jobs[0].answer(jobs[0].model, [job.asked for job in jobs])


def _ground_together(model: Lcn, parts: list[list[tuple[str, Contents]]]) -> list[bytes]:
    merged = [pair for part in parts for pair in part]
    answers = model.ground([sentence for sentence, _ in merged], [room for _, room in merged])
    written = map(write_grounding, answers)
    return [pb.GroundResponse(groundings=islice(written, len(part))).SerializeToString() for part in parts]


def _read_each(lexicon: Lexicon, model: Lcn, parts: list[list[str]]) -> list[bytes]:
    return [
        pb.ReadResponse(readings=map(write_reading, model.read(part, lexicon))).SerializeToString()
        for part in parts
    ]
