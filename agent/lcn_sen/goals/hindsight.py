"""When the views showed a step done that the agent was not after at the time, such as the B of "A and B"."""

from collections.abc import Sequence

from lcn_sen.goals.referents import Referents
from lcn_sen.goals.scene import UndecidedError
from lcn_sen.goals.steps import roles_of, skill_for, targets_in
from lcn_sen.readings import EVERY, Mention, Step
from lcn_sen.vocabulary import AgentVerb
from lcn_sen.world import Thing


def shown_at(alternatives: Sequence[Step], earlier: Sequence[int], referents: Referents) -> int | None:
    """How many actions had been taken when one of the `alternatives` was done. None if none ever was.

    `earlier` holds that count for the steps before. The time that keeps best to the mission's order is taken.
    """
    for count in reversed(range(len(earlier) + 1)):
        since = max(earlier[:count], default=1)
        for step in alternatives:
            if when := _first_done(step, since, referents):
                return when
    return None


def _first_done(step: Step, since: int, referents: Referents) -> int | None:
    """When the step was first done, from action `since` on. Its mentions are bound to the things used."""
    roles, wanted = roles_of(step), skill_for(step)[1]
    try:
        fitting = {mention: referents.find(mention, targets_in(mention, kinds)) for mention, kinds in roles}
    except UndecidedError:
        return None
    if not roles and isinstance(step.verb, AgentVerb):
        return None
    used: dict[Mention, set[Thing]] = {mention: set() for mention in fitting}
    for when, (event, *things) in referents.scene.world.timeline:
        if when < since or event is not wanted:
            continue
        interaction = {
            mention: thing
            for mention, thing in zip(fitting, things, strict=False)
            if thing and thing in fitting[mention]
        }
        if len(interaction) < len(fitting):
            continue
        for mention, thing in interaction.items():
            used[mention].add(thing)
        if all(
            len(used[mention]) >= (len(fitting[mention]) if mention.amount == EVERY else mention.amount)
            for mention in used
        ):
            for mention, thing in interaction.items():
                referents.bound[mention.number] = [thing] if mention.amount == 1 else list(used[mention])
            return when
    return None
