"""Weights files: safetensors, with a card that says what they are and how they were made."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeAlias, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from lcn_sen.errors import InputError, explain
from lcn_sen.skills.abilities import ALL, READABLE, UNDECLARED, Abilities
from lcn_sen.training.folders import PRETRAINED

if TYPE_CHECKING:
    from torch import Tensor, nn

FORMAT = "1"
VERSION_LENGTH = 16

Config = TypeVar("Config", bound=BaseModel)
Network = TypeVar("Network", bound="nn.Module")
Arrays: TypeAlias = dict[str, NDArray[Any]]


class Card(BaseModel, frozen=True):
    model: Literal["sen", "lcn"]
    recipe: str
    config: dict[str, Any]
    seed: int
    command: str
    updates: int = 0
    vocabulary: tuple[str, ...] = ()
    """LCN's words, in the order of its word vectors."""
    verbs: tuple[str, ...] | None = None
    """What the weights know, with `kinds` and `qualifiers`. The first release's cards list none of them."""
    kinds: tuple[str, ...] | None = None
    qualifiers: tuple[str, ...] | None = None
    version: str = ""
    """A hash of the tensors and of the rest of this card, set on writing."""

    def settings(self, kind: type[Config], path: Path) -> Config:
        try:
            return kind.model_validate(self.config)
        except ValidationError as error:
            raise InputError(f"{path}: its config does not fit this release: {explain(error)}") from None

    def declaring(self, abilities: Abilities) -> Self:
        return self.model_copy(update=abilities._asdict())

    def abilities(self, path: Path) -> Abilities:
        lists: list[Any] = []
        for field, ours, undeclared in zip(
            Abilities._fields, READABLE if self.model == "lcn" else ALL, UNDECLARED, strict=True
        ):
            names = undeclared if getattr(self, field) is None else getattr(self, field)
            if missing := [name for name in names if name not in ours]:
                raise InputError(
                    f"{path}: its {field} include {missing[0][:40]!r}, which this release lacks; "
                    "load it with the release that trained it, or a later one"
                )
            # The networks take these by their codes. Only LCN's verbs go by the card's own order.
            if names != ours[: len(names)] and (self.model, field) != ("lcn", "verbs"):
                raise InputError(
                    f"{path}: its {field} ({', '.join(names)}) are not the first of this release's "
                    f"({', '.join(ours)}); new ones must be added at the end"
                )
            lists.append(tuple(ours[ours.index(name)] for name in names))
        return Abilities(*lists)


class Saved(Generic[Network]):
    """A file's weights as arrays. Their torch network is built only if it is asked for."""

    def __init__(
        self,
        path: Path,
        card: Card,
        config: BaseModel,
        abilities: Abilities,
        arrays: Arrays,
        build: Callable[[], Network],
    ) -> None:
        self.config, self.abilities, self.vocabulary = config, abilities, card.vocabulary
        self._path, self._build = path, build
        self.arrays = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
        if path not in (shipped(recipe, card.model) for recipe in ("default", "paper")) or not _are_finite(
            self.arrays
        ):
            # Restoring the network checks the shapes and numbers, which compiled loops do not.
            _ = self.network

    @cached_property
    def network(self) -> Network:
        restore(network := self._build(), self.arrays, self._path)
        return network


def arrays_of(tensors: Mapping[str, "Tensor"]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def shipped(recipe: str, model: str) -> Path:
    return PRETRAINED / recipe / f"{model}.safetensors"


def weights_file(folder: Path | None, recipe: str, model: str) -> Path:
    """Return the folder's weights file for `model`, or the shipped one if the folder lacks it."""
    if folder is None:
        return shipped(recipe, model)
    if not any((folder / f"{name}.safetensors").exists() for name in ("sen", "lcn")):
        raise InputError(f"--weights: {folder} holds neither sen.safetensors nor lcn.safetensors")
    own = folder / f"{model}.safetensors"
    return own if own.exists() else shipped(recipe, model)


def _version(card: dict[str, Any], tensors: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(card | {"version": ""}, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.tobytes())
    return digest.hexdigest()[:VERSION_LENGTH]


def write_weights(path: Path, card: Card, arrays: Arrays) -> None:
    """Replace `path` in one step, so that a crash leaves either the old file or the new."""
    fields = card.model_dump(mode="json", exclude_none=True)
    fields["version"] = _version(fields, arrays)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.write(safetensors.numpy.save(arrays, {"format": FORMAT, "card": json.dumps(fields)}))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def read_weights(path: Path, model: str) -> tuple[Card, Arrays]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (AttributeError, TypeError):
        raise InputError(f"{path}: holds bfloat16 or float8 numbers; save them as float32") from None
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: damaged, or not a safetensors file ({error})") from None
    if "card" not in metadata:
        raise InputError(f"{path}: not lcn-sen weights: the file has no card")
    if metadata.get("format") != FORMAT:
        raise InputError(
            f"{path}: weights format {metadata.get('format')}; this release reads format {FORMAT}"
        )
    try:
        card = Card.model_validate_json(metadata["card"])
    except ValidationError as error:
        raise InputError(f"{path}: damaged card: {explain(error)}") from None
    if card.version != _version(json.loads(metadata["card"]), tensors):
        raise InputError(f"{path}: damaged: its contents do not match its checksum")
    if card.model != model:
        raise InputError(
            f"{path}: holds {card.model.upper()} weights, where {model.upper()} weights are needed"
        )
    return card, tensors


def _are_finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())


def restore(network: "nn.Module", arrays: Arrays, path: Path) -> None:
    import torch

    if not _are_finite(arrays):
        raise InputError(f"{path}: some weights are NaN or infinite; its training diverged")
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()[:200]
        raise InputError(
            f"{path}: the tensors do not fit the network that its card describes: {cause}"
        ) from None
