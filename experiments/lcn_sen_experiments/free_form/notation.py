"""What a mission means, written so that a program can judge it.

Interactions:
    pick X   go X   open X   close X   through X   put X by Y   drop X   unpack X   goal
In scenes with own types also:
    step X   push X   toggle X   near X   put X on Y
    in R   carry X to R   leave X in R      be in the room R; with X in hand; with X lying there
    do left,forward     exactly these actions
    explore   tour      see something new; have been in every room
    push X from north   from that side of X; after `put X by Y`, the side of Y on which X lies
    toggle X*3          three times
Things:
    red_ball            a name in the scene
    ball                any of that kind; red_loot is any of the twins red_loot_1, red_loot_2
    red_ball/grey_key   any of these
    red_ball+grey_key   each of these, in any order
    each:ball           each of that kind, in any order
    nearest:key         from where the agent starts; also farthest:, and before a list with /
Order:
    A; B                A, then B
    A & B               both, in either order
    A; ?B               A; doing B as well is also right
    A; !B               A, and never B, which is no `go`; `!touch X` forbids every interaction with X
    A; B | C            either of two whole readings; what is forbidden holds for both
No request:
    none                refusing or doing nothing is right
    refuse              refusing or failing is right; with `refuse | A`, so is doing A

`go` means standing on a tile, facing or standing on another walkable thing, and facing anything else.
Leave out what a mission only needs, such as the key for a locked door, unless it is asked for.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, permutations, product
from typing import NamedTuple

from lcn_sen import InputError
from lcn_sen_experiments.free_form.names import ROLES, role_of
from lcn_sen_experiments.free_form.scenes import COMPASS, Scene, kind_of

_PORTABLE = ("key", "ball", "box", "item")
KINDS = {
    **dict.fromkeys(("pick", "put", "drop", "on", "carry", "leave"), _PORTABLE),
    **dict.fromkeys(("open", "close", "through"), ("door",)),
    **dict.fromkeys(("go", "near", "touch"), (*_PORTABLE, *ROLES, "door", "tile")),
    "step": ("ground", "loot", "tile"),
    "push": (*_PORTABLE, "solid", "lever", "crate", "place"),
    "toggle": ROLES,
    "in": ("room",),
    "unpack": ("box",),
    "goal": ("goal",),
}
MARGIN = 3
"""Cells by which the nearest or farthest stands out, so that every way to measure agrees."""


class UnclearLayoutError(Exception):
    """The mission is unclear or cannot be done here, so another layout must be drawn."""


class Interaction(NamedTuple):
    verb: str
    thing: str
    by: str = ""
    side: str = ""


@dataclass(frozen=True)
class Meaning:
    plans: list[tuple[Interaction, ...]]
    """Every sequence of interactions that fulfils the mission. Empty if there is no request."""
    forbidden: frozenset[Interaction] = frozenset()
    choices: tuple[frozenset[Interaction], ...] = ()
    """For each "any of these", the interactions to choose from."""
    may_refuse: bool = False


def parse(text: str, scene: Scene, distances: Mapping[str, int]) -> Meaning:
    """Parse a meaning. `distances` are those from the agent's start to the things on the grid."""
    if text.strip() == "none":
        return Meaning([])
    plans: list[tuple[Interaction, ...]] = []
    forbidden: set[Interaction] = set()
    choices: list[frozenset[Interaction]] = []
    text = re.sub(r"([^;|]+)\*(\d)", lambda found: ";".join([found[1]] * int(found[2])), text)
    readings = [reading.strip() for reading in text.split("|")]
    for reading in (reading for reading in readings if reading != "refuse"):
        stages = []
        for step in map(str.strip, reading.split(";")):
            parts = step.removeprefix("!").removeprefix("?").split("&")
            needs = [need for part in parts for need in _needs(part, scene, distances)]
            if ("go" if step.startswith("!") else "touch") in (need[0].verb for need in needs):
                raise InputError(f"{step!r}: `go` cannot be forbidden, and `touch` can only be")
            if step.startswith("!"):
                forbidden.update(*needs)
                continue
            choices += map(frozenset, needs)
            orders = [order for interactions in product(*needs) for order in permutations(interactions)]
            stages.append([*orders, ()] if step.startswith("?") else orders)
        plans += (tuple(chain(*parts)) for parts in product(*stages))
    if not all(plans):
        raise InputError(f"{text!r} asks for nothing: write `none`")
    return Meaning(plans, frozenset(forbidden), tuple(choices), "refuse" in readings)


def _needs(text: str, scene: Scene, distances: Mapping[str, int]) -> list[list[Interaction]]:
    """Parse one request into groups of interactions. One of each group must be done."""
    match text.split():
        case [*words, "from", side] if side in COMPASS:
            needs = _needs(" ".join(words), scene, distances)
            return [[interaction._replace(side=side) for interaction in need] for need in needs]
        case ["explore" | "tour" as verb]:
            return [[Interaction(verb, "")]]
        case ["do", actions] if set(actions.split(",")) <= {"left", "right", "forward"}:
            return [[Interaction("do", actions)]]
        case ["put", things, "on" as verb, places] | ["carry" | "leave" as verb, things, "to" | "in", places]:
            others = _any_of(places, scene, distances)
        case ["goal"]:
            verb, things, others = "goal", "goal", [""]
        case ["put", things, "by", places]:
            verb, others = "put", _any_of(places, scene, distances)
        case [verb, things] if verb in KINDS and verb not in ("put", "on", "carry", "leave"):
            others = [""]
        case _:
            raise InputError(f"{text.strip()!r} is not an interaction")
    if things.startswith("each:"):
        groups = [[name] for name in _any_of(things.removeprefix("each:"), scene, distances)]
    else:
        groups = [_any_of(group, scene, distances) for group in things.split("+")]
    if unfit := [name for name in chain(*groups) if role_of(kind_of(name)) not in KINDS[verb]]:
        raise InputError(f"`{verb}` does not suit {unfit[0]}")
    return [[Interaction(verb, name, by) for name in group for by in others] for group in groups]


def _any_of(text: str, scene: Scene, distances: Mapping[str, int]) -> list[str]:
    rank, _, listed = text.rpartition(":")
    names = []
    for word in listed.split("/"):
        found = [name for name in scene.names if word in (name, kind_of(name), re.sub(r"_\d$", "", name))]
        if not found:
            raise InputError(f"the scene has no {word!r}, only {', '.join(scene.names)}")
        names += found
    if not rank:
        return names
    names = sorted(distances.keys() & names, key=distances.__getitem__, reverse=rank == "farthest")
    if rank not in ("nearest", "farthest") or len(names) < 2:
        raise InputError(f"{text!r} is not the nearest or farthest of two things or more")
    if abs(distances[names[0]] - distances[names[1]]) < MARGIN:
        raise UnclearLayoutError
    return names[:1]
