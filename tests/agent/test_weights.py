import pickle

import pytest
import safetensors.torch
import torch

from lcn_sen import InputError, Lcn, Sen
from lcn_sen.lcn.config import LCN_RECIPES
from lcn_sen.lcn.training import FINE_TUNING
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.skills.abilities import UNDECLARED
from lcn_sen.training import weights
from lcn_sen.training.weights import read_weights, shipped, write_weights

SHIPPED = [(recipe, model) for recipe in ("default", "paper") for model in ("sen", "lcn")]
GOOD = shipped("default", "sen")


@pytest.mark.parametrize(("recipe", "model"), SHIPPED)
def test_shipped_weights_were_made_by_their_recipe_as_it_stands(recipe, model):
    card, _ = read_weights(shipped(recipe, model), model)
    assert card.recipe == recipe
    config = {"sen": SEN_RECIPES, "lcn": LCN_RECIPES}[model][recipe]
    if (recipe, model) == ("default", "lcn"):
        # As docs/training.md says, it was fine-tuned afterwards.
        assert "--from shipped --episodes 600000" in card.command
        config = config.model_copy(update=FINE_TUNING | {"episodes": 600_000})
    assert config.model_validate(card.config) == config
    assert card.command.startswith(f"lcn-sen train {model} --recipe {recipe} --seed {card.seed}")


def test_shipped_weights_are_small():
    assert sum(shipped(*which).stat().st_size for which in SHIPPED) < 10_000_000


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "damaged, or not a safetensors file"),
        (lambda data: data[:-100], "damaged, or not a safetensors file"),
        (lambda data: pickle.dumps({"weights": 1}), "not a safetensors file"),
        (lambda data: data[:-9000] + bytes([data[-9000] ^ 1]) + data[-8999:], "checksum"),
        (lambda data: data.replace(b"lcn-sen train", b"lcn-sen trein"), "checksum"),
        (
            lambda data: data.replace(b'"format":"1"', b'"format":"2"'),
            "format 2; this release reads format 1",
        ),
        (lambda data: safetensors.torch.save({"x": torch.zeros(1)}), "not lcn-sen weights"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    path = tmp_path / "sen.safetensors"
    path.write_bytes(damage(GOOD.read_bytes()))
    with pytest.raises(InputError, match=message):
        Sen.load(path)


def test_a_mismatched_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds SEN weights, where LCN weights are needed"):
        Lcn.load(GOOD)
    card, tensors = read_weights(GOOD, "sen")
    for change, message in [({"width": 64}, "do not fit the network"), ({"depth": 3}, "config does not fit")]:
        write_weights(tmp_path / "other", card.model_copy(update={"config": card.config | change}), tensors)
        with pytest.raises(InputError, match=message):
            Sen.load(tmp_path / "other")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"verbs": (*UNDECLARED.verbs, "juggle")}, "its verbs include 'juggle', which this release lacks"),
        ({"kinds": ("key", "anvil")}, "its kinds include 'anvil'"),
        ({"verbs": UNDECLARED.verbs[::-1]}, "new ones must be added at the end"),
        ({"verbs": UNDECLARED.verbs[:-1]}, "do not fit the network"),
    ],
)
def test_a_card_s_abilities_must_fit_this_release_and_its_tensors(tmp_path, change, message):
    card, tensors = read_weights(GOOD, "sen")
    write_weights(tmp_path / "other", card.model_copy(update=change), tensors)
    with pytest.raises(InputError, match=message):
        Sen.load(tmp_path / "other")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "sen.safetensors"
    card, tensors = read_weights(GOOD, "sen")
    write_weights(path, card, tensors)

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(weights.os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_weights(path, card.model_copy(update={"seed": 1}), tensors)
    assert read_weights(path, "sen")[0] == card


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float8_e4m3fn])
def test_numbers_that_numpy_lacks_are_refused_by_name(kind, tmp_path):
    safetensors.torch.save_file({"weight": torch.ones(2).to(kind)}, tmp_path / "sen.safetensors")
    with pytest.raises(InputError, match="holds bfloat16 or float8"):
        Sen.load(tmp_path / "sen.safetensors")


def test_diverged_weights_are_refused_even_in_the_place_of_the_shipped_ones(tmp_path, monkeypatch):
    card, arrays = read_weights(GOOD, "sen")
    monkeypatch.setattr(weights, "PRETRAINED", tmp_path)
    (tmp_path / "default").mkdir()
    write_weights(shipped("default", "sen"), card, arrays | {"mix.bias": arrays["mix.bias"] * float("nan")})
    with pytest.raises(InputError, match="NaN or infinite"):
        Sen.pretrained()
