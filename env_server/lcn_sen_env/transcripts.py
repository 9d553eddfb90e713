"""Writes down what episodes return while they are played, in the form of a dataset's environment."""

import math
import re
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from gymnasium.utils import seeding
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_NAME
from lcn_sen.observation import tiles
from lcn_sen.observation.whole_grids import AGENT_TYPE
from lcn_sen.records import TaskRef
from lcn_sen.roles import Episodes, Observation
from lcn_sen_env.dataset_envs import observation_of
from lcn_sen_env.environment import LocalEpisodes
from lcn_sen_env.gymnasium_envs import episode_numbers, task_observations
from lcn_sen_env.levels.compiled import CompiledLevels
from lcn_sen_env.levels.episodes import LevelEpisodes
from lcn_sen_env.levels.hosted import HostedLevel
from lcn_sen_env.levels.registry import Level
from lcn_sen_env.references import defined_task
from lcn_sen_env.simulator.batches import level_seeds
from lcn_sen_env.simulator.grid import HEADING, Grids

MAX_NUMBERS = 256
"""The limit on the different numbers in one episode's infos, each of which becomes a column."""
MAX_VECTOR = 16
"""A longer array in an info is left out."""


class Wanted(NamedTuple):
    pixels: bool = False
    position: bool = False
    grid: bool = False


class Transcript(NamedTuple):
    """One episode. All but the rewards have an entry for each observation."""

    seed: int
    observations: dict[str, Any]
    state: dict[str, NDArray[Any]]
    """The agent's `position` and the `grid`, as far as they are wanted."""
    numbers: dict[str, list[float]]
    """Those in the level's own infos, or NaN where one lacks it. Those of the reset hold throughout."""
    rewards: list[float]
    terminated: bool
    truncated: bool


class Transcriber:
    """Implements `lcn_sen.roles.Environment`, with the episodes that `make_env` gives for their seeds."""

    def __init__(self, wanted: Wanted, seed_mask: int) -> None:
        self._wanted, self._seed_mask = wanted, seed_mask
        self._hosted: dict[int, list[_Moment]] = {}
        self._simulated: dict[int, tuple[_Simulated, int, int]] = {}
        """By an episode's number: its batch, its row and its level's seed."""

    def _seeds(self, seed: int, episodes: range) -> list[int]:
        return [number & self._seed_mask for number in level_seeds(seed, episodes).tolist()]

    def open(self, task: TaskRef, seed: int, episodes: range) -> Episodes:
        defined, seeds = defined_task(task.definition, task.name), self._seeds(seed, episodes)
        if isinstance(defined, Level):
            level = LevelEpisodes(defined, seed, episodes, watch=self._watch, seed_mask=self._seed_mask)
            if not isinstance(level.levels, CompiledLevels):
                return level
            played = _Simulated(level, level.levels.grids, self._wanted, defined.full_view)
        else:
            # A task's Gymnasium environment draws an episode number from its seed, so do the same here.
            rooms = LocalEpisodes(defined, 0, episodes)
            generators = (seeding.np_random(one)[0] for one in seeds)
            rooms.restart({row: episode_numbers(generator, 1)[0] for row, generator in enumerate(generators)})
            played = _Simulated(rooms, rooms.levels.grids, self._wanted, has_full_view=False)
        self._simulated |= {number: (played, row, seeds[row]) for row, number in enumerate(episodes)}
        return played

    def transcript(self, run_seed: int, number: int) -> Transcript:
        """Return an episode that has ended since the last `clear`."""
        if number in self._simulated:
            played, row, seed = self._simulated[number]
            return played.transcript(row, seed)
        (seed,) = self._seeds(run_seed, range(number, number + 1))
        observations, states, numbers, results = zip(*self._hosted[seed], strict=True)
        if len(names := sorted({name for found in numbers for name in found})) > MAX_NUMBERS:
            raise InputError(f"an episode's infos may hold at most {MAX_NUMBERS} different numbers")
        columns = {name: [found.get(name, math.nan) for found in numbers] for name in names}
        columns |= {name: [number] * len(numbers) for name, number in numbers[0].items()}
        rewards = [reward for reward, _, _ in results[1:]]
        return Transcript(seed, _columns(observations), _columns(states), columns, rewards, *results[-1][1:])

    def clear(self) -> None:
        self._hosted, self._simulated = {}, {}

    def _watch(self, level: HostedLevel, result: tuple[float, bool, bool] | None) -> None:
        state: dict[str, Any] = {"position": level.pose()[:2]} if self._wanted.position else {}
        state |= {"grid": level.cells()} if self._wanted.grid else {}
        numbers: dict[str, float] = {}
        info = level.info if level.is_users and isinstance(level.info, Mapping) else {}
        for name, number in _numbers_in(info, "" if result else "reset_"):
            # No format can hold every name, and two may then read alike.
            word = re.sub(r"\W", "_", name)
            while word in numbers:
                word += "_"
            numbers[word] = number
        moment = _Moment(observation_of(level, self._wanted.pixels), state, numbers, result)
        self._hosted.setdefault(level.seed, []).append(moment)


class _Moment(NamedTuple):
    observation: dict[str, Any]
    state: dict[str, Any]
    numbers: dict[str, float]
    result: tuple[float, bool, bool] | None


class _Simulated:
    """Implements `lcn_sen.roles.Episodes` for a batch on arrays, and keeps what its live rows return."""

    def __init__(
        self, episodes: LevelEpisodes | LocalEpisodes, grids: Grids, wanted: Wanted, has_full_view: bool
    ) -> None:
        self._episodes, self._grids = episodes, grids
        self._wanted, self._has_full_view = wanted, has_full_view
        self.observe, self.render, self.close = episodes.observe, episodes.render, episodes.close
        self._steps: list[dict[str, NDArray[Any]]] = []
        self._live, self._sorted = np.arange(len(grids.cells)), dict[str, NDArray[Any]]()
        self._keep(episodes.observe())

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        self._keep(seen := self._episodes.step(actions, restarts))
        return seen

    def transcript(self, row: int, seed: int) -> Transcript:
        if self._steps:
            order = np.concatenate([step["rows"] for step in self._steps]).argsort(kind="stable")
            self._sorted = {
                name: np.concatenate([step[name] for step in self._steps])[order] for name in self._steps[0]
            }
            self._sorted["poses"], self._steps = self._grids.poses_of(self._sorted["poses"]), []
        first, end = self._sorted["rows"].searchsorted([row, row + 1]).tolist()
        own = {name: values[first:end] for name, values in self._sorted.items()}
        state = {"position": own["poses"][:, :2]} if self._wanted.position else {}
        state |= {"grid": tiles.to_symbolic(own["cells"])} if self._wanted.grid else {}
        ending = self._last.terminated.item(row), self._last.truncated.item(row)
        return Transcript(seed, self._observations(row, own), state, {}, own["rewards"][1:].tolist(), *ending)

    def _observations(self, row: int, own: dict[str, NDArray[Any]]) -> dict[str, Any]:
        views, episodes = own["views"], self._episodes
        if isinstance(episodes, LocalEpisodes):
            told = [self._last.missions[row]] * len(views) if self._last.missions else own["counts"]
            return task_observations(views, told, self._wanted.pixels)
        xs, ys, headings = own["poses"].T
        draw = tiles.to_pixels if self._wanted.pixels else tiles.to_symbolic
        image = draw(own["cells"] if self._has_full_view else views)
        if self._has_full_view:
            image[np.arange(len(xs)), xs, ys] = np.stack(np.broadcast_arrays(AGENT_TYPE, 0, headings), 1)
        return {"image": image, "direction": headings, "mission": [episodes.terms(row)[0]] * len(views)}

    def _keep(self, seen: Observation) -> None:
        live, self._last = self._live, seen
        step: dict[str, NDArray[Any]] = {
            "rows": live,
            "views": seen.views.take(live, 0),
            "counts": seen.counts.take(live, 0),
            "poses": self._grids.agents[live, : HEADING + 1],
            "rewards": self._episodes.rewards.take(live),
        }
        if self._wanted.grid or self._has_full_view:
            step["cells"] = self._grids.layouts()[live]
        self._steps.append(step)
        self._live = np.flatnonzero(~seen.ended)


def _columns(rows: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    columns: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
    for name in columns.keys() - {"mission"}:
        if len({np.shape(value) for value in columns[name]}) > 1:
            raise InputError(
                f"the level's {name} changes its size within an episode, which no dataset can hold"
            )
        columns[name] = np.array(columns[name])
    return columns


def _numbers_in(info: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, float]]:
    """What is nested gets names such as `costs_lava` and `target_0`."""
    for key, value in info.items():
        name, plain = f"{prefix}{key}", value.tolist() if _is_small_array(value) else value
        if isinstance(plain, Real):
            yield name, float(plain)
        elif isinstance(plain, list | tuple) and len(plain) <= MAX_VECTOR and len(name) < MAX_NAME:
            yield from _numbers_in(dict(enumerate(plain)), f"{name}_")
        elif isinstance(plain, Mapping) and len(name) < MAX_NAME:
            yield from _numbers_in(plain, f"{name}_")


def _is_small_array(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.size <= MAX_VECTOR
