"""The agenda of an episode with no mission: do what paid before, or else try each thing once."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from lcn_sen.missions.agendas import Clause, arrived_at
from lcn_sen.missions.sketch import Sketch, Thing
from lcn_sen.vocabulary import COLORS, PORTABLE_KINDS, Kind, Subgoal, Target, Verb


def _in_any_color(kinds: Collection[Kind]) -> frozenset[Target]:
    return frozenset(Target(kind, color) for kind in kinds for color in COLORS)


_EVERY_DEED = (
    Clause(Verb.GO_TO, _in_any_color([Kind.GOAL])),
    Clause(Verb.PICK_UP, _in_any_color(PORTABLE_KINDS)),
    Clause(Verb.OPEN, _in_any_color([Kind.DOOR])),
)


class Curiosity:
    """A level draws its rooms and colors anew, so of what `paid` only the verb and the kinds carry over."""

    def __init__(self, paid: Subgoal | None = None) -> None:
        self.is_replaying = paid is not None
        self._clauses: Sequence[Clause] = _EVERY_DEED
        if paid:
            targets, anchors = (_in_any_color([target.kind] if target else []) for target in paid[1:])
            self._clauses = [Clause(paid.verb, targets, anchors)]

    def clauses(self) -> Sequence[Clause]:
        return self._clauses

    def note(self, sketch: Sketch) -> bool:
        before = self._clauses
        self._clauses = [_without(each, sketch) if each.is_fulfilled(sketch) else each for each in before]
        return self._clauses != list(before)

    def widen(self) -> bool:
        is_wider = tuple(self._clauses) != _EVERY_DEED
        self._clauses, self.is_replaying = _EVERY_DEED, False
        return is_wider


def _without(clause: Clause, sketch: Sketch) -> Clause:
    thing = _last_thing(sketch)
    return replace(clause, excluded=clause.excluded | {thing}) if thing else clause


def _last_thing(sketch: Sketch) -> Thing | None:
    return sketch.deed.thing if sketch.deed else arrived_at(sketch)


def last_deed(sketch: Sketch) -> Subgoal | None:
    """What the last step did, if it did anything that has a name."""
    thing = _last_thing(sketch)
    return Subgoal(sketch.deed.verb if sketch.deed else Verb.GO_TO, thing.target) if thing else None
