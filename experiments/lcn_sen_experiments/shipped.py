"""The weights that ship in the package, loaded once."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from functools import cache

from lcn_sen import Lcn, Loop, Sen
from lcn_sen.records import Run, TaskRef, Trajectory
from lcn_sen.storage import Store
from lcn_sen_env import LocalEnvironment
from lcn_sen_memory import open_store


@cache
def networks(recipe: str) -> tuple[Lcn, Sen]:
    return Lcn.pretrained(recipe), Sen.pretrained(recipe)


@contextmanager
def scratch_loop(recipe: str = "default") -> Iterator[tuple[Loop, Store]]:
    """A loop with those weights, and its store, which begins empty and is not kept."""
    with closing(open_store("sqlite:///:memory:")) as store:
        yield Loop(*networks(recipe), LocalEnvironment(), store), store


def scratch_run(
    task: TaskRef, episodes: int, seed: int = 0, recipe: str = "default"
) -> tuple[Run, list[Trajectory]]:
    """Play a whole run from an empty memory. Return it, and its episodes in order."""
    played: list[Trajectory] = []
    with scratch_loop(recipe) as (loop, _):
        run = loop.start(task, episodes=episodes, seed=seed, recipe=recipe, fresh=True)
        return loop.finish(run, lambda _, batch: played.extend(batch)), played


def versions(recipe: str, models: Collection[str] = ("lcn", "sen")) -> dict[str, str]:
    lcn, sen = networks(recipe)
    return {model: {"lcn": lcn.version, "sen": sen.version}[model] for model in models}
