"""Decides whether an episode succeeded. It imports nothing heavy, so `--help` can use it."""

from collections.abc import Sequence
from enum import StrEnum
from statistics import median_low
from typing import Any, NamedTuple

from lcn_sen.errors import InputError

_RARE = 0.1
"""A reward on at most this share of the steps is for an event, such as a coin, and is no shaping."""


class SuccessRule(StrEnum):
    AUTO = "auto"
    """`FLAG` for a level that gives one, and otherwise `ENDING`."""
    FLAG = "flag"
    ENDING = "ending"
    RETURN = "return"
    TERMINATED = "terminated"
    NONE = "none"


EXPLANATIONS = {
    SuccessRule.FLAG: "the level's own `is_success` or `success`",
    SuccessRule.ENDING: "how the level ended the episode",
    SuccessRule.RETURN: "a return above 0",
    SuccessRule.TERMINATED: "any ending before the step limit",
    SuccessRule.NONE: "nothing, since only the return counts",
}


def checked_flag(name: str, flag: Any) -> bool | None:
    """None stands for a flag that was not given."""
    if getattr(flag, "size", 1) != 1 or flag not in (None, False, True):
        raise InputError(f"{name} must be true or false, not {str(flag)[:40]!r}")
    return None if flag is None else bool(flag)


class Judgement(NamedTuple):
    """An environment's verdict on an episode that has just ended."""

    success: bool
    """Under the rule "none" it is not counted, and only tells the agent that the return was above 0."""
    rule: SuccessRule
    """The rule that decided, so never "auto"."""
    episode_return: float
    playback: bytes = b""
    """As in a `Trajectory`."""


class LastStep(NamedTuple):
    """How an episode ended."""

    reward: float
    earlier_rewards: Sequence[float]
    """The rewards before the last, as far as they are known."""
    terminated: bool
    truncated: bool
    underfoot: str = ""
    """The type of what the agent stands on, in MiniGrid's words."""
    move_rewards: Sequence[float] = ()
    """Those of the earlier rewards that were for moving forward, which may cost more than a turn."""
    is_only_goal: bool = False
    """Whether the level has just one goal square."""

    @property
    def usual_reward(self) -> float:
        """What an ordinary step brought, such as a step cost or a bonus for staying alive."""
        return median_low([0.0, *self.earlier_rewards]) if any(self.earlier_rewards) else 0.0

    @property
    def is_success(self) -> bool:
        """Whether the episode succeeded by the rule "ending"."""
        if not self.terminated or self.underfoot == "lava":
            return False
        usual = self.usual_reward
        if self.underfoot == "goal":
            return self.reward > 0 or self._is_cost_of_a_move
        if self.reward == 0:
            # MiniGrid ends a failure with 0, which a small step cost must not make look good.
            return usual <= -1 and not self.truncated
        if self.reward < 0:
            return self.reward > max(self.earlier_rewards, default=0)
        # Some levels report a time-out as terminated too, so there the reward has to stand out.
        return self.reward > usual and (not self.truncated or self._stands_out)

    @property
    def _is_cost_of_a_move(self) -> bool:
        """Whether the reward is no worse than the level's step cost, if it has one."""
        if not self.move_rewards and self.is_only_goal:
            # The first move ended the episode, so nothing has shown what a move costs.
            return self.usual_reward < 0 or not self.earlier_rewards
        cost = min(self.usual_reward, median_low(self.move_rewards or [0.0]))
        return cost < 0 and self.reward >= cost

    @property
    def _stands_out(self) -> bool:
        """Whether no earlier reward or penalty was larger, and few rewards were as large."""
        rivals = [reward for reward in self.earlier_rewards if abs(reward) >= self.reward]
        return set(rivals) <= {self.reward} and len(rivals) <= _RARE * len(self.earlier_rewards)
