"""How a mission was understood: its steps in order, and what each is about.

>>> key = Mention(1, Kind.KEY, Color.RED)
>>> Reading((Step(Verb.PICK_UP, key), Step(Verb.OPEN, Mention(2, Kind.DOOR), unlocks=True))).sentences()
['pick up the red key', 'unlock a door']
"""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from lcn_sen.language.words import plural
from lcn_sen.vocabulary import PLACE_KINDS, Color, Kind, Qualifier, Verb

EVERY = 0
"""The `amount` of a mention that means all that fit."""


class State(StrEnum):
    """A member's place is its code, in weights and on the wire, so add one only at the end."""

    LOCKED = "locked"
    UNLOCKED = "unlocked"
    CLOSED = "closed"
    OPEN = "open"
    HELD = "held"


class Relation(StrEnum):
    """How a thing stands to another. Like `State`, it is only appended to."""

    NEAR = "nearest to"
    FAR = "farthest from"
    """From the agent, if there is no other thing."""
    FITS = "for"
    """A key for its door, or a door for its key."""
    MATCHES = "that matches"
    """If there is no other thing, one that lies elsewhere."""
    SAME_COLOR = "of the same color as"
    SAME_KIND = "of the same kind as"
    BEHIND = "behind"
    """Beyond a door."""
    INSIDE = "inside"


class Mention(NamedTuple):
    """What a mission says of a thing. The map then shows which things fit."""

    number: int
    """Mentions with one number are of one thing: once a step has used it, later ones keep to it."""
    kind: Kind | None = None
    """None stands for an object that can be carried."""
    color: Color | None = None
    qualifier: Qualifier | None = None
    state: State | None = None
    relation: Relation | None = None
    related: "Mention | None" = None
    exceptions: tuple["Mention", ...] = ()
    """What fits one of these will not do. An exception with no kind is of any kind."""
    amount: int = 1
    """How many different things the step is done to, or `EVERY`."""
    is_other: bool = False
    """Whether it must differ from the things that earlier steps used."""

    def __str__(self) -> str:
        return " ".join(filter(None, (self._name(), self.qualifier, self._relation(), self._exceptions())))

    def _name(self) -> str:
        noun, is_held = self.kind or "object", self.state is State.HELD
        other = ("remaining" if self.amount == EVERY else "other") * self.is_other
        traits = (other, None if is_held else self.state, self.color)
        name = " ".join(filter(None, (*traits, plural(noun) if self.amount > 1 else noun)))
        is_definite = self.color or self.qualifier or self.relation or is_held or self.is_other
        if self.amount != 1:
            article = {EVERY: "every", 2: "two", 3: "three"}.get(self.amount, str(self.amount))
        elif is_definite or self.kind in (Kind.GOAL, *PLACE_KINDS):
            article = "the"
        else:
            article = "an" if name[0] in "aeiou" else "a"
        return f"{article} {name}{' that you hold' * is_held}"

    def _relation(self) -> str:
        other = self.related or ("you" if self.relation is Relation.FAR else "one elsewhere")
        return f"{self.relation} {other}" if self.relation else ""

    def _exceptions(self) -> str:
        return f"but not {' or '.join(map(str, self.exceptions))}" if self.exceptions else ""


class Step(NamedTuple):
    """Passing through a door is more than opening it, so `Verb.PASS` takes a door as well as a gap."""

    verb: Verb
    target: Mention | None = None
    """None only for looking around."""
    anchor: Mention | None = None
    """What the target is put next to, or the floor that it is dropped on."""
    unlocks: bool = False
    """Whether a locked door is meant, where there is one."""
    is_alternative: bool = False
    """Whether it may be done in place of the step before."""


class Reading(NamedTuple):
    """A mission's steps, or else the reason why there are none."""

    steps: tuple[Step, ...] = ()
    """In the order in which they are to be done."""
    avoided: tuple[Mention, ...] = ()
    """What the mission forbids, unless one of its steps asks for it."""
    confidence: float = 1.0
    """The probability of the reader's least certain choice."""
    refusal: str = ""

    def sentences(self) -> list[str]:
        """One for each step with its alternatives, and then one for each thing to avoid."""
        sentences: list[str] = []
        used: set[int] = set()
        chosen: set[int] = set()

        def name(mention: Mention) -> str:
            is_exact = mention.kind and mention.color and mention.number not in chosen
            if mention.number not in used or (is_exact and mention.amount == 1):
                return str(mention)
            noun = mention.kind or "object"
            return f"that {noun}" if mention.amount == 1 else f"those {plural(noun)}"

        before = Step(Verb.LOOK_AROUND)
        for step in self.steps:
            words = ["unlock" if step.unlocks else str(step.verb)]
            words += [name(step.target)] if step.target else []
            if step.anchor:
                words += ["on" if step.anchor.kind in PLACE_KINDS else "next to", name(step.anchor)]
            if step.is_alternative and sentences:
                words = [f"{sentences.pop()}, or", *words]
                chosen |= {option.target.number for option in (before, step) if option.target}
            sentences.append(" ".join(words))
            used |= {mention.number for mention in (step.target, step.anchor) if mention}
            before = step
        return sentences + [
            f"leave {re.sub('^an? ', 'every ', str(mention))} alone" for mention in self.avoided
        ]


def unclear_amount(steps: Sequence[Step]) -> str:
    """Say why steps about several things cannot be done one thing at a time, or return ""."""
    counted: set[int] = set()
    for before, step in zip((None, *steps), steps, strict=False):
        own = [mention for mention in (step.target, step.anchor) if mention]
        rivals = (
            {mention for mention in (before.target, before.anchor) if mention}
            if before and step.is_alternative
            else set(own)
        )
        if any(mention.amount != 1 for mention in rivals.symmetric_difference(own)):
            return "I cannot choose between alternatives of which one is several things"
        counted |= {mention.number for mention in own}
        for mention in own:
            while mention.related:
                mention = mention.related
                if mention.amount != 1 and mention.number not in counted:
                    return f"I cannot tell a thing by {mention}; name one other thing"
    return ""
