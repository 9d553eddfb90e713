"""Plays a batch of episodes in lockstep: pilot to sentence, LCN to subgoal, SEN to action."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lcn_sen.missions.agendas import Agenda
from lcn_sen.missions.pilot import Pilot
from lcn_sen.records import Attempt, Outcome
from lcn_sen.roles import Executor, Planner
from lcn_sen.seeding import uniform
from lcn_sen.tiles import Bytes
from lcn_sen.vocabulary import Subgoal, Verb, encode_subgoals


@dataclass
class Flight:
    """One episode."""

    agenda: Agenda
    seed: int
    pilot: Pilot | None = None
    attempts: list[Attempt] = field(default_factory=list)
    """The last may be under way, and counts as cut short until it ends."""
    actions: list[int] = field(default_factory=list)
    subgoal: Subgoal | None = None
    state: bytes = b""

    def see(self, view: Bytes) -> None:
        """Take in the first view, or the one after the last action."""
        if self.pilot is None:
            self.pilot = Pilot(view, self.agenda)
        elif outcome := self.pilot.observe(self.actions[-1], view):
            self.attempts[-1], self.subgoal = self.attempts[-1]._replace(outcome=outcome), None


def choose_actions(
    planner: Planner, executor: Executor, flights: Sequence[Flight], views: Bytes
) -> NDArray[np.int64]:
    """`views` are those that the flights saw last."""
    if idle := [(flight, flight.pilot) for flight in flights if flight.pilot and flight.subgoal is None]:
        sentences = planner.describe([pilot.begin() for _, pilot in idle])
        answers = planner.ground(sentences, [pilot.contents() for _, pilot in idle])
        for (flight, _), sentence, (shares, _) in zip(idle, sentences, answers, strict=True):
            # An action has to come from SEN even if LCN refuses, and looking around is always possible.
            flight.subgoal = max(shares, key=shares.__getitem__, default=Subgoal(Verb.LOOK_AROUND))
            flight.state = b""
            flight.attempts.append(Attempt(sentence, flight.subgoal, len(flight.actions), Outcome.CUT_SHORT))
    subgoals = encode_subgoals([flight.subgoal for flight in flights if flight.subgoal])
    draws = uniform(
        [np.uint64(flight.seed) for flight in flights], [len(flight.actions) for flight in flights]
    )
    actions, states = executor.act(views, subgoals, [flight.state for flight in flights], draws)
    for flight, action, state in zip(flights, actions.tolist(), states, strict=True):
        flight.actions.append(action)
        flight.state = state
    return actions
