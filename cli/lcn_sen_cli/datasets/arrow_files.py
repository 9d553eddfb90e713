"""Appends episodes to a Minari dataset of Arrow or Parquet files.

Minari reads an info of one axis, but once it has copied that, as in combining datasets, it cannot read it
again. Its own writer cannot mark text as having a second axis, which this one does.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet


def append_episodes(
    data: Path, first: int, episodes: Iterable[tuple[Any, dict[str, Any]]], suffix: str, adds_axes: bool
) -> None:
    """Each episode is an `EpisodeBuffer` with its metadata. `first` is the first one's id."""
    for number, (buffer, about) in enumerate(episodes, first):
        seen = buffer.observations
        padded = ("actions", "rewards", "terminations", "truncations")
        table = pa.table(
            {
                "observations": _struct(seen, False) if isinstance(seen, dict) else _column(seen),
                **{name: np.pad(getattr(buffer, name), (0, 1)) for name in padded},
                "infos": _struct(buffer.infos, adds_axes),
            }
        )
        (folder := data / str(number)).mkdir()
        if suffix == "parquet":
            pyarrow.parquet.write_table(table, folder / "part-0.parquet")
        else:
            pyarrow.feather.write_feather(table, folder / "part-0.arrow", "uncompressed")
        options = {"options": buffer.options} if buffer.options else {}
        (folder / "metadata.json").write_text(json.dumps({"id": number} | about | options))


def _struct(parts: dict[str, Any], notes_shapes: bool) -> Any:
    columns, fields = list(map(_column, parts.values())), []
    for (name, values), column in zip(parts.items(), columns, strict=True):
        shape = ",".join(map(str, np.shape(values[0]) or (1,)))
        fields.append(pa.field(name, column.type, metadata={"shape": shape} if notes_shapes else None))
    return pa.StructArray.from_arrays(columns, fields=fields)


def _column(values: Any) -> Any:
    if not np.ndim(values[0]):
        return pa.array(values)
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values[0].size)
