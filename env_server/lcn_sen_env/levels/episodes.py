"""A batch of episodes of one level."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.levels.playback import packed
from lcn_sen.observation import tiles
from lcn_sen.observation.names import NO_NAMES
from lcn_sen.observation.tiles import VIEW, Bytes
from lcn_sen.observation.whole_grids import WholeGrids
from lcn_sen.roles import Observation
from lcn_sen.success import Judgement
from lcn_sen_env.levels.compiled import CompiledLevels, can_be_compiled
from lcn_sen_env.levels.hosted import HostedLevel
from lcn_sen_env.levels.originals import is_users
from lcn_sen_env.levels.registry import Level, start
from lcn_sen_env.recording import Recorder
from lcn_sen_env.simulator.batches import check_restarts, check_row, checked_actions, first_seeds, level_seeds
from lcn_sen_env.simulator.drawing import Scene, draw_scene
from lcn_sen_env.simulator.grid import Ints

Flags: TypeAlias = NDArray[np.bool_]
Watcher: TypeAlias = Callable[[HostedLevel, tuple[float, bool, bool] | None], None]
"""Called after each reset with None, and after each step with its reward, `terminated` and `truncated`."""

ANY_SEED = 2**64 - 1


class Levels(Protocol):
    def put(self, row: int, episode: HostedLevel) -> None:
        """Take an episode that has yet to be stepped."""

    def step(self, actions: Ints, rewards: NDArray[np.float64], terminated: Flags, truncated: Flags) -> None:
        """Step the rows that are neither terminated nor truncated, and fill in what comes of it."""

    def judgements(self) -> tuple[tuple[int, Judgement], ...]:
        """Return the rows that have just ended, with their judgements, as in an `Observation`."""

    def sights(self) -> tuple[Bytes, Bytes | None, bytes]:
        """Return the views, symbols and directions, as in an `Observation`."""

    def whole_grids(self) -> WholeGrids: ...

    def scene(self, row: int) -> Scene: ...


class MinigridLevels:
    """Implements `Levels` by stepping the level's own code."""

    def __init__(self, count: int, is_users: bool, watch: Watcher | None) -> None:
        self._is_users, self._watch = is_users, watch
        self._episodes: dict[int, HostedLevel] = {}
        self._recorders: dict[int, Recorder] = {}
        self._judgements: dict[int, Judgement] = {}
        self._images, self._directions = np.zeros((count, VIEW, VIEW, 3), np.uint8), bytearray(count)

    def put(self, row: int, episode: HostedLevel) -> None:
        self._episodes[row], self._images[row], self._directions[row] = (
            episode,
            episode.image,
            episode.direction,
        )
        self._judgements.pop(row, None)
        if self._is_users:
            self._recorders[row] = Recorder(episode.scene(), episode.mission, episode.max_steps)
        if self._watch:
            self._watch(episode, None)

    def step(self, actions: Ints, rewards: NDArray[np.float64], terminated: Flags, truncated: Flags) -> None:
        self._judgements = {}
        for row in np.flatnonzero(~(terminated | truncated)).tolist():
            episode, recorder = self._episodes[row], self._recorders.get(row)
            rewards[row], terminated[row], truncated[row] = result = episode.step(int(actions[row]))
            self._images[row], self._directions[row] = episode.image, episode.direction
            if recorder:
                recorder.add(episode.scene(), result[0])
            if self._watch:
                self._watch(episode, result)
            if any(result[1:]) and (judgement := episode.judgement()):
                self._judgements[row] = judgement._replace(
                    playback=packed(recorder.playback) if recorder else b""
                )

    def judgements(self) -> tuple[tuple[int, Judgement], ...]:
        return tuple(self._judgements.items())

    def sights(self) -> tuple[Bytes, Bytes | None, bytes]:
        symbols = self._images.copy() if self._is_users else None
        return tiles.from_symbolic(self._images), symbols, bytes(self._directions)

    def whole_grids(self) -> WholeGrids:
        return [
            (row, grid) for row, level in self._episodes.items() if (grid := level.shown_grid) is not None
        ]

    def scene(self, row: int) -> Scene:
        return self._episodes[row].scene()


class LevelEpisodes:
    """Implements `lcn_sen.roles.Episodes`. Each row of a sequential level keeps one instance of it.

    Otherwise each episode gets its own, since some of BabyAI's generators remember the episode before.
    """

    def __init__(
        self,
        level: Level,
        seed: int,
        episodes: range,
        may_compile: bool = True,
        watch: Watcher | None = None,
        seed_mask: int = ANY_SEED,
    ) -> None:
        """`seed_mask` has the bits that are kept of the seeds which the level is reset with."""
        self._seed_mask = seed_mask
        count = len(first_seeds(seed, episodes))
        self._level, self._seed, self._count, self._is_users = level, seed, count, is_users(level.name)
        self.levels: Levels = (
            CompiledLevels(level, count)
            if may_compile and can_be_compiled(level)
            else MinigridLevels(count, self._is_users, watch)
        )
        self._kept: dict[int, HostedLevel] = {}
        self._failure, self._names = "", NO_NAMES
        self._missions, self._terms = ("",) * count, dict[int, tuple[str, int]]()
        self.rewards = np.zeros(count)
        """The last step's, which an `Observation` rounds to 32 bits."""
        self._terminated, self._truncated = np.zeros((2, count), bool)
        self.restart(dict(enumerate(episodes)))

    def observe(self) -> Observation:
        views, symbols, directions = self.levels.sights()
        return Observation(
            views,
            np.zeros((self._count, 0), np.uint8),
            self.rewards.astype(np.float32),
            self._terminated.copy(),
            self._truncated.copy(),
            self._missions,
            self.levels.judgements(),
            symbols,
            self._names,
            directions,
            self.levels.whole_grids(),
        )

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        chosen, made = checked_actions(actions, self._count), {}
        # The rows before one that failed have moved, so a retry would step them twice.
        if self._failure:
            raise InputError(self._failure)
        if restarts:
            check_restarts(restarts, self._count)
            # All are made before anything steps, so that a failure changes no other row.
            made = self._generate(restarts)
            self._truncated[list(made)] = True
        self.rewards[:] = 0
        try:
            self.levels.step(chosen, self.rewards, self._terminated, self._truncated)
        except InputError as error:
            self._failure = str(error)
            raise
        if made:
            self._begin(made)
        return self.observe()

    def restart(self, restarts: Mapping[int, int]) -> None:
        check_restarts(restarts, self._count)
        self._begin(self._generate(restarts))

    def scene(self, row: int) -> Scene:
        check_row(row, self._count)
        return self.levels.scene(row)

    def terms(self, row: int) -> tuple[str, int]:
        """Return the level's own mission and the step limit, for display."""
        return self._terms[row]

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        return draw_scene(self.scene(row), tile_size)

    def close(self) -> None:
        while self._kept:
            # A level that fails to close must not lose the episodes that were played.
            with suppress(InputError):
                self._kept.popitem()[1].close()

    def _generate(self, numbers: Mapping[int, int]) -> dict[int, HostedLevel]:
        made, seeds = {}, level_seeds(self._seed, list(numbers.values())) & np.uint64(self._seed_mask)
        for row, seed in zip(numbers, seeds.tolist(), strict=True):
            if kept := self._kept.get(row):
                kept.reset(seed)
            made[row] = kept or start(self._level, seed, self._is_users)
        if self._is_users and not self._level.independent:
            self._kept |= made
        return made

    def _begin(self, made: Mapping[int, HostedLevel]) -> None:
        missions = list(self._missions)
        for row, episode in made.items():
            self.levels.put(row, episode)
            self._terms[row], self._names = (episode.mission, episode.max_steps), episode.names
            missions[row] = self._level.mission or episode.mission if self._level.missions else ""
            self.rewards[row] = self._terminated[row] = self._truncated[row] = False
        self._missions = tuple(missions)
