"""Reads missions for a planner that only grounds: a reader splits them into clauses for it to ground."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from lcn_sen.limits import MAX_CHARACTERS
from lcn_sen.readings import Mention, Reading, Step
from lcn_sen.roles import Grounding, Planner, Reader, ground_anywhere
from lcn_sen.skills.abilities import SIDES
from lcn_sen.vocabulary import PLACE_KINDS, PORTABLE_KINDS, THINGS, AgentVerb, Kind, Subgoal, Target, Verb


class Rewriter(Reader, Protocol):
    def strange_clauses(self, mission: str) -> list[str]:
        """If the mission was refused for unknown words, return its clauses in the order to do them."""


def rewritten(planner: Planner, reader: Rewriter, missions: Sequence[str]) -> list[Reading]:
    """The planner decides verbs, kinds and colors, and `reader` all else.

    A mission with words that `reader` does not know goes to the planner as it was written, clause by clause.
    """
    distinct = list(dict.fromkeys(missions))
    readings = dict(zip(distinct, reader.read(distinct), strict=True))
    strange = {text: reader.strange_clauses(text) for text, reading in readings.items() if reading.refusal}
    strange = {text: own for text, own in strange.items() if own and max(map(len, own)) <= MAX_CHARACTERS}
    clauses = [_clause(step) for reading in readings.values() for step in reading.steps if _is_subgoal(step)]
    answers = ground_anywhere(planner, [*(clause for own in strange.values() for clause in own), *clauses])
    for text, reading in readings.items():
        shares = [answers[clause].probabilities for clause in strange.get(text, ())]
        if not reading.refusal:
            readings[text] = _revised(reading, answers)
        elif shares and all(shares):
            readings[text] = Reading(
                tuple(
                    _step_for(clause_shares, number=2 * place + 1)
                    for place, clause_shares in enumerate(shares)
                )
            )
    return [readings[text] for text in missions]


def _step_for(shares: Mapping[Subgoal, float], read: Step | None = None, number: int = 1) -> Step:
    """Make a step of subgoals that share one verb. What they leave open is taken from the step `read`."""
    verbs, targets, anchors = zip(*sorted(shares, key=shares.__getitem__, reverse=True), strict=True)
    step = read or Step(verbs[0])
    unlocks = step.unlocks and verbs[0] is Verb.OPEN
    tool = step.anchor if unlocks else None
    return step._replace(
        # A subgoal has one verb for opening a door and for going through it.
        verb=step.verb if (step.verb, verbs[0]) == (Verb.PASS, Verb.OPEN) else verbs[0],
        target=_mention(targets, step.target, number) if targets[0] else None,
        anchor=_mention(anchors, step.anchor, number + 1) if anchors[0] else tool,
        unlocks=unlocks,
    )


def _revised(reading: Reading, answers: Mapping[str, Grounding]) -> Reading:
    steps = []
    for step in reading.steps:
        if not _is_subgoal(step):
            steps.append(step)
            continue
        shares, refusal = answers[clause := _clause(step)]
        if not shares:
            return Reading(refusal=f"{clause!r}: {refusal or 'the planner has no subgoal for it'}")
        steps.append(_step_for(shares, step))
    return reading._replace(steps=tuple(steps))


def _is_subgoal(step: Step) -> bool:
    """Whether a planner could ground it. Any other step stays as the reader has it."""
    kinds = (mention.kind for mention in (step.target, step.anchor) if mention and mention.kind)
    return not (isinstance(step.verb, AgentVerb) or any(kind.is_own for kind in kinds))


def _clause(step: Step) -> str:
    """Put a step in the words of `str(subgoal)`, which every planner has to know."""
    target, anchor = (
        mention
        and Mention(0, mention.kind, mention.color, mention.qualifier if mention.qualifier in SIDES else None)
        for mention in (step.target, None if step.unlocks else step.anchor)
    )
    if step.verb is Verb.PASS and target and target.kind is Kind.DOOR:
        return f"go through {target}"
    return Reading((Step(step.verb, target, anchor),)).sentences()[0]


def _mention(targets: Sequence[Target], read: Mention | None, number: int) -> Mention:
    """Return a mention that fits `targets` and nothing else. The likeliest target must come first."""
    mention = read or Mention(number, qualifier=targets[0].qualifier)
    if targets[0].kind in PLACE_KINDS:
        return mention._replace(kind=targets[0].kind, color=None)
    named = {target._replace(qualifier=None) for target in targets}
    portable = {target.kind for target in named}.intersection(PORTABLE_KINDS)
    kinds = PORTABLE_KINDS if len(portable) > 1 else (targets[0].kind,)
    colors = {target.color for target in named if target.kind in kinds}
    color = colors.pop() if len(colors) == 1 else None
    unnamed = [
        Mention(0, thing.kind, thing.color)
        for thing in THINGS
        if thing.kind in kinds and color in (None, thing.color) and thing not in named
    ]
    return mention._replace(
        kind=None if len(kinds) > 1 else kinds[0], color=color, exceptions=(*mention.exceptions, *unnamed)
    )
