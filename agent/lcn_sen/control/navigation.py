"""Where SEN cannot find its own way to a thing, it is given directions until the thing is at hand.

That is so in mazes, in halls, among lava, with a small view, among twins, after it has failed,
and where the whole grid is given.
A direction is given only if SEN knows its verb. Otherwise the intent is passed on as it is.
"""

from typing import NamedTuple

from lcn_sen.control.directions import direction_for, is_open_up_to
from lcn_sen.control.qualifiers import point_at, rivals_among, twins_of
from lcn_sen.observation.tiles import EMPTY
from lcn_sen.planning.approach import Approach
from lcn_sen.planning.difficulty import Difficulty
from lcn_sen.planning.intents import LOOK, NEED_FREE_HANDS, Intent
from lcn_sen.planning.walks import Walk, place_to_drop, walk_to, walk_to_look
from lcn_sen.skills.abilities import SIDES
from lcn_sen.skills.table import CLOSE_BY
from lcn_sen.vocabulary import NAMED_ACTIONS, AgentVerb, Qualifier, Verb
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import OPEN, SQUARES, STEPS, Pose, distance, distance_along, is_in_view


class _Drop(NamedTuple):
    thing: Thing
    cell: int
    heading: int


class Navigator:
    def __init__(self, world: World, approach: Approach, difficulty: Difficulty) -> None:
        self._world, self._approach, self._difficulty = world, approach, difficulty
        self._abilities = difficulty.abilities
        self._drop: _Drop | None = None
        """The chosen place to drop something. It is kept, or a new one might be chosen from each room."""

    def step_toward(self, intent: Intent) -> Intent:
        """The next direction toward the intent, or the intent itself if SEN can do it from here."""
        world, difficulty, thing = self._world, self._difficulty, intent.thing
        if intent.verb in NAMED_ACTIONS:
            return intent
        if self._drop and self._drop.thing is world.carried and (step := self._begin_drop(*self._drop)):
            return step
        self._drop = None
        heading = -1 if intent.heading is None else intent.heading
        if intent.verb is Verb.WALK and intent.cell is not None:
            return self._direction(
                walk_to(world, intent.cell, past_doors=True, heading=heading)
            ) or self.step_toward(LOOK)
        if intent.verb is Verb.DROP and intent.cell is not None and world.carried:
            return self._begin_drop(world.carried, intent.cell, heading) or LOOK
        inward = (
            self._way_in(thing.cell) if world.is_in_doorway and thing and thing.cell is not None else None
        )
        room = world.room() if inward is None else world.room_of(world.cell + STEPS[inward])
        is_easy = difficulty.is_easy(room) and not (thing and difficulty.is_hard(thing))
        is_easy &= isinstance(intent.verb, Verb)
        is_exact = intent.verb in NEED_FREE_HANDS and not (is_easy and difficulty.has_space(room))
        if world.carried and is_exact and (dropping := self._dropping(intent, world.carried)):
            return dropping
        if intent.verb is Verb.MOVE_ASIDE and is_exact:
            intent = intent._replace(verb=Verb.PICK_UP)
        if thing is None:
            return (difficulty.needs_directions() and self._direction(walk_to_look(world))) or LOOK
        if thing.cell is None:
            return intent
        is_stepping = intent.verb is AgentVerb.STEP_ON or thing.code in SQUARES
        if (
            world.beliefs.has_motions
            and intent.facing is None
            and (walk := walk_to(world, thing.cell, past_doors=True, lands=is_stepping))
        ):
            return (
                intent
                if thing.cell == world.ahead and walk == [world.heading]
                else self._direction(walk) or intent
            )
        if intent.facing is not None or intent.verb is AgentVerb.PUT_ON:
            walk = walk_to(
                world, thing.cell, past_doors=True, heading=-1 if intent.facing is None else intent.facing
            )
            is_there = thing.cell == world.ahead and len(walk) == 1
            return intent if is_there else self._direction(walk) or LOOK
        if inward is not None and inward != world.heading and self._knows_side(inward):
            intent = intent._replace(inward=inward)
        # SEN looks for a thing that is out of view, which a whole grid makes needless.
        if is_easy and not world.sees_all and self._can_be_named(intent, thing, thing.cell):
            return intent
        walk = walk_to(world, thing.cell) or walk_to(world, thing.cell, past_doors=True)
        is_at_hand = self._is_at_hand(intent, thing, thing.cell, walk)
        if intent.cell is not None and world.carried and not is_at_hand:
            return self._begin_drop(world.carried, intent.cell, -1) or intent
        return intent if is_at_hand or thing.cell == world.ahead else self._direction(walk) or intent

    def note_failure(self, intent: Intent) -> None:
        """A level may refuse a drop on a cell that looks empty, so another place is chosen."""
        if intent.verb is Verb.DROP and self._drop and self._drop.cell == self._world.ahead:
            self._approach.cleared[self._drop.cell] += 1
            self._drop = None

    def passage(self, step: Intent) -> Intent:
        """If the step only leads straight through an open door, add its walk, so a direction can run on."""
        door = step.thing
        if (
            step.verb is not Verb.OPEN
            or not door
            or door.code not in OPEN
            or self._difficulty.failed_directions.total() > 1
        ):
            return step
        walk = walk_to(self._world, door.cell or 0)
        return step._replace(walk=walk) if len(set(walk)) == 1 else step

    def _direction(self, walk: Walk) -> Intent | None:
        direction = direction_for(self._world, walk, self._difficulty)
        return direction if direction and direction.verb in self._abilities.verbs else None

    def _knows_side(self, heading: int) -> bool:
        return SIDES[(heading - self._world.heading) % 4] in self._abilities.qualifiers

    def _dropping(self, intent: Intent, carried: Thing) -> Intent | None:
        approach, may_block = self._approach, intent.is_last and intent.verb is Verb.PICK_UP
        place = place_to_drop(self._world, approach.aim, approach.cleared, may_block=may_block)
        return place and self._begin_drop(carried, *place)

    def _begin_drop(self, thing: Thing, cell: int, heading: int) -> Intent | None:
        if Verb.DROP not in self._abilities.verbs:
            return None
        world = self._world
        walk = walk_to(world, cell, past_doors=True, heading=heading) if world.code_at(cell) == EMPTY else []
        self._drop = _Drop(thing, cell, walk[-1]) if walk else None
        return Intent(Verb.DROP, heading=walk[0], walk=walk) if len(walk) == 1 else self._direction(walk)

    def _way_in(self, cell: int) -> int | None:
        """From a doorway, the heading into the room that holds the cell."""
        world = self._world
        headings = [(world.heading + turns) % 4 for turns in range(4)]
        return next(
            (
                heading
                for heading in headings
                if world.is_floor(beside := world.cell + STEPS[heading]) and world.room_of(beside).holds(cell)
            ),
            None,
        )

    def _can_be_named(self, intent: Intent, thing: Thing, cell: int) -> bool:
        world = self._world
        if intent.inward is not None:
            # Its side tells SEN which of the two rooms is meant, so it cannot tell twins apart as well.
            room = world.room_of(world.cell + STEPS[intent.inward])
            return (
                not twins_of(thing, intent.also_fine, world, room)
                and room.doors.get(cell, intent.inward) == intent.inward
            )
        if world.is_in_doorway and distance_along(world.heading, world.cell, cell) <= 0:
            return False
        if not (twins := twins_of(thing, intent.also_fine, world)):
            return True
        qualifier = point_at(thing, twins, self._abilities.qualifiers, world).qualifier
        if qualifier is Qualifier.NEAREST and len(walk_to(world, cell)) != distance(world.cell, cell):
            return False
        return not rivals_among(thing, twins, qualifier, Pose(world.cell, world.heading), world)

    def _is_at_hand(self, intent: Intent, thing: Thing, cell: int, walk: Walk) -> bool:
        world = self._world
        is_close = len(walk) <= (1 if world.sees_all else CLOSE_BY)
        return (
            (is_in_view(cell, world.cell, world.heading, world.sight) or is_close)
            and len(walk) == distance(world.cell, cell) > 0
            and not self._difficulty.is_hard(thing)
            and is_open_up_to(world, cell - STEPS[walk[-1]])
            and self._can_be_named(intent, thing, cell)
        )
