"""The terms of a rule. A trigger has an effect, if some facts hold."""

from collections.abc import Container, Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from lcn_sen.vocabulary import AgentVerb, AnyVerb, Color, Compass, Kind, Target, Verb

LOCKED_STATE = 2
"""MiniGrid's number for a locked door. An open one has 0."""


class Sort(NamedTuple):
    """A type of tile in one state, and in one color or any."""

    kind: Kind
    color: Color | None = None
    state: int = 0

    @classmethod
    def of(cls, target: Target) -> "Sort":
        return cls(target.kind, target.color)

    @property
    def in_any_color(self) -> "Sort":
        return Sort(self.kind, None, self.state)

    def covers(self, other: "Sort | None") -> bool:
        """A door that is named with no state may be in any."""
        return (
            other is not None
            and self.kind == other.kind
            and self.color in (None, other.color)
            and (self.state == other.state or (self.kind is Kind.DOOR and not self.state))
        )


BARE_FLOOR, LAVA = Sort(Kind.FLOOR), Sort(Kind("lava"), Color.RED)


class Trigger(NamedTuple):
    """Something that the agent does to a thing. `STEP_ON` is any step toward it, even one that is stopped."""

    verb: AnyVerb
    target: Sort
    anchor: Sort | None = None
    """What the target is put or pushed next to, or onto."""

    @property
    def sorts(self) -> tuple[Sort, ...]:
        return (self.target, self.anchor) if self.anchor else (self.target,)

    @property
    def in_any_color(self) -> "Trigger":
        return _in_any_color(self)

    @property
    def is_sound(self) -> bool:
        return self.verb in TRIGGER_VERBS and (self.anchor is not None) == (self.verb in PLACING)

    def covers(self, other: "Trigger") -> bool:
        return (
            self.verb is other.verb
            and self.target.covers(other.target)
            and (self.anchor is None or self.anchor.covers(other.anchor))
        )


@lru_cache(8192)
def _in_any_color(trigger: Trigger) -> Trigger:
    return Trigger(trigger.verb, *(sort.in_any_color for sort in trigger.sorts))


IN_PASSING = (AgentVerb.COME_NEXT_TO, Verb.GO_TO, Verb.PUT_DOWN)
"""These happen all the time, so they are credited with an effect only when nothing else was done."""
PLACING = (Verb.PUT_NEXT_TO, AgentVerb.PUT_ON)
SIDED = (Verb.PUT_NEXT_TO, AgentVerb.COME_NEXT_TO)
TOGGLING = (Verb.OPEN, Verb.CLOSE, Verb.UNPACK, AgentVerb.TOGGLE)
TRIGGER_VERBS = (*IN_PASSING, *PLACING, *TOGGLING, Verb.PICK_UP, Verb.PASS, AgentVerb.STEP_ON)


class Test(StrEnum):
    DID = "did"
    ALL = "did to all"
    """The trigger has been done to every such thing that is known, and there are several."""
    TIMES = "did so many times"
    NEVER = "never did"
    """With a sort in place of a trigger, that no such thing is held."""
    HOLDING = "holding"
    SEEN = "seen"
    """It was among the episode's first sights, and so may be a cue."""
    TOLD = "told"
    # The rest are about the trigger's own thing.
    COLOR = "color"
    ANCHOR_COLOR = "anchor's color"
    HOLDING_ALIKE = "holding one of its color"
    MATCHES = "of the color of"
    PAIRED = "paired"
    """Its anchor has the same color or another, as the word says."""
    SIDE = "side"
    """The side of the thing on which the agent is, or that of the anchor on which the thing is put."""
    CLEAR = "with room behind it"
    LIES = "lies"
    """Among its twins, it lies farthest toward that side."""
    PLACE = "place"
    """Its room, by the colors of the doors that led there."""


OF_THE_THING = tuple(Test)[tuple(Test).index(Test.COLOR) :]
OF_THE_PAST = (Test.DID, Test.ALL, Test.HOLDING)
"""The facts that a plan can bring about."""


class Fact(NamedTuple):
    test: Test
    trigger: Trigger | None = None
    sort: Sort | None = None
    word: str = ""

    @property
    def in_any_color(self) -> "Fact":
        return _fact_in_any_color(self)

    @property
    def is_sound(self) -> bool:
        if self.test is Test.NEVER:
            return self.denied.is_sound
        return (
            (self.trigger is not None) == (self.test in (Test.DID, Test.ALL, Test.TIMES))
            and (self.sort is not None)
            == (self.test in (Test.HOLDING, Test.SEEN, Test.HOLDING_ALIKE, Test.MATCHES))
            and (self.test not in (Test.SIDE, Test.LIES) or self.word in tuple(Compass))
        )

    @property
    def action(self) -> Trigger | None:
        """What brings it about, if anything does."""
        return Trigger(Verb.PICK_UP, self.sort) if self.sort and self.test is Test.HOLDING else self.trigger

    @property
    def denied(self) -> "Fact":
        """The fact that a `NEVER` denies."""
        return self._replace(test=Test.DID if self.trigger else Test.HOLDING)

    def holds_in(self, facts: Container["Fact"]) -> bool:
        return self.denied not in facts if self.test is Test.NEVER else self in facts


@lru_cache(8192)
def _fact_in_any_color(fact: Fact) -> Fact:
    """A place then goes by the number of its doors."""
    test, trigger, sort, word = fact
    if test is Test.PLACE:
        return Fact(test, word=" ".join("a" for _ in word.split()))
    return (
        fact
        if test is Test.SEEN
        else Fact(test, trigger and trigger.in_any_color, sort and sort.in_any_color, word)
    )


Facts: TypeAlias = tuple[Fact, ...]
SAME_COLOR, OTHER_COLOR = Fact(Test.PAIRED, word="its"), Fact(Test.PAIRED, word="another")


def implied(facts: Iterable[Fact]) -> dict[Fact, None]:
    """The facts in their order, each followed by its form in any color."""
    return {form: None for fact in facts for form in (fact, _fact_in_any_color(fact))}


class Happens(StrEnum):
    ENTERS = "enters"
    LIFTS = "lifts"
    PUSHES = "pushes"
    BECOMES = "becomes"
    MOVES = "moves the agent"
    REWARD = "reward"
    PENALTY = "penalty"
    END = "end"
    SUCCESS = "success"


class Role(StrEnum):
    TARGET = "target"
    ANCHOR = "anchor"
    HELD = "held"
    UNDERFOOT = "underfoot"
    """The target of a step, which shows again only once the agent looks back."""
    ELSEWHERE = "elsewhere"


class Effect(NamedTuple):
    happens: Happens
    role: Role | None = None
    """What changes."""
    result: Sort | None = None
    """What it becomes, or None if it vanishes. With no color, it keeps its own."""
    subject: Sort | None = None
    """What changes elsewhere or in hand, or None if the result appears on bare floor."""
    word: str = ""
    """How the agent is moved."""

    @property
    def is_late(self) -> bool:
        """Whether it may happen unseen, so that not seeing it is no evidence."""
        return self.role in (Role.UNDERFOOT, Role.ELSEWHERE)

    def changes(self, trigger: Trigger) -> tuple[Sort | None, Sort | None]:
        """What changes when it follows that trigger, and into what."""
        subject = self.subject
        if self.role not in (Role.HELD, Role.ELSEWHERE):
            subject = trigger.anchor if self.role is Role.ANCHOR else trigger.target
        is_recolored = self.result and subject and not self.result.color
        return subject, self.result._replace(color=subject.color) if is_recolored else self.result  # type: ignore[union-attr]


ENTERS, LIFTS, PUSHES, REWARD, PENALTY, END, SUCCESS = (
    Effect(happens) for happens in Happens if happens not in (Happens.BECOMES, Happens.MOVES)
)


class Trial(NamedTuple):
    """One piece of evidence: a trigger, how things stood, and what came of it."""

    trigger: Trigger
    facts: Facts = ()
    """Those of the past are in the order in which they came about."""
    effects: tuple[Effect, ...] = ()
    reward: float = 0.0
    """What it brought beyond the usual reward of a step."""
    denied: tuple[Effect, ...] | None = None
    """If given, it is a second look at an earlier trial, and these late effects had not happened."""
    is_shared: bool = False
    """Whether another trigger may have had these effects instead."""
    times: int = 1
    in_a_row: int = 1
    """How often it has come about since the trigger last had other effects."""
    episode: int = 0
    step: int = 0
    """When it first came about. Episodes are numbered once they have ended, from 1."""

    def shows(self, effect: Effect) -> bool | None:
        """Whether the effect happened, or None if the trial does not tell."""
        if effect in self.effects:
            return True
        return False if (effect in (self.denied or ()) if effect.is_late else self.denied is None) else None


class Rule(NamedTuple):
    trigger: Trigger
    """It has a color only if all the hits had that one."""
    effect: Effect
    conditions: Facts
    """The fewest facts that tell the hits from the misses."""
    common: Facts
    """All that the hits had in common, in the order of the latest."""
    hits: int
    misses: int
    reward: float
    is_sure: bool
    """Whether it held when last tried, and some hit can have had no other cause."""

    @property
    def chance(self) -> float:
        return self.hits / (self.hits + self.misses)

    def applies(self, facts: Container[Fact]) -> bool:
        """Whether the conditions hold, as far as they do not depend on which thing is chosen."""
        return all(fact.test in OF_THE_THING or fact.holds_in(facts) for fact in self.conditions)


class Task(NamedTuple):
    """A trigger to bring about."""

    trigger: Trigger
    facts: Facts = ()
    """What is to hold at that time."""
    is_every: bool = False
    """Whether it is to be done to all such things."""


def choice_in(facts: Facts) -> frozenset[Fact]:
    """Which twin was chosen, and on what sights. Empty where there were no twins."""
    has_twins = any(fact.test is Test.LIES for fact in facts)
    return frozenset(fact for fact in facts if has_twins and fact.test in (Test.LIES, Test.SEEN))
