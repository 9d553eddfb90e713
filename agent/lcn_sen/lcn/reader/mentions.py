"""From a mission's tagged nouns to mentions. Nouns that name one thing give one mention."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from lcn_sen.lcn.reader.tagging import Doubt, Tagged
from lcn_sen.lcn.tags import CONDITIONS, COUNTED, Detail, Noun, SpecialVerb
from lcn_sen.lcn.tokens import COLOR_FLAG, FLAGS, KIND_FLAG
from lcn_sen.limits import MAX_STEPS
from lcn_sen.readings import Mention, Relation, State
from lcn_sen.skills.abilities import SIDES
from lcn_sen.vocabulary import PLACE_KINDS, PORTABLE_KINDS, ROOM, Color, Kind, Verb

MAX_DEPTH = 3
MAX_EXCEPTIONS = 6
_LOOKING_BACK = 200
"""How many earlier things a noun may refer to, which keeps the time linear in a mission's length."""
_SHARED_LINK = 0.3
"""A link to a thing with several nouns splits its probability among them, so this much counts as sure."""
_COLOR_PLACES = (0, -1, -2, 1, 2, 3, -3, 4, 5, -4)
"""Where a noun's color is sought, from the noun."""
_ROOM_STATES = (State.FIRST, State.PREVIOUS, State.NEXT)
_COUNTERPARTS = {Kind.KEY: Kind.DOOR, Kind.DOOR: Kind.KEY}
_CONTAINERS = {Relation.BEHIND: Kind.DOOR, Relation.INSIDE: Kind.BOX}


class UnreadableError(Exception):
    """`{words}` in the message stands for the words at fault."""

    def __init__(self, message: str, word: Tagged) -> None:
        super().__init__(message)
        self.place = word.place


class Mentions:
    def __init__(self, tokens: Sequence[str], words: Sequence[Tagged], doubt: Doubt) -> None:
        self._tokens = tokens
        self.doubt = doubt
        """The least certain choice of those that have been used."""
        self.used: set[Tagged] = set()
        """The nouns that a verb or another noun has linked to."""
        self._kinds: dict[Tagged, Kind | None] = {}
        self._firsts: dict[Tagged, Tagged] = {}
        """For each noun, the noun that first named its thing."""
        self._mentions: dict[Tagged, Mention] = {}
        self._unnamed: dict[Kind, Mention] = {}
        self._count = 0
        self._details = defaultdict[Tagged | None, list[Tagged]](list)
        for word in words:
            if isinstance(word.tags["noun"], Detail):
                self._details[word.links["related"]].append(word)
        self._find_firsts(words)

    def use(self, word: Tagged, name: str) -> Any:
        """Return one of the word's tags or links, and count its probability toward `doubt`."""
        self.doubt = min(self.doubt, Doubt(word.chances[name], word.place, name))
        return word.tags[name] if name in word.tags else word.links[name]

    def times(self, verb_word: Tagged) -> tuple[int, Tagged]:
        """Return how often the verb is to be done, and the word that says so."""
        details = [word for word in self._details.get(verb_word, ()) if word.tags["noun"] is Detail.TIMES]
        return (self._number(details[0]), details[0]) if details else (1, verb_word)

    def check_details(self, asked: Sequence[Tagged]) -> None:
        """Refuse a number or trait that was left out of an `asked` verb, or of a thing that is used."""
        for owner in (None, *asked, *self.used):
            for word in self._details.get(owner, ()):
                if word not in self.used:
                    raise UnreadableError("I cannot tell what {words} is about", word)

    def new(self, kind: Kind | None, state: State | None = None) -> Mention:
        """Make a mention of a thing that is meant but not named."""
        self._count += 1
        return Mention(self._count, kind, state=state)

    def unnamed(self, kind: Kind) -> Mention:
        """Return the one unnamed thing of this kind, such as the door in "unlock and walk through"."""
        if kind not in self._unnamed:
            self._unnamed[kind] = self.new(kind)
        return self._unnamed[kind]

    def linked(self, word: Tagged, link: str, depth: int = 1) -> Mention | None:
        noun: Tagged | None = word.links[link]
        # Which of a thing's nouns the link leads to makes no difference.
        if not (noun and self._is_named_twice(noun) and word.chances[link] > _SHARED_LINK):
            self.use(word, link)
        if noun is None:
            return None
        if noun not in self._firsts:
            raise UnreadableError("I cannot tell what {words} is about", word)
        self.use(noun, "noun")
        self.used.add(noun)
        if (first := self._firsts[noun]) is not noun:
            for name in ("color", "qualifier", "relation", "is_other"):
                self.use(noun, name)
        if first not in self._mentions and depth <= MAX_DEPTH:
            self._mentions[first] = self._mention(first, depth)
        if first not in self._mentions or depth + _height(self._mentions[first]) > MAX_DEPTH + 1:
            raise UnreadableError("too many things are named by one another at {words}", word)
        return self._mentions[first]

    def _is_named_twice(self, noun: Tagged) -> bool:
        return self._firsts.get(noun) in self._repeated

    def _mention(self, noun: Tagged, depth: int) -> Mention:
        if self.use(noun, "noun") is Noun.ONE:
            self.use(noun, "like")
        traits = {
            name: self.use(noun, name)
            for name in ("color", "qualifier", "state", "relation", "amount", "is_other", "compass")
        }
        mention = self._detailed(
            self.new(self._kinds[noun])._replace(**traits)._replace(color=self._color(noun)), noun
        )
        kind, state = mention.kind, mention.state
        if (noun.tags["noun"] is Noun.NAMED and not kind) or (
            traits["color"] is Noun.NAMED and not mention.color
        ):
            raise UnreadableError("I cannot tell which thing is meant by {words}", noun)
        if kind is ROOM:
            related = self.linked(noun, "related", depth + 1) if mention.relation else None
            is_told = state or related or mention.color or mention.compass or mention.qualifier in SIDES
            # With nothing said of it, the room that holds a thing is this one.
            if (
                not (is_told or depth > 1)
                or mention.trait
                or mention.offset
                or (mention.relation and not related)
            ):
                raise UnreadableError("I cannot tell which room is meant by {words}", noun)
            return mention._replace(
                relation=Relation.HOLDS if related else None, related=related, is_other=False
            )
        if kind and state and not state.is_of_past and (kind is Kind.DOOR) == (state is State.HELD):
            if not kind.is_own or state in _ROOM_STATES:
                raise UnreadableError(f"a {kind} cannot be {state}, as {{words}} has it", noun)
            mention = mention._replace(state=None, trait=str(state))
        if kind in PLACE_KINDS:
            if mention.compass or mention.offset:
                raise UnreadableError("I can tell a way only by its side, unlike {words}", noun)
            return self.new(kind)._replace(qualifier=mention.qualifier)
        mention, exceptions = self._with_related(mention, noun, depth), self._exceptions(noun, depth)
        # "Except that one" tells no more than "another".
        told = tuple(
            exception
            for exception in exceptions
            if exception._replace(kind=exception.kind or mention.kind)
            != Mention(exception.number, mention.kind)
        )
        return mention._replace(exceptions=told, is_other=mention.is_other or told != exceptions)

    def _detailed(self, mention: Mention, noun: Tagged) -> Mention:
        numbers = dict[object, int]()
        for word in self._details.get(noun, ()):
            if word.tags["noun"] is Detail.TRAIT:
                self.used.add(word)
                mention = mention._replace(trait=self._tokens[word.place].lstrip(FLAGS))
            elif word.tags["noun"] not in (Detail.TIMES, *numbers):
                numbers[word.tags["noun"]] = self._number(word)
        amount, state = numbers.pop(Detail.COUNT, None), numbers.pop(Detail.STATE, None)
        if amount == 0 or (amount is None and mention.amount == COUNTED):
            raise UnreadableError("I cannot tell how many are meant by {words}", noun)
        ahead, back, right, left = (
            numbers.get(way, 0) for way in (Detail.AHEAD, Detail.BACK, Detail.RIGHT, Detail.LEFT)
        )
        offset = (ahead - back, right - left) if numbers else None
        return mention._replace(amount=amount or mention.amount, state_number=state, offset=offset)

    def _number(self, word: Tagged) -> int:
        self.used.add(word)
        self.use(word, "noun")
        self.use(word, "related")
        token = self._tokens[word.place]
        number: int = int(token) if token.isdecimal() else self.use(word, "amount") * token[-1].isalpha()
        if not (0 if token.isdecimal() else 1) <= number <= MAX_STEPS:
            raise UnreadableError("I cannot tell how many are meant by {words}", word)
        return number

    def _color(self, noun: Tagged) -> Color | None:
        color = noun.tags["color"]
        if color is not Noun.NAMED:
            return color if isinstance(color, Color) else None
        # A word such as "orange" may be both a type and a color.
        places = (noun.place + gap for gap in _COLOR_PLACES[noun.tags["noun"] is Noun.NAMED :])
        near = (self._tokens[place] for place in places if 0 <= place < len(self._tokens))
        return next((Color(token.lstrip(FLAGS)) for token in near if COLOR_FLAG in token), None)

    def _with_related(self, mention: Mention, noun: Tagged, depth: int) -> Mention:
        relation = mention.relation
        related = self.linked(noun, "related", depth + 1) if relation else None
        kinds = {**_CONTAINERS, Relation.FITS: _COUNTERPARTS.get(mention.kind or Kind.KEY)}
        if relation is Relation.INSIDE and related and related == Mention(related.number, ROOM):
            return mention._replace(related=related)
        if related and relation in kinds and related.kind not in (kinds[relation], None):
            raise UnreadableError("I cannot tell which thing {words} is named by", noun)
        if related and mention.kind is Kind.DOOR and related == Mention(related.number, Kind.DOOR):
            # "The door in front of the door" only stutters.
            return mention._replace(relation=None)
        # "The object" as a model says no more than that there is one.
        if related and not (relation is Relation.MATCHES and related == Mention(related.number)):
            return mention._replace(related=related)
        is_paired = mention.kind in _COUNTERPARTS and _COUNTERPARTS[mention.kind] in self._kinds.values()
        if relation is Relation.FITS or (relation is Relation.MATCHES and is_paired):
            # The map prefers a key and a door that go together anyway.
            return mention._replace(relation=None)
        if relation in _CONTAINERS:
            return mention._replace(related=self.new(_CONTAINERS[relation]))
        if relation not in (None, Relation.FAR, Relation.MATCHES):
            raise UnreadableError("I cannot tell which thing {words} is named by", noun)
        return mention

    def _exceptions(self, noun: Tagged, depth: int) -> tuple[Mention, ...]:
        """Return the noun's exceptions, which form a chain of `excepted` links."""
        exceptions: list[Mention] = []
        if noun in self._excepted:
            return ()
        while exception := self.linked(noun, "excepted", depth + 1):
            following = noun.links["excepted"]
            if following is None or following.place == noun.place or len(exceptions) == MAX_EXCEPTIONS:
                raise UnreadableError("I cannot tell what is excepted at {words}", noun)
            exceptions.append(exception)
            noun = following
        return tuple(exceptions)

    def _find_firsts(self, words: Sequence[Tagged]) -> None:
        """Find for each noun the one that first named its thing.

        A definite noun that says nothing new means the latest thing that fits it.
        """
        nouns = [word for word in words if word.tags["noun"] and not isinstance(word.tags["noun"], Detail)]
        self._excepted = {word.links["excepted"] for word in nouns}
        shunned = self._excepted | {
            word.links["target"] for word in words if word.tags["verb"] in (SpecialVerb.AVOID, *CONDITIONS)
        }
        verb_words = [word for word in words if word.tags["verb"]]
        # Of things to choose from, only a pronoun means the one that was chosen.
        choices = [word for pair in pairwise(verb_words) if pair[1].tags["is_alternative"] for word in pair]
        shunned |= {word.links[name] for word in choices for name in ("target", "anchor")}
        opened = {word.links["target"] for word in words if word.tags["verb"] in (Verb.OPEN, Verb.PASS)}
        apart = {word.links["related"]: word for word in nouns if word.tags["relation"]} | {
            word.links["anchor"]: word.links["target"] for word in words if word.tags["verb"]
        }
        recent: dict[Tagged, bool] = {}
        """First nouns, the latest named last, each with whether it has been opened."""
        self._repeated: set[Tagged | None] = set()
        for noun in nouns:
            kind, like = noun.tags["noun"], noun.links["like"]
            inherited = self._kinds.get(like) if like and kind is Noun.ONE else None
            if KIND_FLAG in (token := self._tokens[noun.place]):
                kind = Kind(token.lstrip(FLAGS))
            self._kinds[noun] = kind if isinstance(kind, Kind) else inherited
            other = apart.get(noun)
            earlier = (
                previous
                for previous in reversed(recent)
                if not other or previous is not self._firsts.get(other)
            )
            is_new = noun in self._excepted or noun in self._details or kind is ROOM or not _says_little(noun)
            first = (
                noun
                if is_new
                else next(
                    (previous for previous in earlier if self._fits(noun, previous, recent[previous])), noun
                )
            )
            self._firsts[noun] = first
            if first is not noun:
                self._repeated.add(first)
            if first is not noun or noun not in shunned:
                recent[first] = recent.pop(first, False) or noun in opened
            if len(recent) > _LOOKING_BACK:
                del recent[next(iter(recent))]

    def _fits(self, noun: Tagged, first: Tagged, is_opened: bool) -> bool:
        kind, state = self._kinds[noun], noun.tags["state"]
        return (
            (kind is self._kinds[first] or (kind is None and self._kinds[first] in PORTABLE_KINDS))
            and self._color(noun) in (None, self._color(first))
            and noun.tags["amount"] == first.tags["amount"]
            and (
                state in (None, first.tags["state"]) or (is_opened and state in (State.OPEN, State.UNLOCKED))
            )
        )


def _says_little(noun: Tagged) -> bool:
    tags = noun.tags
    return bool(tags["is_definite"]) and not (
        tags["qualifier"] or tags["relation"] or tags["is_other"] or tags["compass"] or noun.links["excepted"]
    )


def _height(mention: Mention) -> int:
    return 1 + max((_height(inner) for inner in (mention.related, *mention.exceptions) if inner), default=0)
