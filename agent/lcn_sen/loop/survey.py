"""Weighs all that a chart leaves untried, and picks what promises most per subgoal spent."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from lcn_sen.loop.chart import START, Chart, Place
from lcn_sen.loop.journey import Journey
from lcn_sen.loop.locks import Locks
from lcn_sen.loop.routes import Move, Router, Situation
from lcn_sen.records import Outcome
from lcn_sen.vocabulary import Kind, Subgoal, Target

# What a discovery is worth, with a new room as the unit.
OBJECT_WORTH = 0.15
DEAD_END_OBJECT_WORTH = 0.6
"""Nothing else will bring the agent back to a dead end, so its objects are tried before leaving."""
SHORTCUT_WORTH = 0.02
RETRY_WORTH = 0.01
"""The factor for each earlier pick of an object. Not 0: memory may have been lined up wrongly."""
TIMEOUT_FACTOR = 0.5
"""The factor for each time that a subgoal of the plan has timed out in this episode."""
LONG_SHOT = 0.15
"""When only a shorter way is sought, a door is not tried at a lower chance than this."""


class Survey:
    """The experiments are objects to pick up, and doors to try with something in hand."""

    def __init__(self, chart: Chart, journey: Journey, *, doors_only: bool = False) -> None:
        self._doors_only = doors_only
        self._chart, self._journey, self._router = chart, journey, Router(chart)
        self._locks = Locks(chart.doors.values(), (thing for room in chart.rooms.values() for thing in room))
        self._doors = {
            (place, thing): worths
            for place, room in chart.rooms.items()
            for thing in room
            if thing.kind is Kind.DOOR and (worths := self._door_worths(place, thing))
        }

    def best(self, now: Situation, random: Random) -> tuple[Move, ...]:
        best: tuple[Move, ...] = ()
        best_rate = 0.0
        timeouts = Counter(
            each.subgoal for each in self._journey.attempts if each.outcome is Outcome.TIMED_OUT
        )
        for situation in self._router.situations(now):
            if best_rate * (len(situation.moves) + 1) > 1 + DEAD_END_OBJECT_WORTH:
                break
            for worth, moves in self._experiments(situation):
                if self._doors_only and worth < LONG_SHOT:
                    continue
                if timeouts:
                    worth *= TIMEOUT_FACTOR ** sum(timeouts[subgoal] for _, subgoal in moves)
                # The jitter breaks ties, which would otherwise favor the first color and kind.
                if (rate := worth / len(moves) * (1 + 0.01 * random.random())) > best_rate:
                    best, best_rate = moves, rate
        return best

    def _experiments(self, now: Situation) -> Iterator[tuple[float, tuple[Move, ...]]]:
        reach = self._router.walks(now.place, now.opened)
        doors = [(spot, worths) for spot, worths in self._doors.items() if spot[0] in reach]
        for (place, door), worths in doors:
            yield worths[now.carried], (*now.moves, *reach[place], (place, Subgoal.on(door)))
        for source, walk in reach.items():
            onward = self._router.walks(source, now.opened)
            for thing in now.lying[source]:
                if thing.kind is Kind.DOOR:
                    continue
                fetch = (*now.moves, *walk, (source, Subgoal.on(thing)))
                yield (picking := self._object_worth(source, thing)), fetch
                for (place, door), worths in doors:
                    if worths[thing] > worths[now.carried]:
                        yield picking + worths[thing], (*fetch, *onward[place], (place, Subgoal.on(door)))

    def _object_worth(self, place: Place, thing: Target) -> float:
        room = self._chart.rooms[place]
        if self._doors_only or thing not in room:
            return 0.0
        is_dead_end = place != START and sum(other.kind is Kind.DOOR for other in room) == 1
        worth = DEAD_END_OBJECT_WORTH if is_dead_end else OBJECT_WORTH
        return float(worth * RETRY_WORTH ** self._chart.picks.get((place, thing), 0))

    def _door_worths(self, place: Place, seen_as: Target) -> dict[Target | None, float]:
        """What trying a door is worth with each thing in hand. Empty if there is nothing to learn."""
        door = self._chart.door(place, seen_as.color)
        leads_somewhere_new = door is None or door.beyond(place) not in self._chart.rooms
        if door and not leads_somewhere_new and (door.key or not door.locked):
            return {}
        chances: dict[Target | None, float] = {None: 0.0}
        chances.update(self._locks.chances(seen_as.color, door.refused if door else ()).items())
        locked = self._locks.locked_share
        if door:
            locked = door.locked and door.wall not in self._journey.opened
            if door.key:
                chances[door.key] = 1.0
            if tried_now := self._journey.chart.doors.get(door.wall):
                chances.update(dict.fromkeys(tried_now.refused, 0.0))
        worth = 1.0 if leads_somewhere_new or self._doors_only else SHORTCUT_WORTH
        return {thing: worth * (1 - locked + locked * chance) for thing, chance in chances.items()}
