"""The client for the old `gym`, in environments that have gym-minigrid and grpcio, and nothing of ours."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.old_gym

ROOT = Path(__file__).parents[1]
GEMS = """
import gym
from gym_minigrid.envs import EmptyEnv
from gym_minigrid.minigrid import OBJECT_TO_IDX, Ball, WorldObj
from gym_minigrid.wrappers import ImgObsWrapper

OBJECT_TO_IDX["gem"] = 11
gym.register("Old-v0", entry_point="gems:Gems")


def images():
    return ImgObsWrapper(EmptyEnv())


class Gem(WorldObj):
    def can_pickup(self):
        return True


class Gems(EmptyEnv):
    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.grid.set(width - 2, height - 2, None)
        self.mission = "pick up the gem"
        for thing in (Gem("gem", "red"), Ball("red")):
            self.place_obj(thing)

    def step(self, action):
        seen, _, is_late, *rest = super().step(action)
        return seen, float(isinstance(self.carrying, Gem)), is_late or self.carrying is not None, *rest
"""


@pytest.mark.parametrize("version", ["1.0.3", "1.2.2"])
@pytest.mark.parametrize(
    "level",
    ["MiniGrid-DoorKey-6x6-v0", "MiniGrid-RedBlueDoors-6x6-v0", "gems:Gems", "gems.py:images", "gems:Old-v0"],
)
def test_a_level_plays_unchanged(stack, version, level, tmp_path):
    (tmp_path / "gems.py").write_text(GEMS)
    python = ROOT / ".venv" / f"gym-minigrid-{version}" / "bin" / "python"
    assert subprocess.run(
        [python, "-c", "import google.protobuf"], capture_output=True, check=False
    ).returncode
    line = [python, ROOT / "examples" / "play_old_gym.py", level, "8", stack["orchestrator"].address]
    returns = re.findall(r"return (\S+)", subprocess.check_output(line, cwd=tmp_path, text=True))
    assert len(returns) == 8
    # One episode may go to trying the ball.
    assert sum(float(text) > 0.5 for text in returns) >= 7
