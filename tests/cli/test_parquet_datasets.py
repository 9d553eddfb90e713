import json
import re
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from filelock import FileLock
from minigrid.envs.babyai.core.verifier import GoToInstr, ObjDesc, OpenInstr, PickupInstr, PutNextInstr
from minigrid.wrappers import FullyObsWrapper, RGBImgPartialObsWrapper

import mechanisms
from lcn_sen_cli import main
from lcn_sen_cli.datasets import collection, parquet_files, shards
from lcn_sen_cli.datasets.parquet_folder import ParquetWriter

LEVEL = "BabyAI-GoToLocal-v0"
MANY_SHARDS = "MiniGrid-Empty-Random-5x5-v0", "--episodes=250", "--failure-share=0.1", "--env-arg=max_steps=9"


class Costly(mechanisms.Mechanism):
    """Its info has a number in every step, and one that first shows in the third episode."""

    loose = "G"

    def reset(self, **settings):
        return super().reset(**settings)[0], {"task": 5}

    def step(self, action):
        *result, info = super().step(action)
        late = {"late/one": {"pair": np.array([1, 2])}} if self.episode > 2 else {}
        return *result, info | late | {
            "cost": np.float32(action == 2),
            "note": "text",
            "goal": 7,
            "a.b": 1,
            "a/b": 2,
        }


@pytest.fixture(autouse=True)
def out(minari_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "demos"


def invoke(*arguments):
    return CliRunner().invoke(main, ["collect", *map(str, arguments)], catch_exceptions=False)


def collect(*arguments):
    result = invoke(*arguments, "--out=demos", "--json")
    assert result.exit_code == 0, result.stderr
    printed, table = json.loads(result.stdout), pd.read_parquet("demos/data")
    assert (printed["episodes"], printed["steps"]) == (table.episode.nunique(), len(table))
    return table


def refusal(*arguments):
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def files(folder):
    return {file.name: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def episodes(table):
    return [rows for _, rows in table.groupby("episode")]


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    assert invoke(*MANY_SHARDS, "--out", folder).exit_code == 0
    return files(folder)


@pytest.mark.parametrize(
    ("level", "options", "wrap"),
    [
        ("BabyAI-BossLevel-v0", [], lambda env: env),
        ("BabyAI-PutNextLocal-v0", ["--pixels"], RGBImgPartialObsWrapper),
        ("MiniGrid-DoorKey-6x6-v0", ["--full-view"], FullyObsWrapper),
        ("MiniGrid-GoToObject-6x6-N2-v0", ["--full-view"], FullyObsWrapper),
        ("MiniGrid-Dynamic-Obstacles-5x5-v0", [], lambda env: env),
        ("Mechanism-Switch-v0", [], lambda env: env),
    ],
)
def test_the_real_level_gives_every_row(level, options, wrap):
    table = collect(level, "--episodes=4", "--random-actions=0.2", "--position", "--grid", *options)
    assert table.seed.dtype == np.int64
    for rows in episodes(table):
        env = wrap(gymnasium.make(level))
        seen, _ = env.reset(seed=int(rows.seed.iloc[0]))
        inner = env.unwrapped

        def shown(seen=seen, inner=inner):
            arrays = {"image": seen["image"], "position": inner.agent_pos, "grid": inner.grid.encode()}
            return {
                name: np.ravel(part).tolist()
                for name, part in (arrays | {"direction": seen["direction"]}).items()
            }

        for step, row in enumerate(rows.to_dict("records")):
            assert shown(seen) == {name: np.ravel(row[name]).tolist() for name in shown()}
            assert (row["step"], row["mission"]) == (step, seen["mission"])
            assert tuple(row["grid_shape"]) == inner.grid.encode().shape
            seen, *result, _ = env.step(row["action"])
            assert result == [row["reward"], row["terminated"], row["truncated"]]
        assert shown(seen) == {name: np.ravel(row[f"final_{name}"]).tolist() for name in shown()}
        assert rows.final_image.iloc[:-1].isna().all()
        assert set(rows.success) == {result[0] > 0}


@pytest.mark.parametrize("task", ["three-room", "BabyAI-SynthSeq-v0"])
def test_minari_gets_the_same_episodes(task):
    options = task, "--episodes=5", "--quality=medium", "--position", "--grid"
    table = collect(*options)
    assert invoke(*options, "--dataset=same-v0").exit_code == 0
    for rows, episode in zip(episodes(table), minari.load_dataset("same-v0"), strict=True):
        assert rows.action.tolist() == episode.actions.tolist()
        for name, values in (episode.observations | episode.infos).items():
            if name == "achieved":
                assert ["\n".join(some) for some in rows[name]] == values[1:].astype(str).tolist()
            else:
                plain = values.astype(str) if getattr(values, "dtype", None) == np.dtype(object) else values
                assert (
                    np.concatenate(rows[name].tolist(), axis=None).tolist() == np.ravel(plain[:-1]).tolist()
                )


def test_pandas_polars_and_hugging_face_read_it_as_it_is(out, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    table = collect(LEVEL, "--episodes=120", "--grid")
    page = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text()
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "polars" in block)
    check = f"\nassert len(table) == len(frame) == len(dataset) == len(images) == {len(table)}"
    check += "\nassert dataset[-1]['image'] == frame['image'][-1].to_list() == images[-1].ravel().tolist()"
    subprocess.run([sys.executable, "-c", code + check], check=True)
    card = (out / "README.md").read_text()
    assert f"120 episodes and {len(table):,} steps." in card
    assert all(f"| `{name.removeprefix('final_')}` |" in card for name in table.columns)


def test_each_step_names_the_goal_that_it_serves():
    table = collect("BabyAI-GoToSeqS5R2-v0", "--episodes=40")
    assert any(rows.goal.nunique() > 2 for rows in episodes(table))
    for rows in episodes(table):
        said = re.findall(r"go to \w+ ((?:\w+ )?(?:ball|box|key|door))", rows.mission.iloc[0])
        assert all(goal.split(maxsplit=3)[-1] in said for goal in rows.goal)
        # A goal gives way to the next only when the agent faces such a thing.
        for row, later in pairwise(rows.itertuples()):
            if row.goal != later.goal:
                kind, _, _ = later.image.reshape(7, 7, 3)[3, 5]
                assert row.goal.endswith({4: "door", 5: "key", 6: "ball", 7: "box"}[kind])
    assert set(collect("MiniGrid-Empty-5x5-v0", "--episodes=2", "--overwrite").goal) == {""}


@pytest.mark.parametrize("noise", [0, 0.3])
def test_what_was_achieved_is_all_that_babyai_s_verifier_confirms(noise):
    table = collect("BabyAI-MiniBossLevel-v0", "--episodes=12", "--random-actions", noise)
    checked = set()
    for rows in episodes(table):
        env = gymnasium.make("BabyAI-MiniBossLevel-v0").unwrapped
        env.reset(seed=int(rows.seed.iloc[0]))
        things = {(thing.type, thing.color) for thing in env.grid.grid if thing and thing.type != "wall"}
        loose = [thing for thing in things if thing[0] != "door"]
        waiting = {
            **{f"go to a {thing[1]} {thing[0]}": GoToInstr(ObjDesc(*thing)) for thing in things},
            **{f"pick up a {thing[1]} {thing[0]}": PickupInstr(ObjDesc(*thing)) for thing in loose},
            **{
                f"open a {color} door": OpenInstr(ObjDesc(kind, color)) for kind, color in things - set(loose)
            },
            **{
                f"put a {one[1]} {one[0]} next to a {other[1]} {other[0]}": PutNextInstr(
                    ObjDesc(*one), ObjDesc(*other)
                )
                for one in loose
                for other in things - {one}
            },
        }
        for instruction in waiting.values():
            instruction.reset_verifier(env)
            instruction.verify(env.actions.left) if isinstance(
                instruction, PickupInstr | PutNextInstr
            ) else None
        known, confirmed, told = set(waiting), set(), set()
        for row in rows.itertuples():
            env.step(row.action)
            for sentence, instruction in waiting.items():
                instruction.update_objs_poss()
                confirmed |= {sentence} if instruction.verify(row.action) == "success" else set()
            told |= known.intersection(row.achieved)
            assert told == confirmed
        checked |= {sentence.split()[0] for sentence in told}
    assert checked == {"go", "pick", "open", "put"}


def test_the_level_s_numbers_are_columns_even_if_they_show_late(monkeypatch):
    monkeypatch.setattr("lcn_sen_cli.datasets.settings.GROUP_EPISODES", 2)
    table = collect("Mechanism-Costly-v0", "--episodes=4")
    assert table.cost.tolist() == (table.action == 2).tolist()
    assert (set(table.level_goal), "note" in table) == ({7}, False)
    assert table[["reset_task", "a_b", "a_b_"]].drop_duplicates().to_numpy().tolist() == [[5, 1, 2]]
    assert table.level_success.tolist() == table.terminated.tolist()
    assert table.late_one_pair_1.fillna(0).tolist() == (2 * (table.episode > 2)).tolist()
    assert pl.read_parquet("demos/data").shape == table.shape
    assert invoke("Mechanism-Costly-v0", "--episodes=1", "--dataset=costs-v0").exit_code == 0
    episode = minari.load_dataset("costs-v0")[0]
    assert episode.infos["cost"][1:].tolist() == (episode.actions == 2).tolist()


def test_a_toggle_is_achieved_only_on_what_may_be_a_switch():
    idle, switched = (
        collect(level, "--episodes=5", *more, "--overwrite")
        for level, *more in ([LEVEL, "--quality=random"], ["Mechanism-Switch-v0"])
    )
    assert not any(re.match("toggle .*(key|ball)", text) for text in idle.achieved.explode().dropna())
    assert any(text.startswith("toggle") for text in switched.achieved.explode().dropna())


def test_a_failure_has_its_cause():
    table = collect("MiniGrid-LavaGapS5-v0", "--episodes=30", "--quality=random", "--env-arg=max_steps=30")
    for rows in episodes(table):
        last = rows.iloc[-1]
        assert last.cause == ("" if last.success else "lava" if last.terminated else "out of steps")
    assert set(table.cause) >= {"lava", "out of steps"}


def test_the_qualities_differ_and_keep_to_their_shares():
    tiers = [
        collect(LEVEL, "--episodes=60", "--quality", name, "--overwrite")
        for name in ("expert", "medium", "poor")
    ]
    assert [(~table.groupby("episode").success.first()).sum() for table in tiers] == [0, 18, 42]
    assert all(better.reward.sum() > 1.3 * worse.reward.sum() for better, worse in pairwise(tiers))
    # Even where most episodes fail, the advice keeps to the mission.
    assert all((table.goal != "").mean() > 0.95 for table in tiers)


@pytest.mark.parametrize("share", [0.01, 0.97, 0.99, 1])
def test_a_share_near_its_ends_is_met(share):
    table = collect(
        "MiniGrid-Empty-Random-6x6-v0", "--env-arg=max_steps=20", "--episodes=200", "--failure-share", share
    )
    assert 1 - table.groupby("episode").success.first().mean() == pytest.approx(share, abs=0.0151)


def test_a_share_that_cannot_be_met_is_not_faked(monkeypatch):
    monkeypatch.setattr(collection, "MAX_LEFT_OUT", 100)
    hopeless = "MiniGrid-Empty-5x5-v0", "--env-arg=max_steps=1"
    assert "gave up" in refusal(*hopeless, "--failure-share=0.9", "--out=demos")


def test_each_history_begins_with_an_empty_memory_on_its_own_settings():
    options = "Mechanism-Switch-v0", "--history=6", "--vary=max_steps=[150, 200]", "--episodes=24"
    table = collect(*options)
    assert (
        table.groupby("history").settings.first().tolist() == ['{"max_steps": 150}', '{"max_steps": 200}'] * 2
    )
    assert table.seed.nunique() == 24
    lengths = table.groupby("episode").size().to_numpy().reshape(4, 6)
    assert (lengths[:, 0] > 1.2 * lengths[:, -2:].mean(1)).all()
    assert invoke(*options, "--dataset=lives-v0").exit_code == 0
    dataset = minari.load_dataset("lives-v0")
    env = dataset.recover_environment()
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(24)), strict=True):
        env.reset(seed=about["seed"], options=about["options"])
        assert [env.step(action)[1] for action in episode.actions] == episode.rewards.tolist()


def test_workers_play_histories_of_a_level_that_keeps_state_alike(out):
    options = "odd_levels:Odd-Closing-v0", "--history=5", "--episodes=15"
    assert collect(*options).groupby("episode").success.first().tolist() == ([True] * 3 + [False] * 2) * 3
    alone = files(out)
    collect(*options, "--workers=2", "--overwrite")
    assert files(out) == alone


def test_every_combination_of_settings_gets_a_history():
    table = collect(
        "MiniGrid-Empty-5x5-v0", "--history=2", "--vary=size=5..6", "--vary=max_steps=[50,60]", "--grid"
    )
    firsts = table.groupby("history").first()
    assert [
        (shape[0], json.loads(text)["max_steps"])
        for shape, text in zip(firsts.grid_shape, firsts.settings, strict=True)
    ] == [(5, 50), (5, 60), (6, 50), (6, 60)]
    assert "differs in size" in refusal(
        "MiniGrid-Empty-5x5-v0",
        "--history=1",
        "--vary=size=5..6",
        "--full-view",
        "--out=demos",
        "--overwrite",
    )
    assert len(pd.read_parquet("demos/data")) == len(table)


def test_workers_write_the_same_files(uninterrupted, out):
    collect(*MANY_SHARDS, "--workers=2")
    assert files(out) == uninterrupted


def test_ray_gives_the_same_data_in_both_formats(uninterrupted, out, ray_address):
    # Ray's client leaves threads and signal handlers behind, so it gets a process of its own.
    program = """
import sys
from lcn_sen_cli import main
for destination in ("--out=demos", "--dataset=ray-v0"):
    assert not main(["collect", destination, *sys.argv[1:]], standalone_mode=False)
"""
    subprocess.run([sys.executable, "-c", program, *MANY_SHARDS, "--ray", ray_address], check=True)
    assert files(out) == uninterrupted
    assert invoke(*MANY_SHARDS, "--dataset=here-v0").exit_code == 0
    there, here = (minari.load_dataset(name) for name in ("ray-v0", "here-v0"))
    np.testing.assert_equal(list(map(vars, there)), list(map(vars, here)))
    assert list(there.storage.get_episode_metadata(range(250))) == list(
        here.storage.get_episode_metadata(range(250))
    )


def test_the_last_shard_counts_only_the_groups_that_it_played(monkeypatch):
    counts, add = [], ParquetWriter.add
    monkeypatch.setattr("lcn_sen_cli.datasets.settings.GROUP_EPISODES", 2)
    monkeypatch.setattr(
        ParquetWriter, "add", lambda self, shard: counts.append(shard.groups) or add(self, shard)
    )
    collect(LEVEL, "--episodes=14")
    assert counts == [1, 1, 1, 1, 2, 1]


def test_long_episodes_make_more_files_and_row_groups_of_the_same_rows(out, monkeypatch):
    monkeypatch.setattr("lcn_sen_cli.datasets.settings.GROUP_EPISODES", 2)
    before, count = collect(LEVEL, "--episodes=12").to_json(), len(files(out))
    monkeypatch.setattr(shards, "FILE_STEPS", 1)
    monkeypatch.setattr(parquet_files, "ROW_GROUP_BYTES", 1)
    assert collect(LEVEL, "--episodes=12", "--overwrite").to_json() == before
    assert len(files(out)) > count
    assert {pq.read_metadata(file).num_row_groups for file in (out / "data").iterdir()} == {2}


@pytest.mark.parametrize(
    "fault", [lambda: signal.raise_signal(signal.SIGTERM), lambda: Path("/").write_text("")]
)
def test_a_collection_that_was_cut_loads_and_goes_on(fault, uninterrupted, out, monkeypatch):
    note = ParquetWriter._note
    with monkeypatch.context() as patch:
        patch.setattr(
            ParquetWriter,
            "_note",
            lambda self, shard: (self.checkpoint.groups == 2 and fault()) or note(self, shard),
        )
        assert invoke(*MANY_SHARDS, "--out=demos").exit_code in (2, 130)
    assert "is unfinished" in (out / "README.md").read_text()
    assert 0 < pd.read_parquet(out / "data").episode.nunique() < 250
    assert "(--seed)" in refusal(*MANY_SHARDS, "--out=demos", "--seed=1")
    assert "going on after" in invoke(*MANY_SHARDS, "--out=demos").stderr
    assert files(out) == uninterrupted


def test_a_collection_is_not_resumed_on_an_edited_level(monkeypatch):
    monkeypatch.setattr("lcn_sen_cli.datasets.settings.GROUP_EPISODES", 2)
    command = "Mechanism-Costly-v0", "--episodes=4", "--out=demos"
    with monkeypatch.context() as patch:
        patch.setattr("rich.progress.Progress.update", lambda *_, **__: signal.raise_signal(signal.SIGTERM))
        assert invoke(*command).exit_code == 130
    with monkeypatch.context() as patch:
        patch.setattr(Costly, "loose", "Gr")
        assert "no longer plays episode 1" in refusal(*command)
    assert "going on after 2" in invoke(*command).stderr


def test_nothing_is_overwritten_unasked_and_nothing_of_the_user_s_ever(out):
    (out / "data").mkdir(parents=True)
    assert "no part of a dataset" in refusal(LEVEL, "--out=demos", "--overwrite")
    (out / "data").rename(out / "notes")
    (out / "README.md").write_text("# My project\n\n- lcn-sen\n")
    assert "no part of a dataset" in refusal(LEVEL, "--out=demos", "--overwrite")
    (out / "README.md").rename(out / "notes" / "mine.md")
    collect(LEVEL, "--episodes=120")
    (out / "data" / "_mine.txt").write_text("mine")
    before = files(out)
    assert "add --overwrite" in refusal(LEVEL, "--out=demos")
    with FileLock(out / ".lock"):
        assert "another process" in refusal(LEVEL, "--out=demos", "--overwrite")
    assert files(out).items() >= before.items()
    collect(LEVEL, "--episodes=3", "--overwrite")
    assert files(out).keys() == {"README.md", "mine.md", "_mine.txt", "episodes-00000001.parquet"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dataset=a-v0"], "give either"),
        (["--format=hdf5"], "is for Minari"),
        (["--failure-share=nan"], "from 0 to 1"),
        (["--quality=poor", "--only-successes"], "does not go with"),
        (["--failure-share=0.1", "--success=none"], "does not go with"),
        (["--history=5", "--only-successes"], "does not go with"),
        (["--history=7", "--episodes=10"], "whole histories"),
        (["--vary=room_size=5..9"], "needs --history"),
        (["--vary=room_size=5..9", "--history=1", "--episodes=3"], "whole histories"),
        (["--vary=room_size=9..5"], "FIRST..LAST"),
        (["--vary=room_size=5"], "FIRST..LAST"),
        (["--vary=room_size=0..99999999999", "--history=2"], "no more than"),
        (["--vary=room_size=[8, 1, 9]", "--history=1"], 'with {"room_size": 1}'),
        (["--vary=room_size=5..6", "--env-arg=room_size=5"], "both"),
        (["--full-view", "--pixels"], "does not go with"),
    ],
)
def test_bad_input_leaves_no_folder(arguments, message, out):
    assert message in refusal(LEVEL, "--out=demos", *arguments)
    assert not out.exists()
