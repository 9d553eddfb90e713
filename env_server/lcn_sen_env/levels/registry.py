"""The levels that the minigrid package registers: finding one by its id, and drawing its episodes.

>>> find_level("BabyAI-GoToLocal-v0").missions
True
"""

import copy
import difflib
import hashlib
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, TypeAlias

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from pydantic import BaseModel, StrictBool

from lcn_sen.errors import InputError, NotFoundError
from lcn_sen.records import Name
from lcn_sen.tiles import VIEW
from lcn_sen.vocabulary import Action

MiniGridEnv: TypeAlias = Any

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

_FAMILIES = ("babyai-", "minigrid-")
_MAX_AGENT_PLACEMENTS = 2000
_is_generating = ContextVar("is_generating", default=False)


class Level(BaseModel, frozen=True, extra="forbid"):
    format: Literal[1] = 1
    level: Name
    missions: StrictBool
    """Whether the agent is told each episode's mission."""

    @property
    def name(self) -> str:
        return self.level

    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


class Measures(NamedTuple):
    max_steps: int
    """0 where it depends on the mission."""
    rooms: int
    """0 unless the level is a grid of rooms."""
    width: int
    height: int


def looks_like_level(name: str) -> bool:
    return name.lower().startswith(_FAMILIES)


def find_level(level_id: str, missions: bool | None = None) -> Level:
    """Unless `missions` says otherwise, they are handed out on BabyAI's levels and on no others."""
    measure(level_id)
    return Level(level=level_id, missions=level_id.startswith("BabyAI-") if missions is None else missions)


@cache
def level_ids() -> tuple[str, ...]:
    """Those that can be played here."""
    playable = []
    for level_id in sorted(_registered()):
        with suppress(InputError):
            playable.append(find_level(level_id).name)
    return tuple(playable)


def suggestion_for(name: str) -> str:
    """Words to add to an error, or "" if no level's id is much like `name`."""
    # Of two ids with one stem the later wins, so the name's own family goes last.
    ordered = sorted(_registered(), key=lambda each: (name.lower().startswith(each[:6].lower()), each))
    ids = {_stem(level_id): level_id for level_id in ordered}
    close = difflib.get_close_matches(_stem(name[:100]), ids, n=1, cutoff=0.75)
    return f"; did you mean {ids[close[0]]}?" if close else ""


@cache
def measure(level_id: str) -> Measures:
    """Make the level once, which also shows that it can be played."""
    env, _ = generate(level_id, seed=0)
    if env.agent_view_size != VIEW:
        raise InputError(f"{level_id} has a view of {env.agent_view_size} cells, but the agent needs {VIEW}")
    if env.action_space.n != len(Action):
        raise InputError(
            f"{level_id} has {env.action_space.n} actions, but the agent needs all {len(Action)}"
        )
    max_steps = env.max_steps if getattr(env, "fixed_max_steps", True) else 0
    rooms = getattr(env, "num_rows", 0) * getattr(env, "num_cols", 0)
    return Measures(max_steps, rooms, env.width, env.height)


def generate(level_id: str, seed: int) -> tuple[MiniGridEnv, dict[str, Any]]:
    """A new environment after `reset(seed=seed)`, and its first observation.

    None is used twice: some of BabyAI's generators remember the episode before.
    """
    spec = _registered().get(level_id)
    if spec is None:
        cause = f"{level_id[:100]!r} is not a level of the minigrid package"
        raise NotFoundError(cause + suggestion_for(level_id))
    token = _is_generating.set(True)
    try:
        env: MiniGridEnv = load_env_creator(str(spec.entry_point))(**copy.deepcopy(spec.kwargs))
        return env, _reset(env, seed)
    except (gymnasium.error.Error, ImportError, RuntimeError) as error:
        raise InputError(f"{level_id} cannot be made: {error}") from None
    finally:
        _is_generating.reset(token)


def _reset(env: MiniGridEnv, seed: int) -> dict[str, Any]:
    """On a few seeds minigrid looks for ever for the agent's place in a full room. Draw those again."""
    place, tries = env.place_obj, 0

    def place_or_give_up(obj: Any, *arguments: Any, **settings: Any) -> Any:
        nonlocal tries
        tries = tries + 1 if obj is None else 0
        if tries > _MAX_AGENT_PLACEMENTS:
            tries = 0
            # BabyAI's generators answer this error by starting over.
            raise RecursionError("there is no place for the agent")
        return place(obj, *arguments, **settings)

    env.place_obj = place_or_give_up
    try:
        observation: dict[str, Any] = env.reset(seed=seed)[0]
        return observation
    finally:
        del env.place_obj


@cache
def _registered() -> dict[str, EnvSpec]:
    """Ids are only ever looked up here, since `gymnasium.make` imports the module that an id names."""
    # Its generators print every rejected sample. Redirecting stdout would silence other threads too.
    vars(import_module("minigrid.envs.babyai.core.roomgrid_level"))["print"] = _print_unless_generating
    return {
        level_id: spec
        for level_id, spec in gymnasium.registry.items()
        if isinstance(spec.entry_point, str) and spec.entry_point.startswith("minigrid.")
    }


def _print_unless_generating(*values: Any, **settings: Any) -> None:
    if not _is_generating.get():
        print(*values, **settings)  # noqa: T201


def _stem(name: str) -> str:
    stem = name.lower().partition("-")[2] if looks_like_level(name) else name.lower()
    return stem.rstrip("0123456789").removesuffix("-v") if "-v" in stem else stem
