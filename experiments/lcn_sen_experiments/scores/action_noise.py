"""`Agent` on levels that do not always take the action advised."""

from typing import Any

import numpy as np
from minigrid.wrappers import StochasticActionWrapper

from lcn_sen import Agent
from lcn_sen.vocabulary import Action
from lcn_sen_env.levels.registry import generate
from lcn_sen_experiments.shipped import networks

EPISODES = 500
KEPT, REPLACED = 0.9, 0.3
"""The share of actions that the wrapper lets through, and the share that a caller replaces."""
CASES = (("BabyAI-Pickup-v0", False), ("BabyAI-BossLevel-v0", False), ("BabyAI-Pickup-v0", True))


def measure_action_noise() -> dict[str, Any]:
    agent, cases = Agent(*networks("default")), []
    for level, is_told in CASES:
        returns = [play(agent, level, seed, is_told=is_told) for seed in range(EPISODES)]
        figures = {"episodes": EPISODES, "successes": sum(reward > 0 for reward in returns)}
        cases.append({"level": level, "is_told": is_told, **figures, "mean_return": sum(returns) / EPISODES})
    return {"cases": cases}


def play(agent: Agent, level: str, seed: int, *, is_told: bool) -> float:
    """Return an episode's reward. Unless `is_told`, the agent has to notice the replaced actions itself."""
    env, observation = generate(level, seed)
    env, rng = env if is_told else StochasticActionWrapper(env, prob=KEPT), np.random.default_rng(seed)
    agent.reset(seed)
    taken = None
    while True:
        action = agent.act(observation, last_action=taken)
        if is_told:
            action = taken = int(rng.integers(Action.FORWARD + 1)) if rng.random() < REPLACED else action
        observation, reward, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            return float(reward)
