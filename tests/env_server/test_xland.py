"""The real xminigrid package, through the commands."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from invoking import as_json, invoke
from lcn_sen_env.levels.xland import XLand

pytestmark = pytest.mark.xland

LEVEL = "XLand-MiniGrid-R1-9x9"
STAR, HEX, PYRAMID = [12, 8], [11, 11], [5, 1]
CHAIN = {"goal": [3, *HEX, 0, 0], "rules": [[1, *STAR, *HEX, 0, 0]], "init_tiles": [STAR, PYRAMID]}
"""The orange star becomes a pink hex in the hands, and the goal is to come next to that."""
HOLD = {"goal": [1, *PYRAMID, 0, 0], "rules": [[0] * 7], "init_tiles": [STAR, PYRAMID]}


def settings(**given):
    return [f"--env-arg={name}={value}" for name, value in given.items()]


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "rules.json").write_text(
        json.dumps({"source": "ours", "mine": [HOLD, CHAIN]}), "utf-8-sig"
    )
    return path


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """A benchmark of two rule sets in the package's cache, so that nothing is downloaded."""
    from xminigrid import benchmarks

    parts = {"goals": "goal", "rules": "rules", "init_tiles": "init_tiles"}
    arrays = {name: np.array([HOLD[part], CHAIN[part]], np.uint8) for name, part in parts.items()}
    benchmarks.save_bz2_pickle(
        arrays | {"num_rules": np.arange(2)}, tmp_path / benchmarks.NAME2HFFILENAME["small-1m"]
    )
    monkeypatch.setattr(benchmarks, "DATA_PATH", str(tmp_path))


def test_the_adapter_shows_the_package_s_view_and_neither_the_hands_nor_the_rules():
    import xminigrid

    ours, (theirs, _) = XLand(LEVEL, CHAIN), xminigrid.make(LEVEL)
    step, (seen, _), held = __import__("jax").jit(theirs.step), ours.reset(seed=1), set()
    moves = {0: (1, 0), 1: (0, 1), 2: (-1, 0), 3: (0, -1)}
    for action in np.random.default_rng(0).choice(6, 600, p=[0.15, 0.15, 0.35, 0.3, 0.03, 0.02]).tolist():
        before, place = ours._now, ours.agent_pos
        seen, _, terminated, truncated, _ = ours.step(action)
        now = step(ours._params, before, {0: 2, 2: 0}.get(action, action))
        view = np.array(now.observation).transpose(1, 0, 2)
        assert tuple(ours.agent_pos - place) in ((0, 0), moves[seen["direction"]])
        assert seen.keys() == {"image", "direction", "names"}
        assert not seen["image"][2, 4].any()
        for tile, words in ((STAR, ("orange", "star")), (PYRAMID, ("red", "pyramid"))):
            for kind, color, _ in seen["image"][(view == tile).all(-1)].tolist():
                assert (seen["names"].color(color), seen["names"].kind(kind)) == words
        assert ((seen["image"][..., 0] == 2) == np.isin(view[..., 0], (0, 2))).all()
        held.add(ours.carrying)
        if terminated or truncated:
            ours.reset()
    assert len(held) > 1


def test_a_rule_set_is_the_same_from_a_benchmark_a_file_or_the_command_line(cached, file, tmp_path):
    sources = (
        settings(benchmark="small-1m", ruleset=1),
        settings(file=file, benchmark="mine", ruleset=1),
        settings(ruleset=json.dumps(CHAIN)),
    )
    runs = [
        as_json("run", LEVEL, *source, "--episodes", 12, "--gif", tmp_path / "x.gif") for source in sources
    ]
    assert len({run["mean_return"] for run in runs}) == 1
    assert runs[0]["successes"] == 12
    assert "picking up the orange star turns it into a pink hex" in str(runs[0]["rules"])
    with Image.open(tmp_path / "x.gif") as gif:
        assert gif.n_frames > 2


def test_its_ports_of_minigrid_s_levels_play_too():
    assert as_json("eval", "xminigrid:MiniGrid-DoorKey-6x6", "--episodes", 10)["successes"] == 10


def test_a_dataset_replays_in_the_package(file, tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    source = settings(file=file, benchmark="mine", ruleset=1)
    assert as_json("collect", LEVEL, *source, "--episodes", 3, "--dataset", "xland-v0")["successes"] == 3
    dataset = minari.load_dataset("xland-v0")
    env, episode, (about,) = (
        dataset.recover_environment(),
        dataset[2],
        dataset.storage.get_episode_metadata([2]),
    )
    env.reset(seed=int(about["seed"]))
    assert [env.step(action)[1] for action in episode.actions] == episode.rewards.tolist()
    assert dataset.action_space.n == 6


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        (LEVEL, {}, "it needs a rule set"),
        (LEVEL, {"benchmark": "small-1m", "ruleset": 2}, "from 0 to 1"),
        (LEVEL, {"benchmark": "tiny", "ruleset": 0}, "trivial-21k"),
        (LEVEL, {"file": "FILE", "ruleset": 0}, "benchmark=NAME: mine"),
        (LEVEL, {"file": "nowhere.json"}, "nowhere.json"),
        (LEVEL, {"ruleset": json.dumps(HOLD | {"init_tiles": [[13, 1]]})}, "init_tiles"),
        ("XLand-MiniGrid-R3-9x9", {}, "XLand-MiniGrid-R2-9x9"),
        ("xminigrid:MiniGrid-Unlock", {"ruleset": 0}, "only the XLand-MiniGrid-* environments"),
    ],
)
def test_a_mistake_is_explained(cached, file, name, given, message):
    result = invoke("run", name, *(text.replace("FILE", str(file)) for text in settings(**given)))
    assert result.exit_code == 2
    assert message in result.stderr


def test_naming_the_level_imports_no_jax():
    program = (
        f"import sys, lcn_sen_env; lcn_sen_env.import_levels({LEVEL!r}); assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
