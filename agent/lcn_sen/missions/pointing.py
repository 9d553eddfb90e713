"""Between qualifiers, such as "on your left", and things on the map."""

from collections.abc import Collection
from typing import NamedTuple

from lcn_sen.missions.sketch import Room, Sketch, Thing, distance_along
from lcn_sen.tiles import AGENT_X, AGENT_Y
from lcn_sen.vocabulary import Qualifier, Target

TURNS = {Qualifier.FRONT: 0, Qualifier.RIGHT: 1, Qualifier.BEHIND: 2, Qualifier.LEFT: 3}


class Pose(NamedTuple):
    cell: int
    heading: int


def fits_mission(target: Target, thing: Thing, sketch: Sketch) -> bool:
    """A mission's qualifier is a half of the first room, as things lay and the agent stood at the start."""
    if target[:2] != thing.target[:2]:
        return False
    if target.qualifier is None:
        return True
    if thing.origin is None or not sketch.room_of(0).holds(thing.origin):
        return False
    return distance_along(TURNS[target.qualifier], 0, thing.origin) > 0


def is_in_view(cell: int, pose: Pose) -> bool:
    """For a cell of the agent's room, in which nothing hides anything."""
    ahead, aside = (distance_along(pose.heading + turns, pose.cell, cell) for turns in (0, 1))
    return 0 <= ahead <= AGENT_Y and abs(aside) <= AGENT_X


def rivals_of(
    thing: Thing, also_fine: Collection[Thing], named: Target, pose: Pose, sketch: Sketch
) -> list[Thing]:
    """What SEN may wrongly take for the thing, if it was `named` so in `pose`."""
    room = sketch.room()
    twins = [
        twin
        for cell, twin in sketch.things.items()
        if twin.target == thing.target and twin is not thing and twin not in also_fine and room.holds(cell)
    ]
    if named.qualifier is None:
        return twins
    heading = (pose.heading + TURNS[named.qualifier]) % 4
    return [twin for twin in twins if _prominence(twin, pose.cell, heading, room) > 0]


def point_at(thing: Thing, also_fine: Collection[Thing], sketch: Sketch) -> Target:
    """Name a thing so as to rule out most of its twins and, if it is out of view, to say where to turn."""
    if thing.cell is None:
        return thing.target
    room, pose = sketch.room(), Pose(sketch.cell, sketch.heading)
    sides = {
        qualifier: _prominence(thing, pose.cell, (pose.heading + turns) % 4, room)
        for qualifier, turns in TURNS.items()
    }
    ranked = sorted(sides, key=lambda each: -sides[each])
    choices: list[Qualifier | None] = [each for each in ranked if sides[each] > 0]
    choices.insert(0 if is_in_view(thing.cell, pose) and thing.cell not in room.doors else len(choices), None)
    names = (thing.target._replace(qualifier=each) for each in choices)
    return min(names, key=lambda named: len(rivals_of(thing, also_fine, named, pose, sketch)))


def _prominence(thing: Thing, start: int, heading: int, room: Room) -> int:
    """Above 0 if a door is in that wall, or another thing in that half of the room."""
    if thing.cell is None:
        return 0
    if thing.cell in room.doors:
        return int(room.doors[thing.cell] == heading)
    return distance_along(heading, start, thing.cell)
