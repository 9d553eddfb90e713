"""Writes a small sample of every stored format with today's code, for a new release's folder.

python tests/support/freeze.py tests/compatibility/released/3
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from unittest.mock import patch

import gymnasium
import redis
import torch
from click.testing import CliRunner

from json_keys import invoke
from lcn_sen import Lcn, Loop, Sen
from lcn_sen.lcn.config import LCN_RECIPES
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.training import checkpoints
from lcn_sen.training.weights import Card
from lcn_sen_cli import main
from lcn_sen_cli.datasets.minari_files import MinariWriter
from lcn_sen_cli.datasets.records import Checkpoint
from lcn_sen_cli.datasets.settings import Settings
from lcn_sen_cli.datasets.shards import Job, Weights, play_shard
from lcn_sen_env import LocalEnvironment, level_reference, load_task, reference
from lcn_sen_env.levels.registry import import_and_find_level
from lcn_sen_experiments.processes import RedisProcess
from lcn_sen_experiments.reproduction.cells import Product, Results
from lcn_sen_memory import open_store
from released import MEASURES, PARQUET_COLLECTION, dataset_contents, learner_of
from tiny_encoder import build

ROOT = Path(__file__).parents[2]
FEATURES = """\
format = 1
name = "every-field"
max_steps = 300
start = [0, 0]
goal = { room = [1, 0], object = "green goal" }
mission = "go to the green goal"
room_size = [8, 7]
opened_by = { red = "blue" }
rooms = [
  { at = [0, 0], objects = ["grey box with blue key"], lava = 2 },
  { at = [1, 0], objects = ["green goal"] },
]
doors = [{ between = [[0, 0], [1, 0]], color = "red", locked = true }]
"""
OWN_LEVEL = "user_levels:User-Hall-v0"


def stores(scratch):
    shutil.copy(ROOT / "examples" / "side-room.toml", "task.toml")
    shutil.copy(ROOT / "examples" / "lava-maze.toml", "drawing.toml")
    Path("every-field.toml").write_text(FEATURES)
    with (
        RedisProcess(scratch, "--appendonly", "no", "--dir", str(Path.cwd())).ready() as server,
        closing(open_store("sqlite:///memory.sqlite")) as first,
        closing(open_store(server.url)) as second,
    ):
        _fill(first, second)
        redis.Redis.from_url(server.url).save()
    invoke("trajectories", "export", "export.jsonl", "--store", "sqlite:///memory.sqlite")


def _fill(first, second):
    def start(task, episodes, recipe="default"):
        loop = Loop(Lcn.pretrained(recipe), Sen.pretrained(recipe), LocalEnvironment(), first)
        return loop, loop.start(task, episodes=episodes, recipe=recipe, fresh=True)

    def play(*terms):
        loop, run = start(*terms)
        return loop.finish(run, second.commit)

    for path in sorted(Path().glob("*.toml")):
        play(reference(load_task(path)), 2)
    play(reference(load_task("random-nine-room")), 2)
    play(level_reference("MiniGrid-RedBlueDoors-6x6-v0"), 4)
    play(level_reference("BabyAI-MiniBossLevel-v0"), 2)
    play(level_reference(OWN_LEVEL, env_args={"size": 8, "mission": "", "reward": None}), 1)
    play(level_reference(OWN_LEVEL, env_args={"max_steps": 3, "holds": False}), 1)
    for mission in ("open the blue door, then go to the goal", "open the blue door", "juggle"):
        play(reference(import_and_find_level(OWN_LEVEL, True, {"max_steps": 20}).changed(mission=mission)), 1)
    three_room = reference(load_task("three-room"))
    paper = play(three_room, 3, "paper")
    loop, run = start(three_room, 3)
    second.commit(*loop.advance(run.model_copy(update={"id": "unfinished"})))
    waiting = [start(three_room, 1)[1].model_copy(update={"id": name}) for name in ("failed", "leased")]
    waiting += [start(three_room, 1)[1].model_copy(update={"id": name}) for name in ("cancelled", "queued")]
    for store in (first, second):
        store.delete(ids=[f"{paper.id}-1"])
        for run in waiting:
            store.enqueue(run)
        store.release(store.claim("holder", 60).id, "holder", "the sen service stayed away")
        store.claim("holder", 1)
        store.cancel("cancelled")


def networks():
    sen = {"width": 8, "envs": 8, "horizon": 16, "frames": 384}
    lcn = {"word_size": 4, "width": 8, "corpus_sentences": 100, "episodes": 48, "batch": 16}
    _train(Path(), "sen", "default", sen)
    _train(Path(), "lcn", "default", lcn | {"spelling_buckets": 50})
    _train(Path("paper"), "sen", "paper", sen)
    _train(Path("paper"), "lcn", "paper", lcn | {"envs": 16, "corpus_sentences": 3000})
    build("encoder/tiny")
    with chdir("encoder"):
        _train(Path(), "lcn", "default", lcn | {"encoder": "tiny"})
    env = gymnasium.make("MiniGrid-KeyCorridorS3R3-v0")
    env.reset(seed=0)
    views = [env.step(action)[0]["image"].tolist() for action in (0, 0, 0, 2)]
    for folder, models in {".": ("sen", "lcn"), "paper": ("sen", "lcn"), "encoder": ("lcn",)}.items():
        with chdir(folder):
            _write("outputs.json", {"views": views} | {name: MEASURES[name](views) for name in models})


def _train(folder, model, recipe, sizes):
    """The weights are of three updates, and the checkpoint of the first."""
    config = {"sen": SEN_RECIPES, "lcn": LCN_RECIPES}[model][recipe].model_copy(update=sizes)
    learner = learner_of(config, 0)
    # Heads start near zero, where the outputs would not show a change in any layer.
    for weights in learner.network.parameters():
        weights.data += torch.randn_like(weights) * weights[0].numel() ** -0.5 / 2
    about = {"config": config.model_dump(), "vocabulary": getattr(learner, "vocabulary", ())}
    card = Card(model=model, recipe=recipe, seed=0, command="tests/support/freeze.py", **about)
    checkpoint, first = checkpoints.checkpoint_in(folder, model), []
    checkpoints.train(learner, card, folder, report=lambda *_: first.append(checkpoint.read_bytes()))
    checkpoint.write_bytes(first[0])
    shutil.rmtree(folder / "tensorboard")


def datasets():
    os.environ["MINARI_DATASETS_PATH"] = str(folder := Path("datasets").resolve())
    for name, arguments in {
        "hdf5": ["BabyAI-GoToObj-v0", "--only-successes", "--pixels"],
        "arrow": ["task.toml"],
        "parquet": [OWN_LEVEL, "--env-arg=size=8", "--random-actions=0.1"],
    }.items():
        invoke("collect", *arguments, "--episodes=2", f"--format={name}", f"--dataset={name}-v0")
    about = dataset_contents("hdf5-v0")["about"]
    settings = Settings(**{name: about[name] for name in Settings.model_fields} | {"episodes": 200})
    with MinariWriter("unfinished-v0", settings, Weights()).opened(overwrite=False) as writer:
        writer.add(play_shard(settings, Weights(), Job(range(1), Checkpoint(), 2)))
    _write("datasets.json", {path.name: dataset_contents(path.name) for path in sorted(folder.iterdir())})
    # As after a kill, only the journal is left.
    shutil.rmtree(folder / "unfinished-v0" / "data")


def parquet_folder():
    """It is cut after its first shard, so that it holds a journal too."""
    with patch("rich.progress.Progress.update", side_effect=KeyboardInterrupt):
        assert CliRunner().invoke(main, [*PARQUET_COLLECTION, "--out=parquet"]).exit_code == 130


def experiments():
    results, sample = (
        Results(ROOT / "experiments" / "results" / "reproduction"),
        Results(Path("reproduction")),
    )
    for cell in {cell.experiment: cell for cell in sorted(results.figures)}.values():
        sample.add(cell, Product(results.figures[cell]))
    Path("bench.json").write_text(invoke("bench", "sb3", "--quick", "--json"))


def _write(name, value):
    Path(name).write_text(json.dumps(value, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    torch.set_num_threads(1)
    Path(sys.argv[1]).mkdir()
    with chdir(sys.argv[1]), tempfile.TemporaryDirectory() as temporary:
        stores(Path(temporary))
        networks()
        datasets()
        parquet_folder()
        experiments()
