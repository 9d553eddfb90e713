"""The goals of steps that are about no thing: entering a room, exploring, and actions asked for by name."""

from collections.abc import Sequence

from lcn_sen.goals.goal import SURVEY, TURNS, Goal
from lcn_sen.goals.places import openings
from lcn_sen.goals.referents import Referents, targets_of
from lcn_sen.goals.scene import Effort, Scene
from lcn_sen.observation.tiles import LAVA
from lcn_sen.readings import Mention, State, Step
from lcn_sen.vocabulary import THING_KINDS, AgentVerb
from lcn_sen.world import Room, Thing
from lcn_sen.world.cells import DOORS, FREE, LOCKED, SQUARES, STEPS, WALLS, Pose

_TURNING = {AgentVerb.TURN_LEFT: -1, AgentVerb.TURN_RIGHT: 1}


def cell_in(room: Mention, referents: Referents) -> int | None:
    """A cell of the room that is meant. The next room is the adjoining one that was left the longest ago."""
    scene, world = referents.scene, referents.scene.world
    entries = world.entries[: scene.entries]
    if room.number in referents.rooms:
        return referents.rooms[room.number]
    if room.related:
        things = referents.find(room.related, targets_of(room.related, THING_KINDS))
        return min(map(scene.floor_at, things), key=scene.distances(scene.pose.cell).to, default=None)
    if room.state is State.FIRST:
        return None if world.has_lost_start else entries[0]
    if room.state is State.PREVIOUS:
        return entries[-2] if len(entries) > 1 else None
    scene.need_room()
    here = world.room_of(scene.floor)
    doors = [thing for thing in world.things.values() if thing.code in DOORS]
    near = [door for door in doors if _may_lead_to(room, door, here, scene)]
    ways = {cell: door for door in near if (cell := scene.far_side(door)) not in here.floor}
    if not ways and room.state and not (room.color or room.compass or room.qualifier):
        passed = {
            gap: [at for at, cell in enumerate(entries) if cell - gap.cell in STEPS]
            for gap in openings(scene, None)
        }
        gaps = [gap for gap, times in passed.items() if room.state is State.NEXT or not times]
        gap = min(gaps, key=lambda gap: passed[gap][-1:], default=None)
        return gap and gap.cell + STEPS[gap.heading]

    def last_visit(cell: int) -> int:
        floor = world.room_of(cell).floor if world.code_at(cell) else ()
        return max((at for at, entry in enumerate(entries) if entry in floor), default=-1)

    cells = [cell for cell in ways if room.state is not State.UNVISITED or last_visit(cell) < 0]
    return min(
        (cell for cell in cells if world.code_at(cell) not in WALLS),
        key=lambda cell: (_is_hopeless(ways[cell], scene), last_visit(cell), *_effort(ways[cell], scene)),
        default=None,
    )


def _may_lead_to(room: Mention, door: Thing, here: Room, scene: Scene) -> bool:
    """A room's color is that of its door, and its side is the wall that the door is in."""
    if room.color not in (None, door.target.color):
        return False
    wall = here.doors.get(scene.cell_of(door), -1)
    if room.compass:
        return wall == scene.world.heading_of(room.compass)
    if room.qualifier in TURNS:
        return wall == (scene.pose.heading + TURNS[room.qualifier]) % 4
    return wall >= 0 or room.state is not State.NEXT


def cell_behind(doors: Sequence[Thing], scene: Scene) -> int | None:
    door = min(doors, key=lambda door: (_is_hopeless(door, scene), *_effort(door, scene)), default=None)
    return scene.far_side(door) if door else None


def _is_hopeless(door: Thing, scene: Scene) -> bool:
    return scene.effort is Effort.EXHAUSTED and door.code in LOCKED


def _effort(door: Thing, scene: Scene) -> tuple[bool, int]:
    return scene.code_of(door) in LOCKED, scene.distances(scene.pose.cell).to(scene.cell_of(door))


def exploring(goal: Goal, step: Step, scene: Scene) -> Goal:
    """The goal gets a `pose`, which meets it, once one more room or every room has been seen whole."""
    world = scene.world
    has_seen_more, is_over = world.cells_seen > scene.cells_seen, scene.effort >= Effort.SURVEYED
    if step.target:
        is_met = is_over
    else:
        is_new = world.cell not in world.room_of(scene.floor).floor or not scene.was_whole
        is_met = has_seen_more and (is_over or (is_new and world.room().is_whole and not world.is_in_doorway))
    if is_met:
        return goal._replace(pose=Pose(world.cell, world.heading))
    return goal._replace(things=()) if is_over else SURVEY


def acting(goal: Goal, scene: Scene, *, is_advice: bool) -> Goal:
    """A step forward is tried unless lava is ahead. As advice, it is also not taken onto a goal square."""
    world, (cell, heading) = scene.world, scene.pose
    if goal.verb in _TURNING:
        return goal._replace(pose=Pose(cell, (heading + _TURNING[AgentVerb(goal.verb)]) % 4), place=cell)
    ahead = cell + STEPS[heading]
    code, has_tried = world.code_at(ahead), world.step > scene.step and world.cell != ahead
    if code == LAVA or (code not in FREE and (has_tried or (is_advice and code in SQUARES))):
        return goal._replace(things=())
    return goal._replace(pose=Pose(ahead, heading), place=cell)
