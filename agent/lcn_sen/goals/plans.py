"""Goals in order, from the agent itself: a stored solution or an experiment."""

from collections.abc import Sequence

from lcn_sen.goals.goal import Goal, suggest_key
from lcn_sen.knowledge.locks import Locks
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Target
from lcn_sen.world import World


class _Plan:
    """Goals in a fixed order. What is picked up just before a final walk is carried to its end."""

    def __init__(self, goals: Sequence[Goal], world: World, locks: Locks) -> None:
        self._goals, self._world, self._locks = goals, world, locks
        self.is_done = False
        """Whether the last goal has been met."""
        self._index = 0
        self._goal: Goal | None = None
        self._begin(0)

    def next_goals(self) -> Sequence[Goal]:
        return [self._goal] if self._goal else []

    def observe(self) -> bool:
        met = self._goal
        if met is None or not met.is_met(self._world):
            return False
        self.is_done |= met.is_last
        self._begin(self._index + 1)
        if (
            (goal := self._goal)
            and goal.is_last
            and (met.event, goal.event) == (EventType.PICKED_UP, EventType.REACHED)
        ):
            self._goal = goal._replace(holding=self._world.carried)
        return True

    def _begin(self, index: int) -> None:
        self._index, self._goal = index, None
        if index < len(self._goals):
            self._goal = self._goals[index]._replace(is_last=index + 1 == len(self._goals))
            suggest_key(self._goal, self._world, self._locks)


class Experiment(_Plan):
    """A plan that skips the goals that cannot be met."""

    def give_up(self) -> bool:
        self._begin(self._index + 1)
        return self._goal is not None


class Replay(_Plan):
    """Replays a solution whose things may lie anywhere.

    A thing that is not found is sought in any color. If the last goal is not rewarded, it is tried on
    whatever else fits.
    """

    fits_route = None

    def __init__(self, goals: Sequence[Goal], world: World, locks: Locks) -> None:
        super().__init__(goals, world, locks)
        self.recolored: set[Target] = set()

    def observe(self) -> bool:
        world, before = self._world, self._goal
        has_changed = super().observe()
        if before and has_changed and self._goal is None:
            self._index -= 1
            self._goal = before._replace(
                excluded=before.excluded.union((before.met_by(world, world.events) or [])[:1])
            )
        return has_changed

    def give_up(self) -> bool:
        assert self._goal is not None
        goal = self._goal
        present = {thing.target for thing in (*self._world.things.values(), self._world.carried) if thing}
        target, anchor = (
            description.in_any_color() if present.isdisjoint(description.targets) else description
            for description in (goal.target, goal.anchor)
        )
        if self.is_done or (target, anchor) == (goal.target, goal.anchor):
            return False
        self.recolored |= (goal.target.targets | goal.anchor.targets) - present
        self._goal = goal._replace(target=target, anchor=anchor)
        return True
