"""A user's own loop with `Agent`: against the same loop with BabyAI's bot, against `eval`, and in a hall."""

import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from statistics import fmean
from typing import Any

import gymnasium
from minigrid.utils.baby_ai_bot import BabyAIBot

from lcn_sen import Agent, Lcn
from lcn_sen_env import level_reference
from lcn_sen_env.simulator.batches import first_seeds
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, in_turns, rounded
from lcn_sen_experiments.scores import rule_levels
from lcn_sen_experiments.scores.levels import SEED
from lcn_sen_experiments.shipped import networks, scratch_loop

AIMS_BESIDE_THE_BOT = {"BabyAI-GoToLocal-v0": 1.2, "BabyAI-BossLevel-v0": 2.5}
USERS_LEVEL = "Rules-Order-v0"
HALL_SIDE, EARLY, LATE = 250, 500, 4000
AROUND = 400
"""The time of a step is the mean of so many steps before it and after it."""


def measure(effort: Effort) -> Iterator[Figure]:
    for level, aim in AIMS_BESIDE_THE_BOT.items():
        count = max(1, effort.episodes // (10 if "Boss" in level else 1))
        # BabyAI's generators print what they reject.
        with redirect_stdout(None):
            ours, *theirs = in_turns(effort, partial(_agent, level, count), partial(_bot, level, count))
        work = f"A loop with `Agent` on {level}"
        yield Figure.beside(work, "episodes/CPU s", ours, "the bot", theirs, at_least=aim)

    count = max(1, effort.episodes // 4)
    ours, *theirs = in_turns(effort, partial(_eval, count), partial(_agent, USERS_LEVEL, count))
    work = f"`eval` on a user's level, {USERS_LEVEL}"
    yield Figure.beside(work, "episodes/CPU s", ours, "a loop with `Agent`", theirs, at_least=0.9)

    late, early = map(rounded, zip(*map(_hall, range(effort.repeats)), strict=True))
    work = f"A step in a hall of {HALL_SIDE}x{HALL_SIDE}, at step {LATE:,}"
    yield Figure.beside(work, "µs", late, f"at step {EARLY:,}", [early], at_most=1.5)


def _seeds(count: int) -> list[int]:
    seeds: list[int] = first_seeds(SEED, range(1, count + 1)).tolist()
    return seeds


def _agent(level: str, count: int) -> float:
    # A new LCN, which has none of the missions in its cache.
    env, agent = gymnasium.make(level), Agent(Lcn.pretrained(), networks("default")[1])
    began = time.process_time()
    for seed in _seeds(count):
        seen, reward, terminated, truncated = env.reset(seed=seed)[0], 0.0, False, False
        while not (terminated or truncated):
            seen, given, terminated, truncated, _ = env.step(agent.act(seen, reward=reward))
            reward = float(given)
        agent.end(seen, reward, truncated=truncated)
    return count / (time.process_time() - began)


def _bot(level: str, count: int) -> float:
    env, began = gymnasium.make(level), time.process_time()
    for seed in _seeds(count):
        env.reset(seed=seed)
        bot = BabyAIBot(env)
        while not any(env.step(bot.replan())[2:4]):
            pass
    return count / (time.process_time() - began)


def _eval(count: int) -> float:
    with scratch_loop() as (loop, _):
        began, level = time.process_time(), level_reference(f"{rule_levels.__name__}:{USERS_LEVEL}")
        loop.finish(loop.start(level, episodes=count, seed=SEED))
        return count / (time.process_time() - began)


def _hall(seed: int) -> tuple[float, float]:
    """The agent's mean time for a step, late and early. Each seed starts elsewhere, far from the goal."""
    settings: dict[str, Any] = {
        "size": HALL_SIDE,
        "agent_start_pos": (HALL_SIDE // 2 - 17 * seed % 100, HALL_SIDE // 2 - 29 * seed % 100),
    }
    env, agent, times = gymnasium.make("MiniGrid-Empty-16x16-v0", **settings), Agent(*networks("default")), []
    seen, _ = env.reset(seed=seed)
    agent.reset(seed)
    for _ in range(LATE + AROUND):
        began = time.process_time()
        action = agent.act(seen)
        times.append(1e6 * (time.process_time() - began))
        seen, _, terminated, *_ = env.step(action)
        if terminated:
            return _hall(seed + 37)
    return fmean(times[LATE - AROUND :]), fmean(times[EARLY - AROUND : EARLY + AROUND])
