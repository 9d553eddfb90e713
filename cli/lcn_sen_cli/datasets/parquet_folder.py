"""A folder of Parquet files, which the workers write, and its dataset card."""

import json
import shutil
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lcn_sen.errors import ConflictError, InputError
from lcn_sen.success import SuccessRule
from lcn_sen_cli.datasets.parquet_files import widen
from lcn_sen_cli.datasets.records import FIELDS, Shard, check_sizes
from lcn_sen_cli.datasets.settings import Settings
from lcn_sen_cli.datasets.writer import Writer, write_whole

SHARD_EPISODES = 2000
"""Shards grow to this, so that small datasets keep workers busy and large ones have few files."""

_MARK = "data_files: data/episodes-*.parquet"
"""It tells our card from another README, even after the user has added to it."""
_HEADER = f"""\
---
task_categories:
- reinforcement-learning
tags:
- minigrid
- lcn-sen
configs:
- config_name: default
  {_MARK}
---
"""
_CARD = """
# Episodes of {name}

This dataset has {episodes:,} episodes and {steps:,} steps{state}. {outcome}Their mean return is {mean:.3f}.

The lcn-sen agent played them, and no person labelled them. Its low-level policy and its reader of missions
are learned, and its map and planner are written by hand. Sentences and causes come from its views.{view}

## Columns

Each row is one step. An array is stored flat, in row-major order, and a grid or symbolic view is indexed by
x and then y. In an episode's last row, a `final_` column holds what followed the action. Else it is null.

| Column | Holds |
| --- | --- |
{columns}

## How it was made

```json
{about}
```
"""
_FULL_VIEW = "\nThe agent saw the whole grid, so a student with a partial view cannot copy it."


class ParquetWriter(Writer):
    workers_folder: Path

    def __init__(self, folder: Path, settings: Settings) -> None:
        super().__init__(str(folder), folder.absolute(), settings)
        self.workers_folder, self._card = self.folder / ".incoming", self.folder / "README.md"

    def groups_from(self, first: int) -> range:
        return range(first, first + max(1, min(first // 2, SHARD_EPISODES // self.settings.group_episodes)))

    def _open(self, overwrite: bool) -> None:
        super()._open(overwrite)
        self.workers_folder.mkdir(exist_ok=True)

    def _holds_dataset(self) -> bool:
        has_card = self._card.is_file() and _MARK.encode() in self._card.read_bytes()
        if has_card or self._settings_file.exists():
            return has_card
        if found := [path for path in (self._card, self._data, self._journal) if path.exists()]:
            raise ConflictError(f"{found[0]} exists and is no part of a dataset; choose another folder")
        return False

    def _clear(self) -> None:
        # The card comes first, since it is what marks the folder as a dataset's.
        write_whole(self._card, _HEADER)
        for file in self._files():
            file.unlink()

    def _add(self, shard: Shard) -> None:
        self._data.mkdir(exist_ok=True)
        for name in shard.files:
            if not (written := self.workers_folder / name).exists():
                raise InputError(f"a worker's file is not in {self.folder}, which all nodes have to share")
            if first := next(self._data.glob("episodes-*.parquet"), None):
                check_sizes(*(_shapes(pq.read_schema(file)) for file in (first, written)))
            shutil.move(written, self._data / f"episodes-{written.stem}.parquet")
        self._note(shard)
        self.checkpoint = self.checkpoint.after(shard)
        if files := self._files():
            self._write_card(pq.read_schema(files[0]), " so far, and is unfinished")

    def _complete(self) -> None:
        """A level's info may first show a number late, and all files need the same columns."""
        schemas = {file: pq.read_schema(file) for file in self._files()}
        whole = pa.unify_schemas(list(schemas.values()))
        for file, schema in schemas.items():
            if schema.names != whole.names:
                widen(file, whole)
        self._write_card(whole, "")

    def _files(self) -> list[Path]:
        return sorted(self._data.glob("episodes-*.parquet"))

    def _write_card(self, schema: Any, state: str) -> None:
        totals, level, shapes = self.checkpoint.totals, self.settings.level(), _shapes(schema)
        texts = {
            name: FIELDS.get(name, "From the level's own `info`")
            + (f", of the shape {tuple(shapes[name])}" if len(shapes.get(name, ())) > 1 else "")
            for name in schema.names
            if not name.startswith("final_")
        }
        is_judged = SuccessRule.NONE not in totals.success_rules
        card = _CARD.format(
            name=f"`{self.settings.task.name.replace('`', ' ')}`",
            episodes=totals.episodes,
            steps=totals.steps,
            state=state,
            outcome=f"{totals.successes:,} of the episodes succeeded. " * is_judged,
            mean=totals.total_return / totals.episodes,
            view=_FULL_VIEW * bool(level and level.full_view),
            columns="\n".join(f"| `{name}` | {text} |" for name, text in texts.items()),
            about=json.dumps(self.about(), indent=1),
        )
        write_whole(self._card, _HEADER + card)


def _shapes(schema: Any) -> dict[str, list[int]]:
    shapes: dict[str, list[int]] = json.loads(schema.metadata[b"lcn_sen"])["shapes"]
    return shapes
