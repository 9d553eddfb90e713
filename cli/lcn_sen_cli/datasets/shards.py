"""A worker's job: play one shard, with the level's own observations and rewards.

A user's level is recorded while the agent plays it. The simulator gives only tile codes and 32-bit rewards,
so its episodes are played once more, in the dataset's environment.
"""

import hashlib
import zlib
from collections.abc import Iterable
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gymnasium import spaces

from lcn_sen import Lcn, Sen
from lcn_sen.errors import InputError
from lcn_sen.goals.reading import read_missions
from lcn_sen.records import Outcome, Run, Trajectory
from lcn_sen.runs.sequential import LevelInstance, played_again
from lcn_sen.skills import abilities_of
from lcn_sen.success import Judgement, SuccessRule
from lcn_sen.training.devices import set_threads
from lcn_sen.training.weights import shipped
from lcn_sen_cli.datasets.recording import NoMemory, RecordingLoop, RecordingRecipe
from lcn_sen_cli.datasets.records import SHARD_EPISODES, Recording, Settings, Shard, packed
from lcn_sen_env.dataset_envs import DatasetEnvironment, make_env, observation_of
from lcn_sen_env.gymnasium_envs import Observations
from lcn_sen_env.levels.hosted import HostedLevel
from lcn_sen_env.levels.originals import is_users
from lcn_sen_env.levels.registry import Level
from lcn_sen_env.references import defined_task
from lcn_sen_env.simulator.batches import level_seeds


class Weights(NamedTuple):
    """None stands for the shipped file, wherever a worker's machine has it."""

    lcn: Path | None = None
    sen: Path | None = None

    def file(self, model: str) -> Path:
        return getattr(self, model) or shipped("default", model)

    def digests(self) -> dict[str, str]:
        try:
            return {
                model: hashlib.sha256(self.file(model).read_bytes()).hexdigest() for model in self._fields
            }
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None


class _Steps(NamedTuple):
    """What a level returned in one episode."""

    observations: list[Observations]
    results: list[tuple[float, bool, bool]]
    """Each step's reward, `terminated` and `truncated`."""


class Collector:
    """Plays a collection's shards. On a sequential task, one collector has to play them all in order."""

    def __init__(self, settings: Settings, weights: Weights) -> None:
        self._settings, self._weights, task = settings, weights, settings.task
        self._env = make_env(task.definition, settings.pixels)
        self._is_watched = isinstance(defined_task(task.definition, task.name), Level) and is_users(task.name)
        self._watched: dict[int, _Steps] = {}
        """By their seeds, the episodes that have not been made into recordings yet."""
        self._environment = DatasetEnvironment(self._watch if self._is_watched else None)
        self._level = LevelInstance(self._environment, task, settings.seed)

    def play(self, index: int, known: Run | None, wanted: int) -> Shard:
        """Play a shard with what the run `known` has learned. Stopping at `wanted` changes no episode."""
        settings, first = self._settings, index * SHARD_EPISODES
        planner, executor = _networks(self._weights, **settings.weights)
        recipe = RecordingRecipe(planner, executor, settings.random_actions)
        loop = RecordingLoop(planner, executor, self._environment, NoMemory(), recipe, self._level)
        run = known or loop.start(settings.task, episodes=1, seed=settings.seed, fresh=True)
        run = run.model_copy(update={"episodes": first, "episodes_wanted": first + SHARD_EPISODES})
        recordings, left_out = list[Recording](), dict[int, str]()
        while run.episodes < run.episodes_wanted and len(recordings) < wanted:
            run, batch = loop.advance(run)
            for trajectory in batch:
                if len(recordings) < wanted and (trajectory.success or not settings.only_successes):
                    recordings.append(self._recording(trajectory, loop))
                elif settings.task.is_sequential:
                    left_out[trajectory.episode] = trajectory.actions
            self._watched.clear()
        is_settled = recipe.batch_size(run) >= SHARD_EPISODES
        return Shard(recordings=recordings, run=run, is_settled=is_settled, left_out=left_out)

    def repeat(self, shard: Shard) -> None:
        """Play a stored shard of a user's level again, which must give what it gave before."""
        stored, task = {recording.number: recording for recording in shard.recordings}, self._settings.task
        for number in sorted(stored.keys() | shard.left_out.keys()) if self._is_watched else ():
            recording = stored.get(number)
            actions = recording.actions if recording else shard.left_out[number]
            if task.is_sequential:
                last = played_again(self._level.begin_next(), actions)
            else:
                with closing(
                    self._environment.open(task, self._settings.seed, range(number, number + 1))
                ) as row:
                    last = played_again(row, actions)
            _, steps = self._watched.popitem()
            if last is None or (recording and not self._is_same(recording, steps, last.judgements[0][1])):
                raise InputError(
                    f"the collection cannot go on, since {task.name} no longer plays episode {number:,} as "
                    "it was stored. The level has been edited, or it draws random numbers that its seed does "
                    "not reach. Start again with --overwrite"
                )

    def _watch(self, level: HostedLevel, result: tuple[float, bool, bool] | None) -> None:
        steps = self._watched.setdefault(level.seed, _Steps([], []))
        steps.observations.append(observation_of(level, self._settings.pixels))
        steps.results.extend([result] if result else ())

    def _replayed(self, seed: int, actions: Iterable[int]) -> _Steps:
        steps = _Steps([self._env.reset(seed=seed)[0]], [])
        for observation, reward, terminated, truncated, _ in map(self._env.step, actions):
            steps.observations.append(observation)
            steps.results.append((float(reward), terminated, truncated))
        return steps

    def _recording(self, trajectory: Trajectory, loop: RecordingLoop) -> Recording:
        (seed,) = level_seeds(self._settings.seed, [trajectory.episode]).tolist()
        actions, notes = list(map(int, trajectory.actions)), loop.recipe.notes.pop(trajectory.episode)
        steps = self._watched.pop(seed) if self._is_watched else self._replayed(seed, actions)
        _, terminated, truncated = steps.results[-1]
        assert [any(ending) for _, *ending in steps.results].index(True) == len(actions) - 1
        refusal = ""
        if trajectory.mission and any(attempt.outcome is Outcome.REFUSED for attempt in trajectory.attempts):
            (reading,) = read_missions(
                loop.reading_planner, abilities_of(loop.executor), [trajectory.mission]
            )
            refusal = str(reading)
        return Recording(
            number=trajectory.episode,
            seed=seed,
            observations=self._packed(steps),
            actions=actions,
            advice=notes.advice,
            sentences=notes.sentences,
            rewards=[reward for reward, _, _ in steps.results],
            terminated=terminated,
            truncated=truncated,
            success=trajectory.success,
            success_rule=trajectory.success_rule,
            refusal=refusal,
        )

    def _packed(self, steps: _Steps) -> dict[str, bytes]:
        assert isinstance(self._env.observation_space, spaces.Dict)
        return {
            name: packed([observation[name] for observation in steps.observations], space)
            for name, space in self._env.observation_space.items()
        }

    def _is_same(self, recording: Recording, steps: _Steps, judgement: Judgement) -> bool:
        then, now = (
            {name: zlib.decompress(data) for name, data in parts.items()}
            for parts in (recording.observations, self._packed(steps))
        )
        return (
            then == now
            and recording.rewards == [reward for reward, _, _ in steps.results]
            and (recording.success == judgement.success or judgement.rule is SuccessRule.NONE)
        )


def play_shard(settings: Settings, weights: Weights, index: int, known: Run | None, wanted: int) -> Shard:
    return Collector(settings, weights).play(index, known, wanted)


@lru_cache(1)
def _networks(weights: Weights, **digests: str) -> tuple[Lcn, Sen]:
    if weights.digests() != digests:
        raise InputError("a worker's weights differ from those that the collection began with")
    # Another number of threads may round differently, and so choose other actions.
    set_threads(1)
    return Lcn.load(weights.file("lcn"), device="cpu"), Sen.load(weights.file("sen"), device="cpu")
