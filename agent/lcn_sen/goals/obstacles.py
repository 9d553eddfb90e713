"""Why a step cannot be done, once nothing is left to search."""

import re

from lcn_sen.goals.goal import Description, Goal
from lcn_sen.goals.steps import roles_of
from lcn_sen.readings import Mention, Reading, State, Step
from lcn_sen.records import Cause
from lcn_sen.vocabulary import PLACE_KINDS, Verb
from lcn_sen.world import World
from lcn_sen.world.cells import LOCKED

_OWN_VOICE = {"that you hold": "that I hold", "your": "my", "you": "me"}


def obstacle_to(step: Step, goal: Goal | None, world: World) -> tuple[Cause, str]:
    """The cause and the reason in words. `goal` is None if it never became clear which thing is meant."""
    fitting = (goal.target, goal.anchor) if goal else (Description(), Description())
    locked = [thing for thing in world.things.values() if thing.code in LOCKED]
    no_key = f", and I have found no key that opens the {locked[0].target}" if locked else ""
    gone = [target for target, things in world.alike.items() if not things]
    for (mention, _), things in zip(roles_of(step), fitting, strict=False):
        if mention.kind in PLACE_KINDS or things.only:
            continue
        if mention.state is State.HELD:
            return Cause.NOT_FOUND, f"I am holding no {_bare(mention._replace(state=None))}"
        if any(mention.kind is target.kind and mention.color in (None, target.color) for target in gone):
            return (
                Cause.NOT_FOUND,
                f"I can find no {_bare(mention)} now, since what I saw has moved or is gone",
            )
        return Cause.NOT_FOUND, f"there is no {_bare(mention)} in any room that I can reach{no_key}"
    doors = [door for door in locked if door in (fitting[0].only or ())]
    if doors and step.verb in (Verb.OPEN, Verb.PASS):
        return Cause.NO_KEY, f"the {doors[0].target} is locked, and I have found no key that opens it"
    (sentence,) = Reading((step,)).sentences()
    return Cause.NO_WAY, f"I can find no way to {in_own_voice(sentence)}{no_key}"


def in_own_voice(sentence: str) -> str:
    """Turn "you" and "your" into the first person."""
    return re.sub(rf"\b({'|'.join(_OWN_VOICE)})\b", lambda found: _OWN_VOICE[found[0]], sentence)


def _bare(mention: Mention) -> str:
    one = mention._replace(amount=1, is_other=mention.is_other or mention.amount > 1)
    return in_own_voice(str(one).partition(" ")[2])
