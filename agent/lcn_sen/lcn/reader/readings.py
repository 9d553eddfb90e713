"""From a mission's tags and links to its reading. All that is about English has been settled by then."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from lcn_sen.lcn.reader.mentions import Mentions, UnreadableError
from lcn_sen.lcn.reader.steps import ABILITIES, CANNOT, BeyondAbilityError, steps_of
from lcn_sen.lcn.reader.tagging import Doubt, Ranks, Tagged
from lcn_sen.lcn.tags import CONDITIONS, SpecialVerb, Tag
from lcn_sen.lcn.tokens import MARKS, quoted
from lcn_sen.limits import MAX_CLAUSES
from lcn_sen.readings import Mention, Reading, Step, unclear_amount
from lcn_sen.vocabulary import PLACE_KINDS, ROOM, Kind, Verb

SECOND_GUESSES = 3
DOUBTFUL = 0.9
"""A choice that leads to a suspect reading is tried again if its chance is below this."""
NO_REQUEST = f"it asks for nothing that I can do; {ABILITIES}"
_TOO_LONG = f"the mission is too long: the limit is {MAX_CLAUSES} clauses"
_FAULTS: dict[Tag, str] = {
    SpecialVerb.UNKNOWN: CANNOT,
    SpecialVerb.UNKNOWN_THING: "I cannot tell which thing is meant by {words}",
}


class _Guess(NamedTuple):
    reading: Reading
    doubt: Doubt
    spare_nouns: int = 0
    """How many of the mission's nouns the reading leaves unused."""
    is_senseless: bool = False
    """Whether its tags and links do not go together."""


def reading_of(
    tokens: Sequence[str], tag: Callable[[Ranks], tuple[list[Tagged], Doubt]], sure: float
) -> Reading:
    """Build the reading from `tag`'s choices, and refuse it if one is less likely than `sure`.

    For a doubtful choice, the second likeliest is tried too. That settles the doubt if the two read alike, if
    only one makes sense, or if only the second accounts for a thing that the mission names.
    """
    ranks: dict[tuple[int, str], int] = {}
    guess = _guess(tokens, *tag(ranks))
    for _ in range(SECOND_GUESSES):
        chance, place, name = guess.doubt
        is_suspect = guess.is_senseless or (guess.spare_nouns and guess.reading.steps)
        if chance >= (DOUBTFUL if is_suspect else sure) or (place, name) in ranks:
            break
        other = _guess(tokens, *tag(ranks | {(place, name): 1}))
        if (
            other.reading.steps
            and is_suspect
            and (guess.is_senseless or other.spare_nouns < guess.spare_nouns)
        ):
            ranks[place, name], guess = 1, other
        elif guess.reading.steps and (other.is_senseless or _are_alike(guess.reading, other.reading)):
            ranks[place, name] = 0
            guess = _guess(tokens, *tag(ranks))
        else:
            break
    reading, (chance, place, _) = guess[:2]
    if chance < sure and reading.refusal in ("", NO_REQUEST):
        reading = Reading(refusal=f"I am not sure how to read {_around(tokens, place)}")
    return reading._replace(confidence=min(chance, 1.0))


def _guess(tokens: Sequence[str], words: Sequence[Tagged], doubt: Doubt) -> _Guess:
    verb_words = [word for word in words if word.tags["verb"]]
    # Up to half of the verbs may give no step: repetitions, prohibitions and advice on the way.
    if len(verb_words) > 2 * MAX_CLAUSES:
        return _Guess(Reading(refusal=_TOO_LONG), doubt)
    for word in sorted(verb_words, key=lambda word: -word.chances["verb"]):
        if fault := _FAULTS.get(word.tags["verb"]):
            return _Guess(Reading(refusal=fault.format(words=_around(tokens, word.place))), doubt)
    mentions = Mentions(tokens, words, doubt)
    try:
        asked, conditions = (
            _in_order(verb_words, mentions),
            [w for w in verb_words if w.tags["verb"] in CONDITIONS],
        )
        steps = steps_of(asked, conditions, mentions)
        avoided = _avoided(verb_words, steps, mentions) if steps else ()
        mentions.check_details(asked)
    except UnreadableError as error:
        refusal = str(error).format(words=_around(tokens, error.place))
        return _Guess(
            Reading(refusal=refusal), mentions.doubt, is_senseless=not isinstance(error, BeyondAbilityError)
        )
    if fault := _TOO_LONG if len(steps) > MAX_CLAUSES else unclear_amount(steps) if steps else NO_REQUEST:
        return _Guess(Reading(refusal=fault), mentions.doubt)
    spare = sum(bool(word.tags["noun"]) for word in words) - len(mentions.used)
    return _Guess(Reading(tuple(steps), avoided), mentions.doubt, spare)


def _are_alike(first: Reading, second: Reading) -> bool:
    """Whether the readings are equal, apart from going to a thing just before doing something with it."""

    def gist(reading: Reading) -> list[str]:
        steps = [
            step
            for step, following in pairwise([*reading.steps, None])
            if step and not (step.verb is Verb.GO_TO and following and following.target == step.target)
        ]
        return Reading(tuple(steps), reading.avoided).sentences()

    return gist(first) == gist(second)


def clauses_of(tokens: Sequence[str], words: Sequence[Tagged]) -> list[str]:
    """Cut a mission into clauses, each from its verb to its last noun. A choice or prohibition has none."""
    verb_words = [word for word in words if word.tags["verb"] not in (None, SpecialVerb.UNKNOWN_THING)]
    if len(verb_words) > MAX_CLAUSES or any(
        word.tags["verb"] in (SpecialVerb.AVOID, *CONDITIONS) or word.tags["is_alternative"]
        for word in verb_words
    ):
        return []
    clauses, places = {}, [word.place for word in words]
    for word, following in pairwise([*verb_words, None]):
        assert word is not None
        end = places[bisect_left(places, following.place) - 1] + 1 if following else len(tokens)
        own = tokens[0 if word is verb_words[0] else word.place : end]
        clauses[word] = " ".join(token for token in own if token not in MARKS)
    try:
        return [clauses[word] for word in _in_order(verb_words, Mentions(tokens, words, Doubt(1, 0)))]
    except UnreadableError:
        return []


def _avoided(verb_words: Sequence[Tagged], steps: Sequence[Step], mentions: Mentions) -> tuple[Mention, ...]:
    """Return the things to avoid, less those that a step handles. A door opened on the way is refused."""
    handled = {step.target.number for step in steps if step.target and step.verb is not Verb.GO_TO}
    opened = {step.target.number for step in steps[:-1] if step.target and step.verb is Verb.OPEN}
    avoided = []
    for word in verb_words:
        if word.tags["verb"] is SpecialVerb.AVOID and (thing := mentions.linked(word, "target")):
            if thing.number in opened:
                raise UnreadableError("I cannot both open a door and leave it alone, as {words} asks", word)
            thing = Mention(thing.number, Kind.DOOR) if thing.kind is ROOM else thing
            avoided += [thing] if thing.number not in handled and thing.kind not in PLACE_KINDS else []
    return tuple(dict.fromkeys(avoided))


def _around(tokens: Sequence[str], place: int) -> str:
    word, context = quoted([tokens[place]]), quoted(tokens[max(0, place - 3) : place + 4])
    return context if word in (context, "''") else f"{word} in {context}"


def _in_order(verb_words: Sequence[Tagged], mentions: Mentions) -> list[Tagged]:
    order: list[Tagged] = []
    for word in verb_words:
        if word.tags["verb"] not in (SpecialVerb.AVOID, *CONDITIONS):
            later = mentions.use(word, "before")
            if later and later not in order:
                raise UnreadableError("I cannot tell when to do {words}", word)
            order.insert(order.index(later) if later else len(order), word)
    return order
