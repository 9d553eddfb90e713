"""Where to look next for what has not been seen."""

from lcn_sen.observation.tiles import OPAQUE_WARY
from lcn_sen.planning.approach import Approach
from lcn_sen.planning.difficulty import Difficulty
from lcn_sen.planning.intents import LOOK, Intent, Option
from lcn_sen.planning.paths import FAILURE_COST
from lcn_sen.planning.walks import walk_to_look
from lcn_sen.vocabulary import AgentVerb
from lcn_sen.world import World
from lcn_sen.world.cells import STEPS

MAX_FAILED_LOOKS = 2
"""After so many, a goal of looking around one room is given up."""
FAILED_LOOK_COST = 4 * FAILURE_COST
"""For each failed look in this room after the first, so that other rooms get their turn."""


def ways_to_look(world: World, approach: Approach, difficulty: Difficulty, place: int | None) -> list[Option]:
    """The options for looking around the room that holds `place`, or else the agent's."""
    if place is None:
        return [(0, lambda: LOOK)]
    if difficulty.failures[place] >= MAX_FAILED_LOOKS or approach.paths.cost(place) is None:
        return []
    is_here = place in world.room().floor
    if is_here and difficulty.needs_directions() and not walk_to_look(world):
        return []
    return [(0, lambda: LOOK if is_here else approach.to(place, LOOK))]


def ways_to_search(world: World, approach: Approach, difficulty: Difficulty) -> list[Option]:
    """The unseen cells' options, up to a free one. This room is cheapest, since coming back costs more."""

    def option(cell: int, cost: int, edge: int) -> Option:
        failures = difficulty.failures.get(edge, 0)
        if edge == world.cell and not world.sees_past(edge):
            # Inside what is opaque, only a step shows what is next to it.
            turn = (
                AgentVerb.TURN_LEFT if cell == world.cell + STEPS[world.heading - 1] else AgentVerb.TURN_RIGHT
            )
            return int(cell != world.ahead), lambda: Intent(
                AgentVerb.MOVE_FORWARD if cell == world.ahead else turn
            )
        if world.code_at(edge) == OPAQUE_WARY:
            return cost + FAILURE_COST * failures, lambda: approach.past(edge)
        if edge not in floor or is_guided:
            return cost + FAILURE_COST * failures, lambda: approach.to(cell, LOOK)
        if failures:
            return FAILED_LOOK_COST * (failures - 1), lambda: approach.to(cell, LOOK)
        # Objects hide nothing, so they are in the way only if they keep the agent too far off to see.
        if approach.paths.is_within_sight(cell):
            return 0, lambda: LOOK
        return 1, lambda: approach.to(cell, LOOK)

    floor, is_guided = (room := world.room()).floor, difficulty.needs_directions()
    if is_guided and not room.is_whole and world.sees_past(world.cell) and walk_to_look(world):
        return [(0, lambda: LOOK)]
    options = []
    for frontier in approach.paths.unseen():
        options.append(found := option(*frontier))
        if not found[0]:
            break
    return options
