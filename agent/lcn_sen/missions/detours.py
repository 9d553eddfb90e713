"""Where no words tell twins apart, SEN takes the first that it sees. So the agent goes elsewhere first."""

from collections.abc import Sequence

from lcn_sen.missions.pointing import Pose, is_in_view, point_at, rivals_of
from lcn_sen.missions.sketch import Sketch, distance
from lcn_sen.missions.tactics import Intent, Tactics
from lcn_sen.vocabulary import Verb


def detour_for(intent: Intent, sketch: Sketch, tactics: Tactics) -> Intent | None:
    """Also when the intent has failed twice: from another side, SEN may find the way."""
    if intent.thing is None or (goal := intent.thing.cell) is None:
        return None
    if _stands_out(intent, sketch) and tactics.failures_at(intent.thing) < 2:
        return None
    room, rivals = sketch.room(), _rivals(intent, sketch)
    marks = [
        (distance(cell, goal), cell)
        for cell, mark in sketch.things.items()
        if room.holds(cell)
        and cell not in (goal, sketch.cell, sketch.ahead)
        and not tactics.failures_at(mark)
    ]
    for _, cell in sorted(marks):
        going = Intent(Verb.GO_TO, sketch.things[cell])
        if _is_nearest(goal, rivals, cell) and _stands_out(going, sketch):
            return going
    return Intent(Verb.LOOK_AROUND)


def has_served(purpose: Intent, sketch: Sketch, tactics: Tactics) -> bool:
    """Whether a detour can end here. Once that has led to failures, it runs to its end."""
    if purpose.thing is None or purpose.thing.cell is None:
        return True
    is_seen = is_in_view(purpose.thing.cell, Pose(sketch.cell, sketch.heading))
    return is_seen and _stands_out(purpose, sketch) and tactics.failures_at(purpose.thing) < 2


def _stands_out(intent: Intent, sketch: Sketch) -> bool:
    """Whether SEN, told the intent now, would come upon its thing before any twin."""
    if intent.thing is None or (goal := intent.thing.cell) is None:
        return True
    pose, rivals = Pose(sketch.cell, sketch.heading), _rivals(intent, sketch)
    in_view = [cell for cell in rivals if is_in_view(cell, pose)]
    if is_in_view(goal, pose):
        return _is_nearest(goal, in_view, sketch.ahead)
    return not in_view and _is_nearest(goal, rivals, sketch.cell)


def _rivals(intent: Intent, sketch: Sketch) -> list[int]:
    if intent.thing is None:
        return []
    named = point_at(intent.thing, intent.also_fine, sketch)
    rivals = rivals_of(intent.thing, intent.also_fine, named, Pose(sketch.cell, sketch.heading), sketch)
    return [each.cell for each in rivals if each.cell is not None]


def _is_nearest(goal: int, rivals: Sequence[int], start: int) -> bool:
    return all(distance(start, goal) < distance(start, rival) for rival in rivals)
