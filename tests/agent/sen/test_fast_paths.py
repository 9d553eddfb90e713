import numpy as np
import pytest
import torch

from lcn_sen import Sen
from lcn_sen.graphs import Graphed
from lcn_sen.practice import Randomization
from lcn_sen.sen import odometry
from lcn_sen.sen.frozen import FrozenFilm
from lcn_sen.sen.plain import PlainStep
from lcn_sen_env.one_room import OneRoom

CPU = torch.device("cpu")


def assert_agree(fast, plain, rows):
    """Over 30 steps of every verb, each path carrying its own memory."""
    rooms = OneRoom(rows, Randomization(), False, "all")
    rooms.reset(np.arange(rows, dtype=np.uint64) + 70)
    subgoals, odometers = rooms.subgoals(), np.zeros((rows, odometry.FIELDS), np.float32)
    memories = np.zeros((2, rows, 320), np.float32)
    for _ in range(30):
        inputs = rooms.views(), subgoals, odometry.situations(subgoals, odometers)
        ours, theirs = fast(*inputs, memories[0]), plain(*inputs, memories[1])
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)
        np.testing.assert_allclose(*memories, atol=1e-4, rtol=0)
        rooms.step(theirs.argmax(1))
        odometry.advance(odometers, theirs.argmax(1))


@pytest.mark.parametrize("rows", [1, 2, 200])
def test_the_frozen_step_gives_the_network_s_logits(sen, rows):
    assert_agree(FrozenFilm(sen.network), PlainStep(sen.network, CPU), rows)


@pytest.mark.gpu
@pytest.mark.parametrize("rows", [1, 200])
def test_a_replayed_step_gives_the_cpu_s_logits(sen, rows):
    on_gpu = Sen.pretrained(device="cuda")
    assert_agree(PlainStep(on_gpu.network, on_gpu.device), PlainStep(sen.network, CPU), rows)


@pytest.mark.gpu
def test_every_call_of_a_graph_takes_effect_once_and_keeps_its_output():
    total, traced = torch.zeros((), device="cuda"), []

    def add(numbers):
        traced.append(len(numbers))
        return (total.add_(numbers.sum()) * 1,)

    graphed = Graphed(add, total.device)
    sums = [graphed(np.full(1 + call % 2, call, np.float32))[0] for call in range(10)]
    assert [each.item() for each in sums] == np.cumsum([call * (1 + call % 2) for call in range(10)]).tolist()
    assert len(traced) == 6
