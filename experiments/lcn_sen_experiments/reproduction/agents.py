"""The methods that use SEN and change no weight: LCN-SEN, its ablations, and FLAT."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from lcn_sen import Loop, Sen
from lcn_sen.limits import MAX_BATCH
from lcn_sen.loop.recipe import Recipe
from lcn_sen.paper.batch import Batch
from lcn_sen.paper.recipe import PaperRecipe, PaperSource
from lcn_sen.records import Run
from lcn_sen.roles import Executor, Grounding, ReadingPlanner
from lcn_sen.vocabulary import PAPER_SUBGOALS, Contents, Subgoal
from lcn_sen_env import LocalEnvironment, reference
from lcn_sen_experiments.reproduction import ablations
from lcn_sen_experiments.reproduction.guided import GuidedRecipe
from lcn_sen_experiments.reproduction.trials import Played, Trial
from lcn_sen_experiments.shipped import networks
from lcn_sen_memory import open_store

ABLATIONS: dict[str, Callable[[ReadingPlanner, Executor], Recipe]] = {
    "no memory": ablations.NoMemory,
    "no exploration": ablations.NoExploration,
    "no shortening": ablations.NoShortening,
    "no recovery": ablations.NoRecovery,
    "no recoloring": ablations.NoRecoloring,
    "the paper's loop": PaperRecipe,
}
_RECIPES = ABLATIONS | {"guided": GuidedRecipe}
FLAT_PATIENCE = 40
"""The steps that FLAT gives SEN for one subgoal."""


@dataclass(frozen=True)
class AblatedLoop(Loop):
    ablation: str | None

    def _recipe(self, run: Run) -> Recipe:
        roles = self.reading_planner, self.executor
        return _RECIPES[self.ablation](*roles) if self.ablation else super()._recipe(run)


def lcn_sen(
    trial: Trial, recipe: str = "default", sen: Sen | None = None, ablation: str | None = None
) -> Played:
    lcn, shipped = networks(recipe)
    successes: list[bool] = []
    with closing(open_store("sqlite:///:memory:")) as memory:
        loop = AblatedLoop(lcn, sen or shipped, LocalEnvironment(), memory, ablation)
        run = loop.start(reference(trial.task), episodes=trial.episodes, seed=trial.seed, recipe=recipe)
        run = loop.finish(run, lambda _, batch: successes.extend(trajectory.success for trajectory in batch))
    return Played(successes, run.env_steps)


class _Wordless:
    """Stands in for LCN, and passes subgoals through unchanged."""

    def __init__(self) -> None:
        self._subgoals = {str(subgoal): subgoal for subgoal in PAPER_SUBGOALS}

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]:
        return list(map(str, subgoals))

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]:
        return [Grounding({self._subgoals[name]: 1.0}) for name in sentences]


def flat(trial: Trial) -> Played:
    """The default SEN, told uniformly drawn subgoals about the things in its room."""
    wordless, (_, sen), numbers = _Wordless(), networks("default"), range(1, trial.episodes + 1)
    successes, steps = [], 0
    for first in range(0, trial.episodes, MAX_BATCH):
        batch = numbers[first : first + MAX_BATCH]
        episodes = LocalEnvironment().open(reference(trial.task), trial.seed, batch)
        for played in Batch(
            wordless, sen, partial(PaperSource, []), FLAT_PATIENCE, episodes, trial.seed, batch
        ).play():
            successes.append(played.success)
            steps += len(played.actions)
    return Played(successes, steps)
