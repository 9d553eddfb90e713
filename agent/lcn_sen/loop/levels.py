"""Plays a batch of episodes of a MiniGrid or BabyAI level, on its missions or, with none, by curiosity."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_CHARACTERS
from lcn_sen.loop.results import Result
from lcn_sen.missions.crew import Flight, choose_actions
from lcn_sen.missions.curiosity import Curiosity, last_deed
from lcn_sen.missions.reading import read_missions
from lcn_sen.records import Attempt, Line, Outcome, Run
from lcn_sen.roles import Episodes, Executor, Planner
from lcn_sen.seeding import Stream, derive
from lcn_sen.vocabulary import EVERYTHING, Action, Subgoal

LARGEST_BATCH = 128


def level_batch_size(run: Run) -> int:
    """One at a time until something pays, since the next episode can then replay it."""
    return min(LARGEST_BATCH, max(1, 3 * run.successes, run.episodes // 8))


def play_level(
    planner: Planner, executor: Executor, episodes: Episodes, run: Run, numbers: range
) -> list[Result]:
    missions = episodes.observe().missions
    paid = _recall(planner, run.solution)
    flights = []
    seeds = derive(run.seed, Stream.ACTION, numbers).tolist()
    for text, mission, seed in zip(missions, read_missions(planner, missions), seeds, strict=True):
        flights.append(
            flight := Flight(Curiosity(paid) if isinstance(mission, InputError) else mission, seed)
        )
        if text and isinstance(mission, InputError):
            flight.attempts.append(Attempt(text[:MAX_CHARACTERS], None, 0, Outcome.REFUSED))
    returns = fly(planner, executor, episodes, flights).tolist()
    return [_result(planner, *each) for each in zip(flights, returns, missions, strict=True)]


def fly(
    planner: Planner,
    executor: Executor,
    episodes: Episodes,
    flights: Sequence[Flight],
    is_enough: Callable[[], bool] = lambda: False,
) -> NDArray[np.float64]:
    """Play until every episode has ended, and return the sum of each one's rewards."""
    seen, rows, returns = episodes.observe(), list(range(len(flights))), np.zeros(len(flights))
    while True:
        for row in rows:
            flights[row].see(seen.views[row])
        if not (rows := np.flatnonzero(~seen.ended).tolist()) or is_enough():
            return returns
        actions = np.full(len(flights), Action.DONE)
        actions[rows] = choose_actions(planner, executor, [flights[row] for row in rows], seen.views[rows])
        seen = episodes.step(actions)
        returns[rows] += seen.rewards[rows]


def _recall(planner: Planner, solution: Sequence[Line]) -> Subgoal | None:
    """A solution ends with the deed that paid."""
    shares = planner.ground([solution[-1].sentence], [EVERYTHING])[0].probabilities if solution else {}
    return max(shares, key=shares.__getitem__, default=None)


def _result(planner: Planner, flight: Flight, reward: float, mission: str) -> Result:
    return Result(
        reward=reward,
        replayed=isinstance(flight.agenda, Curiosity) and flight.agenda.is_replaying,
        refuted=False,
        solution=tuple(map(Line, _sentences(planner, flight))) if reward > 0 else (),
        attempts=tuple(flight.attempts),
        actions="".join(map(str, flight.actions)),
        mission=mission,
    )


def _sentences(planner: Planner, flight: Flight) -> list[str]:
    """What was done, and then the last deed if that came about on the way to something else."""
    done = [attempt.sentence for attempt in flight.attempts if attempt.outcome is Outcome.DONE]
    _, subgoal, _, outcome = flight.attempts[-1]
    deed = last_deed(flight.pilot.sketch) if flight.pilot else None
    is_told = outcome is Outcome.DONE and subgoal and subgoal.target
    return done if is_told or deed is None else done + planner.describe([deed])
