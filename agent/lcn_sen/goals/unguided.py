"""The goals of an episode with no mission: the stored solution, other rewarded plans, then experiments."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lcn_sen.goals.explorer import Explorer
from lcn_sen.goals.goal import Goal, GoalSource
from lcn_sen.goals.plans import Replay
from lcn_sen.goals.route import RouteReplay
from lcn_sen.knowledge.learning import Experience
from lcn_sen.knowledge.locks import Locks
from lcn_sen.knowledge.routes import Layout
from lcn_sen.knowledge.traces import Ending, Rule, Trace
from lcn_sen.world import World


class _Moment(NamedTuple):
    events: int
    """How many events there had been by then."""
    final_events: int
    was_replaying: bool


class Unguided:
    """Takes goals from one source after another. Among `experiments`, None means that none is ready yet."""

    def __init__(
        self,
        world: World,
        locks: Locks,
        replay: Replay | RouteReplay | None,
        fallback: Sequence[Goal],
        explorer: Explorer,
        experiments: Iterator[GoalSource | None],
    ) -> None:
        self._world, self._locks, self._replay, self._explorer = world, locks, replay, explorer
        self._fallback, self._experiments = fallback, experiments
        self._current: GoalSource | None = replay
        if not replay:
            self._move_on()
        self._last_reward: _Moment | None = None
        self._success: _Moment | None = None

    @property
    def has_replayed(self) -> bool:
        """Whether it kept to the stored solution, up to its success if there was one."""
        return self._success.was_replaying if self._success else self._is_replaying()

    def note_reward(self) -> None:
        """The last step was rewarded. The episode may go on."""
        self._last_reward = self._now()

    def note_success(self, is_terminated: bool) -> None:
        """Where a level lets a won episode go on, its last reward is taken to mark the success."""
        self._success = self._now() if is_terminated else self._last_reward or self._now()

    def next_goals(self) -> Sequence[Goal]:
        while not (goals := self._current.next_goals() if self._current else ()) and self._move_on():
            pass
        return goals

    def observe(self) -> bool:
        return self._current is not None and self._current.observe()

    def give_up(self) -> bool:
        return self._current is not None and (self._current.give_up() or self._move_on())

    def experience(self, ending: Ending, tested: Rule) -> Experience:
        """What the ended episode showed. `tested` is the rule behind the sentences that it replayed."""
        world, replay, is_rewarded = self._world, self._replay, ending is Ending.PAID
        has_replayed, is_done = is_rewarded and self.has_replayed, replay is not None and replay.is_done

        def trace() -> Trace:
            length, final, _ = self._success or self._now()
            found = self._explorer.trace(ending, length, final)
            if has_replayed:
                return found._replace(confirmed=tested if is_done else ())
            is_refuted = is_done or (self._is_replaying() and ending is Ending.UNPAID)
            return found._replace(refuted=tested if is_refuted else ())

        recolored, fits = (frozenset(replay.recolored), replay.fits_route) if replay else (frozenset(), None)
        is_surprise = has_replayed and (not is_done or (bool(recolored) and fits is None))
        return Experience(ending, has_replayed, recolored, fits, is_surprise, trace, lambda: Layout.of(world))

    def _now(self) -> _Moment:
        return _Moment(len(self._world.history), len(self._world.events), self._is_replaying())

    def _is_replaying(self) -> bool:
        return self._replay is not None and self._current is self._replay

    def _move_on(self) -> bool:
        fallback, self._fallback = self._fallback, ()
        self._current = Replay(fallback, self._world, self._locks) if fallback else next(self._experiments)
        return self._current is not None
