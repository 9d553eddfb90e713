"""Whole noun phrases: how a thing is described at first, and named again later."""

from collections.abc import Callable
from functools import partial

from lcn_sen.lcn.grammar.nouns import Phrase, Thing, noun_of
from lcn_sen.lcn.grammar.relations import Relations
from lcn_sen.lcn.grammar.templates import Word, Words, marked
from lcn_sen.lcn.tags import COUNTED, Detail, Noun, SpecialVerb, reads_names
from lcn_sen.lcn.tokens import PLURAL_FLAG
from lcn_sen.readings import EVERY, Relation, State
from lcn_sen.skills.abilities import SIDES
from lcn_sen.vocabulary import OBJECT_KINDS, PLACE_KINDS, ROOM, THING_KINDS, Color, Compass, Kind, Qualifier

_DOOR_STATES = (State.LOCKED, State.LOCKED, State.UNLOCKED, State.CLOSED, State.OPEN)
_VISITS = (State.VISITED, State.UNVISITED)
_PASTS: dict[Kind | None, tuple[State, ...]] = {
    Kind.DOOR: (*2 * (State.OPENED, State.UNOPENED, State.CROSSED, State.UNCROSSED), *_VISITS),
    Kind.GOAL: _VISITS,
}
_OBJECT_PASTS = (
    *3 * (State.DROPPED,),
    State.TAKEN,
    State.TAKEN,
    State.UNTAKEN,
    *_VISITS,
    State.TOGGLED,
    State.UNTOGGLED,
)


class Things(Relations):
    def name(self, thing: Thing, expected: Thing | None = None, *, is_placing: bool = False) -> Words:
        """Write a noun phrase for the thing.

        `expected` is what "it" would stand for here. `is_placing` rules out traits such as "by the box",
        which would read as where to put the thing.
        """
        self._is_placing = is_placing
        if thing.word is None and thing.kind in THING_KINDS and self._chance(self.located_share):
            words = self.located(thing)
        elif self._templates.is_plain:
            words = self.plainly(thing)
        elif thing.word and thing is not expected and not thing.is_plural and self._chance(0.06):
            self._past(phrase := self._phrase(thing, "the", None))
            words = phrase.words()
        elif thing.word is None and thing.is_for_door and not thing.color and self._chance(0.12):
            phrase = self._phrase(thing, "the", None)
            phrase.article, door = self._say("right_one"), self.latest([Kind.DOOR])
            phrase.head.tags["relation"], phrase.head.links["related"] = Relation.FITS, noun_of(door)
            words = phrase.words()
        elif (
            thing.word is None and thing.kind not in PLACE_KINDS and self._chance(self.share_as_for_subgoals)
        ):
            words = self._as_for_subgoals(thing)
        elif thing.word is None:
            words = self._describe(thing, expected, 0)
        elif thing is expected and self._chance(0.6):
            words = self._fill(
                "(them|them|them|them all|all of them|both of them|each of them|each one)"
                if thing.is_plural
                else "(it|it|it|it|it|it|it|it|it|it|it|it|it|that|that|this|him)"
            )
        else:
            words = self._again(thing)
        self.note(thing)
        return words

    def located(self, thing: Thing) -> Words:
        """Name the thing as `describe` does."""
        thing.color = thing.color or self._rng.choice(list(Color))
        words = self.plainly(thing, may_qualify=False)
        assert thing.word is not None
        phrase = Phrase(thing, thing.word, words[:1], [], words[1:], [])
        if thing.kind is Kind.DOOR and not thing.name:
            phrase.head.tags["state"] = state = self._rng.choice((State.LOCKED, State.CLOSED, State.OPEN))
            phrase.adjectives = self._fill(state)
        self._offset(phrase)
        self.note(thing)
        return phrase.words()

    def counted(self, thing: Thing) -> Words:
        phrase = self._phrase(thing, "the", None)
        self._pluralize(
            phrase, *self._rng.choice([("two", 2), ("three", 3), ("counted", COUNTED), ("counted", COUNTED)])
        )
        thing.is_plural = True
        return phrase.words()

    def _describe(self, thing: Thing, expected: Thing | None, depth: int) -> Words:
        traits = self._traits(thing, depth)
        count = (
            0 if self._chance(0.85 if thing.is_plain else 0.7 if depth else 0.5) else 1 + self._chance(0.1)
        )
        chosen = list(dict.fromkeys(self._rng.choices(list(traits), list(traits.values()), k=count)))
        if len(chosen) > 1 and chosen[0] not in (self._state, self._amount, self._other, self._size):
            chosen.pop()
        is_vague = not thing.is_plain and thing.kind not in PLACE_KINDS and self._chance(0.3)
        if (
            chosen
            and chosen[0] not in (self._size, self._hint, self._vague_place, self._offset)
            and self._chance(0.6)
        ):
            thing.color = None
        phrase = self._phrase(thing, "a" if is_vague or self._chance(0.05) else "the", expected)
        if thing.is_plural:
            self._pluralize(phrase, self._rng.choice(["all", "those", "those"]), EVERY)
            return phrase.words()
        if is_vague and not chosen:
            self._any(phrase)
        for trait in chosen:
            trait(phrase)
        return phrase.words()

    def _traits(self, thing: Thing, depth: int) -> dict[Callable[[Phrase], None], float]:
        """What a description may add, and how often."""
        kind, is_door = thing.kind, thing.kind is Kind.DOOR
        traits: dict[Callable[[Phrase], None], float] = {
            self._qualifier: 20,
            self._hint: 12 if is_door else 4,
        }
        if kind in PLACE_KINDS:
            return traits
        traits |= {self._size: 4, self._state: 25 * is_door, self._vague_place: 5, self._farthest: 3}
        if reads_names(self.abilities) and not depth:
            traits |= {self._offset: 8, self._compass: 7, self._past: 14, self._here: 4}
        if kind is Kind.GOAL:
            return traits | {
                self._amount: 14 * (not depth),
                self._other: 2 * (not depth),
                self._qualifier: 8,
                self._behind: 6 * (not depth),
            }
        if depth < 2:
            traits |= {self._near: 12 / (1 + 2 * depth), self._fits: 14 * (is_door or kind is Kind.KEY)}
        if not depth:
            traits |= {
                self._amount: 60 if thing.name else 11,
                self._other: 9 if self.latest([kind or Kind.BALL]) else 1.5,
            }
            traits |= {
                self._except: 9,
                self._unknown: 12,
                self._like: 150 if self.is_comparing else 11 if kind else 50,
                self._far: 1.5,
            }
            traits |= {self._behind: 4, self._inside: 4 * (not is_door)}
        return traits

    def _any(self, phrase: Phrase) -> None:
        if phrase.article and phrase.head.tags["noun"] != Noun.ONE and self._chance(0.2):
            self._pluralize(phrase, "one_of", 1)
        elif self._chance(0.25):
            phrase.after += self._say("any_after")

    def _amount(self, phrase: Phrase) -> None:
        article, amount = self._rng.choice(
            [("every", EVERY), ("all", EVERY), ("two", 2)] * 3
            + [("three", 3), ("all", EVERY), ("counted", COUNTED)] * 2
        )
        self._pluralize(phrase, article, amount)
        phrase.thing.is_plural = True
        if reads_names(self.abilities) and self._chance(0.12):
            self._here(phrase)
        elif self._chance(0.3 if amount == EVERY else 0.1):
            phrase.after += self._say("all_after")
            if amount == EVERY and article != "every" and self._chance(0.5):
                phrase.article = []
        elif article == "all" and self._chance(0.06):
            phrase.article, phrase.after = (
                self._fill("as many"),
                self._fill("(as you can|as possible|as you can find)"),
            )
        elif amount == 2 and self._chance(0.1):
            # Only the tail says that all are meant.
            phrase.head.text = phrase.head.text.replace(PLURAL_FLAG, "")
            phrase.article, phrase.head.tags["amount"] = self._fill("(a|the|)"), EVERY
            phrase.after += self._say("until_none")

    def _offset(self, phrase: Phrase) -> None:
        def told(*ways: Detail) -> Words:
            way = self._rng.choice(ways)
            return self._say(
                f"detail_{way.name.lower()}", n=partial(self._templates.number, way, phrase.head, 0)
            )

        if phrase.thing.name and self._chance(0.25):
            phrase.after += told(Detail.STATE)
            if self._chance(0.2):
                return
        parts = [told(Detail.AHEAD, Detail.AHEAD, Detail.BACK), told(Detail.LEFT, Detail.RIGHT)]
        first, second = parts[:: -1 if self._chance(0.1) else 1]
        cells = self._rng.choice(parts) if self._chance(0.3) else first + self._fill("(,|,|,|and|)") + second
        phrase.after += self._say("offset", cells=cells)

    def _here(self, phrase: Phrase) -> None:
        if not self._is_placing:
            phrase.after += (words := self._say("in_this_room"))
            room = marked(words) or words[-1]
            room.tags["noun"], phrase.head.tags["relation"], phrase.head.links["related"] = (
                ROOM,
                Relation.INSIDE,
                room,
            )

    def _compass(self, phrase: Phrase) -> None:
        phrase.head.tags["compass"] = compass = self._rng.choice(list(Compass))
        self._before_or_after(phrase, compass, 1 if self._is_placing and phrase.thing.kind else 0.55)

    def _past(self, phrase: Phrase) -> None:
        phrase.head.tags["state"] = state = self._rng.choice(_PASTS.get(phrase.thing.kind, _OBJECT_PASTS))
        if state is State.UNVISITED and self._chance(0.2):
            phrase.adjectives[:0] = self._fill("unvisited")
        else:
            phrase.after += self._say(f"after.{state}")

    def _other(self, phrase: Phrase) -> None:
        phrase.head.tags["is_other"] = True
        if self._chance(0.15) or phrase.thing.is_plural:
            is_rest = phrase.head.text == "one" and not phrase.adjectives and self._chance(0.6)
            self._pluralize(phrase, "others", EVERY)
            phrase.thing.is_plural = True
            if is_rest:
                phrase.article, phrase.head.text = self._fill("the"), self._rng.choice(["rest", "others"])
        elif (
            phrase.words()[len(phrase.article) :] == [phrase.head]
            and phrase.head.text == "one"
            and self._chance(0.3)
        ):
            phrase.article, phrase.head.text = self._rng.choice(
                [(self._fill("the"), "other"), ([], "another")]
            )
        else:
            phrase.article = self._say("other")

    def _before_or_after(self, phrase: Phrase, name: str, share_before: float) -> None:
        if phrase.head.text not in ("something", "anything", "whatever") and self._chance(share_before):
            phrase.adjectives[:0] = self._say(f"before.{name}")
        else:
            phrase.after += self._say(f"after.{name}")

    def _qualifier(self, phrase: Phrase) -> None:
        is_place = phrase.thing.kind in PLACE_KINDS
        qualifier = self._rng.choice(SIDES if is_place else [*self.abilities.qualifiers, Qualifier.NEAREST])
        phrase.head.tags["qualifier"] = qualifier
        if qualifier is Qualifier.NEAREST and self._chance(0.7):
            phrase.adjectives[:0] = self._say(f"before.{qualifier}")
            if phrase.thing.color and phrase.adjectives[0].text == "nearby":
                phrase.head.tags["qualifier"] = None
        elif self._chance(0.25):
            link = self._fill("(that is|that's|which is|is|that is|, it's|. it is|located|over)")
            phrase.after += link + self._say(f"after.{qualifier}")
        else:
            self._before_or_after(phrase, qualifier, 0.25)

    def _state(self, phrase: Phrase) -> None:
        phrase.head.tags["state"] = state = self._rng.choice(_DOOR_STATES)
        if phrase.adjectives and self._chance(0.2):
            phrase.adjectives += self._say(f"before.{state}")
        else:
            self._before_or_after(phrase, state, 0.65)
        # "Open door" is nearly always a command.
        if state is State.OPEN and not phrase.article and self._chance(0.9):
            phrase.article = self._fill("the")

    def _farthest(self, phrase: Phrase) -> None:
        phrase.head.tags["relation"] = Relation.FAR
        if self._chance(0.6):
            phrase.adjectives[:0] = self._say("farthest_before")
        else:
            phrase.after += self._say("farthest_after")

    def _hint(self, phrase: Phrase) -> None:
        if self._chance(0.2):
            phrase.adjectives[:0] = self._say("swearing")
        elif phrase.thing.kind is Kind.DOOR and self._chance(0.6):
            phrase.after += self._say("leading")
        else:
            is_lying = phrase.thing.kind is not Kind.DOOR and not self._is_placing and self._chance(0.3)
            phrase.after += self._say("lying" if is_lying else "hint")

    def _size(self, phrase: Phrase) -> None:
        words = self._fill("{odd}") if phrase.thing.color and self._chance(0.3) else self._say("size")
        phrase.adjectives[:0] = words
        self._doubt(phrase, words[0])

    def _vague_place(self, phrase: Phrase) -> None:
        if not self._is_placing:
            words = self._say("vague_place")
            phrase.after += self._say("which_is") + words
            self._doubt(phrase, words[-1])

    def _doubt(self, phrase: Phrase, word: Word) -> None:
        """Tag what the map cannot check: as a trait if the thing is clear without it, else as unknown."""
        if not (phrase.thing.color or phrase.thing.name) and phrase.thing.kind not in (
            Kind.KEY,
            Kind.DOOR,
            Kind.GOAL,
        ):
            word.tags["verb"] = SpecialVerb.UNKNOWN_THING
        elif reads_names(self.abilities):
            word.tags["noun"], word.links["related"] = Detail.TRAIT, phrase.head

    def _unknown(self, phrase: Phrase) -> None:
        draw = self._rng.random()
        if draw < 0.25:
            words = self._say("coordinates" if draw < 0.07 else "unknown_after")
            phrase.after += words
        elif draw < 0.52:
            words = phrase.noun = self._say("unknown_noun")
            phrase.thing.word = phrase.head = words[0]
        elif draw < 0.76:
            words = phrase.adjectives = self._say("unknown_trait")
            phrase.head.tags["color"], phrase.after = None, []
        elif draw < 0.84:
            self._pluralize(phrase, "unknown_amount", EVERY)
            words = phrase.article
        else:
            words = self._say("unknown_relation", other=self._describe(self.new(OBJECT_KINDS), None, 2))
            phrase.after += words
        (marked(words, "!") or words[0]).tags["verb"] = SpecialVerb.UNKNOWN_THING
