"""Which triggers the last step has fired. The world reports what happened, and explains none of it."""

from dataclasses import dataclass, field
from functools import cache

from lcn_sen.model.terms import BARE_FLOOR, ENTERS, LIFTS, PUSHES, Effect, Facts, Happens, Role, Sort, Trigger
from lcn_sen.observation.tiles import EMPTY, GREY_WALL
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Action, AgentVerb, AnyVerb, Kind, Verb
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import STEPS
from lcn_sen.world.motion import JUMP, KINDS, Motion, code_of, landing

_ACTIONS = {
    EventType.PICKED_UP: Action.PICKUP,
    EventType.PUT_DOWN: Action.DROP,
    EventType.UNPACKED: Action.TOGGLE,
    EventType.OPENED: Action.TOGGLE,
    EventType.CLOSED: Action.TOGGLE,
}
"""What an event shows the action to have been, whichever the agent chose."""


@dataclass(slots=True, eq=False)
class Firing:
    trigger: Trigger
    thing: Thing | None
    cells: tuple[int, ...]
    """Those of the target and the anchor."""
    heading: int
    """From the agent to the target, or from the target to the anchor."""
    step: int
    effects: list[Effect] = field(default_factory=list)
    facts: Facts = ()
    reward: float = 0.0
    is_shared: bool = False
    only_leads_on: bool = False
    """Whether it was a push or a slide. Where that ends matters, and not the way there."""


def sort_of(tile: int, world: World) -> Sort:
    kind, color, _ = world.beliefs.name_of(tile)
    return BARE_FLOOR if tile == EMPTY else _sort(kind, color, world.beliefs.state_of(tile))


_sort = cache(Sort)


def toggling(sort: Sort) -> Trigger:
    if sort.kind is Kind.DOOR:
        return Trigger(Verb.OPEN if sort.state else Verb.CLOSE, sort)
    return Trigger(Verb.UNPACK if sort.kind is Kind.BOX else AgentVerb.TOGGLE, sort)


class Firings(list[Firing]):
    """Each has the effects that need no explaining: that the agent entered, lifted, pushed or was moved."""

    def __init__(self, world: World) -> None:
        self._world, self._earlier = world, {change.cell: change for change in world.changes}
        self.explained: set[int] = set()
        """The cells whose change is the action's own."""
        action, origin, faced, touched, held = world.move
        action = (
            _ACTIONS.get(world.events[0].type, action) if world.events and action != Action.PICKUP else action
        )
        action = action if action < world.beliefs.action_count else world.move.action
        ahead, is_faced = origin + STEPS[world.heading], faced not in (0, EMPTY, GREY_WALL)
        if action == Action.FORWARD:
            self._step(ahead, faced, is_faced)
        elif action == Action.PICKUP and is_faced and not held:
            is_lifted = world.carried is not None and world.tile_at(ahead) != faced
            self._fire(Verb.PICK_UP, faced, touched, ahead).effects += [LIFTS] * is_lifted
        elif action == Action.TOGGLE and is_faced:
            verb, sort, _ = toggling(sort_of(faced, world))
            self._fire(verb, faced, touched, ahead)
            if sort.kind is Kind.DOOR and sort.state < 2 and touched and world.has(touched):
                self.explained.add(ahead)
        elif action == Action.DROP and held and is_faced:
            self._place(AgentVerb.PUT_ON, held, ahead, faced, ahead, world.heading)
        elif action == Action.DROP and held and faced == EMPTY and held is not world.carried:
            self._beside(held, ahead)
            self._fire(Verb.PUT_DOWN, held.tile, held, ahead)
            self._fire(AgentVerb.COME_NEXT_TO, held.tile, held, ahead)
        if (
            action <= Action.FORWARD
            and not world.is_lost
            and (action != Action.FORWARD or world.cell != origin)
        ):
            self._arrive(has_stepped=action == Action.FORWARD)

    def _step(self, ahead: int, faced: int, is_faced: bool) -> None:
        world, touched, events = self._world, self._world.move.touched, self._world.contacts.events
        beyond, is_open_door = (
            ahead + STEPS[world.heading],
            is_faced and sort_of(faced, world)[::2] == (Kind.DOOR, 0),
        )
        strides = world.maps.legends.motions.item(world.row, EMPTY)
        if world.events and world.events[0].type is EventType.CROSSED:
            door = world.events[0].thing
            self._fire(Verb.PASS, door.tile, door, world.move.origin)
        if strides or (world.is_displaced and not is_faced):
            self._fire(AgentVerb.STEP_ON, EMPTY, None, ahead).effects += self._motions(ahead, EMPTY)
        elif is_faced and (not is_open_door or world.is_displaced):
            firing = self._fire(AgentVerb.STEP_ON, faced, touched, ahead)
            if touched and (EventType.PUSHED, touched, None) in events and faced in world.beliefs.pushable:
                firing.effects, firing.only_leads_on = [PUSHES], True
                self.explained |= {ahead, beyond} if touched.cell == beyond else {ahead}
                if (under := self._tile(beyond)) not in (EMPTY, faced):
                    trigger = Trigger(AgentVerb.PUT_ON, firing.trigger.target, sort_of(under, world))
                    self.append(
                        placing := Firing(trigger, touched, (ahead, beyond), world.heading, world.step)
                    )
                    if touched.tile != faced:
                        placing.effects.append(
                            Effect(Happens.BECOMES, Role.TARGET, sort_of(touched.tile, world))
                        )
                elif touched.cell == beyond:
                    self._beside(touched, beyond)
            elif world.cell != world.move.origin:
                firing.effects += [ENTERS, *(motions := self._motions(ahead, faced))]
                is_jump = world.maps.legends.motions.item(world.row, faced) & KINDS == JUMP
                firing.only_leads_on = not is_jump and any(effect.word != Motion.JUMP for effect in motions)
        is_carried_on = strides or (world.is_displaced and not world.is_lost)
        tile = world.tile_at(world.cell) if is_carried_on and world.cell != world.move.origin else EMPTY
        if tile != EMPTY and (tile != faced or strides):
            self._fire(AgentVerb.STEP_ON, tile, world.things.get(world.cell), world.cell).effects += [ENTERS]

    def _motions(self, ahead: int, tile: int) -> list[Effect]:
        """Every motion of the tile that would have left the agent where it is."""
        world, maps = self._world, self._world.maps
        motions = maps.legends.motions[world.row].copy()
        if not (world.is_displaced or motions[tile] & KINDS) or world.cell == world.move.origin:
            return []
        layers, fitting = (maps.codes[world.row], maps.tiles[world.row], motions), []
        for motion in () if world.is_lost else Motion:
            motions[tile] = code = code_of(motion, east_of(world))
            if code != JUMP and landing(*layers, world.size, ahead, world.heading) == world.cell:
                fitting.append(motion)
        jumps = [Motion.JUMP] * (world.is_displaced and tile != EMPTY)
        return [Effect(Happens.MOVES, word=motion) for motion in fitting + jumps]

    def _arrive(self, has_stepped: bool) -> None:
        for heading, step in enumerate(STEPS):
            cell = self._world.cell + step
            if (thing := self._thing(cell)) and thing.target.kind is not Kind.DOOR:
                if has_stepped:
                    self._fire(AgentVerb.COME_NEXT_TO, self._tile(cell), thing, cell).heading = heading
                if heading == self._world.heading:
                    self._fire(Verb.GO_TO, self._tile(cell), thing, cell)

    def _beside(self, thing: Thing, cell: int) -> None:
        for heading, step in enumerate(STEPS):
            if self._thing(cell + step) not in (None, thing):
                self._place(Verb.PUT_NEXT_TO, thing, cell, self._tile(cell + step), cell + step, heading)

    def _place(self, verb: AnyVerb, thing: Thing, cell: int, anchor: int, place: int, heading: int) -> None:
        trigger = Trigger(verb, sort_of(thing.tile, self._world), sort_of(anchor, self._world))
        self.append(Firing(trigger, thing, (cell, place), heading, self._world.step))

    def _fire(self, verb: AnyVerb, tile: int, thing: Thing | None, cell: int) -> Firing:
        world = self._world
        self.append(Firing(Trigger(verb, sort_of(tile, world)), thing, (cell,), world.heading, world.step))
        return self[-1]

    def _thing(self, cell: int) -> Thing | None:
        """What lay there before the step."""
        return self._earlier[cell].thing if cell in self._earlier else self._world.things.get(cell)

    def _tile(self, cell: int) -> int:
        return self._earlier[cell].before if cell in self._earlier else self._world.tile_at(cell)


def east_of(world: World) -> int:
    return next(heading for heading in range(4) if world.side_of(heading) == "east")
