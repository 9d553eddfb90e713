"""Turns one episode's steps into trials, by crediting each change and reward to what may have caused it."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lcn_sen.model.background import Background
from lcn_sen.model.firings import Firing, Firings, sort_of
from lcn_sen.model.model import Model, product_of
from lcn_sen.model.situation import Situation
from lcn_sen.model.terms import (
    BARE_FLOOR,
    END,
    ENTERS,
    IN_PASSING,
    LIFTS,
    LOCKED_STATE,
    PENALTY,
    PUSHES,
    REWARD,
    SUCCESS,
    Effect,
    Happens,
    Role,
    Sort,
    Trial,
    Trigger,
    implied,
)
from lcn_sen.model.traits import Traits
from lcn_sen.observation.tiles import EMPTY, GREY_WALL, LAVA
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Action, AgentVerb, Kind, Verb
from lcn_sen.world import World
from lcn_sen.world.motion import Motion
from lcn_sen.world.things import Change

SUSPECTS = 6
"""A change that is seen late is credited to at most so many of the contacts since its cell was last seen."""
RECENT_CONTACTS = 64
JUMP_DELAY = 3
"""A jump into a like corner may go unnoticed for so many steps."""
WELL_TRIED = 5
"""While it sleeps, it records a key that opens its door until that has been tried so often."""
_HANDLING = EventType.OPENED, EventType.CLOSED, EventType.UNPACKED


class _Expectation(NamedTuple):
    firing: Firing
    effect: Effect
    cells: list[int]


class Observer:
    """It sleeps while a level acts as MiniGrid's do, which saves time, and wakes at the first surprise."""

    def __init__(
        self, world: World, model: Model, background: Iterable[tuple[float, int]], situation: Situation
    ) -> None:
        self.world, self.model = world, model
        self.situation, self.traits = situation, Traits(world)
        self.is_awake = False
        self.trials: list[Trial] = []
        self.firings: list[Firing] = []
        """All since it woke."""
        self.background, self.plain_rewards = Background(background), Background()
        """In all episodes, and in this one."""
        self.progress = 0
        """It rises whenever more may have come within reach."""
        self._contacts: deque[Firing] = deque(maxlen=RECENT_CONTACTS)
        self._expectations: deque[_Expectation] = deque(maxlen=SUSPECTS)
        self._restless: set[int] = set()
        self._last: list[Firing] = []
        self._rewarded: list[Firing] = []
        """The suspects of the last step and of the last rewarded one, to which the ending is credited."""
        self._recorded: dict[Firing, int] = {}
        self._rewards: dict[Firing, float] = {}
        self._lifting: Firing | None = None
        """A pickup whose result the hands do not show, until the drop after it does."""
        self._taken_in, self._reward = 0, 0.0

    def wake(self, *, has_ended: bool = False) -> None:
        if not self.is_awake:
            self.is_awake, self.model = True, self.model.fork()
            self.situation.catch_up()
            self.traits.meet({EMPTY, LAVA, *(thing.tile for thing in self.world.things.values())})
            self.traits.apply(self.model, self.situation)
            self._take_in(has_ended)

    def update(self, reward: float, has_ended: bool) -> None:
        """Take in the world's update."""
        world, self._reward = self.world, reward
        if self.is_awake:
            self._take_in(has_ended)
        elif has_ended:
            return
        elif reward or world.is_displaced or not world.beliefs.is_stock or self._is_surprised():
            self.wake()

    def conclude(self, is_success: bool, is_terminated: bool, *, is_general: bool) -> None:
        """Where a level lets a won episode go on, its last reward is taken to mark the success.

        Unless it `is_general`, the ending is due to the episode's own mission, and so is no evidence.
        """
        self.wake(has_ended=True)
        for firing, reward in self._rewards.items():
            if not self.background.excess(reward):
                # Plain steps have since turned out to bring as much.
                firing.effects = [effect for effect in firing.effects if effect not in (REWARD, PENALTY)]
                self._record(firing)
        effects = [END] * is_terminated + [SUCCESS] * is_success
        suspects = self._last if is_terminated or not self._rewarded else self._rewarded
        if not is_general:
            del self.trials[
                min(
                    (self._recorded.get(firing, len(self.trials)) for firing in self._last),
                    default=len(self.trials),
                ) :
            ]
        for firing in suspects if effects and is_general else ():
            firing.effects += effects
            firing.is_shared |= len(suspects) > 1
            self._record(firing)

    @property
    def last_touched(self) -> Firing | None:
        """The last contact that may have had an effect out of sight."""
        return next((firing for firing in reversed(self._contacts) if not _is_routine(firing)), None)

    def fade(self, cells: Sequence[int] | None) -> None:
        """Have these cells, or all, looked at again."""
        self.world.fade_all() if cells is None else self.world.fade(cells)
        self._advance()

    def spare(self, sorts: Iterable[Sort]) -> None:
        """Have such tiles stepped on only on purpose."""
        self.traits.spared.update(sorts)
        self.traits.apply(self.model, self.situation)

    def _advance(self) -> None:
        self.progress, self.situation.is_searched = self.progress + 1, False

    def _is_surprised(self) -> bool:
        world = self.world
        if not world.events:
            if world.move.held and not world.carried:
                return True
            return bool(world.changes and not world.has_action_noise and self._unexplained(world.changes))
        event, thing, key = world.events[0]
        if key and thing.target.kind is Kind.DOOR:
            if event is not EventType.OPENED or key.target != (Kind.KEY, thing.target.color, None):
                return True
            self._note_unlocking(Trigger(Verb.OPEN, Sort(Kind.DOOR, thing.target.color, LOCKED_STATE)))
        changes = world.changes
        if changes and event in _HANDLING:
            changes = [change for change in changes if change.cell != world.ahead]
        return bool(changes and not world.has_action_noise and self._unexplained(changes))

    def _note_unlocking(self, trigger: Trigger) -> None:
        is_wanted = self.model.tries(trigger) < WELL_TRIED and self.world.beliefs.action_count > Action.TOGGLE
        for firing in Firings(self.world)[:1] if is_wanted else ():
            opens = _effect(Role.TARGET, trigger.target, trigger.target._replace(state=0))
            self.trials.append(Trial(trigger, self.situation.facts_at(firing), (opens,), step=firing.step))

    def _take_in(self, has_ended: bool = False) -> None:
        world, situation = self.world, self.situation
        self.traits.meet(thing.tile for thing in world.news)
        if world.step == self._taken_in:
            situation.see()
            return
        skipped, self._taken_in = world.step - self._taken_in - 1, world.step
        firings = Firings(world)
        if self._lifting:
            self._note_lifted(self._lifting, firings)
        self._lifting = next(filter(self._may_have_changed, firings), None) if world.hides_hands else None
        world.doubts_hands = self._lifting is not None
        contacts = [firing for firing in firings if firing.trigger.verb not in IN_PASSING]
        for firing in firings:
            firing.facts = situation.facts_at(firing)
        changes = [
            change for change in self._unexplained(world.changes) if change.cell not in firings.explained
        ]
        touching = [firing for firing in contacts if firing.trigger.target != BARE_FLOOR]
        for change in changes:
            self._credit(change, changes, firings, touching)
        suspects = touching or [firing for firing in firings if firing.effects and firing not in contacts]
        suspects = [firing for firing in suspects if not firing.only_leads_on] or suspects
        passing = [firing for firing in firings if firing not in contacts]
        self._note_hands(suspects or passing)
        if has_ended or self._reward:
            known = [
                firing for firing in firings if self._is_known_cause(firing, END if has_ended else REWARD)
            ]
            is_walking = all(
                firing.trigger.verb is Verb.PASS
                or (firing.effects == [ENTERS] and firing.trigger.target.kind.is_own)
                for firing in suspects
            )
            suspects = known or suspects + passing * (has_ended and is_walking and suspects != passing)
        self._last = list(dict.fromkeys(suspects or passing))
        self._note_reward(self._last if suspects else [], skipped, has_ended)
        situation.see()
        if world.is_lost and not contacts:
            self._note_jump()
        is_drop = any(firing.trigger.verb is Verb.PUT_DOWN for firing in firings)
        for firing in firings:
            # Under action noise, a door may stay shut because it was never toggled.
            is_unsure = world.has_action_noise and firing.trigger.verb is Verb.OPEN
            is_eclipsed = firing not in contacts and (is_drop or bool(touching and self._reward))
            if firing is not self._lifting and (firing.effects or not (is_unsure or is_eclipsed)):
                self._record(firing)
                self.model.add(self.trials[-1], is_exact=False)
            if firing.effects or not is_eclipsed or firing.trigger.verb is Verb.PUT_DOWN:
                self.firings.append(firing)
            situation.add(firing)
            if firing in touching or firing.effects:
                self._contacts.append(firing)
                self._expect(firing)
        self._check_expectations()
        has_opened = any(event.type is EventType.OPENED for event in world.events)
        is_pushed = any(PUSHES in firing.effects for firing in contacts)
        if self.traits.apply(self.model, situation) or world.is_displaced or has_opened or is_pushed:
            self._advance()

    def _may_have_changed(self, firing: Firing) -> bool:
        """Whether it lifted a thing that is not known to stay as it is in the hands."""
        if LIFTS not in firing.effects:
            return False
        effects = {rule.effect for rule in self.model.rules(firing.trigger)}
        return not self.model.tries(firing.trigger) or any(effect.role is Role.TARGET for effect in effects)

    def _note_lifted(self, lifting: Firing, firings: Firings) -> None:
        """Credit the pickup with what the drop after it shows, unless the drop had effects of its own."""
        world, is_dropped = self.world, any(firing.trigger.verb is Verb.PUT_DOWN for firing in firings)
        is_shown = is_dropped and all(change.cell == world.ahead for change in world.changes)
        for change in world.changes if is_shown else ():
            after = None if change.after == EMPTY else self._sort(change.after)
            usual = filter(None, map(product_of, self.model.rules(lifting.trigger)))
            later = (
                rule for sort in usual for rule in self.model.rules(Trigger(AgentVerb.COME_NEXT_TO, sort))
            )
            if is_shown := after is None or after not in map(product_of, later):
                lifting.effects.append(_effect(Role.TARGET, lifting.trigger.target, after))
            self._note_product(after)
            firings.explained.add(world.ahead)
            firings.clear()
        if is_shown or lifting.reward:
            self._record(lifting)
            self.model.add(self.trials[self._recorded[lifting]], is_exact=False)

    def _is_known_cause(self, firing: Firing, effect: Effect) -> bool:
        rule = self.model.rule(firing.trigger, effect)
        return (
            rule is not None
            and rule.is_sure
            and all(fact.holds_in(implied(firing.facts)) for fact in rule.conditions)
        )

    def _unexplained(self, changes: Sequence[Change]) -> list[Change]:
        """Leave out what moves by itself: a tile that has left one cell for another, untouched."""
        if len(changes) > 1:
            ahead = self.world.move.touched
            left = {
                change.before for change in changes if change.after == EMPTY and change.thing is not ahead
            }
            self._restless |= left & {change.after for change in changes if change.before == EMPTY}
            self.world.beliefs.pushable -= self._restless
        return [change for change in changes if self._restless.isdisjoint(change[1:3])]

    def _credit(
        self, change: Change, changes: list[Change], firings: list[Firing], contacts: list[Firing]
    ) -> None:
        """A change in a thing is due to what was done to that thing, if anything was."""
        before, after = (None if tile == EMPTY else self._sort(tile) for tile in change[1:3])
        self._note_product(after)
        own = [firing for firing in firings if change.cell in firing.cells]
        if own and change.seen_at >= self.world.step - 1:
            changed = {other.cell for other in changes}

            def fit(firing: Firing) -> tuple[int, bool]:
                return len(changed.intersection(firing.cells)), firing.trigger.verb not in (
                    Verb.GO_TO,
                    Verb.PUT_DOWN,
                )

            best = max(map(fit, own))
            for firing in (own := [firing for firing in own if fit(firing) == best]):
                role = Role.ANCHOR if change.cell in firing.cells[1:] else Role.TARGET
                firing.effects.append(_effect(role, before, after))
                firing.is_shared |= len(own) > 1
            return
        since = [firing for firing in self._contacts if firing.step > change.seen_at]
        if placed := [firing for firing in since if change.cell in firing.cells[1:] and firing.effects]:
            # The agent stood on the anchor, and so could not see it change.
            self._amend(placed[-1], _effect(Role.ANCHOR, before, after))
            return
        trodden = [firing for firing in since if firing.cells[0] == change.cell and ENTERS in firing.effects]
        effect = _effect(Role.ELSEWHERE, before, after)
        is_explained = any(self._is_known_cause(firing, effect) for firing in since + contacts)
        if trodden and trodden[-1].trigger.target == before and not is_explained:
            self._look_again(trodden[-1], _effect(Role.UNDERFOOT, before, after), True)
            return
        if self._restless and GREY_WALL in change[1:3]:
            # Among things that move, the agent may have miscounted its steps.
            return
        suspects = since + contacts or [firing for firing in firings if firing.trigger.verb is not Verb.GO_TO]
        known = [
            firing
            for firing in suspects
            if (rule := self.model.rule(firing.trigger, effect)) and rule.is_sure
        ]
        odd = [firing for firing in suspects if not _is_routine(firing)]
        latest = {firing.trigger: firing for firing in (known or odd or suspects)}
        for firing in list(latest.values())[-SUSPECTS:]:
            self._look_again(firing, effect, True, is_shared=len(latest) > 1)

    def _note_hands(self, suspects: list[Firing]) -> None:
        world, (_, _, faced, _, held) = self.world, self.world.move
        is_lifted = any(LIFTS in firing.effects for firing in suspects)
        is_dropped = any(event.type is EventType.PUT_DOWN for event in world.events)
        expected = faced if is_lifted else held.tile if held and not is_dropped else None
        if (tile := world.carried.tile if world.carried else None) != expected:
            before, after = (self._sort(one) if one else None for one in (expected, tile))
            self._note_product(after)
            self.situation.note_hands(after)
            for firing in suspects:
                is_target = is_lifted or firing.trigger.verb is AgentVerb.PUT_ON
                firing.effects.append(_effect(Role.TARGET if is_target else Role.HELD, before, after))

    def _note_reward(self, suspects: list[Firing], skipped: int, has_ended: bool) -> None:
        """Of the steps that brought no update, none had a reward."""
        # A cost on the very first step is probably that of every step.
        is_plain = not (suspects or has_ended) or (self._reward < 0 and not self.background.counts.total())
        for background in (self.background, self.plain_rewards):
            background.counts[0.0] += skipped
            if is_plain:
                background.add(self._reward)
        if excess := suspects and self.background.excess(self._reward):
            self._rewarded = suspects if excess > 0 else self._rewarded
            for firing in suspects:
                firing.effects.append(REWARD if excess > 0 else PENALTY)
                firing.reward, firing.is_shared = excess, firing.is_shared or len(suspects) > 1
                self._rewards[firing] = self._reward

    def _note_jump(self) -> None:
        for firing in list(self._contacts)[-1:]:
            is_step = firing.trigger.verb is AgentVerb.STEP_ON and firing.effects
            if is_step and self.world.step - firing.step <= JUMP_DELAY:
                firing.effects = [
                    effect for effect in firing.effects if not effect.role and effect != PUSHES
                ] + [ENTERS]
                self._amend(firing, Effect(Happens.MOVES, word=Motion.JUMP))

    def _amend(self, firing: Firing, effect: Effect) -> None:
        firing.effects.append(effect)
        self._record(firing)
        self.model.add(self.trials[self._recorded[firing]])

    def _note_product(self, sort: Sort | None) -> None:
        self._advance()
        self.situation.made |= {sort} if sort else set()
        self.traits.meet([self.world.carried.tile] if self.world.carried else ())

    def _expect(self, firing: Firing) -> None:
        """What a rule says has changed out of sight counts as unseen, so that it is looked at again."""
        world = self.world
        for rule in self.model.rules(firing.trigger):
            if rule.effect.role is Role.ELSEWHERE and rule.effect not in firing.effects:
                subject = rule.effect.subject
                cells = [
                    cell
                    for cell, tile in (
                        *world.scenery.items(),
                        *((at, one.tile) for at, one in world.things.items()),
                    )
                    if self._sort(tile) == subject and world.seen_at(cell) < world.step
                ]
                self.fade(None if subject is None or subject.kind == "wall" else cells)
                if cells or (subject and subject.kind not in ("wall", "lava")):
                    self._expectations.append(_Expectation(firing, rule.effect, cells))
            elif rule.effect.role is Role.UNDERFOOT and rule.effect.result and ENTERS in firing.effects:
                self._expectations.append(_Expectation(firing, rule.effect, [firing.cells[0]]))

    def _check_expectations(self) -> None:
        for expectation in list(self._expectations):
            firing, effect, cells = expectation
            # A thing that was not on the map shows the rule wrong if it is found unchanged.
            is_seen = (
                all(self.world.seen_at(cell) >= firing.step for cell in cells)
                if cells
                else effect.subject and self.situation.things(effect.subject)
            )
            if effect in firing.effects or is_seen:
                self._expectations.remove(expectation)
                # Where the same thing was done again, the later contact may have had all the credit.
                later = (
                    one for one in self._contacts if one.step > firing.step and one.trigger == firing.trigger
                )
                if not (self.world.is_lost or any(effect in one.effects for one in (firing, *later))):
                    self._look_again(firing, effect, False)

    def _look_again(
        self, firing: Firing, effect: Effect, has_happened: bool, *, is_shared: bool = False
    ) -> None:
        if effect not in firing.effects:
            shown, denied = ((effect,), ()) if has_happened else ((), (effect,))
            firing.effects += shown
            self.situation.note_effect(firing)
            self.trials.append(
                Trial(
                    firing.trigger, firing.facts, shown, denied=denied, is_shared=is_shared, step=firing.step
                )
            )
            self.model.add(self.trials[-1])

    def _record(self, firing: Firing) -> None:
        effects = tuple(dict.fromkeys(effect for effect in firing.effects if not effect.is_late))
        trial = Trial(
            firing.trigger, firing.facts, effects, firing.reward, is_shared=firing.is_shared, step=firing.step
        )
        place = self._recorded.setdefault(firing, len(self.trials))
        self.trials[place : place + 1] = [trial]

    def _sort(self, tile: int) -> Sort:
        return sort_of(tile, self.world)


def _effect(role: Role, before: Sort | None, after: Sort | None) -> Effect:
    result = after.in_any_color if before and after and before.color == after.color else after
    return Effect(Happens.BECOMES, role, result, before if role in (Role.HELD, Role.ELSEWHERE) else None)


def _is_routine(firing: Firing) -> bool:
    """Whether it did just what it does in any level."""
    verb, effects = firing.trigger.verb, firing.effects
    return effects == [LIFTS] or (
        not effects and verb in (Verb.PASS, Verb.OPEN, Verb.CLOSE, Verb.PUT_NEXT_TO)
    )
