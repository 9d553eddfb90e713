"""The SEN service. `sen.proto` is its contract."""

import zlib
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from lcn_sen import Sen
from lcn_sen.api.v1 import sen_pb2 as pb
from lcn_sen.limits import MAX_BATCH
from lcn_sen.seeding import Stream, uniform
from lcn_sen.sen.executor import Inputs, version_in
from lcn_sen.serving import Servicer
from lcn_sen.tiles import VIEW
from lcn_sen.vocabulary import PAPER_SUBGOALS, encode_subgoals
from lcn_sen.wire.fields import check_length, read_each
from lcn_sen.wire.subgoals import read_subgoal
from lcn_sen.wire.views import read_views
from lcn_sen_services.policies.batcher import Batcher
from lcn_sen_services.policies.models import Models

_Job: TypeAlias = tuple[Sen, Inputs]


class SenServicer(Servicer):
    def __init__(self, weights: Path | None, device: str, batch_delay: float) -> None:
        self._models = Models("sen", lambda path: _tried(Sen.load(path, device)), weights)
        self._batcher = Batcher("sen", _act_together, batch_delay)

    def tend(self) -> None:
        self._models.refresh()

    def stop(self) -> None:
        self._batcher.stop()

    async def act(self, request: pb.ActRequest) -> pb.ActResponse:
        subgoals = encode_subgoals(read_each("subgoals", request.subgoals, read_subgoal, MAX_BATCH))
        views = read_views(request.views)
        check_length("views", views, MAX_BATCH)
        check_length("states", request.states, MAX_BATCH)
        check_length("draws", request.draws, MAX_BATCH)
        states = request.states[:] or [b""] * len(subgoals)
        if request.model_version:
            model = await self._models.choose(request.recipe, request.model_version)
        else:
            model = await self._models.choose(request.recipe, version_in(max(states, default=b"")), "states")
        if request.draws:
            draws = np.array(request.draws[:])
        else:
            hashes = [
                zlib.crc32(state, zlib.crc32(view.data)) for view, state in zip(views, states, strict=False)
            ]
            draws = uniform(Stream.ACTION, hashes)
        inputs = model.prepare(views, subgoals, states, draws)
        actions, states = await self._batcher.submit(
            (model.version, inputs.views.ndim), (model, inputs), len(views)
        )
        return pb.ActResponse(actions=actions, states=states, model_version=model.version)

    async def get_models(self, request: pb.SenServiceGetModelsRequest) -> pb.SenServiceGetModelsResponse:
        return pb.SenServiceGetModelsResponse(models=self._models.describe())


def _tried(model: Sen) -> Sen:
    model.act(np.zeros((1, VIEW, VIEW), np.uint8), encode_subgoals(PAPER_SUBGOALS[:1]), [b""], np.zeros(1))
    return model


def _act_together(jobs: list[_Job]) -> list[tuple[list[int], list[bytes]]]:
    merged = Inputs(*map(np.concatenate, zip(*(inputs for _, inputs in jobs), strict=True)))
    chosen, following = jobs[0][0].run(merged)
    actions, states = iter(chosen.tolist()), iter(following)
    return [
        (list(islice(actions, len(each.views))), list(islice(states, len(each.views)))) for _, each in jobs
    ]
