"""What a run has learned of its task, in sentences for people."""

from collections.abc import Iterator

from lcn_sen.goals.solutions import plain_sentence
from lcn_sen.knowledge.endings import Endings
from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.knowledge.traces import Patterns
from lcn_sen.vocabulary import Kind, Target


def findings(known: Knowledge) -> Iterator[str]:
    if known.rule:
        doubt = "" if known.is_settled else " It is still testing which of these it needs."
        yield f"What is rewarded: {', then '.join(map(plain_sentence, known.rule))}.{doubt}"
    opening = [count for count in known.locks if count.opened]
    usual = [count for count in opening if count.thing == Target(Kind.KEY, count.door)]
    if usual:
        yield f"A key of the door's own color opens these doors: {', '.join(count.door for count in usual)}."
    for door, thing, opened, _ in known.locks:
        is_own_key = thing == Target(Kind.KEY, door)
        if bool(opened) != is_own_key:
            yield f"The {thing} {'opens' if opened else 'does not open'} the {door} door."
    endings = Endings(known.traces, Patterns(known.traces))
    for interaction in endings.final_deeds():
        when = " out of turn" if interaction in known.rule else ""
        yield f"What ends an episode unrewarded: {plain_sentence(interaction)}{when}."
    if endings.step_limit:
        yield f"An episode ends after {endings.step_limit:,} steps."
    if known.drops:
        yield f"Solutions that stopped working: {known.drops:,}."
