"""The steps that a mission's clauses ask for. What is said twice over is done once."""

from collections.abc import Iterator, Sequence

from lcn_sen.lcn.reader.mentions import Mentions, UnreadableError
from lcn_sen.lcn.reader.tagging import Tagged
from lcn_sen.lcn.tags import SpecialVerb, kinds_for
from lcn_sen.readings import Mention, State, Step
from lcn_sen.skills import SKILLS
from lcn_sen.vocabulary import OBJECT_KINDS, PLACE_KINDS, PORTABLE_KINDS, Kind, Verb

ABILITIES = (
    "I can go to a thing, pick it up, put it down, aside or next to another, open or close a door, "
    "go through one, open a box, or look around"
)
CANNOT = f"I cannot carry out {{words}}; {ABILITIES}"
_BY_KIND = {
    (Verb.OPEN, Kind.BOX): Verb.UNPACK,
    (Verb.UNPACK, Kind.DOOR): Verb.OPEN,
    (Verb.UNPACK, Kind.KEY): Verb.GO_TO,
    (Verb.UNPACK, Kind.BALL): Verb.GO_TO,
    (Verb.PASS, Kind.GOAL): Verb.GO_TO,
}
"""The skill that a verb means with a kind of thing: "open" unpacks a box."""
_SHORT_LIVED = (Verb.GO_TO, Verb.PASS)
"""What these bring about lasts only until the next step."""


class BeyondAbilityError(UnreadableError):
    """The tags make sense, but ask for what the agent cannot do."""


def steps_of(verb_words: Sequence[Tagged], mentions: Mentions) -> list[Step]:
    """Return the steps for `verb_words`, which are in the order in which they are to be done."""
    steps: list[Step] = []
    named: Tagged | None = None
    taken: Tagged | None = None
    for noun, step, is_given in _asked(verb_words, mentions):
        last = steps[-1] if steps else None
        is_known = is_given and any(
            _achieves(earlier, step) for earlier in steps[-(step.verb in _SHORT_LIVED) :]
        )
        if last and (noun is named or named is None) and _repeats(last, step):
            target = step.target if named is None else last.target
            steps[-1] = last._replace(target=target, unlocks=last.unlocks or step.unlocks)
        elif is_known or (step.verb is Verb.PICK_UP and noun and noun is taken):
            continue
        else:
            steps.append(_following(last, step))
        if step.verb in (Verb.PICK_UP, Verb.MOVE_ASIDE) or SKILLS[step.verb].holds_target:
            taken = noun if step.verb is Verb.PICK_UP else None
        named = noun
    # A later verb may show what "something red" is.
    kinds = {step.target.number: step.target.kind for step in steps if step.target and step.target.kind}
    return [
        step._replace(target=step.target._replace(kind=kinds.get(step.target.number)))
        if step.target
        else step
        for step in steps
    ]


def _asked(verb_words: Sequence[Tagged], mentions: Mentions) -> Iterator[tuple[Tagged | None, Step, bool]]:
    """Each step with its target's noun, and whether it may only repeat an earlier one.

    The agent finds its own way, so what only shows the way to a later step is left out.
    """
    for word in verb_words:
        step = None if word.tags["verb"] is SpecialVerb.MOTION else _step(word, mentions)
        place = step.target if step and step.target and step.target.kind in PLACE_KINDS else None
        if step is None or (place and step.verb is Verb.GO_TO):
            if word is verb_words[-1]:
                raise BeyondAbilityError(CANNOT, word)
        elif _arrives_holding(word, step.target, step.anchor):
            yield word.links["target"], Step(Verb.PICK_UP, step.target), True
            yield (
                word.links["anchor"],
                Step(Verb.GO_TO, step.anchor, is_alternative=step.is_alternative),
                False,
            )
        elif word is verb_words[-1] or not (step.verb is Verb.FOLLOW and place and not place.qualifier):
            yield word.links["target"], step, bool(word.tags["is_given"])


def _arrives_holding(word: Tagged, target: Mention | None, anchor: Mention | None) -> bool:
    """Whether "bring X to Y" means holding X there, as for a key to a door, or anything to a goal."""
    if not (word.tags["carries"] and target and anchor):
        return False
    return anchor.kind is Kind.GOAL or (target.kind, anchor.kind) == (Kind.KEY, Kind.DOOR)


def _repeats(last: Step, step: Step) -> bool:
    """Whether `step` only restates `last`, as in "unlock it and open it"."""
    if step.verb is Verb.PASS or step.is_alternative or not _may_be_one(last.target, step.target):
        return False
    is_put_down = (last.verb, step.verb) == (Verb.PUT_NEXT_TO, Verb.PUT_DOWN)
    return is_put_down or (last.verb, last.anchor) == (step.verb, step.anchor)


def _following(last: Step | None, step: Step) -> Step:
    """Adapt `step` to the one before it. After "go to the box", "put it down" means next to the box."""
    if last is None:
        return step._replace(is_alternative=False)
    place = last.target if last.verb is Verb.GO_TO and not last.is_alternative else None
    if (
        step.verb is Verb.PUT_DOWN
        and place
        and place != step.target
        and place.amount == 1
        and place.kind in OBJECT_KINDS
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
    verb: Verb = mentions.use(word, "verb")
    skill, kinds = SKILLS[verb], kinds_for(verb)
    target = _target(word, mentions, verb) if kinds else None
    verb = _BY_KIND.get((verb, target.kind), verb) if target and target.kind else verb
    if target and not _is_of(target, kinds_for(verb) + PLACE_KINDS * (verb is Verb.GO_TO)):
        raise UnreadableError(
            f"I cannot {verb} {target._replace(exceptions=(), relation=None)}, as {{words}} asks", word
        )
    anchor = mentions.linked(word, "anchor") if skill.anchors else None
    is_place = anchor and (_is_of(anchor, skill.anchors) or _arrives_holding(word, target, anchor))
    if skill.anchors and not (is_place and anchor and target and anchor.number != target.number):
        raise UnreadableError(
            "I cannot tell where to put it at {words}; name a key, a ball, a box or a door", word
        )
    if anchor and anchor.amount != 1:
        raise UnreadableError("I can put a thing next to only one other, unlike {words}", word)
    unlocks = verb is Verb.OPEN and bool(word.tags["unlocks"])
    return Step(verb, target, anchor, unlocks, mentions.use(word, "is_alternative"))


def _target(word: Tagged, mentions: Mentions, verb: Verb) -> Mention:
    """Return the verb's target. Where no kind is named, the verb may imply one."""
    target, kinds = mentions.linked(word, "target"), kinds_for(verb)
    implied = None if set(PORTABLE_KINDS) <= set(kinds) else kinds[0]
    if target:
        return target._replace(kind=target.kind or implied)
    if SKILLS[verb].holds_target:
        return mentions.new(None, State.HELD)
    if implied:
        return mentions.unnamed(implied)
    raise UnreadableError("I cannot tell what {words} is about", word)


def _is_of(mention: Mention, kinds: Sequence[Kind]) -> bool:
    return (mention.kind or Kind.BALL) in kinds
