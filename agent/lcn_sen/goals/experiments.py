"""The goals of an episode with no mission: what paid before, then each untried thing, then plans."""

from collections.abc import Iterator, Sequence
from random import Random

from lcn_sen.goals.goal import SEARCH, Goal, GoalSource, goal_for, looking_around
from lcn_sen.goals.mission import Experiment
from lcn_sen.knowledge.endings import Endings
from lcn_sen.knowledge.locks import Locks
from lcn_sen.knowledge.search import next_experiment
from lcn_sen.knowledge.traces import MAX_DEEDS, Deed, Ending, Patterns, Place, Trace, fitting
from lcn_sen.skills import Abilities, Event
from lcn_sen.vocabulary import Kind, Target, contents_of
from lcn_sen.world import Thing, World

STEPS_BETWEEN_PLANS = 10


class Chain:
    """Takes goals from one source after another. A source of None means that none is ready yet."""

    def __init__(self, sources: Iterator[GoalSource | None]) -> None:
        self._sources = sources
        self.current = next(sources)

    def next_goals(self) -> Sequence[Goal]:
        while not (goals := self.current.next_goals() if self.current else ()) and self._move_on():
            pass
        return goals

    def observe(self) -> bool:
        return self.current is not None and self.current.observe()

    def give_up(self) -> bool:
        return self.current is not None and (self.current.give_up() or self._move_on())

    def _move_on(self) -> bool:
        self.current = next(self._sources, None)
        return self.current is not None


class Explorer:
    """Searches every room, and picks up or steps on each thing that earlier episodes did not try there."""

    def __init__(self, world: World, traces: Sequence[Trace], abilities: Abilities) -> None:
        self._world, self._traces, self._abilities = world, traces, abilities
        self._places: dict[int, Place] = {}
        """By a cell of each room."""
        self._place: Place = -1, None
        self._found: dict[Thing, Place] = {}
        self._pending: list[Thing] = []
        self._read = 0
        self._done: set[Thing] = set()
        self._is_searched = False

    def sources(self, locks: Locks, rng: Random) -> Iterator[GoalSource | None]:
        world = self._world
        yield self
        while True:
            began, carried = world.step, world.carried.target if world.carried else None
            traces = (*self._traces, self.trace(Ending.OUT_OF_STEPS))
            yield Experiment(
                list(map(goal_for, next_experiment(traces, carried, self._abilities, rng))), world, locks
            )
            # Plans name things by kind and color, so they may have missed a twin.
            self._pending = [thing for thing in self._found if not self._endings.is_final(self._deed(thing))]
            yield self
            while world.step < began + STEPS_BETWEEN_PLANS:
                yield None

    def trace(self, ending: Ending, length: int | None = None, last_step: int = 0) -> Trace:
        """Of the first `length` events, of which so many came with the last step."""
        world = self._world
        self._catch_up()
        room = world.room_of(0)
        return Trace(
            tuple(map(Deed.of, world.history[:length][-MAX_DEEDS:])),
            last_step,
            ending,
            world.step,
            contents_of(thing.target for thing in world.origins.values()),
            self._is_searched or (room.is_whole and not room.doors),
            tuple((thing.target, place) for thing, place in self._found.items() if thing in self._done)[
                -MAX_DEEDS:
            ],
        )

    def next_goals(self) -> Sequence[Goal]:
        self._catch_up()
        room = self._world.room()
        if not room.is_whole and not self._world.is_in_doorway:
            looking = [looking_around(self._world.floor_cell())]
        else:
            looking = []
            self._survey()
        self._pending = [thing for thing in self._pending if thing not in self._done]
        trying = (goal_for(self._deed(thing))._replace(things=(thing,)) for thing in self._pending)
        return [*looking, *trying, SEARCH]

    def observe(self) -> bool:
        self._catch_up()
        return not self._done.isdisjoint(self._pending)

    def give_up(self) -> bool:
        """Things in rooms that it never saw whole, or never entered, come last."""
        self._is_searched, before = True, len(self._pending)
        self._survey(list(self._world.things.values()))
        return len(self._pending) > before

    def _catch_up(self) -> None:
        for event, thing, _ in self._world.history[self._read :]:
            if event is Event.PICKED_UP or (event is Event.REACHED and thing.target.kind is Kind.GOAL):
                self._done.add(thing)
        self._read = len(self._world.history)

    def _survey(self, things: list[Thing] | None = None) -> None:
        world, room = self._world, self._world.room()
        if known := self._places.keys() & room.floor:
            self._place = self._places[min(known)]
        else:
            doors = (
                each.thing for each in reversed(world.history) if each.event in (Event.CROSSED, Event.OPENED)
            )
            door = next(doors, None)
            self._place = self._places[world.floor_cell()] = (
                self._place[0] + 1,
                door.target.color if door else None,
            )
        things = [thing for thing in things or world.things_in(room) if thing.target.kind is not Kind.DOOR]
        if new := [thing for thing in things if thing not in self._found]:
            self._patterns = Patterns((*self._traces, self.trace(Ending.OUT_OF_STEPS)))
            self._endings = Endings(self._traces, self._patterns)
            self._found.update(dict.fromkeys(new, self._place))
            self._pending += [
                thing for thing in new if self._is_worth_trying(thing, [each.target for each in things])
            ]

    def _is_worth_trying(self, thing: Thing, neighbors: list[Target]) -> bool:
        deed = self._deed(thing)
        if self._endings.is_final(deed) or not self._abilities.allow(goal_for(deed).verb, thing.target.kind):
            return False
        alike = fitting(deed.target) if self._place[0] == 0 else {thing.target}
        tries = sum(
            target in alike and place == self._place
            for trace in self._traces
            if trace.ending is not Ending.PAID
            for target, place in trace.tried
        )
        return tries < 3 * sum(map(alike.__contains__, neighbors)) - 2

    def _deed(self, thing: Thing) -> Deed:
        return Deed(
            Event.REACHED if thing.target.kind is Kind.GOAL else Event.PICKED_UP,
            self._patterns.of(thing.target),
        )
