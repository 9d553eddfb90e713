"""The scenes that missions are written for, each with the description that a writer is given.

A thing's name is its color and kind, as in `red_ball`. Twins add a third word. The goal square is `goal`.
The agent starts with empty hands, nothing blocks a door, and only things said to be beside each other are.

In scenes with own types, a kind or a color may be a placeholder of `names`, as in `hue_lever`, and `tile` is
MiniGrid's floor. Rooms are `1_room`, `2_room` and so on, from the west.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, cast

Cell = tuple[int, int]
Side = Literal["left", "right", "front", "behind"]
DoorState = Literal["open", "shut", "locked"]
COMPASS = {"east": (1, 0), "south": (0, 1), "west": (-1, 0), "north": (0, -1)}


@dataclass(frozen=True)
class Thing:
    name: str
    room: Cell = (0, 0)
    side: Side | None = None
    """Where it lies, seen from the agent at the start."""
    beside: str | None = None
    holds: str | None = None


@dataclass(frozen=True)
class Doorway:
    name: str
    state: DoorState
    room: Cell = (0, 0)
    wall: int = 0
    """East, south, west or north, as minigrid counts them."""


@dataclass(frozen=True)
class Scene:
    description: str
    things: tuple[Thing, ...]
    doors: tuple[Doorway, ...]
    rooms: Cell = (2, 1)
    """Columns and rows."""
    start: Cell = (0, 0)
    room_size: int = 8
    lava: tuple[Cell, ...] = ()
    """The room of each cell of lava."""
    has_own_types: bool = False

    @property
    def names(self) -> list[str]:
        hidden = [thing.holds for thing in self.things if thing.holds]
        rooms = [f"{column + 1}_room" for column in range(self.rooms[0]) if self.has_own_types]
        return [thing.name for thing in self.things] + hidden + [door.name for door in self.doors] + rooms


def kind_of(name: str) -> str:
    return name if name == "goal" else name.split("_")[1]


def color_of(name: str) -> str:
    return "green" if name == "goal" else name.split("_")[0]


def _key_and_door(color: str) -> Scene:
    return Scene(
        f"You are in a room with a {color} key and a locked {color} door. In the room beyond the door is a "
        "green goal square. There is nothing else.",
        (Thing(f"{color}_key"), Thing("goal", (1, 0))),
        (Doorway(f"{color}_door", "locked"),),
    )


def _matching(twin: str, *others: str) -> Scene:
    listed = ", ".join(f"a {name}".replace("_", " ") for name in others)
    return Scene(
        f"The only thing in your room is a {twin.replace('_', ' ')} ({twin}_here). An open blue door leads "
        f"to a second room, which holds another just like it ({twin}_there) and also: {listed}.",
        (Thing(f"{twin}_here"), *(Thing(name, (1, 0)) for name in (f"{twin}_there", *others))),
        (Doorway("blue_door", "open"),),
    )


def row_of_rooms(plan: str, start: int = 0) -> Scene:
    """Make a scene with own types from a plan such as "red_loot*2 hue_key | hue_door locked | goal"."""
    parts = [part.split() for part in plan.split("|")]
    things = [
        Thing(f"{name}_{twin + 1}" if count else name, (column, 0))
        for column, room in enumerate(parts[::2])
        for name, _, count in (word.partition("*") for word in room)
        for twin in range(int(count or 1))
    ]
    doors = [Doorway(name, cast(DoorState, state), (at, 0)) for at, (name, state) in enumerate(parts[1::2])]
    size = 10 if max(Counter(thing.room for thing in things).values()) > 5 else 8
    return Scene(plan, tuple(things), tuple(doors), (len(doors) + 1, 1), (start, 0), size, has_own_types=True)


_MIDDLE = (1, 0)
SCENES: dict[str, Scene] = {
    **{f"door_{color}": _key_and_door(color) for color in ("yellow", "red", "blue", "purple", "grey")},
    "room": Scene(
        "Your room has a green key, a grey key, a red ball beside a yellow box, a purple ball, a locked "
        "green door and a shut yellow door. The rooms beyond the doors are empty.",
        (
            *(Thing(name, _MIDDLE) for name in ("yellow_box", "green_key", "grey_key", "purple_ball")),
            Thing("red_ball", _MIDDLE, beside="yellow_box"),
        ),
        (Doorway("green_door", "locked", _MIDDLE), Doorway("yellow_door", "shut", _MIDDLE, 2)),
        rooms=(3, 1),
        start=_MIDDLE,
    ),
    "twins": Scene(
        "Your room has a blue ball on your left (blue_ball_left), a blue ball on your right "
        "(blue_ball_right), a red ball, an empty grey box in front of you with a yellow key beside it, a "
        "purple box behind you with a red key hidden inside, and a blue key. The green door is open, the "
        "yellow door is shut and the red door is locked. The rooms beyond the doors are empty.",
        (
            Thing("blue_ball_left", _MIDDLE, side="left"),
            Thing("blue_ball_right", _MIDDLE, side="right"),
            Thing("grey_box", _MIDDLE, side="front"),
            Thing("purple_box", _MIDDLE, side="behind", holds="red_key"),
            Thing("red_ball", _MIDDLE),
            Thing("blue_key", _MIDDLE),
            Thing("yellow_key", _MIDDLE, beside="grey_box"),
        ),
        (
            Doorway("red_door", "locked", _MIDDLE),
            Doorway("green_door", "open", _MIDDLE, 1),
            Doorway("yellow_door", "shut", _MIDDLE, 2),
        ),
        rooms=(3, 2),
        start=_MIDDLE,
        room_size=10,
    ),
    "house": Scene(
        "Three rooms in a row. Yours has a red ball and a blue key. A shut purple door leads to the second, "
        "which has a grey box, a yellow ball and some lava. From there a locked blue door leads to the "
        "third, which has a red box and a green goal square.",
        (
            *(Thing(name) for name in ("red_ball", "blue_key")),
            *(Thing(name, _MIDDLE) for name in ("grey_box", "yellow_ball")),
            *(Thing(name, (2, 0)) for name in ("red_box", "goal")),
        ),
        (Doorway("purple_door", "shut"), Doorway("blue_door", "locked", _MIDDLE)),
        rooms=(3, 1),
        lava=(_MIDDLE, _MIDDLE),
    ),
    "match_ball": _matching("green_ball", "blue_key", "red_key", "yellow_box"),
    "match_key": _matching("purple_key", "blue_ball", "red_ball", "grey_box"),
    "yard": row_of_rooms("yellow_loot*3 grey_solid red_lever blue_item purple_crate green_place red_ball"),
    "mine": row_of_rooms("yellow_loot*2 hue_loot*2 blue_loot2 red_lever blue_lever hue_lever2 goal"),
    "floor": row_of_rooms("red_tile*4 blue_tile yellow_tile hue_tile purple_ball grey_item goal"),
    "marsh": row_of_rooms("yellow_ground*5 blue_ground2 red_item grey_lever purple_key goal"),
    "shop": row_of_rooms(
        "red_item hue_item blue_item2 hue2_ball grey_place yellow_solid green_solid2 purple_crate blue_box"
    ),
    "pairs": row_of_rooms("grey_ball*2 red_lever*2 hue_item*2 blue_tile*2 green_solid*2"),
    "flat": row_of_rooms(
        "red_key hue_item blue_lever | hue_door shut | green_ball grey_solid yellow_loot*2 "
        "| yellow_door shut | purple_item2 grey_place"
    ),
    "hall": row_of_rooms(
        "yellow_solid2 | blue_door shut | red_key hue2_key green_ball yellow_ball grey_item red_lever "
        "blue_lever | hue_door shut | grey_solid",
        start=1,
    ),
    "vault": row_of_rooms("hue_key hue2_key hue2_ball red_lever | hue_door locked | yellow_item goal"),
}
