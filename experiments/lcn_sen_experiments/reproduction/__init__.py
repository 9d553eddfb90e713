"""The experiments of the paper, as a grid of cells that `lcn-sen reproduce` runs and reports."""

from lcn_sen_experiments.reproduction.baselines.arenas import TaskArena
from lcn_sen_experiments.reproduction.trials import Played, Trial

__all__ = ["Played", "TaskArena", "Trial"]
