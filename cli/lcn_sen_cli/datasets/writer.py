"""A dataset's folder while it is collected.

Minari's writes are not atomic, and one that is cut can ruin an HDF5 file. So each shard also goes into a
journal, from which the dataset is written anew after such a cut. The journal goes when the dataset is whole.
"""

import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from lcn_sen.errors import ConflictError, InputError, checking
from lcn_sen_cli.datasets import minari_files
from lcn_sen_cli.datasets.records import Checkpoint, Settings, Shard

_FLAGS = {
    "task": "TASK, --env-arg, --missions or --success",
    "data_format": "--format",
    "versions": "package versions",
}


@contextmanager
def open_writer(dataset_id: str, settings: Settings, overwrite: bool) -> Iterator["Writer"]:
    try:
        folder = minari_files.dataset_folder(dataset_id)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock"), blocking=False):
            yield Writer(dataset_id, folder, settings, overwrite)
    except Timeout:
        raise ConflictError(f"{dataset_id} is being collected by another process") from None
    except OSError as error:
        raise InputError(f"{dataset_id} cannot be written: {error}") from None


class Writer:
    """It neither makes nor replaces a dataset before it has a shard to store."""

    def __init__(self, dataset_id: str, folder: Path, settings: Settings, overwrite: bool) -> None:
        self.folder, self.checkpoint, self.is_finished = folder, Checkpoint(), False
        self._id, self.settings = dataset_id, settings
        self._data, self._journal = folder / "data", folder / "unfinished"
        self._settings_file, self._writing_mark = self._journal / "settings.json", self._journal / "writing"
        names = {path.name for path in folder.iterdir()} if folder.exists() else set()
        if names and names.isdisjoint({self._data.name, self._journal.name}):
            raise ConflictError(f"{folder} exists and is no dataset; choose another id")
        if self._settings_file.exists() and not overwrite:
            self._check_settings()
            self._resume()
        elif self._data.exists() and not overwrite:
            raise ConflictError(f"the dataset {dataset_id} exists; choose another id, or add --overwrite")

    def add(self, shard: Shard) -> None:
        with _uninterrupted():
            if not self.checkpoint.shards:
                self._begin()
            with self._writing():
                _write_whole(self._shard_file(self.checkpoint.shards), shard.model_dump_json())
                self._append(shard)

    def finish(self) -> None:
        with _uninterrupted():
            with self._writing():
                minari_files.note_size(self._data)
            # This one step makes it a finished dataset.
            self._settings_file.unlink()
            shutil.rmtree(self._journal)
            self.is_finished = True

    def _begin(self) -> None:
        if self.folder.exists():
            self._settings_file.unlink(missing_ok=True)
            shutil.rmtree(self.folder)
        self._journal.mkdir(parents=True)
        _write_whole(self._settings_file, self.settings.model_dump_json())

    def _check_settings(self) -> None:
        with checking(f"{self._settings_file} is damaged or of a later format: "):
            before = Settings.model_validate_json(self._settings_file.read_bytes())
        # It goes on as it began, whatever is said now of the episodes' independence.
        if before.task.digest == self.settings.task.digest:
            self.settings = self.settings.model_copy(update={"task": before.task, "format": before.format})
        if changed := [name for name, value in before if value != getattr(self.settings, name)]:
            flags = "; ".join(_FLAGS.get(name, "--" + name.replace("_", "-")) for name in changed)
            raise ConflictError(
                f"{self._id} is unfinished, and was begun with other settings ({flags}), which are in "
                f"{self._settings_file}. Go on with those, or start again with --overwrite"
            )

    def _resume(self) -> None:
        if not self._writing_mark.exists() and self._data.exists():
            for shard in self.journaled():
                self.checkpoint = self.checkpoint.after(shard)
            return
        with self._writing():
            shutil.rmtree(self._data, ignore_errors=True)
            for shard in self.journaled():
                self._append(shard)

    def _append(self, shard: Shard) -> None:
        if not self.checkpoint.shards:
            minari_files.create(self._data, self._id, self.settings)
        later = self.checkpoint.after(shard)
        minari_files.append(self._data, shard.recordings, self.settings, later.totals)
        self.checkpoint = later

    def journaled(self) -> Iterator[Shard]:
        for file in takewhile(Path.exists, map(self._shard_file, count())):
            with checking(f"{file} is damaged, so start again with --overwrite: "):
                shard = Shard.model_validate_json(file.read_bytes())
            yield shard

    def _shard_file(self, index: int) -> Path:
        return self._journal / f"{index:06}.json"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Mark the dataset as being written. The mark stays if the write fails or the process is killed."""
        self._writing_mark.touch()
        yield
        self._writing_mark.unlink()


def _write_whole(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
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
