"""Telling SEN which of several twins is meant, with qualifiers such as "on your left"."""

from collections.abc import Collection

from lcn_sen.goals.goal import TURNS
from lcn_sen.vocabulary import Qualifier, Target
from lcn_sen.world import Room, Thing, World
from lcn_sen.world.cells import DOORS, STEPS, Pose, distance, distance_along, is_in_view


def twins_of(
    thing: Thing, also_fine: Collection[Thing], world: World, room: Room | None = None
) -> list[Thing]:
    """The things that look like `thing` but would not do, in `room` or else in the agent's.

    There are none where SEN is shown stand-ins, since those look like nothing else.
    """
    if (alike := world.alike[thing.target]) == [thing] or not world.beliefs.is_stock:
        return []
    room = room or world.room()
    return [twin for twin in alike if room.holds(twin.cell) and twin is not thing and twin not in also_fine]


def rivals_among(
    thing: Thing, twins: list[Thing], qualifier: Qualifier | None, pose: Pose, world: World
) -> list[Thing]:
    """The twins that also fit the qualifier, as seen from `pose`."""
    if qualifier is None:
        return twins
    if qualifier is Qualifier.NEAREST:
        # What the agent faces wins a tie.
        most = distance(pose.cell, thing.cell or 0) - (thing.cell == pose.cell + STEPS[pose.heading])
        return [twin for twin in twins if distance(pose.cell, twin.cell or 0) <= most]
    heading = (pose.heading + TURNS[qualifier]) % 4
    return [twin for twin in twins if _prominence(twin, pose.cell, heading, world.room()) > 0]


def point_at(thing: Thing, twins: list[Thing], known: Collection[Qualifier], world: World) -> Target:
    """Name a thing so as to rule out most of its twins and, if it is out of view, to say where to turn."""
    if thing.cell is None:
        return thing.target
    room, pose = world.room(), Pose(world.cell, world.heading)
    is_seen = is_in_view(thing.cell, *pose, world.sight)
    # A door's side is the wall that it is in, so one with the same room behind it has none.
    has_sides = thing.cell not in room.doors or thing.cell + STEPS[room.doors[thing.cell]] not in room.floor
    is_plain = is_seen and not (thing.cell in room.doors and has_sides)
    if is_plain and not twins:
        return thing.target
    sides = [
        (prominence, qualifier)
        for qualifier, turns in TURNS.items()
        if (prominence := _prominence(thing, pose.cell, (pose.heading + turns) % 4, room)) > 0
    ]
    sides.sort(key=lambda side: -side[0])
    choices: list[Qualifier | None] = [
        qualifier for _, qualifier in sides if qualifier in known and has_sides
    ]
    choices.insert(0 if is_plain else len(choices), None)
    choices += [Qualifier.NEAREST] * (is_seen and Qualifier.NEAREST in known)
    best = (
        min(choices, key=lambda qualifier: len(rivals_among(thing, twins, qualifier, pose, world)))
        if twins
        else choices[0]
    )
    return Target(thing.target.kind, thing.target.color, best)


def _prominence(thing: Thing, start: int, heading: int, room: Room) -> int:
    """How far a thing lies in that heading. For a door, 1 if it is in that wall and 0 if not."""
    if thing.cell is None:
        return 0
    if thing.code in DOORS and distance(start, thing.cell) == 1:
        return int(thing.cell == start + STEPS[heading])
    if thing.cell in room.doors:
        return int(room.doors[thing.cell] == heading)
    return distance_along(heading, start, thing.cell)
