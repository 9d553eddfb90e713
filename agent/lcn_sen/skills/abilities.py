"""Which verbs, kinds and qualifiers a set of weights knows."""

from collections.abc import Sequence
from typing import NamedTuple

from lcn_sen.errors import InputError
from lcn_sen.skills.table import SKILLS
from lcn_sen.vocabulary import (
    COLORS,
    OBJECT_KINDS,
    PAPER_SUBGOALS,
    PLACE_KINDS,
    THINGS,
    AgentVerb,
    AnyVerb,
    Color,
    Kind,
    Qualifier,
    Subgoal,
    Target,
    Verb,
)

SIDES = (Qualifier.FRONT, Qualifier.RIGHT, Qualifier.BEHIND, Qualifier.LEFT)
"""By the number of right turns."""


class Abilities(NamedTuple):
    verbs: tuple[AnyVerb, ...]
    """Only LCN's include any `AgentVerb`."""
    kinds: tuple[Kind, ...]
    qualifiers: tuple[Qualifier, ...]

    def allow(self, verb: AnyVerb, kind: Kind) -> bool:
        return verb in self.verbs and kind in self.kinds

    @property
    def things(self) -> tuple[Target, ...]:
        return tuple(thing for thing in THINGS if thing.kind in self.kinds)

    @property
    def slot_sizes(self) -> tuple[int, ...]:
        """`SLOT_SIZES` as it would be if nothing had been appended after these."""
        target = len(self.kinds) + 1, len(COLORS) + 1, len(self.qualifiers) + 1
        return len(self.verbs) + 1, *target, *target

    def check(self, subgoal: Subgoal) -> None:
        """Refuse a subgoal that a SEN with these abilities was never asked for."""
        if self == PAPER and subgoal not in PAPER_SUBGOALS:
            raise InputError(
                "these weights are trained to pick up keys, balls and boxes and to open doors, nothing else"
            )
        verb, target, second = subgoal
        skill, named = SKILLS[verb], [thing for thing in (target, second) if thing]
        uses: list[tuple[str, Sequence[str | None], Sequence[str]]] = [
            ("verbs", [verb], self.verbs),
            ("kinds", [thing.kind for thing in named], self.kinds),
            ("qualifiers", [thing.qualifier for thing in named], self.qualifiers),
        ]
        for field, words, known in uses:
            if unknown := [str(word) for word in words if word and word not in known]:
                raise InputError(
                    f"SEN is not trained to {subgoal}: these weights do not know {unknown[0]!r}; "
                    f"their {field} are {', '.join(known) or 'none'}"
                )
        for thing, kinds in ((target, skill.targets), (second, skill.anchors)):
            fits = thing.kind in kinds if thing else not kinds
            if not fits:
                raise InputError(f"SEN is not trained to {subgoal}")
        if any(thing.kind in PLACE_KINDS and thing.color is not Color.GREY for thing in named):
            raise InputError(
                f"SEN is not trained to {subgoal} in that color: a {named[-1].kind} is always grey"
            )
        if skill.is_directed and named[-1].qualifier not in SIDES:
            raise InputError(f"SEN is not trained to {subgoal}: add one of the qualifiers {', '.join(SIDES)}")
        if target and target.qualifier and skill.holds_target:
            raise InputError(
                f"SEN is not trained to {subgoal}: pick it up first, and then leave out the qualifier"
            )


ALL = Abilities(tuple(Verb), tuple(Kind), tuple(Qualifier))
READABLE = ALL._replace(verbs=(*Verb, *AgentVerb))
PAPER = Abilities((Verb.PICK_UP, Verb.OPEN), OBJECT_KINDS, ())
UNDECLARED = Abilities(tuple(Verb)[:8], tuple(Kind)[:5], tuple(Qualifier)[:4])
"""What a card, server or executor is taken to know if it declares nothing: no directions."""


def abilities_of(executor: object) -> Abilities:
    abilities: Abilities = getattr(executor, "abilities", UNDECLARED)
    return abilities
