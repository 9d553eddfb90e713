"""Task files: their format, their limits, and the checks that make every accepted task playable.

>>> str(load_task("nine-room").goal.object)
'green ball'
"""

import hashlib
import json
import tomllib
import unicodedata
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
    ValidationError,
    model_validator,
)

from lcn_sen.errors import InputError, NotFoundError, checking, explain
from lcn_sen.limits import MAX_STEPS
from lcn_sen.records import Name
from lcn_sen.vocabulary import Color, Kind, Target

MAX_FILE_BYTES = 64 * 1024
MAX_ROOMS = 64
MAX_COORDINATE = 31
MAX_OBJECTS_PER_ROOM = 8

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


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("should be text in quotes")
    return value


def _portable(value: object) -> Target:
    thing = Target.parse(_text(value))
    if thing.kind is Kind.DOOR:
        raise ValueError(f"the {thing} belongs under `doors`; only keys, balls and boxes lie in rooms")
    return thing


def _place(value: object) -> tuple[int, int]:
    if not (isinstance(value, list | tuple) and len(value) == 2 and all(type(part) is int for part in value)):
        raise ValueError("should be [column, row], two whole numbers")
    if not all(0 <= part <= MAX_COORDINATE for part in value):
        raise ValueError(f"{list(value)} is out of range: columns and rows run from 0 to {MAX_COORDINATE}")
    return value[0], value[1]


Place = Annotated[tuple[int, int], BeforeValidator(_place)]
Portable = Annotated[Target, PlainValidator(_portable), PlainSerializer(str)]
ColorName = Annotated[Color, BeforeValidator(lambda value: Color.parse(_text(value)))]


class RoomSpec(BaseModel, frozen=True, extra="forbid"):
    at: Place
    objects: tuple[Portable, ...] = Field(default=(), max_length=MAX_OBJECTS_PER_ROOM)


class DoorSpec(BaseModel, frozen=True, extra="forbid"):
    between: tuple[Place, Place]
    color: ColorName
    locked: StrictBool = False


class GoalSpec(BaseModel, frozen=True, extra="forbid"):
    room: Place
    object: Portable


class Task(BaseModel, frozen=True, extra="forbid"):
    format: Literal[1] = 1
    name: Annotated[Name, AfterValidator(lambda name: unicodedata.normalize("NFC", name))]
    max_steps: StrictInt = Field(ge=1, le=MAX_STEPS)
    start: Place
    goal: GoalSpec
    shuffle_colors: StrictBool = False
    opened_by: dict[ColorName, ColorName] = Field(default_factory=dict)
    """Door color to key color, where that is not the door's own."""
    rooms: tuple[RoomSpec, ...] = Field(max_length=MAX_ROOMS)
    doors: tuple[DoorSpec, ...] = Field(default=(), max_length=2 * MAX_ROOMS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_rooms(self)
        _check_doors(self)
        _check_solvable(self)
        return self

    def key_for(self, door: Color) -> Target:
        return Target(Kind.KEY, self.opened_by.get(door, door))

    def digest(self) -> str:
        """A hash of the parsed task: comments, spacing and line endings do not count."""
        canonical = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def _check_rooms(task: Task) -> None:
    objects: dict[tuple[int, int], tuple[Target, ...]] = {}
    for index, room in enumerate(task.rooms):
        if room.at in objects:
            raise ValueError(f"rooms[{index}].at: there is already a room at {list(room.at)}")
        objects[room.at] = room.objects
    for field, place in (("start", task.start), ("goal.room", task.goal.room)):
        if place not in objects:
            raise ValueError(f"{field}: there is no room at {list(place)}")
    copies = objects[task.goal.room].count(task.goal.object)
    if copies == 0:
        raise ValueError(f"goal.object: the room at {list(task.goal.room)} holds no {task.goal.object}")
    if copies > 1:
        raise ValueError(
            f"goal.object: ambiguous, since the room at {list(task.goal.room)} "
            f"holds the {task.goal.object} {copies} times"
        )


def _check_doors(task: Task) -> None:
    colors: dict[tuple[int, int], set[Color]] = {room.at: set() for room in task.rooms}
    walls = set()
    for index, door in enumerate(task.doors):
        first, second = door.between
        pair = f"the rooms at {list(first)} and {list(second)}"
        for place in door.between:
            if place not in colors:
                raise ValueError(f"doors[{index}].between: there is no room at {list(place)}")
        if abs(first[0] - second[0]) + abs(first[1] - second[1]) != 1:
            raise ValueError(f"doors[{index}].between: {pair} share no wall")
        if frozenset(door.between) in walls:
            raise ValueError(f"doors[{index}].between: {pair} already have a door between them")
        walls.add(frozenset(door.between))
        for place in door.between:
            if door.color in colors[place]:
                raise ValueError(
                    f"doors[{index}].color: ambiguous, since the room at {list(place)} "
                    f"would have two {door.color} doors"
                )
            colors[place].add(door.color)


def _check_solvable(task: Task) -> None:
    """Doors stay open and keys last, so opening whatever can be opened never does harm."""
    objects = {room.at: room.objects for room in task.rooms}
    reached = {task.start}
    rounds = 0
    while task.goal.room not in reached:
        at_hand = {thing for place in reached for thing in objects[place]}
        exits = {
            index: door
            for index, door in enumerate(task.doors)
            if len(reached.intersection(door.between)) == 1
        }
        passable = [door for door in exits.values() if not door.locked or task.key_for(door.color) in at_hand]
        if not passable:
            causes = [
                f"doors[{index}] is locked and no {task.key_for(door.color)} can be reached before it"
                for index, door in exits.items()
            ]
            cause = "; ".join(causes) or "no chain of doors leads there from the start"
            raise ValueError(f"unsolvable: the goal room at {list(task.goal.room)} is out of reach: {cause}")
        reached.update(place for door in passable for place in door.between)
        rounds += 1
    if task.max_steps <= 3 * rounds:
        raise ValueError(f"max_steps: unsolvable, since {task.max_steps} steps cannot pass {rounds} doors")


def parse_task(text: str, source: str) -> Task:
    """Read a task from TOML. `source` names it in error messages."""
    try:
        return Task.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid TOML: {error}") from None


def parse_definition(text: str, source: str) -> Task:
    """Read a task from JSON, such as a `TaskRef`'s definition."""
    with checking(f"{source}: "):
        return Task.model_validate_json(text)


def built_in_task(name: str) -> Task:
    """By name or Gymnasium id. It is never taken for a path, so a server may pass on what it is sent."""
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
