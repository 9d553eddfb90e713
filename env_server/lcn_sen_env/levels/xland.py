"""The environments of the `xminigrid` package, with MiniGrid's actions and views.

Nothing here imports JAX until an environment is made, since a process that runs JAX must not fork.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from pydantic import BaseModel, Field, JsonValue, TypeAdapter

from lcn_sen.errors import InputError, checking
from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import Bytes

_TILES = "- floor wall ball square pyramid pad key door door door hex star".split()  # noqa: SIM905
"""xminigrid's tiles. Its goal tile ends nothing, so it is no goal square of MiniGrid's but a "pad"."""
_COLORS = "red green blue purple yellow grey black orange white brown pink".split()  # noqa: SIM905
_STOCK_TYPES = {"-": 2, "floor": 1, "wall": 2, "door": 4, "key": 5, "ball": 6}
_DOOR_STATES, _FIRST_OWN_TYPE, _GREY = {8: 2, 9: 1}, 11, 5
_ACTIONS = 2, 1, 0, 3, 4, 5
"""xminigrid's number for each of MiniGrid's actions."""
_RULES_PER_SHAPE = 24
"""Rules are padded to a multiple of this, since JAX compiles anew for each shape."""


def _symbol(tile: int, color: int) -> tuple[int, int, int]:
    kind = _STOCK_TYPES.get(_TILES[tile], _FIRST_OWN_TYPE + tile)
    return kind, 0 if _TILES[tile] == "floor" else color - 1 if color else _GREY, _DOOR_STATES.get(tile, 0)


_SYMBOLS = np.array(
    [[_symbol(tile, color) for color in range(len(_COLORS) + 1)] for tile in range(len(_TILES))], np.uint8
)
_NAMES = Names.of({_symbol(tile, 0)[0]: name for tile, name in enumerate(_TILES)}, dict(enumerate(_COLORS)))

_Type: TypeAlias = Annotated[int, Field(ge=0, lt=len(_TILES))]
_Color: TypeAlias = Annotated[int, Field(ge=0, le=len(_COLORS))]
_Byte: TypeAlias = Annotated[int, Field(ge=0, le=255)]
_GOALS, _RULES = 15, 12
"""How many kinds of each xminigrid has."""


class _RuleSet(BaseModel):
    goal: tuple[Annotated[int, Field(ge=0, lt=_GOALS)], _Byte, _Byte, _Byte, _Byte]
    rules: list[
        tuple[Annotated[int, Field(ge=0, lt=_RULES)], _Type, _Color, _Type, _Color, _Type, _Color]
    ] = Field(max_length=1000)
    init_tiles: list[tuple[_Type, _Color]] = Field(max_length=100)


class _Thing(NamedTuple):
    """As much of MiniGrid's `WorldObj` as it takes to draw a tile."""

    tile: int
    color: int

    @property
    def type(self) -> str:
        return _TILES[self.tile]

    def encode(self) -> tuple[int, int, int]:
        return _symbol(*self)

    def render(self, image: Bytes) -> None:
        import_module("xminigrid.rendering.rgb_render").TILES_FN_MAP[self.tile](image, self.color)


class XLand(gymnasium.Env[dict[str, Any], int]):
    """`ruleset` is an index into a `benchmark` of the package's or into a JSON `file`, or else a rule set.

    Other settings are xminigrid's own. As there, the view does not show what the agent carries.
    """

    def __init__(
        self, name: str, ruleset: JsonValue = None, benchmark: str = "", file: str = "", **settings: Any
    ) -> None:
        self._name, package = name, _package()
        if name not in package.registered_environments():
            raise InputError(
                f"xminigrid has no such environment, but {', '.join(package.registered_environments())}"
            )
        self._params = package.make(name, **settings)[1]
        if hasattr(self._params, "ruleset"):
            self._params = self._params.replace(ruleset=_arrays(_chosen(ruleset, benchmark, file)))
        elif ruleset is not None or benchmark or file:
            raise InputError("only the XLand-MiniGrid-* environments take a rule set")
        self.width, self.height = self._params.width, self._params.height
        self.max_steps, side = self._params.max_steps, self._params.view_size
        self.action_space = gymnasium.spaces.Discrete(len(_ACTIONS))  # type: ignore[assignment]
        image = gymnasium.spaces.Box(0, 255, (side, side, 3), np.uint8)
        self.observation_space = gymnasium.spaces.Dict(image=image, direction=gymnasium.spaces.Discrete(4))
        self.grid = import_module("minigrid.core.grid").Grid(self.width, self.height)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        key = self.np_random.integers(2**32, size=2, dtype=np.uint32)
        self._now, self._cells = _compiled(self._name, "reset")(self._params, key), b""
        return self._observe(), {}

    def step(self, action: int) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        self._now = now = _compiled(self._name, "step")(self._params, self._now, _ACTIONS[action])
        reward, terminated, is_last = float(now.reward), not float(now.discount), int(now.step_type) == 2
        return self._observe(), reward, terminated, is_last and not terminated, {"is_success": reward > 0}

    def _observe(self) -> dict[str, Any]:
        """Also update the grid, which is for drawing alone."""
        view, cells = np.asarray(self._now.observation), np.asarray(self._now.state.grid)
        agent = self._now.state.agent
        if self._cells != (data := cells.tobytes()):
            self._cells, self.grid.grid = data, list(map(_thing, cells.reshape(-1, 2).tolist()))
        # Its directions count from north, and MiniGrid's from east.
        self.agent_pos, self.agent_dir = np.asarray(agent.position)[::-1], (int(agent.direction) - 1) % 4
        self.carrying = _thing(np.asarray(agent.pocket).tolist())
        image = _SYMBOLS[view[..., 0].T, view[..., 1].T]
        image[len(image) // 2, -1] = 0
        return {"image": image, "direction": self.agent_dir, "names": _NAMES}


def _thing(tile: list[int]) -> _Thing | None:
    return None if _TILES[tile[0]] in ("-", "floor") else _Thing(*tile)


def _package() -> Any:
    try:
        return import_module("xminigrid")
    except ImportError:
        raise InputError("it needs xminigrid: in a clone, run pip install '.[xland]'") from None


@cache
def _compiled(name: str, method: str) -> Callable[..., Any]:
    jitted: Callable[..., Any] = import_module("jax").jit(getattr(_package().make(name)[0], method))
    return jitted


def _chosen(ruleset: JsonValue, benchmark: str, file: str) -> _RuleSet:
    if benchmark and not file:
        known = _benchmark(benchmark)
        found = known.get_ruleset(_index(ruleset, known.num_rulesets()))
        ruleset = {field: np.asarray(getattr(found, field)).tolist() for field in _RuleSet.model_fields}
    elif file:
        with checking(f"{file}: "):
            held: Any = TypeAdapter(JsonValue).validate_json(Path(file).read_text("utf-8-sig"))
        if isinstance(held, dict) and "goal" not in held:
            if not isinstance(held.get(benchmark), list):
                lists = ", ".join(name for name, value in held.items() if isinstance(value, list))
                raise InputError(f"choose one of the file's lists with --env-arg benchmark=NAME: {lists}")
            held = held[benchmark]
        held = held if isinstance(held, list) else [held]
        ruleset = held[_index(0 if ruleset is None and len(held) == 1 else ruleset, len(held))]
    elif not isinstance(ruleset, dict):
        raise InputError(
            "it needs a rule set: add --env-arg ruleset=INDEX, with --env-arg benchmark=NAME or file=PATH"
        )
    with checking("the rule set: "):
        return _RuleSet.model_validate(ruleset)


def _index(given: JsonValue, count: int) -> int:
    if type(given) is not int or not 0 <= given < count:
        raise InputError(f"choose a rule set with --env-arg ruleset=INDEX, from 0 to {count - 1:,}")
    return given


@cache
def _benchmark(name: str) -> Any:
    """Only by name, since a benchmark is a pickle."""
    return _package().load_benchmark(name)


def _arrays(ruleset: _RuleSet) -> Any:
    rules = np.zeros(((len(ruleset.rules) // _RULES_PER_SHAPE + 1) * _RULES_PER_SHAPE, 7), np.uint8)
    rules[: len(ruleset.rules)] = np.reshape(ruleset.rules, (-1, 7))
    parts = np.array(ruleset.goal, np.uint8), rules, np.array(ruleset.init_tiles or [(0, 0)], np.uint8)
    return import_module("xminigrid.types").RuleSet(*map(import_module("jax").device_put, parts))
