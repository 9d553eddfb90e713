"""From a mission's tagged nouns to mentions. Nouns that name one thing give one mention."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from lcn_sen.lcn.reader.tagging import Doubt, Tagged
from lcn_sen.lcn.tags import Noun, SpecialVerb
from lcn_sen.readings import Mention, Relation, State
from lcn_sen.vocabulary import PLACE_KINDS, PORTABLE_KINDS, Kind, Verb

MAX_DEPTH = 3
MAX_EXCEPTIONS = 6
_LOOKING_BACK = 200
"""How many earlier things a noun may refer to, which keeps the time linear in a mission's length."""
_SHARED_LINK = 0.3
"""A link to a thing with several nouns splits its probability among them, so this much counts as sure."""
_COUNTERPARTS = {Kind.KEY: Kind.DOOR, Kind.DOOR: Kind.KEY}
_CONTAINERS = {Relation.BEHIND: Kind.DOOR, Relation.INSIDE: Kind.BOX}


class UnreadableError(Exception):
    """`{words}` in the message stands for the words at fault."""

    def __init__(self, message: str, word: Tagged) -> None:
        super().__init__(message)
        self.place = word.place


class Mentions:
    def __init__(self, words: Sequence[Tagged], doubt: Doubt) -> None:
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
        self._find_firsts(words)

    def use(self, word: Tagged, name: str) -> Any:
        """Return one of the word's tags or links, and count its probability toward `doubt`."""
        self.doubt = min(self.doubt, Doubt(word.chances[name], word.place, name))
        return word.tags[name] if name in word.tags else word.links[name]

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
            for name in ("color", "qualifier", "state", "relation", "amount", "is_other")
        }
        mention = self.new(self._kinds[noun])._replace(**traits)
        if mention.state and (mention.kind is Kind.DOOR) == (mention.state is State.HELD) and mention.kind:
            raise UnreadableError(f"a {mention.kind} cannot be {mention.state}, as {{words}} has it", noun)
        if mention.kind in PLACE_KINDS:
            return self.new(mention.kind)._replace(qualifier=mention.qualifier)
        mention, exceptions = self._with_related(mention, noun, depth), self._exceptions(noun, depth)
        # "Except that one" tells no more than "another".
        told = tuple(
            exception
            for exception in exceptions
            if exception._replace(kind=exception.kind or mention.kind)
            != Mention(exception.number, mention.kind)
        )
        return mention._replace(exceptions=told, is_other=mention.is_other or told != exceptions)

    def _with_related(self, mention: Mention, noun: Tagged, depth: int) -> Mention:
        relation = mention.relation
        related = self.linked(noun, "related", depth + 1) if relation else None
        kinds = {**_CONTAINERS, Relation.FITS: _COUNTERPARTS.get(mention.kind or Kind.KEY)}
        if related and relation in kinds and related.kind not in (kinds[relation], None):
            raise UnreadableError("I cannot tell which thing {words} is named by", noun)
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
        nouns = [word for word in words if word.tags["noun"]]
        self._excepted = {word.links["excepted"] for word in nouns}
        shunned = self._excepted | {
            word.links["target"] for word in words if word.tags["verb"] is SpecialVerb.AVOID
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
            self._kinds[noun] = kind if isinstance(kind, Kind) else inherited
            other = apart.get(noun)
            earlier = (
                previous
                for previous in reversed(recent)
                if not other or previous is not self._firsts.get(other)
            )
            is_new = noun in self._excepted or not _says_little(noun)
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
            and noun.tags["color"] in (None, first.tags["color"])
            and noun.tags["amount"] == first.tags["amount"]
            and (
                state in (None, first.tags["state"]) or (is_opened and state in (State.OPEN, State.UNLOCKED))
            )
        )


def _says_little(noun: Tagged) -> bool:
    tags = noun.tags
    return bool(tags["is_definite"]) and not (
        tags["qualifier"] or tags["relation"] or tags["is_other"] or noun.links["excepted"]
    )


def _height(mention: Mention) -> int:
    return 1 + max((_height(inner) for inner in (mention.related, *mention.exceptions) if inner), default=0)
