"""The weights that a policy server holds: each recipe's current ones, and those lately replaced."""

import asyncio
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from prometheus_client import Gauge

from lcn_sen import Lcn, Sen
from lcn_sen.api.v1 import common_pb2
from lcn_sen.errors import ConflictError, InputError
from lcn_sen.rpc.serving.telemetry import log
from lcn_sen.rpc.wire.subgoals import write_abilities
from lcn_sen.runs.loop import RECIPES, check_recipe
from lcn_sen.training.weights import shipped

Model = TypeVar("Model", Lcn, Sen)

KEPT_SECONDS = 600
"""Replaced weights are dropped once no call has named them for this long."""
MAX_VERSIONS = 32

_REFUSED = Gauge("lcn_sen_weights_refused", "1 while the newest weights file cannot be loaded.", ["service"])


class Models(Generic[Model]):
    """Starts from the shipped weights. `folder/NAME.safetensors` replaces those of the recipe on its card."""

    def __init__(self, name: str, load: Callable[[Path], Model], folder: Path | None) -> None:
        self._name = name
        self._load: Callable[[Path], Model] = load
        self._path = folder / f"{name}.safetensors" if folder else None
        self._current: dict[str, Model] = {recipe: load(shipped(recipe, name)) for recipe in RECIPES}
        self._versions: dict[str, Model] = {model.version: model for model in self._current.values()}
        self._used: dict[str, float] = {}
        self._file_seen: object = None
        self._load_error = ""
        self._lock = threading.Lock()
        self.refresh()
        if self._load_error:
            raise InputError(self._load_error)

    async def choose(self, recipe: str, version: str, field: str = "model_version") -> Model:
        if not version:
            check_recipe(recipe or "default")
            return self._current[recipe or "default"]
        if version not in self._versions:
            # Another replica may have noticed the new file first.
            await asyncio.to_thread(self.refresh)
        if (model := self._versions.get(version)) is None:
            raise ConflictError(
                f"{field}: this server does not hold the weights {version[:32]!r}; begin anew"
            )
        self._used[version] = time.monotonic()
        return model

    def refresh(self) -> None:
        with self._lock:
            if self._path and (seen := _signature(self._path)) != self._file_seen:
                self._file_seen, self._load_error = seen, ""
                if seen:
                    self._take(self._path)
            _REFUSED.labels(self._name).set(bool(self._load_error))
            self._forget()

    def describe(self) -> common_pb2.Models:
        current = list(self._current.values())
        listed = (
            common_pb2.Models.Model(
                recipe=model.recipe,
                version=model.version,
                current=model in current,
                abilities=write_abilities(model.abilities),
            )
            for model in self._versions.values()
        )
        return common_pb2.Models(models=listed, device=current[0].device, load_error=self._load_error)

    def _take(self, path: Path) -> None:
        try:
            model = self._load(path)
            check_recipe(model.recipe)
        except Exception as error:  # Whatever is wrong with the file, the old weights go on serving.
            self._load_error = str(error)
            log.error("weights refused", cause=self._load_error)
            return
        self._versions = self._versions | {model.version: model}
        self._current = self._current | {model.recipe: model}
        log.info("weights loaded", recipe=model.recipe, version=model.version)

    def _forget(self) -> None:
        now = time.monotonic()
        used = {version: self._used.get(version, now) for version in self._versions}
        used |= {model.version: float("inf") for model in self._current.values()}
        kept = sorted(used, key=used.__getitem__)[-MAX_VERSIONS:]
        self._versions = {
            version: model
            for version, model in self._versions.items()
            if version in kept and used[version] > now - KEPT_SECONDS
        }
        self._used = {version: min(used[version], now) for version in self._versions}


def _signature(path: Path) -> tuple[int, ...] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns, found.st_size
