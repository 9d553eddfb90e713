"""A worker's job: play some groups of episodes, and record them as the level returned them."""

import hashlib
import json
from contextlib import closing
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from lcn_sen import Lcn, Sen
from lcn_sen.errors import InputError
from lcn_sen.records import Run, Trajectory
from lcn_sen.runs.sequential import LevelInstance, played_again
from lcn_sen.runtime.allocation import WHILE_PLAYING, tune_allocation
from lcn_sen.success import SuccessRule
from lcn_sen.training.devices import set_threads
from lcn_sen.training.weights import shipped
from lcn_sen_cli.datasets.recording import NoMemory, Notes, RecordingLoop, RecordingRecipe
from lcn_sen_cli.datasets.records import Checkpoint, Recording, Shard, Totals, layout_of, packed
from lcn_sen_cli.datasets.settings import Settings, variant
from lcn_sen_env.levels.loading import import_level
from lcn_sen_env.levels.originals import is_users
from lcn_sen_env.transcripts import Transcriber, Wanted

FILE_STEPS = 200_000
"""A worker begins a new file after the group that reaches this, so that its memory stays bounded."""
SHARE_TOLERANCES = 0.005, 0.0101
"""The second is for a share near 0 or 1, which few episodes cannot meet more closely."""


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


class Job(NamedTuple):
    groups: range
    point: Checkpoint
    """It gives what the agent knows."""
    wanted: int
    """It ends with so many stored episodes, which changes none of those."""
    folder: Path | None = None
    """Where to write Parquet files. Without one, the recordings are sent back."""


class Collector:
    """Plays a collection's jobs. On a sequential task, one collector has to play them all in order."""

    def __init__(self, settings: Settings, weights: Weights) -> None:
        self._settings, self._weights, level = settings, weights, settings.level()
        if level:
            import_level(level.full_name)
        self._is_users = level is not None and is_users(level.name)
        wanted = Wanted(settings.pixels, settings.position, settings.grid)
        self._environment = Transcriber(wanted, settings.seed_mask)
        self._task, self._seed, self._history = settings.task, settings.seed, 0
        self._level = LevelInstance(self._environment, self._task, self._seed)

    def play(self, job: Job) -> Shard:
        point, totals, files, written = job.point, Totals(), list[str](), 0
        recordings, checks = list[Recording](), dict[int, tuple[str, str]]()
        for index in job.groups:
            group = self._play_group(index, point.known, job.wanted - totals.episodes)
            point, totals = point.after(group), totals + group.totals
            recordings += group.recordings
            checks |= group.checks
            is_last = index == job.groups[-1] or totals.episodes == job.wanted
            if job.folder and recordings and (is_last or totals.steps - written >= FILE_STEPS):
                from lcn_sen_cli.datasets.parquet_files import write_file

                files.append(write_file(job.folder, recordings, self._settings))
                recordings, written = [], totals.steps
            if is_last:
                break
        return Shard(
            recordings=recordings,
            run=None if job.point.is_settled else point.known,
            is_settled=point.is_settled,
            groups=point.groups - job.point.groups,
            totals=totals,
            files=files,
            checks=checks,
        )

    def repeat(self, shard: Shard) -> None:
        """Play a stored shard of a user's level again, which must give what it gave before."""
        settings, stored = self._settings, shard.recordings if self._is_users else ()
        for number, (actions, digest) in (shard.checks or dict(map(_check, stored))).items():
            self._turn_to((number - 1) // settings.group_episodes)
            own = number - self._history * settings.history
            if self._task.is_sequential:
                last = played_again(self._level.begin_next(), actions)
            else:
                with closing(self._environment.open(self._task, self._seed, range(own, own + 1))) as row:
                    last = played_again(row, actions)
            success, rule, _, _ = last.judgements[0][1] if last else (False, SuccessRule.NONE, 0, b"")
            if not last or digest != self._transcribed(own, success=success, success_rule=rule).digest():
                raise InputError(
                    f"the collection cannot go on, since {self._task.name} no longer plays episode "
                    f"{number:,} as it was stored. The level has been edited, or it draws random numbers "
                    "that its seed does not reach. Start again with --overwrite"
                )
            self._environment.clear()

    def _turn_to(self, group: int) -> None:
        """Each learning history has its own task, seed and instance of the level."""
        if self._settings.history and (task_and_seed := self._settings.of_history(group))[1] != self._seed:
            self._level.close()
            (self._task, self._seed), self._history = task_and_seed, group
            self._level = LevelInstance(self._environment, self._task, self._seed)

    def _play_group(self, index: int, known: Run | None, wanted: int) -> Shard:
        settings, size = self._settings, self._settings.group_episodes
        self._turn_to(index)
        first = 0 if settings.history else index * size
        planner, executor = _networks(self._weights, **settings.weights)
        recipe = RecordingRecipe(planner, executor, settings)
        loop = RecordingLoop(planner, executor, self._environment, NoMemory(), recipe, self._level)
        run = known or loop.start(self._task, episodes=1, seed=self._seed, fresh=True)
        run = run.model_copy(update={"episodes": first, "episodes_wanted": first + size})
        kept, checks = list[Recording](), dict[int, tuple[str, str]]()
        while run.episodes < run.episodes_wanted and len(kept) < wanted:
            run, batch = loop.advance(run)
            for trajectory, notes in zip(batch, recipe.take_notes(), strict=True):
                is_due = trajectory.success != settings.is_to_fail(first + len(kept) + 1)
                is_kept = len(kept) < wanted and (is_due or settings.wanted_failures is None)
                if is_kept or self._is_users:
                    recording = self._recording(trajectory, notes)
                if is_kept:
                    kept.append(recording)
                if self._is_users:
                    checks.update([_check(recording)])
            self._environment.clear()
        if settings.wanted_failures is not None and len(kept) < min(wanted, size):
            kept = _cut_to_share(kept, settings.wanted_failures)
        return Shard(
            recordings=kept,
            run=None if settings.history else run,
            is_settled=bool(settings.history) or recipe.batch_size(run) >= size,
            checks=checks,
        )

    def _recording(self, trajectory: Trajectory, notes: Notes) -> Recording:
        settings = self._settings
        return self._transcribed(
            trajectory.episode,
            actions=list(map(int, trajectory.actions)),
            advice=notes.advice,
            sentences=notes.sentences,
            goals=notes.goals,
            achieved=notes.achieved(),
            success=trajectory.success,
            success_rule=trajectory.success_rule,
            refusal=notes.episode.refusal,
            cause=trajectory.cause or "",
            reason=trajectory.reason,
            history=(self._history, json.dumps(variant(settings.vary, self._history)))
            if settings.history
            else None,
        )

    def _transcribed(self, number: int, **fields: Any) -> Recording:
        """`number` is the episode's in its run."""
        seed, observations, state, numbers, rewards, terminated, truncated = self._environment.transcript(
            self._seed, number
        )
        if self._settings.image_only:
            observations, truncated = {"image": observations["image"]}, truncated and not terminated
        return Recording.model_construct(
            number=self._history * self._settings.history + number,
            seed=seed,
            observations={name: packed(values) for name, values in observations.items()},
            state={name: packed(values) for name, values in state.items()},
            layouts={name: layout_of(values) for name, values in (observations | state).items()},
            numbers=numbers,
            rewards=rewards,
            terminated=terminated,
            truncated=truncated,
            **fields,
        )


def play_shard(settings: Settings, weights: Weights, job: Job) -> Shard:
    return Collector(settings, weights).play(job)


def _cut_to_share(recordings: list[Recording], share: float) -> list[Recording]:
    """A group mostly ends in waiting for the rarer outcome, so its last episodes would falsify the share."""
    failures = accumulate(not recording.success for recording in recordings)
    errors = {end: abs(count / end - share) for end, count in enumerate(failures, 1)}
    fitting = ([end for end in errors if errors[end] <= tolerance] for tolerance in SHARE_TOLERANCES)
    return recordings[: max(next(filter(None, fitting), [0]))]


def _check(recording: Recording) -> tuple[int, tuple[str, str]]:
    return recording.number, ("".join(map(str, recording.actions)), recording.digest())


@lru_cache(1)
def _networks(weights: Weights, **digests: str) -> tuple[Lcn, Sen]:
    if weights.digests() != digests:
        raise InputError("a worker's weights differ from those that the collection began with")
    # Another number of threads may round differently, and so choose other actions.
    set_threads(1)
    tune_allocation(WHILE_PLAYING)
    return Lcn.load(weights.file("lcn"), device="cpu"), Sen.load(weights.file("sen"), device="cpu")
