"""The steps that a mission's clauses ask for. What is said twice over is done once."""

from collections.abc import Iterator, Sequence

from lcn_sen.lcn.reader.mentions import Mentions, UnreadableError
from lcn_sen.lcn.reader.tagging import Tagged
from lcn_sen.lcn.tags import Branch, SpecialVerb, kinds_for
from lcn_sen.limits import MAX_CLAUSES
from lcn_sen.readings import Condition, Mention, State, Step
from lcn_sen.skills import SKILLS
from lcn_sen.skills.table import suits
from lcn_sen.vocabulary import (
    NAMED_ACTIONS,
    OBJECT_KINDS,
    PLACE_KINDS,
    PORTABLE_KINDS,
    ROOM,
    THING_KINDS,
    TILE,
    AgentVerb,
    AnyVerb,
    Kind,
    Verb,
)

ABILITIES = (
    "I can go to a thing, step on it, walk into it, toggle it, pick it up, put it down or carry it "
    "to a room, open, close or go through a door, turn, move forward, or explore"
)
CANNOT = f"I cannot carry out {{words}}; {ABILITIES}"
_BY_KIND: dict[tuple[AnyVerb, Kind], AnyVerb] = {
    (Verb.OPEN, Kind.BOX): Verb.UNPACK,
    (Verb.UNPACK, Kind.DOOR): Verb.OPEN,
    **{(verb, Kind.GOAL): Verb.GO_TO for verb in (Verb.PASS, AgentVerb.STEP_ON, AgentVerb.WALK_INTO)},
    **{(AgentVerb.COME_NEXT_TO, kind): Verb.GO_TO for kind in OBJECT_KINDS},
    **{(AgentVerb.INTERACT, kind): Verb.PICK_UP for kind in PORTABLE_KINDS},
    (AgentVerb.INTERACT, Kind.DOOR): Verb.OPEN,
    (AgentVerb.STEP_ON, Kind.DOOR): Verb.PASS,
    (Verb.GO_TO, ROOM): AgentVerb.ENTER,
}
"""The skill that a verb means with a kind of thing: "open" unpacks a box."""
_ON_OWN_KINDS: dict[AnyVerb, AnyVerb] = {Verb.UNPACK: Verb.OPEN, Verb.PASS: AgentVerb.STEP_ON}
_SPECIAL: dict[object, AnyVerb] = {
    SpecialVerb.USE: AgentVerb.INTERACT,
    SpecialVerb.TURN_AROUND: AgentVerb.TURN_RIGHT,
}
_CONTACTS = (AgentVerb.STEP_ON, AgentVerb.WALK_INTO, AgentVerb.TOGGLE, AgentVerb.INTERACT, AgentVerb.PUSH)
_REPEATABLE = (*_CONTACTS, *NAMED_ACTIONS)
_SIDED = (
    Verb.GO_TO,
    Verb.PICK_UP,
    Verb.PUT_NEXT_TO,
    AgentVerb.COME_NEXT_TO,
    AgentVerb.PUT_ON,
    *_CONTACTS,
)
_SURE = 0.8
"""A less likely link to a tool is left out, since it is no reason to refuse a mission."""
_SHORT_LIVED = (Verb.GO_TO, Verb.PASS)
"""What these bring about lasts only until the next step."""


class BeyondAbilityError(UnreadableError):
    """The tags make sense, but ask for what the agent cannot do."""


def steps_of(verb_words: Sequence[Tagged], conditions: Sequence[Tagged], mentions: Mentions) -> list[Step]:
    """Return the steps for `verb_words`, which are in the order in which they are to be done."""
    steps: list[Step] = []
    named: Tagged | None = None
    taken: Tagged | None = None
    advice: Tagged | None = None
    asked = (
        (word, noun, step and _conditional(step, word, conditions, mentions), is_given)
        for word in verb_words
        for noun, step, is_given in _asked(word, mentions, steps, is_last=word is verb_words[-1])
    )
    for word, noun, step, is_given in asked:
        if step is None:
            advice = word
            continue
        if advice and step.verb in (Verb.PUT_DOWN, Verb.DROP):
            break
        advice = None if step.target else advice
        last = steps[-1] if steps and steps[-1].condition == step.condition else None
        is_known = is_given and any(
            _achieves(earlier, step) and earlier.condition in (None, step.condition)
            for earlier in steps[-(step.verb in _SHORT_LIVED) :]
        )
        if last and (noun is named or named is None) and _repeats(last, step):
            target = step.target if named is None else last.target
            anchor, unlocks = last.anchor or step.anchor, last.unlocks or step.unlocks
            steps[-1] = last._replace(target=target, anchor=anchor, unlocks=unlocks)
        elif is_known or (last and step.verb is Verb.PICK_UP and noun and noun is taken):
            continue
        else:
            steps.append(_following(last, step))
        if step.verb in (Verb.PICK_UP, Verb.MOVE_ASIDE) or SKILLS[step.verb].holds_target:
            taken = noun if step.verb is Verb.PICK_UP else None
        named = noun
    if advice:
        # It leads to no thing, so it was meant for itself.
        raise BeyondAbilityError(CANNOT, advice)
    used = {step.condition.thing for step in steps if step.condition}
    for word in conditions if steps else ():
        if mentions.linked(word, "target") not in used:
            raise UnreadableError("I cannot tell what depends on {words}", word)
    # A later verb may show what "something red" is.
    kinds = {step.target.number: step.target.kind for step in steps if step.target and step.target.kind}
    return [
        step._replace(target=step.target._replace(kind=kinds.get(step.target.number)))
        if step.target
        else step
        for step in steps
    ]


def _asked(
    word: Tagged, mentions: Mentions, earlier: Sequence[Step], *, is_last: bool
) -> Iterator[tuple[Tagged | None, Step | None, bool]]:
    """Each of a verb's steps with its target's noun, and whether it may only repeat an earlier one.

    The agent finds its own way, so what only shows the way gives no step.
    """
    step = None if word.tags["verb"] is SpecialVerb.MOTION else _step(word, mentions)
    noun, (times, counting) = word.links["target"], mentions.times(word)
    place = step.target if step and step.target and step.target.kind in PLACE_KINDS else None
    if step is None or (place and step.verb is Verb.GO_TO):
        yield noun, None, False
    elif times != 1 and (step.verb not in _REPEATABLE or step.is_alternative or not 0 < times <= MAX_CLAUSES):
        raise BeyondAbilityError("I cannot do that so often as {words} asks", counting)
    elif step.verb is AgentVerb.CARRY:
        yield noun, Step(Verb.PICK_UP, step.target), True
        yield word.links["anchor"], step, False
        if not mentions.use(word, "carries") or (step.target and step.target.amount != 1):
            yield noun, Step(Verb.PUT_DOWN, step.target), False
    elif _arrives_holding(word, step.target, step.anchor):
        yield noun, Step(Verb.PICK_UP, step.target), True
        yield word.links["anchor"], Step(Verb.GO_TO, step.anchor, is_alternative=step.is_alternative), False
    elif step.verb is AgentVerb.EXPLORE and step.target and step.target.amount == 1:
        yield noun, step._replace(verb=AgentVerb.ENTER), False
        yield None, Step(Verb.LOOK_AROUND), False
    elif door := _door_ahead(step, earlier):
        yield noun, Step(Verb.PASS, door, is_alternative=step.is_alternative), True
    elif is_last or not (step.verb is Verb.FOLLOW and place and not place.qualifier):
        times *= 1 + (word.tags["verb"] is SpecialVerb.TURN_AROUND)
        yield from [
            (noun, step, bool(word.tags["is_given"]) and step.verb not in NAMED_ACTIONS and times == 1)
        ] * times
        if is_last and (word.tags["verb"], step.verb) == (Verb.PASS, AgentVerb.STEP_ON):
            yield noun, Step(Verb.WALK, step.target), False


def _door_ahead(step: Step, earlier: Sequence[Step]) -> Mention | None:
    """After "unlock the door", the next room is the one behind that door."""
    if not (step.verb is AgentVerb.ENTER and step.target and step.target.state is State.NEXT):
        return None
    for before in reversed(earlier):
        if before.verb in (AgentVerb.ENTER, AgentVerb.CARRY, Verb.CLOSE):
            break
        if (door := before.target) and door.kind is Kind.DOOR:
            return (
                door if door.amount == 1 and (before.verb is not Verb.PASS or before is earlier[-1]) else None
            )
    return None


def _conditional(step: Step, word: Tagged, conditions: Sequence[Tagged], mentions: Mentions) -> Step:
    """Add the condition that the verb depends on. The state that this tests does not describe the target."""
    if not (branch := mentions.use(word, "branch")):
        return step
    near = [other for other in conditions if (other.place > word.place) == (branch is Branch.LATER)]
    if not (
        near and (thing := mentions.linked(chosen := near[0 if branch is Branch.LATER else -1], "target"))
    ):
        raise UnreadableError("I cannot tell what {words} depends on", word)
    is_seen = (mentions.use(chosen, "verb") is SpecialVerb.IF) != (branch is Branch.OTHERWISE)
    target = step.target
    return step._replace(
        target=target._replace(state=None) if target and target.number == thing.number else target,
        condition=Condition(thing, is_seen),
    )


def _arrives_holding(word: Tagged, target: Mention | None, anchor: Mention | None) -> bool:
    """Whether "bring X to Y" means holding X there, as for a key to a door, or anything to a goal."""
    if not (word.tags["carries"] and target and anchor):
        return False
    return anchor.kind is Kind.GOAL or (target.kind, anchor.kind) == (Kind.KEY, Kind.DOOR)


def _repeats(last: Step, step: Step) -> bool:
    """Whether `step` only restates `last`, as in "unlock it and open it"."""
    if (
        step.verb is Verb.PASS
        or isinstance(step.verb, AgentVerb)
        or step.is_alternative
        or step.side
        or not _may_be_one(last.target, step.target)
    ):
        return False
    is_put_down = (last.verb, step.verb) == (Verb.PUT_NEXT_TO, Verb.PUT_DOWN)
    return is_put_down or (last.verb is step.verb and (last.anchor == step.anchor or last.verb is Verb.OPEN))


def _following(last: Step | None, step: Step) -> Step:
    """Adapt `step` to the one before it. After "go to the box", "put it down" means next to the box."""
    if last is None:
        return step._replace(is_alternative=False)
    place = (
        last.target if last.verb in (Verb.GO_TO, AgentVerb.COME_NEXT_TO) and not last.is_alternative else None
    )
    if (
        step.verb is Verb.PUT_DOWN
        and place
        and place != step.target
        and place.amount == 1
        and (place.kind in OBJECT_KINDS or (place.kind and place.kind.is_own))
    ):
        return step._replace(verb=Verb.PUT_NEXT_TO, anchor=place)
    return step


def _achieves(earlier: Step, step: Step) -> bool:
    """Whether the earlier step brings about what the other takes as given."""
    if earlier.verb is not step.verb and (earlier.verb, step.verb) != (Verb.PASS, Verb.OPEN):
        return False
    return all(_may_be_one(*pair) for pair in ((earlier.target, step.target), (earlier.anchor, step.anchor)))


def _may_be_one(first: Mention | None, second: Mention | None) -> bool:
    if not (first and second) or first.number == second.number:
        return True
    traits = ((first.kind, second.kind), (first.color, second.color), (first.qualifier, second.qualifier))
    return not second.is_other and all(None in pair or pair[0] is pair[1] for pair in traits)


def _step(word: Tagged, mentions: Mentions) -> Step:
    verb: AnyVerb = _SPECIAL.get(tag := mentions.use(word, "verb"), tag)
    skill, side = SKILLS[verb], mentions.use(word, "side")
    target = _target(word, mentions, verb) if skill.targets else None
    kind = target.kind if target else None
    if kind and kind.is_own and kind is not ROOM:
        verb = _ON_OWN_KINDS.get(verb, verb)
    elif tag is SpecialVerb.USE:
        raise BeyondAbilityError(CANNOT, word)
    elif kind:
        verb = _BY_KIND.get((verb, kind), verb)
    if side and verb not in _SIDED:
        raise BeyondAbilityError("I cannot do that from one side, as {words} asks", word)
    is_lifting_tile = kind is TILE and SKILLS[verb].targets == PORTABLE_KINDS
    kinds = kinds_for(AgentVerb.TOGGLE if Step(verb, target).is_toggle else verb)
    if target and (is_lifting_tile or not _is_of(target, kinds + PLACE_KINDS * (verb is Verb.GO_TO))):
        raise UnreadableError(
            f"I cannot {verb} {target._replace(exceptions=(), relation=None)}, as {{words}} asks", word
        )
    anchor = mentions.linked(word, "anchor") if skill.anchors else None
    is_place = anchor and _is_of(anchor, THING_KINDS if verb is Verb.PUT_NEXT_TO else skill.anchors)
    if skill.anchors and not (is_place and anchor and target and anchor.number != target.number):
        raise UnreadableError("I cannot tell where to put it at {words}", word)
    if verb is AgentVerb.ENTER and target and target.amount != 1:
        verb = AgentVerb.EXPLORE
    if anchor and anchor.amount != 1:
        raise UnreadableError("I can put a thing next to only one other, unlike {words}", word)
    unlocks = verb is Verb.OPEN and bool(word.tags["unlocks"])
    anchor = _tool(word, mentions) if unlocks and target and target.kind is Kind.DOOR else anchor
    return Step(verb, target, anchor, unlocks, mentions.use(word, "is_alternative"), side)


def _tool(word: Tagged, mentions: Mentions) -> Mention | None:
    """What to unlock with. "The key" is whichever fits, which the agent finds out by itself."""
    tool = (
        mentions.linked(word, "anchor") if word.links["anchor"] and word.chances["anchor"] > _SURE else None
    )
    return tool if tool and tool.amount == 1 and (tool.color or tool.kind is not Kind.KEY) else None


def _target(word: Tagged, mentions: Mentions, verb: AnyVerb) -> Mention | None:
    """Return the verb's target. Where no kind is named, the verb may imply one."""
    target, kinds = mentions.linked(word, "target"), kinds_for(verb)
    implied = None if set(PORTABLE_KINDS) <= set(kinds) else kinds[0]
    if target:
        return target._replace(kind=target.kind or implied)
    if verb is AgentVerb.EXPLORE:
        return None
    if SKILLS[verb].holds_target:
        return mentions.new(None, State.HELD)
    if implied and implied is not ROOM:
        return mentions.unnamed(implied)
    raise UnreadableError("I cannot tell what {words} is about", word)


def _is_of(mention: Mention, kinds: tuple[Kind, ...]) -> bool:
    return suits(mention.kind or Kind.BALL, kinds)
