"""The subgoals that a reading of one sentence asks for in a room."""

from itertools import product

from lcn_sen.readings import Mention, Reading, State, Step
from lcn_sen.roles import Grounding
from lcn_sen.skills import SKILLS
from lcn_sen.vocabulary import (
    NAMED_ACTIONS,
    PLACE_KINDS,
    PORTABLE_KINDS,
    TILE,
    AgentVerb,
    AnyVerb,
    Color,
    Contents,
    Kind,
    Qualifier,
    Subgoal,
    Target,
    Verb,
)

_LEADING_UP = {(Verb.PICK_UP, Verb.PUT_NEXT_TO), (Verb.OPEN, Verb.PASS), (Verb.OPEN, Verb.OPEN)}


_SEN_VERBS: dict[tuple[AnyVerb, Kind | None], AnyVerb] = {
    (AgentVerb.STEP_ON, Kind.GOAL): Verb.GO_TO,
    (AgentVerb.COME_NEXT_TO, None): Verb.GO_TO,
    (AgentVerb.TOGGLE, Kind.DOOR): Verb.OPEN,
    (AgentVerb.TOGGLE, Kind.BOX): Verb.UNPACK,
    (AgentVerb.EXPLORE, None): Verb.LOOK_AROUND,
}


class _NoSubgoalError(Exception):
    pass


def grounding_of(reading: Reading, room: Contents) -> Grounding:
    """Give equal probability to each subgoal that fits the reading and the room, or say why there is none."""
    if reading.refusal:
        return Grounding({}, reading.refusal)
    *earlier, step = map(_as_for_sen, reading.steps)
    if reading.avoided or step.is_alternative or not all(_leads_up(before, step) for before in earlier):
        return Grounding({}, "the sentence asks for more than one subgoal; ask for one at a time")
    is_by_goal = step.anchor and step.anchor.kind is Kind.GOAL
    if isinstance(step.verb, AgentVerb) or step.side or step.condition or is_by_goal:
        return Grounding(
            {}, f"SEN has no subgoal to {Reading((step,)).sentences()[0]}; give that to an agent"
        )
    try:
        targets, anchors = (
            [None] if mention is None else _fitting(mention, room) for mention in (step.target, step.anchor)
        )
    except _NoSubgoalError as error:
        return Grounding({}, str(error))
    if SKILLS[step.verb].is_directed and not (step.anchor or step.target).qualifier:  # type: ignore[union-attr]
        return Grounding({}, "say on which side: on your left, on your right, in front of you or behind you")
    verb = (
        Verb.OPEN if step.verb is Verb.PASS and step.target and step.target.kind is Kind.DOOR else step.verb
    )
    subgoals = [
        Subgoal(verb, target, anchor)
        for target, anchor in product(targets, anchors)
        if not (target and anchor) or target[:2] != anchor[:2] or room.count(Target(*target[:2])) > 1
    ]
    if not subgoals:
        return Grounding({}, f"there is only one {Target(*targets[0][:2])} in this room")  # type: ignore[index]
    return Grounding(dict.fromkeys(subgoals, 1 / len(subgoals)))


def _as_for_sen(step: Step) -> Step:
    """Put a step in SEN's terms: to it a tile is a goal square, and a room is behind a door."""
    target, anchor = (
        mention._replace(kind=Kind.GOAL) if mention and mention.kind is TILE else mention
        for mention in step[1:3]
    )
    if target and target.state is State.NEXT and step.verb is AgentVerb.ENTER:
        return Step(Verb.PASS, Mention(target.number, Kind.DOOR))
    verb = _SEN_VERBS.get((step.verb, target.kind if target else None), step.verb)
    return Step(verb) if verb is Verb.LOOK_AROUND else step._replace(verb=verb, target=target, anchor=anchor)


def _leads_up(earlier: Step, step: Step) -> bool:
    """Whether the step's subgoal takes in the earlier one, as in "find the key and pick it up"."""
    if earlier.is_alternative or not (earlier.target and step.target):
        return earlier.verb is Verb.LOOK_AROUND or (
            earlier.verb in NAMED_ACTIONS and not earlier.is_alternative
        )
    is_part = earlier.verb is Verb.GO_TO or (earlier.verb, step.verb) in _LEADING_UP
    return is_part and earlier.target.number == step.target.number


def _fitting(mention: Mention, room: Contents) -> list[Target | None]:
    if mention.kind in PLACE_KINDS:
        return [Target(mention.kind, Color.GREY, mention.qualifier)]
    present = [
        thing
        for thing in room
        if _has_name(thing, mention) and (mention.kind or thing.kind in PORTABLE_KINDS)
        if not any(_has_name(thing, other) and not _needs_map(other) for other in mention.exceptions)
    ]
    if not present:
        color, other = f"{mention.color} " if mention.color else "", "other " * bool(mention.exceptions)
        raise _NoSubgoalError(f"there is no {other}{color}{mention.kind or 'object to pick up'} in this room")
    has_trait = mention.state not in (None, State.HELD) or mention.qualifier is Qualifier.NEAREST
    needs_map = (
        mention.relation
        or mention.is_other
        or mention.amount != 1
        or mention.offset
        or mention.compass
        or mention.trait
        or any(map(_needs_map, mention.exceptions))
    )
    if len(present) > 1 and (needs_map or (has_trait and not mention.color)):
        raise _NoSubgoalError(
            f"a room's contents do not show which is {mention}; name one thing by its color and kind"
        )
    return [thing._replace(qualifier=mention.qualifier) for thing in dict.fromkeys(present)]


def _has_name(thing: Target, mention: Mention) -> bool:
    return mention.kind in (None, thing.kind) and mention.color in (None, thing.color)


def _needs_map(mention: Mention) -> bool:
    return bool(mention.qualifier or mention.state or mention.relation or not (mention.kind or mention.color))
