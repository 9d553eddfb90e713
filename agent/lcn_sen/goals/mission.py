"""A person's mission: its steps in order, each on the things that the map shows to fit."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from lcn_sen.goals.goal import Goal, suggest_key
from lcn_sen.goals.hindsight import shown_at
from lcn_sen.goals.obstacles import obstacle_to
from lcn_sen.goals.progress import Progress
from lcn_sen.goals.referents import Referents, targets_of
from lcn_sen.goals.scene import Effort, UndecidedError
from lcn_sen.goals.steps import (
    deciding_targets,
    drops_whatever_is_held,
    first_steps,
    goal_of,
    roles_of,
    targets_in,
)
from lcn_sen.limits import MAX_CHARACTERS, MAX_TILES
from lcn_sen.model.locks import Locks
from lcn_sen.model.situation import FEW_TWINS
from lcn_sen.readings import EVERY, Mention, Reading, Step
from lcn_sen.records import Cause, MissionGoal
from lcn_sen.skills import EventType
from lcn_sen.skills.table import suits
from lcn_sen.vocabulary import ROOM, THING_KINDS, AgentVerb, Target, Verb
from lcn_sen.world import Event, Thing, World
from lcn_sen.world.cells import OPEN, SQUARES
from lcn_sen.world.grid_map import TARGETS

Subject: TypeAlias = Thing | Mention
"""What a step is about. It is a mention until the step has been done."""


_PASSING = frozenset({EventType.CROSSED, *(event for event in EventType if event >= EventType.STEPPED_ON)})


class Done(NamedTuple):
    step: Step
    event: EventType
    things: list[Thing]
    """Its target and its anchor, as far as it has them."""


class Mission:
    """The goals of a mission's steps, in order.

    If the episode outlasts the last step, the agent must have misjudged one, so it begins again. From the
    third time on, it tries the last step on the twins of what it has used. `later` are steps that will be
    asked for afterwards, whose things it spares.
    """

    def __init__(self, reading: Reading, world: World, locks: Locks, later: tuple[Step, ...] = ()) -> None:
        self.reading, self._steps, self._world, self._locks = reading, reading.steps, world, locks
        self._foreseen = reading.steps + later
        self.is_done = False
        """Whether the last step has been met."""
        self.rounds = 0
        """How often it has been."""
        self.advances = 0
        """How often it has moved on, in all rounds."""
        self.confirms_steps = False
        """Whether the level is to hear `done` after each step. No action then meets two."""
        self.forbidden: list[int] = []
        """The numbers of the tiles that it says to leave alone."""
        self.met_at: list[int] = []
        """For each step that lies behind, how many actions it had taken to meet it."""
        self._subjects: list[Thing] = []
        self._last_done: Done | None = None
        """How the latest step of the first round was met."""
        self.avoided = np.zeros(MAX_TILES, bool)
        """By a tile's number, what is not to be touched on the way. It is kept up to date."""
        self._uses: Counter[Thing] = Counter()
        """How often each thing has met the last step."""
        self._handled: set[Thing] = set()
        """What a step has opened or taken, and so may be touched though it is forbidden."""
        self._goals: dict[int, Goal] = {}
        """The goals of the due steps whose things are decided, by the step's index."""
        self._inquiries: list[Goal] = []
        """Goals, such as looking around, that would decide the things of the other due steps."""
        self._sought: frozenset[Target] | None = None
        """All that can change the goals by coming into view. None if anything can."""
        self.has_seen_all = False
        """Whether it has searched all that is in reach."""
        self._is_moot = False
        """Whether the due step is left out, as its condition fails or it was advice that cannot be taken."""
        self._begin()
        named = [[targets_in(*role) for role in roles_of(step)] for step in self._foreseen]
        self.named = frozenset().union(*(targets for roles in named for targets in roles))
        # A goal square mostly ends an episode, so one that a later step names must wait its turn.
        not_due = (roles[0] for roles in named[len(self._progress.due) :] if roles)
        waiting = frozenset().union(*not_due, *map(targets_of, reading.avoided))
        self._squares = [code for code in SQUARES if TARGETS[code] in waiting]
        self.avoided[self._squares] = True
        self._refresh()
        if self._is_moot:
            self._go_on(None)

    def next_goals(self) -> Sequence[Goal]:
        goals = list(self._goals.values())
        return goals if any(goal.target.only for goal in goals) else goals + self._inquiries

    def observe(self) -> bool:
        world, before, goals = self._world, self.next_goals(), self._goals
        # An interaction may change what fits, so it is judged by the goals that led to it.
        has_handled = any(event.type is not EventType.REACHED for event in world.events)
        events = world.events + world.contacts.events
        done = self._find_done(events) if has_handled or world.contacts.events else None
        if not done:
            if has_handled or world.contacts.events or self._may_have_changed(before):
                self._refresh()
            done = self._find_done(events)
        return self._go_on(done) or (
            self._goals is not goals and _outline(self.next_goals()) != _outline(before)
        )

    def give_up(self) -> bool:
        scene = self._referents.scene
        if any(goal.is_survey for goal in self.next_goals()):
            scene.effort = Effort.SKIRTED if self._world.off_limits else Effort.SURVEYED
            self.has_seen_all = scene.effort is Effort.SURVEYED
        elif scene.effort is not Effort.EXHAUSTED:
            scene.effort = Effort.EXHAUSTED
        elif self._overused:
            self._overused.clear()
            self._uses.clear()
        else:
            return False
        self._refresh()
        # A mission that is met as things stand must not begin again without end.
        if self._world.step > self._began or (self._is_moot and not self.is_done):
            self._go_on(self._find_done(()))
        return True

    def subjects(self) -> list[Subject]:
        """What it has been about, the latest last. A step's target counts as later than its anchor."""
        bound, left = self._referents.bound, self._steps[len(self.met_at) :]
        mentions = (mention for step in left for mention in (step.anchor, step.target) if mention)
        subjects: list[Subject] = [*self._subjects]
        for mention in mentions:
            subjects += bound.get(mention.number, [])
            subjects += [mention] * (mention.number not in bound and _is_thing(mention))
        return subjects

    def sentence(self) -> str:
        """The sentence of the steps that are due."""
        return next((text for first, text in reversed(self._sentences) if first <= self._progress.due[0]), "")

    def goals(self, is_success: bool) -> tuple[MissionGoal, ...]:
        """Each sentence, and when it was met. A step done out of order counts only in a success."""
        met_at, firsts = dict(enumerate(self.met_at)), first_steps(self._steps)
        for first, end in pairwise([*firsts, len(self._steps)]) if is_success else ():
            if first not in met_at and (
                when := shown_at(self._steps[first:end], [*met_at.values()], self._referents)
            ):
                met_at[first] = when
        return tuple(MissionGoal(text[:MAX_CHARACTERS], met_at.get(first)) for first, text in self._sentences)

    def obstacle(self) -> tuple[Cause, str]:
        """Why the first step that is due cannot be done."""
        index = self._progress.due[0]
        cause, reason = obstacle_to(self._steps[index], self._goals.get(index), self._referents.scene)
        forbidden = " and ".join(map(str, self.reading.avoided))
        return cause, reason + (forbidden and f"; I was told to keep away from {forbidden}")

    @cached_property
    def _sentences(self) -> list[tuple[int, str]]:
        """The mission's sentences, each with the index of its first step."""
        return list(zip(first_steps(self._steps), self.reading.sentences(), strict=False))

    def _begin(self) -> None:
        self._began = self._world.step
        self._seen: dict[Mention, bool] = {}
        """The conditions that have been tested, each of which is tested once."""
        self._referents = Referents(self._world, self._locks, self.reading.avoided)
        self._overused = {thing for thing, count in self._uses.items() if count > 1}
        if last := self._steps[-1].target:
            self._referents.spent[last.number] = self._overused
        self._progress = Progress(self._steps, self._referents)

    def _may_have_changed(self, goals: Sequence[Goal]) -> bool:
        """Whether other things may fit them, after a step that only showed more of the level."""
        world, sought = self._world, self._sought
        if sought is None or world.is_action_replaced or not world.beliefs.is_stock:
            return bool(world.news) or not all(goal.target.only and not goal.pose for goal in goals)
        return any(thing.target in sought for thing in world.news)

    def _refresh(self) -> None:
        self._goals, self._inquiries, self._world.off_limits = {}, [], set()
        self._is_moot = False
        for index in self._progress.due:
            try:
                if goal := self._goal_of(self._foreseen[index:]):
                    self._goals[index] = goal
                else:
                    self._is_moot = True
            except UndecidedError as undecided:
                self._inquiries += undecided.goals
        is_plain = len(self._progress.due) == len(self._goals) == 1 and not self.reading.avoided
        self._sought = deciding_targets(self._steps[self._progress.due[0]]) if is_plain else None
        if self.reading.avoided:
            asked = (
                goal.target.only or () for goal in self._goals.values() if goal.event is not EventType.REACHED
            )
            self.forbidden = [
                thing.tile for thing in self._referents.forbidden().difference(self._handled, *asked)
            ]
            self.avoided[:] = False
            self.avoided[self._squares + self.forbidden] = True
        if not (world := self._world).beliefs.is_stock:
            # Where a mission names one sort of tile, it may matter which are stepped on, unless they abound.
            kinds = {target.kind for target in self.named}
            few = (
                twins
                for target, twins in world.alike.items()
                if target.kind in kinds and len(twins) <= FEW_TWINS
            )
            wary = {thing.tile for twins in few for thing in twins}
            world.beliefs.shun("mission", wary, set(self.forbidden))
            world.settle_roles()

    def _goal_of(self, steps: Sequence[Step]) -> Goal | None:
        """The first step's goal, or None if that step is to be left out."""
        step, referents = steps[0], self._referents
        if condition := step.condition:
            if (thing := condition.thing) not in self._seen:
                is_sought = step.target is not None and step.target.number == thing.number and not thing.state
                self._seen[thing] = referents.has_seen(thing, is_sought=is_sought)
            if self._seen[thing] != condition.is_seen:
                return None
        if (
            self.is_done
            and step.verb is Verb.GO_TO
            and step.target
            and step.target.kind
            and step.target.kind.is_own
        ):
            # Facing it was not enough for the level.
            steps = (step._replace(verb=AgentVerb.STEP_ON), *steps[1:])
        goal = goal_of(steps, referents, self._locks)
        is_advice = goal.event in (EventType.ACTED, EventType.EXPLORED) and any(
            later.target for later in steps[1:]
        )
        return None if is_advice and goal.things == () else goal

    def _go_on(self, done: Done | None) -> bool:
        """Advance past the step that is done, and any after it that are met. Return whether it moved."""
        progress, has_advanced = self._progress, False
        while not progress.is_over and (done or self._is_moot or self._has_run_out()):
            has_advanced = True
            if done:
                entries = self._referents.scene.entries
                progress.advance(done.step, done.things)
                if done.event is EventType.ENTERED and (room := done.step.anchor or done.step.target):
                    self._referents.rooms[room.number] = self._world.cell
                    # It may have come through a gap.
                    self._world.entries += [self._world.cell] * (len(self._world.entries) == entries)
                # The key that a door took has been used too, so it is not "the other key".
                self._referents.used.update(
                    key for event, _, key in self._world.events if key and event is EventType.OPENED
                )
                self._handled.update(() if done.event is EventType.REACHED else done.things[:1])
            else:
                progress.end_block()
            if not self.is_done:
                self.met_at += [self._world.step] * (progress.passed - len(self.met_at))
                self._subjects += reversed(done.things) if done else ()
                self._last_done = done
            if progress.is_over:
                self.is_done, self.rounds = True, self.rounds + 1
                self._uses.update(done.things[:1] if done else ())
                self._begin()
            self._refresh()
            done = None if self.confirms_steps else self._find_done(self._lasting(done))
        self.advances += has_advanced
        for goal in self._goals.values() if has_advanced else ():
            suggest_key(goal, self._world, self._locks)
        return has_advanced

    def _has_run_out(self) -> bool:
        return self._progress.has_run_out(
            mention
            for index, goal in self._goals.items()
            for (mention, _), fitting in zip(
                roles_of(self._steps[index]), (goal.target, goal.anchor), strict=False
            )
            if not fitting.only
        )

    def _find_done(self, events: Sequence[Event]) -> Done | None:
        for index, goal in self._goals.items():
            step, things = self._steps[index], goal.met_by(self._world, events)
            if things is None and goal.event is EventType.OPENED:
                things = self._open_already(step, goal)[:1] or None
            # Empty hands meet "drop it", unless the goal has been marked as lacking its thing.
            if (
                things is None
                and drops_whatever_is_held(step)
                and not goal.target.targets
                and goal.things != ()
            ):
                things = []
            if things is not None:
                return Done(step, goal.event, things)
        return None

    def _open_already(self, step: Step, goal: Goal) -> list[Thing]:
        """The open doors that meet the step without being closed and opened again.

        That is so for "unlock", for "all doors", and for a door that was opened during this step's search.
        """
        doors = [door for door in goal.target.only or () if door.code in OPEN]
        if doors and not (step.unlocks or (step.target and step.target.amount == EVERY)):
            since = self._world.history[self._referents.scene.first_event :]
            doors = [door for event, door, _ in since if event is EventType.OPENED and door in doors]
        return sorted(doors, key=lambda door: door.cell or 0)

    def _lasting(self, done: Done | None) -> list[Event]:
        """The last step's event, if it lasts. It also counts for a step that names a kind and color."""
        is_exact = all(len(goal.target.targets) == 1 for goal in self._goals.values())
        if done and done.things and done.event not in _PASSING and is_exact:
            return [Event(done.event, *done.things)]
        return []


def _is_thing(mention: Mention) -> bool:
    return mention.kind is not None and mention.kind is not ROOM and suits(mention.kind, THING_KINDS)


def _outline(goals: Sequence[Goal]) -> list[object]:
    """The goals without the things found so far, which the controller notices by itself."""
    return [(goal.verb, goal.target.targets, goal.things == ()) for goal in goals]
