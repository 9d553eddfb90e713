"""Files of missions: comments, a header, and then a scene, a kind, a mission and its meaning on each line.

In a scene with own types, a mission has the placeholders of `names`. {at:red_ball} is that thing's position,
and {seen:red_ball} is no text; with either, the thing is in the first view. ">>" ends an earlier instruction.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from minigrid.core.constants import DIR_TO_VEC

from lcn_sen import InputError
from lcn_sen_experiments.free_form.level import SceneLevel, distance
from lcn_sen_experiments.free_form.names import draw_names, fill, registered
from lcn_sen_experiments.free_form.notation import Meaning, UnclearLayoutError, parse
from lcn_sen_experiments.free_form.scenes import COMPASS, SCENES, Scene

TUNING = Path(__file__).with_name("tuning.tsv")
_MAX_LAYOUTS = 500
IN_VIEW = re.compile(r"\{(at|seen):(\w+)\}")


class Case(NamedTuple):
    scene: str
    kind: str
    mission: str
    means: str


@contextmanager
def set_up(case: Case, seed: int = 0, scene: Scene | None = None) -> Iterator[tuple[SceneLevel, Meaning]]:
    """The level and the meaning there. A case's layout and names depend on no other case."""
    if not (scene := scene or SCENES.get(case.scene)):
        raise InputError(f"no scene {case.scene!r}, only {', '.join(SCENES)}")
    names = draw_names(f"{seed} {case.mission}") if scene.has_own_types else {}
    if names and (unknown := re.search(r"\{[\w:]+\}", IN_VIEW.sub("", fill(case.mission, names)))):
        raise InputError(f"no placeholder {unknown[0]}")
    with registered(names):
        level = SceneLevel(scene, names)
        yield level, _lay_out(level, case, seed)


def meaning_now(means: str, level: SceneLevel) -> Meaning:
    distances = {name: distance(at, level.agent_cell) for name, at in level.cells().items()}
    return parse(means, level.scene, distances)


def _lay_out(level: SceneLevel, case: Case, seed: int) -> Meaning:
    for attempt in range(_MAX_LAYOUTS):
        level.reset(seed=crc32(f"{seed} {attempt} {case.mission}".encode()))
        try:
            meaning = meaning_now(case.means, level)
        except UnclearLayoutError:
            continue
        if not level.names or _is_fair(level, case.mission, meaning):
            return meaning
    raise InputError(f"no layout makes {case.means!r} clear")


def _is_fair(level: SceneLevel, mission: str, meaning: Meaning) -> bool:
    """Whether what is pointed at is in view, what is asked has room, and what is forbidden is in the way."""
    cells, start, steps = level.cells(), level.agent_cell, meaning.plans[0] if meaning.plans else ()
    free = [cells[step.by or step.thing] + np.array(COMPASS[step.side]) for step in steps if step.side]
    at, heading = np.array(start), level.agent_dir
    for action in steps[0].thing.split(",") if steps and steps[0].verb == "do" else ():
        heading += {"left": -1, "right": 1}.get(action, 0)
        free.append(at := at + DIR_TO_VEC[heading % 4] * (action == "forward"))
    hazards = [cells[step.thing] for step in meaning.forbidden if step.verb == "step"]
    end = cells.get(steps[0].thing, start) if steps else start
    detours = [distance(start, cell) + distance(cell, end) - distance(start, end) for cell in hazards]
    return (
        all(cells.get(name) in level.seen for _, name in IN_VIEW.findall(mission))
        and not any(level.grid.get(*cell) for cell in free)
        and (end == start or min(detours, default=0) == 0)
    )


def read_cases(path: Path) -> list[Case]:
    """Raises `InputError` with every line that is at fault."""
    try:
        lines = enumerate(path.read_text("utf-8-sig").splitlines(), 1)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save the file as UTF-8") from None
    rows = [(number, line.split("\t")) for number, line in lines if line.strip() and not line.startswith("#")]
    if len(rows) < 2 or tuple(rows[0][1]) != Case._fields:
        raise InputError(f"{path} needs the header {', '.join(Case._fields)}, with tabs, and a mission")
    cases: dict[tuple[str, str], Case] = {}
    faults = []
    for number, fields in rows[1:]:
        try:
            if len(fields) != len(Case._fields) or not all(map(str.strip, fields)):
                raise InputError("four fields are needed, with tabs between them")
            case = Case(*(field.replace("\\n", "\n") for field in fields))
            if (case.scene, case.mission) in cases:
                raise InputError("this scene already has this mission")
            with set_up(case):
                cases[case.scene, case.mission] = case
        except InputError as error:
            faults.append(f"{path}:{number}: {error}")
    if faults:
        raise InputError("\n".join(faults))
    return list(cases.values())
