"""The environment role, in process.

>>> episodes = LocalEnvironment().open(reference(load_task("nine-room")), seed=0, episodes=range(1, 9))
>>> episodes.step(actions).counts.shape
(8, 24)
>>> LocalEnvironment().open(level_reference("BabyAI-GoToObj-v0"), 0, range(1, 9)).observe().missions
"""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lcn_sen.api.v1.environment_pb2 import ReplayResponse
from lcn_sen.observation.tiles import Bytes
from lcn_sen.records import TaskRef
from lcn_sen.roles import Episodes, Observation
from lcn_sen.vocabulary import Kind
from lcn_sen.world.grid_map import TARGETS
from lcn_sen_env.levels.episodes import LevelEpisodes
from lcn_sen_env.levels.registry import Level
from lcn_sen_env.recording import Recorder
from lcn_sen_env.references import defined_task
from lcn_sen_env.simulator.batches import check_restarts, first_seeds, level_seeds
from lcn_sen_env.simulator.drawing import Scene, draw_scene, scene_in
from lcn_sen_env.tasks.multi_room import MultiRoom
from lcn_sen_env.tasks.task_file import Task


class Restartable(Episodes, Protocol):
    def restart(self, restarts: Mapping[int, int]) -> None:
        """Begin these episodes in these rows, while the other rows stand still."""


class HostedEpisodes(Restartable, Protocol):
    def scene(self, row: int) -> Scene: ...

    def terms(self, row: int) -> tuple[str, int]:
        """Return the goal in words and the step limit, for display. Call it before the first step."""


class LocalEpisodes:
    """Implements `lcn_sen.roles.Episodes`."""

    def __init__(self, task: Task, seed: int, episodes: range) -> None:
        seeds = first_seeds(seed, episodes)
        self._seed, self._missions = seed, () if task.has_room_counts else (task.mission,) * len(episodes)
        self.levels = MultiRoom(task, len(episodes))
        self.levels.reset(seeds)
        self.rewards = np.zeros(len(episodes), np.float32)
        self._terminated, self._truncated = np.zeros((2, len(episodes)), bool)

    def observe(self) -> Observation:
        views, counts, directions = self.levels.views(), self.levels.counts(), self.levels.grids.directions()
        outcomes = self.rewards, self._terminated, self._truncated
        return Observation(views, counts, *outcomes, self._missions, directions=directions)

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        check_restarts(restarts or {}, len(self.rewards))
        rewarded, out_of_time = self.levels.step(actions)
        self.rewards = (rewarded & ~self._terminated).astype(np.float32)
        self._terminated, self._truncated = self.levels.terminated(), out_of_time
        if restarts:
            self.restart(restarts)
        return self.observe()

    def restart(self, restarts: Mapping[int, int]) -> None:
        check_restarts(restarts, len(self.rewards))
        rows = np.array(list(restarts))
        self.levels.reset(level_seeds(self._seed, list(restarts.values())), rows)
        self.rewards[rows] = self._terminated[rows] = self._truncated[rows] = False

    def scene(self, row: int) -> Scene:
        return scene_in(self.levels.grids, row)

    def terms(self, row: int) -> tuple[str, int]:
        task = self.levels.task
        if task.prize is None:
            return "go to the goal", task.max_steps
        kind = task.prize.kind
        lying = TARGETS[self.levels.grids.cells.item(row, self.levels.goal_cells()[row])]
        # With shuffled colors only the grid knows the goal's color, and not even it if the goal is in a box.
        name = task.prize if not task.shuffle_colors else lying if lying.kind is kind else f"hidden {kind}"
        return f"{'go to' if kind is Kind.GOAL else 'pick up'} the {name}", task.max_steps

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        return draw_scene(self.scene(row), tile_size)

    def close(self) -> None:
        """There is nothing to release."""


def replayed(episode: HostedEpisodes, actions: str) -> ReplayResponse:
    """Play actions in the first row. Those after the episode's end change nothing."""
    recorder = Recorder(episode.scene(0), *episode.terms(0))
    for action in actions:
        seen = episode.step(np.array([int(action)]))
        recorder.add(episode.scene(0), seen.rewards.item(0))
    return recorder.playback


def open_episodes(task: Task | Level, seed: int, episodes: range) -> HostedEpisodes:
    if isinstance(task, Level):
        return LevelEpisodes(task, seed, episodes)
    return LocalEpisodes(task, seed, episodes)


class LocalEnvironment:
    """Implements `lcn_sen.roles.Environment`."""

    def open(self, task: TaskRef, seed: int, episodes: range) -> HostedEpisodes:
        return open_episodes(defined_task(task.definition, task.name), seed, episodes)
