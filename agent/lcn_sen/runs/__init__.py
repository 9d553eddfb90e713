"""Explore, store, replay: the loop that solves a long task with no instruction and no training.

>>> loop = Loop(planner, executor, environment, memory)
>>> run = loop.finish(loop.start(task, episodes=100))
>>> [line.sentence for line in run.solution]
"""

from lcn_sen.runs.loop import Loop

__all__ = ["Loop"]
