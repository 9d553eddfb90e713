"""Runs: batch after batch of episodes, each committed together with the loop's whole state."""

import secrets
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_BATCH, MAX_CURVE, MAX_EPISODES, MAX_ERROR
from lcn_sen.loop.default_recipe import DefaultRecipe
from lcn_sen.loop.failures import out_of_steps
from lcn_sen.loop.paper.recipe import PaperRecipe
from lcn_sen.loop.recipe import Played, Recipe, Result
from lcn_sen.observations import checked_seed
from lcn_sen.records import Point, Run, RunState, TaskRef, Trajectory
from lcn_sen.roles import Environment, Executor, Memory, Planner

RECIPES: dict[str, Callable[[Planner, Executor], Recipe]] = {"default": DefaultRecipe, "paper": PaperRecipe}


def check_recipe(recipe: str, task: TaskRef | None = None) -> None:
    if recipe not in RECIPES:
        raise InputError(f"recipe: {recipe[:40]!r} is not one of {', '.join(RECIPES)}")
    if task and task.is_level and recipe == "paper":
        raise InputError(
            "recipe: 'paper' needs the room counts of a task file, and has words only for keys, balls, "
            "boxes and doors. It plays no level, drawing, lava, goal square, box with contents or mission"
        )


@dataclass(frozen=True)
class Loop:
    """Holds no state of its own: any loop with the same roles can take up any committed run."""

    planner: Planner
    executor: Executor
    environment: Environment
    memory: Memory

    def start(
        self, task: TaskRef, *, episodes: int, seed: int = 0, recipe: str = "default", fresh: bool = False
    ) -> Run:
        """Make a run that begins with what earlier runs found, unless it is to be `fresh`."""
        check_recipe(recipe, task)
        if not 1 <= episodes <= MAX_EPISODES:
            raise InputError(f"episodes: must be from 1 to {MAX_EPISODES:,}")
        run = Run(
            id=secrets.token_hex(6),
            task=task,
            recipe=recipe,
            seed=checked_seed(seed),
            created=datetime.now(UTC),
            episodes_wanted=episodes,
            fresh=fresh,
        )
        if fresh:
            return run
        (lines, version), knowledge = self._recipe(run).recall(self.memory, run.key)
        return run.model_copy(
            update={
                "recalled": bool(lines),
                "solution": lines,
                "solution_version": version,
                "knowledge": knowledge,
            }
        )

    def finish(
        self, run: Run, report: Callable[[Run, list[Trajectory]], None] = lambda run, batch: None
    ) -> Run:
        """Play the run's remaining episodes, reporting each batch once it is committed."""
        while run.episodes < run.episodes_wanted:
            run, trajectories = self.advance(run)
            report(run, trajectories)
        return run

    def advance(self, run: Run) -> tuple[Run, list[Trajectory]]:
        """Play and commit one batch."""
        batch, solution, knowledge = self._play(run)
        numbers = range(run.episodes + 1, run.episodes + 1 + len(batch))
        trajectories = [_trajectory(run, *each) for each in zip(numbers, batch, strict=True)]
        rewarded = [trajectory for trajectory in trajectories if trajectory.success]
        replays = [trajectory.episode for trajectory in rewarded if trajectory.replayed]
        reached = Point(numbers[-1], run.successes + len(rewarded))
        run = run.model_copy(
            update={
                "state": RunState.FINISHED if reached.episodes == run.episodes_wanted else RunState.RUNNING,
                "episodes": reached.episodes,
                "successes": reached.successes,
                "curve": _thinned((*run.curve, reached)),
                "replays": run.replays + len(replays),
                "first_replay_episode": run.first_replay_episode or next(iter(replays), None),
                "env_steps": run.env_steps + sum(len(result.actions) for result in batch),
                "total_return": run.total_return + sum(result.reward for result in batch),
                "first_success_episode": run.first_success_episode
                or (rewarded[0].episode if rewarded else None),
                "solution": solution.lines,
                "solution_version": solution.version,
                "knowledge": knowledge,
            }
        )
        self._commit(run, trajectories)
        return run, trajectories

    def _commit(self, run: Run, trajectories: list[Trajectory]) -> None:
        self.memory.commit(run, trajectories)

    def _play(self, run: Run) -> Played:
        numbers = next_batch(recipe := self._recipe(run), run)
        with closing(self.environment.open(run.task, run.seed, numbers)) as episodes:
            return recipe.play(run, episodes, numbers)

    def _recipe(self, run: Run) -> Recipe:
        return RECIPES[run.recipe](self.planner, self.executor)


def next_batch(recipe: Recipe, run: Run) -> range:
    last = min(run.episodes + min(recipe.batch_size(run), MAX_BATCH), run.episodes_wanted)
    return range(run.episodes + 1, last + 1)


def _thinned(curve: tuple[Point, ...]) -> tuple[Point, ...]:
    """Drop the point whose neighbors are closest on a log scale, so that the start keeps its detail."""
    if len(curve) <= MAX_CURVE:
        return curve
    spare = min(range(1, len(curve) - 1), key=lambda at: curve[at + 1].episodes / curve[at - 1].episodes)
    return curve[:spare] + curve[spare + 1 :]


def _trajectory(run: Run, number: int, result: Result) -> Trajectory:
    failure = None if result.reward > 0 else result.failure or out_of_steps(len(result.actions))
    cause, reason, failed_at = failure or (None, "", None)
    return Trajectory(
        run_id=run.id,
        episode=number,
        task=run.task.name,
        key=run.key,
        created=datetime.now(UTC),
        success=result.reward > 0,
        replayed=result.replayed,
        solution=result.solution.lines,
        solution_version=result.solution.version,
        attempts=result.attempts,
        actions=result.actions,
        mission=result.mission,
        goals=result.goals,
        cause=cause,
        reason=reason[:MAX_ERROR],
        failed_at=failed_at,
    )
