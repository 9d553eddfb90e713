"""Decides whether an episode succeeded. It imports only the standard library, so `--help` can use it."""

from collections.abc import Sequence
from enum import StrEnum
from statistics import median_low
from typing import NamedTuple

_RARE = 0.1
"""A reward on at most this share of the steps is for an event, such as a coin, and is no shaping."""


class SuccessRule(StrEnum):
    AUTO = "auto"
    """`FLAG` for an episode that gave one, and otherwise `ENDING`."""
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
            return self.reward > 0 or (usual < 0 and self.reward >= usual)
        # MiniGrid ends a failure with 0, which a step cost must not make look good.
        is_good = self.reward != 0 and self.reward > usual
        # Some levels report a time-out as terminated too, so there the reward has to stand out.
        return is_good and (not self.truncated or self._stands_out)

    @property
    def _stands_out(self) -> bool:
        """Whether no earlier reward was higher, and few were as high."""
        rivals = [reward for reward in self.earlier_rewards if reward >= self.reward]
        return set(rivals) <= {self.reward} and len(rivals) <= _RARE * len(self.earlier_rewards)
