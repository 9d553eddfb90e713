"""The ordinary loop, made to note the agent's advice and aims at each step, and to take random actions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcn_sen.language.words import indefinite
from lcn_sen.loop.default_recipe import DefaultRecipe, Share
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.loop.lockstep import Begin, Lockstep
from lcn_sen.loop.strategy import Strategy
from lcn_sen.model.situation import VERBS
from lcn_sen.records import Run, Trajectory
from lcn_sen.roles import Episodes, Executor, Observation, ReadingPlanner
from lcn_sen.runs import Loop
from lcn_sen.runs.sequential import LevelInstance
from lcn_sen.runtime.seeding import Stream, derive, uniform
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import AgentVerb, AnyVerb, Kind, Subgoal, Target, Verb
from lcn_sen.world import World
from lcn_sen.world.grid_map import Ints
from lcn_sen_cli.datasets.settings import GROUP_EPISODES, Settings

LATEST_TURNING = 64
"""An episode that is to fail turns to random actions before this step, and as often below 8 as above."""

_WHETHER, _WHICH, _WHEN = range(3)
_SHOWN: dict[EventType, AnyVerb] = {
    **VERBS,
    EventType.REACHED: Verb.GO_TO,
    EventType.STEPPED_ON: AgentVerb.STEP_ON,
    EventType.TOGGLED: AgentVerb.TOGGLE,
    EventType.PUSHED: AgentVerb.PUSH,
    EventType.PUT_ON: AgentVerb.PUT_ON,
}
"""The verb that each event makes true."""
_NO_SWITCHES = Kind.DOOR, Kind.KEY, Kind.BALL, Kind.GOAL
"""To toggle one of these is to open or close it, or does nothing."""


class Notes(NamedTuple):
    """For each step of an episode: the action that the agent advised, its subgoal, and the mission's goal."""

    episode: EpisodeState
    advice: list[int]
    sentences: list[str]
    goals: list[str]

    def achieved(self) -> dict[int, list[str]]:
        """Sentences for what the views showed done, by the number of actions after which each first was."""
        first: dict[str, int] = {}
        for step, (event, thing, second) in self.episode.world.timeline:
            is_told = event is not EventType.TOGGLED or thing.target.kind not in _NO_SWITCHES
            if step and event in _SHOWN and is_told:
                anchor = (
                    second.target if second and event in (EventType.PUT_BESIDE, EventType.PUT_ON) else None
                )
                first.setdefault(_done(_SHOWN[event], thing.target, anchor), step)
        achieved: dict[int, list[str]] = {}
        for sentence, step in first.items():
            achieved.setdefault(step, []).append(sentence)
        return achieved


class RecordingLockstep(Lockstep):
    """In a `share` of the steps it takes a random action, and from a row's turning on any but the advised."""

    def __init__(
        self, executor: Executor, seeds: NDArray[np.uint64], share: float, turnings: NDArray[np.float64]
    ) -> None:
        super().__init__(executor, len(seeds))
        self._noise_seeds, self._share, self._turnings = seeds, share, turnings
        self._has_noise = share > 0 or bool(np.isfinite(turnings).any())
        self.notes: list[Notes] = []

    def start_all(self, seen: Observation, seeds: NDArray[np.uint64], begin: Begin) -> None:
        def begin_noted(row: int, world: World) -> EpisodeState:
            episode, world.keeps_timeline = begin(row, world), True
            self.notes.append(Notes(episode, [], [], []))
            return episode

        super().start_all(seen, seeds, begin_noted)

    def act(self, rows: Ints, probabilities: NDArray[np.float32] | None = None) -> Ints:
        advised = super().act(rows, probabilities)
        for row, action in zip(rows.tolist(), advised[rows].tolist(), strict=True):
            episode, advice, sentences, goals = self.notes[row]
            advice.append(action)
            # As with `Agent.sentence`, `done` goes with the subgoal that finished the mission.
            is_answer = not episode.subgoal and sentences
            sentences.append(sentences[-1] if is_answer else episode.sentence)
            goals.append(goals[-1] if is_answer else episode.goals.mission_goal)
        if not self._has_noise:
            return advised
        whether, which = (uniform(self._noise_seeds, self._steps, draw) for draw in (_WHETHER, _WHICH))
        counts = self._action_counts
        taken = np.where(whether < self._share, (which * counts).astype(np.int64), advised)
        other = (advised + 1 + (which * (counts - 1)).astype(np.int64)) % counts
        taken = np.where(self._steps >= self._turnings, other, taken)
        for row in rows[(taken != advised)[rows]].tolist():
            self.interrupt(row)
        return taken


class RecordingRecipe(DefaultRecipe):
    def __init__(self, planner: ReadingPlanner, executor: Executor, settings: Settings) -> None:
        super().__init__(planner, executor)
        self._share, self._is_to_fail = settings.random_actions, settings.is_to_fail
        self._learns = self._share < 1 and settings.failure_share != 1
        self._locksteps: list[RecordingLockstep] = []

    def batch_size(self, run: Run) -> int:
        return super().batch_size(run) if self._learns else GROUP_EPISODES

    def play_share(self, strategy: Strategy, run: Run, episodes: Episodes, numbers: range) -> Share:
        """An episode that was made to fail would only teach the agent to distrust what works."""
        results, experiences = super().play_share(strategy, run, episodes, numbers)
        lessons = [
            # Nor does one that failed with random actions speak against its mission.
            experience._replace(mission="") if self._share and not experience.is_success else experience
            for number, experience in zip(numbers, experiences, strict=True)
            if self._learns and not self._is_to_fail(number)
        ]
        return Share(results, lessons)

    def take_notes(self) -> list[Notes]:
        """Return those of the episodes since the last call, in their order."""
        locksteps, self._locksteps = self._locksteps, []
        return [notes for lockstep in locksteps for notes in lockstep.notes]

    def _lockstep(self, run: Run, numbers: range) -> RecordingLockstep:
        seeds = derive(run.seed, Stream.NOISE, numbers)
        turnings = np.floor(LATEST_TURNING ** uniform(seeds, 0, _WHEN)) - 1
        turnings = np.where(list(map(self._is_to_fail, numbers)), turnings, np.inf)
        self._locksteps.append(RecordingLockstep(self._executor, seeds, self._share, turnings))
        return self._locksteps[-1]


@dataclass(frozen=True)
class RecordingLoop(Loop):
    recipe: RecordingRecipe
    level: LevelInstance
    """The level of a sequential task. It stays open across runs, each of which plays one group."""

    def _instance(self, run: Run) -> LevelInstance:
        assert self.level.episode == run.episodes
        return self.level

    def _recipe(self, run: Run) -> RecordingRecipe:
        return self.recipe


class NoMemory:
    """Implements `lcn_sen.roles.Memory`, and keeps nothing: a dataset must not depend on earlier runs."""

    def commit(self, run: Run, trajectories: Sequence[Trajectory]) -> None:
        pass

    def get_run(self, run_id: str) -> None:
        pass

    def latest_run(self, key: str) -> None:
        pass

    def best(self, key: str) -> None:
        pass


@lru_cache(4096)
def _done(verb: AnyVerb, target: Target, anchor: Target | None) -> str:
    """With "a" for "the", since a twin may lie unseen."""
    return re.sub(r"\bthe \w", lambda found: indefinite(found[0]), str(Subgoal(verb, target, anchor)))
