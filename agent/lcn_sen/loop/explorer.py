"""Chooses what to try next: of all that is untried, what promises most per subgoal spent."""

from collections.abc import Iterator
from random import Random

from lcn_sen.loop.chart import START, Chart, Place
from lcn_sen.loop.journey import Journey
from lcn_sen.loop.knowledge import Knowledge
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


class Explorer:
    """Explores one episode. It keeps to a plan for as long as each subgoal of it succeeds."""

    def __init__(self, journey: Journey, knowledge: Knowledge, random: Random) -> None:
        self._journey, self._knowledge, self._random = journey, knowledge, random
        self._plan: list[Move] = []
        self._expected = Chart()

    def next_subgoal(self) -> Subgoal | None:
        """None if there is nothing at all to try."""
        journey = self._journey
        if not self._is_on_course():
            self._expected = chart = self._knowledge.recall(journey.chart)
            now = Situation(
                journey.place, journey.carried, frozenset(journey.opened), chart.rooms | journey.lying
            )
            self._plan = list(Router(chart).to_goal(now) or _Survey(chart, journey).best(now, self._random))
        return self._plan.pop(0)[1] if self._plan else None

    def _is_on_course(self) -> bool:
        journey = self._journey
        return (
            bool(self._plan)
            and journey.attempts[-1].outcome is Outcome.DONE
            and self._plan[0][0] == journey.place
            and self._plan[0][1].target in journey.room
            and self._expected.rooms.get(journey.place) == journey.chart.rooms[journey.place]
        )


def shortest_solution(chart: Chart) -> tuple[Move, ...] | None:
    """The fewest subgoals from a fresh start to the goal, using only doors and keys seen to work."""
    return Router(chart).to_goal(Situation(START, None, frozenset(), chart.rooms))


class _Survey:
    """What a chart leaves untried: objects to pick up, and doors to try with something in hand."""

    def __init__(self, chart: Chart, journey: Journey) -> None:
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
        for situation in self._router.situations(now):
            if best_rate * (len(situation.moves) + 1) > 1 + DEAD_END_OBJECT_WORTH:
                break
            for worth, moves in self._experiments(situation):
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
        if thing not in room:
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
        worth = 1.0 if leads_somewhere_new else SHORTCUT_WORTH
        return {thing: worth * (1 - locked + locked * chance) for thing, chance in chances.items()}
