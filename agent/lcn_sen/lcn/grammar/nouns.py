"""The core of a noun phrase, and what has been named so far in a mission."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lcn_sen.language.words import GENERAL_NOUNS, plural
from lcn_sen.lcn.grammar.templates import LISTS, Templates, Word, Words, marked
from lcn_sen.lcn.tags import Detail, Noun, Tag, reads_names
from lcn_sen.lcn.tokens import KIND_FLAG, PLURAL_FLAG
from lcn_sen.paper.lcn.phrasings import GRAMMAR
from lcn_sen.readings import EVERY, State
from lcn_sen.skills import Abilities
from lcn_sen.skills.abilities import SIDES
from lcn_sen.vocabulary import COLORS, PLACE_KINDS, PORTABLE_KINDS, TILE, Color, Kind

_OWN_SHARES: dict[Kind | None, float] = {
    Kind.BALL: 1,
    Kind.BOX: 0.8,
    Kind.KEY: 0.6,
    Kind.GOAL: 0.4,
    Kind.DOOR: 0.15,
}


@dataclass(eq=False)
class Thing:
    kind: Kind | None
    color: Color | None = None
    word: Word | None = None
    """The noun that last named it."""
    is_plural: bool = False
    is_plain: bool = False
    """Whether its description mostly holds no more than its color and kind."""
    is_for_door: bool = False
    """Whether it is a key that the mission opens a door with."""
    name: str = ""
    """Its type, if that is a level's own. It is then spoken of as a thing of its `kind` would be."""


def noun_of(thing: Thing | None) -> Word | None:
    return thing.word if thing else None


@dataclass
class Phrase:
    """A noun phrase in its parts."""

    thing: Thing
    head: Word
    article: Words
    adjectives: Words
    noun: Words
    after: Words

    def words(self) -> Words:
        return self.article + self.adjectives + self.noun + self.after


class Nouns:
    def __init__(self, templates: Templates, abilities: Abilities) -> None:
        self._templates, self._rng, self.abilities = templates, templates.rng, abilities
        self._say, self._fill, self._chance = templates.say, templates.fill, templates.chance
        self.named: list[Thing] = []
        """The things named so far, the latest last."""
        self.held: Thing | None = None
        self.is_terse = not templates.is_plain and self._chance(0.35)
        """Whether articles are mostly left out."""
        self.share_as_for_subgoals = 0.04
        """The share of first descriptions that use the paper's noun phrases."""
        self.is_comparing = False
        """Whether things are mostly named by their likeness to another."""
        self.own_share = self._rng.choice([0, 0, 0, 0.3, 0.8]) * reads_names(abilities)
        """The share of new things that are of a level's own type."""
        self.located_share = self._rng.choice([0] * 15 + [0.8]) * reads_names(abilities)
        """The share of things that are named as `describe` names them."""
        self._is_placing = False

    def new(self, kinds: Sequence[Kind]) -> Thing:
        kind: Kind | None = self._rng.choice([option for option in kinds if option in self.abilities.kinds])
        if len(kinds) > 1 and kind in PORTABLE_KINDS and self._chance(0.12):
            kind = None
        has_color = kind not in PLACE_KINDS and self._chance(0.62)
        thing = Thing(kind, self._rng.choice(COLORS) if has_color else None)
        return self.with_name(thing) if self._chance(self.own_share * _OWN_SHARES.get(kind, 0)) else thing

    def with_name(self, thing: Thing, names: str = "names") -> Thing:
        """Make a new thing one of a level's own type, which is often that of an earlier one."""
        earlier = [other.name for other in self.named if other.name and names == "names"]
        thing.name = earlier[-1] if earlier and self._chance(0.3) else self._templates.own_name(names)
        thing.kind = thing.kind if thing.kind in (Kind.DOOR, Kind.BOX) else Kind.BALL
        thing.color = thing.color if self._chance(0.7) else None
        return thing

    def latest(self, kinds: Sequence[Kind], other_than: Thing | None = None) -> Thing | None:
        """What "it" stands for, where the verb takes these kinds."""
        suiting = (thing for thing in reversed(self.named) if (thing.kind or Kind.BALL) in kinds)
        return next((thing for thing in suiting if thing is not other_than), None)

    def note(self, thing: Thing) -> None:
        self.named = [*(other for other in self.named if other is not thing), thing]

    def color_alone(self, thing: Thing) -> Words:
        """The first of "the red and the blue key"."""
        words = self._say(str(thing.color))
        self._tag(thing, words[-1], is_definite=True)
        return self._article("the") + words

    def _tag(self, thing: Thing, head: Word, **tags: Tag) -> None:
        noun = Noun.NAMED if KIND_FLAG in head.text else thing.kind or Noun.OBJECT
        head.tags |= {"noun": noun, "color": thing.color, **tags}
        thing.word = head

    def _article(self, name: str) -> Words:
        return [] if self._chance(0.85 if self.is_terse else 0.04) else self._say(name)

    def plainly(self, thing: Thing, *, may_qualify: bool = True) -> Words:
        """Name the thing as BabyAI and the agent itself do."""
        is_place = thing.kind in PLACE_KINDS
        sides = SIDES if is_place or self._chance(0.9) else self.abilities.qualifiers
        qualifier = self._rng.choice(sides) if is_place or self._chance(0.35 * may_qualify) else None
        article, head = "the" if is_place or self._chance(0.6) else "a", Word(str(thing.kind or Noun.OBJECT))
        head.text = KIND_FLAG + thing.name if thing.name else head.text
        if thing.kind is Kind.GOAL and self._chance(0.4):
            head.text = str(TILE)
        self._tag(thing, head, qualifier=qualifier, is_definite=article == "the")
        return [*self._fill(f"{article} {thing.color or ''}"), head, *self._fill(qualifier or "")]

    def _as_for_subgoals(self, thing: Thing) -> Words:
        """Name the thing with a noun phrase from the paper's grammar."""
        detail = ("exact" if thing.color else "kind") if thing.kind else "color" if thing.color else "any"
        noun = [Word(KIND_FLAG + thing.name)] if thing.name else self._say(thing.kind or "object")
        head, template = marked(noun) or noun[0], self._rng.choice(GRAMMAR["nouns"][detail])
        if "{ks}" in template:
            pluralize(noun[-1])
        if not thing.kind and template.endswith("one"):
            template = template.removesuffix("one") + "thing"
        color = self._say(thing.color) if thing.color else []
        words = self._fill(template, c=color, k=noun, ks=noun)
        if not thing.kind:
            head = next((word for word in words if word.text in GENERAL_NOUNS | {"stuff"}), words[0])
        is_definite = words[0].text in ("the", "that", "this", "my", "your", "our") or words[0] in (
            *color,
            head,
        )
        self._tag(thing, head, is_definite=is_definite and bool(thing.kind or words[0] is not head))
        if len(words) < 6 and self._chance(0.35):
            head.tags["qualifier"] = side = self._rng.choice(SIDES)
            if words[0].text == "the" and self._chance(0.3):
                words[1:1] = self._say(f"before.{side}")
            else:
                words += self._fill("(that is|that's|which is|||||||)") + self._say(f"after.{side}")
        return words

    def _again(self, thing: Thing) -> Words:
        color = thing.color if self._chance(0.5) else None
        phrase = self._phrase(Thing(thing.kind, color, name=thing.name), "again", None)
        self._tag(thing, phrase.head, color=color, is_definite=True)
        if thing.is_plural:
            self._pluralize(phrase, "the", EVERY)
        elif thing.kind is Kind.DOOR and self._chance(0.15):
            phrase.adjectives[:0] = self._say("now_open")
            phrase.article = phrase.article or self._fill("the")
            is_open = phrase.adjectives[0].text != "unlocked"
            phrase.head.tags["state"] = State.OPEN if is_open else State.UNLOCKED
        elif self._chance(0.12):
            phrase.after += self._say("again_door" if thing.kind is Kind.DOOR else "again_after")
        return phrase.words()

    def _phrase(self, thing: Thing, article: str, expected: Thing | None) -> Phrase:
        """Start a noun phrase with the thing's article, color and noun."""
        is_like = (
            (expected.kind, expected.name) == (thing.kind, thing.name)
            if expected
            else thing.kind is None and not self.named
        )
        is_one = is_like and thing.kind not in PLACE_KINDS and self._chance(0.4)
        is_pronoun = not is_one and thing.kind is None and article == "a" and self._chance(0.4)
        if is_one or is_pronoun:
            noun = self._fill("one") if is_one else self._say("something")
        elif thing.name and thing.kind:
            noun = [Word(KIND_FLAG + thing.name), *self._fill("(tile|object|square||||||||||||||||||||)")]
        elif thing.kind is Kind.GOAL and not (thing.color and self._chance(0.9)):
            noun = self._say("goal_alone")
        else:
            noun = self._say(thing.kind if thing.kind in LISTS else "object")
        head = marked(noun) or noun[0]
        phrase = Phrase(thing, head, [] if is_pronoun else self._article(article), [], noun, [])
        if thing.color:
            color = self._say(thing.color)
            if is_pronoun:
                phrase.after = self._fill("(|||that is|that's|is|in) {c} (|||colored)", c=color)
            elif not is_one and self._chance(0.1):
                phrase.after = self._say("color_after", c=color)
            elif (is_one and expected and self._chance(0.4)) or (
                thing.kind is Kind.GOAL and self._chance(0.08)
            ):
                phrase.noun, phrase.head = color, color[-1]
            else:
                phrase.adjectives = self._say("colored", c=color)
        self._tag(thing, phrase.head, is_definite=not is_pronoun and (article != "a" or not phrase.article))
        if is_one:
            phrase.head.tags["noun"], phrase.head.links["like"] = Noun.ONE, noun_of(expected)
        return phrase

    def _pluralize(self, phrase: Phrase, article: str, amount: int) -> None:
        count = partial(self._templates.number, Detail.COUNT, phrase.head, 4)
        phrase.article, phrase.head.tags["amount"] = self._say(article, n=count), amount
        if (
            article != "every"
            and phrase.noun
            and phrase.head.text not in ("something", "anything", "whatever")
        ):
            last = phrase.head if phrase.thing.kind is not Kind.GOAL else phrase.noun[-1]
            # A name may be a mass noun, as in "all the gold".
            if not (phrase.thing.name and article == "all" and self._chance(0.15)):
                pluralize(last)


def pluralize(noun: Word) -> None:
    noun.text = (
        noun.text.replace(KIND_FLAG, KIND_FLAG + PLURAL_FLAG) if KIND_FLAG in noun.text else plural(noun.text)
    )
