"""Tells LCN which words name something in the level. Such words become one token: flags, and the name.

The network still decides whether the word is a noun there, as in "water the plant".
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache

from lcn_sen.language.words import plural, shortened
from lcn_sen.lcn.tokens import COLOR_FLAG, FLAGS, KIND_FLAG, PLURAL_FLAG, head_of, tokens_of
from lcn_sen.vocabulary import Color, Kind, Lexicon

_SHORTEST_MISSPELT = 4
_ODD_PLURALS = (("f", "ves"), ("fe", "ves"), ("o", "oes"), ("man", "men"), ("us", "i"), ("ouse", "ice"))
_OWN_MEANING = frozenset((*Kind, *Color, "tile", "square", "room", "wall", "lava", "object"))
"""Alone, these do not stand for a longer name that ends in them."""


def flagged(tokens: Sequence[str], lexicon: Lexicon, known: Container[str]) -> list[str]:
    """Replace each name by its token. A word that is not `known` may be a name with a typo."""
    spellings, typos = _spellings(lexicon)
    words, longest = [token.casefold() for token in tokens], max(map(len, spellings), default=0)
    result, at = list[str](), 0
    while at < len(words):
        phrases = (tuple(words[at:end]) for end in range(min(at + longest, len(words)), at, -1))
        phrase = next(filter(spellings.__contains__, phrases), ())
        near = () if phrase or words[at] in known else sorted(shortened(words[at]) & typos.keys(), key=len)
        result.append(spellings[phrase] if phrase else typos[near[-1]] if near else tokens[at])
        at += len(phrase) or 1
    return result


@lru_cache(64)
def _spellings(lexicon: Lexicon) -> tuple[dict[tuple[str, ...], str], dict[str, str]]:
    """Each name's token by the ways to write it, and by those with a letter left out."""
    spellings, heads = dict[tuple[str, ...], str](), defaultdict[str, list[str]](list)
    for name in lexicon.kinds:
        if (head := head_of(name)) and head not in _OWN_MEANING:
            heads[head].append(name)
    # "The plate" is the pressure plate, unless there are two sorts.
    ways = [(head, names[0]) for head, names in heads.items() if len(names) == 1]
    ways += [(text, name) for name in lexicon.kinds for text in (name.replace(" ", ""), name)]
    for text, name in ways:
        spellings |= {tuple(tokens_of(form)): KIND_FLAG + PLURAL_FLAG + name for form in _plurals(text)}
        spellings[tuple(tokens_of(text.removesuffix("s")))] = KIND_FLAG + name
    spellings |= {tuple(tokens_of(text)): KIND_FLAG + name for text, name in ways}
    for name in lexicon.colors:
        for text in (name.replace(" ", ""), name):
            spellings[tuple(tokens_of(text))] = COLOR_FLAG + KIND_FLAG * (name in lexicon.kinds) + name
    spellings.pop((), None)
    typos = {
        variant: token
        for (word, *more), token in spellings.items()
        if not more and len(token.lstrip(FLAGS)) >= _SHORTEST_MISSPELT
        for variant in shortened(word)
        # With its first letter changed, it is too often another word.
        if variant[:1] == word[0] and len(variant) >= _SHORTEST_MISSPELT
    }
    return spellings, typos


def _plurals(name: str) -> Iterator[str]:
    yield plural(name)
    yield from (name.removesuffix(one) + many for one, many in _ODD_PLURALS if name.endswith(one))
