"""Hand-written checks that turn a sentence away, with the reason, before a network values subgoals for it.

They only ever refuse. Which subgoal an accepted sentence means is up to the network.
"""

import re
from collections.abc import Collection
from itertools import pairwise

from lcn_sen.language.words import COLOR_WORDS, GENERAL_NOUNS, KIND_WORDS, length_fault, words_of
from lcn_sen.practice import Skills

ABILITIES: dict[Skills, str] = {
    "paper": "I can pick up a key, a ball or a box, or open a door",
    "all": "I can go to a thing, pick up a key, a ball or a box, put it down, aside or next to another, "
    "open or close a door, or look around",
}

_NEGATIONS = {
    *("not", "no", "never", "nothing", "none", "non", "neither", "nor", "cannot", "except", "without"),
    *("but", "avoid", "stop", "instead", "unless", "other", "besides"),
    *("dont", "doesnt", "didnt", "cant", "wont", "isnt", "arent", "shouldnt", "mustnt", "wouldnt", "couldnt"),
}
_IDIOMS = re.compile(
    r"\b(why dont you|dont (care|mind|forget)|doesnt matter|no matter|sorry but|all right|right (now|away)"
    r"|throw open)\b"
)
"""Phrases that only look like a negation, a place or another action."""
_COMPARISONS = {"nearest", "closest", "farthest", "furthest"}
_PLACES = {
    "all": _COMPARISONS,
    "paper": {*_COMPARISONS, "left", "right", "behind", "front", "near", "beside"},
}
_ROUGH_ACTIONS = {"lock", "throw", "kick", "break", "toggle"}
_OTHER_ACTIONS = {"all": _ROUGH_ACTIONS, "paper": {*_ROUGH_ACTIONS, "drop", "put", "place", "close", "shut"}}
_NOUN = "|".join([*KIND_WORDS, *GENERAL_NOUNS])
_LINK = r"(?:next|close|adjacent) to|beside|near|by|alongside"
_NAME = rf"\b(?:{_NOUN}|whatever|{'|'.join(COLOR_WORDS)})\b"
_PLACING = re.compile(
    r"\b(put|plac|drop|set|lay|leave|mov|position|bring|carry|deposit|goes|belongs"
    r"|take\b.*(?<!next)(?<!close)(?<!adjacent) to )"
)
"""'Take the ball next to the box' may say where the ball lies, so only a bare 'to' makes taking a placing."""
_TWO_THINGS = re.compile(rf"(.*{_NAME}.*?) (?:{_LINK}|to) (.*{_NAME}.*)")
_BY_ANOTHER = re.compile(rf"\b(?:{_NOUN}) (?:.* )?({_LINK})\b")
_BY_A_SIDE = re.compile(r"\b(behind|(?:left|right|front|back|ahead) of) (?:it|the|an?|that)\b")
_ORDINALS = {"first", "second", "next"}
_NAMES = {*COLOR_WORDS, *KIND_WORDS}
_TRAITS = re.compile(
    r"\b(locked|(?<!be )closed|nearby|big|large|small|little|bright|shiny"
    r"|(that is|which is|thats) (open|unlocked)"
    rf"|(the|an|any) (open|opened|unlocked)(?= ({'|'.join(KIND_WORDS)})))\b"
)
"""Harmless beside a color, but without one they would be the only thing that picks the object out."""


def objection(sentence: str, vocabulary: Collection[str], skills: Skills) -> str:
    """Why LCN cannot read this sentence, or "" if it can."""
    if fault := length_fault(sentence):
        return fault
    words = words_of(sentence)
    text = " ".join(words)
    for word, following in pairwise((*_IDIOMS.sub("", text).split(), "")):
        if word in _NEGATIONS:
            return f"I cannot represent a negation or an exception ({word!r}); name the object that you want"
        if word in _PLACES[skills] or (word in _ORDINALS and following in _NAMES):
            return _misplaced(word)
        if word in _OTHER_ACTIONS[skills]:
            return f"I cannot represent the action {word!r}; {ABILITIES[skills]}"
    if side := _BY_A_SIDE.search(text):
        return _misplaced(side[1])
    if re.search(r"\b(next|first|second) room\b", text):
        return "I cannot tell rooms apart; name a door to go through, or a thing to go to"
    for word in words:
        if word not in vocabulary:
            return f"I do not know the word {word!r}{_suggestion(word)}"
    is_placing = skills == "all" and _PLACING.search(text)
    halves = _TWO_THINGS.fullmatch(text) if is_placing else None
    return next(filter(None, map(_not_one_thing, halves.groups() if halves else [text])), "")


def _misplaced(word: str) -> str:
    return f"I cannot represent where an object is ({word!r}); name its color and kind"


def _not_one_thing(text: str) -> str:
    words = text.split()
    colors = [word for word in words if word in COLOR_WORDS]
    nouns = [word for word in words if word in KIND_WORDS or word in GENERAL_NOUNS]
    if link := _BY_ANOTHER.search(text):
        return _misplaced(link[1])
    if len(set(colors)) > 1 or len(set(nouns)) > 1 or (len(nouns) > 1 and "and" in words):
        return "I cannot represent a sentence about more than one object or color; ask for one at a time"
    if not colors and (trait := _TRAITS.search(text)):
        return f"I cannot tell objects apart by {trait[0]!r}; name the color"
    return ""


def _suggestion(word: str) -> str:
    from nltk.metrics import edit_distance

    for known in (*COLOR_WORDS, *KIND_WORDS, "open", "pick"):
        if abs(len(word) - len(known)) <= 1 and edit_distance(word, known, transpositions=True) == 1:
            return f"; did you mean {known!r}?"
    return ""
