"""minigrid's BabyAI bot, as a yardstick. It reads the level's own objects, and the agent never uses it."""

from statistics import fmean
from typing import Any

from lcn_sen_env.levels.registry import USUAL_LEVELS, generate
from lcn_sen_env.simulator.batches import first_seeds
from lcn_sen_experiments.scores.levels import EPISODES, SEED


def measure_bot() -> dict[str, Any]:
    """Score the bot on the same episodes as the agent."""
    seeds = first_seeds(SEED, range(1, EPISODES + 1)).tolist()
    results = {}
    for level in USUAL_LEVELS:
        returns, steps = zip(*(play(level, seed) for seed in seeds), strict=True)
        results[level] = {
            "successes": sum(reward > 0 for reward in returns),
            "mean_return": fmean(returns),
            "mean_steps": fmean(steps),
        }
    return results


def play(level: str, seed: int) -> tuple[float, int]:
    from minigrid.utils.baby_ai_bot import BabyAIBot

    env, _ = generate(level, seed)
    bot = BabyAIBot(env)
    while True:
        _, reward, terminated, truncated, _ = env.step(bot.replan())
        if terminated or truncated:
            return float(reward), env.step_count
