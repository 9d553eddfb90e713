"""Randomizes a finished mission's words, as a level with types and colors of its own would have them."""

import re

from lcn_sen.lcn.grammar.templates import LISTS, Templates, Words
from lcn_sen.lcn.tags import FAULTS, Noun
from lcn_sen.lcn.tokens import COLOR_FLAG, KIND_FLAG, PLURAL_FLAG
from lcn_sen.vocabulary import COLORS, TILE, Color, Kind

_ALSO_NAMES = frozenset(re.findall("[a-z]+", str(LISTS["names"][:4]))) | {
    "switch",
    "trigger",
    "press",
    "step",
}


_NEVER_FLAGGED = frozenset(re.findall("[a-z]+", str([LISTS["hazard"], LISTS["hazard_name"]]))) | {
    "the",
    "and",
}
"""A hazard that the level has a type for is more than advice."""


def with_own_words(words: Words, templates: Templates) -> None:
    if templates.chance(0.15):
        _recolor(words, templates)
    for word in words:
        noun, text = word.tags.get("noun"), word.text.removesuffix("s")
        if noun is Kind.GOAL:
            is_plain_goal = word.tags.get("color") in (None, Color.GREEN) and word.tags.get("amount", 1) == 1
            if text in ("tile", "floor") or not (is_plain_goal or text in LISTS["goal_words"]):
                word.tags["noun"] = TILE
        elif noun or word.tags.get("verb") in FAULTS:
            continue
        # A level's name may also be a verb or an adjective, as "water" and "gold" are.
        elif (
            len(text) > 2
            and text.isalpha()
            and templates.chance(_flagged_share(text, bool(word.tags.get("verb"))))
        ):
            word.text = KIND_FLAG + PLURAL_FLAG * (text != word.text) + text


def _flagged_share(word: str, is_verb: bool) -> float:
    if word in _NEVER_FLAGGED:
        return 0
    return (0.2 if is_verb else 0.08) if word in _ALSO_NAMES else 0.002


def _recolor(words: Words, templates: Templates) -> None:
    """Put a level's own color in place of some that are always called by their usual names."""
    for color in templates.rng.sample(COLORS, 3):
        nouns = [word for word in words if word.tags.get("color") is color]
        naming = [word for word in words if word.text == color]
        if nouns and len(naming) >= len(nouns):
            name = templates.own_name("hues")
            flags = COLOR_FLAG + KIND_FLAG * templates.chance(0.03)
            for word in naming:
                word.text = flags + name
            for noun in nouns:
                noun.tags["color"] = Noun.NAMED
