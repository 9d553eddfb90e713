"""What `Agent` shares with an agent behind a stream."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lcn_sen.interface.checks import (
    Seen,
    checked_action,
    checked_instruction,
    checked_reward,
    checked_seed,
    mission_of,
)
from lcn_sen.interface.rows import AS_ADVISED, Rows, Status, Turn
from lcn_sen.interface.turns import Turns
from lcn_sen.observation.names import Names
from lcn_sen.records import Finding
from lcn_sen.success import checked_flag

_ROW = np.zeros(1, np.int64)


class BaseAgent:
    """Plays one episode at a time, as a batch of one row."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._turns = rows, Turns(rows)

    def reset(self, seed: int | None = 0) -> None:
        """Forget the episode and any instruction, but not what `end` taught. With the same knowledge, the
        same seed and observations give the same actions. None keeps the last seed.
        """
        self._rows.reset(0, None if seed is None else checked_seed(seed))

    def act(
        self,
        observation: Seen,
        last_action: int | None = None,
        *,
        reward: float | None = None,
        mission: str | None = None,
        view_size: int | None = None,
    ) -> int:
        """The next action. If the caller took another than the last one advised, `last_action` says which.

        `reward` is that of the step which led to the observation. Left out, it is unknown.
        `mission` replaces the observation's. With neither it explores, and one other than the last begins
        a new episode. `view_size`, in cells, is read when an episode begins. Left out, it is worked out.
        """
        self._step(self._rows.act, observation, last_action, reward, mission, view_size)
        return int(self._rows.advised.item(0))

    def observe(
        self,
        observation: Seen,
        last_action: int | None = None,
        *,
        reward: float | None = None,
        mission: str | None = None,
        view_size: int | None = None,
    ) -> None:
        """Take in an observation as `act` does, but choose no action. `act` may then get the same one."""
        self._step(self._rows.observe, observation, last_action, reward, mission, view_size)

    def instruct(self, text: str, *, part_of: str = "") -> list[str]:
        """Follow this from the next observation on, in place of the mission, until the episode is over.

        The map, the hands and what "it" means carry over. A refusal raises `InputError` and changes nothing.
        Return how it was read, as plain sentences.

        `part_of` is the mission of the episode under way. If the text is all of it, or steps of it that are
        still to do, sides are as at the episode's start and each step is done even if it is so already.
        """
        return self._turns.instruct(
            0, checked_instruction(text), mission_of({}, part_of), Names.of_minigrid()
        )

    def end(
        self,
        observation: Seen,
        reward: float,
        *,
        truncated: bool | None = None,
        success: bool | None = None,
        last_action: int | None = None,
    ) -> None:
        """Learn from the episode, given its last observation and reward. The next `act` begins a new one.

        `truncated` says that the step limit ended it. Left out, that is guessed from the last step.
        `success` is the level's own verdict. Left out, the agent judges by the rewards and the last step.
        """
        is_truncated = [None if truncated is None else bool(truncated)]
        is_success = [checked_flag("success:", success)]
        rewards = [checked_reward(reward)]
        self._turns.end(_ROW, [observation], _taken(last_action), rewards, is_truncated, is_success)

    def describe(self) -> str:
        """What it holds, sees and remembers, as of the last observation."""
        return self._rows.describe(0)

    def commands(self) -> list[str]:
        """Instructions that can be carried out now, as of the last observation."""
        return self._rows.commands(0)

    @property
    def status(self) -> Status:
        """It is "working", "finished" or "failed". This is a report: `act` goes on returning actions."""
        return self._rows.report(0).status

    @property
    def reason(self) -> str:
        """Why the status is what it is, in a sentence."""
        return self._rows.report(0).reason

    @property
    def probabilities(self) -> NDArray[np.float32]:
        """SEN's probabilities of the seven actions at the last `act`. A `done` it did not choose has 1."""
        return np.array(self._rows.probabilities[0])

    @property
    def sentence(self) -> str:
        """The subgoal that the last action served. After `done`, that which finished the mission."""
        return self._rows.report(0).sentence

    @property
    def finished(self) -> bool:
        """Whether the observations so far show the whole mission done.

        Asked for more, it begins a level's mission again. After an instruction it answers `done`.
        """
        return self._rows.report(0).is_finished

    @property
    def solution(self) -> list[str]:
        """The sentences that it would replay in an episode with no mission, unless they have failed."""
        return self._rows.solution(0)

    @property
    def rules(self) -> list[Finding]:
        """What the episodes that have ended show of how the level works, as sentences with their evidence."""
        return self._rows.rules(0)

    def _step(
        self,
        take: Callable[[Turn], None],
        observation: Seen,
        last_action: int | None,
        reward: float | None,
        mission: str | None,
        view_size: int | None,
    ) -> None:
        missions = [mission_of(observation, mission)]
        rewards = [None if reward is None else checked_reward(reward)]
        self._turns.step(take, _ROW, [observation], _taken(last_action), rewards, missions, [view_size])


def _taken(last_action: int | None) -> NDArray[np.int64]:
    return np.array([AS_ADVISED if last_action is None else checked_action(last_action)])
