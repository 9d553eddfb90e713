"""Looks for what pays: each untried thing first, then plans of several deeds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from random import Random
from typing import Self

from lcn_sen.goals.goal import SEARCH, Goal, GoalSource, goal_for, looking_around
from lcn_sen.goals.plans import Experiment
from lcn_sen.knowledge.endings import Endings
from lcn_sen.knowledge.locks import Locks
from lcn_sen.knowledge.search import next_experiment
from lcn_sen.knowledge.traces import (
    MAX_DEEDS,
    Ending,
    Interaction,
    Pattern,
    Patterns,
    Place,
    Trace,
    fitting,
    is_traced,
    place_behind,
)
from lcn_sen.knowledge.tries import Tries
from lcn_sen.limits import MAX_OBJECTS
from lcn_sen.skills import Abilities, EventType
from lcn_sen.vocabulary import THINGS, AgentVerb, Kind, contents_of
from lcn_sen.world import Room, Thing, World
from lcn_sen.world.cells import DOORS, STEPS

LARGE_ROOM = 64
"""Cells. It may take long to see more than so many whole."""
STEPS_BETWEEN_PLANS = 10
MAX_TRIED = 64
MAX_TWINS = MAX_OBJECTS // len(THINGS)
"""A trace lists so many of each thing seen, so that a large level crowds none out."""
WARY_SHARE = 0.3
"""Of episodes. Where colors change, identical branches would otherwise all pass for the one tried."""
TRIES_PER_TWIN = 3
"""Which of several twins an episode tried is unknown, so each twin allows so many more tries."""
_USES = (EventType.USED, EventType.PICKED_UP)
_TRYING = dict.fromkeys(Kind, EventType.PICKED_UP) | {
    Kind.DOOR: EventType.CROSSED,
    Kind.GOAL: EventType.REACHED,
}


class Explorer:
    """Searches every room, and picks up or steps on each thing that earlier episodes did not try there."""

    def __init__(self, world: World, traces: Sequence[Trace], abilities: Abilities, seed: int) -> None:
        self._seed = seed
        self._world, self._traces, self._abilities = world, traces, abilities
        self._places: dict[int, Place] = {}
        """By a cell of each room."""
        self._place: Place = ""
        self._found: dict[Thing, Place] = {}
        self._pending: list[Thing] = []
        self._done: set[Thing] = set()
        """What has been picked up, stepped on or passed through."""
        self._shunned: set[Thing] = set()
        """What is known to end the episode, or is beyond SEN."""
        self._read = 0
        self._is_searched = False

    def plan(self) -> list[Goal]:
        """The next experiment."""
        held = self._world.carried
        carried = held.stock if held and not held.target.kind.is_own else None
        return list(
            map(goal_for, next_experiment((*self._traces, self.trace()), carried, self._abilities, self.rng))
        )

    def start_over(self) -> Self:
        """Plans name things by kind and color, so they may have missed a twin."""
        self._pending = [thing for thing in self._found if thing.code not in DOORS]
        return self

    def trace(
        self, ending: Ending = Ending.OUT_OF_STEPS, length: int | None = None, final_deeds: int = 0
    ) -> Trace:
        """Of the first `length` events, of which so many came with the last step."""
        world, room = self._world, self._world.room_of(0)
        self._catch_up()
        # The first room goes last, where it is never cut off: later episodes match their colors by it.
        spots = sorted(self._found.items(), key=lambda spot: not spot[1])
        tried, untried = (
            tuple((thing.stock, place) for thing, place in spots if (thing in self._done) is is_done)
            for is_done in (True, False)
        )
        seen = Counter(thing.stock for thing in world.origins.values())
        seen.update(
            each.second.stock for each in world.history if each.type is EventType.UNPACKED and each.second
        )
        events = world.history[:length]
        return Trace(
            tuple(map(Interaction.of, filter(is_traced, events[-MAX_DEEDS:]))),
            sum(map(is_traced, events[len(events) - final_deeds :])),
            ending,
            world.step,
            contents_of(
                thing
                for thing, count in seen.items()
                if not thing.kind.is_own
                for _ in range(min(count, MAX_TWINS))
            ),
            self._is_searched or (room.is_whole and not room.doors),
            tried[-MAX_TRIED:],
            untried[-MAX_TRIED // 2 :],
        )

    def next_goals(self) -> Sequence[Goal]:
        world, room = self._world, self._world.room()
        self._catch_up()
        self._locate(room)
        # With earlier tries to go on, it looks before it touches anything.
        is_ready = (
            room.is_whole or len(room.floor) > LARGE_ROOM or not any(each.tried for each in self._traces)
        )
        if is_ready and not self._found.keys() >= set(room.things):
            here = [thing for thing in room.things if self._found.get(thing, self._place) == self._place]
            self._tries.see(self._place, (thing.stock for thing in here), room.is_whole)
            self._survey(room.things)
        self._pending = [
            thing for thing in self._pending if thing not in self._done and thing not in self._shunned
        ]
        goals = [_trying(thing) for thing in self._pending]
        if not (room.is_whole or world.is_in_doorway or (goals and is_ready)):
            goals.append(looking_around(world.floor_cell()))
        return [*(goals or map(_trying, self._promising_doors(room))), SEARCH]

    def observe(self) -> bool:
        self._catch_up()
        return not self._done.isdisjoint(self._pending)

    def give_up(self) -> bool:
        """The things of rooms that it never saw whole, or never entered, come last."""
        self._is_searched, before = True, len(self._pending)
        things = self._world.things.values()
        self._survey(thing for thing in things if not thing.target.kind.is_own)
        # Nothing is kept of how a level's own types act, and they may do harm, so they come after all else.
        if len(self._pending) == before:
            self._pending += [
                thing
                for thing in things
                if thing.target.kind.is_own and thing not in self._done and thing not in self._pending
            ]
        return len(self._pending) > before

    @cached_property
    def rng(self) -> Random:
        return Random(self._seed)

    @cached_property
    def _tries(self) -> Tries:
        return Tries(self._traces, is_wary=self.rng.random() < WARY_SHARE)

    def _catch_up(self) -> None:
        for event, thing, _ in self._world.history[self._read :]:
            if event is _TRYING.get(thing.target.kind):
                self._done.add(thing)
        used = (thing for event, thing, _ in self._world.contacts.events if event in _USES)
        self._done.update(thing for thing in used if thing.target.kind.is_own)
        self._read = len(self._world.history)

    def _locate(self, room: Room) -> None:
        if known := self._places.keys() & room.floor:
            self._place = self._places[min(known)]
        elif not self._world.is_in_doorway:
            entry = next((door for door in room.things if door in self._done and door.code in DOORS), None)
            self._place = self._places[self._world.floor_cell()] = (
                self._beyond(entry) if entry else self._place
            )

    def _survey(self, things: Iterable[Thing]) -> None:
        if not (new := [thing for thing in things if thing not in self._found]):
            return
        self._found.update(dict.fromkeys(new, self._place))
        patterns = Patterns((*self._traces, self.trace())) if self._traces else Patterns(())
        avoided = Endings(self._traces, patterns).avoided()
        self._shunned.update(
            thing
            for thing in new
            if avoided[thing.tile]
            or thing in self._world.moving
            or not self._abilities.allow(_trying(thing).verb, thing.stock.kind)
        )
        self._pending += [
            thing for thing in new if thing.code not in DOORS and self._is_due(patterns.of(thing.stock), new)
        ]

    def _is_due(self, pattern: Pattern, neighbors: list[Thing]) -> bool:
        twins = sum(each.stock in fitting(pattern) for each in neighbors) - 1
        return (
            sum(self._tries.count((each, self._place)) for each in fitting(pattern)) <= TRIES_PER_TWIN * twins
        )

    def _promising_doors(self, room: Room) -> list[Thing]:
        """Of those to rooms not yet entered, the least tried that earlier episodes left something behind."""
        world, tries = self._world, {}
        for cell, heading in room.doors.items() if self._traces and not self._is_searched else ():
            door, beyond = world.things[cell], self._beyond(world.things[cell])
            count = self._tries.count((door.stock, self._place))
            is_new = door not in self._done | self._shunned and world.room_of(
                cell + STEPS[heading]
            ).floor.isdisjoint(self._places)
            if is_new and (not count or self._tries.is_unfinished(beyond)):
                tries[door] = count
        return [door for door, count in tries.items() if count == min(tries.values())]

    def _beyond(self, door: Thing) -> Place:
        return place_behind(self._place, door.stock.color)


class Experiments(Iterator[GoalSource | None]):
    """The explorer and its plans, by turns. It is no generator, since those cannot be copied."""

    def __init__(self, explorer: Explorer, world: World, locks: Locks) -> None:
        self._explorer, self._world, self._locks = explorer, world, locks
        self._has_explored, self._next_plan_step = False, 0

    def __next__(self) -> GoalSource | None:
        if not self._has_explored:
            self._has_explored = True
            return self._explorer.start_over()
        if self._world.step < self._next_plan_step:
            return None
        self._has_explored, self._next_plan_step = False, self._world.step + STEPS_BETWEEN_PLANS
        return Experiment(self._explorer.plan(), self._world, self._locks)


def _trying(thing: Thing) -> Goal:
    if thing.target.kind.is_own:
        return Goal(AgentVerb.INTERACT, EventType.USED, things=(thing,))
    return goal_for(Interaction(_TRYING[thing.stock.kind], thing.stock))._replace(things=(thing,))
