"""What a method of Table I is given, and what it hands back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from pydantic import TypeAdapter

from lcn_sen.errors import InputError, checking
from lcn_sen_env.tasks.task_file import Task
from lcn_sen_experiments.reproduction.cells import Figures

EARLY_EPISODES = 100


class Trial(NamedTuple):
    task: Task
    episodes: int
    seed: int
    weights: bytes | None = None
    """From pretraining, for the methods that have any."""
    device: str = "cpu"
    """Where a method that learns should do so: "cpu" or "cuda"."""


class Played(NamedTuple):
    successes: Sequence[bool]
    """For each episode, in the order in which they began."""
    steps: int


Method: TypeAlias = Callable[[Trial], Played]
_PLAYED = TypeAdapter(tuple[list[bool], int])


def score(method: Method, trial: Trial) -> Figures:
    played = method(trial)
    with checking("the method must return Played(a bool for each episode, steps): "):
        outcomes, steps = _PLAYED.validate_python(played)
    if len(outcomes) != trial.episodes:
        raise InputError(f"the method played {len(outcomes):,} episodes, not {trial.episodes:,}")
    solved = [number for number, success in enumerate(outcomes, 1) if success]
    return {
        "episodes": trial.episodes,
        "successes": len(solved),
        "first_success_episode": next(iter(solved), None),
        "early_successes": sum(number <= EARLY_EPISODES for number in solved),
        "late_successes": sum(number > trial.episodes - trial.episodes // 10 for number in solved),
        "env_steps": steps,
    }
