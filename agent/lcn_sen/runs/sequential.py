"""Plays a run's episodes one after another on one instance of its level, as a plain Gymnasium loop would."""

from collections.abc import Iterable, Iterator
from math import isclose

import numpy as np

from lcn_sen.errors import InputError
from lcn_sen.levels.playback import unpacked
from lcn_sen.records import Run, TaskRef, Trajectory
from lcn_sen.roles import Environment, Episodes, Memory, Observation
from lcn_sen.success import SuccessRule
from lcn_sen.vocabulary import Action


class LevelInstance:
    """One row of the environment, which is kept open from episode to episode."""

    def __init__(self, environment: Environment, task: TaskRef, seed: int) -> None:
        self._environment, self._task, self._seed = environment, task, seed
        self._row: Episodes | None = None
        self.episode = 0
        """The number of the last episode that it began."""

    def begin_next(self) -> Episodes:
        self.episode += 1
        if self._row is None:
            self._row = self._environment.open(self._task, self._seed, range(1, 2))
        else:
            self._row.step(np.array([Action.DONE]), {0: self.episode})
        return self._row

    def catch_up(self, memory: Memory, run: Run) -> None:
        """Bring a new instance to where the run's last stored episode left the old one."""
        for stored in _stored_episodes(memory, run):
            if not _is_same(played_again(self.begin_next(), stored.actions), stored):
                raise InputError(
                    f"run {stored.run_id} cannot go on, since {stored.task} no longer plays its episode "
                    f"{stored.episode:,} as it was stored. The level has been edited, or it draws random "
                    "numbers that its seed does not reach. Start a new run"
                )

    def close(self) -> None:
        if self._row is not None:
            self._row.close()


def played_again(row: Episodes, actions: Iterable[str | int]) -> Observation | None:
    """Play stored actions. Return the last observation, if the episode ends with the last action."""
    seen = row.observe()
    for action in actions:
        if seen.ended[0]:
            return None
        seen = row.step(np.array([int(action)]))
    return seen if seen.ended[0] else None


def _stored_episodes(memory: Memory, run: Run) -> Iterator[Trajectory]:
    for number in range(1, run.episodes + 1):
        stored = memory.get_trajectory(f"{run.id}-{number}") if hasattr(memory, "get_trajectory") else None
        if stored is None:
            raise InputError(
                f"run {run.id} cannot go on, since its level has to play the earlier episodes again, and the "
                f"memory does not hold episode {number:,}. Start a new run"
            )
        yield stored


def _is_same(last: Observation | None, stored: Trajectory) -> bool:
    return last is not None and all(
        isclose(judgement.episode_return, stored.episode_return or 0, abs_tol=1e-9)
        and unpacked(judgement.playback) == unpacked(stored.playback)
        and (judgement.success == stored.success or stored.success_rule is SuccessRule.NONE)
        for _, judgement in last.judgements
    )
