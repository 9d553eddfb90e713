"""Why a step cannot be done, once nothing is left to search."""

import re

from lcn_sen.goals.blockers import Blockers
from lcn_sen.goals.goal import Description, Goal
from lcn_sen.goals.referents import targets_of
from lcn_sen.goals.scene import Scene
from lcn_sen.goals.steps import roles_of, tried_in_vain
from lcn_sen.readings import Mention, Reading, Relation, State, Step
from lcn_sen.records import Cause
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import PLACE_KINDS, ROOM, Action, AgentVerb, Kind
from lcn_sen.world import World
from lcn_sen.world.cells import LOCKED

_OWN_VOICE = {"that you": "that I", "if you": "if I", "your": "my", "you": "me"}
_REFUSALS = {Action.PICKUP: "lift", Action.FORWARD: "step on", Action.DROP: "put anything on"}


def obstacle_to(step: Step, goal: Goal | None, scene: Scene) -> tuple[Cause, str]:
    """The cause and the reason in words. `goal` is None if it never became clear which thing is meant."""

    def blocked(cause: Cause, reason: str, cells: list[int]) -> tuple[Cause, str]:
        return blockers.cause(cells, cause), reason + blockers.clauses(cells)

    def not_found(reason: str, mention: Mention | None = None) -> tuple[Cause, str]:
        doors = blockers.on_way_to(_doors_before(mention, world), must_open=True)
        return blocked(Cause.NOT_FOUND, reason, doors or blockers.of_search())

    world, blockers = scene.world, Blockers(scene.world, scene.locks)
    fitting = (goal.target, goal.anchor) if goal else (Description(), Description())
    gone = [target for target, things in world.alike.items() if not things]
    mentions = [mention for mention in (step.target, step.anchor) if mention]
    if step.verb is AgentVerb.EXPLORE:
        return not_found("there is nothing left to explore within my reach")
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
        return not_found(f"I know of no {_bare(room)}")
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
        # A state is meant as it was before the search, which opens doors.
        is_changed = mention.state and any(
            thing.code != thing.first_code and thing.is_among(targets_of(mention, (Kind.DOOR,)))
            for thing in world.things.values()
        )
        verb = "before my search there was" if is_changed else "there is"
        return not_found(f"{verb} no {_bare(mention)} in any room that I can reach", mention)
    if goal and (unchanged := tried_in_vain(goal, scene)):
        target = min(thing.target for thing in unchanged)
        return Cause.NO_WAY, f"I have tried to {step.verb} the {target}, and nothing changed"
    cells = blockers_of(goal, blockers, world) if goal else []
    doors = [
        door for door in world.things.values() if door.code in LOCKED and door in (fitting[0].only or ())
    ]
    if (door := next(filter(blockers.is_in_reach, doors), None)) and step.anchor and step.unlocks:
        return Cause.NO_KEY, f"I cannot unlock the {door.target} with the {_bare(step.anchor)}"
    if door := next((door for door in doors if door.cell in cells), None):
        return Cause.NO_KEY, f"the {door.target} is locked{blockers.clauses(cells, it=door.cell)}"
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
    return blocked(Cause.NO_WAY, f"I can find no way to {in_own_voice(sentence)}", cells)


def blockers_of(goal: Goal, blockers: Blockers, world: World) -> list[int]:
    """What keeps the agent from the goal's target, or else from its anchor or its place."""
    must_open = goal.event in (EventType.OPENED, EventType.CROSSED)
    target, anchor = (
        [world.cell if thing is world.carried else thing.cell for thing in things.only or ()]
        for things in (goal.target, goal.anchor)
    )
    return (
        blockers.on_way_to(target, must_open=must_open)
        or blockers.on_way_to(anchor)
        or blockers.on_way_to([goal.place, goal.pose and goal.pose.cell])
    )


def in_own_voice(sentence: str) -> str:
    """Turn "you" and "your" into the first person."""
    return re.sub(rf"\b({'|'.join(_OWN_VOICE)})\b", lambda found: _OWN_VOICE[found[0]], sentence)


def _doors_before(mention: Mention | None, world: World) -> list[int]:
    """The cells of the doors that the thing is said to be behind."""
    door = mention.related if mention and mention.relation is Relation.BEHIND else None
    targets = targets_of(door, (Kind.DOOR,)) if door else frozenset()
    return [cell for cell, thing in world.things.items() if thing.is_among(targets)]


def _bare(mention: Mention) -> str:
    one = mention._replace(amount=1, is_other=mention.is_other or mention.amount > 1)
    return in_own_voice(str(one).partition(" ")[2])
