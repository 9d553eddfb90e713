import numpy as np
import pytest
import torch

from lcn_sen import Sen
from lcn_sen.graphs import Graphed
from lcn_sen.practice import Randomization
from lcn_sen.sen import fused, odometry
from lcn_sen.sen.frozen import freeze
from lcn_sen.sen.networks import unrolled
from lcn_sen.sen.plain import PlainStep
from lcn_sen_env.one_room import OneRoom

CPU = torch.device("cpu")


def assert_agree(fast, sen, rows):
    """Over 30 steps of every verb, both paths starting each step from the same memory."""
    rooms = OneRoom(rows, Randomization(), False, sen.skills)
    rooms.reset(np.arange(rows, dtype=np.uint64) + 70)
    subgoals, odometers = rooms.subgoals(), np.zeros((rows, odometry.FIELDS), np.float32)
    plain, memories = PlainStep(sen.network, CPU), np.zeros((2, rows, 2 * sen.network.width), np.float32)
    for _ in range(30):
        inputs = rooms.views(), subgoals, odometry.situations(subgoals, odometers)
        ours, theirs = fast(*inputs, memories[0]), plain(*inputs, memories[1])
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)
        np.testing.assert_allclose(*memories, atol=1e-4, rtol=0)
        memories[0] = memories[1]
        rooms.step(theirs.argmax(1))
        odometry.advance(odometers, theirs.argmax(1))


@pytest.mark.parametrize("rows", [1, 2, 200])
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_the_frozen_step_gives_the_network_s_logits(recipe, rows):
    sen = Sen.pretrained(recipe)
    assert_agree(freeze(sen.network), sen, rows)


def test_the_hand_written_gradients_are_autograd_s():
    def results(look_up, unroll):
        torch.manual_seed(0)
        table, weights = torch.randn(9, 80, requires_grad=True), torch.randn(80, 20, requires_grad=True)
        gates = look_up(table, torch.randint(9, [6, 5]))
        outputs, memory = unroll(gates, weights, torch.randn(5, 40), (torch.rand(6, 5) > 0.3).float())
        (outputs * torch.randn_like(outputs)).sum().backward()
        return outputs, memory, table.grad, weights.grad

    plain = results(lambda table, rows: table[rows], unrolled)
    torch.testing.assert_close(results(fused.LookUp.apply, fused.Lstm.apply), plain)


@pytest.mark.gpu
@pytest.mark.parametrize("rows", [1, 200])
def test_a_replayed_step_gives_the_cpu_s_logits(sen, rows):
    on_gpu = Sen.pretrained(device="cuda")
    assert_agree(PlainStep(on_gpu.network, on_gpu.device), sen, rows)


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
