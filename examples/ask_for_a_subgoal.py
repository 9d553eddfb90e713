"""Ask the LCN server what a sentence means in a room.

Usage: python ask_for_a_subgoal.py [HOST:PORT]
"""

import sys

from lcn_sen import Target
from lcn_sen.clients import LcnClient

room = tuple(map(Target.parse, ["red door", "blue door", "red key"]))
sentences = ["open a door", "grab the key", "take the ball"]

with LcnClient(*sys.argv[1:]) as lcn:
    for sentence, answer in zip(sentences, lcn.ground(sentences, [room] * 3), strict=True):
        print(f"{sentence}: {answer.refusal}")
        for subgoal, probability in answer.probabilities.items():
            print(f"  {probability:.2f} {subgoal}")
