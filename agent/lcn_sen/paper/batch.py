"""Plays a batch of episodes in lockstep: strategy to sentence, LCN to subgoal, SEN to actions.

Nothing reaches SEN except through a sentence and LCN, whether the agent explores or replays.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from lcn_sen.paper.monitor import Crossed, Event, Monitor, Picked
from lcn_sen.records import Attempt, Outcome
from lcn_sen.roles import Episodes, Executor, Grounding, Planner
from lcn_sen.runtime.seeding import Stream, derive, uniform
from lcn_sen.vocabulary import (
    SLOT_SIZES,
    Action,
    Contents,
    Subgoal,
    contents_from_counts,
    encode_subgoals,
)

SENTENCES_PER_STEP = 3
"""After this many refusals the agent waits a step, so that an episode always comes to an end."""


class SentenceSource(Protocol):
    """Decides what to do next in one episode."""

    def next_goal(self, room: Contents, last: Attempt | None) -> str | Subgoal | None:
        """A sentence, a subgoal to be put into one, or None if nothing is left to try."""


Source = TypeVar("Source", bound=SentenceSource)


@dataclass
class Row(Generic[Source]):
    source: Source
    rng: Random
    """The generator for sampling from LCN's distributions."""
    room: Contents
    attempts: list[Attempt] = field(default_factory=list)
    interactions: list[Subgoal] = field(default_factory=list)
    """Every pickup and every door crossed, whether or not it was the one meant."""
    sentence: str = ""
    subgoal: Subgoal | None = None
    state: bytes = b""
    success: bool = False
    actions: str = ""


class Batch(Generic[Source]):
    """A batch of episodes in play.

    `source` makes an episode's `SentenceSource` from a generator. SEN gets `patience` steps for a subgoal.
    """

    def __init__(
        self,
        planner: Planner,
        executor: Executor,
        source: Callable[[Random], Source],
        patience: int,
        episodes: Episodes,
        seed: int,
        numbers: range,
    ) -> None:
        self._planner, self._executor, self._episodes = planner, executor, episodes
        self._patience = patience
        self._sentences: dict[Subgoal, str] = {}
        self._answers: dict[tuple[str, Contents], Grounding] = {}
        self._seen = episodes.observe()
        self._action_seeds = derive(seed, Stream.ACTION, numbers)
        self._played = []
        seeds = zip(
            derive(seed, Stream.STRATEGY, numbers), derive(seed, Stream.SUBGOAL, numbers), strict=True
        )
        for counts, (strategy_seed, subgoal_seed) in zip(self._seen.counts, seeds, strict=True):
            own, rng = source(Random(int(strategy_seed))), Random(int(subgoal_seed))
            self._played.append(Row(own, rng, contents_from_counts(counts)))
        self._monitor = Monitor(len(numbers))
        self._step = 0
        self._busy = np.zeros(len(numbers), bool)
        self._has_given_up = np.zeros(len(numbers), bool)
        self._first_steps = np.zeros(len(numbers), np.int64)
        self._subgoals = np.zeros((len(numbers), len(SLOT_SIZES)), np.uint8)

    def play(self) -> list[Row[Source]]:
        """An agent with nothing left to try waits its episode out."""
        history = []
        lengths = np.zeros(len(self._played), np.int64)
        while not self._seen.ended.all():
            for _ in range(SENTENCES_PER_STEP):
                if idle := np.flatnonzero(~(self._busy | self._has_given_up | self._seen.ended)).tolist():
                    self._choose_subgoals(idle)
            actions = self._choose_actions()
            history.append(actions)
            lengths += ~self._seen.ended
            self._advance(actions)
        digits = (np.array(history).reshape(-1, len(lengths)).T + ord("0")).astype(np.uint8)
        for played, row, length in zip(self._played, digits, lengths, strict=True):
            played.actions = row[:length].tobytes().decode()
        return self._played

    def _choose_subgoals(self, rows: list[int]) -> None:
        intents = {}
        for row in rows:
            played = self._played[row]
            intents[row] = played.source.next_goal(
                played.room, played.attempts[-1] if played.attempts else None
            )
        self._has_given_up[[row for row in rows if intents[row] is None]] = True
        asked = self._questions({row: intent for row, intent in intents.items() if intent is not None})
        for row, (sentence, room) in asked.items():
            shares = self._answers[sentence, room].probabilities
            played = self._played[row]
            played.sentence, played.subgoal, played.state = sentence, None, b""
            self._first_steps[row] = self._step
            if shares:
                played.subgoal = played.rng.choices(list(shares), list(shares.values()))[0]
                self._subgoals[row], self._busy[row] = encode_subgoals([played.subgoal]), True
            else:
                self._end_attempt(row, Outcome.REFUSED)

    def _questions(self, intents: dict[int, str | Subgoal]) -> dict[int, tuple[str, Contents]]:
        """Return each row's sentence and room, and have LCN ground the pairs that are new to this batch."""
        subgoals = dict.fromkeys(intent for intent in intents.values() if isinstance(intent, Subgoal))
        if unspoken := [subgoal for subgoal in subgoals if subgoal not in self._sentences]:
            self._sentences.update(zip(unspoken, self._planner.describe(unspoken), strict=True))
        asked = {
            row: (intent if isinstance(intent, str) else self._sentences[intent], self._played[row].room)
            for row, intent in intents.items()
        }
        if new := [pair for pair in dict.fromkeys(asked.values()) if pair not in self._answers]:
            sentences, rooms = zip(*new, strict=True)
            self._answers.update(zip(new, self._planner.ground(sentences, rooms), strict=True))
        return asked

    def _choose_actions(self) -> NDArray[np.int64]:
        actions = np.full(len(self._played), Action.DONE)
        rows = np.flatnonzero(self._busy)
        if acting := [self._played[row] for row in rows.tolist()]:
            draws = uniform(self._action_seeds[rows], self._step)
            states = [played.state for played in acting]
            actions[rows], states = self._executor.act(
                self._seen.views[rows], self._subgoals[rows], states, draws
            )
            for played, state in zip(acting, states, strict=True):
                played.state = state
        return actions

    def _advance(self, actions: NDArray[np.int64]) -> None:
        before, seen = self._seen, self._episodes.step(actions)
        self._seen, self._step = seen, self._step + 1
        for row in np.flatnonzero(seen.rewards > 0).tolist():
            self._played[row].success = True
        for row, event in self._monitor.events(before.views, actions, seen.views):
            played = self._played[row]
            if isinstance(event, Picked | Crossed):
                played.interactions.append(Subgoal.on(event.thing))
            if played.subgoal and (outcome := _outcome(event, played.subgoal)):
                self._end_attempt(row, outcome)
        is_overdue = self._step - self._first_steps >= self._patience
        for row in np.flatnonzero(self._busy & (seen.ended | is_overdue)).tolist():
            self._end_attempt(row, Outcome.CUT_SHORT if seen.ended[row] else Outcome.TIMED_OUT)

    def _end_attempt(self, row: int, outcome: Outcome) -> None:
        played = self._played[row]
        played.room = contents_from_counts(self._seen.counts[row])
        played.attempts.append(Attempt(played.sentence, played.subgoal, int(self._first_steps[row]), outcome))
        self._busy[row] = False


def _outcome(event: Event, subgoal: Subgoal) -> Outcome | None:
    """How the event ends the attempt at `subgoal`, if it does."""
    if isinstance(event, Picked | Crossed):
        return Outcome.DONE if event.thing == subgoal.target else Outcome.MISSED
    return Outcome.LOCKED if event.thing == subgoal.target and not event.opened else None
