"""How the agent copes with twins and with full hands, for weights that take no directions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lcn_sen.control.qualifiers import point_at, rivals_among, twins_of
from lcn_sen.planning.approach import Approach
from lcn_sen.planning.difficulty import Difficulty
from lcn_sen.planning.intents import LOOK, NEED_FREE_HANDS, Intent
from lcn_sen.planning.paths import FAILURE_COST
from lcn_sen.skills import SKILLS
from lcn_sen.vocabulary import Kind, Verb
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import DOORS, STEPS, Pose, distance, is_in_view


class Detours:
    def __init__(
        self, world: World, approach: Approach, difficulty: Difficulty, avoided: NDArray[np.bool_]
    ) -> None:
        self._world, self._approach, self._difficulty, self._avoided = world, approach, difficulty, avoided

    def unloaded(self, wish: Intent) -> Intent:
        """Left to itself, SEN drops nothing where that blocks a door. So say what to put it next to."""
        world, difficulty, aim = self._world, self._difficulty, self._approach.aim
        is_stuck = difficulty.is_burdened and wish.verb in NEED_FREE_HANDS and not world.is_in_doorway
        if not is_stuck or Verb.PUT_NEXT_TO not in difficulty.abilities.verbs:
            return wish
        room, paths = world.room(), self._approach.paths
        way_out = next((cell for cell in paths.path(aim) if cell in room.doors), aim)
        open_floor, clearances = set(paths.open_floor.tolist()), {}
        for cell, anchor in world.things.items():
            places = [cell + step for step in STEPS if cell + step in open_floor]
            clearance = min((distance(place, way_out) for place in places), default=0)
            if room.holds(cell) and clearance > 1 and anchor.target.kind in SKILLS[Verb.PUT_NEXT_TO].anchors:
                # Beside a door it would block the way, which counts as much as a failure.
                clearances[anchor] = clearance - FAILURE_COST * (
                    difficulty.failures[cell] + (anchor.code in DOORS)
                )
        return Intent(Verb.PUT_NEXT_TO, max(clearances, key=clearances.__getitem__)) if clearances else wish

    def detour_for(self, intent: Intent) -> Intent | None:
        """Where no words tell twins apart, SEN takes the first that it sees. So it goes elsewhere first.

        Also when the intent has failed twice: from another side, SEN may find the way.
        """
        world, failures_at = self._world, self._difficulty.failures_at
        if intent.thing is None or (goal := intent.thing.cell) is None or world.is_in_doorway:
            return None
        if self._stands_out(intent) and failures_at(intent.thing) < 2:
            return None
        rivals = self._rivals(intent)
        marks = [
            (distance(mark.cell, goal), mark.cell)
            for mark in world.things_in(world.room())
            if mark.cell is not None
            and mark.cell not in (goal, world.cell, world.ahead)
            and not failures_at(mark)
            and self._can_visit(mark)
        ]
        for _, cell in sorted(marks):
            going = Intent(Verb.GO_TO, world.things[cell])
            if _is_nearest(goal, rivals, cell) and self._stands_out(going):
                return going
        return LOOK

    def has_served(self, purpose: Intent) -> bool:
        """Whether a detour can end here. Once that has led to failures, it runs to its end."""
        if purpose.thing is None or purpose.thing.cell is None:
            return True
        is_seen = is_in_view(purpose.thing.cell, self._world.cell, self._world.heading)
        return is_seen and self._stands_out(purpose) and self._difficulty.failures_at(purpose.thing) < 2

    def _can_visit(self, thing: Thing) -> bool:
        """Going to a goal square means stepping on it."""
        is_harmful = thing.target.kind is Kind.GOAL and self._avoided[thing.code]
        return not is_harmful and self._difficulty.abilities.allow(Verb.GO_TO, thing.target.kind)

    def _stands_out(self, intent: Intent) -> bool:
        """Whether SEN, told the intent now, would come upon its thing before any twin."""
        world, rivals = self._world, self._rivals(intent)
        if not rivals or intent.thing is None or (goal := intent.thing.cell) is None:
            return True
        in_view = [cell for cell in rivals if is_in_view(cell, world.cell, world.heading)]
        if is_in_view(goal, world.cell, world.heading):
            return _is_nearest(goal, in_view, world.ahead)
        return not in_view and _is_nearest(goal, rivals, world.cell)

    def _rivals(self, intent: Intent) -> list[int]:
        world = self._world
        if intent.thing is None or not (twins := twins_of(intent.thing, intent.also_fine, world)):
            return []
        named = point_at(intent.thing, twins, self._difficulty.abilities.qualifiers, world)
        rivals = rivals_among(intent.thing, twins, named.qualifier, Pose(world.cell, world.heading), world)
        return [each.cell for each in rivals if each.cell is not None]


def _is_nearest(goal: int, rivals: Sequence[int], start: int) -> bool:
    return all(distance(start, goal) < distance(start, rival) for rival in rivals)
