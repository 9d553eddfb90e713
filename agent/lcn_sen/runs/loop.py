"""Runs: batch after batch of episodes, each committed together with the loop's whole state."""

import secrets
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from lcn_sen.errors import InputError
from lcn_sen.goals.solutions import Solution
from lcn_sen.interface.checks import checked_seed
from lcn_sen.lcn.adapter import with_read
from lcn_sen.limits import MAX_BATCH, MAX_CURVE, MAX_EPISODES, MAX_ERROR
from lcn_sen.loop.default_recipe import DefaultRecipe, concluded
from lcn_sen.loop.failures import out_of_steps
from lcn_sen.loop.recipe import Played, Recipe, Result
from lcn_sen.paper.recipe import PaperRecipe
from lcn_sen.records import Point, ReturnPoint, Run, RunState, TaskRef, Trajectory
from lcn_sen.roles import Environment, Executor, Memory, Planner, ReadingPlanner
from lcn_sen.runs.sequential import LevelInstance
from lcn_sen.success import SuccessRule

_P = TypeVar("_P", Point, ReturnPoint)

RECIPES: dict[str, Callable[[ReadingPlanner, Executor], Recipe]] = {
    "default": DefaultRecipe,
    "paper": PaperRecipe,
}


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
    """Plays runs. Its state is in the run, so any loop with the same roles can continue a stored one."""

    planner: Planner
    executor: Executor
    environment: Environment
    memory: Memory
    _instances: dict[str, LevelInstance] = field(default_factory=dict, kw_only=True, compare=False)
    """The open level of each sequential run that is under way, by the run's id."""

    @cached_property
    def reading_planner(self) -> ReadingPlanner:
        """`planner`, with an adapter around it if it has no `read`."""
        return with_read(self.planner)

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
        (lines, version), knowledge = self._recipe(run).recall(self.memory, run)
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
        try:
            while run.episodes < run.episodes_wanted:
                run, trajectories = self.advance(run)
                report(run, trajectories)
        finally:
            self.release(run)
        return run

    def advance(self, run: Run) -> tuple[Run, list[Trajectory]]:
        """Play and commit one batch."""
        batch, solution, knowledge, findings, dropped = self._play(run)
        numbers = range(run.episodes + 1, run.episodes + 1 + len(batch))
        trajectories = [_trajectory(run, *numbered) for numbered in zip(numbers, batch, strict=True)]
        solved = [trajectory for trajectory in trajectories if trajectory.success]
        replays = [trajectory.episode for trajectory in solved if trajectory.replayed]
        refusals = [result.refusal for result in batch if result.refusal]
        rules = {*run.rules_used, *(result.judgement.rule for result in batch)}
        reached = Point(numbers[-1], run.successes + len(solved))
        total_return = run.total_return + sum(result.judgement.episode_return for result in batch)
        run = run.model_copy(
            update={
                "state": RunState.FINISHED if reached.episodes == run.episodes_wanted else RunState.RUNNING,
                "episodes": reached.episodes,
                "successes": reached.successes,
                "curve": _thinned((*run.curve, reached)),
                "replays": run.replays + len(replays),
                "first_replay_episode": run.first_replay_episode or next(iter(replays), None),
                "env_steps": run.env_steps + sum(len(result.actions) for result in batch),
                "total_return": total_return,
                "return_curve": _thinned((*run.return_curve, ReturnPoint(reached.episodes, total_return))),
                "first_success_episode": run.first_success_episode or (solved[0].episode if solved else None),
                "success_rules": tuple(rule for rule in SuccessRule if rule in rules),
                "refused": run.refused + len(refusals),
                "refusal": run.refusal or next(iter(refusals), "")[:MAX_ERROR],
                "format": 2,
                "solution": solution.lines,
                "solution_version": solution.version,
                "knowledge": knowledge,
                "rules": findings,
                "dropped_rules": dropped,
                "beyond_mission": run.beyond_mission
                + sum(trajectory.beyond_mission for trajectory in solved),
            }
        )
        if run.has_ended:
            self.release(run)
        self._commit(run, trajectories)
        return run, trajectories

    def _commit(self, run: Run, trajectories: list[Trajectory]) -> None:
        self.memory.commit(run, trajectories)

    def _play(self, run: Run) -> Played:
        numbers = next_batch(recipe := self._recipe(run), run)
        if run.task.is_sequential and isinstance(recipe, DefaultRecipe):
            return self._play_in_order(recipe, run, numbers)
        with closing(self.environment.open(run.task, run.seed, numbers)) as episodes:
            return recipe.play(run, episodes, numbers)

    def _play_in_order(self, recipe: DefaultRecipe, run: Run, numbers: range) -> Played:
        """Play a batch one episode after another. The agent learns only at its end, as in any batch."""
        try:
            instance, strategy = self._instance(run), recipe.strategy_of(run)
            shares = [
                recipe.play_share(strategy, run, instance.begin_next(), range(number, number + 1))
                for number in numbers
            ]
        except BaseException:
            self.release(run)
            raise
        return concluded(run, strategy, shares)

    def _instance(self, run: Run) -> LevelInstance:
        """The run's level, as its last episode left it."""
        if run.id not in self._instances or self._instances[run.id].episode != run.episodes:
            self.release(run)
            self._instances[run.id] = LevelInstance(self.environment, run.task, run.seed)
            self._instances[run.id].catch_up(self.memory, run)
        return self._instances[run.id]

    def release(self, run: Run) -> None:
        """Close the level that a sequential run holds open, if the run is not to be advanced any further."""
        if instance := self._instances.pop(run.id, None):
            instance.close()

    def _recipe(self, run: Run) -> Recipe:
        return RECIPES[run.recipe](self.reading_planner, self.executor)


def next_batch(recipe: Recipe, run: Run) -> range:
    last = min(run.episodes + min(recipe.batch_size(run), MAX_BATCH), run.episodes_wanted)
    return range(run.episodes + 1, last + 1)


def _thinned(curve: tuple[_P, ...]) -> tuple[_P, ...]:
    """Drop the point whose neighbors are closest on a log scale, so that the start keeps its detail."""
    if len(curve) <= MAX_CURVE:
        return curve
    spare = min(range(1, len(curve) - 1), key=lambda at: curve[at + 1].episodes / curve[at - 1].episodes)
    return curve[:spare] + curve[spare + 1 :]


def _trajectory(run: Run, number: int, result: Result) -> Trajectory:
    success, rule, episode_return, playback = result.judgement
    failure = None if success else result.failure or out_of_steps(len(result.actions))
    if rule is SuccessRule.NONE:
        success, failure, result = False, None, result._replace(solution=Solution())
    cause, reason, failed_at = failure or (None, "", None)
    return Trajectory(
        run_id=run.id,
        episode=number,
        task=run.task.name,
        key=run.key,
        created=datetime.now(UTC),
        success=success,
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
        episode_return=episode_return,
        success_rule=rule,
        playback=playback,
        beyond_mission=success and result.is_beyond_mission,
        experiments=result.experiments,
    )
