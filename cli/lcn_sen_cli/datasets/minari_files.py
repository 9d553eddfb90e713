"""Writes recordings in Minari's format.

Minari's writes are not atomic, and one that is cut can ruin an HDF5 file. So the journal holds the
recordings too, and the dataset is written anew from it after such a cut.
"""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import NAMESPACE_METADATA_FILENAME, create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from lcn_sen.errors import ConflictError, InputError
from lcn_sen_cli.datasets.records import Layout, Recording, Shard, check_sizes, column_of, unpacked
from lcn_sen_cli.datasets.reference_scores import reference_scores
from lcn_sen_cli.datasets.settings import Settings
from lcn_sen_cli.datasets.shards import Weights
from lcn_sen_cli.datasets.writer import Writer
from lcn_sen_env.dataset_envs import env_spec, minigrids_spec

NO_ADVICE = -1


class MinariWriter(Writer):
    def __init__(self, dataset_id: str, settings: Settings, weights: Weights) -> None:
        super().__init__(dataset_id, _folder_of(dataset_id), settings)
        self._writing_mark, self._scores = self._journal / "writing", dict[str, float]()
        self._weights = weights

    def finish(self) -> None:
        self._scores = reference_scores(self.settings, self._weights)
        super().finish()

    def _holds_dataset(self) -> bool:
        files = (path for path in self.folder.rglob("[!.]*") if path.is_file())
        if not (self._data.exists() or self._settings_file.exists()) and any(files):
            raise ConflictError(f"{self.folder} exists and is no dataset; choose another id")
        return self._data.exists()

    def _clear(self) -> None:
        if self._data.exists():
            shutil.rmtree(self._data)

    def _add(self, shard: Shard) -> None:
        with self._writing():
            self._note(shard)
            self._append(shard)

    def _complete(self) -> None:
        with self._writing():
            storage = MinariStorage.read(self._data)
            storage.update_metadata(
                {"dataset_size": storage.get_size(), "lcn_sen": self.about()} | self._scores
            )

    def _resume(self) -> None:
        if not self._writing_mark.exists() and self._data.exists():
            super()._resume()
            return
        with self._writing():
            self._clear()
            for shard in self.journaled():
                self._append(shard)

    def _append(self, shard: Shard) -> None:
        storage = MinariStorage.read(self._data) if self.checkpoint.groups else self._create()
        first, later = self.checkpoint.totals.episodes, self.checkpoint.after(shard)
        is_first_format = self.settings.format == 1
        episodes = (
            (_buffer(recording, storage.observation_space, is_first_format), _metadata(recording))
            for recording in shard.recordings
        )
        if storage.FORMAT == "hdf5":
            from lcn_sen_cli.datasets import hdf5_files

            hdf5_files.append_episodes(self._data, first, episodes)
        else:
            from lcn_sen_cli.datasets import arrow_files

            arrow_files.append_episodes(self._data, first, episodes, storage.FORMAT, not is_first_format)
        self.checkpoint = later
        counts = {"total_episodes": later.totals.episodes, "total_steps": later.totals.steps}
        storage.update_metadata(counts | {"lcn_sen": self.about()})

    def _create(self) -> Any:
        settings = self.settings
        if (namespace := parse_dataset_id(self.name)[0]) and namespace not in list_local_namespaces():
            create_namespace(namespace)
        form = settings.task, settings.pixels, settings.image_only
        spec, plain = env_spec(*form), None if settings.vary else minigrids_spec(*form)
        with closing(gymnasium.make(spec)) as env:
            storage = MinariStorage.new(
                self._data,
                env.observation_space,
                env.action_space,
                spec,
                settings.data_format,
                jpeg_encoding=False,
            )
        storage.update_metadata(
            {
                "dataset_id": self.name,
                "minari_version": version("minari"),
                "algorithm_name": "lcn-sen",
                "description": f"Episodes of {settings.task.name}, played by the lcn-sen agent.",
                "requirements": [f"minigrid=={settings.versions['minigrid']}"],
                **({"eval_env_spec": plain.to_json()} if plain else {}),
            }
        )
        return storage

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Mark the dataset as being written. The mark stays if the write fails or the process is killed."""
        self._writing_mark.touch()
        yield
        self._writing_mark.unlink()


def _folder_of(dataset_id: str) -> Path:
    try:
        namespace, name, number = parse_dataset_id(dataset_id)
    except (TypeError, ValueError):
        raise InputError(
            f"{dataset_id[:100]!r} is no dataset id: write NAME-v0 or NAMESPACE/NAME-v0, in letters, digits, "
            "'-' and '_', with two or more in a namespace"
        ) from None
    parts = namespace.split("/") if namespace else []
    # Some file systems do not tell letter cases apart.
    if "data" in map(str.casefold, parts):
        raise InputError(
            f"{dataset_id}: no part of a namespace may be 'data', since Minari takes the folder around "
            "that for a dataset; choose another namespace"
        )
    if dataset_id != (listed := "/".join([*filter(None, parts), f"{name}-v{number}"])):
        raise InputError(f"{dataset_id}: Minari would look for it as {listed}; write that")
    folder = Path(get_dataset_path(dataset_id))
    if (folder / NAMESPACE_METADATA_FILENAME).exists():
        raise InputError(f"{dataset_id} is a namespace, whose datasets would be lost; choose another id")
    # Minari would not list it there, and overwriting the outer one would delete it.
    for outer in folder.parents[: len(parts)]:
        if (outer / "data" / "metadata.json").exists():
            raise InputError(f"{dataset_id} would lie inside the dataset {outer}; choose another namespace")
    return folder


def _buffer(recording: Recording, space: Any, is_first_format: bool) -> Any:
    parts: Mapping[str, Any] = space if isinstance(space, spaces.Dict) else {"image": space}
    check_sizes(recording.shapes(), {name: part.shape or () for name, part in parts.items()})
    observations = {}
    for name, data in recording.observations.items():
        layout = Layout(
            "" if isinstance(part := parts[name], spaces.Text) else part.dtype.str, part.shape or ()
        )
        observations[name] = unpacked(data, layout)
    # Minari wants an info for each observation, and no action follows the last.
    infos = {"advice": [*recording.advice, NO_ADVICE], "sentence": [*recording.sentences, ""]}
    if not is_first_format:
        infos |= _further_infos(recording)
    before_the_last = [False] * (len(recording.actions) - 1)
    return EpisodeBuffer(
        options=dict(zip(("history", "settings"), recording.history, strict=True))
        if recording.history
        else None,
        observations=observations if parts is space else observations["image"],
        actions=recording.actions,
        rewards=recording.rewards,
        terminations=[*before_the_last, recording.terminated],
        truncations=[*before_the_last, recording.truncated],
        infos=infos,
    )


def _metadata(recording: Recording) -> dict[str, Any]:
    ours = {name: value for name, value in recording.labels().items() if name in ("episode", "success")}
    return {"seed": recording.seed, "total_steps": len(recording.actions)} | ours


def _further_infos(recording: Recording) -> dict[str, Any]:
    """What holds for the whole episode is among them, since combining datasets drops other metadata."""
    steps, labels = range(len(recording.actions) + 1), recording.labels()
    return {
        "goal": [*recording.goals, ""],
        "achieved": ["\n".join(recording.achieved.get(step, ())) for step in steps],
        **{name: [labels[name]] * len(steps) for name in ("episode", "success", "cause") if name in labels},
        **{name: unpacked(data, recording.layouts[name]) for name, data in recording.state.items()},
        **{column_of(name): values for name, values in recording.numbers.items()},
    }
