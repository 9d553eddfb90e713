"""One episode's goals. A mission or a solution guides it, and the explorer takes over where that fails."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from lcn_sen.exploration.explorer import Explorer
from lcn_sen.goals.agenda import Agenda
from lcn_sen.goals.goal import SURVEY, Goal
from lcn_sen.goals.mission import Mission
from lcn_sen.goals.route import RouteReplay
from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.limits import MAX_TILES
from lcn_sen.model.observer import Observer
from lcn_sen.records import Cause
from lcn_sen.vocabulary import Kind
from lcn_sen.world.cells import SQUARES

ROUNDS, TRUSTED_ROUNDS = 3, 12
"""How often a mission is done in vain before the agent looks further: at first, and where missions work."""
STALLED_VISITS = 7
"""An agent that comes so often to one place, with all else as it was, is going round in circles."""


class Obstacle(NamedTuple):
    cause: Cause
    reason: str
    step: int


class Pursuit:
    """A mission that is not the `guide` is still watched, and its prohibitions hold."""

    def __init__(
        self,
        observer: Observer,
        explorer: Explorer,
        knowledge: Knowledge,
        mission: Mission | None,
        guide: Mission | Agenda | RouteReplay | None,
    ) -> None:
        self._observer, self.explorer, self._knowledge = observer, explorer, knowledge
        self.mission, self.guide = mission, guide
        self.avoided = np.zeros(MAX_TILES, bool)
        """By a tile's number, what is not to be touched on the way. It is kept up to date."""
        self.has_explored = guide is None
        """Whether the guide has fallen short."""
        self.obstacle: Obstacle | None = None
        """What has stopped the mission, for as long as it does."""
        self.is_opening_way = False
        """Whether an order has been stopped by something that a known rule may remove."""
        self.is_guided, self._is_on_errand = guide is not None, False
        self._stuck_at: int | None = None
        """The observer's progress when the guide got stuck. It gets another turn after any more."""
        self._visits: Counter[object] = Counter()
        self._rounds = TRUSTED_ROUNDS if knowledge.mission_wins > knowledge.mission_losses else ROUNDS

    def next_goals(self) -> Sequence[Goal]:
        goals = self._guided_goals() if self.is_guided else ()
        if not goals:
            self.explorer.now.forbidden = self.mission.forbidden if self.mission else ()
            goals = self.explorer.next_goals()
            self.is_opening_way = self.explorer.is_ordered and bool(goals)
        if self.mission and self.mission.forbidden and (self._is_on_errand or not self._follows_mission):
            goals = [self._allowed(goal, self.mission.forbidden) for goal in goals]
        if not goals and self.guide is self.mission and self.mission:
            # With nothing else to do, it keeps to the mission.
            goals = self.mission.next_goals()
        self.avoided[:] = self._observer.traits.harmful
        if self.mission and self._follows_mission:
            self.avoided |= self.mission.avoided
        elif self.mission and self.mission.forbidden:
            self.avoided[list(self.mission.forbidden)] = True
        return goals

    @property
    def mission_goal(self) -> str:
        """The sentence of the mission that it is working on, if any."""
        is_on_it = self.explorer.is_ordered or (self._follows_mission and not self._is_on_errand)
        return self.mission.sentence() if self.mission and is_on_it else ""

    @property
    def is_experimenting(self) -> bool:
        """Whether it acts to see what comes of it, or to see whether its solution can spare a step."""
        if self._is_on_errand or not self.is_guided:
            return self.explorer.is_experimenting
        return self.guide is not self.mission and self._knowledge.trial is not None

    @property
    def _follows_mission(self) -> bool:
        return self.is_guided and self.guide is self.mission

    def _allowed(self, goal: Goal, forbidden: Container[int]) -> Goal:
        """A plan is made without regard to this episode's prohibitions."""
        things, held = goal.candidates(self._observer.world), goal.holding
        allowed = tuple(thing for thing in things if thing.tile not in forbidden)
        goal = goal._replace(holding=None) if held and held.tile in forbidden else goal
        return goal if len(allowed) == len(things) else goal._replace(things=allowed) if allowed else SURVEY

    def observe(self) -> bool:
        guide, mission = self.guide, self.mission
        has_changed = guide is not None and guide.observe() and self.is_guided
        if mission and mission is not guide:
            mission.observe()
        if self._observer.is_awake:
            has_changed |= self.explorer.observe() and (self._is_on_errand or not self.is_guided)
        if self._stuck_at not in (None, self._observer.progress) and not self.explorer.is_committed:
            self.is_guided, self._stuck_at, self.obstacle, has_changed = True, None, None, True
        if mission and mission.is_done:
            self.obstacle = None
        return self._skip_if_stalled() or has_changed

    def _skip_if_stalled(self) -> bool:
        """Rules can be wrong in ways that have it try one thing for ever."""
        observer, world = self._observer, self._observer.world
        if not observer.is_awake or world.moving:
            return False
        held, faced = world.carried and world.carried.tile, world.tile_at(world.ahead)
        self._visits[state := (world.cell, world.heading, held, faced, len(world.things))] += 1
        if self._visits[state] < STALLED_VISITS:
            return False
        self._visits.clear()
        if self._is_on_errand or not self.is_guided:
            self.explorer.skip()
        elif isinstance(self.guide, Agenda):
            self.guide.skip()
        return True

    def give_up(self) -> bool:
        if self._is_on_errand or not self.is_guided:
            return self.explorer.give_up()
        assert self.guide is not None
        if self.guide.give_up():
            return True
        if isinstance(self.guide, Mission) and not self.guide.is_done:
            self.obstacle = Obstacle(*self.guide.obstacle(), self._observer.world.step)
        self._leave(may_return=not self.guide.is_done)
        return True

    def _guided_goals(self) -> Sequence[Goal]:
        guide, observer, self._is_on_errand = self.guide, self._observer, False
        assert guide is not None
        is_spent = (
            isinstance(guide, Mission) and guide.rounds >= self._rounds and not self.explorer.is_ordered
        )
        if is_spent or not (goals := guide.next_goals()):
            self._leave(may_return=False)
            return ()
        if self._has_errands(goals) and not guide.is_done:
            observer.wake()
            self.explorer.now.forbidden = self.mission.forbidden if self.mission else ()
            errands = self.explorer.errands(self.mission if guide is self.mission else None)
            self._is_on_errand = bool(errands)
            return errands or goals
        return goals

    def _has_errands(self, goals: Sequence[Goal]) -> bool:
        """Among MiniGrid's own things with MiniGrid's one reward, a guide that works is taken at its word."""
        knowledge, world = self._knowledge, self._observer.world
        if (
            self.explorer.is_ordered
            or not (knowledge.has_rewards or knowledge.is_curious)
            or not any(goal.is_last for goal in goals)
        ):
            return False
        if knowledge.has_many_missions and not knowledge.has_rewards:
            return False
        return (
            knowledge.has_rewards
            or not world.beliefs.is_stock
            or sum(target.kind is Kind.GOAL for target in world.alike) > 1
            or (
                any(thing.code in SQUARES for goal in goals for thing in goal.candidates(world))
                and self.explorer.now.is_inquisitive
            )
        )

    def _leave(self, *, may_return: bool) -> None:
        self._observer.wake()
        self.is_guided, self.has_explored = False, True
        self._stuck_at = self._observer.progress if may_return else None
        self.explorer.take_over(
            is_stuck=may_return,
            has_done_plan=self.guide is not self.mission and self.guide is not None and self.guide.is_done,
        )
