"""Clients of the LCN and SEN servers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lcn_sen.api.v1 import common_pb2, lcn_pb2, lcn_pb2_grpc, sen_pb2, sen_pb2_grpc
from lcn_sen.clients.connection import Client
from lcn_sen.clients.streams import Streams
from lcn_sen.errors import ConflictError, InputError
from lcn_sen.lcn.batching import checked_texts, ground_in_parts
from lcn_sen.observation.tiles import Bytes, checked_array
from lcn_sen.readings import Reading
from lcn_sen.roles import Acted, Grounding
from lcn_sen.rpc import addresses
from lcn_sen.rpc.mission_parts import parts_of
from lcn_sen.rpc.wire.fields import write_text
from lcn_sen.rpc.wire.readings import read_reading, write_lexicon
from lcn_sen.rpc.wire.subgoals import read_abilities, read_grounding, write_room, write_subgoal
from lcn_sen.rpc.wire.views import write_views
from lcn_sen.skills import Abilities
from lcn_sen.vocabulary import (
    NO_LEXICON,
    Contents,
    Lexicon,
    Subgoal,
    decode_subgoal,
    encode_subgoals,
    rows_of,
)


class Model(NamedTuple):
    recipe: str
    version: str
    current: bool


class Models(NamedTuple):
    models: list[Model]
    device: str
    load_error: str


class _PolicyClient(Client):
    def __init__(self, address: str | None = None, *, recipe: str = "default", **settings: Any) -> None:
        super().__init__(address, **settings)
        self.recipe = recipe
        self.model_version = ""
        """The version of the weights that gave the latest answer."""
        self._is_pinned = False
        self._abilities: dict[str, Abilities] = {}
        """By version. Shared with the clients that are made from this one."""

    def pinned(self, recipe: str | None = None) -> Self:
        """A client on this connection that keeps to the weights of its first answer. Take one per episode."""
        other = self.waiting(self._patience, self._called_off)
        other.recipe, other.model_version, other._is_pinned = recipe or self.recipe, "", True
        return other

    def _ask(self, method: Any, request: Any) -> Any:
        request.recipe, request.model_version = self.recipe, self.model_version if self._is_pinned else ""
        response = self._call(method, request)
        self.model_version = response.model_version
        return response


class LcnClient(_PolicyClient):
    """Implements `lcn_sen.roles.Planner` and `lcn_sen.roles.Reader`."""

    service = addresses.LCN

    @cached_property
    def _stub(self) -> lcn_pb2_grpc.LcnServiceStub:
        return lcn_pb2_grpc.LcnServiceStub(self._channel)

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]:
        with self._same_weights() as client:
            return ground_in_parts(partial(client._ground, self._stub.Ground), sentences, rooms)

    def read(self, missions: Sequence[str], lexicon: Lexicon = NO_LEXICON) -> list[Reading]:
        missions = checked_texts("missions", missions)
        distinct, readings = list(dict.fromkeys(missions)), list[Reading]()
        with self._same_weights() as client:
            for part in parts_of(distinct):
                request = lcn_pb2.ReadRequest(missions=map(write_text, part), lexicon=write_lexicon(lexicon))
                readings += map(read_reading, client._ask(self._stub.Read, request).readings)
        answers = dict(zip(distinct, readings, strict=True))
        return [answers[mission] for mission in missions]

    @contextmanager
    def _same_weights(self) -> Iterator[Self]:
        """Yield a pinned client, so that the same weights answer every part of a split request."""
        client = self if self._is_pinned else self.pinned()
        yield client
        self.model_version = client.model_version

    def _ground(self, method: Any, asked: Sequence[tuple[str, Contents]]) -> list[Grounding]:
        request = lcn_pb2.GroundRequest(
            instructions=(
                lcn_pb2.Instruction(sentence=write_text(text), room=write_room(room)) for text, room in asked
            )
        )
        return list(map(read_grounding, self._ask(method, request).groundings))

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]:
        request = lcn_pb2.DescribeRequest(subgoals=map(write_subgoal, subgoals))
        return list(self._ask(self._stub.Describe, request).sentences)

    def models(self) -> Models:
        return _models(self._call(self._stub.GetModels, lcn_pb2.LcnServiceGetModelsRequest()).models)


class SenClient(_PolicyClient):
    """Implements `lcn_sen.roles.Executor`."""

    service = addresses.SEN

    @cached_property
    def _stub(self) -> sen_pb2_grpc.SenServiceStub:
        return sen_pb2_grpc.SenServiceStub(self._channel)

    @cached_property
    def _act(self) -> Streams[sen_pb2.ActRequest, sen_pb2.ActResponse]:
        return self._streams.setdefault("Act", Streams(self._stub.Act, self._stub.ActStream))

    def act(
        self,
        views: Bytes,
        subgoals: Bytes | Sequence[Subgoal],
        states: Sequence[bytes] = (),
        draws: NDArray[np.float64] | None = None,
    ) -> tuple[NDArray[np.int64], list[bytes]]:
        """With no `states`, all subgoals begin. With no `draws`, the server hashes them from the rest."""
        encoded = subgoals if isinstance(subgoals, np.ndarray) else encode_subgoals(subgoals)
        # Messages that are joined as bytes have their lists joined.
        request = sen_pb2.ActRequest.FromString(b"".join(map(_request_for, rows_of(encoded))))
        request.views.CopyFrom(write_views(views))
        request.states.extend(states)
        if draws is not None:
            request.draws.extend(checked_array("draws", draws, np.float64).ravel().tolist())
        response = self._ask(self._act, request)
        actions = np.array(response.actions[:], np.int64)
        return Acted(actions, response.states[:], lambda: response.probabilities[:])

    @property
    def abilities(self) -> Abilities:
        """The verbs, kinds and qualifiers of the weights that will answer.

        A pinned client asks the server at most once, and keeps to the weights that it was told of.
        """
        pinned = self.model_version if self._is_pinned else ""
        if pinned in self._abilities:
            return self._abilities[pinned]
        recipe = self.recipe or "default"
        for model in self._served().models:
            will_answer = model.version == pinned if pinned else model.current and model.recipe == recipe
            if will_answer:
                self.model_version = model.version
                return self._abilities.setdefault(model.version, read_abilities(model))
        if pinned:
            raise ConflictError(f"{self._place}: it does not hold the weights {pinned!r}; begin anew")
        raise InputError(f"{self._place}: recipe: it has no weights for {recipe[:40]!r}")

    def models(self) -> Models:
        return _models(self._served())

    def _served(self) -> common_pb2.Models:
        return self._call(self._stub.GetModels, sen_pb2.SenServiceGetModelsRequest()).models


@cache
def _request_for(slots: bytes) -> bytes:
    return sen_pb2.ActRequest(subgoals=[write_subgoal(decode_subgoal(tuple(slots)))]).SerializeToString()


def _models(message: common_pb2.Models) -> Models:
    models = [Model(model.recipe, model.version, model.current) for model in message.models]
    return Models(models, message.device, message.load_error)
