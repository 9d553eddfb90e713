"""Whole BabyAI episodes: the agent against BabyAI's bot, and `lcn-sen eval` with two workers against one."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial

from lcn_sen.errors import ServiceError
from lcn_sen.runtime.allocation import WHILE_PLAYING, tune_allocation
from lcn_sen.training.devices import set_threads
from lcn_sen_env import level_reference
from lcn_sen_env.simulator.batches import first_seeds
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, in_turns
from lcn_sen_experiments.scores import bot
from lcn_sen_experiments.scores.levels import SEED
from lcn_sen_experiments.shipped import networks, scratch_loop

LEVEL = "BabyAI-BossLevel-v0"
LONG = 5
"""How many times more episodes BossLevel gets alone than as one of the 19 levels."""


def measure(effort: Effort) -> Iterator[Figure]:
    # As in `eval`.
    set_threads(1)
    tune_allocation(WHILE_PLAYING)
    episodes = effort.episodes // 2
    # BabyAI's generators print what they reject.
    with redirect_stdout(None):
        _agent(episodes)
        ours, *theirs = in_turns(
            effort, partial(_agent, episodes), partial(bot_rate, episodes), warm_up=False
        )
    tune_allocation()
    yield Figure.beside(
        f"{episodes:,} whole BossLevel episodes", "episodes/s", ours, "BabyAI's bot", theirs, at_least=12
    )
    for what, levels, count in (
        ("19 levels", [], effort.episodes),
        ("BossLevel", [LEVEL], LONG * effort.episodes),
    ):
        results = set[str]()
        probes = (partial(_eval, levels, count, workers, results) for workers in (2, 1))
        ours, *theirs = in_turns(effort, *probes, warm_up=False)
        if len(results) > 1:
            raise ServiceError(f"the results on {what} changed with the number of workers")
        work = f"`eval --workers 2` on {what}, {count:,} episodes a level"
        yield Figure.beside(work, "episodes/s", ours, "one worker", theirs, at_least=1.7)


def _agent(episodes: int) -> float:
    # Otherwise LCN would find the missions in its cache.
    networks.cache_clear()
    with scratch_loop() as (loop, _):
        began = time.perf_counter()
        loop.finish(loop.start(level_reference(LEVEL), episodes=episodes, seed=SEED))
        return episodes / (time.perf_counter() - began)


def bot_rate(episodes: int) -> float:
    began = time.perf_counter()
    for seed in first_seeds(SEED, range(1, episodes + 1)).tolist():
        bot.play(LEVEL, seed)
    return episodes / (time.perf_counter() - began)


def _eval(levels: list[str], episodes: int, workers: int, results: set[str]) -> float:
    flags = [f"--episodes={episodes}", f"--workers={workers}", "--device=cpu", "--json"]
    command, began = [sys.executable, "-m", "lcn_sen_cli", "eval", *levels, *flags], time.perf_counter()
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    seconds = time.perf_counter() - began
    results.add(json.dumps([score | {"run_id": ""} for score in report["levels"]]))
    return float(report["episodes"] / seconds)
