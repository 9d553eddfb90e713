"""The reader on a tiny random encoder. Nothing is downloaded."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

from lcn_sen import Lcn
from lcn_sen.lcn import training
from lcn_sen.lcn.reader import learner
from lcn_sen.lcn.reader.encoder import WINDOW, Encoder
from lcn_sen.lcn.reader.encoder_learner import EncoderLearner
from lcn_sen.lcn.reader.pretrained_model import pretrained_model, revision_of
from lcn_sen.training import checkpoints
from lcn_sen.training.folders import PRETRAINED, folder_named
from lcn_sen.training.weights import read_weights
from lcn_sen_cli import main
from tiny_encoder import build


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def train(*arguments):
    return invoke("train", "lcn", "--episodes", 128, "--device", "cpu", *arguments)


def refusal(result):
    assert (result.exit_code, result.stdout) == (2, "")
    return " ".join(result.stderr.split())


@pytest.fixture(autouse=True)
def tiny(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(learner, "SORTED_BATCHES", 1)
    monkeypatch.setitem(training.ON_AN_ENCODER, "width", 8)
    build("tiny")


@pytest.fixture
def trained():
    assert train("--encoder", "tiny", "--out", "mine").exit_code == 0


def test_the_weights_name_their_encoder_and_hold_none_of_it(trained, tmp_path, monkeypatch):
    card, tensors = read_weights(tmp_path / "mine" / "lcn.safetensors", "lcn")
    assert card.config["encoder"] == str(tmp_path / "tiny")
    assert {name.split(".")[1] for name in tensors if name.startswith("words")} == {
        "probe",
        "edge",
        "flags",
        "project",
    }
    monkeypatch.chdir("mine")
    missions = [
        "open the red door",
        "捡起钥匙。",
        "?",
        "",
        "\u0301",
        "x" * 24 * 100,
        "unpronounceable door " * 90,
    ]
    for reading in Lcn.load(Path("lcn.safetensors")).read(missions):
        assert reading.steps or reading.refusal


def test_training_can_be_resumed_and_fine_tuned(monkeypatch):
    with monkeypatch.context() as patch:
        update = EncoderLearner.update

        def interrupted(self, number):
            if number:
                raise KeyboardInterrupt
            return update(self, number)

        patch.setattr(EncoderLearner, "update", interrupted)
        patch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
        assert train("--encoder", "tiny", "--out", "mine").exit_code == 130
    assert "encoder was" in refusal(train("--episodes", 1, "--from", "shipped", "--out", "mine", "--resume"))
    assert train("--encoder", "tiny", "--out", "mine", "--resume").exit_code == 0
    assert train("--from", "mine", "--out", "tuned").exit_code == 0
    first, second = (Lcn.load(Path(folder, "lcn.safetensors")).network for folder in ("mine", "tuned"))
    assert second.config.encoder == first.config.encoder
    assert torch.allclose(first.words.project.weight, second.words.project.weight, atol=0.01)
    assert "--encoder goes neither" in refusal(train("--from", "mine", "--encoder", "tiny"))


def test_a_long_mission_is_encoded_a_window_at_a_time():
    encoder = Encoder("tiny", 8)
    window = ["open", "the", "red", "door"] * (WINDOW // 4)
    short, long = encoder.encode([window, window * 3])
    assert torch.allclose(long, short.repeat(3, 1), atol=1e-5)


def test_the_encoder_s_pieces_are_the_words_of_a_script_with_no_spaces():
    assert Encoder("tiny", 8).tokens_of("Die Tür, 钥匙") == ["Die", "Tür", ",", "钥匙"]


@pytest.mark.parametrize("change", [{"seed": 1}, {"width": 8}])
def test_another_encoder_is_refused(trained, change):
    build("tiny", **change)
    assert "not the one that these weights" in refusal(invoke("read", "open a door", "--weights", "mine"))


def test_a_missing_encoder_is_named(trained):
    shutil.rmtree("tiny")
    pretrained_model.cache_clear()
    assert "tiny' is missing" in refusal(invoke("read", "open a door", "--weights", "mine"))
    assert "cannot be had from the Hugging Face hub" in refusal(train("--encoder", "nobody/nothing"))


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers.utils", None)
    assert "pip install '.[encoder]'" in refusal(invoke("read", "open a door", "--weights", "multilingual"))


@pytest.mark.parametrize("pattern", ["*", "config.json", "tokenizer*", "*.safetensors"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("{")])
def test_a_folder_that_is_no_model_is_refused(pattern, damage):
    for path in list(Path("tiny").glob(pattern)):
        damage(path)
    assert "holds no model" in refusal(train("--encoder", "tiny"))


def configure(**settings):
    path = Path("tiny", "config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def test_weights_that_lack_a_layer_are_refused():
    configure(num_hidden_layers=8)
    assert "its weights lack" in refusal(train("--encoder", "tiny"))


@pytest.mark.parametrize("name", ["pytorch_model.bin", "adapter_model.bin"])
def test_a_pickle_is_not_loaded(name):
    from safetensors.torch import load_file

    torch.save(load_file("tiny/model.safetensors"), f"tiny/{name}")
    Path("tiny/model.safetensors").unlink()
    configure(transformers_weights=name)
    assert "holds no model" in refusal(train("--encoder", "tiny"))


def download(commit, **settings):
    """Put a commit of the hub's model `our/tiny` in the cache, as the latest."""
    cached = Path("hub", "models--our--tiny")
    build(cached / "snapshots" / commit, **settings)
    (cached / "refs").mkdir(exist_ok=True)
    (cached / "refs" / "main").write_text(commit)
    return cached / "snapshots" / commit


def test_weights_keep_to_the_commit_that_they_were_trained_on():
    download("a" * 40)
    assert train("--encoder", "our/tiny", "--out", "mine").exit_code == 0
    download("b" * 40, seed=1)
    assert train("--encoder", "our/tiny", "--out", "mine", "--resume").exit_code == 0
    assert train("--from", "mine", "--out", "tuned").exit_code == 0
    for folder in ("mine", "tuned"):
        assert Lcn.load(Path(folder, "lcn.safetensors")).network.config.encoder_revision == "a" * 40


def test_the_shipped_weights_encoder_is_pinned():
    card, _ = read_weights(PRETRAINED / "multilingual" / "lcn.safetensors", "lcn")
    assert revision_of(card.config["encoder"]) == "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"


def test_the_hub_is_not_asked_to_convert_a_pickle(monkeypatch):
    snapshot, asked = download("a" * 40), []
    (snapshot / "model.safetensors").rename(snapshot / "pytorch_model.bin")
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda name, **_: asked.append(name))
    assert "cannot be had" in refusal(train("--encoder", "our/tiny"))
    assert asked == []


def test_loading_is_quiet_and_leaves_the_process_s_settings_alone(capfd):
    from huggingface_hub.utils import are_progress_bars_disabled
    from transformers.utils import logging

    variables, _ = dict(os.environ), capfd.readouterr()
    pretrained_model("tiny")
    assert capfd.readouterr() == ("", "")
    assert (logging.get_verbosity(), os.environ) == (logging.WARNING, variables)
    assert (logging.tqdm(disable=False).disable, are_progress_bars_disabled()) == (False, False)


def test_a_model_s_own_code_is_not_run():
    Path("tiny/own.py").write_text("open('ran', 'w').close()")
    configure(model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    assert "holds no model" in refusal(train("--encoder", "tiny"))
    assert not Path("ran").exists()


def test_the_word_multilingual_names_the_shipped_weights_unless_it_is_a_folder():
    assert folder_named("multilingual") == PRETRAINED / "multilingual"
    assert (PRETRAINED / "multilingual" / "lcn.safetensors").stat().st_size < 3_000_000
    Path("multilingual").mkdir()
    assert "holds neither" in refusal(invoke("read", "open a door", "--weights", "multilingual"))
