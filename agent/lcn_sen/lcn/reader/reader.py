"""Reads missions with a trained network."""

from collections.abc import Iterable, Sequence
from functools import partial

import regex

from lcn_sen.language.words import length_fault
from lcn_sen.lcn.names import flagged
from lcn_sen.lcn.reader.cpu_inference import FrozenReader, Scored
from lcn_sen.lcn.reader.readings import clauses_of, reading_of
from lcn_sen.lcn.reader.subgoals import grounding_of
from lcn_sen.lcn.reader.tagging import Doubt, Ranks, Tagged, tag
from lcn_sen.lcn.tags import SpecialVerb, Tag, reads_names
from lcn_sen.lcn.tokens import FLAGS, LONGEST_WORD, MARKS, quoted, without_thoughts
from lcn_sen.limits import MAX_MISSION
from lcn_sen.readings import Reading
from lcn_sen.roles import Grounding
from lcn_sen.vocabulary import NO_LEXICON, Contents, Lexicon

REMEMBERED = 2048
"""How many readings are kept."""
TOKENS_AT_ONCE = 512
SURE_OF_A_SENTENCE = 0.5
"""`ground` accepts a reading that is likelier than not, as the paper's LCN does."""
_TOO_LONG = Reading(refusal=f"the mission is too long: the limit is {MAX_MISSION:,} characters")
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\P{L}]+(?: [^\p{Latin}\P{L}]+)*")
_SYMBOL = regex.compile(r"(?![\u00b0\ufffd])\p{So}(?=\s*+\w)|[¬❌❎✖-✘⛔🚫🙅]")
"""An emoji before a word may be its color. One at the end is decoration, unless it says no."""
_STAND_INS: dict[Tag, str] = {
    SpecialVerb.UNKNOWN: "grab",
    SpecialVerb.USE: "grab",
    SpecialVerb.UNKNOWN_THING: "thing",
}
"""Known words to put in place of unknown ones, since the network can order only clauses that it knows."""


class MissionReader:
    def __init__(self, network: FrozenReader) -> None:
        self.network = network
        self._known: dict[tuple[str, bool, Lexicon], Reading] = {}
        """Cached readings, by the text, whether it was read as a single sentence, and the level's names."""

    def read(self, missions: Sequence[str], lexicon: Lexicon = NO_LEXICON) -> list[Reading]:
        lexicon = lexicon if reads_names(self.network.abilities) else NO_LEXICON
        readings = self._read(dict.fromkeys(missions), lexicon, is_sentence=False)
        return [readings[text] for text in missions]

    def ground(self, asked: Sequence[tuple[str, Contents]]) -> list[Grounding]:
        readings = self._read(dict.fromkeys(text for text, _ in asked), NO_LEXICON, is_sentence=True)
        return [grounding_of(readings[text], room) for text, room in asked]

    def strange_clauses(self, mission: str) -> list[str]:
        """Return the clauses of a mission with unknown words, for another planner to try.

        A text of many unknown words and at most one verb is one clause.
        """
        tokens = self.network.tokens_of(mission) if len(mission) <= MAX_MISSION else []
        if _fault_in(tokens):
            return []
        words = self._tagged(tokens)
        known = {
            word.place: _STAND_INS[verb_word]
            for word in words
            if (verb_word := word.tags["verb"]) in _STAND_INS
        }
        if known:
            return clauses_of(tokens, self._tagged([known.get(*numbered) for numbered in enumerate(tokens)]))
        if any(word.tags["verb"] is SpecialVerb.AVOID for word in words):
            return []
        unknown = set(tokens).difference(self.network.spelling.rows, MARKS)
        is_one = sum(bool(word.tags["verb"]) for word in words) <= 1
        return [mission] * (is_one and (len(tokens) == 1 or 3 * len(unknown) >= len(set(tokens))))

    def _tagged(self, tokens: list[str]) -> list[Tagged]:
        return tag(self.network, self.network.score([tokens])[0])[0]

    def _read(self, texts: Iterable[str], lexicon: Lexicon, *, is_sentence: bool) -> dict[str, Reading]:
        """Read each text, from the cache or in a batch of texts of about its length."""
        network, readings = self.network, dict[str, Reading]()
        unread = list[tuple[str, list[str]]]()
        for text in texts:
            if known := self._known.get((text, is_sentence, lexicon)):
                readings[text] = known
            elif is_sentence and (refusal := length_fault(text)):
                readings[text] = Reading(refusal=refusal)
            elif len(text) > MAX_MISSION:
                readings[text] = _TOO_LONG
            elif isinstance(tokens := self._tokens(text, lexicon), Reading):
                readings[text] = tokens
            else:
                unread.append((text, tokens))
        if len(self._known) > REMEMBERED:
            self._known = {}
        sure = min(network.config.sure, SURE_OF_A_SENTENCE) if is_sentence else network.config.sure
        tagger = self._tag_sentence if is_sentence else partial(tag, network)
        unread.sort(key=lambda entry: -len(entry[1]))
        start = 0
        while start < len(unread):
            part = unread[start : start + max(1, TOKENS_AT_ONCE // len(unread[start][1]))]
            start += len(part)
            for (text, tokens), scored in zip(part, network.score([own for _, own in part]), strict=True):
                reading = reading_of(tokens, partial(tagger, scored), sure)
                readings[text] = self._known[text, is_sentence, lexicon] = reading
        return readings

    def _tokens(self, mission: str, lexicon: Lexicon) -> list[str] | Reading:
        """Return the mission's tokens, or the refusal of one that the network could not read."""
        network, text = self.network, without_thoughts(mission)
        tokens = network.tokens_of(text)
        if any(lexicon):
            tokens = flagged(tokens, lexicon, tokens if network.config.encoder else network.spelling.rows)
        if not (text.isascii() or len(tokens) > MAX_MISSION):
            # An encoder knows other scripts.
            typed = "" if network.config.encoder else " ".join(t for t in tokens if t[0] not in FLAGS)
            if found := _OTHER_SCRIPT.search(typed) or _SYMBOL.search(text):
                return Reading(refusal=f"I cannot read {quoted([found[0][:LONGEST_WORD]])}")
        return _fault_in(tokens) or tokens

    def _tag_sentence(self, scored: Scored, ranks: Ranks) -> tuple[list[Tagged], Doubt]:
        words, doubt = tag(self.network, scored, ranks)
        for word in words:
            # Callers of `ground` rely on "the red one" being any red object, and on bringing being putting.
            word.links["like"], word.chances["like"], word.tags["carries"] = None, 1.0, False
        return words, doubt


def _fault_in(tokens: list[str]) -> Reading | None:
    if MARKS.keys() >= set(tokens):
        return Reading(refusal="it has no words")
    # One character can stand for several words.
    return _TOO_LONG if len(tokens) > MAX_MISSION else None
