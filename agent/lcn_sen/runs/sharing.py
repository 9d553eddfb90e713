"""A loop whose batches are shared among processes. Its results are those of one process."""

from concurrent.futures import BrokenExecutor, Future
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Protocol

from lcn_sen.loop.default_recipe import DefaultRecipe, Share, concluded
from lcn_sen.loop.recipe import Played
from lcn_sen.loop.strategy import Strategy
from lcn_sen.records import Run, Trajectory
from lcn_sen.roles import Environment
from lcn_sen.runs.loop import Loop, next_batch

SMALLEST_SHARE = 12
"""The fewest episodes worth giving to a process: a step of fewer takes hardly less time."""


class Workers(Protocol):
    def __len__(self) -> int:
        """How many workers have loaded their networks."""

    def submit(self, run: Run, shares: list[range]) -> list[Future[Share]]:
        """Have one worker call `share_to_send` for each share, with the loop's networks and environment.

        The loop itself plays the share of a worker that dies.
        """


@dataclass(frozen=True)
class SharedLoop(Loop):
    workers: Workers
    _begun: dict[tuple[str, int], tuple[dict[range, Future[Share]], range]] = field(default_factory=dict)
    """By a run's id and episode count: the workers' shares of its next batch, and the loop's own share."""

    def _commit(self, run: Run, trajectories: list[Trajectory]) -> None:
        """Hand the next batch's shares to the workers first, so that they play during the commit."""
        if (
            self.workers
            and not run.task.is_sequential
            and isinstance(recipe := self._recipe(run), DefaultRecipe)
        ):
            numbers = next_batch(recipe, run)
            if (count := min(1 + len(self.workers), len(numbers) // SMALLEST_SHARE)) > 1:
                bounds = (len(numbers) * at // count for at in range(count + 1))
                *theirs, own = (numbers[first:last] for first, last in pairwise(bounds))
                futures = self.workers.submit(run, theirs)
                self._begun[run.id, run.episodes] = dict(zip(theirs, futures, strict=True)), own
        super()._commit(run, trajectories)

    def _play(self, run: Run) -> Played:
        if not (begun := self._begun.pop((run.id, run.episodes), None)):
            return super()._play(run)
        (futures, own), recipe = begun, DefaultRecipe(self.reading_planner, self.executor)
        play = partial(_share, recipe, strategy := recipe.strategy_of(run), self.environment, run)
        last = play(own)
        theirs = [
            play(numbers) if isinstance(future.exception(), BrokenExecutor) else future.result()
            for numbers, future in futures.items()
        ]
        return concluded(run, strategy, [*theirs, last])


def share_to_send(recipe: DefaultRecipe, environment: Environment, run: Run, numbers: range) -> Share:
    return _share(recipe, recipe.strategy_of(run), environment, run, numbers)


def _share(
    recipe: DefaultRecipe, strategy: Strategy, environment: Environment, run: Run, numbers: range
) -> Share:
    with closing(environment.open(run.task, run.seed, numbers)) as episodes:
        return recipe.play_share(strategy, run, episodes, numbers)
