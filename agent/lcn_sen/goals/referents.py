"""Which things on the map a mention stands for, given those that earlier steps have used."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from lcn_sen.goals import relations
from lcn_sen.goals.goal import Description
from lcn_sen.goals.relations import Pair
from lcn_sen.goals.scene import Effort, Scene, UndecidedError
from lcn_sen.model.locks import Locks
from lcn_sen.readings import EVERY, Mention, Relation, State
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import (
    COLORS,
    PLACE_KINDS,
    PORTABLE_KINDS,
    THING_KINDS,
    TILE,
    Color,
    Kind,
    Qualifier,
    Target,
)
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import DOORS, LOCKED, OPEN, offset_of

_CODES = {
    State.LOCKED: set(LOCKED),
    State.UNLOCKED: set(DOORS).difference(LOCKED),
    State.CLOSED: set(DOORS).difference(OPEN),
    State.OPEN: set(OPEN),
}
_PASTS = {
    State.DROPPED: (EventType.PUT_DOWN, None),
    State.TAKEN: (EventType.PICKED_UP, State.UNTAKEN),
    State.OPENED: (EventType.OPENED, State.UNOPENED),
    State.CROSSED: (EventType.CROSSED, State.UNCROSSED),
    State.VISITED: (EventType.STEPPED_ON, State.UNVISITED),
    State.TOGGLED: (EventType.TOGGLED, State.UNTOGGLED),
}
"""The event that each state of the past speaks of, and the state that denies it."""
_DENIED = {denial: state for state, (_, denial) in _PASTS.items()}
_RELATED_KINDS = {
    Relation.FITS: (Kind.KEY, Kind.DOOR),
    Relation.BEHIND: (Kind.DOOR,),
    Relation.INSIDE: (Kind.BOX,),
}
"""What the other thing is, if the mission does not say."""


@lru_cache(4096)
def targets_for(kinds: tuple[Kind, ...], color: Color | None) -> frozenset[Target]:
    """People call a goal square a tile too."""
    kinds += (Kind.GOAL,) * (TILE in kinds)
    return frozenset(
        Target(kind, hue)
        for kind in kinds
        if kind not in PLACE_KINDS
        for hue in ([color] if color else COLORS)
    )


def targets_of(mention: Mention, kinds: tuple[Kind, ...] = PORTABLE_KINDS) -> frozenset[Target]:
    """The kinds and colors that fit a mention. `kinds` apply if it names none."""
    return targets_for((mention.kind,) if mention.kind else kinds, mention.color)


def nested(mention: Mention | None) -> Iterator[Mention]:
    """The mention, the one that it is related to, and so on."""
    while mention:
        yield mention
        mention = mention.related


class Referents:
    """Resolves mentions in one pass of a mission. `find` raises `UndecidedError` until enough is seen."""

    def __init__(self, world: World, locks: Locks, avoided: tuple[Mention, ...]) -> None:
        self._world, self._locks, self._avoided = world, locks, avoided
        self.scene = Scene(world, locks)
        self.bound: dict[int, list[Thing]] = {}
        """By the mention's number: the things that it has been settled to stand for."""
        self.spent: dict[int, set[Thing]] = {}
        """By the mention's number, like `bound`: the things that a plural is already done with."""
        self.rooms: dict[int, int] = {}
        """By the mention's number: a cell of the room that it has been settled to stand for."""
        self.used: set[Thing] = set()
        self._partners: dict[tuple[int, Thing], Thing] = {}
        """What each thing was found to be related to, for the mention of that number."""

    def begin_step(self) -> None:
        self.scene = Scene(self._world, self._locks)

    def find(self, mention: Mention, targets: frozenset[Target]) -> list[Thing]:
        """The things that the mention may stand for now."""
        spent = self.spent.get(mention.number, ())
        if mention.number in self.bound:
            return [
                current
                for thing in self.bound[mention.number]
                if thing not in spent
                for current in self._now(thing)
            ]
        if mention.is_here:
            self.scene.need_room(self._world.start_floor)
        elif mention.amount == EVERY:
            self.scene.need_survey()
        # For "the two nearest", rank again without the first. For "all near", the set must not grow.
        skipped = () if mention.amount == EVERY else spent
        things = [thing for thing in self._described(mention, targets) if thing not in skipped]
        things = self._without(
            things, (avoided for avoided in self._avoided if not _asks_for(mention, avoided))
        )
        if self._is_other_than_nearest(mention, targets):
            things = [thing for thing in things if thing not in relations.nearest(self.scene, things)[:1]]
        return [thing for thing in self._narrowed(mention, targets, things, True) if thing not in spent]

    def bind(self, mention: Mention, thing: Thing) -> None:
        self.bound[mention.number] = [thing]
        self.used.add(thing)
        partner = self._partners.get((mention.number, thing))
        if partner and mention.related and mention.amount == 1 and mention.related.number not in self.bound:
            self.bind(mention.related, partner)

    def has_seen(self, mention: Mention, *, is_sought: bool) -> bool:
        """Whether such a thing is on the map. "No" waits for a search of the room, or all if `is_sought`."""
        if len(self._meant(mention, THING_KINDS, False)) >= max(1, mention.amount):
            return True
        if mention.state is not State.HELD:
            (self.scene.need_survey if is_sought else self.scene.need_room)()
        return False

    def forbidden(self) -> set[Thing]:
        """The things that the mission forbids. Where that is still undecided, all that it may mean."""
        things: set[Thing] = set()
        for mention in self._avoided:
            try:
                things.update(self._meant(mention, THING_KINDS, False))
            except UndecidedError:
                things.update(self._described(mention, targets_of(mention, THING_KINDS)))
        return things

    def _is_other_than_nearest(self, mention: Mention, targets: frozenset[Target]) -> bool:
        """Where no step has used one, "the other red ball" is not the one at hand, if there are two."""
        return (
            mention == Mention(mention.number, mention.kind, mention.color, is_other=True)
            and not any(thing.target.kind in {target.kind for target in targets} for thing in self.used)
            and self.scene.effort is not Effort.EXHAUSTED
        )

    def _meant(self, mention: Mention, kinds: tuple[Kind, ...], is_sought: bool) -> list[Thing]:
        """The things of a mention that only describes another. They include boxes that have been opened."""
        if mention.number in self.bound:
            return self.bound[mention.number]
        targets = targets_of(mention, kinds)
        gone = [box for event, box, _ in self._world.history if event is EventType.UNPACKED]
        things = self._described(mention, targets, gone)
        if mention.kind is TILE and not mention.color:
            things = [thing for thing in things if thing.target.kind is TILE]
        return self._narrowed(mention, targets, things, is_sought)

    def _described(
        self, mention: Mention, targets: frozenset[Target], gone: Iterable[Thing] = ()
    ) -> list[Thing]:
        """The things that fit the mention's kind, color, side and state, whatever its relation."""
        world, description = self._world, Description(targets, mention.qualifier)
        things = [
            thing
            for thing in (*world.things.values(), world.carried, *gone)
            if thing
            and description.fits(thing, world)
            and not (mention.is_other and thing in self.used)
            and (mention.state is None or self._is_in(mention.state, thing))
            and (
                mention.state_number is None
                or mention.state_number == world.beliefs.state_of(self.scene.tile_of(thing))
            )
            and (
                mention.offset is None
                or (thing.origin is not None and offset_of(thing.origin, world.viewpoint) == mention.offset)
            )
        ]
        if mention.state in _PASTS and mention.amount == 1:
            return relations.least(
                things, lambda thing: -self._last_time(mention.state or State.TAKEN, thing)
            )
        return things

    def _last_time(self, state: State, thing: Thing) -> int:
        """When the thing last came into that state, before this step of the mission began. Else -1."""
        events = [_PASTS[state][0], *[EventType.REACHED] * (state is State.VISITED and thing in self.used)]
        timeline = (entry for entry in reversed(self._world.timeline) if entry[0] <= self.scene.step)
        return next((step for step, event in timeline if event.thing is thing and event.type in events), -1)

    def _is_in(self, state: State, thing: Thing) -> bool:
        """Whether the thing was in that state when the step began or, as a last resort, at first sight."""
        scene = self.scene
        if state in _PASTS:
            return self._last_time(state, thing) >= 0
        if state in _DENIED:
            was_open = state is State.UNOPENED and thing.first_code in OPEN
            return not was_open and self._last_time(_DENIED[state], thing) < 0
        if state is State.HELD:
            return thing is scene.held or (scene.effort is Effort.EXHAUSTED and thing in self.used)
        return (
            thing.code not in DOORS
            or scene.code_of(thing) in _CODES[state]
            or (scene.effort is Effort.EXHAUSTED and thing.first_code in _CODES[state])
        )

    def _narrowed(
        self, mention: Mention, targets: frozenset[Target], things: list[Thing], is_sought: bool
    ) -> list[Thing]:
        """Narrow `things` down by the mention's relation, exceptions and "nearest"."""
        relation, things = mention.relation, self._without(things, mention.exceptions)
        is_of_agent = mention.related is None and relation in (Relation.NEAR, Relation.FAR)
        if mention.is_here:
            room = self._world.room_of(self._world.start_floor)
            things = [thing for thing in things if room.holds(self.scene.cell_of(thing))]
        elif relation and not is_of_agent:
            pairs = self._pairs(mention, targets, things, is_sought)
            self._partners.update({(mention.number, thing): other for thing, other in pairs})
            things = list(dict.fromkeys(thing for thing, _ in pairs))
        if mention.compass:
            things = relations.farthest_toward(
                self.scene, things, mention.compass, is_single=mention.amount == 1
            )
        if is_of_agent and relation is Relation.FAR:
            return relations.farthest(self.scene, things)
        if is_of_agent or mention.qualifier is Qualifier.NEAREST:
            return relations.nearest(self.scene, things)
        return things

    def _pairs(
        self, mention: Mention, targets: frozenset[Target], things: list[Thing], is_sought: bool
    ) -> list[Pair]:
        assert mention.relation is not None
        scene, relation, related = self.scene, mention.relation, mention.related
        kinds = _RELATED_KINDS.get(relation, PORTABLE_KINDS if related else THING_KINDS)
        others = self._meant(related or Mention(-1), kinds, is_sought)
        if relation is Relation.MATCHES:
            return relations.matching(scene, things, others, {target.kind for target in targets})
        if not others:
            scene.need_survey()
        if relation in (Relation.BEHIND, Relation.INSIDE):
            return relations.within(scene, things, others, is_sought=is_sought)
        # The mission knows better than the agent's beliefs which key it means.
        if relation is Relation.FITS and len(targets) > 1:
            return relations.fitting(scene, self._locks, things, others)
        pairs = relations.pairs_of(things, others)
        if relation in (Relation.NEAR, Relation.FAR):
            return (relations.near if relation is Relation.NEAR else relations.far)(scene, pairs)
        pairs = [
            (thing, other)
            for thing, other in pairs
            if (relation is not Relation.SAME_COLOR or thing.target.color is other.target.color)
            and (relation is not Relation.SAME_KIND or thing.target.kind is other.target.kind)
        ]
        return (
            relations.with_model(scene, pairs, things, others)
            if pairs and relation is not Relation.FITS
            else pairs
        )

    def _without(self, things: list[Thing], mentions: Iterable[Mention]) -> list[Thing]:
        for mention in mentions:
            targets = targets_of(mention, THING_KINDS)
            if mention.number in self.bound or any(thing.is_among(targets) for thing in things):
                unwanted = self._meant(mention, THING_KINDS, False)
                things = [thing for thing in things if thing not in unwanted]
        return things

    def _now(self, thing: Thing) -> list[Thing]:
        """The thing, or its twins if it moved or the map was lost: it then comes back as a new `Thing`."""
        world = self._world
        if world.has(thing):
            return [thing]
        is_unpacked = any(
            event.type is EventType.UNPACKED and event.thing is thing for event in world.history
        )
        return [] if is_unpacked or world.beliefs.vanishes.get(thing.tile) else world.alike[thing.target]


def _asks_for(mention: Mention, avoided: Mention) -> bool:
    """Whether a step's mention is so exact that it overrules a prohibition."""
    traits = ("kind", "color", "qualifier", "state", "relation", "offset", "compass")
    return (
        mention.number == avoided.number
        or bool(mention.kind and mention.color and not avoided.color)
        or (
            not avoided.exceptions
            and all(getattr(avoided, trait) in (None, getattr(mention, trait)) for trait in traits)
        )
    )
