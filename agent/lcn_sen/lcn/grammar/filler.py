"""Filler, which is said beside a request or in place of one: hints, prohibitions, questions and chatter."""

from collections.abc import Callable
from functools import partial

from lcn_sen.lcn.grammar.commands import Act, Clause, Form, joined
from lcn_sen.lcn.grammar.nouns import Thing
from lcn_sen.lcn.grammar.stories import BABYAI_VERBS, Stories
from lcn_sen.lcn.grammar.templates import Word, Words, marked
from lcn_sen.lcn.tags import SpecialVerb, reads_names
from lcn_sen.vocabulary import (
    NAMED_ACTIONS,
    PORTABLE_KINDS,
    THING_KINDS,
    Kind,
)


class Filler(Stories):
    def around(self, clause: Clause, *, is_last: bool) -> Clause:
        draw = self._rng.random()
        if draw < 0.06 or (self._things.is_terse and draw > 0.93):
            for _ in range(1 + self._chance(0.4)):
                link = [] if draw > 0.93 else self._fill("(and|and|,|then|.|to|)")
                clause = joined(self._commands.motion(), link, clause)
        elif draw < 0.075:
            clause = joined(clause, self._say("then"), self._commands.unknown())
        elif draw < 0.1:
            clause = joined(
                self._prohibition(is_followed=True),
                self._fill("(,|.|.|;|just|, just|, instead|but||)"),
                clause,
            )
        elif draw < 0.125:
            clause = joined(clause, self._fill("(,|.|but|and|, but|)"), self._prohibition())
        elif 0.3 < draw < 0.3 + 0.02 + 0.08 * self._things.own_share:
            clause = Clause(clause.words + self._keeping_off("avoid_after"), clause.verb_words)
        elif 0.5 < draw < 0.525 and clause.verb_words:
            clause = Clause(self._say("unknown_manner", do=clause.words), clause.verb_words)
        elif draw < 0.14:
            clause = Clause(clause.words + self._say("because"), clause.verb_words)
        elif draw < 0.145 and is_last:
            clause = joined(clause, self._say("then"), self._commands.motion())
        elif draw < (0.22 if is_last else 0.16):
            clause = Clause(clause.words + self._fill("(.|.|,|)") + self.no_request(), clause.verb_words)
        return clause

    def pointing(self) -> Clause:
        """As in "remember the object here, and find its twin"."""
        model = self._things.new(PORTABLE_KINDS)
        model.is_plain = True
        words = self._say("pointing", it=lambda: self._things.name(model) + self._fill("(<at_first>|)"))
        for word in words:
            word.tags["verb"] = None
        self._things.is_comparing = True
        return Clause(words + self._say("then"), [])

    def thought(self) -> Words:
        """A language model's reasoning. Nothing in it is tagged, or can be referred to."""
        things, words = self._things, list[Word]()
        named, held = things.named, things.held
        for _ in range(self._rng.choice([1, 1, 2, 2, 3, 5])):
            words += self._say(
                "musing",
                do=lambda: self._words(self.act(self.verb(), []), "base"),
                it=lambda: things.name(things.new(THING_KINDS)),
                remark=self.no_request,
            ) + self._fill("(.|.|.|,|<break>|, but|, so|and|, then)")
        things.named, things.held = named, held
        return [Word(word.text) for word in words] + self._fill("(.|<break>)")

    def no_request(self) -> Words:
        things, held, draw = self._things, self._things.held, self._rng.random()
        thing = things.new(THING_KINDS)
        if draw < 0.25 and not things.named:
            acts = list(self.story())[:2]
            words = self._say("about_an_action", **self._forms(acts[0]))
            if len(acts) > 1 and words[0].text in ("did", "should", "how", "why", "do", "what"):
                words += self._fill("(and|or)") + self._words(acts[1], "base")
        elif draw < 0.38 and not things.named:
            return self._prohibition().words + self._fill("(.|,|)")
        elif draw < 0.6:
            thing = (self._chance(0.5) and things.latest(THING_KINDS)) or thing
            bare = self._fill(f"{thing.kind or 'thing'}{'s' * self._chance(0.3)}")
            words = self._say("about_a_thing", it=lambda: self._listed(thing), bare=bare)
        elif draw < 0.63 and not things.named:
            words = self._listed(thing)
        else:
            words = self._say("chatter")
            for _ in range(self._rng.choice([0, 0, 0, 1, 2])):
                words.insert(self._rng.randint(0, len(words)), Word(self._templates.odd_word()))
        for word in words:
            word.tags["verb"] = None
        things.held = held
        return words + self._fill("(.|.|?|,|!|)")

    def _listed(self, thing: Thing) -> Words:
        words = self._things.name(thing, self._things.latest(THING_KINDS))
        while self._chance(0.25):
            words += self._fill("and") + self._things.name(self._things.new(THING_KINDS))
        return words

    def _prohibition(self, *, is_followed: bool = False) -> Clause:
        things, held = self._things, self._things.held
        act = self.act(self._rng.choice([*BABYAI_VERBS[:3], self.verb()]), things.named)
        target = act.target
        if target and self._chance(0.45):
            name = "avoid_door" if target.kind is Kind.DOOR and self._chance(0.3) else "avoid"
            name = "avoid_whole" if self._chance(0.15) else name
            words = self._keeping_off(name, target if name == "avoid_door" or self._chance(0.6) else None)
            words += self._fill("and") if is_followed and self._chance(0.35) else []
        else:
            acts = list(self.story()) if not things.named and self._chance(0.4) else [act]
            words = self._say("forbidding", **self._forms(acts[0]))
            # "And" may or may not end a prohibition. It is safer to take it that it does not.
            if len(acts) > 1 and self._chance(0.6):
                words += self._fill("(and|and|or|nor|to)") + self._words(acts[1], "base")
        for word in words:
            if word.tags.get("verb"):
                is_fault = word.tags["verb"] is SpecialVerb.UNKNOWN_THING
                # Only things can be left alone.
                is_action = word.tags["verb"] in (*NAMED_ACTIONS, SpecialVerb.TURN_AROUND)
                word.tags |= {
                    "verb": None if is_fault else SpecialVerb.UNKNOWN if is_action else SpecialVerb.AVOID,
                    "side": None,
                    "unlocks": False,
                    "is_alternative": False,
                }
                word.links["anchor"] = None
        things.held = held
        return Clause(words, [])

    def _keeping_off(self, name: str, thing: Thing | None = None) -> Words:
        things, nouns = self._things, list[Word]()

        def named(thing: Thing) -> Words:
            words = things.name(thing, things.latest(THING_KINDS))
            nouns.append(thing.word or words[0])
            return words

        def hazard() -> Words:
            new = things.new([Kind.GOAL, Kind.GOAL, *THING_KINDS])
            if reads_names(self._abilities) and self._chance(0.45):
                things.with_name(new, self._rng.choice(["names", "hazard_name"]))
            new.is_plain, new.is_plural = True, self._chance(0.5)
            return named(new)

        words = self._say(name, it=lambda: named(thing) if thing else hazard())
        own = marked(words) or words[0]
        own.tags["verb"], own.links["target"] = SpecialVerb.AVOID, nouns[0]
        if not thing and words[-1] is nouns[0] and self._chance(0.15):
            words += self._fill("(or|and|nor)") + hazard()
            if nouns[1] in words:
                nouns[1].tags["verb"], nouns[1].links["target"] = SpecialVerb.AVOID, nouns[1]
        return words

    def _forms(self, act: Act) -> dict[str, Callable[[], Words]]:
        forms: dict[str, Form] = {"do": "base", "doing": "ing", "past": "past", "have": "have"}
        return {name: partial(self._words, act, form) for name, form in forms.items()}

    def _words(self, act: Act, form: Form) -> Words:
        return self._commands.clause(act, form).words
