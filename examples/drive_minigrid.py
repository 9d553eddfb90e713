"""Play a real BabyAI level from pixels, with actions from the SEN server.

Usage: python drive_minigrid.py [HOST:PORT]
"""

import sys

import gymnasium
from minigrid.wrappers import RGBImgPartialObsWrapper

from lcn_sen import Subgoal, Target, Verb
from lcn_sen.clients import SenClient

env = RGBImgPartialObsWrapper(gymnasium.make("BabyAI-OpenDoorColor-v0"))

with SenClient(*sys.argv[1:]) as sen:
    for seed in range(10):
        observation, _ = env.reset(seed=seed)
        subgoal = Subgoal(Verb.OPEN, Target.parse(observation["mission"].removeprefix("open the ")))
        states, steps, terminated, truncated = [b""], 0, False, False
        while not (terminated or truncated):
            (action,), states = sen.act(observation["image"][None], [subgoal], states)
            observation, reward, terminated, truncated, _ = env.step(action)
            steps += 1
        print(f"{subgoal}: {'done' if reward else 'failed'} after {steps} steps")
