import json
import re
import runpy
import signal
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pyarrow.dataset
import pytest
from click.testing import CliRunner
from filelock import FileLock
from minigrid.wrappers import RGBImgPartialObsWrapper

from lcn_sen import Agent
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.training.weights import shipped
from lcn_sen_cli import main
from lcn_sen_cli.datasets import collection, minari_files, reference_scores, shards
from lcn_sen_cli.datasets.reference_scores import EPISODES

ROOT = Path(__file__).parents[2]
LEVEL, ID = "BabyAI-GoToLocal-v0", "test/a-v0"
THREE_SHARDS = "MiniGrid-Empty-Random-5x5-v0", "--episodes=210", "--random-actions=0.1"


@pytest.fixture(autouse=True)
def folder(minari_folder):
    return minari_folder / ID


def invoke(*arguments):
    return CliRunner().invoke(
        main, ["collect", f"--dataset={ID}", *map(str, arguments)], catch_exceptions=False
    )


def collect(*arguments):
    result = invoke(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    printed, dataset = json.loads(result.stdout), minari.load_dataset(ID)
    assert (printed["episodes"], printed["steps"]) == (dataset.total_episodes, dataset.total_steps)
    return printed, dataset


def refusal(*arguments):
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def metadata(dataset):
    return list(dataset.storage.get_episode_metadata(dataset.episode_indices))


def contents(dataset):
    def plain(value):
        return (
            {k: plain(v) for k, v in value.items()} if isinstance(value, dict) else np.asarray(value).tolist()
        )

    return [plain(vars(episode) | about) for episode, about in zip(dataset, metadata(dataset), strict=True)]


def assert_replays(dataset, make):
    assert len(dataset)
    for episode, about in zip(dataset, metadata(dataset), strict=True):
        env = make()
        first, _ = env.reset(seed=about["seed"])
        seen, rewards, terminations, truncations, _ = zip(*map(env.step, episode.actions), strict=True)
        assert set(episode.observations) == set(first)
        for name, stored in episode.observations.items():
            assert np.array_equal(stored, [each[name] for each in (first, *seen)]), name
        assert episode.rewards.tolist() == list(rewards)
        assert episode.terminations.tolist() == list(terminations)
        assert episode.truncations.tolist() == list(truncations)
        assert about["success"] == (sum(rewards) > 0)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINARI_DATASETS_PATH", str(tmp_path_factory.mktemp("datasets")))
        return contents(collect(*THREE_SHARDS)[1])


@pytest.mark.parametrize(
    ("level", "pixels", "data_format", "settings"),
    [
        (LEVEL, False, "hdf5", {}),
        ("BabyAI-PutNextLocal-v0", True, "parquet", {}),
        ("MiniGrid-DoorKey-5x5-v0", True, "hdf5", {}),
        ("MiniGrid-Dynamic-Obstacles-5x5-v0", False, "arrow", {}),
        ("MiniGrid-LavaGapS5-v0", True, "arrow", {"agent_view_size": 5, "max_episode_steps": 9}),
    ],
)
def test_the_real_minigrid_replays_what_is_stored(level, pixels, data_format, settings):
    def real():
        env = gymnasium.make(level, **settings)
        return RGBImgPartialObsWrapper(env) if pixels else env

    options = [f"--env-arg={name}={value}" for name, value in settings.items()] + ["--pixels"] * pixels
    _, dataset = collect(
        level, "--episodes=4", "--seed=3", "--random-actions=0.2", "--format", data_format, *options
    )
    assert data_format == dataset.storage.FORMAT
    assert_replays(dataset, real)
    assert_replays(dataset, lambda: dataset.recover_environment(eval_env=True))
    recovered = dataset.recover_environment(render_mode="rgb_array")
    assert_replays(dataset, lambda: recovered)
    assert recovered.reset()[0] in dataset.observation_space
    assert recovered.render().shape[0] == 32 * recovered.unwrapped.height
    assert list(minari.list_local_datasets()) == [ID]


def test_a_built_in_task_is_explored_and_replays_in_its_gymnasium_environment():
    printed, dataset = collect("three-room", "--episodes=5")
    assert printed["successes"] >= 4
    assert_replays(dataset, lambda: gymnasium.make("LcnSen/ThreeRoom-v0"))


def test_a_task_file_s_dataset_outlives_the_file(tmp_path):
    path = tmp_path / "task.toml"
    path.write_bytes((ROOT / "examples" / "lava-maze.toml").read_bytes())
    _, dataset = collect(path, "--episodes=2", "--pixels")
    assert_replays(dataset, lambda: gymnasium.make("LcnSen/TaskFile-v0", task=path, pixels=True))
    path.unlink()
    assert_replays(dataset, dataset.recover_environment)


def test_a_user_s_level_keeps_its_own_objects_and_its_chance():
    _, dataset = collect("user_levels:User-Hall-v0", "--episodes=2", "--env-arg=size=6")
    assert any((episode.observations["image"] == 42).any() for episode in dataset)
    assert_replays(dataset, lambda: gymnasium.make("User-Hall-v0", size=6))
    _, dataset = collect("user_levels:User-Windy-v0", "--episodes=2", "--overwrite")
    assert_replays(dataset, dataset.recover_environment)


def test_advice_and_sentences_are_those_of_an_agent_that_is_told_the_actions_taken(lcn, sen, monkeypatch):
    _, dataset = collect("BabyAI-PickupLoc-v0", "--episodes=12", "--seed=7", "--random-actions=0.3")
    monkeypatch.setattr("lcn_sen.interface.base_agent.checked_seed", lambda seed: seed)
    strays = []
    for episode, about in zip(dataset, metadata(dataset), strict=True):
        agent, said = Agent(lcn, sen), []
        agent.reset(int(derive(7, Stream.ACTION, about["episode"])[0]))
        for image, taken in zip(
            episode.observations["image"][:-1], [None, *episode.actions[:-1]], strict=True
        ):
            said.append((agent.act(image, taken, mission=episode.observations["mission"][0]), agent.sentence))
        assert [*said, (-1, "")] == list(
            zip(episode.infos["advice"], episode.infos["sentence"].astype(str), strict=True)
        )
        strays += list(episode.actions != episode.infos["advice"][:-1])
    assert 0.15 < np.mean(strays) < 0.35


def test_with_only_successes_the_stored_episodes_are_counted():
    options = LEVEL, "--env-arg=max_steps=3", "--overwrite"
    printed, dataset = collect(*options, "--episodes=6", "--only-successes")
    assert printed["episodes"] == printed["successes"] == 6 < printed["played"]
    kept = contents(dataset)
    every = contents(collect(*options, "--episodes", printed["played"])[1])
    assert [each | {"id": 0} for each in kept] == [each | {"id": 0} for each in every if each["success"]]


def test_a_collection_of_successes_gives_up(monkeypatch):
    monkeypatch.setattr(collection, "MAX_LEFT_OUT", 100)
    assert "gave up after 100" in refusal(
        "MiniGrid-Empty-5x5-v0", "--env-arg=max_steps=1", "--only-successes"
    )


def test_the_agent_does_not_explore_again_in_each_shard(uninterrupted, monkeypatch):
    begun, play = [], shards.play_shard
    monkeypatch.setattr(
        shards, "play_shard", lambda *given: begun.append(given[2].point.known) or play(*given)
    )
    collect(*THREE_SHARDS)
    assert begun[0] is None
    assert begun[1].solution
    assert begun[1] == begun[2]
    assert [each["episode"] for each in uninterrupted] == list(range(1, 211))
    assert len({each["seed"] for each in uninterrupted}) == 210


def test_workers_give_the_same_data(uninterrupted):
    assert contents(collect(*THREE_SHARDS, "--workers=2")[1]) == uninterrupted


def break_second_write(monkeypatch, fault):
    append = minari_files.MinariWriter._append

    def faulty(writer, shard):
        if writer.checkpoint.groups:
            fault(writer.folder / "data")
        append(writer, shard)

    monkeypatch.setattr(minari_files.MinariWriter, "_append", faulty)


def test_a_stopped_collection_loads_and_goes_on_only_with_its_settings(uninterrupted, folder, monkeypatch):
    with monkeypatch.context() as patch:
        break_second_write(patch, lambda _: signal.raise_signal(signal.SIGTERM))
        assert invoke(*THREE_SHARDS).exit_code == 130
    assert contents(minari.load_dataset(ID)) == uninterrupted[:200]
    assert "(--seed; --pixels)" in refusal(*THREE_SHARDS, "--seed=1", "--pixels")
    assert "(--weights)" in refusal(*THREE_SHARDS, "--weights", shipped("paper", "sen").parent)
    assert "going on after 200 of 210" in invoke(*THREE_SHARDS).stderr
    assert contents(minari.load_dataset(ID)) == uninterrupted
    assert [path.name for path in folder.iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("module", "stopped_in", "message", "episodes"),
    [
        (shards, "Transcriber", "nothing has been replaced", 2),
        (minari_files.MinariWriter, "_complete", "is whole", 3),
    ],
)
def test_a_stopped_overwrite_says_which_dataset_is_left(module, stopped_in, message, episodes, monkeypatch):
    collect(LEVEL, "--episodes=2")
    monkeypatch.setattr(module, stopped_in, lambda *_: signal.raise_signal(signal.SIGTERM))
    result = invoke(LEVEL, "--episodes=3", "--overwrite")
    assert result.exit_code == 130
    assert message in result.stderr
    assert len(minari.load_dataset(ID)) == episodes


def test_no_dataset_is_put_inside_another(folder):
    collect(LEVEL, "--episodes=1")
    assert "inside the dataset" in refusal(LEVEL, "--episodes=1", f"--dataset={ID}/noisy/b-v0")
    assert [path.name for path in folder.iterdir()] == ["data"]


def test_a_write_that_was_cut_is_made_good(uninterrupted, monkeypatch):
    def fill_the_disk(data):
        for path in data.iterdir():
            path.write_bytes(path.read_bytes()[:100])
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        break_second_write(patch, fill_the_disk)
        assert "No space left" in refusal(*THREE_SHARDS)
    assert "going on after 200 of 210" in invoke(*THREE_SHARDS).stderr
    assert contents(minari.load_dataset(ID)) == uninterrupted


def test_nothing_is_overwritten_unasked(folder, tmp_path):
    before = contents(collect(LEVEL, "--episodes=2")[1])
    assert "add --overwrite" in refusal(LEVEL, "--episodes=3")
    (tmp_path / "sen.safetensors").write_text("no weights")
    assert "damaged" in refusal(LEVEL, "--overwrite", "--weights", tmp_path)
    with FileLock(folder / ".lock"):
        assert "another process" in refusal(LEVEL, "--overwrite")
    assert contents(minari.load_dataset(ID)) == before
    assert len(collect(LEVEL, "--episodes=3", "--overwrite")[1]) == 3
    (folder / "data").rename(folder / "notes")
    assert "is no dataset" in refusal(LEVEL, "--overwrite")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([LEVEL, "--dataset=unversioned"], "is no dataset id"),
        ([LEVEL, "--dataset=../up-v0"], "is no dataset id"),
        ([LEVEL, "--random-actions=nan"], "from 0 to 1"),
        ([LEVEL, "--ray=nowhere"], "expected HOST:PORT"),
        (["BabyAI-GoToLokal-v0"], "did you mean"),
        (["three-room", "--env-arg=size=3"], "a task file holds its own"),
        (["user_levels:User-Hall-v0", "--env-arg=fails_in=step"], "no floor"),
    ],
)
def test_bad_input_leaves_no_dataset(arguments, message, folder):
    assert message in refusal(*arguments)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        *((f"{namespace}/x-v0", "may be 'data'") for namespace in ("data", "my/data", "my/Data/own")),
        ("my//own/x-v0", "as my/own/x-v0"),
        ("x-v01", "as x-v1"),
    ],
)
def test_an_id_that_minari_cannot_list_is_refused_before_anything_is_written(dataset, message, tmp_path):
    assert message in refusal(LEVEL, f"--dataset={dataset}")
    assert list(tmp_path.glob("datasets/*")) == []


def test_a_namespace_is_not_taken_for_an_unfinished_dataset():
    assert invoke(LEVEL, "--episodes=1", f"--dataset={ID}/unfinished/b-v0").exit_code == 0
    assert "is a namespace" in refusal(LEVEL)
    assert list(minari.list_local_datasets()) == [f"{ID}/unfinished/b-v0"]


def test_the_page_s_examples_run(capsys):
    collect(LEVEL, "--episodes=3")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "datasets.md").read_text(), re.DOTALL)
    code = "\n".join(block for block in blocks if "polars" not in block and "d3rlpy" not in block)
    exec(code.replace("babyai/goto-local-v0", ID), {})
    assert capsys.readouterr().out.startswith("go to ")


def test_the_behavior_cloning_example_learns(monkeypatch, capsys):
    collect(LEVEL, "--episodes=20")
    monkeypatch.setattr("sys.argv", ["", ID, "--epochs=30", "--test-episodes=2"])
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(str(ROOT / "examples" / "behavior_cloning.py"))
    printed = capsys.readouterr().out
    first, *_, last = map(float, re.findall(r"loss (.*)", printed))
    assert last < 0.7 * first
    assert "of 2 new levels" in printed


@pytest.mark.parametrize("pixels", [False, True])
def test_a_level_s_own_types_are_stored_as_themselves(pixels):
    _, dataset = collect("own_types:Own-Mine-v0", "--episodes", 1, *["--pixels"] * pixels)
    env = gymnasium.make("Own-Mine-v0").unwrapped
    symbols = env.reset(seed=0)[0]["image"]
    expected = env.get_frame(tile_size=8, agent_pov=True) if pixels else symbols
    np.testing.assert_array_equal(dataset[0].observations["image"][0], expected)


@pytest.mark.parametrize("data_format", ["hdf5", "arrow", "parquet"])
def test_combined_datasets_keep_every_field(data_format):
    options = LEVEL, "--episodes=4", "--format", data_format, "--position", "--grid"
    for name, more in {"a-v0": [], "b-v0": ["--quality=poor", "--seed=1"]}.items():
        assert invoke(*options, *more, "--dataset", name).exit_code == 0
    parts = [minari.load_dataset(name) for name in ("a-v0", "b-v0")]
    minari.combine_datasets(parts, "both-v0")
    both = contents(minari.load_dataset("both-v0"))
    for combined, before in zip(both, contents(parts[0]) + contents(parts[1]), strict=True):
        assert (combined["infos"], combined["seed"]) == (before["infos"], before["seed"])
        assert set(np.ravel(combined["infos"]["success"])) == {before["success"]}
        assert 0 <= combined["seed"] < 2**63
    assert {np.ravel(each["infos"]["success"])[0] for each in both} == {True, False}


def test_a_parquet_dataset_is_also_one_table():
    _, dataset = collect(LEVEL, "--episodes=3", "--format=parquet")
    files = pyarrow.dataset.dataset(
        dataset.storage.data_path, partitioning=["episode_id"], ignore_prefixes=["metadata"]
    )
    advice = np.concatenate([episode.infos["advice"] for episode in dataset], axis=None)
    assert files.to_table().flatten()["infos.advice"].to_pylist() == advice.tolist()


def test_scores_are_normalized_alike_for_every_quality(monkeypatch):
    monkeypatch.setattr(reference_scores, "EPISODES", EPISODES)
    scores = {}
    for quality in ("expert", "poor", "random"):
        printed, dataset = collect(LEVEL, "--episodes=50", "--quality", quality, "--overwrite")
        scores[quality] = minari.get_normalized_score(dataset, np.array([printed["mean_return"], 0.5]))
    assert scores["expert"][0] == pytest.approx(1, abs=0.1)
    assert scores["random"][0] == pytest.approx(0, abs=0.2)
    assert len({half for _, half in scores.values()}) == 1


@pytest.mark.parametrize("options", [["--image-only"], ["--image-only", "--full-view"], ["--full-view"]])
def test_both_environments_give_the_stored_form_of_observation(options):
    _, dataset = collect("MiniGrid-DoorKey-5x5-v0", "--episodes=1", *options)
    episode, (about,) = dataset[0], metadata(dataset)
    for env in (dataset.recover_environment(), dataset.recover_environment(eval_env=True)):
        seen = [env.reset(seed=about["seed"])[0], *(env.step(action)[0] for action in episode.actions)]
        assert all(observation in dataset.observation_space for observation in seen)
        if "--image-only" in options:
            np.testing.assert_array_equal(seen, episode.observations)
        else:
            np.testing.assert_array_equal([each["image"] for each in seen], episode.observations["image"])
