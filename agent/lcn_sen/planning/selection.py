"""Chooses the next subgoal from the goals and the map: act, clear the way, fetch a key, or search."""

from collections.abc import Iterable, Sequence, Set
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcn_sen.goals.goal import Goal, GoalSource, named_by
from lcn_sen.model.locks import Locks
from lcn_sen.observation.tiles import EMPTY
from lcn_sen.planning.approach import MAX_MOVES, Approach
from lcn_sen.planning.difficulty import Difficulty
from lcn_sen.planning.intents import LOOK, Intent, Option
from lcn_sen.planning.paths import FAILURE_COST, OBJECT_COST, SQUARE_COST, WARY_COST, Paths, is_in_reach
from lcn_sen.planning.searching import ways_to_look, ways_to_search
from lcn_sen.planning.touching import verb_to_try
from lcn_sen.skills import SKILLS, EventType
from lcn_sen.skills.table import sen_verb
from lcn_sen.vocabulary import NAMED_ACTIONS, AgentVerb, AnyVerb, Target, Verb
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import (
    BOXES,
    DOORS,
    FREE,
    LOCKED,
    OPEN,
    PORTABLE,
    SOLID,
    SQUARES,
    STEPS,
    WALLS,
    WARY,
    Pose,
)

OPEN_DOOR_COST = 4
"""Roughly the extra steps of closing a door in order to open it."""
STEP_OFF_COST = 4
"""Roughly the steps that it takes to step off a thing and on again."""
FIRST_THINGS_FIRST = 1000
"""It outweighs any distance: deliver what is in hand first, and fetch last what has nowhere to go."""
MAX_FAILURES = 4
"""After so many at one thing, a goal that is about that thing alone is given up."""

_DIRECT = (EventType.PICKED_UP, EventType.CROSSED, EventType.REACHED)


class Boxes(NamedTuple):
    """Opening a box destroys it, so that is done only for a key or a goal that is nowhere else."""

    named: Set[Target] = frozenset()
    """What a mission or a solution names. It is never opened."""
    seem_empty: bool = False
    """Whether the model has only ever found them empty. They are then the last resort."""


class Selector:
    """`avoided` marks, by its tile's number, what is not to be touched unless a goal names it."""

    def __init__(
        self,
        world: World,
        goals: GoalSource,
        locks: Locks,
        avoided: NDArray[np.bool_],
        boxes: Boxes,
        difficulty: Difficulty,
    ) -> None:
        self._world, self._goals, self._locks, self._avoided = world, goals, locks, avoided
        self._boxes, self._difficulty, self._verbs = boxes, difficulty, difficulty.abilities.verbs
        self.approach = Approach(world, difficulty)
        self._latest_goals: Sequence[Goal] = ()
        self.is_idle = False
        """Whether nothing was left to do, so that the latest intent only passes the time."""
        self.is_direct = False
        """Whether the latest intent was the only goal itself, which nothing seen on the way can change."""
        self.stuck_since: int | None = None
        """The step from which nothing has been left to search, and no likely key to try."""

    def choose(self) -> Intent:
        """The next intent. One that SEN does not know becomes a pickup for a blocker, and else a look."""
        if (world := self._world).doubts_hands:
            self.is_direct = False
            return Intent(Verb.DROP, cell=world.ahead, heading=world.heading)
        intent = (
            self.approach.from_doorway(self._best_intent())
            if self._world.is_in_doorway
            else self._best_intent()
        )
        self.approach.note(intent)
        thing = intent.thing if intent.verb is Verb.MOVE_ASIDE else None
        if thing and self.approach.moves[thing] >= MAX_MOVES and self._may_unpack(thing):
            return Intent(Verb.UNPACK, thing)
        if self._is_known(intent):
            return intent
        return intent._replace(verb=Verb.PICK_UP) if thing else LOOK

    def _is_known(self, intent: Intent) -> bool:
        """Whether SEN knows the intent's verb and the kind of its thing."""
        kinds = self._difficulty.abilities.kinds
        kind = intent.thing.target.kind if intent.thing else None
        is_shown = kind is None or kind.is_own or kind in kinds
        return intent.verb in NAMED_ACTIONS or (sen_verb(intent.verb) in self._verbs and is_shown)

    def _best_intent(self) -> Intent:
        """Pursue a goal, or else search. Failing both, try boxes, unlikely keys, other goals, and any key."""
        world, approach = self._world, self.approach
        approach.aim, self.is_idle = world.cell, False
        while True:
            goals = self._latest_goals = self._goals.next_goals()
            direct = self._direct(goals[0]) if len(goals) == 1 else None
            self.is_direct = direct is not None
            if direct:
                return direct
            if prerequisite := approach.resume(
                Paths(world, self._locks.openers(), self._avoided, self._needed(goals))
            ):
                return prerequisite
            options = [option for goal in goals for option in self._options(goal, goals)]
            if found := _cheapest([option for option in options if option[0] < WARY_COST // 2]):
                return found
            may_search = options or any(goal.things is None for goal in goals)
            searches = ways_to_search(world, approach, self._difficulty) if may_search else []
            if (
                any(goal.is_survey for goal in goals)
                and not _harmless(options + searches)
                and self._goals.give_up()
            ):
                continue
            is_locked_out = any(thing.code in LOCKED for thing in world.things.values())
            is_seeking = is_locked_out or any(
                goal.things is None
                and goal.target.targets
                and (world.beliefs.is_stock or not goal.target.only)
                for goal in goals
            )
            may_unpack = is_seeking and not self._boxes.seem_empty
            if found := _cheapest(
                _harmless(options + searches)
                or _harmless(self._unpackings() if may_unpack else [])
                or options
            ):
                return found
            if not self._loosen(is_locked_out):
                found = _cheapest((self._unpackings() if is_seeking else []) + searches)
                self.is_idle = not found
                return found or LOOK

    def _loosen(self, is_locked_out: bool) -> bool:
        """Admit less likely keys, or else other goals, or else any key. Return whether there were any."""
        since = self._world.step if self.stuck_since is None else self.stuck_since
        # The first widening admits the other keys, and the later ones what hardly ever opens a door.
        self.stuck_since = since if self._locks.is_widened else None
        if is_locked_out and self._locks.widen():
            return True
        has_others = self._goals.give_up()
        self.stuck_since = None if has_others else since
        return has_others or (is_locked_out and self._locks.widen(to_anything=True))

    def _needed(self, goals: Sequence[Goal]) -> list[int]:
        """The cells whose distance matters, however far they are."""
        world, cells = self._world, [prerequisite.cell for prerequisite in self.approach.prerequisites]
        for goal in goals:
            things = (*goal.candidates(world), *goal.anchor.matches(world), goal.holding)
            cells += [
                cell for cell in (goal.place, *(thing.cell for thing in things if thing)) if cell is not None
            ]
        return cells

    def _may_unpack(self, thing: Thing) -> bool:
        return (
            thing.code in BOXES
            and Verb.UNPACK in self._verbs
            and not self._avoided[thing.tile]
            and not thing.is_among(self._boxes.named)
            and not thing.is_among(named_by(self._latest_goals))
            and self._difficulty.failures_at(thing) < MAX_FAILURES
        )

    def _unpackings(self) -> list[Option]:
        world = self._world
        boxes = [
            thing for thing in (*world.things.values(), world.carried) if thing and self._may_unpack(thing)
        ]
        options = [
            option
            for box in boxes
            if (option := self._act(Intent(Verb.UNPACK, box, boxes), EventType.UNPACKED))
        ]
        if world.carried in boxes:
            options.append((OBJECT_COST, lambda: Intent(Verb.PUT_DOWN, world.carried)))
        return options

    def _direct(self, goal: Goal) -> Intent | None:
        """The goal as an intent, if it is about one thing with nothing in the way. That saves a search."""
        world = self._world
        if (
            goal.things is None
            or len(goal.things) != 1
            or self.approach.prerequisites
            or self._difficulty.failures
            or self._difficulty.is_burdened
            or world.is_in_doorway
            or not world.beliefs.is_stock
            or world.beliefs.has_motions
        ):
            return None
        (thing,) = goal.things
        if goal.holding not in (None, world.carried):
            return None
        if goal.event not in _DIRECT or thing.cell is None or not is_in_reach(world, thing.cell):
            return None
        if goal.event is EventType.CROSSED and any(
            world.code_at(thing.cell + step) in SQUARES for step in STEPS
        ):
            return None
        if thing.code in LOCKED and not (
            world.carried and self._locks.is_expected(thing.target.color, world.carried.target)
        ):
            return None
        self.approach.aim = thing.cell
        return Intent(goal.verb, thing, is_last=goal.is_last)

    def _options(self, goal: Goal, goals: Sequence[Goal]) -> list[Option]:
        world, verb = self._world, goal.verb
        if verb is Verb.LOOK_AROUND:
            return ways_to_look(world, self.approach, self._difficulty, goal.place)
        if goal.pose and verb in NAMED_ACTIONS and goal.place == world.cell:
            return [(0, lambda: Intent(verb))]
        if goal.event is EventType.ENTERED:
            return self._entering(goal)
        if goal.pose and (verb is not Verb.DROP or goal.wants(world.carried, world)):
            return self._moves(goal.pose, verb)
        if goal.wants(world.carried, world):
            if verb is Verb.PUT_NEXT_TO:
                return self._placements(goal)
            if verb is Verb.DROP and (place := goal.place) is not None:
                cost = self.approach.paths.cost(place)
                return (
                    []
                    if cost is None
                    else [(cost, lambda: self.approach.to(place, Intent(verb, cell=place)))]
                )
            if verb is AgentVerb.PUT_ON:
                return self._contacts(goal, verb, goal.anchor.matches(world))
            # To be picked up or gone to, it has to lie on the floor.
            is_means = verb is Verb.GO_TO or isinstance(verb, AgentVerb)
            return [(OBJECT_COST * is_means, lambda: Intent(Verb.PUT_DOWN, world.carried))]
        # What has nowhere to go yet is fetched last, or it would take turns in the hands with the rest.
        is_early = verb is Verb.PUT_NEXT_TO and len(goals) > 1 and not self._placements(goal)
        if is_early and self._is_delivering(goals):
            return []
        wanted = goal.candidates(world)
        if goal.things:
            wanted = [thing for thing in wanted if self._difficulty.failures_at(thing) < MAX_FAILURES]
        verb = Verb.PICK_UP if SKILLS[verb].holds_target else verb
        if goal.holding and self._is_time_to_fetch(goal.holding, [thing.cell for thing in wanted]):
            verb, wanted = Verb.PICK_UP, [goal.holding]
        return [
            (cost + FIRST_THINGS_FIRST * is_early, choice)
            for cost, choice in self._contacts(goal, verb, wanted)
        ]

    def _contacts(self, goal: Goal, verb: AnyVerb, wanted: list[Thing]) -> list[Option]:
        """The options for doing the verb, which is the goal's or leads up to it, to one of the things."""
        is_own, options = verb is goal.verb, []
        for thing in wanted:
            if tried := verb_to_try(verb, thing, self._world, may_collect=is_own):
                facing = goal.heading if is_own else None
                intent = Intent(tried, thing, wanted, is_last=goal.is_last and is_own, facing=facing)
                options.append(self._act(intent, goal.event))
        return list(filter(None, options))

    def _entering(self, goal: Goal) -> list[Option]:
        place, thing = goal.place, goal.holding
        if thing and self._is_time_to_fetch(thing, [place]):
            return self._contacts(goal, Verb.PICK_UP, [thing])
        if place is None or (cost := self.approach.paths.cost(place)) is None:
            return []
        is_there = self._world.room_of(place).holds(self._world.cell) and not self._world.is_in_doorway
        if thing and is_there and thing is not self._world.carried:
            return self._contacts(goal, Verb.PICK_UP, [thing])
        if (
            self._world.code_at(place) in (*PORTABLE, *WARY)
            and self._world.is_in_doorway
            and place == self._world.ahead
        ):
            return [(cost, lambda: self.approach.past(place))]
        return [(cost, lambda: self.approach.to(place, Intent(Verb.WALK, cell=place)))]

    def _is_time_to_fetch(self, thing: Thing, ends: Sequence[int | None]) -> bool:
        """Whether to take the thing up again: the way to one of the `ends` needs no free hands."""
        if max(self.approach.moves.values(), default=0) >= MAX_MOVES:
            return False
        paths = self.approach.paths
        ways = (paths.path(end) for end in ends if end is not None and paths.cost(end) is not None)
        is_clear = any(
            all(
                gate.code in WARY or (gate.code in DOORS and gate.code not in LOCKED)
                for _, gate in paths.gates(way)
            )
            for way in ways
        )
        return (
            is_clear
            and paths.cost(thing.cell) is not None
            and self._difficulty.failures_at(thing) < MAX_FAILURES
        )

    def _moves(self, pose: Pose, verb: AnyVerb) -> list[Option]:
        """The options for getting into the pose, and perhaps for dropping something there."""
        ahead, cost = pose.cell + STEPS[pose.heading], self.approach.paths.cost(pose.cell)
        if cost is not None and self._world.code_at(pose.cell) in PORTABLE:
            return [(cost, lambda: self.approach.take_on(self._world.things[pose.cell], pose.cell))]
        if cost is not None and not self._world.code_at(pose.cell):
            # A walk never leads into what is unseen, so it first has to face that cell.
            return [(cost, lambda: self.approach.to(pose.cell, Intent(Verb.WALK, cell=pose.cell)))]
        is_drop = verb is Verb.DROP and self._world.code_at(ahead) == EMPTY
        intent = Intent(Verb.DROP if is_drop else Verb.WALK, cell=ahead, heading=pose.heading)
        return [] if cost is None else [(cost, lambda: self.approach.to(pose.cell, intent))]

    def _act(self, intent: Intent, event: EventType) -> Option | None:
        """The option for bringing about the event on the intent's thing. None if there is no way."""
        verb, thing, wanted = intent.verb, intent.thing, intent.also_fine
        if thing is None or (cost := self.approach.paths.cost(cell := thing.cell)) is None or cell is None:
            return None
        cost += FAILURE_COST * self._difficulty.failures_at(thing)
        is_unchecked = event is EventType.PICKED_UP and thing in self._world.contacts.trodden
        if isinstance(verb, AgentVerb) and (cell == self._world.cell or is_unchecked):
            # It has to step off, and to face the thing again.
            return cost + STEP_OFF_COST * (not is_unchecked), lambda: self.approach.to(
                cell, Intent(Verb.WALK, cell=cell)
            )
        if intent.facing is not None:
            return self._from_side(intent, cell - STEPS[intent.facing])
        if event is EventType.DID_NOT_OPEN:
            return cost, lambda: self.approach.to(cell, intent._replace(until=event))
        if verb in (Verb.OPEN, AgentVerb.TOGGLE) and thing.code in LOCKED:
            if not (key := self.approach.paths.key_for(thing)):
                return None
            if key.cell is None and event is EventType.CROSSED:
                return cost, lambda: self.approach.to(cell, Intent(verb, thing))
            return cost + 2 * (self.approach.paths.cost(key.cell) or 0), lambda: self.approach.take_on(
                thing, cell
            )
        if event is EventType.OPENED and thing.code in OPEN:
            # Opening takes a toggle, so an open door has to be closed first.
            return cost + OPEN_DOOR_COST, lambda: self.approach.to(cell, Intent(Verb.CLOSE, thing, wanted))
        if verb is Verb.CLOSE and thing.code not in OPEN:
            return None
        if event is EventType.CROSSED and thing.code in OPEN:
            return self._crossing(intent, cell, cost)
        until = event if event is EventType.OPENED else None
        return cost, lambda: self.approach.to(cell, intent._replace(until=until))

    def _from_side(self, intent: Intent, stand: int) -> Option | None:
        world, approach = self._world, self.approach
        cost, code = approach.paths.cost(stand), world.code_at(stand)
        if cost is None or (
            stand != world.cell and (code in SOLID or code in SQUARES or self._is_avoided(stand))
        ):
            return None
        if not code:
            return cost, lambda: approach.to(stand, LOOK)
        if stand == world.cell or code in FREE:
            return cost, lambda: approach.to(stand, intent)
        return cost + OBJECT_COST, lambda: approach.past(stand)

    def _is_avoided(self, cell: int) -> bool:
        return (thing := self._world.things.get(cell)) is not None and bool(self._avoided[thing.tile])

    def _crossing(self, intent: Intent, door: int, cost: int) -> Option | None:
        """The option for going through an open door, after dealing with what lies just behind it."""
        world, approach = self._world, self.approach
        before = (
            [world.cell, *approach.paths.path(door)][-2] if door != world.cell else 2 * door - world.ahead
        )
        beside = (2 * door - before, *(door + step for step in STEPS))
        far = next(
            (cell for cell in beside if cell != before and world.code_at(cell) not in (*WALLS, *SOLID)), None
        )
        if far is None:
            return None
        if not (blocker := world.things.get(far)) or blocker.code in FREE:
            is_plain = far == beside[0] and not (blocker and blocker.code in OPEN)
            return cost, lambda: approach.to(door, intent if is_plain else Intent(Verb.WALK, cell=far))
        if blocker.code in WARY:
            return cost + WARY_COST, lambda: approach.past(far)
        if self._avoided[blocker.tile] and blocker.code not in SQUARES:
            return None
        if blocker.code in SQUARES:
            return cost + SQUARE_COST, lambda: approach.to(far, Intent(Verb.GO_TO, blocker))
        if blocker.code in PORTABLE:
            return cost, lambda: approach.take_on(blocker, far)
        return self._act(Intent(Verb.OPEN, blocker), EventType.OPENED)

    def _placements(self, goal: Goal) -> list[Option]:
        """The options for putting what is in hand next to one of the goal's anchors."""

        def option(anchor: Thing, place: int, cost: int) -> Option:
            cost += FAILURE_COST * self._difficulty.failures_at(anchor) - FIRST_THINGS_FIRST
            if world.code_at(place) in PORTABLE:
                return cost + 2 * OBJECT_COST, lambda: self.approach.take_on(world.things[place], place)
            if goal.heading is None and world.beliefs.is_stock and anchor.code not in SQUARES:
                return cost, lambda: self.approach.to(
                    place, Intent(Verb.PUT_NEXT_TO, anchor, anchors, cell=place)
                )
            return cost, lambda: self.approach.to(place, Intent(Verb.DROP, cell=place))

        world = self._world
        anchors = goal.anchor.matches(world)
        places = [
            (anchor, anchor.cell + step)
            for anchor in anchors
            if anchor.cell is not None
            for step in (STEPS if goal.heading is None else [-STEPS[goal.heading]])
        ]
        options = [
            option(anchor, place, cost)
            for anchor, place in places
            if (cost := self.approach.paths.cost(place)) is not None and self._is_floor(place)
        ]
        if options or goal.heading is not None or not all(world.code_at(place) for _, place in places):
            return options
        # No anchor has a free side, so one has to be moved.
        return [
            (cost, partial(self.approach.take_on, anchor, anchor.cell))
            for anchor in anchors
            if anchor.cell is not None
            and anchor.code in PORTABLE
            and (cost := self.approach.paths.cost(anchor.cell))
        ]

    def _is_delivering(self, goals: Iterable[Goal]) -> bool:
        world = self._world
        return any(goal.verb is Verb.PUT_NEXT_TO and goal.wants(world.carried, world) for goal in goals)

    def _is_floor(self, cell: int) -> bool:
        code = self._world.code_at(cell)
        return (code == EMPTY or code in PORTABLE) and not self._is_avoided(cell)


def _harmless(options: list[Option]) -> list[Option]:
    """The options that lead over no goal square."""
    return [option for option in options if option[0] < SQUARE_COST // 2]


def _cheapest(options: list[Option]) -> Intent | None:
    return min(options, key=lambda option: option[0])[1]() if options else None
