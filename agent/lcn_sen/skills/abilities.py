"""Which verbs, kinds and qualifiers a set of weights knows."""

from typing import NamedTuple

from lcn_sen.vocabulary import Kind, Qualifier, Verb


class Abilities(NamedTuple):
    verbs: tuple[Verb, ...]
    kinds: tuple[Kind, ...]
    qualifiers: tuple[Qualifier, ...]

    def allow(self, verb: Verb, kind: Kind) -> bool:
        return verb in self.verbs and kind in self.kinds


UNDECLARED = Abilities(tuple(Verb)[:8], tuple(Kind)[:5], tuple(Qualifier)[:4])
"""Those of a card, server or executor that declares none. Whatever is added later must be declared."""


def abilities_of(executor: object) -> Abilities:
    abilities: Abilities = getattr(executor, "abilities", UNDECLARED)
    return abilities
