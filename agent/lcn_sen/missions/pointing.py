"""Between qualifiers, such as "on your left", and things on the map."""

from collections.abc import Collection
from typing import NamedTuple

from lcn_sen.missions.sketch import Room, Sketch, Thing, distance_along
from lcn_sen.tiles import AGENT_X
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


def meant_by(target: Target, pose: Pose, room: Room, sketch: Sketch) -> list[Thing]:
    """What SEN may take for the target of a subgoal that began in `pose`."""
    twins = [
        thing for cell, thing in sketch.things.items() if thing.target[:2] == target[:2] and room.holds(cell)
    ]
    if target.qualifier is None:
        return twins
    heading = (pose.heading + TURNS[target.qualifier]) % 4
    return [thing for thing in twins if _prominence(thing, pose.cell, heading, room) > 0]


def point_at(thing: Thing, also_fine: Collection[Thing], sketch: Sketch) -> Target:
    """Name a thing so as to rule out most of its twins and, if it is out of view, to say where to turn."""
    room, pose = sketch.room(), Pose(sketch.cell, sketch.heading)
    sides = {
        qualifier: _prominence(thing, pose.cell, (pose.heading + turns) % 4, room)
        for qualifier, turns in TURNS.items()
    }
    choices: list[Qualifier | None] = sorted(
        (each for each in sides if sides[each] > 0), key=lambda each: -sides[each]
    )
    is_in_view = sides[Qualifier.FRONT] >= 0 and abs(sides[Qualifier.RIGHT]) <= AGENT_X
    choices.insert(0 if is_in_view and thing.cell not in room.doors else len(choices), None)

    def mistakes(target: Target) -> int:
        return sum(
            each is not thing and each not in also_fine for each in meant_by(target, pose, room, sketch)
        )

    return min((thing.target._replace(qualifier=each) for each in choices), key=mistakes)


def _prominence(thing: Thing, start: int, heading: int, room: Room) -> int:
    """Above 0 if a door is in that wall, or another thing in that half of the room."""
    if thing.cell is None:
        return 0
    if thing.cell in room.doors:
        return int(room.doors[thing.cell] == heading)
    return distance_along(heading, start, thing.cell)
