"""A task file's rooms and doors, and the checks that make every accepted plan playable."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, PlainValidator, StrictBool, StrictInt

from lcn_sen.observation import tiles
from lcn_sen.vocabulary import Color, Kind, Target
from lcn_sen_env.tasks.pieces import Piece, code_of, read_piece, thing_in

MAX_ROOMS = 128
MAX_COORDINATE = MAX_ROOMS - 1
MAX_OBJECTS_PER_ROOM = 8
USUAL_SIZE, MIN_SIZE, MAX_SIZE = 7, 5, 34
MAX_SIDE, MAX_CELLS = 1000, 200_000
"""Limits on the rectangle around all rooms."""
_LEAST_STEPS_PER_DOOR = 3
"""Opening it, stepping into it and stepping out."""


def text_of(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("should be text in quotes")
    return value


def _lying(value: object) -> Target | Piece:
    """Parse an object in a room: a `Piece` for a box with contents, and otherwise a `Target`."""
    piece = read_piece(text_of(value))
    if thing := thing_in(piece.code):
        return thing if piece.contents == tiles.EMPTY else piece
    if piece.code == tiles.LAVA:
        raise ValueError("give a room its lava as a number of cells, such as `lava = 3`")
    home = "belongs under `doors`" if tiles.CLOSED_DOOR <= piece.code < tiles.WALL else "needs a `drawing`"
    raise ValueError(f"the {piece} {home}; only keys, balls, boxes and goal squares lie in rooms")


def _prize(value: object) -> Target:
    piece = read_piece(text_of(value))
    if piece.contents != tiles.EMPTY:
        raise ValueError("name the box or what it holds, not both")
    if not (thing := thing_in(piece.code)):
        raise ValueError(f"the {piece} cannot be the goal; only a key, a ball, a box or a goal square can")
    return thing


def _place(value: object) -> tuple[int, int]:
    if not (isinstance(value, list | tuple) and len(value) == 2 and all(type(part) is int for part in value)):
        raise ValueError("should be [column, row], two whole numbers")
    if not all(0 <= part <= MAX_COORDINATE for part in value):
        raise ValueError(f"{list(value)} is out of range: columns and rows run from 0 to {MAX_COORDINATE}")
    return value[0], value[1]


def _size(value: object) -> tuple[int, int]:
    sides = value if isinstance(value, list | tuple) else (value, value)
    if not (len(sides) == 2 and all(type(side) is int and MIN_SIZE <= side <= MAX_SIZE for side in sides)):
        raise ValueError(
            f"should be a number or [width, height], from {MIN_SIZE} to {MAX_SIZE} with the walls; "
            "other rooms need a `drawing`"
        )
    return sides[0], sides[1]


Place = Annotated[tuple[int, int], BeforeValidator(_place)]
RoomSize = Annotated[tuple[int, int], BeforeValidator(_size)]
Lying = Annotated[Target | Piece, PlainValidator(_lying), PlainSerializer(str)]
Prize = Annotated[Target, PlainValidator(_prize), PlainSerializer(str)]
ColorName = Annotated[Color, BeforeValidator(lambda value: Color.parse(text_of(value)))]


class RoomSpec(BaseModel, frozen=True, extra="forbid"):
    at: Place
    objects: tuple[Lying, ...] = Field(default=(), max_length=MAX_OBJECTS_PER_ROOM)
    lava: StrictInt = Field(default=0, ge=0, exclude_if=lambda count: not count)

    @property
    def pieces(self) -> list[Piece]:
        return [item if isinstance(item, Piece) else Piece(code_of(item)) for item in self.objects]

    @property
    def things(self) -> list[Target]:
        """The room's objects, including what its boxes hold."""
        return [thing for piece in self.pieces for code in piece if (thing := thing_in(code))]


class DoorSpec(BaseModel, frozen=True, extra="forbid"):
    between: tuple[Place, Place]
    color: ColorName
    locked: StrictBool = False


class Plan(NamedTuple):
    rooms: Sequence[RoomSpec]
    doors: Sequence[DoorSpec]
    room_size: tuple[int, int]
    max_steps: int
    key_for: Callable[[Color], Target]


def plan_size(plan: Plan) -> tuple[int, int]:
    """Return the width and height in cells, walls included."""
    columns, rows = zip(*(room.at for room in plan.rooms), strict=True)
    width, height = (
        (max(places) - min(places) + 1) * (side - 1) + 1
        for places, side in zip((columns, rows), plan.room_size, strict=True)
    )
    return width, height


def check_plan(plan: Plan, start: Place, goal_room: Place, goal: Target) -> None:
    _check_rooms(plan, start, goal_room, goal)
    _check_doors(plan)
    _check_space(plan)
    _check_solvable(plan, start, goal_room)


def _check_space(plan: Plan) -> None:
    width, height = plan_size(plan)
    if max(width, height) > MAX_SIDE or width * height > MAX_CELLS:
        raise ValueError(
            f"rooms: they spread over {width:,} by {height:,} cells, but at most {MAX_SIDE:,} a side and "
            f"{MAX_CELLS:,} in all are allowed"
        )
    floor = (plan.room_size[0] - 2) * (plan.room_size[1] - 2)
    doors = Counter(place for door in plan.doors for place in door.between)
    for index, room in enumerate(plan.rooms):
        if room.lava > floor // 4:
            raise ValueError(f"rooms[{index}].lava: at most {floor // 4}, a quarter of the floor")
        if len(room.objects) + room.lava + doors[room.at] > floor // 2:
            raise ValueError(
                f"rooms[{index}]: too crowded: objects, lava and doors may number at most {floor // 2}"
            )


def _check_rooms(plan: Plan, start: Place, goal_room: Place, goal: Target) -> None:
    objects: dict[tuple[int, int], list[Target]] = {}
    for index, room in enumerate(plan.rooms):
        if room.at in objects:
            raise ValueError(f"rooms[{index}].at: there is already a room at {list(room.at)}")
        objects[room.at] = room.things
    for field, place in (("start", start), ("goal.room", goal_room)):
        if place not in objects:
            raise ValueError(f"{field}: there is no room at {list(place)}")
    copies = objects[goal_room].count(goal)
    if copies == 0:
        raise ValueError(f"goal.object: the room at {list(goal_room)} holds no {goal}")
    if copies > 1 and goal.kind is not Kind.GOAL:
        raise ValueError(
            f"goal.object: ambiguous, since the room at {list(goal_room)} holds the {goal} {copies} times"
        )


def _check_doors(plan: Plan) -> None:
    colors: dict[tuple[int, int], set[Color]] = {room.at: set() for room in plan.rooms}
    walls = set()
    for index, door in enumerate(plan.doors):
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


def _check_solvable(plan: Plan, start: Place, goal_room: Place) -> None:
    """Open every door that can be opened, round by round. That is safe: doors stay open and keys last."""
    objects = {room.at: room.things for room in plan.rooms}
    reached = {start}
    rounds = 0
    while goal_room not in reached:
        at_hand = {thing for place in reached for thing in objects[place]}
        exits = {
            index: door
            for index, door in enumerate(plan.doors)
            if len(reached.intersection(door.between)) == 1
        }
        passable = [door for door in exits.values() if not door.locked or plan.key_for(door.color) in at_hand]
        if not passable:
            causes = [
                f"doors[{index}] is locked and no {plan.key_for(door.color)} can be reached before it"
                for index, door in exits.items()
            ]
            cause = "; ".join(causes) or "no chain of doors leads there from the start"
            raise ValueError(f"unsolvable: the goal room at {list(goal_room)} is out of reach: {cause}")
        reached.update(place for door in passable for place in door.between)
        rounds += 1
    if plan.max_steps <= _LEAST_STEPS_PER_DOOR * rounds:
        raise ValueError(f"max_steps: unsolvable, since {plan.max_steps} steps cannot pass {rounds} doors")
