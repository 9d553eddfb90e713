"""Levels as people write them: unregistered, held, forked or with fewer actions."""

import json
import shutil
import subprocess
import sys
import textwrap
from contextlib import chdir
from pathlib import Path

import gymnasium
import minigrid
import pytest

from invoking import as_json, invoke
from lcn_sen.errors import InputError, NotFoundError
from lcn_sen_env import level_reference
from lcn_sen_experiments.processes import ServiceProcess

YARD = """
import gymnasium
import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Goal, Lava, WorldObj
from minigrid.minigrid_env import MiniGridEnv


class Yard(MiniGridEnv):
    def __init__(self, start=(1, 1), lava=(), sizes=None, **settings):
        self.start, self.lava = start, lava
        super().__init__(MissionSpace(lambda: ""), **(sizes or {"grid_size": 6}), max_steps=60, **settings)

    def _gen_grid(self, width, height):
        self.grid, self.agent_pos, self.agent_dir = Grid(width, height), self.start, 0
        self.grid.wall_rect(0, 0, width, height)
        for place in self.lava:
            self.put_obj(Lava(), *place)
        self.put_obj(Goal(), width - 2, height - 2)
"""
MORE = '''
from enum import IntEnum

from minigrid.core.world_object import Key
from minigrid.envs import DoorKeyEnv


class Holder(gymnasium.Env):
    action_space, observation_space = gymnasium.spaces.Discrete(7), Yard().observation_space

    def reset(self, *, seed=None, options=None):
        self.level = Yard()
        return self.level.reset(seed=seed)

    def step(self, action):
        return self.level.step(action)


class Hider(Holder):
    def reset(self, *, seed=None, options=None):
        self.step = (level := Yard()).step
        return level.reset(seed=seed)


class Compass(Yard):
    def __init__(self):
        super().__init__()
        self.actions = IntEnum("Actions", "up right down left", start=0)
        self.action_space = gymnasium.spaces.Discrete(4)


class OldReset(Yard):
    def reset(self, **settings):
        return super().reset(**settings)[0]


class OldStep(Yard):
    def step(self, action):
        return super().step(action)[:4]


class Shown(Yard):
    def __init__(self):
        super().__init__(render_mode="human")

    def render(self):
        raise RuntimeError("no screen")


class Prize(WorldObj):
    def can_overlap(self):
        return True

    can_pickup = can_overlap


class Few(Yard):
    """With three actions the prize is stepped on, and with more it is picked up. A ball is a decoy."""

    def __init__(self, count):
        super().__init__()
        OBJECT_TO_IDX.setdefault("prize", max(OBJECT_TO_IDX.values()) + 1)
        self.action_space = gymnasium.spaces.Discrete(count)

    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.grid.set(width - 2, height - 2, prize := Prize("prize", "red"))
        self.prize = prize
        self.put_obj(Ball(), 3, 1)

    def step(self, action):
        assert self.action_space.contains(action)
        seen, _, _, truncated, info = super().step(action)
        won = self.prize is (self.carrying if self.action_space.n > 3 else self.grid.get(*self.agent_pos))
        return seen, float(won), won, truncated, info


class Bumped(DoorKeyEnv):
    """Walking into the key takes it, and into the door opens it."""

    def __init__(self):
        super().__init__(size=6)
        self.action_space = gymnasium.spaces.Discrete(3)

    def step(self, action):
        faced = self.grid.get(*self.front_pos) if action == 2 else None
        action = 3 if isinstance(faced, Key) else 5 if getattr(faced, "is_locked", False) else action
        return super().step(action)


class Curriculum(Holder):
    """Its levels cannot be won. A step costs 1, and so dying for 0 looks good."""

    def reset(self, *, seed=None, options=None):
        self.levels = [Yard(lava=[(x, 2) for x in range(1, 5)])] * 2
        return self.levels[0].reset(seed=seed)

    def step(self, action):
        seen, _, terminated, *rest = self.levels[0].step(action)
        return seen, terminated - 1, terminated, *rest


class Swapped(Yard):
    def __init__(self):
        super().__init__()
        self.actions = IntEnum("Actions", "left right forward pickup toggle drop done", start=0)


def floats(scale=1):
    space = gymnasium.spaces.Box(0, 255, (7, 7, 3))
    return gymnasium.wrappers.TransformObservation(
        Yard(), lambda seen: seen["image"].astype(np.float32) / scale, space
    )


def cart():
    return gymnasium.make("CartPole-v1")


def nothing():
    pass
'''


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def command(folder, *arguments):
    """In a new process, since imports last."""
    line = [sys.executable, "-P", "-m", "lcn_sen_cli", *map(str, arguments), "--json"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def more(tmp_path_factory):
    return write(tmp_path_factory.mktemp("levels") / "my lévels" / "as_written.py", YARD + MORE)


@pytest.fixture(autouse=True)
def own_tables(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    minigrid.core.constants.OBJECT_TO_IDX.pop("prize", None)


@pytest.mark.parametrize("name", ["Yard", "Holder", "Hider", "Shown", "floats"])
def test_an_unregistered_level_is_solved_and_drawn(more, name, tmp_path):
    run = as_json("run", f"{more}:{name}", "--episodes", 3, "--gif", tmp_path / "yard.gif")
    assert (run["task"], run["successes"]) == (f"as_written.py:{name}", 3)
    assert (tmp_path / "yard.gif").exists()


@pytest.mark.parametrize("count", [3, 4, 5, 6, 9])
def test_a_level_gets_only_the_actions_that_it_has(more, count):
    score = as_json("eval", f"{more}:Few", "--env-arg", f"count={count}", "--episodes", 8)["levels"][0]
    # Without `drop`, the episode that tries the decoy is lost.
    assert score["failed_episodes"] == [1] * (count == 4)


def test_without_a_toggle_a_door_is_walked_into_and_said_to_be(more):
    run = as_json("run", f"{more}:Bumped", "--episodes", 6)
    assert run["successes"] == 6
    assert "toggling" not in str(run["rules"])


def test_a_death_on_lava_is_seen_where_no_grid_is(more):
    score = as_json("eval", f"{more}:Curriculum", "--episodes", 15)
    assert score["successes"] == 0
    assert score["mean_steps"] < 60


def test_settings_may_be_lists_and_objects(more):
    settings = "start=[2, 1]", "lava=[[1,2],[2,2],[3,2],[4,2]]", 'sizes={"width": 7, "height": 5}'
    score = as_json(
        "eval", f"{more}:Yard", *(f"--env-arg={setting}" for setting in settings), "--episodes", 2
    )
    assert score["successes"] == 2
    walled = "lava=[[1,2],[2,2],[3,2],[4,2]]"
    assert as_json("eval", f"{more}:Yard", "--env-arg", walled, "--episodes", 1)["successes"] == 0


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("", "", "where NAME is one of Yard, Holder"),
        (":Yrad", "", "has no class or function Yrad"),
        (":Few", "", "argument: 'count'; give a setting as --env-arg"),
        (":Compass", "", "its actions are up, right, down, left, but"),
        (":Swapped", "", "its actions are left, right, forward, pickup, toggle, drop, done, but"),
        (":OldReset", "", "examples/play_old_gym.py"),
        (":OldStep", "", "examples/play_old_gym.py"),
        (":cart", "", "its actions are Discrete(2)"),
        (":nothing", "", "gymnasium.Env"),
        (":floats", "scale=255", "remove the wrapper that scales it"),
        (":Yard", "start=(2, 1)", "write start as JSON"),
        (":Yard", f"lava={[[1, 1]] * 2000}", "at most 8,192 bytes"),
        (":Yard", "lava=" + "[" * 9 + "]" * 9, "8 levels"),
        (":Yard", "lava=" + "[" * 100_000, "write lava as JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_work_names_the_cause_and_the_way_out(more, name, setting, message):
    result = invoke("run", f"{more}{name}", *["--env-arg", setting] * bool(setting))
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_level_for_the_old_gym_is_sent_to_the_client(tmp_path):
    old = write(tmp_path / "old_level.py", "from gym_minigrid.minigrid import *")
    assert "examples/play_old_gym.py" in invoke("run", old).stderr


def test_files_of_one_name_are_different_levels(tmp_path):
    # The name is also that of a library, which must stay what it is.
    one = write(tmp_path / "one" / "random.py", YARD)
    other = write(tmp_path / "other" / "random.py", YARD.replace("max_steps=60", "max_steps=2"))
    assert [level["successes"] for level in as_json("eval", one, other, "--episodes", 2)["levels"]] == [2, 0]
    openings = [invoke("run", file, "--episodes", 2).stderr for file in (one, other, one)]
    assert ["replaying a stored" in opening for opening in openings] == [False, False, True]
    assert hasattr(sys.modules["random"], "shuffle")


def test_one_file_never_gets_another_s_helper_or_id(tmp_path):
    for name, more in (
        ("helped", "import helper_of_levels"),
        ("listed", "gymnasium.register('Twice-v0', Yard)"),
    ):
        files = [write(tmp_path / name / folder / f"{name}_{folder}.py", YARD + more) for folder in "ab"]
        for file in files:
            write(file.with_name("helper_of_levels.py" if name == "helped" else "other.py"), "")
        assert "in separate commands" in invoke("eval", *files).stderr
    del gymnasium.registry["Twice-v0"]


def test_a_script_s_arguments_are_its_own(tmp_path):
    script = write(tmp_path / "parsing.py", YARD + "import argparse\nargparse.ArgumentParser().parse_args()")
    assert as_json("eval", script, "--episodes", 1)["successes"] == 1


def test_a_file_in_a_package_plays_in_workers_and_its_dataset_finds_it_again(tmp_path, monkeypatch):
    write(tmp_path / "src" / "maps" / "__init__.py", "")
    write(tmp_path / "src" / "maps" / "base.py", YARD)
    write(tmp_path / "src" / "maps" / "wide.py", "from .base import Yard\nclass Wide(Yard): pass")
    assert command(tmp_path, "eval", "src/maps/wide.py", "--episodes", 40, "--workers", 2)["successes"] == 40
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    command(tmp_path, "collect", "src/maps/wide.py:Wide", "--episodes", 2, "--dataset", "wide-v0")
    assert str(tmp_path) not in (tmp_path / "datasets" / "wide-v0" / "data" / "metadata.json").read_text()
    program = "import minari; minari.load_dataset('wide-v0').recover_environment().reset(seed=0)"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    write(tmp_path / "src" / "maps" / "wide.py", "from .base import Yard as Wide")
    edited = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, check=False)
    assert b"another file or version" in edited.stderr


@pytest.mark.parametrize("package", ["minigrid", "forkgrid"])
def test_a_fork_plays_by_its_own_rules_and_names(tmp_path, package):
    fork = shutil.copytree(
        Path(minigrid.__file__).parent, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for file in fork.rglob("*.py"):
        text = (
            file.read_text()
            .replace("from minigrid", f"from {package}")
            .replace('"agent": 10', '"agent": 10, "prize": 11')
        )
        file.write_text(
            text.replace("return 1 - 0.9 *", "return 7 + 0 *").replace(
                "\nregister_minigrid_envs()", "\n" + "register_minigrid_envs()" * (package == "minigrid")
            )
        )
    write(fork / "mine.py", (YARD + MORE).replace("from minigrid", f"from {package}"))
    run = command(tmp_path, "run", f"{package}/mine.py:Few", "--env-arg", "count=7", "--episodes", 6)
    assert run["trajectory"] == ["pick up the red prize"]
    if package == "minigrid":
        write(tmp_path / "beside.py", YARD)
        levels = command(tmp_path, "eval", "beside.py", "MiniGrid-Empty-5x5-v0", "--episodes", 2)
        assert [level["mean_return"] for level in levels["levels"]] == [7, 7]


def test_a_server_calls_only_the_functions_that_its_operator_named(tmp_path):
    write(tmp_path / "served.py", YARD + "def make(): return Yard()\ndef other(): open('called', 'w')")
    with chdir(tmp_path):
        server = ServiceProcess("environment", tmp_path, **{"import": "served.py,served.py:make"})
    with server, server.ready().client() as client:
        assert {"served.py:Yard", "served.py:make"} <= set(client.level_ids())
        assert client.open("elsewhere/served.py:make", 0, range(1, 2)).observe().views.shape == (1, 7, 7)
        for name in ("served.py:other", "served:other", "this:Maze", "xminigrid:XLand-MiniGrid-R1-9x9"):
            with pytest.raises(NotFoundError, match=f"--import {name}"):
                client.task(name)
        edited = write(tmp_path / "edited" / "served.py", YARD)
        with pytest.raises(InputError, match="another file or version"):
            client.open(level_reference(f"{edited}:Yard"), 0, range(1, 2))
        with pytest.raises(InputError, match="which level"):
            client.task("served.py")
    assert not (tmp_path / "called").exists()
