"""Play a real BabyAI level here, with the whole agent behind the orchestrator.

Usage: python play_babyai_over_grpc.py [HOST:PORT]
"""

import sys

import gymnasium
import minigrid  # noqa: F401 (registers the levels)

from lcn_sen.clients import OrchestratorClient

env = gymnasium.make("BabyAI-GoToLocal-v0")

with OrchestratorClient(*sys.argv[1:]) as orchestrator, orchestrator.play() as agent:
    for seed in range(5):
        observation, _ = env.reset(seed=seed)
        agent.reset()
        sentences, terminated, truncated = [], False, False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            if [agent.sentence] != sentences[-1:]:
                sentences.append(agent.sentence)
        print(f"{observation['mission']}: {'solved' if reward else 'failed'} by {', '.join(sentences)}")
