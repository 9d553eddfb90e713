"""What a worker does with an agent. A spawned process cannot import a test's module."""

import gymnasium
import minigrid  # noqa: F401 (registers the levels)
import numpy as np

LEVEL = "BabyAI-BlockedUnlockPickup-v0"


def go_on(agent, mission, earlier, steps):
    """Take the `earlier` actions on a new level, and then the agent's."""
    count = getattr(agent, "num_envs", 0)
    env, actions = gymnasium.make_vec(LEVEL, count, "sync") if count else gymnasium.make(LEVEL), []
    seen, _ = env.reset(seed=3)
    for step in range(steps):
        actions.append(earlier[step] if step < len(earlier) else agent.act(seen, mission=mission))
        seen, *_ = env.step(actions[-1])
    return np.array(actions).tolist()
