"""A mission that is given in the course of an episode, and may speak of the things of earlier ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lcn_sen.errors import InputError
from lcn_sen.goals.goal import Goal
from lcn_sen.goals.mission import Done, Mission, Subject
from lcn_sen.goals.reading import read_missions
from lcn_sen.goals.steps import drops_whatever_is_held, first_steps, roles_of, skill_for, targets_in
from lcn_sen.model.locks import Locks
from lcn_sen.readings import Mention, Reading, State, Step
from lcn_sen.roles import ReadingPlanner
from lcn_sen.skills import Abilities, EventType
from lcn_sen.vocabulary import NO_LEXICON, AgentVerb, Lexicon, Verb
from lcn_sen.world import Event, Thing, World
from lcn_sen.world.cells import OPEN, Pose

RECALLED = 3
"""So many kinds of earlier things are named to LCN before an instruction, so that it can resolve "it"."""
MAY_MEET_MISSION = ", which may be what the level's mission wants"
"""It ends the reason of a finished instruction after which the level should hear `done`."""
_HANDLING = (Verb.PICK_UP, Verb.PUT_NEXT_TO, Verb.PUT_DOWN, Verb.MOVE_ASIDE, Verb.DROP, AgentVerb.PUT_ON)


_BY_CONTEXT = {
    (Verb.OPEN, Verb.UNPACK),
    (Verb.OPEN, AgentVerb.TOGGLE),
    (Verb.PASS, AgentVerb.STEP_ON),
    (AgentVerb.COME_NEXT_TO, Verb.GO_TO),
}
"""What a verb may turn into once it is known what "it" is."""


class Part(NamedTuple):
    """The place of an instruction within the level's own mission."""

    later: tuple[Step, ...]
    """The mission's steps that come after it."""
    passed: int
    """What `Told.passed` will be once it is done."""


class Told(NamedTuple):
    """An instruction as it was read, with what the conversation had established by then."""

    reading: Reading
    earlier: Sequence[Subject] = ()
    """What earlier missions were about, the latest last."""
    held: Thing | None = None
    """What the speaker takes to be in the agent's hands."""
    passed: int = 0
    """How many sentences of the level's own mission have been asked for and done, in their order."""
    part: Part | None = None
    """Where it stands in the level's own mission, if it is all or some of that."""
    viewpoint: Pose | None = None
    """Where the agent stood in the last view before the instruction, which is what `describe` told of."""
    mission: Reading | None = None
    """The level's own mission, if it was given. It has no steps if it could not be read."""


def read_instruction(
    planner: ReadingPlanner,
    abilities: Abilities,
    text: str,
    earlier: Sequence[Subject] = (),
    held: Thing | None = None,
    mission: str = "",
    passed: int = 0,
    lexicon: Lexicon = NO_LEXICON,
) -> Told:
    """Read an instruction alone, and again after sentences that name the earlier things, to resolve "it".

    The instruction may turn out to be a part of `mission`, the level's own, of which `passed` sentences are
    done.
    """
    (alone,) = read_missions(planner, abilities, [text], lexicon)
    steps = () if isinstance(alone, InputError) else alone.steps
    if placings := [step for step in steps if step.target and step.target.state is State.HELD]:
        earlier = [*earlier, held] if held else earlier
    reading = alone
    if earlier and (held or all(step.anchor for step in placings)):
        recalled = "".join(f"you see {_plain(subject)}. " for subject in _latest(earlier))
        (in_context,) = read_missions(planner, abilities, [recalled + text], lexicon)
        if not isinstance(in_context, InputError) and (not steps or _only_adds_to(alone, in_context)):
            reading = in_context
    if isinstance(reading, InputError):
        raise InputError(str(reading).replace("mission", "instruction", 1))
    if not mission.strip():
        return Told(reading, earlier, held, passed)
    (whole,) = read_missions(planner, abilities, [mission], lexicon)
    whole = whole if isinstance(whole, Reading) else Reading()
    # In the mission's own words, earlier things must not narrow what is meant.
    if isinstance(alone, Reading) and (part := _part_of(whole, alone.sentences(), passed)):
        reading = alone
    else:
        part = _part_of(whole, reading.sentences(), passed) or _part_of(whole, [text], passed)
    return Told(reading, earlier, held, passed, part, mission=whole)


def _part_of(mission: Reading, sentences: list[str], passed: int) -> Part | None:
    """Where the mission has those sentences in a row. None if it does not, or if they are done already."""
    own, firsts = mission.sentences(), first_steps(mission.steps)
    # If the episode outlasts the whole mission, a step was misjudged, so all of it is to do again.
    passed = passed if passed < len(firsts) else 0
    for end in range(max(passed + 1, len(sentences)), len(own) + 1):
        if own[(start := end - len(sentences)) : end] == sentences:
            later = mission.steps[firsts[end] :] if end < len(firsts) else ()
            return Part(later, end if start <= passed else passed)
    return None


class Instruction(Mission):
    """A mission whose sides count from where the agent stands, and in which what already holds is done.

    Neither applies to a part of the level's own mission, since the level judges that as a `Mission` does.
    """

    def __init__(self, told: Told, world: World, locks: Locks) -> None:
        locks.narrow()
        self._earlier, self._held, self._passed, self.part = told.earlier, told.held, told.passed, told.part
        self._mission = told.mission
        if self.part:
            world.restore_start()
            world.viewpoint = world.start
            super().__init__(told.reading, world, locks, self.part.later)
        else:
            world.mark_start()
            world.viewpoint = told.viewpoint or world.start
            super().__init__(told.reading, world, locks)
            self._go_on(self._find_done(self._lasting(None)))

    @property
    def passed(self) -> int:
        """How many sentences of the level's own mission have been asked for and done, in their order."""
        return self.part.passed if self.part and self.is_done else self._passed

    @property
    def may_meet_mission(self) -> bool:
        """Whether its last step may have been one of the level's own mission, in whatever words."""
        done, mission = self._last_done, self._mission
        if self.part or mission is None or not (done and done.things):
            return bool(self.part)
        return not mission.steps or any(_may_meet(done, step) for step in mission.steps)

    def subjects(self) -> list[Subject]:
        return list(reversed(dict.fromkeys(reversed([*self._earlier, *super().subjects()]))))

    def taken_as_held(self) -> Thing | None:
        """What the speaker takes to be in hand, even if the agent put it down by itself, as to try a key."""
        held, is_handling = self._held, any(step.verb in _HANDLING for step in self.reading.steps)
        is_kept = held and not is_handling and held in self._earlier and self._world.has(held)
        return held if is_kept else self._world.carried

    def _begin(self) -> None:
        super()._begin()
        self._referents.used.update(subject for subject in self._earlier if isinstance(subject, Thing))
        things = {
            _plain(subject): subject
            for subject in _latest(self._earlier)
            if isinstance(subject, Thing) and self._world.has(subject)
        }
        for step in self.reading.steps:
            for mention in _within(step.target, step.anchor):
                # Of "the red ball" and "a red ball" in one step, only one can be the earlier one.
                if thing := things.pop(mention._replace(number=0), None):
                    self._referents.bound[mention.number] = [thing]

    def _goal_of(self, steps: Sequence[Step]) -> Goal | None:
        """A step about what it holds fails at once if it holds no such thing, since no search would help."""
        goal, (step, *later) = super()._goal_of(steps), steps
        # Before another step, "drop it" only asks for free hands.
        if not goal or self.part or (later and drops_whatever_is_held(step)):
            return goal
        is_lacking = step.target and step.target.state is State.HELD and not goal.target.only
        return goal._replace(things=()) if is_lacking else goal

    def _lasting(self, done: Done | None) -> list[Event]:
        events = super()._lasting(done)
        if self.part:
            return events
        events += [Event(EventType.PICKED_UP, held)] if (held := self._world.carried) else []
        for goal in self._goals.values():
            doors = goal.candidates(self._world) if goal.event is EventType.OPENED else []
            if len(goal.target.targets) == 1 and all(door.code in OPEN for door in doors):
                events += (Event(EventType.OPENED, door) for door in doors)
        return events


def _may_meet(done: Done, step: Step) -> bool:
    """It goes by kinds and colors alone. Whoever has handled a thing has also gone to it."""
    return skill_for(step)[1] in (done.event, EventType.REACHED, EventType.FACED) and all(
        thing.is_among(targets_in(*role)) for role, thing in zip(roles_of(step), done.things, strict=False)
    )


def _plain(subject: Subject) -> Mention:
    named = subject.target if isinstance(subject, Thing) else subject
    return Mention(0, named.kind, named.color)


def _latest(subjects: Sequence[Subject]) -> list[Subject]:
    by_kind: dict[object, Subject] = {}
    for subject in reversed(subjects):
        by_kind.setdefault(_plain(subject).kind, subject)
    return list(by_kind.values())[:RECALLED][::-1]


def _within(*mentions: Mention | None) -> Iterator[Mention]:
    for mention in filter(None, mentions):
        yield mention
        yield from _within(mention.related, *mention.exceptions)


def _details(mention: Mention) -> tuple[object, ...]:
    return mention.offset, mention.compass, mention.state_number, mention.trait, mention.amount


def _only_adds_to(alone: Reading | InputError, in_context: Reading) -> bool:
    """Whether reading in context kept every step's verb and details, and so only filled in what was meant."""
    assert isinstance(alone, Reading)
    return (len(alone.steps), len(alone.avoided)) == (len(in_context.steps), len(in_context.avoided)) and all(
        (step.verb is other.verb or (step.verb, other.verb) in _BY_CONTEXT)
        and (step.side, bool(step.condition)) == (other.side, bool(other.condition))
        and all(
            not first
            or (
                second
                and first.color in (None, second.color)
                and _details(first) == _details(second)
                and (first.state is second.state or first.state in (None, State.HELD))
            )
            for first, second in ((step.target, other.target), (step.anchor, other.anchor))
        )
        for step, other in zip(alone.steps, in_context.steps, strict=True)
    )
