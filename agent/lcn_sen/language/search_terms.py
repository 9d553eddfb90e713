"""What a sentence is about, for searching stored episodes. The agent makes no use of this.

A search and a stored sentence are cut into phrases alike, each with one thing and what is done to it, as in
"get the red key | from the blue room". Each phrase of the search must lie within one stored phrase. Wordings
that this cannot follow are left to LCN, whose reading of a mission is stored with it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import regex

from lcn_sen.language.words import APOSTROPHES, COLOR_WORDS, GENERAL_NOUNS, KIND_WORDS, plural, words_of
from lcn_sen.records import Trajectory
from lcn_sen.vocabulary import THING_KINDS, AgentVerb, Kind, Verb

Span: TypeAlias = tuple[int, int]

_BESIDE = "next to"
_VERBS: dict[str, str] = {verb: verb for verb in (*Verb, *AgentVerb, "unlock") if verb != Verb.DROP}
_SYNONYMS: dict[str, str] = {
    Verb.PICK_UP: "pick, pickup, take, took, get, grab, fetch, collect, retrieve",
    Verb.GO_TO: "went to, get to, walk to, move to, head to, navigate to, go toward, reach, find, visit",
    Verb.PUT_NEXT_TO: "place",
    Verb.PUT_DOWN: "drop",
    Verb.CLOSE: "shut",
    Verb.PASS: "go through, walk through",
    _BESIDE: "beside, near, by, close to",
}
_INCLUDES: dict[str, set[str]] = {
    Verb.OPEN: {"unlock", Verb.UNPACK},
    Verb.PUT_NEXT_TO: {Verb.PUT_DOWN, AgentVerb.PUT_ON},
    _BESIDE: {AgentVerb.COME_NEXT_TO},
}
_ALIKE: dict[str, set[str]] = {Kind.BOX: {Verb.OPEN, Verb.UNPACK}, Kind.GOAL: {Verb.GO_TO, AgentVerb.STEP_ON}}
"""The verbs that mean the same for a kind of thing."""
_USUAL_NAMES: dict[str, str] = {**KIND_WORDS, **COLOR_WORDS}
_NEVER_BY_CHANCE = {Verb.PICK_UP, Verb.OPEN, Verb.UNPACK, Verb.PUT_NEXT_TO}
"""Unlike going to a thing, these take a subgoal of their own."""


def _inflected(wording: str) -> Iterator[tuple[str, ...]]:
    verb, *rest = wording.split()
    stems = (verb.removesuffix("e"), verb + verb[-1])
    forms = {verb, f"{verb}s", *(stem + ending for stem in stems for ending in ("es", "ed", "ing"))}
    # The last two are states of a door.
    return ((form, *rest) for form in forms - {"closed", "unlocked"})


_MEANINGS = {
    words: str(meaning)
    for meaning, wordings in (_VERBS | _SYNONYMS).items()
    for wording in (meaning, *wordings.split(", "))
    for words in _inflected(wording)
}
_ROLES = {
    word: role
    for role, words in {
        "d": "a an the all every each any some both your my another",  # determiner
        "l": "to from in into inside on onto at of with without using for behind through except",  # link
        "a": "and or",
        ",": ",",
        ".": ". ; : ! ? then after before but if until when while",
        "c": " ".join(COLOR_WORDS),
        "n": " ".join({*KIND_WORDS, *THING_KINDS, *map(plural, THING_KINDS)}),  # noun
        "-": " ".join((*GENERAL_NOUNS, "please you it them that those which is are one ones up")),  # filler
    }.items()
    for word in words.split()
}
"""A verb's role is "v". Any other word's is "w": a level's own color or type, or an unknown verb."""
_NO_VERB_AFTER = {"that", "not", "dont", "never", "without", "avoid"}
_PHRASE = re.compile(
    r"""(?=.) [a,.]* (v | l+)? (w++(?=d))? (d+ l? d*)? w*  # "and pick up all of the small"
    ( c+ w* (n (w++(?![cn]))?)?                            # "green goal square"
    | (n (w++(?![cn]))?)? (,? d? c++ (?![wn] | [a,]+d?c))? # "key, the red one"
    )""",
    re.VERBOSE,
)
_TOKEN = regex.compile(rf"(?:[^\W_]|[{APOSTROPHES}\p{{Cf}}])+|[,.;:!?]")


class _Word(NamedTuple):
    """A word, or the several words of a verb."""

    texts: tuple[str, ...]
    role: str
    span: Span
    meaning: str = ""


class _Term(NamedTuple):
    """A word of a search. It asks for one of the `meanings` or, if it has none, one of the `forms`."""

    meanings: frozenset[str] = frozenset()
    forms: frozenset[str] = frozenset()

    def spellings(self) -> set[str]:
        """Return the words by which to look it up: a mission may use any wording of it."""
        verbs = {words[0] for words, meaning in _MEANINGS.items() if meaning in self.meanings}
        # A mission to pick a thing up may be met by moving it aside.
        verbs |= {"aside"} if Verb.PICK_UP in self.meanings else set()
        return verbs | self.forms | {word for word, name in _USUAL_NAMES.items() if name in self.forms}


class Clause(NamedTuple):
    """A part of a search that one clause of a sentence must hold: a phrase and its landmarks."""

    phrases: tuple[frozenset[_Term], ...]
    is_subgoal: bool
    """Whether it says no more than a subgoal does, so that the agent's own sentences can tell if it holds."""

    def spellings(self) -> list[set[str]]:
        return [term.spellings() for term in frozenset[_Term]().union(*self.phrases)]


def _words(text: str) -> Iterator[_Word]:
    found = [
        (word, token.span())
        for token in _TOKEN.finditer(text)
        for word in ((token[0],) if token[0] in _ROLES else words_of(token[0]))
    ]
    at, may_be_verb = 0, True
    while at < len(found):
        ahead = tuple(word for word, _ in found[at : at + 3])
        texts = next((ahead[:n] for n in (3, 2, 1) if ahead[:n] in _MEANINGS), ())
        meaning = _MEANINGS[texts] if texts and (may_be_verb or _MEANINGS[texts] == _BESIDE) else ""
        texts = texts if meaning else ahead[:1]
        role = "l" if meaning == _BESIDE else "v" if meaning else _ROLES.get(texts[0], "w")
        yield _Word(texts, role, (found[at][1][0], found[at + len(texts) - 1][1][1]), meaning)
        at, may_be_verb = at + len(texts), role not in "dc" and texts[0] not in _NO_VERB_AFTER


def _clauses(words: list[_Word]) -> list[list[list[_Word]]]:
    """Group words into phrases, and each phrase with the landmarks that follow it."""
    words = [word for word in words if word.role != "-"]
    found = list(_PHRASE.finditer("".join(word.role for word in words)))
    phrases = [words[match.start() : match.end()] for match in found]
    roles = [match[0] for match in found]
    for at in reversed(range(len(phrases))):
        # "The red and the blue key", or "the red key and the blue one".
        if re.fullmatch("[^wn]*c", roles[at]):
            if at + 1 < len(roles) and re.match("[a,]+d?c", roles[at + 1]):
                phrases[at] += [word for word in phrases[at + 1][-1:] if word.role != "c"]
            elif at and roles[at - 1].endswith(("n", "w")):
                phrases[at].append(phrases[at - 1][-1])
    clauses: list[list[list[_Word]]] = []
    for at, phrase in enumerate(phrases):
        # "Take the key and the ball".
        if at and re.match(",?a([dcn]|w$)", roles[at]):
            phrase.extend(word for word in phrases[at - 1] if word.role == "v")
        if at and roles[at].startswith("l"):
            clauses[-1].append(phrase)
        else:
            clauses.append([phrase])
    return clauses


def _term(word: _Word, phrase: list[_Word]) -> _Term:
    if word.meaning:
        alike = (_ALIKE.get(_USUAL_NAMES.get(other.texts[0], other.texts[0])) for other in phrase)
        meanings = next((verbs for verbs in alike if verbs and word.meaning in verbs), {word.meaning})
        return _Term(meanings=frozenset(meanings.union(*(_INCLUDES.get(one, ()) for one in meanings))))
    # "Chest" finds a box, but "box" no chest: that may be a level's own type.
    text = word.texts[0]
    stems = (text[:-1], text[:-2], f"{text[:-3]}y")
    names = {text, _USUAL_NAMES.get(text, text), *(s for s in stems if plural(s) == text)}
    return _Term(forms=frozenset({*names, *map(plural, names)}))


@lru_cache(maxsize=64)
def clauses_of(text: str) -> tuple[Clause, ...]:
    """Return what a search asks for. An episode must have all of it, in one sentence or in several."""
    words, clauses = list(_words(text)), []
    for phrases in _clauses(words):
        telling = [kept for phrase in phrases if (kept := [word for word in phrase if word.role in "vlcnw"])]
        if telling:
            verb, *thing = (word for phrase in telling for word in phrase)
            is_subgoal = verb.meaning in _NEVER_BY_CHANCE and all(word.role in "cn" for word in thing)
            terms = tuple(frozenset(_term(word, phrase) for word in phrase) for phrase in telling)
            clauses.append(Clause(terms, is_subgoal))
    # Words such as "then" count only if there is nothing else.
    small = (Clause((frozenset({_term(word, [])}),), False) for word in words if word.texts[0].isalpha())
    return tuple(dict.fromkeys(clauses or small))


@lru_cache(maxsize=8192)
def _spans(sentence: str, text: str) -> dict[Clause, list[Span]]:
    """Return where the sentence holds each clause of the search that it holds."""
    words = list(_words(sentence))
    stored = [*_clauses(words), *([[word]] for word in words if word.role == "-")]
    by_meaning, by_form = (defaultdict[str, dict[tuple[int, int], Span]](dict) for _ in range(2))
    for number, phrases in enumerate(stored):
        for at, phrase in enumerate(phrases):
            for word in phrase:
                for places in (by_meaning[word.meaning], *(by_form[form] for form in word.texts)):
                    places[number, at] = word.span

    def holding(terms: frozenset[_Term]) -> dict[int, list[Span]]:
        """Return the stored clauses of which one phrase has all the terms, and where it has them."""
        each = [
            {place: span for key in term.meanings or term.forms for place, span in table[key].items()}
            for term in terms
            for table in [by_meaning if term.meanings else by_form]
        ]
        common = sorted(set(each[0]).intersection(*each), reverse=True)
        return {place[0]: [places[place] for places in each] for place in common}

    found = {}
    for clause in clauses_of(text):
        held = list(map(holding, clause.phrases))
        if numbers := set(held[0]).intersection(*held):
            first = min(numbers)
            found[clause] = [span for spans in held for span in spans[first]]
    return found


def match_in(trajectory: Trajectory, text: str) -> tuple[str, list[Span]] | None:
    """Return the sentence that matches a search, and the start and end of each part that matched.

    If no one sentence has all that is asked for, several are joined. The mission is preferred to LCN's
    reading of it, and that to the solution and the attempts.
    """
    missing = set(clauses_of(text))
    mission, read = trajectory.mission, [goal.sentence for goal in trajectory.goals]
    sentences = (mission, *read, *trajectory.all_sentences)
    found = {sentence: held for sentence in sentences if (held := _spans(sentence, text))}
    if read and mission in found:
        # LCN knows better what a mission asks for: "get the box opened" takes no box.
        asked = {clause for sentence in read for clause in found.get(sentence, ())}
        found[mission] = {one: at for one, at in found[mission].items() if one in asked or not one.is_subgoal}
    if not found or missing.difference(*found.values()):
        return None
    shown, parts = "", list[Span]()
    for sentence in sorted(found, key=lambda sentence: -len(found[sentence])):
        if new := missing & found[sentence].keys():
            spans = {span for clause in new for span in found[sentence][clause]}
            shown += "; " if shown else ""
            parts += _joined(sentence, sorted(spans), len(shown))
            shown += sentence
            missing -= new
    return shown, parts


def _joined(sentence: str, spans: list[Span], offset: int) -> list[Span]:
    """Join the spans between which there is at most an article, and shift them by `offset`."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and sentence[joined[-1][1] : start].strip().lower() in ("", "a", "an", "the"):
            start = joined.pop()[0]
        joined.append((start, end))
    return [(start + offset, end + offset) for start, end in joined]
