"""Sentences: one clause in a frame such as "please ...", or two clauses joined."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lcn_sen.lcn.grammar.commands import Act, Clause, Form, joined
from lcn_sen.lcn.grammar.nouns import Thing
from lcn_sen.lcn.grammar.stories import Stories
from lcn_sen.lcn.grammar.templates import Word, Words, marked
from lcn_sen.lcn.tags import Branch, SpecialVerb
from lcn_sen.readings import Relation, State
from lcn_sen.skills import SKILLS
from lcn_sen.vocabulary import (
    COLORS,
    OBJECT_KINDS,
    PLACE_KINDS,
    PORTABLE_KINDS,
    THING_KINDS,
    Kind,
    Verb,
)

_FORMS: dict[str, Form] = {
    "": "base",
    "_ing": "ing",
    "_past": "past",
    "_have": "have",
    "_done": "done",
    "_whole": "whole",
}


class Sentences(Stories):
    def framed(self, act: Act, form: Form, *, is_first: bool) -> Clause:
        commands, draw, target = self._commands, self._rng.random(), act.target
        if form != "base" or draw > 0.99:
            form = "last" if form == "base" else form
            clause = commands.clause(act, form)
            return self.within("does_frames", clause) if form == "s" and (is_first or draw < 0.2) else clause
        if draw < 0.06 or (act.anchor and not act.carries and draw > 0.92):
            return commands.clause(act, "whole")
        if draw < 0.1:
            return self.within("doing_frames", commands.clause(act, "ing"))
        if draw < 0.11:
            return self.within("did_frames", commands.clause(act, "past"))
        if draw < 0.12:
            return self.within("making_sure", commands.clause(act, "done"))
        if draw < 0.17 and target and not target.word and target.kind not in PLACE_KINDS:
            name = "fronted_door" if target.kind is Kind.DOOR and self._chance(0.3) else "fronted"
            return self._around(name, lambda: commands.clause(act), it=lambda: self._things.name(target))
        if draw < 0.177 and target and not target.word and target.kind in PORTABLE_KINDS:
            return self._place_first(act, target)
        if draw < 0.215:
            thing = Thing(self._rng.choice(OBJECT_KINDS), self._rng.choice(COLORS), is_plain=True)
            return self._around(
                "conditional", lambda: commands.clause(act), it=lambda: self._things.name(thing)
            )
        clause = commands.clause(act)
        for share in (0.36 if is_first else 0.12, 0.05):
            if self._chance(share):
                names = ["frames", "frames", "more_frames", "more_frames", *["opening_frames"] * is_first]
                clause = self.within(self._rng.choice(names), clause)
        return clause

    def _place_first(self, act: Act, thing: Thing) -> Clause:
        """As in "by the door there is a key, get it"."""
        places = {
            Relation.INSIDE: [Kind.BOX],
            Relation.BEHIND: [Kind.DOOR],
            Relation.NEAR: list(OBJECT_KINDS),
        }
        relation = self._rng.choice(list(places))
        other = self._things.new(places[relation])
        other.is_plain = thing.is_plain = True

        def named() -> Words:
            words = self._things.name(thing)
            assert thing.word is not None
            thing.word.tags["relation"], thing.word.links["related"] = relation, other.word
            return words

        inner, place = partial(self._commands.clause, act), partial(self._things.name, other)
        return self._around(f"fronted_{relation.name.lower()}", inner, it=named, other=place)

    def within(self, name: str, clause: Clause) -> Clause:
        return Clause(self._say(name, do=clause.words), clause.verb_words)

    def _around(self, name: str, inner: Callable[[], Clause], **slots: Callable[[], Words]) -> Clause:
        verb_words: Words = []
        return Clause(self._say(name, do=partial(_collect, inner, verb_words), **slots), verb_words)

    def pair(self, first: Act, second: Act, *, is_first: bool) -> Clause:
        """Write two acts as one sentence."""
        commands, draw = self._commands, self._rng.random()
        if (
            first.target
            and first.target is second.target
            and not (SKILLS[first.verb].anchors or first.key or second.key)
            and draw < 0.3
        ):
            return self._sharing(first, second)
        name = self._joint(first, second)
        verb_words: dict[str, Words] = {"a": [], "b": []}
        slots = {
            letter + suffix: partial(_collect, partial(commands.clause, act, form), verb_words[letter])
            for letter, act in (("a", first), ("b", second))
            for suffix, form in _FORMS.items()
        }
        for letter, act in (("a", first), ("b", second)):
            for suffix, share in (("_bare", 0), ("_to", 1)):
                slots[letter + suffix] = partial(
                    _collect, partial(commands.elided, act, share), verb_words[letter]
                )
        clause = Clause(self._say(name, **slots), verb_words["a"] + verb_words["b"])
        for verb_word in verb_words["a"] if name == "given" else ():
            verb_word.tags["is_given"] = True
        for verb_word in verb_words["b"][:1] if name == "either" else ():
            verb_word.tags["is_alternative"] = True
        return (
            self.within("more_frames", clause)
            if is_first and name != "given" and self._chance(0.15)
            else clause
        )

    def _sharing(self, first: Act, second: Act) -> Clause:
        """As in "find and open the door"."""
        assert first.target is not None
        phrasings = SKILLS[first.verb].phrasings
        assert phrasings is not None
        words = self._say("unlock" if first.unlocks else phrasings.entry, it=[], anchor=[], way=[])
        verb_word, clause = marked(words) or words[0], self._commands.clause(second)
        verb_word.tags = {"verb": first.verb, "unlocks": first.unlocks}
        verb_word.links["target"] = clause.verb_words[0].links.get("target")
        return joined(Clause(words, [verb_word]), self._fill("(and|and|and|and then|then|,|&|/)"), clause)

    def _joint(self, first: Act, second: Act) -> str:
        """Choose the list of templates that joins the two acts, and return its name."""
        one, other = first.target, second.target
        shares = {"given": 30, "in_order": 25, "reversed": 30}
        if one and other and one is not other and not (first.key or second.key):
            is_simple = not (
                SKILLS[first.verb].anchors
                or SKILLS[second.verb].anchors
                or other.kind in PLACE_KINDS
                or one.kind in PLACE_KINDS
            )
            is_alike = (first.verb, first.unlocks) == (second.verb, second.unlocks)
            is_key_first = (first.verb, one.kind, second.verb) == (Verb.PICK_UP, Kind.KEY, Verb.OPEN)
            shares |= {
                "either": 12,
                "loosely": 20 * (one.kind is Kind.KEY and other.kind in (Kind.DOOR, Kind.GOAL)),
                "leaning": (60 * is_alike + 10 * is_key_first) * (is_simple and not (one.word or other.word)),
                "onward": 150 * (is_simple and (first.verb, second.verb) == (Verb.PASS, Verb.GO_TO)),
                "on_the_way": 8 * (is_simple and second.verb is Verb.GO_TO),
            }
        return self._rng.choices(list(shares), list(shares.values()))[0]

    def branching(self, first: Act, second: Callable[[], Act]) -> Clause:
        """As in "if you saw a red ball, go left, otherwise go right"."""
        tested, verb_words = list[Word](), list[Word]()

        def test() -> Words:
            words = self._condition(first)
            tested.extend(words)
            return words

        def branch(act: Act, is_else: bool) -> Words:
            is_alike = (
                is_else
                and act.verb is first.verb
                and act.target
                and not (act.target.word or SKILLS[act.verb].anchors or act.side or act.key)
            )
            clause = (
                self._commands.elided(act) if is_alike and self._chance(0.3) else self._commands.clause(act)
            )
            if self._chance(0.12):
                clause = joined(clause, self._fill("(and|and then)"), self._commands.clause(second()))
            for word in clause.verb_words:
                word.tags["branch"] = (
                    Branch.OTHERWISE if is_else else Branch.EARLIER if tested else Branch.LATER
                )
            verb_words.extend(clause.verb_words)
            return clause.words

        words = self._say(
            "branches",
            test=test,
            a=lambda: branch(first, False),
            b=lambda: branch(self._sibling(first) or second(), True),
        )
        return Clause(words, verb_words)

    def _sibling(self, act: Act) -> Act | None:
        """Often, the same verb on another thing of the same kind."""
        if not act.target or act.target.kind in PLACE_KINDS or self._chance(0.5):
            return None
        return replace(
            act, target=Thing(act.target.kind, self._rng.choice(COLORS), name=act.target.name), key=None
        )

    def _condition(self, act: Act) -> Words:
        things, is_negated, draw = self._things, self._chance(0.25), self._rng.random()
        subject, kinds = (
            ("state", [Kind.DOOR])
            if draw < 0.15
            else ("held", PORTABLE_KINDS)
            if draw < 0.23
            else ("seen", THING_KINDS)
        )
        is_own = act.target and not act.target.word and act.target.kind in kinds and self._chance(0.3)
        thing = act.target if act.target and is_own else things.new(kinds)
        thing.is_plain, state = (
            True,
            self._rng.choice([State.LOCKED, State.OPEN, State.CLOSED, State.UNLOCKED]),
        )
        words = self._say(
            f"if_{'not_' * is_negated}{subject}",
            it=lambda: things.plainly(thing, may_qualify=False) if self._chance(0.6) else things.name(thing),
            several=lambda: things.counted(thing),
            bare=lambda: things.plainly(thing, may_qualify=False)[1:],
            state=self._fill(state),
        )
        things.note(thing)
        own = marked(words) or words[0]
        own.tags["verb"], own.links["target"] = (
            SpecialVerb.IF_NOT if is_negated else SpecialVerb.IF,
            thing.word,
        )
        if thing.word and subject != "seen":
            thing.word.tags["state"] = state if subject == "state" else State.HELD
        return words

    def recap(self, act: Act) -> Clause:
        """As in "once you have the key", after the key has been asked for."""
        again, verb_words = replace(act, key=None), list[Word]()
        slots = {
            f"a{suffix}": partial(_collect, partial(self._commands.clause, again, form), verb_words)
            for suffix, form in _FORMS.items()
        }
        words = self._say("given", b=[], **slots)
        for verb_word in verb_words:
            verb_word.tags["is_given"] = True
        return Clause(words, verb_words)


def _collect(write: Callable[[], Clause], verb_words: Words) -> Words:
    clause = write()
    verb_words += clause.verb_words
    return clause.words
