"""One Play stream: a client's own level, played an observation at a time."""

import math

import numpy as np

from lcn_sen.agent import Agent
from lcn_sen.api.v1 import orchestrator_pb2 as pb
from lcn_sen.errors import ConflictError, InputError
from lcn_sen.limits import MAX_MISSION, MAX_STEPS
from lcn_sen.rpc.wire.fields import check_length
from lcn_sen.tiles import VIEW
from lcn_sen_services.orchestrator.peers import Peers

_SHAPE = VIEW, VIEW, 3


class PlayStream:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._agent: Agent | None = None
        self._mission, self._steps = "", 0

    def answer(self, request: pb.PlayRequest) -> pb.PlayResponse:
        if len(request.image) != math.prod(_SHAPE):
            raise InputError(f"image: must be 7 x 7 x 3 = 147 bytes, not {len(request.image):,}")
        check_length("mission", request.mission, MAX_MISSION)
        if self._agent is None or request.new_episode or request.mission != self._mission:
            # An episode keeps to the weights that it began with.
            self._agent = Agent(self._peers.lcn.pinned(), self._peers.sen.pinned())
            self._agent.reset(request.seed)
            self._mission, self._steps = request.mission, 0
        if self._steps == MAX_STEPS:
            raise ConflictError(f"new_episode: must be set, since an episode ends at {MAX_STEPS:,} actions")
        self._steps += 1
        image = np.frombuffer(request.image, np.uint8).reshape(_SHAPE)
        action = self._agent.act({"image": image, "mission": request.mission})
        return pb.PlayResponse(action=action, sentence=self._agent.sentence, finished=self._agent.finished)
