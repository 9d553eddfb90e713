"""What the agent is after, wherever that comes from."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol, Self

from lcn_sen.model.locks import Locks
from lcn_sen.model.terms import Sort, Trigger
from lcn_sen.skills import SKILLS, EventType
from lcn_sen.skills.abilities import SIDES
from lcn_sen.vocabulary import COLORS, AgentVerb, AnyVerb, Kind, Qualifier, Target, Verb
from lcn_sen.world import Event, Thing, World
from lcn_sen.world.cells import OPEN, STEPS, Pose, distance, distance_along

TURNS = {side: turns for turns, side in enumerate(SIDES)}


class Description(NamedTuple):
    """Which things a goal is about. Any of the `targets` will do."""

    targets: frozenset[Target] = frozenset()
    qualifier: Qualifier | None = None
    """A half of the first room, as things lay and the agent stood when the mission came."""
    only: frozenset[Thing] | None = None
    """If given, those of the things seen so far that will do."""

    @classmethod
    def of_things(cls, things: Collection[Thing]) -> Self:
        return cls(frozenset(thing.target for thing in things), only=frozenset(things))

    def in_any_color(self) -> "Description":
        return Description(frozenset(Target(kind, hue) for kind, _, _ in self.targets for hue in COLORS))

    def matches(self, world: World) -> list[Thing]:
        """The things on the map that fit it."""
        is_absent = not self.targets or (self.targets.isdisjoint(world.alike) and world.beliefs.is_stock)
        return [] if is_absent else [thing for thing in world.things.values() if self.fits(thing, world)]

    def fits(self, thing: Thing, world: World) -> bool:
        if not thing.is_among(self.targets) or (self.only is not None and thing not in self.only):
            return False
        # A map that was begun again no longer shows where things lay.
        if self.qualifier not in TURNS or world.was_lost:
            return True
        if thing.origin is None or not world.room_of(world.start_floor).holds(thing.origin):
            return False
        return distance_along(world.start.heading + TURNS[self.qualifier], world.start.cell, thing.origin) > 0


class Goal(NamedTuple):
    verb: AnyVerb
    event: EventType
    """The event that meets the goal."""
    target: Description = Description()
    anchor: Description = Description()
    things: tuple[Thing, ...] | None = None
    """If given, only these will do, and no search is made for others."""
    excluded: frozenset[Thing] = frozenset()
    holding: Thing | None = None
    """What to take up again before it is met, if that had to be put down on the way."""
    place: int | None = None
    """A cell of the room to enter or to look around in, the one from which to take an action, or where
    to drop something."""
    is_last: bool = False
    """Whether nothing is to follow it, so that the way back need not stay clear."""
    pose: Pose | None = None
    """Where to end up, or to drop the target from."""
    is_survey: bool = False
    """Whether it ends once all in reach has been seen, before boxes and unlikely keys are tried."""

    heading: int | None = None
    """The way in which the thing is to be faced. For putting next to, that from the target to the anchor."""

    def wants(self, thing: Thing | None, world: World) -> bool:
        if self.things is not None:
            return thing in self.things
        return thing is not None and thing not in self.excluded and self.target.fits(thing, world)

    def candidates(self, world: World) -> list[Thing]:
        if self.things is not None:
            return list(self.things)
        return [thing for thing in self.target.matches(world) if thing not in self.excluded]

    def is_met(self, world: World) -> bool:
        """Whether the last step met the goal."""
        return self.met_by(world, world.events + world.contacts.events) is not None

    def met_by(self, world: World, events: Iterable[Event]) -> list[Thing] | None:
        """The target and anchor with which `events`, or the way things stand, meet it. None if not."""
        if self.event is EventType.SAW_ROOM:
            return [] if world.room().is_whole else None
        if self.event is EventType.ENTERED:
            return self._entered(world)
        if self.heading not in (None, world.heading) and self.event is not EventType.PUT_BESIDE:
            return None
        if self.event in (EventType.REACHED, EventType.FACED):
            return self._arrived(world)
        if self.pose and self.pose != (world.cell, world.heading):
            return None
        if self.pose and self.event is not EventType.PUT_THERE:
            return []
        wanted = EventType.PUT_DOWN if self.pose else self.event
        for event, thing, second in events:
            if event is wanted and self.wants(thing, world):
                if event not in (EventType.PUT_BESIDE, EventType.PUT_ON):
                    return [thing]
                is_aside = event is EventType.PUT_BESIDE and self.heading is not None
                if is_aside and world.things.get(world.ahead + STEPS[self.heading or 0]) is not second:
                    continue
                if second and self.anchor.fits(second, world):
                    return [thing, second]
        doors = self.candidates(world) if self.event is EventType.CLOSED else []
        return doors[:1] if doors and not any(door.code in OPEN for door in doors) else None

    def _arrived(self, world: World) -> list[Thing] | None:
        underfoot = None if world.is_in_doorway else world.things.get(world.cell)
        near = (
            (world.reached, underfoot)
            if self.event is EventType.REACHED
            else (world.things.get(world.ahead),)
        )
        return next(([thing] for thing in near if thing and self.wants(thing, world)), None)

    def _entered(self, world: World) -> list[Thing] | None:
        if self.place is None or self.holding not in (None, world.carried) or not world.code_at(self.place):
            return None
        room = world.room_of(self.place)
        # Rooms that are joined by gaps count as one, so there it takes more to be sure.
        is_there = world.cell in room.floor and (
            world.is_rectangle(world.cell) or distance(world.cell, self.place) <= (self.place in world.things)
        )
        return list(filter(None, [self.holding])) if is_there else None


SEARCH = Goal(Verb.GO_TO, EventType.REACHED)
"""Nothing fits it, so the agent looks everywhere."""
SURVEY = SEARCH._replace(is_survey=True)


_GOALS: dict[AnyVerb, tuple[AnyVerb, EventType]] = {
    Verb.OPEN: (Verb.OPEN, EventType.OPENED),
    Verb.PASS: (Verb.OPEN, EventType.CROSSED),
    AgentVerb.STEP_ON: (AgentVerb.WALK_INTO, EventType.BUMPED),
}


@lru_cache(4096)
def goal_for(trigger: Trigger) -> Goal:
    verb, event = _GOALS.get(trigger.verb) or (trigger.verb, SKILLS[trigger.verb].event)
    if trigger.verb is AgentVerb.STEP_ON and trigger.target.kind is Kind.GOAL:
        verb, event = Verb.GO_TO, EventType.REACHED
    target, anchor = (Description(targets_covered(sort) if sort else frozenset()) for sort in trigger[1:])
    return Goal(verb, event, target, anchor)


def targets_covered(sort: Sort) -> frozenset[Target]:
    return frozenset(Target(sort.kind, color) for color in ([sort.color] if sort.color else COLORS))


def named_by(goals: Iterable[Goal]) -> frozenset[Target]:
    return frozenset().union(
        *(description.targets for goal in goals for description in (goal.target, goal.anchor))
    )


def looking_around(place: int | None = None) -> Goal:
    return Goal(Verb.LOOK_AROUND, EventType.SAW_ROOM, things=(), place=place)


def suggest_key(goal: Goal, world: World, locks: Locks) -> None:
    """Have a key that was just picked up tried first on the door that `goal` names."""
    key, events, doors = world.carried, world.events, goal.target.targets
    is_new_key = key and key.target.kind is Kind.KEY and events and events[0].type is EventType.PICKED_UP
    if key and is_new_key and goal.verb is Verb.OPEN and len(doors) == 1:
        locks.suggest(min(doors).color, key.target)


class GoalSource(Protocol):
    """Gives one episode its goals."""

    def next_goals(self) -> Sequence[Goal]:
        """The goals that may be pursued now, in any order. Empty once none is left."""

    def observe(self) -> bool:
        """Take in the world's update. Return whether the goals have changed."""

    def give_up(self) -> bool:
        """Drop the goals, which cannot be met though all has been searched. Return whether others follow."""
