"""BabyAI's own missions as LCN reads them, against the instruction trees that the levels wrote them from."""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any, NamedTuple

from lcn_sen.readings import Mention, Reading, Step
from lcn_sen.roles import Reader
from lcn_sen.vocabulary import Color, Kind, Qualifier, Verb
from lcn_sen_env.levels.registry import generate
from lcn_sen_env.levels.suites import suite_ids

_VERBS = {
    "GoToInstr": Verb.GO_TO,
    "PickupInstr": Verb.PICK_UP,
    "OpenInstr": Verb.OPEN,
    "PutNextInstr": Verb.PUT_NEXT_TO,
}
_SIDES = {
    "left": Qualifier.LEFT,
    "right": Qualifier.RIGHT,
    "front": Qualifier.FRONT,
    "behind": Qualifier.BEHIND,
}


class Described(NamedTuple):
    mention: Mention
    only: int | None
    """The identity of the level's object, if it is the only one that fits."""


class Instruction(NamedTuple):
    verb: Verb
    things: tuple[Described, ...]


class Mission(NamedTuple):
    text: str
    instructions: tuple[Instruction, ...]


def missions(count: int, first_seed: int = 0) -> Iterator[Mission]:
    """Draw missions: every other one from BossLevel, which has all the grammar, the rest level by level."""
    levels = (level for level_id in cycle(suite_ids("babyai")) for level in (level_id, "BabyAI-BossLevel-v0"))
    for seed, level in enumerate(islice(levels, count), first_seed):
        env, observation = generate(level, seed)
        yield Mission(observation["mission"], tuple(_instructions(env.instrs)))


def measure_babyai_missions(reader: Reader, count: int, first_seed: int = 0) -> dict[str, Any]:
    drawn = list(missions(count, first_seed))
    readings = reader.read([mission.text for mission in drawn])
    misses = [
        mission.text
        for mission, reading in zip(drawn, readings, strict=True)
        if not is_right(reading, mission)
    ]
    return {"missions": count, "distinct": len({mission.text for mission in drawn}), "misses": misses}


def is_right(reading: Reading, mission: Mission) -> bool:
    """Whether the reading matches the mission's tree, in the order written, even for "and".

    Two descriptions may be read as one only where nothing but the same thing fits them.
    """
    firsts: dict[int, Described] = {}
    read = [(step, mention) for step in reading.steps for mention in (step.target, step.anchor) if mention]
    told = [
        (instruction, described) for instruction in mission.instructions for described in instruction.things
    ]
    if reading.avoided or len(reading.steps) != len(mission.instructions) or len(read) != len(told):
        return False
    for (step, mention), (instruction, described) in zip(read, told, strict=True):
        first = firsts.setdefault(mention.number, described)
        names = [
            other.mention
            for _, other in told
            if other is described or (other.only and other.only == described.only)
        ]
        is_same = first is described or (first.only and first.only == described.only)
        if not (
            is_same and mention._replace(number=0) in names and step == Step(instruction.verb, *step[1:3])
        ):
            return False
    return True


def _instructions(tree: Any) -> Iterator[Instruction]:
    name = type(tree).__name__
    if name in _VERBS:
        descriptions = (tree.desc_move, tree.desc_fixed) if name == "PutNextInstr" else (tree.desc,)
        yield Instruction(_VERBS[name], tuple(map(_described, descriptions)))
    else:
        for part in (tree.instr_b, tree.instr_a) if name == "AfterInstr" else (tree.instr_a, tree.instr_b):
            yield from _instructions(part)


def _described(told: Any) -> Described:
    mention = Mention(
        0, told.type and Kind(told.type), told.color and Color(told.color), _SIDES.get(told.loc)
    )
    return Described(mention, id(told.obj_set[0]) if len(told.obj_set) == 1 else None)
