"""Levels, minigrid's and users' own: naming one with its settings, checking it, and starting its episodes.

>>> import_and_find_level("my_levels:Maze-v0", env_args={"size": 9}).missions
True
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, StrictBool

from lcn_sen.errors import InputError, checking
from lcn_sen.levels.env_args import EnvArg, checked_env_args
from lcn_sen.limits import MAX_MISSION
from lcn_sen.records import Name
from lcn_sen.success import SuccessRule
from lcn_sen.vocabulary import Action
from lcn_sen_env.levels.hosted import HostedLevel, MiniGridEnv
from lcn_sen_env.levels.importing import checksum_of
from lcn_sen_env.levels.loading import FAMILIES, import_level, loaded_spec, split_name
from lcn_sen_env.levels.originals import is_minigrids, is_users, minigrids_specs

USUAL_LEVELS = (
    "BabyAI-GoToObj-v0",
    "BabyAI-GoToRedBallGrey-v0",
    "BabyAI-GoToRedBall-v0",
    "BabyAI-GoToLocal-v0",
    "BabyAI-PickupLoc-v0",
    "BabyAI-PutNextLocal-v0",
    "BabyAI-GoToObjMaze-v0",
    "BabyAI-GoTo-v0",
    "BabyAI-Pickup-v0",
    "BabyAI-Open-v0",
    "BabyAI-UnblockPickup-v0",
    "BabyAI-Unlock-v1",
    "BabyAI-PutNextS7N4-v0",
    "BabyAI-Synth-v0",
    "BabyAI-SynthLoc-v0",
    "BabyAI-GoToSeq-v0",
    "BabyAI-SynthSeq-v0",
    "BabyAI-GoToImpUnlock-v1",
    "BabyAI-BossLevel-v0",
)
"""Those that `lcn-sen eval` plays unless it is given others."""

_OWN_ID = re.compile(r"[\w./-]+:[\w./-]+|[\w./-]+-v\d+|.+\.py(:[\w./-]+)?|XLand-MiniGrid[\w-]*")


class Level(BaseModel, frozen=True, extra="forbid"):
    format: Literal[1] = 1
    level: Name
    missions: StrictBool
    """Whether the agent is told each episode's mission."""
    env_args: Annotated[dict[str, Any], AfterValidator(checked_env_args)] = {}
    module: str = Field(default="", max_length=1000, pattern=r"^\P{Cc}*$")
    """The module or file that the level was named by. Only a dataset's environment imports it."""
    checksum: str = Field(default="", max_length=16)
    """For a class or a function in a file, that of the file."""
    mission_is_empty: StrictBool = False
    """Whether its trial episode had no mission, so that its runs are shown as exploring from the start."""
    mission: str = Field(default="", max_length=MAX_MISSION)
    """What the agent is told in place of the level's own missions."""
    success: SuccessRule = SuccessRule.AUTO
    independent: StrictBool = False
    """The user's promise that no episode depends on earlier ones. minigrid's own levels need none."""
    full_view: StrictBool = False
    """Whether the agent is shown the whole grid, as under `FullyObsWrapper`."""

    @property
    def name(self) -> str:
        return self.level

    @property
    def full_name(self) -> str:
        """What `import_level` takes."""
        return f"{self.module}:{self.name.rpartition(':')[2]}" if self.module else self.name

    @property
    def is_sequential(self) -> bool:
        return not self.independent and is_users(self.name)

    def changed(self, **fields: Any) -> "Level":
        with checking():
            return Level.model_validate(self.model_dump() | fields)

    def digest(self) -> str:
        essence = self.definition("module", "mission_is_empty", "independent")
        return hashlib.sha256(essence.encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.definition())

    def definition(self, *left_out: str) -> str:
        """Dump without the defaults, so that adding a field changes no stored digest."""
        usual = (name for name, field in Level.model_fields.items() if getattr(self, name) == field.default)
        return self.model_dump_json(exclude={*usual, *left_out} - {"format"})


class Measures(NamedTuple):
    max_steps: int
    """0 where it depends on the mission."""
    rooms: int
    """0 unless the level is a grid of rooms."""
    width: int
    height: int
    has_mission: bool
    action_count: int = len(Action)


def looks_like_level(name: str) -> bool:
    return name.lower().startswith(FAMILIES) or _OWN_ID.fullmatch(name[:1100]) is not None


def named_level(
    name: str, missions: bool | None = None, env_args: Mapping[str, EnvArg] | None = None
) -> Level:
    """Parse a name such as `Id-v0` or `file.py:Class`, without checking that there is such a level.

    By default the agent is told the missions on all but minigrid's own MiniGrid-* levels.
    """
    module, level_id = split_name(name)
    if not level_id:
        raise InputError(
            f"a server needs to be told which level of {module[-100:]} is meant, as in levels.py:MyLevel"
        )
    if not is_users(level_id):
        module = ""
    if missions is None:
        missions = level_id.startswith("BabyAI-") or not is_minigrids(level_id)
    with checking():
        return Level(level=level_id, missions=missions, env_args=dict(env_args or {}), module=module)


def import_and_find_level(
    name: str, missions: bool | None = None, env_args: Mapping[str, EnvArg] | None = None
) -> Level:
    """Return a playable level. It imports what `name` says, so it is not for a request or a stored record."""
    return checked(with_checksum(named_level(import_level(name), missions, env_args)))


def with_checksum(level: Level) -> Level:
    """It reads the level's file, so it is not for a request either."""
    return level.changed(checksum=checksum_of(level.module)) if ":" in level.name else level


def checked(level: Level) -> Level:
    """Play a trial episode, and return the level with `mission_is_empty` set from it."""
    is_empty = not measure(level).has_mission
    return level.model_copy(update={"mission_is_empty": level.missions and is_empty and not level.mission})


@cache
def level_ids() -> tuple[str, ...]:
    """Return the ids of minigrid's levels that can be played here."""
    return tuple(playable(minigrids_specs()))


def playable(ids: Iterable[str]) -> list[str]:
    found = []
    for level_id in sorted(ids):
        with suppress(InputError):
            found.append(checked(named_level(level_id)).name)
    return found


def measure(level: Level) -> Measures:
    """Make the level once, which also shows that it can be played."""
    making = level.model_dump(include={"level", "env_args", "module", "checksum", "full_view"})
    return _measure(Level(missions=True, **making))


@lru_cache(1024)
def _measure(level: Level) -> Measures:
    episode = start(level, seed=0)
    env, (width, height) = episode.env, episode.scene().cells.shape
    max_steps = episode.max_steps if getattr(env, "fixed_max_steps", True) else 0
    rooms = env.num_rows * env.num_cols if hasattr(env, "room_grid") else 0
    return Measures(max_steps, rooms, width, height, bool(episode.mission), episode.names.action_count)


def start(level: Level, seed: int, is_own: bool | None = None) -> HostedLevel:
    """Start an episode. A caller that starts many can pass `is_users(level.name)` as `is_own`."""
    spec = loaded_spec(level.name, level.module, level.checksum)
    is_own = is_users(level.name) if is_own is None else is_own
    return HostedLevel(level.name, spec, level.env_args, seed, is_own, level.success, level.full_view)


def generate(level_id: str, seed: int) -> tuple[MiniGridEnv, dict[str, Any]]:
    """The bare environment and its first observation, for a caller that steps it itself."""
    episode = start(named_level(level_id), seed)
    return episode.env, episode.observation
