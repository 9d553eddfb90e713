"""A mission as words and punctuation marks. Letter case, quotes, spacing and "gray" make no difference."""

import re
from collections.abc import Iterable
from itertools import pairwise

from lcn_sen.language.words import APOSTROPHES, plain, plural

LONGEST_WORD = 24
"""A longer word is cut to this many letters."""
MARKS = {
    "?": "?",
    ".": ".!;\u3002",
    "\n": "\n\r\u2028",
    ">": ">\u2192\u21d2",
    "&": "&+",
    "/": "/",
    ",": ",:()[]*-\u2013\u2014\u2022\u3001",
}
"""Each mark, with the characters that count as it. A run of marks counts as the first of these in it."""

_MARK_OF = {character: mark for mark, characters in MARKS.items() for character in characters}
_RANKS = {mark: rank for rank, mark in enumerate(MARKS)}
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
"""These scripts are written without spaces, so each character is a token."""
_THOUGHT_TAG = re.compile("<(/?)(?:think|thinking|thoughts?|reasoning|scratchpad)>", re.IGNORECASE)
_ANSWER_TAG = re.compile("</?(?:answer|action|command|output)>", re.IGNORECASE)
_LETTERS = rf"[^\W\d_{IDEOGRAPHS}]++"
_TOKEN = re.compile(
    rf"[{IDEOGRAPHS}]|{_LETTERS}(?:[{APOSTROPHES}]{_LETTERS})?|(?:(?<![\w.)])-)?\d+(?:\.\d+)?"
    rf"|(?!(?<=\w)-\w)[{re.escape(''.join(_MARK_OF))}]"
)
_NO_SPACE = re.compile(rf" (?=[.,?])|(?<=[{IDEOGRAPHS}]) (?=[{IDEOGRAPHS}])")
KIND_FLAG, PLURAL_FLAG, COLOR_FLAG = "\x01", "\x02", "\x03"
FLAGS = KIND_FLAG + PLURAL_FLAG + COLOR_FLAG
"""A token that begins with some of these is one of a level's own names. No typed word can."""


def without_thoughts(mission: str) -> str:
    """Remove what a language model has tagged as reasoning. Its prompt may hold the opening tag."""
    parts = _THOUGHT_TAG.split(_ANSWER_TAG.sub("", mission))
    slashes = ["/", *parts[1::2], ""]
    return "\n".join(
        text for text, pair in zip(parts[::2], pairwise(slashes), strict=True) if pair == ("/", "")
    )


def tokens_of(mission: str) -> list[str]:
    return split(plain(mission))


def split(text: str) -> list[str]:
    tokens: list[str] = []
    for found in _TOKEN.findall(text):
        token = _MARK_OF.get(found) or ("grey" if found == "gray" else found[:LONGEST_WORD])
        if token in MARKS and tokens and tokens[-1] in MARKS:
            token = strongest(token, tokens.pop())
        tokens.append(token)
    return tokens


def strongest(*marks: str) -> str:
    return min(marks, key=_RANKS.__getitem__)


def quoted(tokens: Iterable[str]) -> str:
    words = " ".join(
        (plural(token) if PLURAL_FLAG in token else token).lstrip(FLAGS) for token in tokens
    ).split()
    return repr(_NO_SPACE.sub("", " ".join(words)).strip(" .,"))


def head_of(name: str) -> str | None:
    """The noun that ends a name of several words. "Power up" and "lever 2" have none."""
    words = tokens_of(name)
    return words[-1] if len(words) > 1 and len(words[-1]) > 2 and words[-1].isalpha() else None
