"""SEN's learner against sb3-contrib's RecurrentPPO: the same rooms and subgoals, one epoch, two threads."""

from collections.abc import Iterator
from importlib.util import find_spec

import torch

from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.training.devices import set_threads
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, in_turns, rate
from lcn_sen_experiments.benchmarks.workloads import training


def measure(effort: Effort) -> Iterator[Figure]:
    set_threads(2)
    config, seconds = SEN_RECIPES["default"], 3 * effort.seconds
    probes = [rate(training(config, torch.device("cpu")), config.envs * config.horizon, seconds)]
    if find_spec("sb3_contrib"):
        from lcn_sen_experiments.benchmarks import recurrent_ppo

        probes.append(rate(recurrent_ppo.training(), recurrent_ppo.FRAMES, seconds))
    ours, *theirs = in_turns(effort, *probes)
    yield Figure.beside("SEN training on two cores", "frames/s", ours, "RecurrentPPO", theirs, at_least=40)
