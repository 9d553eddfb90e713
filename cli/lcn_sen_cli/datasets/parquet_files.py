"""Writes recordings as Parquet files, with a row for each step."""

import json
import math
import secrets
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from lcn_sen_cli.datasets.records import FIELDS, Recording, check_sizes, column_of, unpacked
from lcn_sen_cli.datasets.settings import Settings

ROW_GROUP_BYTES = 2**24
"""Of unpacked arrays. A reader holds one row group at a time."""

_COMPRESSION: dict[str, Any] = {
    "compression": "zstd",
    "compression_level": 12,
    "data_page_size": ROW_GROUP_BYTES,
    "max_rows_per_page": ROW_GROUP_BYTES,
}
"""Views repeat, so one page for each column packs best. A higher level would slow the command down."""


def write_file(folder: Path, recordings: Sequence[Recording], settings: Settings) -> str:
    """Return the file's name, which begins with its first episode's number. No two jobs choose the same."""
    name, shapes = f"{recordings[0].number:08}.{secrets.token_hex(4)}", recordings[0].shapes()
    numbers = sorted({name for recording in recordings for name in recording.numbers})
    for recording in recordings:
        check_sizes(shapes, recording.shapes())
    tables = (_table(some, numbers) for some in _row_groups(recordings))
    table, about = next(tables), {"format": settings.format, "shapes": shapes}
    with _writer(folder / name, table.schema.with_metadata({"lcn_sen": json.dumps(about)})) as writer:
        for each in chain([table], tables):
            writer.write_table(each)
    return name


def widen(path: Path, schema: Any) -> None:
    """Give a file the columns of the schema. Those that it lacks are null."""
    partial = path.with_name(f".{path.name}")
    with pq.ParquetFile(path) as file, _writer(partial, schema) as writer:
        for table in map(file.read_row_group, range(file.num_row_groups)):
            columns = [
                table[field.name] if field.name in table.column_names else pa.nulls(len(table), field.type)
                for field in schema
            ]
            writer.write_table(pa.table(columns, schema=schema))
    partial.replace(path)


def _writer(path: Path, schema: Any) -> Any:
    searched = [name for name in ("episode", "history", "success") if name in schema.names]
    return pq.ParquetWriter(path, schema, write_statistics=searched, **_COMPRESSION)


def _row_groups(recordings: Sequence[Recording]) -> Iterator[Sequence[Recording]]:
    first = size = 0
    for end, recording in enumerate(recordings, 1):
        size += len(recording.actions) * sum(math.prod(layout.shape) for layout in recording.layouts.values())
        if size >= ROW_GROUP_BYTES or end == len(recordings):
            yield recordings[first:end]
            first, size = end, 0


def _table(recordings: Sequence[Recording], numbers: Sequence[str]) -> Any:
    lengths = np.array([len(recording.actions) for recording in recordings])
    episodes = np.repeat(np.arange(len(recordings)), lengths)
    steps = np.arange(len(episodes)) - (lengths.cumsum() - lengths)[episodes]
    is_last = steps == lengths[episodes] - 1

    def joined(field: str, kind: Any) -> Any:
        return pa.array(list(chain.from_iterable(getattr(one, field) for one in recordings)), kind)

    labels = pa.Table.from_pylist([one.labels() | {"seed": one.seed} for one in recordings]).take(episodes)
    achieved = [one.achieved.get(step + 1, ()) for one in recordings for step in range(len(one.actions))]
    columns = dict(zip(labels.column_names, labels.columns, strict=True)) | {
        "step": steps.astype(np.int32),
        "action": joined("actions", pa.int64()),
        "advice": joined("advice", pa.int64()),
        "sentence": joined("sentences", pa.string()),
        "goal": joined("goals", pa.string()),
        "achieved": pa.array(achieved, pa.list_(pa.string())),
        "reward": joined("rewards", pa.float64()),
        "terminated": is_last & np.array([one.terminated for one in recordings])[episodes],
        "truncated": is_last & np.array([one.truncated for one in recordings])[episodes],
    }
    finals = {}
    for name in (*recordings[0].observations, *recordings[0].state):
        parts = [unpacked((one.observations | one.state)[name], one.layouts[name]) for one in recordings]
        columns[name] = _column([part[:-1] for part in parts], is_fixed=name != "grid")
        if name != "mission":
            last = _column([part[-1:] for part in parts], is_fixed=False)
            finals[f"final_{name}"] = last.take(pa.array(episodes, mask=~is_last))
        if name == "grid":
            columns["grid_shape"] = pa.array([part.shape[1:] for part in parts]).take(episodes)
    table = {name: columns[name] for name in FIELDS if name in columns} | finals
    for name in numbers:
        values = (one.numbers.get(name, [math.nan] * (len(one.actions) + 1))[1:] for one in recordings)
        table[column_of(name)] = pa.array(list(chain.from_iterable(values)), pa.float64(), from_pandas=True)
    return pa.table(table)


def _column(parts: Sequence[list[str] | NDArray[Any]], is_fixed: bool) -> Any:
    """Join the episodes' parts. An entry with axes becomes a flat list, of one length if it `is_fixed`."""
    if isinstance(parts[0], list):
        return pa.array(list(chain.from_iterable(parts)), pa.string())
    flat, sizes = np.concatenate(parts, axis=None), [np.size(part[0]) for part in parts]
    if parts[0].ndim == 1:
        return pa.array(flat)
    if is_fixed:
        return pa.FixedSizeListArray.from_arrays(flat, sizes[0])
    return pa.ListArray.from_arrays(np.append(0, np.repeat(sizes, list(map(len, parts))).cumsum()), flat)
