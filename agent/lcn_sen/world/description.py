"""What the agent holds, sees and remembers, in plain sentences. Making them changes nothing in its world."""

from collections import Counter
from collections.abc import Iterable

from lcn_sen.language.words import plural
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, LAVA, UNSEEN, Bytes
from lcn_sen.world.cells import DOORS, LOCKED, OPEN, STEPS, Pose, distance, distance_along, is_in_view
from lcn_sen.world.grid_map import survey_room
from lcn_sen.world.state import Thing, World

LISTED = 12
"""Of a longer list, the nearest things are told and the rest are counted."""


def describe(world: World, view: Bytes) -> str:
    """Describe the agent's situation, given its latest view."""
    pose = world.maps.pose(world.row)
    floor, exits, is_whole, _ = survey_room(world.maps.codes, world.row, world.size, world.floor_cell())
    room = {*floor, *exits[::2]}
    seen: list[str] = []
    here: list[str] = []
    elsewhere: Counter[str] = Counter()
    unexplored: list[str] = []
    for cell, thing in sorted(world.things.items(), key=lambda item: distance(pose.cell, item[0])):
        if cell == pose.cell:
            continue
        if _is_seen(cell, pose, view) or cell in room:
            (seen if _is_seen(cell, pose, view) else here).append(
                f"{_one(_name(thing))} {_place(cell, pose)}"
            )
        else:
            elsewhere[_name(thing)] += 1
        if thing.code in DOORS and sum(world.is_floor(cell + step) for step in STEPS) < 2:
            unexplored.append(f"the {thing.target}")
    underfoot = world.things.get(pose.cell)
    counted = (_one(name) if count == 1 else f"{count} {plural(name)}" for name, count in elsewhere.items())
    sentences = [
        f"I am holding {_one(_name(world.carried))}." if world.carried else "My hands are empty.",
        f"I stand {'in' if underfoot.code in DOORS else 'on'} {_one(_name(underfoot))}." if underfoot else "",
        _sentence("I see", seen) or "I see no objects or doors.",
        "There is lava in view." * (LAVA in view),
        _sentence("In this room I also remember", here),
        _sentence("In other rooms I remember", counted),
        "" if is_whole else "I have not seen all of this room.",
        _sentence("I have not looked behind", dict.fromkeys(unexplored), "or"),
    ]
    return " ".join(filter(None, sentences))


def _is_seen(cell: int, pose: Pose, view: Bytes) -> bool:
    ahead, aside = (distance_along(pose.heading + turns, pose.cell, cell) for turns in (0, 1))
    return is_in_view(cell, *pose) and bool(view[AGENT_X + aside, AGENT_Y - ahead] != UNSEEN)


def _name(thing: Thing) -> str:
    if thing.code not in DOORS:
        return str(thing.target)
    return (
        f"{'locked' if thing.code in LOCKED else 'open' if thing.code in OPEN else 'closed'} {thing.target}"
    )


def _one(name: str) -> str:
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def _place(cell: int, pose: Pose) -> str:
    ahead, aside = (distance_along(pose.heading + turns, pose.cell, cell) for turns in (0, 1))
    parts = ((ahead, "ahead", "back"), (aside, "right", "left"))
    told = (f"{abs(cells)} {plus if cells > 0 else minus}" for cells, plus, minus in parts if cells)
    return f"({', '.join(told)})"


def _sentence(opening: str, names: Iterable[str], link: str = "and") -> str:
    if not (listed := list(names)):
        return ""
    if len(listed) > LISTED + 1:
        listed[LISTED:] = [f"{len(listed) - LISTED} more"]
    *others, last = listed
    return f"{opening} {', '.join(others)} {link} {last}." if others else f"{opening} {last}."
