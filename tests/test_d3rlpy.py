"""d3rlpy pins an old Gymnasium, so `make test-d3rlpy` is where this runs."""

import re
from pathlib import Path

import minari
import numpy as np
import pytest
from click.testing import CliRunner

from lcn_sen_cli import main

pytestmark = pytest.mark.d3rlpy
ID = "goto-v0"


@pytest.fixture(autouse=True)
def collected(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # With so low a limit, some episodes are won on their very last step.
    level = ["BabyAI-GoToLocal-v0", "--env-arg=max_steps=4", "--episodes=40"]
    result = CliRunner().invoke(
        main, ["collect", *level, "--image-only", "--dataset", ID], catch_exceptions=False
    )
    assert result.exit_code == 0, result.stderr


def test_d3rlpy_loads_a_dataset_of_images():
    import d3rlpy

    buffer, env = d3rlpy.datasets.get_minari(ID)
    assert buffer.size() == 40
    assert env.reset(seed=0)[0].shape == env.step(0)[0].shape == buffer.episodes[0].observations.shape[1:]


def test_the_page_s_example_pairs_each_action_with_its_observation():
    page = (Path(__file__).parents[1] / "docs" / "datasets.md").read_text()
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "d3rlpy" in block)
    exec(code, found := {})
    for ours, stored in zip(found["buffer"].episodes, minari.load_dataset(ID), strict=True):
        np.testing.assert_array_equal(ours.observations, stored.observations[:-1])
        np.testing.assert_array_equal(ours.actions[:, 0], stored.actions)
