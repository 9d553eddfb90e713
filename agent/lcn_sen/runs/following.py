"""Following one instruction from the start of an episode."""

from contextlib import closing
from functools import partial
from random import Random
from typing import NamedTuple

from lcn_sen.goals.reading import crossings
from lcn_sen.goals.solutions import Language, Solution
from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.lcn.rewriting import step_for
from lcn_sen.loop.lockstep import Lockstep
from lcn_sen.loop.strategy import Strategy
from lcn_sen.paper.batch import Batch
from lcn_sen.readings import Reading
from lcn_sen.records import Attempt, Outcome, TaskRef
from lcn_sen.roles import Environment, Executor, Grounding, Planner
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.skills import abilities_of
from lcn_sen.vocabulary import EVERYTHING, PAPER_SUBGOALS, Contents, Verb, contents_from_counts

PATIENCE = 40


class Followed(NamedTuple):
    room: Contents
    grounding: Grounding
    attempts: tuple[Attempt, ...]
    actions: str


class _Once:
    """Says the instruction, with no second try."""

    def __init__(self, instruction: str, rng: Random) -> None:
        self._instruction = instruction

    def next_goal(self, room: Contents, last: Attempt | None) -> str | None:
        return None if last else self._instruction


def follow(
    planner: Planner,
    executor: Executor,
    environment: Environment,
    instruction: str,
    task: TaskRef,
    seed: int = 0,
    episode: int = 1,
) -> Followed:
    numbers = range(episode, episode + 1)
    with closing(environment.open(task, seed, numbers)) as episodes:
        room = contents_from_counts(episodes.observe().counts[0])
        # A level does not say what its rooms hold, so the agent has to search.
        (grounding,) = planner.ground([instruction], [EVERYTHING if task.is_level else room])
        shares = grounding.probabilities
        if not shares:
            return Followed(room, grounding, (Attempt(instruction, None, 0, Outcome.REFUSED),), "")
        if not task.is_level and set(shares) <= set(PAPER_SUBGOALS):
            batch = Batch(planner, executor, partial(_Once, instruction), PATIENCE, episodes, seed, numbers)
            (row,) = batch.play(to_the_end=False)
            return Followed(room, grounding, tuple(row.attempts), row.actions)
        strategy = Strategy(Language(planner, abilities_of(executor)), Knowledge(), Solution())
        step = step_for(shares)
        reading = Reading(
            (step._replace(verb=Verb.PASS) if crossings(planner, {instruction: grounding}) else step,)
        )
        seeds = derive(seed, Stream.ACTION, numbers)
        lockstep = Lockstep(executor, 1)
        lockstep.start_all(episodes.observe().views, seeds, lambda _, world: strategy.follow(world, reading))
        state = lockstep.episodes[0]
        ((actions, _, _),) = lockstep.play(episodes, lambda: state.is_finished)
        state.end(Outcome.CUT_SHORT)
    return Followed(room, grounding, tuple(state.attempts), actions)
