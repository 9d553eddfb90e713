"""How a mission names things, for the splitting and for the referents."""

import re
from typing import NamedTuple

from lcn_sen.words import COLOR_WORDS, GENERAL_NOUNS, KIND_WORDS

COLOR = "|".join([*COLOR_WORDS, "gray"])
NOUN = "|".join([*KIND_WORDS, *sorted(GENERAL_NOUNS)])
_SIDE = r"(?:on|to|at) (?:your|the) (?:left|right)(?: hand)?(?: side)?"
_PLACE = rf"(?:{_SIDE}|(?:in front|ahead|left|right) of you|behind you|straight ahead)"
MENTION = re.compile(
    r"\b(?:(?:the|an?|any|some|that|this|your) )?(?P<side>(?:left|right|front) )?"
    rf"(?P<name>(?:(?:{COLOR}) )?(?:{NOUN}|goal(?! is\b)(?: square)?)|(?:{COLOR}) (?:one|square))\b"
    rf"(?P<trait>(?: (?:that is|thats|which is))? (?:{COLOR})\b)?"
    rf"(?P<place>(?: (?:that is|thats|which is))? {_PLACE})?"
)
IT = re.compile(r"(?<!appreciate )(?<!love )(?<!about )\bit\b(?! (is|would|doesnt|does|possible)\b)")
LETTING_GO = re.compile(r"\b(put|place|drop|set|lay|leave|release|let go|close|shut|move|aside|way)\b")
ANCHOR = re.compile(r" (next to|beside|near|by) .*")


class Piece(NamedTuple):
    text: str
    joined: bool = False
    """Whether a bare "and" ties it to the clause before."""
