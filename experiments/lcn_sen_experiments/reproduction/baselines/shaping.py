"""The rewards for keys and doors that SHAPING gets."""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.paper.monitor import Monitor, Picked, Tried
from lcn_sen.vocabulary import COLORS, OBJECT_INDEX, Kind, Target
from lcn_sen_experiments.reproduction.baselines.arenas import ROWS, Arena, Sight, Step

BONUS = 0.2


class Shaped:
    """Rewards unlocking a door, and picking up a key of the color of a door in the room.

    A color's key is rewarded once, and again only after a door of another color has been unlocked.
    """

    def __init__(self, arena: Arena, rows: int = ROWS) -> None:
        self._arena, self._monitor = arena, Monitor(rows)
        self._was_rewarded = np.zeros((rows, len(COLORS)), bool)

    def observe(self) -> Sight:
        return self._arena.observe()

    def step(self, actions: NDArray[np.int64]) -> Step:
        before, step = self._arena.observe(), self._arena.step(actions)
        rewards = step.rewards.copy()
        for row, event in self._monitor.events(before.views, actions, step.views):
            match event:
                case Picked(Target(Kind.KEY, color)) if not self._was_rewarded[row, COLORS.index(color)]:
                    if before.counts[row, OBJECT_INDEX[Target(Kind.DOOR, color)]]:
                        rewards[row] += BONUS
                        self._was_rewarded[row, COLORS.index(color)] = True
                case Tried(color, was_locked=True, opened=True):
                    rewards[row] += BONUS
                    self._was_rewarded[row] = [other is color for other in COLORS]
        self._was_rewarded[step.ended] = False
        return step._replace(rewards=rewards)
