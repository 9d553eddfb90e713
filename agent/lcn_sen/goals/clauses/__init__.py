"""Splits a mission into clauses of one command each, and orders them. What a clause means is left to LCN.

>>> split_mission("open a door after you go to the key and pick up a ball")
[('go to the key', 'pick up a ball'), ('open a door',)]
>>> split_mission("Pick up the red key. Put it next to the box.")
[('pick up the red key',), ('put the red key next to the box',)]
"""

from lcn_sen.goals.clauses.splitting import MAX_CLAUSES, MAX_MISSION_CHARACTERS, split_mission

__all__ = ["MAX_CLAUSES", "MAX_MISSION_CHARACTERS", "split_mission"]
