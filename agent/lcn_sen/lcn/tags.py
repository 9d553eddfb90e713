"""What the network says of a word: its tags, and its links to other words.

A clause's `verb` tag is on its verb or, where that is left out, on its thing. A thing is tagged on its noun.
A pronoun has no tag: the verb is linked to the noun that it stands for.
"""

from enum import StrEnum
from typing import TypeAlias

from lcn_sen.readings import EVERY, Relation, State
from lcn_sen.skills import SKILLS, Abilities
from lcn_sen.vocabulary import Color, Kind, Verb

Tag: TypeAlias = str | int | None
Tagset: TypeAlias = dict[str, tuple[Tag, ...]]
"""The values that each tag takes. The first is that of a word which does not have it."""


class SpecialVerb(StrEnum):
    """The values of the tag `verb` that name no skill."""

    AVOID = "avoid"
    MOTION = "motion"
    """A turn or a few steps. On the way to something else, it is only advice."""
    UNKNOWN = "unknown verb"
    UNKNOWN_THING = "unknown thing"


class Noun(StrEnum):
    """The values of the tag `noun` other than kinds."""

    OBJECT = "object"
    ONE = "one"
    """As in "the red one", whose kind is that of the noun that its link `like` points to."""


VERB_TAGS = ("is_alternative", "is_given", "unlocks", "carries")
"""A verb `is_given` where it may only repeat an earlier one, as in "once you have the key".

A verb `carries` where it is left open whether a thing is put down, as in "bring the key to the door".
"""
VERB_LINKS = ("target", "anchor", "before")
"""A clause is done after all that precede it in the text, unless its verb links `before` to one of them."""
NOUN_LINKS = ("related", "excepted", "like")
LINKS = (*VERB_LINKS, *NOUN_LINKS)


def tagset_for(abilities: Abilities) -> Tagset:
    flag = (False, True)
    return {
        "verb": (None, *SpecialVerb, *abilities.verbs),
        "noun": (None, *Noun, *abilities.kinds),
        **dict.fromkeys((*VERB_TAGS, "is_other", "is_definite"), flag),
        "color": (None, *Color),
        "qualifier": (None, *abilities.qualifiers),
        "state": (None, *tuple(State)[:5]),
        "relation": (None, *Relation),
        "amount": (1, EVERY, 2, 3),
    }


def kinds_for(verb: Verb) -> tuple[Kind, ...]:
    """The kinds that a step may target."""
    return (Kind.DOOR, *SKILLS[verb].targets) if verb is Verb.PASS else SKILLS[verb].targets
