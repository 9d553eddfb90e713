"""What the network says of a word: its tags, and its links to other words.

A clause's `verb` tag is on its verb or, where that is left out, on its thing. A thing is tagged on its noun.
A pronoun has no tag: the verb is linked to the noun that it stands for.
"""

from enum import StrEnum
from typing import TypeAlias

from lcn_sen.readings import EVERY, Relation, State
from lcn_sen.skills import SKILLS, Abilities
from lcn_sen.vocabulary import ROOM, TILE, AgentVerb, AnyVerb, Color, Compass, Kind, Verb

Tag: TypeAlias = str | int | None
Tagset: TypeAlias = dict[str, tuple[Tag, ...]]
"""The values that each tag takes. The first is that of a word which does not have it."""


class SpecialVerb(StrEnum):
    """The values of the tag `verb` that name no skill."""

    AVOID = "avoid"
    MOTION = "motion"
    """A move that is no single action. On the way to something else, it is only advice."""
    UNKNOWN = "unknown verb"
    UNKNOWN_THING = "unknown thing"
    USE = "use"
    """A verb such as "chop", which is taken for interacting if its thing is of a level's own type."""
    TURN_AROUND = "turn around"
    IF = "if"
    IF_NOT = "if not"
    """The target of these two is the thing that has to have been seen, or not."""


class Noun(StrEnum):
    """The values of the tag `noun` other than kinds and details."""

    OBJECT = "object"
    ONE = "one"
    """As in "the red one", whose kind is that of the noun that its link `like` points to."""
    NAMED = "named"
    """Its kind is the name that the word is marked with. As a `color`, the nearest word marked as one."""


class Detail(StrEnum):
    """Values of the tag `noun` for a word that adds to the noun or verb that its link `related` points to.

    All but a trait are numbers: the word's digits, or else its `amount`.
    """

    AHEAD = "cells ahead"
    BACK = "cells back"
    LEFT = "cells left"
    RIGHT = "cells right"
    COUNT = "count"
    TIMES = "times"
    STATE = "state number"
    TRAIT = "trait"


class Branch(StrEnum):
    """The values of the tag `branch`: which condition a verb depends on."""

    EARLIER = "earlier"
    LATER = "later"
    OTHERWISE = "otherwise"


COUNTED = -1
"""The `amount` of a noun whose number is a `Detail`."""
LARGEST_SPELT = 12
CONDITIONS = (SpecialVerb.IF, SpecialVerb.IF_NOT)
FAULTS = (SpecialVerb.UNKNOWN, SpecialVerb.UNKNOWN_THING)

_FLAGS = ("is_alternative", "is_given", "unlocks", "carries")
VERB_TAGS = (*_FLAGS, "side", "branch")
"""A verb `is_given` where it may only repeat an earlier one, as in "once you have the key".

A verb `carries` where it is left open whether a thing is put down, as in "bring the key to the door".
"""
VERB_LINKS = ("target", "anchor", "before")
"""A clause is done after all that precede it in the text, unless its verb links `before` to one of them."""
NOUN_LINKS = ("related", "excepted", "like")
LINKS = (*VERB_LINKS, *NOUN_LINKS)


def reads_names(abilities: Abilities) -> bool:
    """Release 2's weights do not. They also lack the agent's verbs, and the tags that came with those."""
    return AgentVerb.STEP_ON in abilities.verbs


def tagset_for(abilities: Abilities) -> Tagset:
    is_open = reads_names(abilities)

    def values(*old: Tag, new: tuple[Tag, ...]) -> tuple[Tag, ...]:
        return old + new * is_open

    specials, states, relations = tuple(SpecialVerb), tuple(State), tuple(Relation)
    return {
        "verb": values(None, *specials[:4], *abilities.verbs, new=specials[4:]),
        "noun": values(None, Noun.OBJECT, Noun.ONE, *abilities.kinds, new=(Noun.NAMED, TILE, ROOM, *Detail)),
        **dict.fromkeys((*_FLAGS, "is_other", "is_definite"), (False, True)),
        "color": values(None, *Color, new=(Noun.NAMED,)),
        "qualifier": (None, *abilities.qualifiers),
        "state": values(None, *states[:5], new=states[5:]),
        "relation": values(None, *relations[:8], new=relations[8:]),
        "amount": values(1, EVERY, 2, 3, new=(COUNTED, *range(4, LARGEST_SPELT + 1))),
    } | (
        {"side": (None, *Compass), "compass": (None, *Compass), "branch": (None, *Branch)} if is_open else {}
    )


def kinds_for(verb: AnyVerb) -> tuple[Kind, ...]:
    """The kinds that a step may target."""
    return (Kind.DOOR, *SKILLS[verb].targets) if verb is Verb.PASS else SKILLS[verb].targets
