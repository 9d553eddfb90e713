"""Plays an episode one instruction at a time, for conversations and for `FollowInstruction`."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np

from lcn_sen.api.v1.common_pb2 import TaskSource
from lcn_sen.clients import EnvironmentClient
from lcn_sen.errors import InputError
from lcn_sen.interface.base_agent import BaseAgent
from lcn_sen.observation import tiles
from lcn_sen.records import TaskRef
from lcn_sen.roles import Episodes, Observation
from lcn_sen.sentence_wrapper import SentenceWrapper


class Turn(NamedTuple):
    """One instruction, and what came of it."""

    instruction: str
    reading: list[str]
    status: str
    reason: str
    actions: list[int]
    sentences: list[str]
    """The subgoal that each action served."""
    description: str
    has_ended: bool


class InstructedEpisode(gymnasium.Env[Any, Any]):
    """An agent in one episode. It is a Gymnasium environment only so that `SentenceWrapper` can step it."""

    def __init__(self, episodes: Episodes, agent: BaseAgent, seed: int) -> None:
        self._episodes, self._agent = episodes, agent
        self.mission = next(iter(episodes.observe().missions), "")
        self._sentences: list[str] = []
        self._by_sentences = SentenceWrapper(self, agent)
        self.commands: list[str] = self._by_sentences.reset(seed=seed)[1]["commands"]
        """The instructions that can come next."""

    def play(self, instruction: str) -> Turn:
        self._sentences = []
        seen, _, terminated, truncated, info = self._by_sentences.step(instruction)
        self.commands = info["commands"]
        outcome = info["reading"], info["status"], info["reason"], info["actions"]
        return Turn(instruction, *outcome, self._sentences, seen["description"], terminated or truncated)

    def give_mission(self) -> str:
        """Give the agent the mission as an instruction. Return why it refuses that, if it does."""
        try:
            if self.mission:
                self._agent.instruct(self.mission)
        except InputError as refusal:
            return str(refusal).removeprefix("instruction: ")
        return ""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._first_row(self._episodes.observe()), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._sentences.append(self._agent.sentence)
        seen = self._episodes.step(np.array([action]))
        ending = seen.terminated.item(), seen.truncated.item()
        info = {"is_success": seen.judgements[0][1].success} if seen.judgements else {}
        return self._first_row(seen), seen.rewards.item(), *ending, info

    def _first_row(self, seen: Observation) -> dict[str, Any]:
        """It holds the names, since this process has not imported the level."""
        image = tiles.to_symbolic(seen.views[0]) if seen.symbols is None else seen.symbols[0]
        direction = next(iter(seen.directions), None)
        return {"image": image, "names": seen.names, "direction": direction, "mission": self.mission}


def task_with_missions(environment: EnvironmentClient, source: TaskSource) -> TaskRef:
    """The task, with a level's missions handed out unless `source` withholds them.

    Without its mission, the agent cannot tell whether a finished instruction calls for `done`.
    """
    task = environment.task(source).task
    if source.name and task.is_level and not source.HasField("missions"):
        told = TaskSource(missions=True)
        told.MergeFrom(source)
        return environment.task(told).task
    return task
