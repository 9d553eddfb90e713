"""The SEN service. `sen.proto` is its contract."""

import zlib
from functools import partial
from itertools import accumulate, chain, pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lcn_sen import Sen
from lcn_sen.api.v1 import sen_pb2 as pb
from lcn_sen.limits import MAX_BATCH
from lcn_sen.observation.tiles import VIEW, Bytes
from lcn_sen.roles import probabilities_in
from lcn_sen.rpc.serving import Servicer
from lcn_sen.rpc.wire.fields import check_length, read_each
from lcn_sen.rpc.wire.subgoals import read_slots
from lcn_sen.rpc.wire.views import read_views
from lcn_sen.runtime.seeding import Stream, uniform
from lcn_sen.sen.executor import check_counts
from lcn_sen.sen.states import version_in
from lcn_sen.training.cuda_graphs import gpu_turn
from lcn_sen.training.devices import device_name
from lcn_sen.vocabulary import PAPER_SUBGOALS, SLOT_SIZES, encode_subgoals
from lcn_sen_services.policies.batcher import Batcher
from lcn_sen_services.policies.models import Models


class _Job(NamedTuple):
    model: Sen
    views: Bytes
    subgoals: list[bytes]
    states: list[bytes]
    draws: list[float]


class SenServicer(Servicer):
    def __init__(self, weights: Path | None, device: str, batch_delay: float) -> None:
        self._models = Models("sen", partial(_load, device), weights)
        self._batcher = Batcher("sen", _act_together, batch_delay)

    def tend(self) -> None:
        self._models.refresh()

    async def act(self, request: pb.ActRequest) -> pb.ActResponse:
        """Most checks wait for the merged pass. If that fails, the batcher finds the request at fault."""
        subgoals, views = (
            read_each("subgoals", request.subgoals, read_slots, MAX_BATCH),
            read_views(request.views),
        )
        for name, values in (("views", views), ("states", request.states), ("draws", request.draws)):
            check_length(name, values, MAX_BATCH)
        states = request.states[:] or [b""] * len(subgoals)
        draws = request.draws[:] or _hashed(views, states)
        check_counts(len(subgoals), views=len(views), states=len(states), draws=len(draws))
        if request.model_version:
            model = await self._models.choose(request.recipe, request.model_version)
        else:
            model = await self._models.choose(request.recipe, version_in(max(states)), "states")
        job, shape = _Job(model, views, subgoals, states, draws), views.shape[1:]
        actions, states, probabilities = await self._batcher.submit(
            (model, shape), job, len(views), is_quick=shape[0] == VIEW
        )
        return pb.ActResponse(
            actions=actions, states=states, model_version=model.version, probabilities=probabilities
        )

    async def get_models(self, request: pb.SenServiceGetModelsRequest) -> pb.SenServiceGetModelsResponse:
        return pb.SenServiceGetModelsResponse(models=self._models.describe())


def _load(device: str, path: Path) -> Sen:
    with gpu_turn(device_name(device)):
        model = Sen.load(path, device=device)
        # One row and several take different kernels, which no call should have to wait for.
        for rows in (1, 2):
            views = np.zeros((rows, VIEW, VIEW), np.uint8)
            model.act(views, encode_subgoals(PAPER_SUBGOALS[:rows]), [b""] * rows, np.zeros(rows))
    return model


def _hashed(views: Bytes, states: list[bytes]) -> list[float]:
    hashes = [zlib.crc32(state, zlib.crc32(view.data)) for view, state in zip(views, states, strict=False)]
    return list(uniform(Stream.ACTION, hashes))


def _act_together(jobs: list[_Job]) -> list[tuple[list[int], list[bytes], list[float]]]:
    (model, *_), views, subgoals, states, draws = zip(*jobs, strict=True)
    slots = np.frombuffer(b"".join(chain(*subgoals)), np.uint8).reshape(-1, len(SLOT_SIZES))
    with gpu_turn(model.device):
        answer = model.act(np.concatenate(views), slots, [*chain(*states)], np.array([*chain(*draws)]))
    actions, shares = answer[0].tolist(), np.asarray(probabilities_in(answer))
    parts = starmap(slice, pairwise(accumulate(map(len, views), initial=0)))
    return [(actions[part], answer[1][part], shares[part].ravel().tolist()) for part in parts]
