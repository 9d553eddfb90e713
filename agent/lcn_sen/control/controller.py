"""One episode's subgoals: which one is under way, and when it has ended."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lcn_sen.control.directions import Direction
from lcn_sen.control.navigation import Navigator
from lcn_sen.control.qualifiers import point_at, rivals_among, twins_of
from lcn_sen.control.stand_ins import NO_STAND_IN, stand_in_for
from lcn_sen.goals.goal import GoalSource
from lcn_sen.model.locks import Locks
from lcn_sen.planning.difficulty import Difficulty
from lcn_sen.planning.intents import HANDLING, Intent
from lcn_sen.planning.selection import Boxes, Selector
from lcn_sen.records import Outcome
from lcn_sen.skills import SKILLS, Abilities, EventType
from lcn_sen.skills.abilities import SIDES
from lcn_sen.skills.table import sen_verb
from lcn_sen.vocabulary import (
    NAMED_ACTIONS,
    OBJECTS,
    AgentVerb,
    Color,
    Kind,
    Qualifier,
    Subgoal,
    Target,
    Verb,
)
from lcn_sen.world import World
from lcn_sen.world.cells import FREE, STEPS, Pose, distance
from lcn_sen.world.grid_map import TARGETS

PATIENCE = 24
"""The steps that SEN gets for a subgoal, and one more for every `CELLS_PER_STEP` cells of floor."""
CELLS_PER_STEP = 3
SLACK = 14
"""The steps that it gets for a thing on the map, beyond that thing's distance."""

_SETBACKS = (Outcome.MISSED, Outcome.LOCKED, Outcome.TIMED_OUT)
"""After these the planner prefers other ways. A locked door is one, though it is no mistake of SEN's."""


@dataclass(slots=True)
class _Effort:
    """The subgoal that is under way."""

    intent: Intent
    named: Target | None
    """The words in which SEN was told the intent's thing."""
    pose: Pose
    first_step: int
    floor_cell: int
    """Any cell of the room in which it began."""
    purpose: Intent | None
    """For a direction, the intent that it leads to."""
    direction: Direction | None = None
    is_search: bool = False
    """Whether looking around ends once the room has been seen. An idle agent looks until time is up."""
    deadline: int = 0
    """The step by which it must be done, if PATIENCE does not apply."""


class Controller:
    def __init__(
        self,
        world: World,
        goals: GoalSource,
        locks: Locks,
        avoided: NDArray[np.bool_],
        boxes: Boxes,
        abilities: Abilities,
    ) -> None:
        self._world, self._goals, self._locks, self._abilities = world, goals, locks, abilities
        self._difficulty = difficulty = Difficulty(world, abilities)
        self._selector = Selector(world, goals, locks, avoided, boxes, difficulty)
        self._navigator = Navigator(world, self._selector.approach, difficulty)
        self._effort: _Effort | None = None
        self._next: Intent | None = None
        """The intent that displaced the last subgoal, and so comes next."""
        self.due = 0
        """From this step on, `observe` needs calling even if nothing happens."""
        self.is_direct = False
        """Whether nothing seen on the way can change the subgoal, so facing a thing needs no `observe`."""
        self.is_interrupted = False
        """Whether the last action was not SEN's, so that its count of turns and steps is wrong."""

        self.stand_in = NO_STAND_IN

    def begin(self) -> Subgoal:
        """Choose the next subgoal."""
        world, purpose, self._next = self._world, self._next or self._selector.choose(), None
        self.is_interrupted = False
        intent = self._navigator.step_toward(purpose)
        is_direction = intent.heading is not None
        named, pose = self._name(intent), Pose(world.cell, world.heading)
        floor_cell = world.floor_cell() if intent.inward is None else world.cell + STEPS[intent.inward]
        self._effort = effort = _Effort(
            intent, named, pose, world.step, floor_cell, purpose if is_direction else None
        )
        effort.is_search = not (is_direction or self._selector.is_idle)
        cell = intent.thing.cell if intent.thing else None
        if is_direction:
            effort.direction = Direction(world, intent)
        elif cell is not None:
            effort.deadline = world.step + distance(world.cell, cell) + SLACK
        self.stand_in = stand_in_for(intent, world)
        self.is_direct = (
            self._selector.is_direct
            and self.stand_in == NO_STAND_IN
            and intent.verb is not Verb.GO_TO
            and not is_direction
            and self._is_alone(intent)
        )
        self.due = world.step if is_direction or named is None else effort.deadline or world.step + PATIENCE
        if SKILLS[intent.verb].anchors and world.carried:
            return Subgoal(intent.verb, world.carried.target, named)
        if isinstance(intent.verb, Verb) and intent.verb not in self._abilities.verbs:
            # Weights that cannot look around do so when they are sent for something that is not there.
            present = {thing.target for thing in world.things_in(world.room())}
            return Subgoal.on(min(reversed(OBJECTS), key=present.__contains__))
        return Subgoal(intent.verb, named)

    def for_sen(self, subgoal: Subgoal) -> Subgoal:
        """Put the subgoal that has just begun in SEN's words, with the stand-in for its thing."""
        verb, target, second = subgoal
        carried, look = self._world.carried, TARGETS.get(self.stand_in[1])
        if self._world.beliefs.is_stock and isinstance(verb, Verb):
            return subgoal
        if target and carried and SKILLS[verb].holds_target:
            target = TARGETS.get(carried.code, Target(Kind.BALL, Color.GREY))
            second = Target(Kind.FLOOR, Color.GREY, Qualifier.FRONT) if verb is AgentVerb.PUT_ON else second
        elif target and look:
            target = look._replace(qualifier=target.qualifier)
        return Subgoal(sen_verb(verb), target, second)

    def observe(self, has_ended: bool) -> Outcome | None:
        """Take in the world's update. Return how the subgoal ended, if it did."""
        assert self._effort is not None
        world, effort = self._world, self._effort
        if self.is_direct and world.news and not self._is_alone(effort.intent):
            self.is_direct = False
        is_upset = has_ended or world.is_action_replaced or self.is_interrupted or world.has_left_doorway
        is_upset |= world.contacts.was_refused or world.is_displaced or bool(world.changes)
        if not world.events and self.is_direct and world.step < self.due and not is_upset:
            return None
        has_advanced = self._take_in()
        outcome = effort.direction.judge() if effort.direction else self._judge(effort)
        if has_ended:
            return outcome or Outcome.CUT_SHORT
        is_cut = world.is_action_replaced or world.is_displaced or world.doubts_hands or self.is_interrupted
        if is_cut and outcome is not Outcome.DONE:
            return Outcome.ABANDONED
        if outcome is Outcome.DONE and effort.intent.until is EventType.OPENED and not has_advanced:
            return self._keep_opening(effort)
        if outcome in _SETBACKS:
            self._difficulty.note_failure(effort.intent)
            self._navigator.note_failure(effort.intent)
            self._selector.approach.prerequisites.clear()
        elif outcome is None and effort.direction:
            return self._keep_direction(effort, effort.direction, has_advanced)
        elif outcome is None and self._is_outdated(effort, has_advanced):
            return Outcome.DONE if effort.intent.verb is Verb.LOOK_AROUND else Outcome.ABANDONED
        return outcome

    def look_on(self) -> None:
        """Take in an update that comes between two subgoals."""
        self._take_in()
        self._next = None

    @property
    def stuck_since(self) -> int | None:
        return self._selector.stuck_since

    def _take_in(self) -> bool:
        """Pass the world's update to the locks and the goals. Return whether the goals have changed."""
        world = self._world
        if world.events:
            self._locks.observe(world)
        has_advanced = self._goals.observe()
        if self._selector.stuck_since is not None and (
            has_advanced
            or any(event.type is EventType.OPENED for event in world.events)
            or any(map(world.has, set(world.news) - world.moving))
        ):
            self._selector.stuck_since = None
        return has_advanced

    def _keep_direction(self, effort: _Effort, direction: Direction, has_advanced: bool) -> Outcome | None:
        """End the direction if it is not the way to the best intent any more."""
        world, navigator, purpose = self._world, self._navigator, effort.purpose
        if purpose is None or has_advanced or world.news or world.events or not self._selector.is_direct:
            purpose = effort.purpose = self._selector.choose()
        if direction.serves(navigator.passage(navigator.step_toward(purpose))):
            return None
        self._next = purpose
        return Outcome.ABANDONED if world.news else Outcome.DONE

    def _keep_opening(self, effort: _Effort) -> Outcome | None:
        """A door has been opened. If the next intent is to go through it, let the same subgoal run on."""
        purpose = self._selector.choose()
        if purpose.verb is Verb.OPEN and purpose.thing is effort.intent.thing and purpose.until is None:
            effort.intent = effort.intent._replace(until=None)
            return None
        self._next = purpose
        return Outcome.DONE

    def _judge(self, effort: _Effort) -> Outcome | None:
        """How a subgoal that is no direction has ended, or None if it goes on."""
        world, intent = self._world, effort.intent
        skill = SKILLS[intent.verb]
        until = intent.until or skill.event
        for event, thing, second in world.events + world.contacts.events:
            if event in (until, skill.event) and intent.means(second if skill.anchors else thing):
                return Outcome.DONE
        if intent.verb in NAMED_ACTIONS or (
            until is EventType.FACED and intent.means(world.things.get(world.ahead))
        ):
            return Outcome.DONE
        if world.contacts.was_refused:
            return Outcome.MISSED
        for event, thing, _ in world.events:
            if event is EventType.DID_NOT_OPEN:
                return Outcome.LOCKED if skill.tries_lock and intent.means(thing) else Outcome.MISSED
            is_allowed = event in skill.on_the_way and intent.means(thing)
            if event in HANDLING and not (is_allowed or (event is EventType.PUT_DOWN and skill.frees_hands)):
                return Outcome.MISSED
        if world.has_left_doorway and not world.room_of(effort.floor_cell).holds(world.cell):
            return Outcome.MISSED
        if world.is_in_doorway:
            is_blocked = world.code_at(world.ahead) not in FREE and world.heading == self._way_out(effort)
            if is_blocked and intent.verb is Verb.OPEN:
                return Outcome.DONE if world.things[world.cell] is intent.thing else Outcome.MISSED
        elif until is EventType.SAW_ROOM and effort.is_search and world.room_of(effort.floor_cell).is_whole:
            return Outcome.DONE
        if until is EventType.REACHED and intent.means(world.reached):
            return Outcome.DONE
        if effort.deadline:
            return Outcome.TIMED_OUT if world.step >= effort.deadline else None
        overtime = world.step - effort.first_step - PATIENCE
        is_late = overtime >= 0 and overtime >= len(world.room_of(effort.floor_cell).floor) // CELLS_PER_STEP
        return Outcome.TIMED_OUT if is_late else None

    def _way_out(self, effort: _Effort) -> int | None:
        """The heading in which the doorway underfoot leads out of the effort's room."""
        return self._world.room_of(effort.floor_cell).doors.get(self._world.cell)

    def _is_outdated(self, effort: _Effort, has_advanced: bool) -> bool:
        """Whether what has just been seen or done calls for another subgoal, or for other words."""
        world, intent = self._world, effort.intent
        if intent.thing is None and self._difficulty.needs_directions():
            return self._navigator.step_toward(intent).heading is not None
        if world.is_in_doorway:
            return False
        if world.contacts.events and self.stand_in != NO_STAND_IN:
            return True
        if intent.verb is Verb.MOVE_ASIDE:
            return (
                bool(world.moving)
                and intent.thing is not None
                and intent.thing.cell is None
                and not world.carried
            )
        faced, now = world.things.get(world.ahead), Pose(world.cell, world.heading)
        faces_twin = (
            faced and intent.thing and faced.target == intent.thing.target and self.stand_in == NO_STAND_IN
        )
        if faces_twin and not intent.means(faced) and now != effort.pose:
            if intent.thing:
                self._difficulty.confusing.add(intent.thing)
            return intent.verb is not Verb.PUT_DOWN
        has_opened = bool(world.events) and world.events[0].type is EventType.OPENED
        if not (has_advanced or (not self.is_direct and (world.news or has_opened))):
            return False
        better = self._selector.choose()
        is_same_verb = better.verb is intent.verb or (better.verb, intent.verb) == (
            Verb.MOVE_ASIDE,
            Verb.PICK_UP,
        )
        if is_same_verb and (better.thing is None or intent.means(better.thing)):
            effort.intent = intent._replace(also_fine=better.also_fine)
            if not self._has_rivals(effort):
                return False
        self._next = better
        return True

    def _is_alone(self, intent: Intent) -> bool:
        thing = intent.thing
        return thing is not None and thing.cell is not None and not twins_of(thing, (), self._world)

    def _name(self, intent: Intent) -> Target | None:
        """The intent's thing or direction in SEN's words."""
        skill, heading = SKILLS[intent.verb], self._world.heading
        if intent.heading is not None:
            return Target(
                (skill.anchors or skill.targets)[0], Color.GREY, SIDES[(intent.heading - heading) % 4]
            )
        if intent.thing is None:
            return None
        if intent.inward is not None:
            return intent.thing.target._replace(qualifier=SIDES[(intent.inward - heading) % 4])
        twins = twins_of(intent.thing, intent.also_fine, self._world)
        return point_at(intent.thing, twins, self._abilities.qualifiers, self._world)

    def _has_rivals(self, effort: _Effort) -> bool:
        """Whether the words that SEN was given also fit a twin that would not do."""
        intent, named, world = effort.intent, effort.named, self._world
        if (
            intent.thing is None
            or named is None
            or intent.verb is Verb.PUT_DOWN
            or self.stand_in != NO_STAND_IN
        ):
            return False
        twins = twins_of(intent.thing, intent.also_fine, world)
        return bool(rivals_among(intent.thing, twins, named.qualifier, effort.pose, world))
