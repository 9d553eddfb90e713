"""Task files: their format, and reading them.

>>> str(load_task("nine-room").goal.object)
'green ball'
"""

import hashlib
import json
import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from lcn_sen.errors import InputError, NotFoundError, explain
from lcn_sen.limits import MAX_MISSION, MAX_STEPS
from lcn_sen.observation.tiles import EMPTY, GOAL
from lcn_sen.records import Name
from lcn_sen.vocabulary import Color, Kind, Target
from lcn_sen_env.tasks import drawings
from lcn_sen_env.tasks.drawings import Drawing
from lcn_sen_env.tasks.pieces import Piece, read_piece
from lcn_sen_env.tasks.room_plans import (
    MAX_ROOMS,
    USUAL_SIZE,
    ColorName,
    DoorSpec,
    Place,
    Plan,
    Prize,
    RoomSize,
    RoomSpec,
    check_plan,
    plan_size,
    text_of,
)

MAX_FILE_BYTES = 64 * 1024
MAX_KEY_PARTS = 8
"""The most parts of a dotted key. `tomllib` takes memory quadratic in them, and no task needs over two."""

# A string that is never closed matches too, or the search would begin again at each of its quotes.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.|[^"\\]|"(?!""))*+"{0,5}|"(?:\\.|[^"\\\n])*+"?'''
    r"""|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*""",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_KEY_PARTS}}}")

BUILT_IN = {
    "three-room": "LcnSen/ThreeRoom-v0",
    "five-room": "LcnSen/FiveRoom-v0",
    "nine-room": "LcnSen/NineRoom-v0",
    "random-nine-room": "LcnSen/RandomNineRoom-v0",
}
"""Each built-in task's name and Gymnasium id."""
_FILES: dict[str | Path, Path] = {
    alias: Path(__file__).parent / f"{name}.toml"
    for name, gymnasium_id in BUILT_IN.items()
    for alias in (name, gymnasium_id)
}


def _mark(value: object) -> str:
    mark = unicodedata.normalize("NFC", text_of(value))
    if mark in Task.model_fields:
        raise ValueError(f"move `{mark}` above [legend], since TOML counts all that follows as part of that")
    if len(mark) != 1:
        raise ValueError("a mark is one character")
    if mark in drawings.HEADINGS:
        raise ValueError(f"{mark!r} marks the agent's start")
    return mark


def _is_default(value: object) -> bool:
    """Such a field stays out of a definition, which must equal the one in a stored run of the same task."""
    return not value or value == (USUAL_SIZE, USUAL_SIZE)


Mark = Annotated[str, BeforeValidator(_mark)]
Meaning = Annotated[Piece, PlainValidator(lambda value: read_piece(text_of(value))), PlainSerializer(str)]


class GoalSpec(BaseModel, frozen=True, extra="forbid"):
    room: Place | None = None
    object: Prize


class Task(BaseModel, frozen=True, extra="forbid"):
    """Either `rooms`, with `start`, `goal` and `doors`, or a `drawing`, with its `legend`."""

    format: Literal[1] = 1
    name: Annotated[Name, AfterValidator(lambda name: unicodedata.normalize("NFC", name))]
    max_steps: StrictInt = Field(ge=1, le=MAX_STEPS)
    start: Place | None = None
    goal: Annotated[
        GoalSpec | None, BeforeValidator(lambda value: {"object": value} if isinstance(value, str) else value)
    ] = None
    shuffle_colors: StrictBool = False
    opened_by: dict[ColorName, ColorName] = Field(default_factory=dict)
    """Door color to key color, where that is not the door's own."""
    rooms: tuple[RoomSpec, ...] = Field(default=(), max_length=MAX_ROOMS)
    doors: tuple[DoorSpec, ...] = Field(default=(), max_length=2 * MAX_ROOMS)
    room_size: RoomSize = Field(default=(USUAL_SIZE, USUAL_SIZE), exclude_if=_is_default)
    drawing: StrictStr = Field(default="", exclude_if=_is_default)
    legend: dict[Mark, Meaning] = Field(default_factory=dict, exclude_if=_is_default)
    mission: Annotated[StrictStr, AfterValidator(str.strip)] = Field(
        default="", max_length=MAX_MISSION, exclude_if=_is_default
    )

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if self.drawing:
            self._check_drawing(info.context or 1)
        elif self.legend:
            raise ValueError("legend: goes only with a `drawing`")
        elif not self.rooms:
            raise ValueError("rooms: is required, or else a `drawing`")
        elif self.start is None or self.goal is None or self.goal.room is None:
            field = "start" if self.start is None else "goal" if self.goal is None else "goal.room"
            raise ValueError(f"{field}: is required")
        else:
            check_plan(self._plan, self.start, self.goal.room, self.goal.object)
        if len(self.model_dump_json().encode()) > MAX_FILE_BYTES:
            raise ValueError(f"as JSON the task must fit in {MAX_FILE_BYTES // 1024} KiB")
        return self

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in cells, walls included."""
        drawing = self.read_drawing()
        return (len(drawing.cells), len(drawing.cells[0])) if drawing else plan_size(self._plan)

    @property
    def _plan(self) -> Plan:
        return Plan(self.rooms, self.doors, self.room_size, self.max_steps, self.key_for)

    @property
    def has_room_counts(self) -> bool:
        """Whether counts of the paper's 24 objects describe its rooms. If not, it is played like a level."""
        pieces = [piece for room in self.rooms for piece in room.pieces]
        return not (
            self.drawing
            or self.mission
            or any(room.lava for room in self.rooms)
            or any(code >= GOAL or contents != EMPTY for code, contents in pieces)
        )

    @property
    def prize(self) -> Target | None:
        """The rewarded object or goal square. None means every goal square."""
        return self.goal.object if self.goal else None

    def read_drawing(self) -> Drawing | None:
        return _read_drawing(self.drawing, tuple(self.legend.items())) if self.drawing else None

    def key_for(self, door: Color) -> Target:
        return Target(Kind.KEY, self.opened_by.get(door, door))

    def digest(self) -> str:
        """A hash of the parsed task: comments, spacing and line endings do not count."""
        fields = self.model_dump(mode="json", exclude_defaults=True)
        if drawing := self.read_drawing():
            drawn = [drawing.cells.tolist(), drawing.contents.tolist(), drawing.start, drawing.heading]
            fields |= {"drawing": drawn, "legend": None}
        return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:16]

    def _check_drawing(self, first_line: int) -> None:
        given = {field: getattr(self, field) for field in ("rooms", "doors", "start")}
        given |= {
            "room_size": "room_size" in self.model_fields_set,
            "goal.room": self.goal and self.goal.room,
        }
        for field in filter(given.get, given):
            raise ValueError(f"{field}: does not go with a `drawing`, which shows all that")
        drawing = drawings.read_drawing(self.drawing, self.legend, first_line)
        drawings.check_solvable(drawing, self.prize, self.opened_by, self.max_steps)


@lru_cache(maxsize=16)
def _read_drawing(text: str, legend: tuple[tuple[str, Piece], ...]) -> Drawing:
    return drawings.read_drawing(text, dict(legend))


def parse_task(text: str, source: str) -> Task:
    """Read a task from TOML. `source` names it in error messages."""
    if line := _line_of_long_key(text):
        raise InputError(f"{source}: line {line}: a dotted key may have at most {MAX_KEY_PARTS} parts")
    try:
        return Task.model_validate(tomllib.loads(text), context=_first_line_of_drawing(text))
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid TOML: {error}") from None


def _line_of_long_key(text: str) -> int | None:
    """Find a dotted key with too many parts, ignoring the dots in strings and comments."""
    bare = _STRING_OR_COMMENT.sub(lambda found: "_" + "\n" * found[0].count("\n"), text)
    key = _LONG_KEY.search(bare)
    return bare.count("\n", 0, key.start()) + 1 if key else None


def _first_line_of_drawing(text: str) -> int:
    """Return the drawing's first line number. TOML drops a line break after the opening quotes."""
    opening = re.search(r"""(?m)^[ \t]*["']?drawing["']?[ \t]*=[ \t]*["']{3}(\r?\n)?""", text)
    return text.count("\n", 0, opening.end()) + 1 if opening else 1


def built_in_task(name: str) -> Task:
    """Load a task by name or Gymnasium id, and never from a path, so that it is safe for a server."""
    if name not in _FILES:
        raise NotFoundError(f"{name[:100]!r} is not a built-in task ({', '.join(BUILT_IN)})")
    return load_task(name)


def load_task(task: str | Path) -> Task:
    """Read a built-in task, by name or Gymnasium id, or a task file."""
    path = _FILES.get(task) or Path(task)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{task}: a task file may hold at most {MAX_FILE_BYTES // 1024} KiB")
        return parse_task(data.decode("utf-8-sig"), str(task))
    except FileNotFoundError:
        raise InputError(f"{task}: no such file or built-in task ({', '.join(BUILT_IN)})") from None
    except OSError as error:
        raise InputError(f"{task}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{task}: not UTF-8 text (byte {error.start}); save the file as UTF-8") from None
