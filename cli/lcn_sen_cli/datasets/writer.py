"""A dataset's folder while it is collected. Until it is whole, a journal of shards lets it go on."""

import shutil
import signal
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from lcn_sen.errors import ConflictError, InputError, checking
from lcn_sen.success import SuccessRule
from lcn_sen_cli.datasets.records import Checkpoint, Shard
from lcn_sen_cli.datasets.settings import Settings

_FLAGS = {
    "task": "TASK, --env-arg, --missions, --success or --full-view",
    "data_format": "--format",
    "versions": "package versions",
}


class Writer(ABC):
    """It neither makes nor replaces a dataset before it has a shard to store."""

    workers_folder: Path | None = None
    """Where workers write their own files, if they do."""

    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        self.name, self.folder, self.settings = name, folder, settings
        self.checkpoint, self.is_finished = Checkpoint(), False
        self._data, self._journal = folder / "data", folder / "unfinished"
        self._settings_file = self._journal / "settings.json"

    @contextmanager
    def opened(self, overwrite: bool) -> Iterator[Self]:
        is_new = False
        try:
            is_new = not self.folder.exists()
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(lock := self.folder / ".lock", blocking=False):
                try:
                    self._open(overwrite)
                    yield self
                finally:
                    if self.workers_folder:
                        shutil.rmtree(self.workers_folder, ignore_errors=True)
                    lock.unlink(missing_ok=True)
        except Timeout:
            raise ConflictError(f"{self.name} is being collected by another process") from None
        except OSError as error:
            raise InputError(f"{self.name} cannot be written: {error}") from None
        finally:
            if is_new and self.folder.is_dir() and not any(self.folder.iterdir()):
                self.folder.rmdir()

    def groups_from(self, first: int) -> range:
        """The groups of episodes that make up the shard which begins with the `first`."""
        return range(first, first + 1)

    def add(self, shard: Shard) -> None:
        with _uninterrupted():
            if not self.checkpoint.groups:
                self._settings_file.unlink(missing_ok=True)
                self._clear()
                shutil.rmtree(self._journal, ignore_errors=True)
                self._journal.mkdir()
                write_whole(self._settings_file, self.settings.model_dump_json())
            self._add(shard)

    def finish(self) -> None:
        with _uninterrupted():
            self._complete()
            # This one step makes it a finished dataset.
            self._settings_file.unlink()
            shutil.rmtree(self._journal)
            self.is_finished = True

    def journaled(self) -> Iterator[Shard]:
        first = 0
        while (file := self._journal / f"{first:06}.json").exists():
            with checking(f"{file} is damaged, so start again with --overwrite: "):
                shard = Shard.model_validate_json(file.read_bytes())
            first += shard.groups
            yield shard

    def about(self) -> dict[str, Any]:
        """The settings and the counts so far, to be kept with the data."""
        totals = self.checkpoint.totals
        return self.settings.model_dump(mode="json") | {
            "played": totals.played,
            "successes": None if SuccessRule.NONE in totals.success_rules else totals.successes,
            "success_rules": totals.success_rules,
            "refused": totals.refused,
        }

    @abstractmethod
    def _holds_dataset(self) -> bool:
        """Raise if the folder holds something else that would be written over."""

    @abstractmethod
    def _clear(self) -> None:
        """Remove any earlier dataset."""

    @abstractmethod
    def _add(self, shard: Shard) -> None:
        """Store the shard, and `_note` it."""

    @abstractmethod
    def _complete(self) -> None: ...

    def _resume(self) -> None:
        for shard in self.journaled():
            self.checkpoint = self.checkpoint.after(shard)

    def _note(self, shard: Shard) -> None:
        write_whole(self._journal / f"{self.checkpoint.groups:06}.json", shard.model_dump_json())

    def _open(self, overwrite: bool) -> None:
        exists = self._holds_dataset()
        if self._settings_file.exists() and not overwrite:
            self._take_up_settings()
            self._resume()
        elif exists and not overwrite:
            raise ConflictError(f"the dataset {self.name} exists; choose another, or add --overwrite")

    def _take_up_settings(self) -> None:
        with checking(f"{self._settings_file} is damaged or of a later format: "):
            before = Settings.model_validate_json(self._settings_file.read_bytes())
        now = self.settings.model_copy(update={"format": before.format, "earlier": before.earlier})
        # It goes on as it began, whatever is said now of the episodes' independence.
        if before.task.digest == now.task.digest:
            now = now.model_copy(update={"task": before.task})
        # A later release has other weights, and goes on with those.
        is_later = before.versions["lcn-sen"] != now.versions["lcn-sen"] or (
            before.format == 1 and not before.earlier
        )
        release = {"weights": now.weights, "versions": before.versions | {"lcn-sen": now.versions["lcn-sen"]}}
        expected = before.model_copy(update=release) if is_later else before
        if changed := [name for name, value in expected if value != getattr(now, name)]:
            flags = "; ".join(_FLAGS.get(name, "--" + name.replace("_", "-")) for name in changed)
            raise ConflictError(
                f"{self.name} is unfinished, and was begun with other settings ({flags}), which are in "
                f"{self._settings_file}. Go on with those, or start again with --overwrite"
            )
        if is_later:
            episodes = sum(shard.totals.episodes for shard in self.journaled())
            past = before.model_dump(include={"weights", "versions"}) | {"episodes": episodes}
            now = now.model_copy(update={"earlier": (*before.earlier, past)})
            write_whole(self._settings_file, now.model_dump_json())
        self.settings = now


def write_whole(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back the signals that end a command, so that a stopped collection leaves a dataset that loads."""
    held: list[int] = []
    before = {
        signal_number: signal.signal(signal_number, lambda number, _: held.append(number))
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield
    finally:
        for signal_number, handler in before.items():
            signal.signal(signal_number, handler)
    if held:
        signal.raise_signal(held[0])
