"""What a mission asks for, before it is put into words."""

from collections.abc import Iterator
from dataclasses import replace

from lcn_sen.lcn.grammar.commands import Act, Commands, is_switch
from lcn_sen.lcn.grammar.nouns import Thing
from lcn_sen.lcn.grammar.templates import LISTS
from lcn_sen.lcn.tags import kinds_for, reads_names
from lcn_sen.skills import SKILLS
from lcn_sen.vocabulary import (
    COLORS,
    NAMED_ACTIONS,
    OBJECT_KINDS,
    PLACE_KINDS,
    PORTABLE_KINDS,
    AgentVerb,
    AnyVerb,
    Color,
    Compass,
    Kind,
    Verb,
)

BABYAI_VERBS = (Verb.GO_TO, Verb.PICK_UP, Verb.OPEN, Verb.PUT_NEXT_TO)


_LEADING: dict[AnyVerb, Verb] = {Verb.PASS: Verb.OPEN, Verb.PUT_NEXT_TO: Verb.PICK_UP}
_SIDED: dict[AnyVerb, float] = {Verb.PICK_UP: 0.02, AgentVerb.PUSH: 0.7}
"""The share of a verb's clauses that name a compass side, where that is not the usual one."""
_OWN_TARGETS: dict[AnyVerb, float] = {Verb.PASS: 0.15, AgentVerb.COME_NEXT_TO: 0.4}
"""The share of a verb's things that are of a level's own type, where that is not the usual one."""


class Stories:
    """Draws the acts of a mission. Its subclasses put them into words, and share one `Commands`."""

    def __init__(self, commands: Commands) -> None:
        self._commands, self._things, self._templates = commands, commands.things, commands.templates
        self._rng, self._abilities = self._templates.rng, self._things.abilities
        self._say, self._fill, self._chance = (
            self._templates.say,
            self._templates.fill,
            self._templates.chance,
        )

    def verb(self) -> AnyVerb:
        shares = [phrasings.share for verb in self._abilities.verbs if (phrasings := SKILLS[verb].phrasings)]
        return self._rng.choices(self._abilities.verbs, shares)[0]

    def act(self, verb: AnyVerb, earlier: list[Thing], share_again: float = 0.35) -> Act:
        """Draw the things for a verb. With probability `share_again`, the target is an `earlier` thing."""

        def thing(kinds: tuple[Kind, ...], share_again: float) -> Thing | None:
            suiting = [known for known in earlier if (known.kind or Kind.BALL) in kinds]
            if suiting and self._chance(share_again):
                return suiting[-1] if self._chance(0.75) else self._rng.choice(suiting)
            if suiting and suiting[-1].kind and self._chance(0.35):
                return replace(
                    self._things.new([suiting[-1].kind]), kind=suiting[-1].kind, name=suiting[-1].name
                )
            kinds = tuple(kind for kind in kinds if kind in self._abilities.kinds)
            return (
                self._things.new(kinds[:1] if verb is Verb.PASS and self._chance(0.7) else kinds)
                if kinds
                else None
            )

        share_again = 0.8 if SKILLS[verb].holds_target or verb in (Verb.PASS, Verb.CLOSE) else share_again
        act = Act(verb, thing(kinds_for(verb), share_again), thing(SKILLS[verb].anchors, 0.2))
        if reads_names(self._abilities):
            self._open_up(act, earlier)
        if self._templates.is_plain:
            return act
        if verb is Verb.OPEN:
            act.unlocks, act.key = self._chance(0.25), thing((Kind.KEY,), 0.7) if self._chance(0.15) else None
        elif (
            verb in (Verb.GO_TO, AgentVerb.INTERACT, AgentVerb.STEP_ON)
            and not act.side
            and self._chance(0.03)
        ):
            act.key = thing(PORTABLE_KINDS, 0.5)
            act.key = None if act.key is act.target else act.key
        if verb in BABYAI_VERBS and self._chance(0.03):
            # The wrong kind of thing is read as it stands, and refused for that.
            act.target = self._things.new([Kind.GAP] if verb is Verb.GO_TO else OBJECT_KINDS)
        elif (
            act.target
            and not (earlier or act.target.name)
            and kinds_for(verb)[0] is Kind.DOOR
            and self._chance(0.04)
        ):
            act.target.kind = None
        return act

    def _open_up(self, act: Act, earlier: list[Thing]) -> None:
        """Add what custom levels call for: their types where the verb suits those, a side, a repetition."""
        verb, things, phrasings = act.verb, self._things, SKILLS[act.verb].phrasings
        thing = act.anchor if verb is AgentVerb.PUT_ON else act.target
        share = _OWN_TARGETS.get(verb, 0.7 * (isinstance(verb, AgentVerb) and verb is not AgentVerb.CARRY))
        if thing and thing not in earlier and not (thing.word or (thing.name and earlier)):
            if self._chance(share):
                things.with_name(
                    thing, "switch_name" if verb is AgentVerb.TOGGLE and self._chance(0.4) else "names"
                )
            if verb in (AgentVerb.STEP_ON, AgentVerb.PUT_ON) and self._chance(0.35):
                thing.kind, thing.name = Kind.GOAL, ""
        if thing and verb is AgentVerb.WALK_INTO and is_switch(thing.name):
            act.verb = AgentVerb.TOGGLE
        if verb is AgentVerb.CARRY and self._chance(0.7):
            act.anchor = None
        if phrasings and f"{phrasings.entry}_side" in LISTS and self._chance(_SIDED.get(verb, 0.18)):
            act.side = self._rng.choice(list(Compass))
        often = (
            0.35
            if verb in NAMED_ACTIONS
            else 0.12
            if verb in (AgentVerb.TOGGLE, AgentVerb.WALK_INTO, AgentVerb.PUSH)
            else 0.01
        )
        act.is_repeated = not self._templates.is_plain and self._chance(often)

    def story(self) -> Iterator[Act]:
        return self._rng.choices([self._key_and_door, self._go_to_and_act, self._any_acts], [24, 12, 64])[0]()

    def subgoal(self) -> list[Act]:
        """One act, in the words that callers of `ground` use, perhaps with one that leads up to it."""
        self._things.share_as_for_subgoals, self._things.is_terse = 0.9, False
        act = self.act(
            self._rng.choice([self.verb(), *self._abilities.verbs[:7], Verb.PASS, Verb.PUT_NEXT_TO]), []
        )
        act.key = None
        if not act.target or act.target.kind in PLACE_KINDS:
            return [act]
        act.target.is_plain = True
        if (
            act.target.kind is Kind.DOOR
            and kinds_for(act.verb)[0] is Kind.DOOR
            and not act.target.name
            and self._chance(0.25)
        ):
            act.target.kind = None
        leading = _LEADING.get(act.verb, Verb.GO_TO)
        return [Act(leading, act.target), act] if self._chance(0.25) else [act]

    def _go_to_and_act(self) -> Iterator[Act]:
        """Going to one thing, and doing something with it."""
        verb = self._rng.choice(
            [Verb.PICK_UP] * 3 + [Verb.PUT_NEXT_TO, Verb.OPEN, Verb.OPEN, Verb.CLOSE, Verb.PASS]
        )
        act, place = self.act(verb, []), self._things.new(OBJECT_KINDS)
        is_door = verb not in (Verb.PICK_UP, Verb.PUT_NEXT_TO)
        place.is_plain = True
        script = [
            (0.6, Act(Verb.GO_TO, act.target)),
            (0.4 * (verb is Verb.PASS), Act(Verb.OPEN, act.target, unlocks=self._chance(0.3))),
            (0.6 * (verb is Verb.PUT_NEXT_TO), Act(Verb.PICK_UP, act.target)),
            (0.3 * (verb is Verb.PUT_NEXT_TO), Act(Verb.GO_TO, act.anchor)),
            (1, act),
            (0.07, Act(verb, act.target, act.anchor) if not act.anchor else Act(Verb.PUT_DOWN, act.target)),
        ]
        if not is_door and verb is Verb.PICK_UP and self._chance(0.4):
            script += [(1, Act(Verb.GO_TO, place)), (0.7, Act(Verb.PUT_DOWN, act.target))]
        return (act for share, act in script if self._chance(share))

    def _any_acts(self) -> Iterator[Act]:
        things: list[Thing] = []
        before: AnyVerb | None = None
        count = self._rng.choices([1, 2, 3, 4, 6, 12], [38, 34, 17, 7, 3, 1])[0]
        for _ in range(count):
            verb = self.verb() if self._chance(0.6) else self._rng.choice(BABYAI_VERBS[:3])
            act = self.act(verb := before if before and self._chance(0.15) else verb, things)
            before = verb
            things += [thing for thing in (act.anchor, act.target) if thing and thing.kind not in PLACE_KINDS]
            for thing in (act.target, act.anchor):
                if thing and count > 2 and self._chance(0.6):
                    thing.is_plain = True
            yield act

    def _key_and_door(self) -> Iterator[Act]:
        """The commonest task, told in more or less detail."""
        color = self._rng.choice(COLORS)
        key, door = (
            Thing(kind, color if self._chance(0.5) else None, is_plain=True) for kind in (Kind.KEY, Kind.DOOR)
        )
        goal = Thing(Kind.GOAL, Color.GREEN if self._chance(0.6) else None, is_plain=True)
        key.is_for_door = True
        if goal.color and self._chance(0.15):
            # That is what the square looks like. The map settles whether a box is meant.
            goal.kind = Kind.BOX
        is_unlocking, has_key = self._chance(0.45), self._chance(0.45)
        going = [
            Act(Verb.GO_TO, door),
            Act(Verb.PUT_NEXT_TO, key, door, carries=True),
            Act(Verb.GO_TO, door, key=key),
        ]
        script = [
            (0.03, Act(Verb.GO_TO, door)),
            (0.4, Act(Verb.GO_TO, key)),
            (0.8, Act(Verb.PICK_UP, key)),
            (0.45, self._rng.choices(going, [6, 2, 1.3])[0]),
            (0.8, Act(Verb.OPEN, door, unlocks=is_unlocking, key=key if has_key else None)),
            (0.2 * is_unlocking, Act(Verb.OPEN, door)),
            (0.07, Act(Verb.PUT_DOWN, key)),
            (0.3, Act(Verb.PASS, door, key=key if self._chance(0.1) else None)),
            (0.06, Act(AgentVerb.ENTER)),
            (0.03, Act(Verb.CLOSE, door)),
            (
                0.4,
                Act(Verb.GO_TO, goal, key=key if self._chance(0.04) else None)
                if self._chance(0.8)
                else Act(AgentVerb.STEP_ON, goal),
            ),
        ]
        if self._chance(0.08):
            script = [(0.2, Act(Verb.PICK_UP, key)), (1, Act(Verb.PASS, door)), (1, Act(Verb.GO_TO, goal))]
        acts = [act for share, act in script if self._chance(share) and act.verb in self._abilities.verbs]
        yield from acts or [Act(Verb.PICK_UP, key)]
