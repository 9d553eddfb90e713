import numpy as np
import pytest
import torch

from lcn_sen import InputError, Sen
from lcn_sen.practice import Randomization
from lcn_sen.runtime.layers import Dense
from lcn_sen.sen import fused_gradients, odometry
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.cpu_inference import freeze
from lcn_sen.sen.networks import build_network
from lcn_sen.sen.states import StateFormat
from lcn_sen.sen.torch_inference import TorchStep
from lcn_sen.training import devices
from lcn_sen.training.cuda_graphs import Graphed
from lcn_sen.training.weights import arrays_of
from lcn_sen.vocabulary import PAPER_SUBGOALS, encode_subgoals
from lcn_sen_env.practice.one_room import OneRoom

CPU = torch.device("cpu")


def assert_agree(fast, sen, rows):
    """Over 30 steps of every verb, both paths starting each step from the same memory."""
    rooms = OneRoom(rows, Randomization(), False, sen.abilities)
    rooms.reset(np.arange(rows, dtype=np.uint64) + 70)
    subgoals, odometers = rooms.subgoals(), np.zeros((rows, odometry.FIELDS), np.float32)
    plain, memories = TorchStep(sen.network, CPU), np.zeros((2, rows, 2 * sen.network.width), np.float32)
    for _ in range(30):
        inputs = rooms.views(), subgoals, odometry.situations(subgoals, odometers, *sen.network.codes)
        ours, theirs = fast(*inputs, memories[0]), plain(*inputs, memories[1])
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)
        np.testing.assert_allclose(*memories, atol=1e-4, rtol=0)
        memories[0] = memories[1]
        actions = theirs[:, :-1].argmax(1)
        rooms.step(actions)
        odometry.advance(odometers, actions)


@pytest.mark.parametrize("rows", [1, 2, 200])
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_the_frozen_step_gives_the_network_s_logits(recipe, rows):
    sen = Sen.pretrained(recipe)
    assert_agree(freeze(arrays_of(sen.network.state_dict())), sen, rows)


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (64, 80), (65, 81), (200, 170)])
def test_the_dense_layer_is_a_matrix_product_whatever_its_size(inputs, outputs):
    random = np.random.default_rng(inputs)
    weights, rows = (random.normal(size=(count, inputs)).astype(np.float32) for count in (outputs, 9))
    bias, rows = random.normal(size=outputs).astype(np.float32), np.maximum(rows, 0)
    np.testing.assert_allclose(Dense(weights, bias)(rows), rows @ weights.T + bias, atol=1e-4)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_row_gets_the_same_answer_in_any_batch_and_on_any_number_of_threads(sen, threads):
    rooms = OneRoom(300, Randomization(), False, sen.abilities)
    rooms.reset(np.arange(300, dtype=np.uint64))
    views, subgoals, draws = rooms.views(), rooms.subgoals(), np.linspace(0, 0.99, 300)
    alone = [sen.act(views[[row]], subgoals[[row]], [b""], draws[[row]])[1][0] for row in range(300)]
    devices.set_threads(threads)
    try:
        assert sen.act(views, subgoals, [b""] * 300, draws)[1] == alone
    finally:
        devices.set_threads(1)


def test_a_compact_state_is_half_the_size_and_keeps_what_the_lstm_can_tell_apart():
    outputs, cells = np.linspace(-1, 1, 101), np.sinh(np.linspace(-8, 8, 101))
    numbers = np.concatenate([outputs, cells, np.arange(odometry.FIELDS) - 3], dtype=np.float32)[None]
    compact, exact = (
        StateFormat((numbers.size - odometry.FIELDS) // 2, "v", is_compact=flag) for flag in (True, False)
    )
    (small,), (large,) = compact.write(numbers), exact.write(numbers)
    assert len(large) - len(small) == 2 * numbers.size
    (back,) = compact.read([small])
    np.testing.assert_allclose(back[:101], outputs, atol=2e-5)
    np.testing.assert_allclose(np.tanh(back[101:202]), np.tanh(cells), atol=5e-5)
    np.testing.assert_allclose(back[101:202], cells, rtol=0.03, atol=2e-5)
    assert back[202:].tolist() == numbers[0, 202:].tolist()
    with pytest.raises(InputError, match="does not come from these weights"):
        compact.read([large])


@pytest.mark.parametrize(("kind", "skills"), [("film", "all"), ("paper", "paper")])
def test_the_hand_written_gradients_are_autograd_s(monkeypatch, kind, skills):
    def results():
        torch.manual_seed(0)
        network = build_network(SenConfig(network=kind, width=20, skills=skills))
        rooms = OneRoom(30, Randomization(), False, skills)
        rooms.reset(np.arange(30, dtype=np.uint64))
        odometers = np.zeros((30, odometry.FIELDS), np.float32)
        situations = odometry.situations(rooms.subgoals(), odometers, *network.codes)
        inputs = (
            torch.from_numpy(array).unflatten(0, (6, 5))
            for array in (rooms.views(), rooms.subgoals(), situations)
        )
        outputs = network(*inputs, torch.randn(5, 40), torch.rand(6, 5) > 0.3)
        (outputs[0] * torch.randn_like(outputs[0])).sum().backward()
        return outputs, {name: weights.grad for name, weights in network.named_parameters()}

    fast = results()
    monkeypatch.setattr(fused_gradients, "suits", lambda tensor: False)
    monkeypatch.setattr(fused_gradients, "look_up", lambda table, rows: table[rows])
    torch.testing.assert_close(fast, results())


@pytest.mark.gpu
@pytest.mark.parametrize("rows", [1, 200])
def test_a_replayed_step_gives_the_cpu_s_logits(sen, rows):
    on_gpu = Sen.pretrained(device="cuda")
    assert_agree(TorchStep(on_gpu.network, torch.device(on_gpu.device)), sen, rows)


@pytest.mark.gpu
def test_every_call_of_a_graph_takes_effect_once_and_keeps_its_output():
    total, traced = torch.zeros((), device="cuda"), []

    def add(numbers):
        traced.append(len(numbers))
        return (total.add_(numbers.sum()) * 1,)

    graphed = Graphed(add, total.device)
    sums = [graphed(np.full(1 + call % 2, call, np.float32))[0] for call in range(10)]
    assert [total.item() for total in sums] == np.cumsum(
        [call * (1 + call % 2) for call in range(10)]
    ).tolist()
    assert len(traced) == 6


def test_sen_takes_lists_and_other_integers(sen):
    views, subgoals = np.ones((2, 7, 7), np.uint8), PAPER_SUBGOALS[:2]
    _, states = sen.act(views, encode_subgoals(subgoals), [b""] * 2, np.full(2, 0.5))
    assert sen.act(views.tolist(), subgoals, [b""] * 2, [0.5, 0.5])[1] == states
    with pytest.raises(InputError, match="not float32"):
        sen.act(views.astype(np.float32), subgoals, states, [0.5, 0.5])
