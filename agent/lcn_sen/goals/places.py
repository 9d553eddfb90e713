"""Where a step about the floor, a corridor or a gap ends. The map shows that better as the agent goes."""

from lcn_sen.goals.goal import TURNS
from lcn_sen.goals.scene import Scene
from lcn_sen.observation.tiles import EMPTY
from lcn_sen.readings import Mention
from lcn_sen.vocabulary import Kind
from lcn_sen.world import World
from lcn_sen.world.cells import BARRIERS, FREE, SOLID, STEPS, WALLS, Pose, distance_along


def destination(scene: Scene, place: Mention) -> Pose | None:
    """The pose in which the step ends, if there is one. A side is as the agent stood when the step began."""
    world, (start, facing) = scene.world, scene.pose
    side = _side(scene, place)
    if place.kind and place.kind.is_own:
        while (
            (thing := world.things.get(start))
            and thing.target.kind is place.kind
            and world.code_at(start + STEPS[facing]) not in (*WALLS, *SOLID)
        ):
            start += STEPS[facing]
        return Pose(start, facing)
    if place.kind is Kind.FLOOR:
        heading = facing if side is None else side
        while world.code_at(start + STEPS[heading]) in FREE:
            start += STEPS[heading]
        return Pose(start, heading)
    if place.kind is Kind.CORRIDOR:
        for heading in [(facing + turns) % 4 for turns in (0, 3, 1, 2)] if side is None else [side]:
            if not world.code_at(start + STEPS[heading]):
                return Pose(start, heading)
            if _leads_along_corridor(world, Pose(start, heading)):
                return _corridor_end(world, Pose(start + STEPS[heading], heading))
    if (opening := next(iter(openings(scene, side)), None)) is None:
        scene.need_survey()
        return None
    beyond = Pose(opening.cell + STEPS[opening.heading], opening.heading)
    return beyond if place.kind is Kind.GAP else _corridor_end(world, opening)


def spot_to_drop(scene: Scene, floor: Mention) -> Pose | None:
    """From where to drop something on the nearest empty cell of that side."""
    world, (start, facing), side = scene.world, scene.pose, _side(scene, floor)
    heading = facing if side is None else side
    if world.code_at(start + STEPS[heading]) in (0, EMPTY):
        return Pose(start, heading)
    stands = [
        cell
        for cell in world.room_of(scene.floor).floor
        if distance_along(heading, start, cell) >= 0
        and world.code_at(cell) in FREE
        and world.code_at(cell + STEPS[heading]) == EMPTY
    ]
    if not stands:
        scene.need_room()
        return None
    return Pose(min(stands, key=lambda cell: (scene.distances(start).to(cell), cell)), heading)


def _side(scene: Scene, place: Mention) -> int | None:
    return (scene.pose.heading + TURNS[place.qualifier]) % 4 if place.qualifier in TURNS else None


def _is_narrow(world: World, pose: Pose) -> bool:
    aside = STEPS[(pose.heading + 1) % 4]
    return all(
        world.code_at(pose.cell + step) in WALLS or not world.sees_past(pose.cell + step)
        for step in (aside, -aside)
    )


def _leads_along_corridor(world: World, pose: Pose) -> bool:
    ahead = pose._replace(cell=pose.cell + STEPS[pose.heading])
    return world.code_at(ahead.cell) in FREE and (_is_narrow(world, pose) or _is_narrow(world, ahead))


def _corridor_end(world: World, pose: Pose) -> Pose:
    """Where the corridor forks, ends or opens out, or something lies in it. A ring ends where it began."""
    passed = set()
    while pose.cell not in passed and (onward := world.way_on(*pose)) is not None:
        if world.code_at(pose.cell + STEPS[onward]) not in FREE:
            return Pose(pose.cell, onward)
        passed.add(pose.cell)
        pose = Pose(pose.cell + STEPS[onward], onward)
    return pose


def openings(scene: Scene, side: int | None) -> list[Pose]:
    """The cells between two barriers, nearest first, each with the heading away from the agent."""
    world, start = scene.world, scene.pose.cell
    steps = scene.distances(start).to
    found = [
        Pose(cell, heading)
        for cell in world.room_of(scene.floor).floor
        for heading in range(4)
        if _is_narrow(world, Pose(cell, heading))
        and world.code_at(cell + STEPS[heading]) not in BARRIERS
        and steps(cell - STEPS[heading]) < steps(cell) < steps(cell + STEPS[heading])
        and (side is None or distance_along(side, start, cell) > 0)
    ]
    return sorted(
        found, key=lambda opening: (side not in (None, opening.heading), steps(opening.cell), opening)
    )
