"""Why a step cannot be done, once nothing is left to search."""

import re

from lcn_sen.goals.goal import Description, Goal
from lcn_sen.goals.scene import Scene
from lcn_sen.goals.steps import roles_of, tried_in_vain
from lcn_sen.readings import Mention, Reading, State, Step
from lcn_sen.records import Cause
from lcn_sen.vocabulary import PLACE_KINDS, ROOM, Action, AgentVerb, Verb
from lcn_sen.world.cells import LOCKED

_OWN_VOICE = {"that you": "that I", "if you": "if I", "your": "my", "you": "me"}
_REFUSALS = {Action.PICKUP: "lift", Action.FORWARD: "step on", Action.DROP: "put anything on"}


def obstacle_to(step: Step, goal: Goal | None, scene: Scene) -> tuple[Cause, str]:
    """The cause and the reason in words. `goal` is None if it never became clear which thing is meant."""
    world = scene.world
    fitting = (goal.target, goal.anchor) if goal else (Description(), Description())
    locked = [thing for thing in world.things.values() if thing.code in LOCKED]
    no_key = f", and I have found no key that opens the {locked[0].target}" if locked else ""
    gone = [target for target, things in world.alike.items() if not things]
    mentions = [mention for mention in (step.target, step.anchor) if mention]
    if step.verb is AgentVerb.EXPLORE:
        return Cause.NOT_FOUND, f"there is nothing left to explore within my reach{no_key}"
    if step.verb is AgentVerb.MOVE_FORWARD:
        return Cause.NO_WAY, "I cannot move forward, since something is in the way"
    if scene.is_unclear and (vague := next((mention for mention in mentions if mention.trait), None)):
        return (
            Cause.NOT_FOUND,
            f"I see more than one {_bare(vague)}, and cannot tell which is meant by {vague.trait!r}",
        )
    if (side := step.side or next((mention.compass for mention in mentions), None)) and world.heading_of(
        side
    ) is None:
        return Cause.NO_WAY, f"I cannot tell where {side} is, since the observation has no direction"
    if (
        goal
        and goal.place is None
        and (room := next((mention for mention in mentions if mention.kind is ROOM), None))
    ):
        return Cause.NOT_FOUND, f"I know of no {_bare(room)}{no_key}"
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
    if goal and (unchanged := tried_in_vain(goal, scene)):
        target = min(thing.target for thing in unchanged)
        return Cause.NO_WAY, f"I have tried to {step.verb} the {target}, and nothing changed"
    doors = [door for door in locked if door in (fitting[0].only or ())]
    if doors and step.anchor and step.unlocks:
        return Cause.NO_KEY, f"I cannot unlock the {doors[0].target} with the {_bare(step.anchor)}"
    if doors and step.verb in (Verb.OPEN, Verb.PASS):
        return Cause.NO_KEY, f"the {doors[0].target} is locked, and I have found no key that opens it"
    tried = {
        Action.DROP: fitting[1],
        (Action.FORWARD if step.verb is AgentVerb.STEP_ON else Action.PICKUP): fitting[0],
    }
    for action, things in tried.items():
        if things.only and all(world.beliefs.allows(thing.tile, action) is False for thing in things.only):
            return (
                Cause.NO_WAY,
                f"I have tried, and cannot {_REFUSALS[action]} the "
                f"{min(thing.target for thing in things.only)}",
            )
    (sentence,) = Reading((step._replace(condition=None),)).sentences()
    return Cause.NO_WAY, f"I can find no way to {in_own_voice(sentence)}{no_key}"


def in_own_voice(sentence: str) -> str:
    """Turn "you" and "your" into the first person."""
    return re.sub(rf"\b({'|'.join(_OWN_VOICE)})\b", lambda found: _OWN_VOICE[found[0]], sentence)


def _bare(mention: Mention) -> str:
    one = mention._replace(amount=1, is_other=mention.is_other or mention.amount > 1)
    return in_own_voice(str(one).partition(" ")[2])
