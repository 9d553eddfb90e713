"""Reads the rules of an episode of minigrid's, in the terms of the array simulator."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

from lcn_sen.vocabulary import Action
from lcn_sen_env.levels.hosted import MiniGridEnv
from lcn_sen_env.simulator.missions import Check

Thing: TypeAlias = Any
Cell: TypeAlias = tuple[int, int]


class Clause(NamedTuple):
    check: Check
    sets: Sequence[Sequence[Thing]] = ()
    cells: Sequence[Cell] = ()
    is_strict: bool = True
    """Whether a wrong interaction ends the episode."""


class Rules(NamedTuple):
    """A level's own rules. In every level a goal square is rewarded and lava ends the episode."""

    stages: Sequence[Sequence[Clause]] = ()
    actions: Sequence[int] = tuple(Action)
    """For each of the agent's actions, the one that the level carries out."""
    obstacles: Sequence[Thing] | None = None
    """Those that move, in a level where walking into anything is a crash."""


def knows_rules(env: MiniGridEnv) -> bool:
    # With BABYAI_DONE_ACTIONS set, BabyAI judges its instructions in another way.
    wants_done = import_module("minigrid.envs.babyai.core.verifier").use_done_actions
    # minigrid's releases differ on a start with full hands, and on mistakes between two strict instructions.
    varies = env.carrying or (type(env).__name__ == "OpenDoorsOrder" and env.debug)
    return _stepper(env) in _READERS and not (varies or (wants_done and hasattr(env, "instrs")))


def rules_of(env: MiniGridEnv) -> Rules:
    return _READERS[_stepper(env)](env)


def _stepper(env: MiniGridEnv) -> str:
    return str(type(env).step.__qualname__).removesuffix(".step")


def _babyai(env: MiniGridEnv) -> Rules:
    whole, order = env.instrs, {"BeforeInstr": 1, "AfterInstr": -1}.get(type(env.instrs).__name__)
    if order is None:
        return Rules([_stage(whole)])
    return Rules([_stage(whole.instr_a), _stage(whole.instr_b)][::order])


def _stage(instruction: Any) -> list[Clause]:
    kind = type(instruction).__name__
    if kind == "AndInstr":
        return _stage(instruction.instr_a) + _stage(instruction.instr_b)
    named = (instruction.desc_move, instruction.desc_fixed) if kind == "PutNextInstr" else (instruction.desc,)
    is_strict = bool(getattr(instruction, "strict", False))
    return [Clause(_INSTRUCTIONS[kind], [description.obj_set for description in named], is_strict=is_strict)]


def _only(
    check: Check, things: Sequence[Thing] = (), cells: Sequence[Cell] = (), is_strict: bool = True
) -> Rules:
    return Rules([[Clause(check, [things], cells, is_strict)]])


def _alike(env: MiniGridEnv, kind: str, color: str) -> list[Thing]:
    return [thing for thing in env.grid.grid if thing and (thing.type, thing.color) == (kind, color)]


def _cell_of(env: MiniGridEnv, thing: Thing) -> Cell:
    y, x = divmod(env.grid.grid.index(thing), env.width)
    return x, y


_INSTRUCTIONS = {
    "GoToInstr": Check.GO_TO,
    "OpenInstr": Check.OPEN,
    "PickupInstr": Check.PICK_UP,
    "PutNextInstr": Check.PUT_NEXT,
}
_READERS: dict[str, Callable[[MiniGridEnv], Rules]] = {
    "MiniGridEnv": lambda env: Rules(),
    "RoomGridLevel": _babyai,
    **dict.fromkeys(
        ("KeyCorridorEnv", "UnlockPickupEnv", "BlockedUnlockPickupEnv", "ObstructedMazeEnv"),
        lambda env: _only(Check.PICK_UP, [env.obj], is_strict=False),
    ),
    "GoToDoorEnv": lambda env: _only(Check.STOP_BESIDE, cells=[env.target_pos]),
    "UnlockEnv": lambda env: _only(Check.OPEN, [env.door], is_strict=False),
    "FetchEnv": lambda env: _only(Check.PICK_UP, _alike(env, env.targetType, env.targetColor)),
    "RedBlueDoorEnv": lambda env: _only(
        Check.OPEN_SECOND, cells=[_cell_of(env, env.blue_door), _cell_of(env, env.red_door)]
    ),
    "MemoryEnv": lambda env: _only(Check.STEP_ON, cells=[env.success_pos, env.failure_pos])._replace(
        actions=[Action.TOGGLE if action is Action.PICKUP else action for action in Action]
    ),
    "DynamicObstaclesEnv": lambda env: Rules(
        actions=[action if action <= Action.FORWARD else Action.LEFT for action in Action],
        obstacles=env.obstacles,
    ),
}
"""How to read the rules, by the name of the class that defines the level's `step`.

GoToObject and PutNear are left out, since minigrid's releases differ on their rules.
"""
