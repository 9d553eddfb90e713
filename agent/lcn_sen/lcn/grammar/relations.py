"""The traits that name a thing by another: its neighbor, its door, its model, or an exception."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from lcn_sen.lcn.grammar.nouns import Nouns, Phrase, Thing, noun_of
from lcn_sen.lcn.grammar.templates import Word, Words, marked
from lcn_sen.lcn.tags import Noun
from lcn_sen.readings import Relation
from lcn_sen.skills.abilities import SIDES
from lcn_sen.vocabulary import COLORS, OBJECT_KINDS, PORTABLE_KINDS, Kind


class Relations(Nouns, ABC):
    @abstractmethod
    def _describe(self, thing: Thing, expected: Thing | None, depth: int) -> Words: ...

    @abstractmethod
    def _qualifier(self, phrase: Phrase) -> None: ...

    @abstractmethod
    def _state(self, phrase: Phrase) -> None: ...

    def _relate(self, phrase: Phrase, relation: Relation, name: str, kinds: Sequence[Kind]) -> Words:
        """Tag the phrase with `relation` to a thing of one of `kinds`, and word that from the list `name`."""

        def other() -> Words:
            thing = self.latest(kinds, phrase.thing)
            if thing and self._chance(0.6):
                is_pronoun = thing is self.named[-1] and self._chance(0.6)
                words = self._fill("it") if is_pronoun else self._again(thing)
            else:
                thing, depth = (
                    self.new(kinds),
                    1 + (relation not in (Relation.FITS, Relation.NEAR) or self._chance(0.8)),
                )
                words = self._describe(thing, phrase.thing if relation is Relation.NEAR else None, depth)
                if Kind.DOOR in kinds or relation is Relation.INSIDE:
                    self.note(thing)
            phrase.head.links["related"] = thing.word
            is_likeness = relation in (Relation.MATCHES, Relation.SAME_COLOR, Relation.SAME_KIND)
            return words + (
                self._say("at_first") if is_likeness and len(words) > 1 and self._chance(0.3) else []
            )

        phrase.head.tags["relation"] = relation
        return self._say(name, other=other)

    def _near(self, phrase: Phrase) -> None:
        if phrase.thing.kind is not Kind.DOOR and not self._is_placing and self._chance(0.1):
            phrase.after += self._relate(phrase, Relation.NEAR, "blocking", [Kind.DOOR])
        else:
            name = "near_surely" if self._is_placing else "near"
            phrase.after += self._relate(
                phrase, Relation.NEAR, name, [*OBJECT_KINDS, *OBJECT_KINDS, Kind.GOAL]
            )

    def _far(self, phrase: Phrase) -> None:
        if not self._is_placing:
            phrase.after += self._relate(phrase, Relation.FAR, "far", OBJECT_KINDS)

    def _fits(self, phrase: Phrase) -> None:
        is_key = phrase.thing.kind is Kind.KEY
        kind = Kind.DOOR if is_key else Kind.KEY
        draw = self._rng.random()
        if is_key and draw < 0.08 and phrase.article:
            phrase.article = self._owner(phrase, Relation.FITS, [kind])
        elif is_key and draw < 0.16 and not phrase.after:
            phrase.article = self._fill("(whichever|whatever)")
            phrase.after = self._relate(phrase, Relation.FITS, "whichever_fits", [kind])
            if not phrase.adjectives and self._chance(0.3):
                phrase.head.text, phrase.article, phrase.noun = "whatever", [], [phrase.head]
        elif draw < 0.4:
            # With no such thing named before, the map prefers a key and a door that go together.
            phrase.article, other = self._say("fitting"), self.latest([kind])
            phrase.head.tags |= {"relation": Relation.FITS, "is_definite": True}
            phrase.head.links["related"] = noun_of(other)
        elif not self._is_placing or self._chance(0.3):
            words = self._relate(phrase, Relation.FITS, "key_fits" if is_key else "door_fits", [kind])
            # Without the article, "the key to open door" would be a purpose.
            if words[0].text == "to" and words[1].text != "the":
                words[0].text = "for"
            phrase.after += words

    def _like(self, phrase: Phrase) -> None:
        is_key_or_door = phrase.thing.kind in (Kind.KEY, Kind.DOOR)
        draw, latest = self._rng.random(), self.latest(OBJECT_KINDS if is_key_or_door else PORTABLE_KINDS)
        if draw < 0.7 and self._chance(0.15):
            phrase.after += self._say("elsewhere")
        if draw < 0.25:
            is_same = self._chance(0.3)
            phrase.adjectives[:0] = self._say("same" if is_same else "matching")
            phrase.head.tags["relation"], phrase.head.links["related"] = (
                Relation.MATCHES,
                noun_of(latest),
            )
            phrase.after += (
                self._say("elsewhere") if not phrase.after and (is_same or self._chance(0.4)) else []
            )
        elif draw < 0.38:
            phrase.head.tags["relation"] = Relation.MATCHES
            phrase.after += (
                self._say("matches", other=self._say("cue"))
                if self._chance(0.85)
                else self._say("seen_before")
            )
            if not is_key_or_door and self._chance(0.25):
                self._replace(phrase, self._say("twin", other=self._say("cue")), None)
        elif draw < 0.5 and not is_key_or_door:
            self._twin(phrase, latest)
        elif draw < 0.7:
            phrase.after += self._relate(phrase, Relation.MATCHES, "matches", OBJECT_KINDS)
        elif draw < 0.77 and latest:
            phrase.after += self._relate(phrase, Relation.SAME_COLOR, "same_color_again", OBJECT_KINDS)
            phrase.head.links["related"] = latest.word
        elif draw < 0.93:
            phrase.after += self._relate(phrase, Relation.SAME_COLOR, "same_color", OBJECT_KINDS)
        else:
            phrase.after += self._relate(phrase, Relation.SAME_KIND, "same_kind", PORTABLE_KINDS)

    def _twin(self, phrase: Phrase, latest: Thing | None) -> None:
        if self._chance(0.3):
            owner = self._owner(phrase, Relation.MATCHES, PORTABLE_KINDS)
            self._replace(phrase, owner + self._say("twin_noun"), None)
        else:
            name = "its_twin" if latest and self._chance(0.6) else "twin"
            self._replace(phrase, self._relate(phrase, Relation.MATCHES, name, PORTABLE_KINDS), latest)

    def _owner(self, phrase: Phrase, relation: Relation, kinds: Sequence[Kind]) -> Words:
        """As in "the door's key", which is read without its apostrophe."""
        other = self._phrase(self.new(kinds), "the", None)
        other.head.text += "s" * (other.head is other.words()[-1] and not other.thing.name)
        phrase.head.tags["relation"], phrase.head.links["related"] = relation, other.head
        return other.words()

    def _replace(self, phrase: Phrase, words: Words, otherwise: Thing | None) -> None:
        """Replace the phrase by words whose own noun holds the relation, such as "its twin"."""
        head, old = marked(words) or words[0], phrase.head
        phrase.thing.kind, phrase.thing.color, phrase.thing.name = None, None, ""
        self._tag(phrase.thing, head, relation=old.tags["relation"], is_definite=True)
        head.links["related"] = old.links.get("related") or noun_of(otherwise)
        phrase.head, phrase.article, phrase.adjectives, phrase.noun, phrase.after = head, [], [], words, []

    def _behind(self, phrase: Phrase) -> None:
        draw = self._rng.random() * (0.5 if self._is_placing else 1)
        if draw < 0.5:
            phrase.after += self._relate(phrase, Relation.BEHIND, "behind", [Kind.DOOR])
        elif draw < 0.8 or phrase.thing.kind is Kind.GOAL:
            phrase.after += self._say("behind_any")
            phrase.head.tags["relation"] = None if phrase.thing.kind is Kind.GOAL else Relation.BEHIND
        else:
            phrase.after += self._room_of(phrase.head)

    def _room_of(self, head: Word) -> Words:
        """Write "in the red room", which means behind the red door."""
        door = Thing(Kind.DOOR, self._rng.choice(COLORS))
        words = self._say("behind_color", c=self._say(str(door.color)))
        self._tag(door, marked(words) or words[-1], is_definite=True)
        head.tags["relation"], head.links["related"] = Relation.BEHIND, door.word
        return words

    def _inside(self, phrase: Phrase) -> None:
        box = self.named[-1] if self.named and self.named[-1].kind is Kind.BOX else None
        if box and self._chance(0.7):
            phrase.head.tags["relation"], phrase.head.links["related"] = Relation.INSIDE, box.word
            if self._chance(0.4):
                self._replace(phrase, self._say("contents"), box)
            else:
                phrase.after += self._say("inside_it")
        elif not self._is_placing:
            phrase.after += self._relate(phrase, Relation.INSIDE, "inside", [Kind.BOX])

    def _except(self, phrase: Phrase) -> None:
        thing, before, is_color = phrase.thing, phrase.head, self._chance(0.35)

        def others() -> Words:
            nonlocal before
            words: Words = []
            for number in range(1 + self._chance(0.15)):
                words += self._fill("(or|or|and|nor|,)") if number else []
                other = Thing(thing.kind, self._rng.choice(COLORS), name=thing.name)
                if is_color or self._chance(0.1):
                    words += self._say(str(other.color))
                    self._tag(other, words[-1], noun=Noun.ONE)
                else:
                    other = other if thing.kind and self._chance(0.85) else self.new(PORTABLE_KINDS)
                    other.color = None if self._chance(0.2) else other.color
                    own = self._phrase(other, "the" if other.color else self._rng.choice(["a", "the"]), thing)
                    if not other.color and (other.kind is thing.kind or self._chance(0.2)):
                        self._rng.choice(
                            [self._qualifier, self._state if thing.kind is Kind.DOOR else self._near]
                        )(own)
                    words += own.words()
                assert other.word is not None
                before.links["excepted"], before = other.word, other.word
            return words

        if self._chance(0.12) and not self._is_placing:
            self._except_place(phrase)
        elif is_color and not phrase.adjectives and self._chance(0.15):
            phrase.adjectives = self._fill("(non|not) {other}", other=others)
        else:
            if self._chance(0.6) and phrase.article and not thing.is_plural:
                phrase.article, phrase.head.tags["is_definite"] = self._say("a"), False
            phrase.after += self._say("except_color" if is_color else "except", other=others)

    def _except_place(self, phrase: Phrase) -> None:
        """The exception has no noun, so another word bears its tags."""
        other = Phrase(Thing(None), Word(""), [], [], [], [])
        if self._chance(0.7):
            words = self._relate(other, Relation.NEAR, "except_near", OBJECT_KINDS)
            head = marked(words) or words[0]
        else:
            other.head.tags["qualifier"] = side = self._rng.choice(SIDES)
            place = self._fill(side)
            words, head = self._say("except_side", side=place), place[0]
        head.tags, head.links = other.head.tags | {"noun": Noun.ONE}, other.head.links
        phrase.head.links["excepted"] = head
        phrase.after += words
