"""Scores a planner in one-room episodes that no training run draws. A refusal counts as wrong."""

from random import Random
from typing import NamedTuple

import numpy as np

from lcn_sen.lcn.grammar.missions import write_mission
from lcn_sen.lcn.planner import Lcn
from lcn_sen.lcn.tags import FAULTS, SpecialVerb
from lcn_sen.paper.lcn.phrasings import Detail, Phrasebook
from lcn_sen.practice import PracticeFactory, Randomization, Verdict
from lcn_sen.roles import Executor
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.sen.evaluation import execute
from lcn_sen.skills import SKILLS
from lcn_sen.skills.abilities import PAPER, READABLE
from lcn_sen.vocabulary import OBJECTS, PAPER_SUBGOALS, contents_from_counts, encode_subgoals


class LcnScore(NamedTuple):
    exact: float
    """How often the likeliest subgoal is the one named."""
    vague_mass: float
    """The mean probability on the objects in the room that fit a vague instruction."""
    vague_even: float
    """How often each of those objects is within 5 points of an equal share."""
    absent_refused: float
    unsupported_refused: float
    executed: float
    """How often an exact instruction succeeds when SEN carries out a subgoal drawn from LCN."""


def evaluate_lcn(
    planner: Lcn,
    executor: Executor,
    factory: PracticeFactory,
    episodes: int,
    seed: int,
    *,
    held_out: bool,
) -> LcnScore:
    random, phrasebook = Random(seed), Phrasebook(int(derive(seed, Stream.EVALUATION)[0]), held_out=held_out)
    practice = factory(episodes, Randomization(), True, "paper")
    practice.reset(derive(seed, Stream.EVALUATION, np.arange(episodes)))
    rooms = [contents_from_counts(counts) for counts in practice.counts()]
    decode = dict(zip(map(bytes, encode_subgoals(PAPER_SUBGOALS)), PAPER_SUBGOALS, strict=True))
    wanted = [decode[bytes(row)] for row in practice.subgoals()]
    targets = [subgoal.target for subgoal in wanted if subgoal.target]

    def refused(sentences: list[str]) -> float:
        return sum(bool(answer.refusal) for answer in planner.ground(sentences, rooms)) / episodes

    exact = planner.ground([phrasebook.instruction(target, "exact").sentence for target in targets], rooms)
    shares = [answer.probabilities for answer in exact]
    right = [
        bool(share) and max(share, key=share.__getitem__) == goal
        for share, goal in zip(shares, wanted, strict=True)
    ]
    drawn = [
        random.choices(list(share), list(share.values()))[0] if share else PAPER_SUBGOALS[0]
        for share in shares
    ]
    verdicts, _ = execute(executor, practice, encode_subgoals(drawn), seed)

    details: tuple[Detail, ...] = ("kind", "color", "any")
    vague = [phrasebook.instruction(target, random.choices(details, (4, 4, 1))[0]) for target in targets]
    masses, even = [], []
    for instruction, room, answer in zip(
        vague, rooms, planner.ground([instruction.sentence for instruction in vague], rooms), strict=True
    ):
        fitting = [goal for goal in PAPER_SUBGOALS if goal.target in instruction.fits and goal.target in room]
        got = np.array([answer.probabilities.get(goal, 0.0) for goal in fitting])
        masses.append(got.sum())
        even.append(np.abs(got - 1 / len(got)).max() <= 0.05)

    absent = [random.choice([target for target in OBJECTS if target not in room]) for room in rooms]
    is_paper = planner.abilities == PAPER
    unsupported = [
        phrasebook.unsupported(target).sentence if is_paper else _unsupported(random) for target in targets
    ]
    return LcnScore(
        exact=float(np.mean(right)),
        vague_mass=float(np.mean(masses)),
        vague_even=float(np.mean(even)),
        absent_refused=refused([phrasebook.instruction(target, "exact").sentence for target in absent]),
        unsupported_refused=refused(unsupported),
        executed=float(np.mean((verdicts == Verdict.SUCCESS) & [bool(share) for share in shares])),
    )


def _unsupported(rng: Random) -> str:
    """Draw an unsupported request from the default grammar. The default LCN reads many of the paper's."""
    while True:
        words, _ = write_mission(rng, READABLE, most_clauses=1)
        verbs = {word.tags.get("verb") for word in words}
        if verbs.isdisjoint((*SKILLS, SpecialVerb.TURN_AROUND)) or not verbs.isdisjoint(FAULTS):
            return " ".join(word.text for word in words)
