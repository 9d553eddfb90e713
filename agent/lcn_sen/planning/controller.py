"""One episode's subgoals: which one is under way, and when it has ended."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lcn_sen.goals.goal import GoalSource
from lcn_sen.knowledge.locks import Locks
from lcn_sen.planning.detours import detour_for, has_served
from lcn_sen.planning.qualifiers import Pose, point_at, rivals_among, twins_of
from lcn_sen.planning.subgoal_selection import Intent, Selector
from lcn_sen.records import Outcome
from lcn_sen.skills import SKILLS, Abilities, Event
from lcn_sen.vocabulary import OBJECTS, Subgoal, Target, Verb
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import PORTABLE

PATIENCE = 24
"""The steps that SEN gets for a subgoal, and one more for every three cells of floor."""

_HANDLING = (Event.PICKED_UP, Event.PUT_DOWN, Event.OPENED, Event.CLOSED)
_FAILURES = (Outcome.MISSED, Outcome.LOCKED, Outcome.TIMED_OUT)


@dataclass(slots=True)
class _Effort:
    intent: Intent
    named: Target | None
    """How the intent's thing was put to SEN."""
    pose: Pose
    first_step: int
    floor_cell: int
    """Any cell of the room in which it began."""
    purpose: Intent | None
    """What it is a detour for."""


class Controller:
    def __init__(
        self, world: World, goals: GoalSource, locks: Locks, avoided: NDArray[np.bool_], abilities: Abilities
    ) -> None:
        self._world, self._goals, self._locks, self._abilities = world, goals, locks, abilities
        self._selector = Selector(world, goals, locks, avoided, abilities)
        self._effort: _Effort | None = None
        self._next: Intent | None = None
        """What was found better than the last subgoal."""
        self.due = 0
        """From this step on, `observe` needs calling even if nothing happens."""
        self.is_direct = False
        """Whether the subgoal is all that matters. What the agent merely faces then needs no `observe`."""
        self.is_interrupted = False
        """Whether the last action was not SEN's, which puts SEN's reckoning out."""

    def begin(self) -> Subgoal:
        world, wish, self._next = self._world, self._next or self._selector.choose(), None
        self.is_interrupted = False
        was_detour = self._effort is not None and self._effort.purpose is not None
        detour = None if was_detour or world.is_in_doorway else detour_for(wish, world, self._selector)
        intent, pose = detour or wish, Pose(world.cell, world.heading)
        named = self._name(intent)
        self._effort = _Effort(intent, named, pose, world.step, world.floor_cell(), wish if detour else None)
        self.is_direct = (
            self._selector.is_direct
            and intent.verb is not Verb.GO_TO
            and not detour
            and self._is_alone(intent)
        )
        self.due = world.step + (0 if detour or named is None else PATIENCE)
        if intent.verb is Verb.PUT_NEXT_TO and world.carried:
            return Subgoal(intent.verb, world.carried.target, named)
        if intent.verb not in self._abilities.verbs:
            # Weights that cannot look around do so when they are sent for something that is not there.
            present = {thing.target for thing in world.things_in(world.room())}
            return Subgoal.on(min(reversed(OBJECTS), key=present.__contains__))
        return Subgoal(intent.verb, named)

    def observe(self, has_ended: bool) -> Outcome | None:
        """Take in the world's update. Return how the subgoal ended, if it did."""
        assert self._effort is not None
        world, effort = self._world, self._effort
        if self.is_direct and world.news and not self._is_alone(effort.intent):
            self.is_direct = False
        is_upset = has_ended or world.is_astray or self.is_interrupted or world.has_left_doorway
        if world.events:
            self._locks.observe(world)
        elif self.is_direct and world.step < self.due and not is_upset:
            return None
        has_advanced = self._goals.observe()
        outcome = self._judge(effort)
        if has_ended:
            return outcome or Outcome.CUT_SHORT
        if (world.is_astray or self.is_interrupted) and outcome is not Outcome.DONE:
            return Outcome.ABANDONED
        if outcome in _FAILURES:
            self._selector.note_failure(effort.intent)
        elif outcome is None and self._is_outdated(effort, has_advanced):
            return Outcome.DONE if effort.intent.verb is Verb.LOOK_AROUND else Outcome.ABANDONED
        return outcome

    def _judge(self, effort: _Effort) -> Outcome | None:
        world, intent = self._world, effort.intent
        skill = SKILLS[intent.verb]
        until = intent.until or skill.event
        for event, thing, second in world.events:
            if event is until and _is_meant(second if skill.anchors else thing, intent):
                return Outcome.DONE
        for event, thing, _ in world.events:
            if event is Event.DID_NOT_OPEN:
                return Outcome.LOCKED if _is_meant(thing, intent) else Outcome.MISSED
            is_allowed = event in skill.on_the_way and _is_meant(thing, intent)
            if event in _HANDLING and not (is_allowed or (event is Event.PUT_DOWN and skill.frees_hands)):
                return Outcome.MISSED
        if world.has_left_doorway and not world.room_of(effort.floor_cell).holds(world.cell):
            return Outcome.MISSED
        if world.is_in_doorway:
            is_blocked = world.reached is not None and world.reached.code in PORTABLE
            is_leaving = intent.verb is Verb.OPEN and not world.room_of(effort.floor_cell).holds(world.ahead)
            if is_blocked and is_leaving:
                return Outcome.DONE if world.things[world.cell] is intent.thing else Outcome.MISSED
        elif until is Event.SAW_ROOM and not effort.purpose and world.room_of(effort.floor_cell).is_whole:
            return Outcome.DONE
        if until is Event.REACHED and _is_meant(world.reached, intent):
            return Outcome.DONE
        overtime = world.step - effort.first_step - PATIENCE
        is_late = overtime >= 0 and overtime >= len(world.room_of(effort.floor_cell).floor) // 3
        return Outcome.TIMED_OUT if is_late else None

    def _is_outdated(self, effort: _Effort, has_advanced: bool) -> bool:
        """Whether what has just been seen or done calls for another subgoal, or for other words."""
        world, intent = self._world, effort.intent
        if world.is_in_doorway:
            return False
        if effort.purpose:
            return world.cell != effort.pose.cell and has_served(effort.purpose, world, self._selector)
        if intent.verb is Verb.MOVE_ASIDE:
            return False
        faced, now = world.things.get(world.ahead), Pose(world.cell, world.heading)
        faces_twin = faced and intent.thing and faced.target == intent.thing.target
        if faces_twin and not _is_meant(faced, intent) and now != effort.pose:
            return intent.verb is not Verb.PUT_DOWN
        has_opened = bool(world.events) and world.events[0].event is Event.OPENED
        if not (has_advanced or (not self.is_direct and (world.news or has_opened))):
            return False
        better = self._selector.choose()
        if better.verb is intent.verb and (better.thing is None or _is_meant(better.thing, intent)):
            effort.intent = intent._replace(also_fine=better.also_fine)
            doubts = self._doubts(effort.intent, effort.named, effort.pose)
            if not doubts or self._doubts(better, self._name(better), now) >= doubts:
                return False
        self._next = better
        return True

    def _is_alone(self, intent: Intent) -> bool:
        thing = intent.thing
        return thing is not None and thing.cell is not None and not twins_of(thing, (), self._world)

    def _name(self, intent: Intent) -> Target | None:
        if intent.thing is None:
            return None
        twins = twins_of(intent.thing, intent.also_fine, self._world)
        return point_at(intent.thing, twins, self._abilities.qualifiers, self._world)

    def _doubts(self, intent: Intent, named: Target | None, pose: Pose) -> int:
        if intent.thing is None or named is None or intent.verb is Verb.PUT_DOWN:
            return 0
        twins = twins_of(intent.thing, intent.also_fine, self._world)
        return len(rivals_among(twins, named.qualifier, pose, self._world))


def _is_meant(thing: Thing | None, intent: Intent) -> bool:
    return thing is not None and (thing is intent.thing or thing in intent.also_fine)
