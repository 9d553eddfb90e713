"""The methods that use SEN and change no weight: LCN-SEN, its ablations, and FLAT."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from random import Random

from pydantic import JsonValue

from lcn_sen import Loop, Sen
from lcn_sen.limits import MAX_BATCH
from lcn_sen.loop.batch import Batch
from lcn_sen.loop.default_recipe import DefaultRecipe, Parts
from lcn_sen.loop.journey import Journey
from lcn_sen.loop.paper_recipe import PaperRecipe, PaperStrategy
from lcn_sen.loop.recipe import Recipe
from lcn_sen.records import Run
from lcn_sen.roles import Grounding, Planner
from lcn_sen.vocabulary import PAPER_SUBGOALS, Contents, Subgoal
from lcn_sen_env import LocalEnvironment, reference
from lcn_sen_experiments.reproduction.trials import Played, Trial
from lcn_sen_experiments.shipped import networks
from lcn_sen_memory import open_store

ABLATIONS: dict[str, Callable[[Planner, Run], Recipe]] = {
    **{f"no {part}": partial(DefaultRecipe, parts=Parts(**{part: False})) for part in Parts._fields},
    "the paper's loop": PaperRecipe,
}


@dataclass(frozen=True)
class AblatedLoop(Loop):
    ablation: str | None

    def _recipe(self, run: Run) -> Recipe:
        return ABLATIONS[self.ablation](self.planner, run) if self.ablation else super()._recipe(run)


def lcn_sen(
    trial: Trial, recipe: str = "default", sen: Sen | None = None, ablation: str | None = None
) -> Played:
    lcn, shipped = networks(recipe)
    successes: list[bool] = []
    with closing(open_store("sqlite:///:memory:")) as memory:
        loop = AblatedLoop(lcn, sen or shipped, LocalEnvironment(), memory, ablation)
        run = loop.start(reference(trial.task), episodes=trial.episodes, seed=trial.seed, recipe=recipe)
        run = loop.finish(run, lambda _, batch: successes.extend(each.success for each in batch))
    return Played(successes, run.env_steps)


class _Wordless:
    """Stands where LCN and the recipe would: it hands subgoals through, and remembers nothing."""

    patience, batch_size = DefaultRecipe.patience, MAX_BATCH

    def __init__(self) -> None:
        self._subgoals = {str(subgoal): subgoal for subgoal in PAPER_SUBGOALS}

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]:
        return list(map(str, subgoals))

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]:
        return [Grounding({self._subgoals[name]: 1.0}) for name in sentences]

    def strategy(self, journey: Journey, random: Random) -> PaperStrategy:
        return PaperStrategy(journey, random, self, [])

    def learn(self, journeys: list[Journey]) -> JsonValue:
        return None


def flat(trial: Trial) -> Played:
    """The default SEN, told uniformly drawn subgoals about the things in its room."""
    wordless, (_, sen), numbers = _Wordless(), networks("default"), range(1, trial.episodes + 1)
    successes, steps = [], 0
    for first in range(0, trial.episodes, MAX_BATCH):
        batch = numbers[first : first + MAX_BATCH]
        episodes = LocalEnvironment().open(reference(trial.task), trial.seed, batch)
        for played in Batch(wordless, sen, wordless, episodes, trial.seed, batch).play():
            successes.append(played.success)
            steps += len(played.actions)
    return Played(successes, steps)
