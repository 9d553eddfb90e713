"""DAgger: the student plays, the agent labels each of its steps, and the student learns from all labels.

Usage: python dagger.py [LEVEL]
"""

import argparse
from itertools import compress

import gymnasium
import minigrid  # noqa: F401 (registers the levels)
import numpy as np
import torch
from student import NO_ACTION, Student

from lcn_sen import VectorAgent

ROWS = 64

parser = argparse.ArgumentParser()
parser.add_argument("level", nargs="?", default="BabyAI-GoToLocal-v0")
parser.add_argument("--rounds", type=int, default=4)
parser.add_argument("--steps", type=int, default=256, help="of each row, in a round")
parser.add_argument("--epochs", type=int, default=4)
parser.add_argument("--test-episodes", type=int, default=1000)
arguments = parser.parse_args()
torch.manual_seed(0)
torch.set_num_threads(1)

envs = gymnasium.make_vec(arguments.level, ROWS, "sync")
teacher, student, examples = VectorAgent.pretrained(ROWS), None, []
(seen, _), starts, actions = envs.reset(seed=1_000_000), np.ones(ROWS, bool), np.zeros(ROWS, int)
ended = np.zeros(ROWS, bool)
for number in range(1, arguments.rounds + 1):
    agreed = []
    for _ in range(arguments.steps):
        # The teacher is told what was really done, so that its map stays true.
        advice = teacher.act(seen, starts=starts, last_actions=actions)
        inputs = seen["image"], seen["mission"], np.where(starts, NO_ACTION, actions)
        # A row that has ended spends this step on its reset, and its action is ignored.
        examples += compress(zip(*inputs, teacher.probabilities, strict=True), ~ended)
        actions = student.act(*inputs) if student else advice
        agreed.extend((actions == advice)[~ended])
        seen, _, terminated, truncated, _ = envs.step(actions)
        starts, ended = ended, terminated | truncated
    print(f"round {number}: the action taken was the teacher's in {np.mean(agreed):.0%} of the steps")
    images, missions, previous, labels = zip(*examples, strict=True)
    student = student or Student(missions)
    student.learn(images, missions, previous, labels, arguments.epochs)
student.score(gymnasium.make(arguments.level), arguments.test_episodes)
