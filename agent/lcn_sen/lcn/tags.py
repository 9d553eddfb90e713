"""What the network says of a word: its tags, and its links to other words.

A deed is tagged on its verb or, where that is left out, on its thing. A thing is tagged on its noun.
A pronoun has no tag: the deed is linked to the noun that it stands for.
"""

from enum import StrEnum
from typing import TypeAlias

from lcn_sen.readings import EVERY, Relation, State
from lcn_sen.skills import SKILLS, Abilities
from lcn_sen.vocabulary import Color, Kind, Verb

Tag: TypeAlias = str | int | None
Tagset: TypeAlias = dict[str, tuple[Tag, ...]]
"""The values that each tag takes. The first is that of a word which does not have it."""


class Deed(StrEnum):
    """The values of the tag `deed` other than verbs."""

    AVOID = "avoid"
    MOTION = "motion"
    """A turn or a few steps. On the way to something else, it is only advice."""
    UNKNOWN = "unknown deed"
    UNKNOWN_THING = "unknown thing"


class Noun(StrEnum):
    """The values of the tag `noun` other than kinds."""

    OBJECT = "object"
    ONE = "one"
    """Of the kind of the word that it is `like`."""


DEED_TAGS = ("is_alternative", "is_given", "unlocks", "carries")
"""A deed `is_given` where it may only repeat an earlier one, as in "once you have the key".

One `carries` where the words leave it open whether a thing is put down, as in "bring the key to the door".
"""
DEED_LINKS = ("target", "anchor", "before")
"""A deed is done after all that precede it in the text, unless it comes `before` one of them."""
NOUN_LINKS = ("related", "excepted", "like")
LINKS = (*DEED_LINKS, *NOUN_LINKS)


def tagset_for(abilities: Abilities) -> Tagset:
    flag = (False, True)
    return {
        "deed": (None, *Deed, *abilities.verbs),
        "noun": (None, *Noun, *abilities.kinds),
        **dict.fromkeys((*DEED_TAGS, "is_other", "is_definite"), flag),
        "color": (None, *Color),
        "qualifier": (None, *abilities.qualifiers),
        "state": (None, *State),
        "relation": (None, *Relation),
        "amount": (1, EVERY, 2, 3),
    }


def kinds_for(verb: Verb) -> tuple[Kind, ...]:
    """The kinds that a step may target."""
    return (Kind.DOOR, *SKILLS[verb].targets) if verb is Verb.PASS else SKILLS[verb].targets
