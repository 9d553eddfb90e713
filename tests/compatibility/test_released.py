"""What was released keeps working. The files in `released/` are never changed, only added to."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from click.testing import CliRunner

import user_levels  # noqa: F401
from json_keys import PRINTS, invoke, json_keys
from lcn_sen import InputError, Lcn, Loop, Sen
from lcn_sen.knowledge import stored as stored_knowledge
from lcn_sen.lcn.config import config_of
from lcn_sen.lcn.reader.pretrained_model import pretrained_model
from lcn_sen.model.locks import Locks, chances_by
from lcn_sen.model.terms import SUCCESS
from lcn_sen.records import Run, Trajectory
from lcn_sen.sen.config import SenConfig
from lcn_sen.training import checkpoints
from lcn_sen.training.weights import read_weights, restore
from lcn_sen.vocabulary import OBJECTS, Color, Kind, Target
from lcn_sen_cli import main
from lcn_sen_cli.datasets.minari_files import MinariWriter
from lcn_sen_cli.datasets.settings import Settings
from lcn_sen_cli.datasets.shards import Weights
from lcn_sen_env import LocalEnvironment, level_reference, load_task, reference
from lcn_sen_env.references import defined_task
from lcn_sen_experiments.benchmarks.report import Report
from lcn_sen_experiments.processes import RedisProcess
from lcn_sen_experiments.reproduction.pretraining import start_from, weights_of
from lcn_sen_memory import Query, open_store
from released import MEASURES, PARQUET_COLLECTION, dataset_contents, digests, learner_of
from surface import lost, newly_required, read, surface

RELEASED = Path(__file__).parent / "released"
SURFACE = read((RELEASED / "surface.txt").read_text())
KEYS = [(subject, key) for subject, key in SURFACE if subject.endswith(PRINTS)]
UNTRAINABLE = RELEASED / "1" / "lcn.checkpoint.safetensors"


def every(pattern, but=None):
    """A test for each such path in any release."""
    paths = sorted(set(RELEASED.glob(f"*/{pattern}")) - {but})
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(RELEASED)))


@pytest.fixture(params=sorted(path.name for path in RELEASED.iterdir() if path.is_dir()))
def stored(request, tmp_path):
    """A copy of what one release stored."""
    return shutil.copytree(RELEASED / request.param, tmp_path / "stored")


@pytest.fixture(params=["sqlite", "redis", "export"])
def url(request, stored, tmp_path):
    if request.param == "redis":
        request.getfixturevalue("redis_installed")
        with RedisProcess(tmp_path, "--appendonly", "no", "--dir", str(stored)) as server:
            yield server.ready().url
    elif request.param == "sqlite":
        yield f"sqlite:///{stored / 'memory.sqlite'}"
    else:
        url = f"sqlite:///{tmp_path / 'imported.sqlite'}"
        invoke("trajectories", "import", stored / "export.jsonl", "--store", url)
        yield url


@pytest.fixture
def beside(path, tmp_path, monkeypatch):
    """Works in a copy of the path's folder, since a card may name its encoder relative to that."""
    monkeypatch.chdir(shutil.copytree(path.parent, tmp_path / "copy"))
    pretrained_model.cache_clear()


def exported(folder, kind):
    lines = map(json.loads, (folder / "export.jsonl").read_text("utf-8").splitlines())
    name = kind.__name__.lower()
    return [kind.model_validate_json(json.dumps(line[name])) for line in lines if name in line]


def cut_to(then, now):
    """A later version may add fields, and raise `format`."""
    if isinstance(then, dict):
        return {name: then[name] if name == "format" else cut_to(then[name], now[name]) for name in then}
    return [cut_to(*pair) for pair in zip(then, now, strict=True)] if isinstance(then, list) else now


def check_record(released, present):
    assert lost(released, present) == [], "this would break programs written against a release"
    assert newly_required(released, present) == [], "a new argument needs a default"
    unrecorded = sorted(set(present).difference(released))
    assert unrecorded == [], "run `make surface` if these are to be public for good"


def test_the_public_surface_has_lost_nothing_and_is_all_on_record():
    check_record([pair for pair in SURFACE if pair not in KEYS], surface())


def test_every_command_prints_the_keys_on_record(stack, tmp_path):
    printed = json_keys(stack, tmp_path)
    commands = {subject for subject, fact in SURFACE if fact == "--json"}
    assert {subject.removesuffix(PRINTS) for subject, _ in printed} == commands
    check_record(KEYS, printed)


@pytest.mark.parametrize(
    ("released", "present", "complaint"),
    [
        ("f(): 0 a", "g(): 0 a", "would break"),
        ("f(): 0 a", "f(): 0 b", "would break"),
        ("f(): 0 a | 1 b", "f(): 0 b | 1 a", "would break"),
        ("f(): a=1", "f(): a=2", "would break"),
        ("f(): a=1", "f(): a", "would break"),
        ("f(): 0 a", "f(): 0 a | b", "needs a default"),
        ("f(): 0 a", "f(): 0 a | 1 b=1", "make surface"),
        ("f(): 0 a", "f(): 0 a=1", "make surface"),
        ("lcn-sen run --seed: default=0", "lcn-sen run --start: default=0", "would break"),
        ("GET /runs", "GET /plays", "would break"),
        ("lcn-sen run --json prints: seed | task", "lcn-sen run --json prints: task", "would break"),
    ],
)
def test_the_record_tells_a_break_from_an_addition(released, present, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_record(read(released), read(present))


def test_a_store_opens_whole(stored, url):
    then, now = (
        [json.loads(line) for line in text.splitlines()]
        for text in (
            (stored / "export.jsonl").read_text("utf-8"),
            invoke("trajectories", "export", "--store", url),
        )
    )
    assert len(then) > 10
    assert cut_to(then, now) == then


def test_a_store_is_searched_replayed_and_resumed(stored, url, lcn, sen):
    episodes = exported(stored, Trajectory)
    with closing(open_store(url)) as store:
        assert {each.task for each in store.trajectories(Query(words="yellow key")).items} >= {"three-room"}
        for cause in {each.cause for each in episodes} - {None}:
            found = store.trajectories(Query(cause=cause)).items
            assert {each.id for each in found} == {each.id for each in episodes if each.cause == cause}
        loop = Loop(lcn, sen, LocalEnvironment(), store)
        told = {each.run_id for each in episodes if each.mission}
        for run in exported(stored, Run):
            if run.solution and run.id not in told:
                again = loop.finish(loop.start(run.task, episodes=1, seed=9))
                assert (again.recalled, again.replays) == (True, 1), run.task.name
        unfinished = store.get_run("unfinished")
        assert loop.finish(unfinished).successes == unfinished.episodes_wanted > unfinished.episodes


@pytest.mark.parametrize("url", ["sqlite", "redis"], indirect=True)
def test_the_queue_hands_out_the_runs_that_were_waiting_or_leased(stored, url):
    wanted = [run.id for run in exported(stored, Run) if run.id in ("leased", "queued")]
    with closing(open_store(url)) as store:
        claimed = [store.claim(f"successor-{number}", 60) for number in range(len(wanted) + 1)]
    assert [run and run.id for run in claimed] == [*wanted, None]


def test_tasks_keep_their_keys_and_knowledge_is_read_whole(stored):
    runs = exported(stored, Run)
    for run in runs:
        assert reference(defined_task(run.task.definition, run.id)).digest == run.task.digest
        known, old = stored_knowledge.read(run.knowledge), run.knowledge or {}
        now = stored_knowledge.written(known)
        assert stored_knowledge.written(stored_knowledge.read(json.loads(json.dumps(now)))) == now
        # Of format 1, only the locks carry over.
        if old.get("format") == 2:
            assert all(now[name] == old[name] for name in old.keys() & now.keys() - {"format", "trial"})
            assert len(old.get("rule", ())) == (len(known.plan.facts) + 1 if known.plan else 0)
            wins = sum(trial.times for trial in known.model if SUCCESS in trial.effects)
            assert wins == sum(trace[2] == "paid" for trace in old.get("traces", ()))
            for color, thing, opened, _ in old.get("locks", ()):
                assert not opened or Locks(chances_by(known.model)).is_likely(
                    Color(color), Target(Kind(thing[0]), Color(thing[1]))
                )
    files = {reference(load_task(path)).digest for path in stored.glob("*.toml")}
    assert files <= {run.task.digest for run in runs}


def test_stored_actions_play_the_same_episodes_again(stored):
    runs = {run.id: run for run in exported(stored, Run)}
    for each in exported(stored, Trajectory):
        run, numbers = runs[each.run_id], range(each.episode, each.episode + 1)
        with closing(LocalEnvironment().open(run.task, run.seed, numbers)) as row:
            seen = [row.step(np.array([int(action)])) for action in each.actions]
        assert [bool(step.ended[0]) for step in seen] == [False] * (len(seen) - 1) + [True], each.task
        assert (sum(step.rewards[0] for step in seen) > 0) == each.success


@every("**/outputs.json")
def test_weights_compute_what_they_did(path, beside):
    recorded = json.loads(path.read_text())
    views = recorded.pop("views")
    for name, numbers in recorded.items():
        assert MEASURES[name](views) == pytest.approx(numbers, abs=1e-4), name


@every("**/*.checkpoint.safetensors", but=UNTRAINABLE)
def test_a_checkpoint_resumes_and_weights_load(path, beside):
    model = path.name.partition(".")[0]
    kind, (card, _) = {"sen": Sen, "lcn": Lcn}[model], read_weights(path, model)
    released = kind.load(Path(f"{model}.safetensors"))
    config = card.settings(SenConfig, path) if model == "sen" else config_of(card, path)
    learner = learner_of(config, card.seed, card.abilities(path), card.vocabulary)
    card, updates = card.model_copy(update={"config": learner.config.model_dump()}), []
    final = checkpoints.train(learner, card, Path(), resume=True, report=lambda done, _: updates.append(done))
    assert updates == [2, 3]
    for name, weights in kind.load(final).network.named_parameters():
        torch.testing.assert_close(weights, released.network.get_parameter(name), atol=0.02, rtol=0)


@every("*.checkpoint.safetensors", but=UNTRAINABLE)
def test_the_command_resumes_with_the_settings_that_the_run_began_with(path, beside):
    model = path.name.partition(".")[0]
    invoke("train", model, "--resume", "--out", Path.cwd(), "--device=cpu")
    assert read_weights(Path(path.name), model)[0].updates == 3


@pytest.mark.parametrize(
    "flags", ["--resume --out=.", "--resume --out=. --from=shipped", "--from=. --out=new"]
)
@pytest.mark.parametrize("path", [UNTRAINABLE], ids=["1"])
def test_the_first_default_lcn_is_not_trained_further(path, beside, flags):
    result = CliRunner().invoke(main, ["train", "lcn", "--device=cpu", *flags.split()])
    assert result.exit_code == 2
    assert "can be run but not trained further; begin a new run in a new --out folder" in result.stderr
    assert Path(path.name).read_bytes() == path.read_bytes()
    assert not Path("new").exists()


def test_the_first_default_lcn_s_checkpoint_still_fits_its_network():
    lcn, (_, tensors) = Lcn.load(UNTRAINABLE.with_name("lcn.safetensors")), read_weights(UNTRAINABLE, "lcn")
    asked = [("open the red door", OBJECTS)]
    final = lcn.model.values(asked)
    restore(lcn.network, {name: tensors[name] for name in tensors if "optimizer" not in name}, UNTRAINABLE)
    assert lcn.model.values(asked) == pytest.approx(final, abs=0.1)


def test_the_released_lcn_plays_whole_missions_and_keeps_its_screening(sen):
    old = Lcn.load(RELEASED / "1" / "shipped" / "lcn.safetensors")
    (reading,) = old.read(["grab teh red key and unlock the door by the box"])
    assert reading.sentences() == ["pick up the red key", "unlock the door nearest to a box"]
    assert "did you mean 'red'" in old.ground(["open the rde door"], [OBJECTS])[0].refusal
    assert "'unpack a box'" in old.read(["open a box"])[0].refusal
    with closing(open_store("sqlite:///:memory:")) as store:
        loop = Loop(old, sen, LocalEnvironment(), store)
        assert loop.finish(loop.start(level_reference("BabyAI-BossLevel-v0"), episodes=10)).successes == 10


def test_reproduced_cells_open_whole(stored):
    folder = stored / "reproduction"
    lines = [json.loads(path.read_text()) for path in folder.glob("*.jsonl")]
    cells = json.loads(invoke("reproduce", "--report-only", "--json", "--out", folder))["cells"]
    now = {cell["experiment"]: cell for cell in cells}
    then = {line["cell"]["experiment"]: line["cell"] | line["figures"] for line in lines}
    assert len(then) == 7
    assert cut_to(then, now) == then


def test_pretrained_baselines_load_with_or_without_a_format_but_not_with_a_later_one():
    trained = torch.nn.Linear(2, 2)
    for weights in (weights_of(trained), safetensors.torch.save(trained.state_dict())):
        start_from(network := torch.nn.Linear(2, 2), weights)
        assert network.weight.equal(trained.weight)
    with pytest.raises(InputError, match="format 2"):
        start_from(network, safetensors.torch.save(trained.state_dict(), {"format": "2"}))


@every("bench.json")
def test_a_benchmark_report_opens_whole(path):
    then = json.loads(path.read_text())
    assert cut_to(then, Report.model_validate(then).model_dump()) == then


@every("datasets/*")
def test_a_dataset_opens_whole_and_its_environment_gives_its_episodes(path, beside, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path.cwd()))
    if (journal := path / "unfinished").exists():
        settings = Settings.model_validate_json((journal / "settings.json").read_bytes())
        with MinariWriter(path.name, settings, Weights()).opened(overwrite=False) as writer:
            assert writer.checkpoint.known.task == settings.task
    recorded = json.loads(path.parent.with_suffix(".json").read_text())[path.name]
    assert cut_to(recorded, dataset_contents(path.name)) == recorded
    env = minari.load_dataset(path.name).recover_environment()
    for episode in recorded["episodes"]:
        seen = [env.reset(seed=episode["seed"])[0], *(env.step(action)[0] for action in episode["actions"])]
        assert digests({name: [each[name] for each in seen] for name in seen[0]}) == episode["observations"]


@every("parquet")
def test_an_unfinished_parquet_folder_opens_whole_and_goes_on(path, beside):
    import pandas

    then = pandas.read_parquet(path / "data")
    invoke(*PARQUET_COLLECTION, "--out", path.name)
    now = pandas.read_parquet(Path(path.name, "data"))
    assert 0 < then.episode.nunique() < now.episode.nunique() == 150
    pandas.testing.assert_frame_equal(now[: len(then)][then.columns], then)


@every("datasets/unfinished-*")
def test_an_unfinished_dataset_goes_on_with_the_command_that_began_it(path, beside, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path.cwd()))
    began = Settings.model_validate_json((path / "unfinished" / "settings.json").read_bytes())
    flags = "--pixels", "--only-successes", f"--episodes={began.episodes}"
    invoke("collect", began.task.name, *flags, "--dataset", path.name)
    recorded = json.loads(path.parent.with_suffix(".json").read_text())[path.name]["episodes"]
    about, episodes = dataset_contents(path.name).values()
    assert (len(episodes), episodes[: len(recorded)]) == (began.episodes, recorded)
    then = {"weights": began.weights, "versions": began.versions}
    is_same = then == {name: about[name] for name in then}
    assert about["earlier"] == ([] if is_same else [then | {"episodes": len(recorded)}])
