"""What would go wrong only on a GPU, as far as it can be checked without one."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch._native.ops.bmm_outer_product.triton_impl import _is_outer_product
from torch.utils._python_dispatch import TorchDispatchMode

from lcn_sen import Lcn, Sen
from lcn_sen.api.v1 import sen_pb2
from lcn_sen.observation import tiles
from lcn_sen.paper.lcn import networks as lcn_networks
from lcn_sen.paper.lcn.config import LcnConfig
from lcn_sen.rpc.wire.subgoals import write_subgoal
from lcn_sen.rpc.wire.views import write_views
from lcn_sen.sen import networks as sen_networks
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.sen.odometry import FIELDS, situations
from lcn_sen.training import cuda_graphs
from lcn_sen.vocabulary import EVERYTHING, PAPER_SUBGOALS, THINGS, encode_subgoals
from lcn_sen_services.policies import sen as sen_service

CUDA = torch.device("cuda")


class NoTriton(TorchDispatchMode):
    """Refuses the products that torch's CUDA build hands to Triton, which needs a C compiler."""

    def __torch_dispatch__(self, operation, types, arguments=(), settings=None):
        assert not (operation is torch.ops.aten.bmm.default and _is_outer_product(*arguments)), "Triton"
        return operation(*arguments, **(settings or {}))


def test_an_outer_product_is_noticed():
    with NoTriton(), pytest.raises(AssertionError, match="Triton"):
        torch.ones(2, 6, 1) @ torch.ones(2, 1, 8)


def test_the_branching_lcn_scores_one_word_as_ever_and_without_triton():
    network = lcn_networks.build_network(LcnConfig(network="branching"), ["key", "red"])
    words, counts = torch.tensor([[1, 0], [2, 1]]), torch.ones(2, len(THINGS))
    with NoTriton():
        alone = network(words[:1], counts[:1])
        alone.sum().backward()
    torch.testing.assert_close(alone, network(words, counts)[:1])


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_no_shipped_lcn_needs_triton(recipe):
    lcn = Lcn.pretrained(recipe)
    with NoTriton():
        lcn.read(["forward", "go to a key"])
        for sentences in (["key"], ["door", "ball"]):
            lcn.ground(sentences, [EVERYTHING] * len(sentences))


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("rows", [1, 2])
def test_no_sen_needs_triton(recipe, rows):
    """The meta device computes nothing, but takes the branches of a GPU."""
    network = sen_networks.build_network(SEN_RECIPES[recipe], to_restore=True).to("meta")
    subgoals, views = encode_subgoals(PAPER_SUBGOALS[:rows]), np.ones((rows, 7, 7), np.uint8)
    facts = situations(subgoals, np.zeros((rows, FIELDS), np.float32), *network.codes)
    memory = torch.zeros(rows, 2 * network.width, device="meta")
    for seen in (views, tiles.to_pixels(views)):
        inputs = (torch.as_tensor(tensor[None]).to("meta") for tensor in (seen, subgoals, facts))
        with NoTriton():
            network(*inputs, memory, memory.new_ones(1, rows))[0].sum().backward()


def others_must_wait():
    def finds_it_taken():
        lock = cuda_graphs.gpu_turn("cuda")
        return not lock.acquire(blocking=False) or bool(lock.release())

    with ThreadPoolExecutor(1) as other:
        return other.submit(finds_it_taken).result()


def test_a_recording_has_the_gpu_to_itself_and_no_garbage_is_collected(monkeypatch):
    for name in ("Stream", "CUDAGraph", "synchronize"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    for name in ("stream", "graph"):
        monkeypatch.setattr(torch.cuda, name, lambda *_, **__: nullcontext())
    calls = []
    graphed = cuda_graphs.Graphed(lambda: calls.append((others_must_wait(), gc.isenabled())), CUDA)
    for _ in range(cuda_graphs.PLAIN_CALLS + 2):
        graphed()
    assert calls == [(True, True)] * cuda_graphs.PLAIN_CALLS + [(True, False)]
    assert (others_must_wait(), gc.isenabled()) == (False, True)


@pytest.mark.parametrize("is_gpu", [False, True])
def test_on_a_gpu_the_sen_server_loads_weights_and_acts_in_turns(monkeypatch, is_gpu):
    def recording(work):
        return lambda *arguments, **settings: turns.append(others_must_wait()) or work(*arguments, **settings)

    turns = []
    for name in ("load", "act"):
        monkeypatch.setattr(Sen, name, recording(getattr(Sen, name)))
    if is_gpu:
        monkeypatch.setattr(sen_service, "gpu_turn", lambda _: cuda_graphs.gpu_turn("cuda"))
    servicer = sen_service.SenServicer(None, "cpu", 0)
    loading, turns = turns, []
    views, subgoal = write_views(np.ones((1, 7, 7), np.uint8)), write_subgoal(PAPER_SUBGOALS[0])
    asyncio.run(servicer.act(sen_pb2.ActRequest(views=views, subgoals=[subgoal])))
    assert (set(loading), turns) == ({is_gpu}, [is_gpu])
