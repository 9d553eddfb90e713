"""What a sentence is about, for searching stored episodes. A plural is its singular, a color goes with
its thing, and articles do not count. The agent makes no use of this.
"""

import re
from functools import lru_cache

from lcn_sen.language.words import plural, words_of
from lcn_sen.records import Trajectory
from lcn_sen.vocabulary import THING_KINDS, Color

_COLORS, _NOUNS, _ARTICLES = frozenset(Color), frozenset(THING_KINDS), frozenset({"a", "an", "the"})


def singular(word: str) -> str:
    stem = re.sub("(?<=[bmr])ies$", "ys", word).removesuffix(
        "es" if word.endswith(("xes", "ches", "shes")) else "s"
    )
    return stem if len(stem) > 2 and not stem.endswith("s") else word


def forms_of(text: str) -> list[set[str]]:
    """For each word but the articles, return its singular and its plural."""
    stems = dict.fromkeys(map(singular, words_of(text)))
    return [{stem, plural(stem)} for stem in stems if stem not in _ARTICLES]


@lru_cache(maxsize=4096)
def terms_of(text: str) -> frozenset[str]:
    """Return the text's words in the singular, and pairs such as "red door".

    A color pairs with the next thing or, if an article or the end comes first, with the previous one. Between
    an article and any word but "one", it may be that of a level's own type, and so not of the previous thing.
    """
    words = list(map(singular, words_of(text)))
    terms, colors, noun = set(words), list[str](), ""
    for before, word, after in zip(("", *words), (*words, "the"), (*words[1:], "one", "one"), strict=False):
        if word in _COLORS:
            noun = "" if before in _ARTICLES and after != "one" else noun
            colors.append(word)
        elif word in _NOUNS or word in _ARTICLES:
            noun = word if word in _NOUNS else noun
            terms.update(f"{color} {noun}" for color in colors if noun)
            colors = []
    return frozenset(terms - _ARTICLES)


def sentence_about(trajectory: Trajectory, text: str) -> str:
    """Return the episode's first sentence that has all of the text's terms, or ""."""
    wanted = terms_of(text)
    return next((sentence for sentence in trajectory.all_sentences if wanted <= terms_of(sentence)), "")


def match_in(trajectory: Trajectory, text: str) -> tuple[str, list[tuple[int, int]]] | None:
    sentence = sentence_about(trajectory, text)
    return (sentence, [(0, len(sentence))]) if sentence else None
