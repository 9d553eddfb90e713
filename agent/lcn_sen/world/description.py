"""What the agent holds, sees and remembers, in plain sentences. Making them changes nothing in its world."""

from collections import Counter
from collections.abc import Iterable

from lcn_sen.language.words import indefinite, plural
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, LAVA, UNSEEN
from lcn_sen.readings import offset_in_words
from lcn_sen.vocabulary import TILE
from lcn_sen.world.cells import DOORS, LOCKED, OPEN, STEPS, Pose, distance, is_in_view, offset_of
from lcn_sen.world.grid_map import survey_room
from lcn_sen.world.legend import Numbers
from lcn_sen.world.state import World
from lcn_sen.world.things import Thing

LISTED = 12
"""Of a longer list, the nearest things are told and the rest are counted."""


LISTED_TWINS = 4
"""Where a list is too long, only so many things of one sort come before the other sorts."""


def nearest_first(world: World) -> list[tuple[int, Thing]]:
    """The things with their cells. Twins beyond `LISTED_TWINS` come last, or sand would fill a list."""
    start, counts, ranked = world.maps.pose(world.row).cell, Counter[int](), []
    for cell, thing in sorted(world.things.items(), key=lambda item: distance(start, item[0])):
        counts[thing.tile] += 1
        ranked.append((counts[thing.tile] > LISTED_TWINS and len(world.things) > LISTED, cell, thing))
    return [(cell, thing) for _, cell, thing in sorted(ranked, key=lambda entry: entry[0])]


def describe(world: World) -> str:
    pose, view = world.maps.pose(world.row), world.maps.legends.views[world.row]
    floor, exits, edge, *_ = survey_room(world.maps.codes[world.row], world.size, world.floor_cell())
    is_whole = not len(edge)
    room = {*floor, *exits[::2]}
    seen: list[str] = []
    here: list[str] = []
    elsewhere: Counter[str] = Counter()
    unexplored: list[str] = []
    # What it has stepped on may be gone.
    unsure = {thing for thing in world.contacts.trodden if thing.target.kind is not TILE}
    for cell, thing in nearest_first(world):
        if cell == pose.cell or (thing in unsure and not _is_seen(cell, pose, view)):
            continue
        if _is_seen(cell, pose, view) or cell in room:
            (seen if _is_seen(cell, pose, view) else here).append(
                f"{indefinite(_name(thing, world))} {_place(cell, pose)}"
            )
        else:
            elsewhere[_name(thing, world)] += 1
        if thing.code in DOORS and sum(world.is_floor(cell + step) for step in STEPS) < 2:
            unexplored.append(
                f"the {thing.target}" + f" {_place(cell, pose)}" * (len(world.alike[thing.target]) > 1)
            )
    underfoot = None if world.things.get(pose.cell) in unsure else world.things.get(pose.cell)
    counted = (
        indefinite(name) if count == 1 else f"{count} {_many(name)}" for name, count in elsewhere.items()
    )
    sentences = [
        f"I am holding {indefinite(_name(world.carried, world))}."
        if world.carried
        else "My hands are empty.",
        f"I stand {'in' if underfoot.code in DOORS else 'on'} {indefinite(_name(underfoot, world))}."
        if underfoot
        else "",
        _sentence("I see", seen) or "I see no objects or doors.",
        "There is lava in view." * (LAVA in world.maps.legends.roles[world.row, view]),
        _sentence("In this room I also remember", here),
        _sentence("In other rooms I remember", counted),
        "" if is_whole else "I have not seen all of this room.",
        _sentence("I have not looked behind", dict.fromkeys(unexplored), "or"),
    ]
    return " ".join(filter(None, sentences))


def _is_seen(cell: int, pose: Pose, view: Numbers) -> bool:
    ahead, aside = offset_of(cell, pose)
    return is_in_view(cell, *pose) and bool(view[AGENT_X + aside, AGENT_Y - ahead] != UNSEEN)


def _name(thing: Thing, world: World) -> str:
    if thing.code not in DOORS:
        state = world.beliefs.state_of(thing.tile)
        return f"{thing.target}{f' in state {state}' * (state > 0)}"
    return (
        f"{'locked' if thing.code in LOCKED else 'open' if thing.code in OPEN else 'closed'} {thing.target}"
    )


def _many(name: str) -> str:
    noun, link, state = name.partition(" in state ")
    return plural(noun) + link + state


def _place(cell: int, pose: Pose) -> str:
    return offset_in_words(*offset_of(cell, pose))


def _sentence(opening: str, names: Iterable[str], link: str = "and") -> str:
    if not (listed := list(names)):
        return ""
    if len(listed) > LISTED + 1:
        listed[LISTED:] = [f"{len(listed) - LISTED} more"]
    *others, last = listed
    return f"{opening} {', '.join(others)} {link} {last}." if others else f"{opening} {last}."
