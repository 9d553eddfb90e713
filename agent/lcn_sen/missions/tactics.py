"""Chooses the next subgoal from the agenda and the map: act, clear the way, fetch a key, or search."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from lcn_sen.missions.agendas import Agenda, Clause
from lcn_sen.missions.sketch import (
    BARRIERS,
    DOORS,
    LOCKED,
    OPEN,
    PORTABLE,
    STEPS,
    Sketch,
    Thing,
    distance,
    is_within_sight,
)
from lcn_sen.missions.ways import OBJECT_COST, Ways
from lcn_sen.vocabulary import PORTABLE_KINDS, Kind, Verb

# In steps, roughly.
FAILURE_COST, OPEN_DOOR_COST, FIRST_THINGS_FIRST = 15, 4, 1000
CLOSET_CELLS = 4
"""A room with no more floor than this has no place to put anything down."""


class Intent(NamedTuple):
    """A subgoal, about a particular thing in this room. To put, that is the anchor."""

    verb: Verb
    thing: Thing | None = None
    also_fine: frozenset[Thing] = frozenset()
    is_final: bool = False
    """Whether opening the door is enough, without going through."""


class _Chore(NamedTuple):
    """An object to move or a door to unlock. Without it, the agent would take up again what it put down."""

    thing: Thing
    cell: int


_Option: TypeAlias = tuple[int, Callable[[], Intent]]
_LOOK = Intent(Verb.LOOK_AROUND)
_NEED_FREE_HANDS = (Verb.PICK_UP, Verb.MOVE_ASIDE, Verb.PUT_DOWN)


class Tactics:
    def __init__(self, sketch: Sketch, agenda: Agenda) -> None:
        self._sketch, self._agenda = sketch, agenda
        self._chores: list[_Chore] = []
        self._failures: Counter[int | None] = Counter()
        """By the cell of a thing, or by that of the floor where looking around failed."""
        self._burden: Thing | None = None
        """What SEN found no place for."""
        self._aim = sketch.cell
        """Where the latest wish leads."""

    def failures_at(self, thing: Thing) -> int:
        return self._failures[thing.cell]

    def note_failure(self, intent: Intent) -> None:
        self._failures.update([intent.thing.cell] if intent.thing else self._sketch.room().floor)
        self._chores.clear()
        if intent.verb in _NEED_FREE_HANDS:
            self._burden = self._sketch.carried

    def choose(self) -> Intent:
        intent, sketch = self._wish(), self._sketch
        is_burdened = sketch.carried is not None and sketch.carried is self._burden
        if is_burdened and intent.verb in _NEED_FREE_HANDS and not sketch.is_in_doorway:
            return self._unloading() or intent
        blocker = sketch.things.get(sketch.ahead) if sketch.is_in_doorway else None
        if blocker is None or blocker.target.kind not in PORTABLE_KINDS:
            return intent
        # The way in is blocked, and the only free floor is behind the agent.
        if intent.thing is blocker and intent.verb in (Verb.GO_TO, Verb.PUT_NEXT_TO):
            return intent
        if sketch.carried:
            self._chores.append(_Chore(blocker, sketch.ahead))
            return Intent(Verb.PUT_DOWN, sketch.carried)
        return intent if intent.thing is blocker else Intent(Verb.MOVE_ASIDE, blocker)

    def _unloading(self) -> Intent | None:
        """Left to itself, SEN drops nothing where that blocks a door. So say what to put it next to."""
        sketch, room = self._sketch, self._sketch.room()
        way_out = next((cell for cell in self._ways.path(self._aim) if cell in room.doors), self._aim)
        clearances = {}
        for cell, anchor in sketch.things.items():
            places = [cell + step for step in STEPS if cell + step in self._ways.open_floor]
            clearance = min((distance(place, way_out) for place in places), default=0)
            if room.holds(cell) and clearance > 1:
                clearances[anchor] = clearance - FAILURE_COST * self._failures[cell]
        return Intent(Verb.PUT_NEXT_TO, max(clearances, key=clearances.__getitem__)) if clearances else None

    def _wish(self) -> Intent:
        self._ways, self._aim = Ways(self._sketch), self._sketch.cell
        self._chores = [chore for chore in self._chores if self._is_pending(chore)]
        if self._chores:
            return self._do(self._chores[-1])
        while True:
            options = [option for clause in self._agenda.clauses() for option in self._options(clause)]
            if options := options or self._searches():
                return min(options, key=lambda option: option[0])[1]()
            if not self._agenda.widen():
                return _LOOK

    def _options(self, clause: Clause) -> list[_Option]:
        sketch, verb = self._sketch, clause.verb
        if verb is Verb.LOOK_AROUND:
            return [(0, lambda: _LOOK)]
        if clause.wants(sketch.carried, sketch):
            if verb is Verb.PUT_NEXT_TO:
                return self._placements(clause)
            # To be picked up or gone to, it has to lie on the floor.
            return [(OBJECT_COST if verb is Verb.GO_TO else 0, lambda: Intent(Verb.PUT_DOWN, sketch.carried))]
        if verb is Verb.PUT_NEXT_TO and self._is_delivering() and not self._placements(clause):
            return []
        wanted = frozenset(thing for thing in sketch.things.values() if clause.wants(thing, sketch))
        verb = Verb.PICK_UP if verb in (Verb.PUT_NEXT_TO, Verb.PUT_DOWN) else verb
        return [
            option
            for thing in sketch.things.values()
            if thing in wanted
            for option in self._acts(verb, thing, wanted, clause.crosses)
        ]

    def _acts(self, verb: Verb, thing: Thing, wanted: frozenset[Thing], crosses: bool) -> Iterable[_Option]:
        if (cell := thing.cell) not in self._ways.costs or cell is None:
            return
        cost, code = self._ways.costs[cell] + FAILURE_COST * self._failures[cell], self._sketch.codes[cell]
        if verb is Verb.OPEN and code in LOCKED:
            if key := self._ways.keys.get(thing.target.color):
                fetching = 0 if key.cell is None else 2 * self._ways.costs[key.cell]
                yield cost + fetching, lambda: self._take_on(thing, cell)
        elif crosses:
            yield cost, lambda: self._approach(cell, Intent(verb, thing, wanted))
        elif verb is Verb.OPEN and code in OPEN:
            # Opening takes a toggle, so an open door has to be closed first.
            yield cost + OPEN_DOOR_COST, lambda: self._approach(cell, Intent(Verb.CLOSE, thing, wanted))
        elif verb is not Verb.CLOSE or code in OPEN:
            yield cost, lambda: self._approach(cell, Intent(verb, thing, wanted, is_final=True))

    def _placements(self, clause: Clause) -> list[_Option]:
        def option(anchor: Thing, place: int) -> _Option:
            cost = self._ways.costs[place] + FAILURE_COST * self.failures_at(anchor) - FIRST_THINGS_FIRST
            if sketch.codes[place] in PORTABLE:
                return cost + 2 * OBJECT_COST, lambda: self._take_on(sketch.things[place], place)
            return cost, lambda: self._approach(place, Intent(Verb.PUT_NEXT_TO, anchor, anchors))

        sketch = self._sketch
        anchors = frozenset(thing for thing in sketch.things.values() if clause.is_anchor(thing, sketch))
        return [
            option(anchor, cell + step)
            for cell, anchor in sketch.things.items()
            for step in STEPS
            if anchor in anchors and cell + step in self._ways.costs and self._is_floor(cell + step)
        ]

    def _searches(self) -> list[_Option]:
        """The rest of this room comes first, since coming back costs more."""

        def option(cell: int) -> _Option:
            *_, edge = self._sketch.cell, *self._ways.path(cell)[:-1]
            failures = self._failures[edge]
            if edge not in floor:
                return self._ways.costs[cell] + FAILURE_COST * failures, lambda: self._approach(cell, _LOOK)
            if failures:
                return 4 * FAILURE_COST * (failures - 1), lambda: self._approach(cell, _LOOK)
            # Objects hide nothing, so they are in the way only if they keep the agent too far off to see.
            if any(is_within_sight(start, cell) for start in self._ways.open_floor):
                return 0, lambda: _LOOK
            return 1, lambda: self._approach(cell, _LOOK)

        floor = self._sketch.room().floor
        return list(map(option, self._ways.unseen))

    def _approach(self, cell: int, on_arrival: Intent) -> Intent:
        sketch, gates, path = self._sketch, self._ways.gates(cell), self._ways.path(cell)
        self._aim = cell
        if sketch.is_in_doorway and path[:1] != [sketch.ahead]:
            # SEN cannot see the door underfoot, so it has to step in before it can turn back.
            return _LOOK
        if not gates:
            return on_arrival
        first, place = gates[0], _cell_of(gates[0])
        if first.target.kind is not Kind.DOOR:
            return self._take_on(first, place) if sketch.carried else Intent(Verb.MOVE_ASIDE, first)
        locked = next((gate for gate in gates if sketch.codes[_cell_of(gate)] in LOCKED), None)
        if locked and self._ways.keys[locked.target.color] is not sketch.carried:
            return self._take_on(locked, _cell_of(locked))
        beyond = path[path.index(place) + 1]
        if sketch.carried and not locked and beyond in sketch.codes:
            if beyond != cell and sketch.codes[beyond] in PORTABLE:
                return self._take_on(sketch.things[beyond], beyond)
            room = sketch.room_of(beyond)
            is_cramped = beyond == cell or (
                room.is_whole and len(room.floor) <= CLOSET_CELLS and cell in room.floor
            )
            if is_cramped and on_arrival.verb in (Verb.PICK_UP, Verb.MOVE_ASIDE):
                return Intent(Verb.PUT_DOWN, sketch.carried)
        return Intent(Verb.OPEN, first)

    def _take_on(self, thing: Thing, cell: int) -> Intent:
        chore = _Chore(thing, cell)
        if chore not in self._chores:
            self._chores.append(chore)
            return self._do(chore)
        # It is needed for its own sake, as when a key lies in the way to itself.
        self._chores.clear()
        return (
            Intent(Verb.MOVE_ASIDE, thing)
            if thing.target.kind is not Kind.DOOR and self._sketch.room().holds(cell)
            else _LOOK
        )

    def _do(self, chore: _Chore) -> Intent:
        thing, cell = chore
        if thing.target.kind is not Kind.DOOR:
            return self._approach(cell, Intent(Verb.MOVE_ASIDE, thing))
        key = self._ways.keys[thing.target.color]
        if key.cell is None:
            return self._approach(cell, Intent(Verb.OPEN, thing, is_final=True))
        twins = frozenset(each for each in self._sketch.things.values() if each.target == key.target)
        return self._approach(key.cell, Intent(Verb.PICK_UP, key, twins))

    def _is_pending(self, chore: _Chore) -> bool:
        thing, cell = chore
        if cell not in self._ways.costs or self._sketch.things.get(cell) is not thing:
            return False
        is_door = thing.target.kind is Kind.DOOR
        return not is_door or (self._sketch.codes[cell] in LOCKED and thing.target.color in self._ways.keys)

    def _is_delivering(self) -> bool:
        clauses, sketch = self._agenda.clauses(), self._sketch
        return any(each.verb is Verb.PUT_NEXT_TO and each.wants(sketch.carried, sketch) for each in clauses)

    def _is_floor(self, cell: int) -> bool:
        code = self._sketch.codes.get(cell)
        return code is not None and code not in BARRIERS and code not in DOORS


def _cell_of(thing: Thing) -> int:
    assert thing.cell is not None
    return thing.cell
