"""Following one instruction from the start of an episode."""

from contextlib import closing
from random import Random
from typing import NamedTuple

from pydantic import JsonValue

from lcn_sen.loop.batch import Batch
from lcn_sen.loop.default_recipe import DefaultRecipe
from lcn_sen.loop.journey import Journey
from lcn_sen.loop.levels import fly
from lcn_sen.missions.agendas import Clause, Mission
from lcn_sen.missions.crew import Flight
from lcn_sen.records import Attempt, Line, Outcome, TaskRef
from lcn_sen.roles import Environment, Executor, Grounding, Planner
from lcn_sen.seeding import Stream, derive
from lcn_sen.vocabulary import EVERYTHING, PAPER_SUBGOALS, Contents, contents_from_counts


class Followed(NamedTuple):
    room: Contents
    grounding: Grounding
    attempts: tuple[Attempt, ...]
    actions: str


class _Obedience:
    """A recipe for one episode, and its strategy: say the instruction once."""

    patience = DefaultRecipe.patience
    batch_size = 1
    replaying = refuted = False

    def __init__(self, instruction: str) -> None:
        self._unsaid = [instruction]

    def strategy(self, journey: Journey, random: Random) -> "_Obedience":
        return self

    def speak(self) -> str | None:
        return self._unsaid.pop() if self._unsaid else None

    def hear(self) -> None:
        """There is no second try."""

    def solution(self) -> tuple[Line, ...]:
        return ()

    def learn(self, journeys: list[Journey]) -> JsonValue:
        return None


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
        if task.is_level or not set(shares) <= set(PAPER_SUBGOALS):
            mission = Mission([[Clause.of(instruction, shares)]])
            flight = Flight(mission, int(derive(seed, Stream.ACTION, episode)[0]))
            fly(planner, executor, episodes, [flight], lambda: mission.is_done)
            return Followed(room, grounding, tuple(flight.attempts), "".join(map(str, flight.actions)))
        batch = Batch(planner, executor, _Obedience(instruction), episodes, seed, numbers)
        (played,) = batch.play(to_the_end=False)
    return Followed(room, grounding, tuple(played.journey.attempts), played.actions)
