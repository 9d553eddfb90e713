"""Hand-written checks that turn a sentence away, with the reason, before the network reads it.

They only ever refuse. Which subgoal an accepted sentence means is up to the network.
"""

import re
from collections.abc import Collection
from itertools import pairwise

from nltk.metrics import edit_distance

from lcn_sen.lcn.networks import MAX_WORDS
from lcn_sen.words import COLOR_WORDS, KIND_WORDS, words_of

MAX_CHARACTERS = 400
ABILITIES = "I can pick up a key, a ball or a box, or open a door"

_NEGATIONS = {
    *("not", "no", "never", "nothing", "none", "non", "neither", "nor", "cannot", "except", "without"),
    *("but", "avoid", "stop", "instead", "unless", "other", "besides"),
    *("dont", "doesnt", "didnt", "cant", "wont", "isnt", "arent", "shouldnt", "mustnt", "wouldnt", "couldnt"),
}
_IDIOMS = re.compile(
    r"\b(why dont you|dont (care|mind|forget)|doesnt matter|no matter|sorry but|right (now|away))\b"
)
"""These negate nothing and name no place."""
_PLACES = {"left", "right", "behind", "front", "near", "beside", "nearest", "closest", "farthest", "furthest"}
_OTHER_ACTIONS = {"drop", "put", "place", "close", "shut", "lock", "kick", "break", "toggle"}
_GENERAL_NOUNS = {"object", "objects", "thing", "things", "item", "items", "something", "anything"}


def objection(sentence: str, vocabulary: Collection[str]) -> str:
    """Why LCN cannot read this sentence, or "" if it can."""
    if len(sentence) > MAX_CHARACTERS or len(words := words_of(sentence)) > MAX_WORDS:
        return f"the sentence is too long: the limit is {MAX_WORDS} words and {MAX_CHARACTERS} characters"
    if not words:
        return "the sentence has no words"
    for word, following in pairwise((*_IDIOMS.sub("", " ".join(words)).split(), "")):
        if word in _NEGATIONS:
            return f"I cannot represent a negation or an exception ({word!r}); name the object that you want"
        if word in _PLACES or (word == "next" and (following == "to" or following in KIND_WORDS)):
            return f"I cannot represent where an object is ({word!r}); name its color and kind"
        if word in _OTHER_ACTIONS:
            return f"I cannot represent the action {word!r}; {ABILITIES}"
    for word in words:
        if word not in vocabulary:
            return f"I do not know the word {word!r}{_suggestion(word, vocabulary)}"
    colors = [word for word in words if word in COLOR_WORDS]
    nouns = [word for word in words if word in KIND_WORDS or word in _GENERAL_NOUNS]
    if len(set(colors)) > 1 or len(set(nouns)) > 1 or (len(nouns) > 1 and "and" in words):
        return "I cannot represent a sentence about more than one object or color; ask for one at a time"
    if not colors and {"locked", "closed"}.intersection(words):
        return "I cannot represent whether a door is locked or closed; name its color"
    return ""


def _suggestion(word: str, vocabulary: Collection[str]) -> str:
    close = [
        known
        for known in vocabulary
        if abs(len(known) - len(word)) <= 1 < len(known) - 1
        and edit_distance(word, known, transpositions=True) == 1
    ]
    close.sort(key=lambda known: known not in COLOR_WORDS and known not in KIND_WORDS)
    return f"; did you mean {close[0]!r}?" if close else ""
