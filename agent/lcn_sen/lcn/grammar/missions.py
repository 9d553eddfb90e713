"""Whole missions: sentences and filler, joined in many styles."""

from functools import cache
from itertools import count
from random import Random
from typing import NamedTuple

from lcn_sen.lcn.grammar.commands import Act, Clause, Commands, Form, joined
from lcn_sen.lcn.grammar.filler import Filler
from lcn_sen.lcn.grammar.names import with_own_words
from lcn_sen.lcn.grammar.official import Official
from lcn_sen.lcn.grammar.sentences import Sentences
from lcn_sen.lcn.grammar.stories import Stories
from lcn_sen.lcn.grammar.templates import LISTS, Templates, Word, Words, marked
from lcn_sen.lcn.grammar.things import Things
from lcn_sen.lcn.tags import SpecialVerb, kinds_for, reads_names, tagset_for
from lcn_sen.skills import SKILLS, Abilities
from lcn_sen.vocabulary import (
    NAMED_ACTIONS,
    PLACE_KINDS,
    THING_KINDS,
    AgentVerb,
    Kind,
    Verb,
)

OFFICIAL_SHARE = 0.13
"""The share of missions in the wording of BabyAI, MiniGrid or the agent, which LCN must never misread."""
_BARE_NOUNS = {Kind.DOOR: Verb.OPEN, Kind.GOAL: Verb.GO_TO, Kind.KEY: Verb.PICK_UP}
"""The verb that a noun implies when it stands alone."""
_NUMBERINGS = (*["123456789"] * 3, "abcdefghi", ("i", "ii", "iii", "iv"))


def with_words(abilities: Abilities) -> Abilities:
    """The abilities that the grammar has words for, which are all that LCN can learn."""
    return Abilities(
        tuple(
            verb
            for verb in abilities.verbs
            if (phrasings := SKILLS[verb].phrasings) and phrasings.entry in LISTS
        ),
        tuple(kind for kind in abilities.kinds if kind in LISTS),
        tuple(qualifier for qualifier in abilities.qualifiers if f"after.{qualifier}" in LISTS),
    )


class Mission(NamedTuple):
    words: Words
    is_plain: bool
    """Whether it is in the wording of the official levels or of the agent itself."""


def write_mission(rng: Random, abilities: Abilities, most_clauses: int = 12) -> Mission:
    while True:
        mission = _written(rng, abilities, most_clauses)
        if reads_names(abilities):
            return mission
        # Release 2's weights go on training with what they have tags for.
        if all(tag in _tags_of(abilities) for word in mission.words for tag in word.tags.items() if tag[1]):
            return mission


@cache
def _tags_of(abilities: Abilities) -> set[tuple[str, object]]:
    return {(name, value) for name, values in tagset_for(abilities).items() for value in values}


def _written(rng: Random, abilities: Abilities, most_clauses: int) -> Mission:
    templates = Templates(rng)
    templates.is_plain = rng.random() < OFFICIAL_SHARE
    writer = Official if templates.is_plain else _Free
    words, verb_words = writer(Commands(templates, Things(templates, abilities))).mission(most_clauses)
    places = {word: place for place, word in enumerate(words)}
    for index, verb_word in enumerate(verb_words):
        verb_word.links["before"] = next(
            (later for later in verb_words[index:] if places[later] < places[verb_word]), None
        )
    if reads_names(abilities):
        with_own_words(words, templates)
    return Mission(words, templates.is_plain)


class _Free(Stories):
    """Writes missions as people do."""

    def __init__(self, commands: Commands) -> None:
        super().__init__(commands)
        self._sentences, self._filler = Sentences(commands), Filler(commands)
        self._form: Form = (
            self._rng.choice(["s", "s", "s", "ing", "past", "last"]) if self._chance(0.06) else "base"
        )
        """The form of every verb. Some people describe what the agent does, rather than command it."""

        self._has_branched = False

    def mission(self, most_clauses: int) -> Clause:
        draw = self._rng.random()
        if draw < 0.065:
            parts = [self._filler.no_request() for _ in range(1 + self._chance(0.2))]
            whole = Clause([word for words in parts for word in words], [])
        elif draw < 0.069 and most_clauses > 2:
            whole = Clause(self._say("only_thought", thought=self._filler.thought), [])
        elif draw < 0.115:
            whole = self._commands.unknown() if self._chance(0.85) else self._commands.motion()
            whole = self._sentences.within("frames", whole) if self._chance(0.3) else whole
        elif draw < 0.121:
            whole = self._bare_nouns()
        elif draw < 0.127 and reads_names(self._abilities):
            whole = self._bare_actions()
        elif draw > 0.97:
            whole = self._about_things_shown(most_clauses)
        else:
            whole = self._told((self.subgoal() if draw < 0.29 else list(self.story()))[:most_clauses])
        if most_clauses > 2 and self._chance(0.035):
            whole = Clause(
                self._say("reasoned", thought=self._filler.thought, do=whole.words), whole.verb_words
            )
        while whole.verb_words and (fault := marked(whole.words, "!")):
            fault.tags["verb"] = SpecialVerb.UNKNOWN
        return Clause(whole.words + self._say("stop"), whole.verb_words)

    def _about_things_shown(self, most_clauses: int) -> Clause:
        """As in "you see the red door. Open it", which is also how the agent recalls earlier instructions."""
        shown, words = [self._things.new(THING_KINDS) for _ in range(self._rng.randint(1, 2))], list[Word]()
        if self._chance(0.2):
            shown, words = (
                [],
                self._say("described", it=lambda: self._things.located(self._things.new(THING_KINDS))),
            )
        for thing in shown:
            words += self._fill("(you see|you see|there is) {it} .", it=self._things.plainly(thing))
            self._things.note(thing)
        acts = [
            self.act(self.verb(), shown or self._things.named[-1:], 0.8 if shown else 0.4)
            for _ in range(self._rng.choice([1, 1, 2]))
        ]
        return joined(Clause(words, []), [], self._told(acts[:most_clauses]))

    def _told(self, acts: list[Act]) -> Clause:
        numbers = self._rng.choice(_NUMBERINGS) if len(acts) > 1 and self._chance(0.05) else ()
        mark, is_run_on = (
            self._rng.choice(LISTS["marks"]),
            self._chance(0.45 if self._things.is_terse else 0.08),
        )
        whole = (
            self._filler.pointing()
            if self._chance(0.025)
            else Clause(self._filler.no_request() if self._chance(0.08) else [], [])
        )
        before: Act | None = None
        for number in count():
            left = list(acts)
            link, clause = self._next(acts, before)
            if numbers:
                words = self._fill(
                    f"(<break>|<break>|.|) {mark}", n=self._fill(numbers[number % len(numbers)])
                )
            else:
                is_unlinked = before is None or (link == "then" and is_run_on and self._chance(0.85))
                words = [] if is_unlinked else self._say(link)
            whole, before = (
                joined(whole, words, self._filler.around(clause, is_last=not acts)),
                left[-len(acts) - 1],
            )
            if not acts:
                break
        return whole

    def _next(self, acts: list[Act], before: Act | None) -> tuple[str, Clause]:
        """Pop one or two `acts`. Return the name of the list of links that suit them, and their clause."""
        act, commands, sentences = acts.pop(0), self._commands, self._sentences
        if before and not self._has_branched and self._may_elide(before, act):
            return "then_also" if self._chance(0.85) else "then_plainly", commands.elided(act)
        if reads_names(self._abilities) and self._form == "base" and self._chance(0.035):
            clause = sentences.branching(act, lambda: self.act(self.verb(), self._things.named))
            self._has_branched = True
            # A condition holds to the end of its sentence.
            return "new_sentence", Clause(clause.words + self._fill("." * bool(acts)), clause.verb_words)
        if acts and not before and act.verb is Verb.PICK_UP and self._is_bare(act, 0.02):
            link = self._fill("(then|first then|, then|first , then|and then)")
            return "then", joined(commands.elided(act), link, commands.clause(acts.pop(0)))
        if acts and self._form == "base" and self._chance(0.27):
            return "then_plainly", sentences.pair(act, acts.pop(0), is_first=not before)
        if before and self._form == "base" and self._chance(0.07):
            return "then_plainly", joined(
                sentences.recap(before), [], sentences.framed(act, "base", is_first=False)
            )
        return "then", sentences.framed(act, self._form, is_first=not before)

    def _bare_nouns(self) -> Clause:
        """As in "key, then door, then goal"."""
        kinds = self._rng.choice(
            [
                (Kind.KEY, Kind.DOOR),
                (Kind.KEY, Kind.DOOR, Kind.GOAL),
                (Kind.DOOR, Kind.GOAL),
                (Kind.GOAL, Kind.GOAL),
                (Kind.GOAL, Kind.GOAL),
                (Kind.GOAL, Kind.GOAL, Kind.GOAL),
            ]
        )
        whole = Clause(self._fill("(first|||)"), [])
        for kind in kinds:
            thing = self._things.new([kind])
            thing.is_plain, thing.kind, thing.name = True, kind, ""
            link = (
                self._fill("(then|, then|and then|,|>|first then|first , then|next|||before)")
                if whole.verb_words
                else []
            )
            whole = joined(whole, link, self._commands.elided(Act(_BARE_NOUNS[kind], thing)))
        return whole

    def _bare_actions(self) -> Clause:
        """As in "forward, forward, right"."""
        whole = Clause([], [])
        for verb in self._rng.choices(list(NAMED_ACTIONS), (1, 1, 3), k=self._rng.randint(2, 6)):
            link = self._fill("(,|,|,|then|and|)" * bool(whole.words))
            whole = joined(
                whole, link, self._commands.clause(Act(verb), self._rng.choice(["whole", "whole", "base"]))
            )
        return whole

    def _may_elide(self, before: Act, act: Act) -> bool:
        if (
            not act.target
            or act.target.word
            or act.key
            or act.side
            or act.verb in (AgentVerb.PUT_ON, AgentVerb.CARRY)
            or act.target.kind in PLACE_KINDS
            or not before.target
        ):
            return False
        if (act.verb, act.unlocks, None) == (
            before.verb,
            before.unlocks,
            before.side,
        ) and act.verb is not Verb.DROP:
            return self._chance(0.5)
        return act.target.kind not in kinds_for(before.verb) and self._is_bare(act, 0.1)

    def _is_bare(self, act: Act, share: float) -> bool:
        """Whether the thing's kind is left to show the verb."""
        kind = act.target.kind if act.target and not act.target.name else None
        return kind in _BARE_NOUNS and _BARE_NOUNS[kind] is act.verb and self._chance(share)
