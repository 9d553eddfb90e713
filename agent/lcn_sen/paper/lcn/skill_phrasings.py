"""Draws instructions from the grammar of release 1's default LCN, whose runs can still be resumed."""

import re
from itertools import takewhile
from typing import Any

from lcn_sen.language.words import KIND_NOUNS
from lcn_sen.limits import MAX_WORDS
from lcn_sen.paper.lcn.phrasings import GRAMMAR, Detail, Instruction, Phrasebook, read_grammar
from lcn_sen.skills import SKILLS, Abilities
from lcn_sen.vocabulary import OBJECT_KINDS, PORTABLE_KINDS, THINGS, Kind, Subgoal, Target

PLAIN_SHARE = 0.2
"""Of the instructions, these many are in the words of `str(subgoal)`, as BabyAI's are."""

_ADDED = read_grammar("skill_phrasings")
_PHRASINGS = {
    verb: skill.phrasings
    for verb, skill in SKILLS.items()
    if skill.phrasings and skill.phrasings.entry in GRAMMAR | _ADDED
}


def with_words(abilities: Abilities) -> Abilities:
    """Those that the grammar can ask for, which are all that LCN can learn."""
    return Abilities(
        tuple(verb for verb in abilities.verbs if verb in _PHRASINGS),
        tuple(takewhile(lambda kind: kind in KIND_NOUNS or kind is Kind.GOAL, abilities.kinds)),
        tuple(takewhile(lambda qualifier: qualifier in _ADDED["after"], abilities.qualifiers)),
    )


def _merged(abilities: Abilities) -> dict[str, Any]:
    grammar = GRAMMAR | {
        name: GRAMMAR[name] + part if name in GRAMMAR else part for name, part in _ADDED.items()
    }
    supported = {action for verb in abilities.verbs for action in grammar[_PHRASINGS[verb].entry]}
    return grammar | {"unsupported": [each for each in grammar["unsupported"] if each not in supported]}


class SkillPhrasebook(Phrasebook):
    telling_words = Phrasebook.telling_words | {"right", "around", "goal", "next"}

    def __init__(
        self, seed: int, abilities: Abilities, *, held_out: bool = False, noisy: bool = False
    ) -> None:
        self.abilities, self.grammar = abilities, _merged(abilities)
        self.things = abilities.things
        self.verb_shares = [_PHRASINGS[verb].share for verb in abilities.verbs]
        super().__init__(seed, held_out=held_out, noisy=noisy)

    def request(self, subgoal: Subgoal, detail: Detail, second_detail: Detail = "exact") -> Instruction:
        """A request for `subgoal`, or for any other that shares the told details with it."""
        verb, target, second = subgoal
        is_plain = self._random.random() < PLAIN_SHARE and not self._held_out
        while len((sentence := self._say(subgoal, detail, second_detail, is_plain)).split()) > MAX_WORDS:
            pass
        return Instruction(
            sentence,
            _fitting(target, detail, SKILLS[verb].targets),
            verb,
            target.qualifier if target else None,
            _fitting(second, second_detail, SKILLS[verb].anchors),
            second.qualifier if second else None,
        )

    def unsupported(self, target: Target) -> Instruction:
        random = self._random
        if target.kind in OBJECT_KINDS and random.random() < 0.6:
            return super().unsupported(target)
        skills = [SKILLS[verb] for verb in self.abilities.verbs]
        skill = random.choice([each for each in skills if each.targets and target.kind not in each.targets])
        qualified = target._replace(qualifier=random.choice([*[None] * 8, *self.abilities.qualifiers]))
        subgoal = Subgoal(skill.verb, qualified, random.choice(self.things) if skill.anchors else None)
        return Instruction(self.request(subgoal, random.choice(["exact", "kind"])).sentence)

    def _say(self, subgoal: Subgoal, detail: Detail, second_detail: Detail, is_plain: bool) -> str:
        verb, target, second = subgoal
        name, link, anchor = _PHRASINGS[verb].entry, "", ""
        if second:
            link = self._mostly_first(self.grammar["links"], 1 if is_plain else 0.4)
            noun = self._mostly_first(self._nouns(second, second_detail, is_plain), 0.3)
            anchor = self._qualified(self._phrase(noun, second, is_plain), second, is_plain)
        nouns = self._nouns(target, detail, is_plain) if target else self.grammar["nouns"]["exact"]
        if SKILLS[verb].holds_target and not second and detail == "any":
            nouns = nouns + self.grammar["in_hand"]
        frame, action, noun = (
            ("{do}", self.grammar[name][0], self._random.choice(nouns))
            if is_plain
            else self._shape(name, nouns)
        )
        phrase = self._qualified(self._phrase(noun, target, is_plain), target, is_plain) if target else ""
        sentence = frame.format(do=action.format(it=phrase, other=f"{link} {anchor}", anchor=anchor))
        return sentence if is_plain else self._garbled(sentence, action in self.grammar[f"{name}_whole"])

    def _nouns(self, target: Target, detail: Detail, is_plain: bool) -> list[str]:
        nouns: list[str] = self.grammar["nouns"][detail]
        if is_plain:
            return [each for each in nouns if re.fullmatch(r"(an?|the)( {c})? ({k}|object)", each)]
        if target.qualifier:
            return [each for each in nouns if len(each.split()) <= 4]
        return nouns + (
            self.grammar["nouns"]["exact_door"] if (target.kind, detail) == ("door", "exact") else []
        )

    def _kind_nouns(self, kind: Kind) -> list[str]:
        return self.grammar["goal_nouns"] if kind is Kind.GOAL else super()._kind_nouns(kind)

    def _qualified(self, phrase: str, target: Target, is_plain: bool) -> str:
        if target.qualifier is None:
            return phrase
        roll = 1 if is_plain else self._random.random()
        if roll < 0.2 and phrase.startswith("the "):
            return f"the {self._random.choice(self.grammar['before'][target.qualifier])} {phrase[4:]}"
        link = self._random.choice([" that is ", " that's ", " which is "]) if 0.2 < roll < 0.3 else " "
        return (
            phrase
            + link
            + self._mostly_first(self.grammar["after"][target.qualifier], 1 if is_plain else 0.2)
        )


def _fitting(target: Target | None, detail: Detail, allowed: tuple[Kind, ...]) -> tuple[Target, ...]:
    if target is None:
        return ()
    # The word "object" stands for what can be carried, unless the verb takes no such thing.
    objects = [kind for kind in allowed if kind in PORTABLE_KINDS] or allowed
    kinds = objects if detail in ("color", "any") else (target.kind,)
    return tuple(
        each
        for each in THINGS
        if each.kind in kinds and (each.color is target.color or detail in ("kind", "any"))
    )
