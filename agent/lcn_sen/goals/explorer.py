"""Looks for what pays: each untried thing first, then plans of several deeds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from random import Random

from lcn_sen.goals.goal import SEARCH, Goal, GoalSource, goal_for, looking_around
from lcn_sen.goals.mission import Experiment
from lcn_sen.knowledge.endings import Endings
from lcn_sen.knowledge.locks import Locks
from lcn_sen.knowledge.search import next_experiment
from lcn_sen.knowledge.traces import MAX_DEEDS, Deed, Ending, Patterns, Place, Trace, fitting
from lcn_sen.limits import MAX_OBJECTS
from lcn_sen.skills import Abilities, Event
from lcn_sen.vocabulary import Kind, Target, contents_of
from lcn_sen.world import Room, Thing, World
from lcn_sen.world.cells import DOORS

STEPS_BETWEEN_PLANS = 10
PLACE_DOORS = 6
_TRYING = dict.fromkeys(Kind, Event.PICKED_UP) | {Kind.DOOR: Event.CROSSED, Kind.GOAL: Event.REACHED}


class Explorer:
    """Searches every room, and picks up or steps on each thing that earlier episodes did not try there."""

    def __init__(self, world: World, traces: Sequence[Trace], abilities: Abilities) -> None:
        self._world, self._traces, self._abilities = world, traces, abilities
        self._places: dict[int, Place] = {}
        """By a cell of each room."""
        self._place: Place = ()
        self._found: dict[Thing, Place] = {}
        self._pending: list[Thing] = []
        self._done: set[Thing] = set()
        """What has been picked up, stepped on or passed through."""
        self._shunned: set[Thing] = set()
        """What is known to end the episode, or is beyond SEN."""
        self._read = 0
        self._is_searched = False

    def sources(self, locks: Locks, rng: Random) -> Iterator[GoalSource | None]:
        world = self._world
        yield self
        while True:
            began, carried = world.step, world.carried.target if world.carried else None
            plan = next_experiment((*self._traces, self.trace()), carried, self._abilities, rng)
            yield Experiment(list(map(goal_for, plan)), world, locks)
            # Plans name things by kind and color, so they may have missed a twin.
            self._pending = [thing for thing in self._found if thing.code not in DOORS]
            yield self
            while world.step < began + STEPS_BETWEEN_PLANS:
                yield None

    def trace(
        self, ending: Ending = Ending.OUT_OF_STEPS, length: int | None = None, last_step: int = 0
    ) -> Trace:
        """Of the first `length` events, of which so many came with the last step."""
        world, room = self._world, self._world.room_of(0)
        self._catch_up()
        tried = tuple((thing.target, place) for thing, place in self._found.items() if thing in self._done)
        return Trace(
            tuple(map(Deed.of, world.history[:length][-MAX_DEEDS:])),
            last_step,
            ending,
            world.step,
            contents_of(thing.target for thing in world.origins.values())[:MAX_OBJECTS],
            self._is_searched or (room.is_whole and not room.doors),
            tried[-MAX_DEEDS:],
        )

    def next_goals(self) -> Sequence[Goal]:
        world, room = self._world, self._world.room()
        self._catch_up()
        self._locate(room)
        if room.is_whole:
            self._survey(room.things)
        self._pending = [
            thing for thing in self._pending if thing not in self._done and thing not in self._shunned
        ]
        goals = [_trying(thing) for thing in self._pending]
        if not (room.is_whole or world.is_in_doorway):
            goals.append(looking_around(world.floor_cell()))
        return [*(goals or map(_trying, self._least_tried_doors(room))), SEARCH]

    def observe(self) -> bool:
        self._catch_up()
        return not self._done.isdisjoint(self._pending)

    def give_up(self) -> bool:
        """The things of rooms that it never saw whole, or never entered, come last."""
        self._is_searched, before = True, len(self._pending)
        self._survey(self._world.things.values())
        return len(self._pending) > before

    @cached_property
    def _tries(self) -> Counter[tuple[Target, Place]]:
        return Counter(
            each for trace in self._traces if trace.ending is not Ending.PAID for each in trace.tried
        )

    def _catch_up(self) -> None:
        for event, thing, _ in self._world.history[self._read :]:
            if event is _TRYING[thing.target.kind]:
                self._done.add(thing)
        self._read = len(self._world.history)

    def _locate(self, room: Room) -> None:
        if known := self._places.keys() & room.floor:
            self._place = self._places[min(known)]
        elif not self._world.is_in_doorway:
            entries = [
                thing.target.color for thing in room.things if thing in self._done and thing.code in DOORS
            ]
            self._place = self._places[self._world.floor_cell()] = (*self._place, *entries[:1])[-PLACE_DOORS:]

    def _survey(self, things: Iterable[Thing]) -> None:
        if not (new := [thing for thing in things if thing not in self._found]):
            return
        self._found.update(dict.fromkeys(new, self._place))
        patterns = Patterns((*self._traces, self.trace())) if self._traces else Patterns(())
        avoided = Endings(self._traces, patterns).avoided()
        self._shunned.update(
            thing
            for thing in new
            if avoided[thing.code] or not self._abilities.allow(_trying(thing).verb, thing.target.kind)
        )
        for thing in new:
            alike = {thing.target} if self._place else fitting(patterns.of(thing.target))
            twins = sum(each.target in alike for each in new) - 1
            if thing.code not in DOORS and sum(self._tries[each, self._place] for each in alike) <= 3 * twins:
                self._pending.append(thing)

    def _least_tried_doors(self, room: Room) -> list[Thing]:
        """Of those to rooms not yet entered. Empty where earlier episodes tell none from another."""
        doors = {
            door: self._tries[door.target, self._place]
            for door in room.things
            if door.cell in room.doors
            and door not in self._done
            and door not in self._shunned
            and self._found.get(door) == self._place
        }
        least = [door for door, tries in doors.items() if tries == min(doors.values())]
        return least if len(least) < len(doors) and not self._is_searched else []


def _trying(thing: Thing) -> Goal:
    return goal_for(Deed(_TRYING[thing.target.kind], thing.target))._replace(things=(thing,))
