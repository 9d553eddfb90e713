"""What the agent wants of SEN next, before it is put into a subgoal's words."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeAlias

from lcn_sen.skills import SKILLS, EventType
from lcn_sen.vocabulary import AnyVerb, Verb
from lcn_sen.world import Thing


class Intent(NamedTuple):
    """A verb with a thing in this room, or with a direction. For putting next to, `thing` is the anchor."""

    verb: AnyVerb
    thing: Thing | None = None
    also_fine: Collection[Thing] = ()
    until: EventType | None = None
    """What completes it, if that comes sooner than the skill's own event."""
    is_last: bool = False
    """Whether nothing is to follow it, so that the way back need not stay clear."""
    cell: int | None = None
    """The place to put something, the gap to pass, or where to walk. SEN is not told it."""
    heading: int | None = None
    """The direction, as the map counts it."""
    walk: Sequence[int] = ()
    """The headings of the whole walk, of which the direction covers the first few."""
    inward: int | None = None
    """The heading into the thing's room, if the agent stands in its doorway and faces elsewhere."""

    facing: int | None = None
    """The heading in which the agent has to face the thing, if that is not left to SEN."""

    def means(self, thing: Thing | None) -> bool:
        return thing is not None and (thing is self.thing or thing in self.also_fine)


Option: TypeAlias = tuple[int, Callable[[], Intent]]
"""A cost, and how to make the intent if that is the lowest."""
HANDLING = (EventType.PICKED_UP, EventType.PUT_DOWN, EventType.OPENED, EventType.CLOSED, EventType.UNPACKED)
LOOK = Intent(Verb.LOOK_AROUND)
NEED_FREE_HANDS = (Verb.PUT_DOWN, *(verb for verb, skill in SKILLS.items() if skill.frees_hands))
