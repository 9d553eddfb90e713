"""Scores an executor on one-room episodes that no training run draws."""

from typing import NamedTuple

import numpy as np

from lcn_sen.observation.tiles import Bytes
from lcn_sen.practice import Practice, PracticeFactory, Randomization, Verdict
from lcn_sen.roles import Executor
from lcn_sen.runtime.seeding import Stream, derive, uniform
from lcn_sen.skills import abilities_of
from lcn_sen.vocabulary import PAPER_SUBGOALS, Verb, encode_subgoals


class SenScore(NamedTuple):
    success: float
    weakest_subgoal: float
    """The lowest success rate among the 24 subgoals."""
    wrong_object: float
    mean_steps: float


def execute(executor: Executor, practice: Practice, subgoals: Bytes, seed: int) -> tuple[Bytes, int]:
    """Play every row to its end. Return the verdicts and the number of steps taken in all."""
    count = len(subgoals)
    rows, states = np.arange(count), [b""] * count
    actions = np.zeros(count, np.int64)
    step = total = 0
    while len(rows):
        draws = uniform(seed, Stream.ACTION, rows, step)
        actions[rows], states = executor.act(practice.views()[rows], subgoals[rows], states, draws)
        verdicts = practice.step(actions)
        step, total = step + 1, total + len(rows)
        playing = np.flatnonzero(verdicts[rows] == Verdict.PLAYING)
        rows, states = rows[playing], [states[index] for index in playing]
    return verdicts, total


def evaluate_sen(
    executor: Executor, factory: PracticeFactory, episodes: int, seed: int, *, strict: bool = True
) -> SenScore:
    """With every element randomized. If `strict`, any mistake is a failure; if not, none is counted."""
    practice = factory(episodes, Randomization(), strict, "paper")
    practice.reset(derive(seed, Stream.EVALUATION, np.arange(episodes)))
    subgoals = practice.subgoals()
    verdicts, steps = execute(executor, practice, subgoals, seed)
    succeeded = verdicts == Verdict.SUCCESS
    groups = [(subgoals == subgoal).all(axis=1) for subgoal in encode_subgoals(PAPER_SUBGOALS)]
    return SenScore(
        success=float(succeeded.mean()),
        weakest_subgoal=min(float(succeeded[group].mean()) for group in groups if group.any()),
        wrong_object=float((verdicts == Verdict.WRONG_OBJECT).mean()),
        mean_steps=steps / episodes,
    )


def evaluate_skills(
    executor: Executor, factory: PracticeFactory, episodes: int, seed: int
) -> dict[str, float]:
    """The success rate of each verb that the executor knows, where any mistake is a failure."""
    abilities = abilities_of(executor)
    practice = factory(episodes, Randomization(), True, abilities)
    practice.reset(derive(seed, Stream.EVALUATION, np.arange(episodes)))
    subgoals = practice.subgoals()
    succeeded = execute(executor, practice, subgoals, seed)[0] == Verdict.SUCCESS
    return {
        verb.value: float(succeeded[subgoals[:, 0] == slot].mean())
        for slot, verb in enumerate(Verb, 1)
        if verb in abilities.verbs
    }
