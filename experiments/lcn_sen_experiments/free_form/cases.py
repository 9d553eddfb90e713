"""Files of missions: comments, a header, and then a scene, a kind, a mission and its meaning on each line."""

from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from lcn_sen import InputError
from lcn_sen_experiments.free_form.level import SceneLevel, distance
from lcn_sen_experiments.free_form.notation import Meaning, UnclearLayoutError, parse
from lcn_sen_experiments.free_form.scenes import SCENES

TUNING = Path(__file__).with_name("tuning.tsv")
_MAX_LAYOUTS = 500


class Case(NamedTuple):
    scene: str
    kind: str
    mission: str
    means: str


def set_up(case: Case, seed: int = 0) -> tuple[SceneLevel, dict[str, Any], Meaning]:
    """The level, its first observation and the meaning there. A case's layout depends on no other case."""
    if case.scene not in SCENES:
        raise InputError(f"no scene {case.scene!r}, only {', '.join(SCENES)}")
    level = SceneLevel(SCENES[case.scene])
    for attempt in range(_MAX_LAYOUTS):
        observation, _ = level.reset(seed=crc32(f"{seed} {attempt} {case.mission}".encode()))
        distances = {name: distance(at, level.agent_cell) for name, at in level.cells().items()}
        try:
            return level, observation, parse(case.means, level.scene, distances)
        except UnclearLayoutError:
            continue
    raise InputError(f"no layout makes {case.means!r} clear")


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
            set_up(case)
            cases[case.scene, case.mission] = case
        except InputError as error:
            faults.append(f"{path}:{number}: {error}")
    if faults:
        raise InputError("\n".join(faults))
    return list(cases.values())
