"""Hand-written checks that turn a sentence away, with the reason, before the network reads it.

They only ever refuse. Which subgoal an accepted sentence means is up to the network.
"""

import re
from collections.abc import Collection
from itertools import pairwise

from nltk.metrics import edit_distance

from lcn_sen.lcn.networks import MAX_WORDS
from lcn_sen.limits import MAX_CHARACTERS
from lcn_sen.words import COLOR_WORDS, KIND_WORDS, words_of

ABILITIES = "I can pick up a key, a ball or a box, or open a door"

_NEGATIONS = {
    *("not", "no", "never", "nothing", "none", "non", "neither", "nor", "cannot", "except", "without"),
    *("but", "avoid", "stop", "instead", "unless", "other", "besides"),
    *("dont", "doesnt", "didnt", "cant", "wont", "isnt", "arent", "shouldnt", "mustnt", "wouldnt", "couldnt"),
}
_IDIOMS = re.compile(
    r"\b(why dont you|dont (care|mind|forget)|doesnt matter|no matter|sorry but|all right|right (now|away)"
    r"|throw open)\b"
)
"""These negate nothing and name no place."""
_PLACES = {"left", "right", "behind", "front", "near", "beside", "nearest", "closest", "farthest", "furthest"}
_OTHER_ACTIONS = {"drop", "put", "place", "close", "shut", "lock", "throw", "kick", "break", "toggle"}
_GENERAL_NOUNS = {"object", "objects", "thing", "things", "item", "items", "something", "anything"}
_ORDINALS = {"first", "second", "next"}
_NAMES = {*COLOR_WORDS, *KIND_WORDS}
_TRAITS = re.compile(
    r"\b(locked|closed|nearby|big|large|small|little|bright|shiny|(that is|which is|thats) (open|unlocked)"
    rf"|(the|an|any) (open|opened|unlocked)(?= ({'|'.join(KIND_WORDS)})))\b"
)
"""Harmless beside a color, but without one they would be the only thing that picks the object out."""


def objection(sentence: str, vocabulary: Collection[str]) -> str:
    """Why LCN cannot read this sentence, or "" if it can."""
    if len(sentence) > MAX_CHARACTERS or len(words := words_of(sentence)) > MAX_WORDS:
        return f"the sentence is too long: the limit is {MAX_WORDS} words and {MAX_CHARACTERS} characters"
    if not words:
        return "the sentence has no words"
    for word, following in pairwise((*_IDIOMS.sub("", " ".join(words)).split(), "")):
        if word in _NEGATIONS:
            return f"I cannot represent a negation or an exception ({word!r}); name the object that you want"
        if (
            word in _PLACES
            or (word, following) == ("next", "to")
            or (word in _ORDINALS and following in _NAMES)
        ):
            return f"I cannot represent where an object is ({word!r}); name its color and kind"
        if word in _OTHER_ACTIONS:
            return f"I cannot represent the action {word!r}; {ABILITIES}"
    for word in words:
        if word not in vocabulary:
            return f"I do not know the word {word!r}{_suggestion(word)}"
    colors = [word for word in words if word in COLOR_WORDS]
    nouns = [word for word in words if word in KIND_WORDS or word in _GENERAL_NOUNS]
    if len(set(colors)) > 1 or len(set(nouns)) > 1 or (len(nouns) > 1 and "and" in words):
        return "I cannot represent a sentence about more than one object or color; ask for one at a time"
    if nouns and "by" in words[words.index(nouns[0]) :]:
        return "I cannot represent where an object is ('by'); name its color and kind"
    if not colors and (trait := _TRAITS.search(" ".join(words))):
        return f"I cannot tell objects apart by {trait[0]!r}; name the color"
    return ""


def _suggestion(word: str) -> str:
    for known in (*COLOR_WORDS, *KIND_WORDS, "open", "pick"):
        if edit_distance(word, known, transpositions=True) == 1:
            return f"; did you mean {known!r}?"
    return ""
