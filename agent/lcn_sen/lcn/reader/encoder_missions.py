"""The English missions that a reader on an encoder learns from.

A word of another language only comes near its English twin. So that the likeliest reading of such a word is
the right one, these missions are shorter and plainer than the grammar's usual ones.
"""

from itertools import pairwise
from math import prod
from random import Random

from lcn_sen.lcn.grammar.missions import write_mission
from lcn_sen.lcn.grammar.noise import garbled
from lcn_sen.lcn.grammar.templates import Templates, Word, Words
from lcn_sen.lcn.tags import Deed, Noun, Tag
from lcn_sen.lcn.tokens import MARKS
from lcn_sen.skills import Abilities
from lcn_sen.vocabulary import PLACE_KINDS, THING_KINDS, Color, Kind, Verb

_KEPT: dict[Tag, float] = {
    Verb.CLOSE: 0.7,
    Verb.PUT_NEXT_TO: 0.45,
    Verb.GO_TO: 0.35,
    Verb.PASS: 0.35,
    Verb.OPEN: 0.24,
    Verb.PICK_UP: 0.19,
    Deed.AVOID: 0.6,
}
"""The share of missions that is kept, by their one deed."""
_ASKING = ("can", "could", "would", "will")
"""A request that starts so must be told from a real question."""
_POLITELY = "(can|can|could|would|will) you (please|help me|||)"
_NEARING = ("close", "closer", "near", "nearer", "approach")


def encoder_mission(rng: Random, abilities: Abilities) -> Words:
    while True:
        words, _ = write_mission(rng, abilities, most_deeds=rng.choice([1, 1, 2]))
        if words and rng.random() < _share_kept(words):
            return _restyled(garbled(words, rng, (), 0), rng)


def _share_kept(words: Words) -> float:
    deeds = [word for word in words if word.tags.get("deed")]
    verbs = [word.tags["deed"] for word in deeds]
    nouns = [noun for word in words if (noun := word.tags.get("noun"))]
    if not deeds:
        share = 0.5 if nouns else 0.05
    elif len(deeds) > 1:
        share = 0.18
    else:
        share = 1 if verbs == [Verb.GO_TO] and nouns == [Kind.GOAL] else _KEPT.get(verbs[0], 0.12)
    usual_length = 6 + 4 * max(1, len(deeds)) + 3 * (not deeds or Verb.PUT_NEXT_TO in verbs)
    factors = [
        # Where a language leaves out the pronoun, "can I" is also "can you".
        (not deeds and "i" in (word.text for word in words[:3]), 0.2),
        (verbs == [Verb.GO_TO] and any(word.text in _NEARING for word in words[:2]), 3),
        (any(deed.tags.get("unlocks") for deed in deeds), 2.5),
        (any(deed.tags["deed"] is Verb.CLOSE and deed.text not in ("close", "shut") for deed in deeds), 0.2),
        (any(word.text != word.tags["noun"] for word in words if word.tags.get("noun") in THING_KINDS), 1.7),
        (
            any(
                word.tags.get("noun") is Kind.GOAL and word.tags.get("color") not in (None, Color.GREEN)
                for word in words
            ),
            0.15,
        ),
        (any(noun in PLACE_KINDS for noun in nouns), 0.3),
        (len(words) > 24, 0),
        (len(words) > usual_length, 0.05),
        (any(_is_put_oddly(deed, words) for deed in deeds), 0.03),
        (any(deed.tags.get("noun") for deed in deeds), 0.1),
        (bool(deeds) and not nouns, 0.2),
        (any(isinstance(verb, Deed) and verb is not Deed.AVOID for verb in verbs), 0.35),
        (any(isinstance(noun, Noun) for noun in nouns), 0.4),
        (any(word.tags.get("relation") or word.links.get("excepted") for word in words), 0.4),
    ]
    return share * prod(factor for applies, factor in factors if applies)


def _is_put_oddly(deed: Word, words: Words) -> bool:
    """In "by the box, put the key" the verb stands where other languages have it for the opposite."""
    target, anchor = deed.links.get("target"), deed.links.get("anchor")
    return deed.tags["deed"] is Verb.PUT_NEXT_TO and not (
        target in words and anchor in words and words.index(target) < words.index(anchor)
    )


def _restyled(words: Words, rng: Random) -> Words:
    """An encoder heeds capitals and question marks, and a color may follow its noun."""
    has_deed = any(word.tags.get("deed") for word in words)
    if (
        len(words) > 2
        and words[0].tags.get("deed") is Verb.GO_TO
        and words[1].text in _NEARING
        and rng.random() < 0.5
    ):
        # Another language may have one word for "get close".
        words[0].text = words.pop(1).text
    if isinstance(words[0].tags.get("deed"), Verb) and rng.random() < 0.25:
        words = Templates(rng).fill(_POLITELY) + words
    if (words[0].text in _ASKING or not has_deed) and rng.random() < 0.8:
        words = [*(words[:-1] if words[-1].text in MARKS else words), Word("?")]
    if rng.random() < 0.4:
        for place, (word, noun) in enumerate(pairwise(list(words))):
            if word.text == noun.tags.get("color"):
                words[place : place + 2] = noun, word
    if rng.random() < 0.6:
        words[0].text = words[0].text.capitalize()
    return words
