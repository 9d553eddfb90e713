"""Writes recordings in Minari's format, through its library."""

from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import NAMESPACE_METADATA_FILENAME, create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from lcn_sen.errors import InputError
from lcn_sen.success import SuccessRule
from lcn_sen_cli.datasets.records import Recording, Settings, Totals, unpacked
from lcn_sen_env.dataset_envs import env_spec, minigrids_spec

NO_ADVICE = -1


def dataset_folder(dataset_id: str) -> Path:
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


def create(data: Path, dataset_id: str, settings: Settings) -> None:
    if (namespace := parse_dataset_id(dataset_id)[0]) and namespace not in list_local_namespaces():
        create_namespace(namespace)
    spec, plain = env_spec(settings.task, settings.pixels), minigrids_spec(settings.task, settings.pixels)
    with closing(gymnasium.make(spec)) as env:
        storage = MinariStorage.new(
            data, env.observation_space, env.action_space, spec, settings.data_format, jpeg_encoding=False
        )
    storage.update_metadata(
        {
            "dataset_id": dataset_id,
            "minari_version": version("minari"),
            "algorithm_name": "lcn-sen",
            "description": f"Episodes of {settings.task.name}, played by the lcn-sen agent.",
            "requirements": [f"minigrid=={settings.versions['minigrid']}"],
            "lcn_sen": _about(settings, Totals()),
            **({"eval_env_spec": plain.to_json()} if plain else {}),
        }
    )


def append(data: Path, recordings: Sequence[Recording], settings: Settings, totals: Totals) -> None:
    """`totals` include the recordings."""
    storage = MinariStorage.read(data)
    # Minari would add up the sizes of all files after each episode, which takes quadratic time.
    storage.get_size = lambda: 0.0
    storage.update_episodes(_buffer(recording, storage.observation_space) for recording in recordings)
    storage.update_episode_metadata(
        list(map(_about_episode, recordings)),
        range(totals.episodes - len(recordings), totals.episodes),
    )
    storage.update_metadata({"lcn_sen": _about(settings, totals)})


def note_size(data: Path) -> None:
    storage = MinariStorage.read(data)
    storage.update_metadata({"dataset_size": storage.get_size()})


def _about(settings: Settings, totals: Totals) -> dict[str, Any]:
    return settings.model_dump(mode="json") | {
        "played": totals.played,
        "successes": None if SuccessRule.NONE in totals.success_rules else totals.successes,
        "success_rules": totals.success_rules,
        "refused": totals.refused,
    }


def _about_episode(recording: Recording) -> dict[str, Any]:
    is_judged = recording.success_rule is not SuccessRule.NONE
    return {"episode": recording.number} | ({"success": recording.success} if is_judged else {})


def _buffer(recording: Recording, space: Any) -> Any:
    before_the_last = [False] * (len(recording.actions) - 1)
    return EpisodeBuffer(
        seed=recording.seed,
        observations={name: unpacked(data, space[name]) for name, data in recording.observations.items()},
        actions=recording.actions,
        rewards=recording.rewards,
        terminations=[*before_the_last, recording.terminated],
        truncations=[*before_the_last, recording.truncated],
        # Minari wants an info for each observation, and no action follows the last.
        infos={"advice": [*recording.advice, NO_ADVICE], "sentence": [*recording.sentences, ""]},
    )
