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
from lcn_sen.lcn.tags import Detail, Noun, SpecialVerb, Tag
from lcn_sen.lcn.tokens import MARKS
from lcn_sen.readings import State
from lcn_sen.skills import Abilities
from lcn_sen.vocabulary import PLACE_KINDS, THING_KINDS, AgentVerb, Color, Kind, Verb

_KEPT: dict[Tag, float] = {
    Verb.CLOSE: 0.7,
    Verb.PUT_NEXT_TO: 0.7,
    Verb.GO_TO: 0.35,
    Verb.PASS: 0.35,
    Verb.OPEN: 0.24,
    Verb.PICK_UP: 0.19,
    AgentVerb.COME_NEXT_TO: 0.6,
    AgentVerb.STEP_ON: 0.12,
    Verb.PUT_DOWN: 0.25,
    SpecialVerb.AVOID: 0.6,
}
"""The share of one-clause missions that is kept, by their verb."""
_ASKING = ("can", "could", "would", "will")
"""Words that start both polite requests and real questions."""
_POLITELY = "(can|can|could|would|will) you (please|help me|||)"
_NEARING = ("close", "closer", "near", "nearer", "approach")


def encoder_mission(rng: Random, abilities: Abilities) -> Words:
    while True:
        words, _ = write_mission(rng, abilities, most_clauses=rng.choice([1, 1, 2]))
        if words and rng.random() < _share_kept(words):
            return _restyled(garbled(words, rng, (), 0), rng)


def _share_kept(words: Words) -> float:
    verb_words = [word for word in words if word.tags.get("verb")]
    verbs = [word.tags["verb"] for word in verb_words]
    nouns = [noun for word in words if (noun := word.tags.get("noun"))]
    if not verb_words:
        share = 0.5 if nouns else 0.05
    elif len(verb_words) > 1:
        share = 0.3 if all(isinstance(verb, Verb) for verb in verbs) else 0.08
    else:
        share = 1 if verbs == [Verb.GO_TO] and nouns == [Kind.GOAL] else _KEPT.get(verbs[0], 0.12)
    usual_length = 6 + 4 * max(1, len(verb_words)) + 3 * (not verb_words or Verb.PUT_NEXT_TO in verbs)
    factors = [
        # Where a language leaves out the pronoun, "can I" is also "can you".
        (not verb_words and "i" in (word.text for word in words[:3]), 0.2),
        (verbs == [AgentVerb.COME_NEXT_TO] and any(word.text in _NEARING for word in words[:2]), 3),
        (any(verb_word.tags.get("unlocks") for verb_word in verb_words), 2.5),
        (
            any(
                verb_word.tags["verb"] is Verb.CLOSE and verb_word.text not in ("close", "shut")
                for verb_word in verb_words
            ),
            0.2,
        ),
        (any(word.text != word.tags["noun"] for word in words if word.tags.get("noun") in THING_KINDS), 1.7),
        (
            any(
                word.tags.get("noun") is Kind.GOAL and word.tags.get("color") not in (None, Color.GREEN)
                for word in words
            ),
            0.15,
        ),
        (any(noun in PLACE_KINDS for noun in nouns), 0.3),
        (
            any(isinstance(noun, Detail) for noun in nouns) or any(word.tags.get("branch") for word in words),
            0.3,
        ),
        (any(word.tags.get("state") in tuple(State)[5:] or word.tags.get("compass") for word in words), 0.3),
        (len(words) > 24, 0),
        (len(words) > usual_length, 0.05),
        (any(_is_put_oddly(verb_word, words) for verb_word in verb_words), 0.03),
        (any(verb_word.tags.get("noun") for verb_word in verb_words), 0.1),
        (bool(verb_words) and not nouns, 0.2),
        (any(isinstance(verb, SpecialVerb) and verb is not SpecialVerb.AVOID for verb in verbs), 0.35),
        (any(isinstance(noun, Noun) for noun in nouns), 0.4),
        (any(word.tags.get("relation") or word.links.get("excepted") for word in words), 0.4),
    ]
    return share * prod(factor for applies, factor in factors if applies)


def _is_put_oddly(verb_word: Word, words: Words) -> bool:
    """Whether the place comes before the thing, as in "by the box, put the key", which is kept rare."""
    target, anchor = verb_word.links.get("target"), verb_word.links.get("anchor")
    return verb_word.tags["verb"] is Verb.PUT_NEXT_TO and not (
        target in words and anchor in words and words.index(target) < words.index(anchor)
    )


def _restyled(words: Words, rng: Random) -> Words:
    """Vary what an encoder heeds: capitals, question marks, politeness, and a color after its noun."""
    has_verb = any(word.tags.get("verb") for word in words)
    if (
        len(words) > 2
        and words[0].tags.get("verb") is AgentVerb.COME_NEXT_TO
        and words[1].text in _NEARING
        and rng.random() < 0.5
    ):
        # Another language may have one word for "get close".
        words[0].text = words.pop(1).text
    if isinstance(words[0].tags.get("verb"), Verb | AgentVerb) and rng.random() < 0.25:
        words = Templates(rng).fill(_POLITELY) + words
    if (words[0].text in _ASKING or not has_verb) and rng.random() < 0.8:
        words = [*(words[:-1] if words[-1].text in MARKS else words), Word("?")]
    if rng.random() < 0.4:
        for place, (word, noun) in enumerate(pairwise(list(words))):
            if word.text == noun.tags.get("color"):
                words[place : place + 2] = noun, word
    if rng.random() < 0.6:
        words[0].text = words[0].text.capitalize()
    return words
