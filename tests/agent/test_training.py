import os
import signal
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lcn_sen import InputError, Lcn, Sen
from lcn_sen.lcn.config import ReaderConfig
from lcn_sen.lcn.evaluation import evaluate_lcn
from lcn_sen.lcn.reader.learner import ReaderLearner
from lcn_sen.lcn.training import learner_for
from lcn_sen.paper.lcn.config import LcnConfig
from lcn_sen.paper.lcn.learner import LcnLearner
from lcn_sen.practice import Randomization
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.sen.learner import SenLearner
from lcn_sen.sen.networks import build_network
from lcn_sen.sen.states import StateFormat
from lcn_sen.training import checkpoints
from lcn_sen.training.weights import Card, read_weights
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_experiments.scores.babyai_missions import measure_babyai_missions

CPU = torch.device("cpu")


def sen_learner(recipe="default", device=CPU, **settings):
    return SenLearner(SEN_RECIPES[recipe].model_copy(update=settings), OneRoom, 0, device)


def card_for(learner, model="sen", **fields):
    return Card(
        model=model, recipe="default", config=learner.config.model_dump(), seed=0, command="test", **fields
    )


@pytest.mark.parametrize(("recipe", "frames"), [("default", 100_000), ("paper", 300_000)])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_short_run_of_sen_learns(tmp_path, recipe, frames, device):
    # Learning to search a room takes millions of frames, so the target stays put.
    sparse = Randomization(**dict.fromkeys(Randomization.model_fields, False))
    learner = sen_learner(
        recipe, torch.device(device), frames=frames, envs=128, width=64, randomization=sparse, skills="paper"
    )
    rates = []
    path = checkpoints.train(
        learner, card_for(learner), tmp_path, report=lambda done, figures: rates.append(figures["success"])
    )
    tenth = len(rates) // 10
    # The first tenth flatters: successes end sooner than timeouts.
    assert fmean(rates[-tenth:]) > fmean(rates[tenth : 2 * tenth]) + 0.25
    assert read_weights(path, "sen")[0].verbs == Sen.load(path).abilities.verbs == ("pick up", "open")
    log = EventAccumulator(str(tmp_path / "tensorboard" / "sen")).Reload()
    assert [event.value for event in log.Scalars("sen/success")] == pytest.approx(rates)


def test_a_short_run_of_the_paper_s_lcn_learns(tmp_path, sen):
    small = LcnConfig(
        episodes=45_000, envs=72, corpus_sentences=3000, width=32, learning_rate=1e-2, batch=128
    )
    learner = LcnLearner(small, OneRoom, 0, CPU)
    before = evaluate_lcn(Lcn(learner.network), sen, OneRoom, 300, 70, held_out=False).exact
    path = checkpoints.train(learner, card_for(learner, "lcn", vocabulary=learner.vocabulary), tmp_path)
    assert before < 0.2
    assert evaluate_lcn(Lcn.load(path), sen, OneRoom, 300, 70, held_out=False).exact > 0.8


def test_a_short_run_of_the_reader_learns_and_a_resumed_one_keeps_its_words(tmp_path):
    def right(lcn):
        return 1 - len(measure_babyai_missions(lcn, 60, 70_000)["misses"]) / 60

    small = ReaderConfig(corpus_sentences=1500, spelling_buckets=500, word_size=32, width=48, sure=0)
    hasty = small.model_copy(update={"episodes": 4800, "batch": 32, "learning_rate": 1.5e-2})
    learner = ReaderLearner(hasty, 0, CPU)
    before = right(Lcn(learner.network))
    path = checkpoints.train(learner, card_for(learner, "lcn", vocabulary=learner.vocabulary), tmp_path)
    assert before < 0.1
    assert right(Lcn.load(path)) > 0.6
    resumed = learner_for("default", OneRoom, 0, CPU, checkpoint=checkpoints.checkpoint_in(tmp_path, "lcn"))
    assert resumed.vocabulary == learner.vocabulary


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_the_process_that_writes_missions_ends_with_the_training(tmp_path, new_processes, is_interrupted):
    tiny = ReaderConfig(episodes=8, corpus_sentences=100, word_size=8, width=8, batch=4)
    learner, writers = ReaderLearner(tiny, 0, CPU), set()

    def report(done, figures):
        writers.update(new_processes())
        if is_interrupted:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) if is_interrupted else nullcontext():
        checkpoints.train(learner, card_for(learner, "lcn"), tmp_path, report=report)
    assert [writer.is_alive() for writer in writers] == [False]


def test_the_process_that_writes_missions_leaves_ctrl_c_to_the_training(tmp_path, new_processes):
    """A terminal signals both. If the writer left first, torch would wait five seconds for it."""
    longer_than_its_queue = ReaderConfig(episodes=200, corpus_sentences=100, word_size=8, width=8, batch=4)
    learner = ReaderLearner(longer_than_its_queue, 0, CPU)

    def report(done, figures):
        (writer,) = new_processes()
        os.kill(writer.pid, signal.SIGINT)

    path = checkpoints.train(learner, card_for(learner, "lcn"), tmp_path, report=report)
    assert read_weights(path, "lcn")[0].updates == 50


def test_training_resumes_from_its_checkpoint_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    small = {"frames": 6 * 16 * 16, "envs": 16}

    def interrupt(done, figures):
        if done == 4:
            raise KeyboardInterrupt

    first = sen_learner(**small)
    with pytest.raises(KeyboardInterrupt):
        checkpoints.train(first, card_for(first), tmp_path, report=interrupt)
    second = sen_learner(**small)
    with pytest.raises(InputError, match="pass --resume"):
        checkpoints.train(second, card_for(second), tmp_path)
    other = sen_learner(**small, discount=0.5)
    with pytest.raises(InputError, match="other settings: discount"):
        checkpoints.train(other, card_for(other), tmp_path, resume=True)

    assert checkpoints._resume(second, card_for(second), tmp_path / "sen.checkpoint.safetensors") == 4
    torch.testing.assert_close(checkpoints._snapshot(second), checkpoints._snapshot(first), rtol=0, atol=0)
    updates = []
    path = checkpoints.train(
        second, card_for(second), tmp_path, resume=True, report=lambda done, _: updates.append(done)
    )
    assert updates == [5, 6]
    assert read_weights(path, "sen")[0].updates == 6


@pytest.mark.gpu
def test_both_networks_train_and_run_on_a_gpu(tmp_path):
    cuda = torch.device("cuda")
    low = sen_learner(frames=20_000, device=cuda)
    high = ReaderLearner(ReaderConfig(episodes=1000, corpus_sentences=1000), 0, cuda)
    assert Sen.load(checkpoints.train(low, card_for(low), tmp_path), device="cuda").version
    assert Lcn.load(
        checkpoints.train(high, card_for(high, "lcn", vocabulary=high.vocabulary), tmp_path), device="cuda"
    ).version
    planner, executor = Lcn.pretrained(device="cuda"), Sen.pretrained(device="cuda")
    assert evaluate_lcn(planner, executor, OneRoom, 1000, 70, held_out=False).executed > 0.99


def test_a_network_that_starts_from_older_weights_acts_as_they_do():
    older = Sen.load(Path(__file__).parents[1] / "compatibility" / "released" / "1" / "sen.safetensors")
    config = SEN_RECIPES["default"].model_copy(update={"width": older.network.width})
    grown = build_network(config)
    grown.start_from(older.network)
    rooms = OneRoom(500, skills=older.abilities)
    rooms.reset(np.arange(500, dtype=np.uint64))
    assert len(grown.abilities.verbs) > len(older.abilities.verbs)
    inputs = rooms.views(), rooms.subgoals(), [b""] * 500, np.linspace(0, 0.99, 500)
    both = Sen(grown), older
    for executor in both:
        executor.states = StateFormat(executor.network.width, executor.version, is_compact=False)
    (ours, our_states), (theirs, their_states) = (executor.act(*inputs) for executor in both)
    assert ours.tolist() == theirs.tolist()
    memories = (
        [np.frombuffer(state[:64], np.float32) for state in states] for states in (our_states, their_states)
    )
    np.testing.assert_allclose(*memories, atol=1e-5)
