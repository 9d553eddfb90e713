"""What there is to try in an episode, as things stand."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from functools import cached_property, reduce
from operator import and_
from random import Random
from typing import NamedTuple

from lcn_sen.goals.goal import Goal
from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.knowledge.palettes import ANY, SENDING, matching
from lcn_sen.knowledge.regression import Regression
from lcn_sen.model.firings import sort_of, toggling
from lcn_sen.model.model import Model
from lcn_sen.model.observer import Observer
from lcn_sen.model.situation import FEW_TWINS
from lcn_sen.model.terms import (
    END,
    LAVA,
    PENALTY,
    PLACING,
    TOGGLING,
    Fact,
    Facts,
    Happens,
    Sort,
    Task,
    Test,
    Trigger,
)
from lcn_sen.vocabulary import (
    COLORS,
    TILE,
    Action,
    AgentVerb,
    AnyVerb,
    Color,
    Kind,
    Target,
    Verb,
    contents_of,
)
from lcn_sen.world import Thing
from lcn_sen.world.beliefs import STOCK_TRIES
from lcn_sen.world.cells import PORTABLE

TRIES_PER_TWIN = 3
"""Which of a room's twins an episode tried is unknown, so each twin allows so many more tries."""
WARY_SHARE = 0.15
"""Of episodes. Where colors change, these count only certain tries, since a guess may hide the way."""
DARING_SHARE = 0.1
"""The share of episodes in which it also tries what is penalized, or has led nowhere."""
INQUISITIVE_SHARE = 0.3
"""Of episodes. Those of one batch would otherwise all make the same detour."""
PATIENT_EPISODES = 8
"""It turns to long shots only after so many episodes."""

_ACTIONS: dict[AnyVerb, Action] = {
    Verb.PICK_UP: Action.PICKUP,
    **dict.fromkeys((*PLACING, Verb.PUT_DOWN), Action.DROP),
    **dict.fromkeys(TOGGLING, Action.TOGGLE),
}

Offer = tuple[Trigger, Thing]


class Idea(NamedTuple):
    """Tasks to do in order, or offers of which the nearest is taken, or else a search."""

    tasks: Sequence[Task] = ()
    offers: Sequence[Offer] = ()
    search: Goal | None = None
    key: object = None
    """If given, an episode takes up only one idea with this key."""
    is_committed: bool = False
    """Whether the tasks go before things that are found on the way."""
    awaits_success: bool = False
    is_experiment: bool = False
    """Whether it is taken up to see what comes of it."""


class Prospects:
    def __init__(self, observer: Observer, knowledge: Knowledge, seed: int) -> None:
        self.observer, self.world, self.situation = observer, observer.world, observer.situation
        self.knowledge, self._seed = knowledge, seed
        self.forbidden: Container[int] = ()
        """The tiles that a mission says to leave alone."""
        self.used: Counter[object] = Counter()
        """How often each idea's key has come up."""
        self.blocked: set[Offer] = set()
        """What there has been no way to, since anything last came within reach."""
        self.was_blocked = self.has_failed = False
        """Whether anything has been out of reach, and whether a plan that used to work has failed."""
        self._places: dict[Thing, Fact] = {}

    @property
    def model(self) -> Model:
        return self.observer.model

    @cached_property
    def rng(self) -> Random:
        return Random(self._seed)

    @cached_property
    def luck(self) -> float:
        """One draw from 0 to 1 for the whole episode."""
        return self.rng.random()

    @property
    def is_inquisitive(self) -> bool:
        """Whether to lift a ball or a box on the way, as it never has, in case that is rewarded."""
        kinds = {target.kind for target in self.world.alike}.intersection((Kind.BALL, Kind.BOX))
        is_untried = any(not self.model.trials(Trigger(Verb.PICK_UP, Sort(kind))) for kind in kinds)
        return (
            is_untried
            and not self.world.moving
            and self.knowledge.episodes > 2
            and self.luck < INQUISITIVE_SHARE
        )

    def sorts(self) -> dict[Sort, list[Thing]]:
        """The things that may be touched."""
        by_tile: dict[int, list[Thing]] = {}
        for thing in filter(None, (*self.world.things.values(), self.world.carried)):
            if thing.tile not in self.forbidden and thing not in self.world.moving:
                by_tile.setdefault(thing.tile, []).append(thing)
        return {sort_of(tile, self.world): things for tile, things in by_tile.items()}

    def usual(self) -> Iterator[tuple[Trigger, list[Thing]]]:
        """What each sort seems made for, as far as it is known whether it can be lifted or walked on."""
        allows = self.world.beliefs.allows
        for sort, things in self.sorts().items():
            stepping, tile = Trigger(AgentVerb.STEP_ON, sort), things[0].tile
            if sort.kind is Kind.DOOR or sort == LAVA:
                # Doors are just ways, until one has ended an episode.
                if sort.state == 1 and self.model.rule(toggling(sort.in_any_color), END):
                    yield toggling(sort), things
            elif sort.kind in (TILE, Kind.GOAL) or allows(tile, Action.FORWARD):
                yield stepping, things
                if sort.kind.is_own and sort.kind is not TILE and allows(tile, Action.PICKUP) is None:
                    yield Trigger(Verb.PICK_UP, sort), things
            elif tile in self.world.beliefs.pushable:
                # A push cannot be undone, so it is kept for taking the thing somewhere.
                yield toggling(sort), things
            elif allows(tile, Action.PICKUP) is False:
                yield from ((stepping, things), (toggling(sort), things))
            else:
                yield Trigger(Verb.PICK_UP, sort), things

    def holding_each(self) -> list[Fact]:
        portable = (sort for sort, things in self.sorts().items() if things[0].code in PORTABLE)
        return [Fact(Test.HOLDING, sort=sort) for sort in portable]

    def unlocking(self) -> list[Fact]:
        """What it has done that changed a thing or was rewarded, or may have been a switch."""

        def may_unlock(trigger: Trigger) -> bool:
            effects = {rule.effect.happens for rule in self.model.rules(trigger)}
            acts = not effects.isdisjoint((Happens.BECOMES, Happens.REWARD))
            return trigger.target.kind is not Kind.DOOR and (
                acts or trigger.verb in (AgentVerb.TOGGLE, AgentVerb.STEP_ON)
            )

        return [fact for fact in self.situation.history if fact.trigger and may_unlock(fact.trigger)]

    def steps(self, *tasks: Task) -> list[Task]:
        """The tasks, with all that has to be done first."""
        return Regression(self.model, self._is_there).steps(tasks) if tasks else []

    def is_allowed(self, trigger: Trigger) -> bool:
        things = (thing for sort in trigger.sorts for thing in self.situation.things(sort)[:1])
        return all(thing.tile not in self.forbidden for thing in things)

    def is_possible(self, trigger: Trigger) -> bool:
        """Whether the level has the actions for it. Without `drop`, the hands hold one thing for good."""
        needed = _ACTIONS.get(trigger.verb, Action.FORWARD)
        needed = Action.DROP if needed is Action.PICKUP and self.world.carried else needed
        return needed < self.world.beliefs.action_count

    def ends(self, trigger: Trigger) -> bool:
        return self.model.ends(trigger, self.situation.facts)

    def is_penalized(self, trigger: Trigger) -> bool:
        return self.model.rule(trigger, PENALTY, self.situation.facts) is not None

    def is_safe(self, trigger: Trigger) -> bool:
        return not (self.ends(trigger) or self.is_penalized(trigger)) and self.is_allowed(trigger)

    def untried(self, trigger: Trigger, things: list[Thing], *, by_room: bool) -> list[Offer]:
        """`by_room`, a twin or one of MiniGrid's things counts as new in each room."""
        model, world, done = self.model, self.world, self.situation.done.get(trigger, ())
        is_unsettled = (
            trigger.verb is Verb.PICK_UP and things[0].code in PORTABLE and not model.rules(trigger)
        )
        if model.tries(trigger) < (STOCK_TRIES if is_unsettled else 1) and not (
            by_room and self._is_recolored()
        ):
            return [(trigger, thing) for thing in things]
        is_local = world.beliefs.is_stock or self.situation.found[trigger.target] > 1
        if not (by_room and is_local) or len(things) > 4 * FEW_TWINS or self.is_penalized(trigger):
            return []
        if not world.is_in_doorway:
            self._places = dict.fromkeys(world.room().things, self.situation.place) | self._places
        twins = Counter(map(self._places.get, things))
        return [
            (trigger, thing)
            for thing in things
            if (place := self._places.get(thing))
            and thing not in done
            and self.tries(trigger, place) <= TRIES_PER_TWIN * (twins[place] - 1)
        ]

    def tries(self, trigger: Trigger, place: Fact) -> int:
        """Where colors are shuffled, the first room shows which of a trial's colors stand for which."""
        if not self._is_recolored():
            return self.model.tries(trigger, place)
        room, tries = contents_of({thing.target for thing in self.world.room_of(0).things}), 0
        ours = _colors(trigger, (place,))
        for trial in self.knowledge.model.trials(trigger.in_any_color):
            if len(theirs := _colors(trial.trigger, trial.facts)) == len(ours) > 0:
                fits = matching(room, frozenset(_sights(trial.facts)[: len(room)]), False) or ANY
                same = reduce(and_, map(SENDING.__getitem__, zip(ours, theirs, strict=True)), fits)
                is_same = same > 0 and (same == fits or self.luck > WARY_SHARE)
                tries += trial.times * is_same
        return tries

    def _is_there(self, sort: Sort) -> bool:
        return bool(self.situation.things(sort)) or self.knowledge.is_initial(sort)

    def _is_recolored(self) -> bool:
        """Whether the first room of several has had other colors in other episodes."""
        room, earlier = self.world.room_of(0), self._first_sorts
        if not (room.doors and self.world.beliefs.is_stock and earlier):
            return False
        sorts = {Sort.of(thing.target) for thing in room.things if thing.first_code in PORTABLE}
        return not sorts <= earlier or (room.is_whole and len(earlier) > len(sorts))

    @cached_property
    def _first_sorts(self) -> set[Sort]:
        trials = (trial for trial in self.knowledge.model if trial.trigger.verb is Verb.PICK_UP)
        return {trial.trigger.target for trial in trials if Fact(Test.PLACE) in trial.facts}


def _colors(trigger: Trigger, facts: Facts) -> list[Color]:
    """Those of the doors on the way, and of the thing. Empty unless all are MiniGrid's."""
    places = [(*fact.word.split(), trigger.target.color) for fact in facts if fact.test is Test.PLACE]
    return [Color(word) for words in places if set(words) <= set(COLORS) for word in words if word]


def _sights(facts: Facts) -> list[Target]:
    seen = (fact.sort for fact in facts if fact.test is Test.SEEN)
    return [Target(sort.kind, sort.color) for sort in seen if sort and sort.color]
