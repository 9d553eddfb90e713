"""The clients send calls that follow closely on one another down a stream."""

import time
from itertools import repeat

import grpc
import numpy as np
import pytest

from lcn_sen import InputError
from lcn_sen.api.v1 import sen_pb2, sen_pb2_grpc
from lcn_sen.errors import UnavailableError
from lcn_sen.rpc.wire.subgoals import write_subgoal
from lcn_sen.rpc.wire.views import write_views
from lcn_sen.vocabulary import PAPER_SUBGOALS, encode_subgoals
from lcn_sen_experiments.processes import ServiceProcess
from waiting import eventually

VIEWS, GOALS, DRAWS = np.ones((3, 7, 7), np.uint8), encode_subgoals(PAPER_SUBGOALS[:3]), np.full(3, 0.5)
REQUEST = sen_pb2.ActRequest(views=write_views(VIEWS), subgoals=map(write_subgoal, PAPER_SUBGOALS[:3]))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServiceProcess("sen", tmp_path_factory.mktemp("sen"), device="cpu", max_streams=2) as started:
        yield started.ready()


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.address) as channel:
        yield sen_pb2_grpc.SenServiceStub(channel)
    eventually(lambda: open_streams(server) == 0)


@pytest.fixture
def client(server, monkeypatch):
    """One that is streaming, however slow the machine."""
    monkeypatch.setattr("lcn_sen.clients.streams.CLOSE_SECONDS", 60)
    with server.client(timeout=3, patience=0) as client:
        client.act(VIEWS, GOALS)
        yield client
    eventually(lambda: open_streams(server) == 0)


def open_streams(server):
    return server.metric("lcn_sen_calls_under_way", kind="stream")


def test_streamed_answers_are_the_model_s_and_count_as_calls(server, client, sen):
    before, states = server.metric("lcn_sen_calls_total", method="Act", code="OK"), [b""] * 3
    for _ in range(10):
        expected = sen.act(VIEWS, GOALS, states, DRAWS)
        actions, states = client.act(VIEWS, GOALS, states, DRAWS)
        assert (actions.tolist(), states) == (expected[0].tolist(), expected[1])
    assert open_streams(server) >= 1
    assert server.metric("lcn_sen_calls_total", method="Act", code="OK") == before + 10


def test_a_client_s_stream_ends_in_good_order(server):
    def ended(code):
        return server.metric("lcn_sen_calls_total", method="ActStream", code=code)

    before = ended("OK"), ended("CANCELLED")
    with server.client() as client:
        eventually(lambda: [client.act(VIEWS, GOALS) for _ in range(2)] and ended("OK") > before[0] + 1)
        assert ended("CANCELLED") == before[1]


def test_pinned_clients_share_their_streams(server, monkeypatch):
    monkeypatch.setattr("lcn_sen.clients.streams.CLOSE_SECONDS", 60)
    before = server.metric("lcn_sen_calls_total", code="RESOURCE_EXHAUSTED")
    with server.client(timeout=60) as client:
        for pinned in [client.pinned() for _ in range(5)] * 2:
            pinned.act(VIEWS, GOALS)
    assert server.metric("lcn_sen_calls_total", code="RESOURCE_EXHAUSTED") == before
    eventually(lambda: open_streams(server) == 0)


def test_a_bad_request_is_explained_and_the_next_is_answered(client):
    with pytest.raises(InputError, match="draws: each must be"):
        client.act(VIEWS, GOALS, draws=DRAWS + 1)
    assert len(client.act(VIEWS, GOALS)[0]) == 3


def test_an_error_ends_a_stream_with_its_status(stub):
    answers = stub.ActStream(iter([REQUEST, sen_pb2.ActRequest(), REQUEST]))
    assert next(answers) == stub.Act(REQUEST)
    with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT"):
        next(answers)


def test_a_client_makes_plain_calls_when_there_is_no_room_for_a_stream(server, stub, client):
    held = [stub.ActStream(time.sleep(0.05) or each for each in repeat(REQUEST)) for _ in range(2)]
    assert all(map(next, held))
    assert len(client.act(VIEWS, GOALS)[0]) == 3
    assert server.metric("lcn_sen_calls_total", method="ActStream", code="RESOURCE_EXHAUSTED") == 1
    for stream in held:
        stream.cancel()


def test_a_streamed_call_has_a_deadline(server, client):
    client.act(VIEWS, GOALS)
    with server.frozen(), pytest.raises(UnavailableError, match="no answer within 3 s"):
        client.act(VIEWS, GOALS)
