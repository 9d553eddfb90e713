"""Appends episodes to a Minari dataset's HDF5 file.

Minari's own writer makes every array resizable, which takes four times as long and more than twice the space.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

_PARTS = "observations", "actions", "rewards", "terminations", "truncations", "infos"
_TEXT = h5py.string_dtype()


def append_episodes(data: Path, first: int, episodes: Iterable[tuple[Any, dict[str, Any]]]) -> None:
    """Each episode is an `EpisodeBuffer` with its metadata. `first` is the first one's id."""
    with h5py.File(data / "main_data.hdf5", "a", track_order=True) as file:
        for number, (buffer, about) in enumerate(episodes, first):
            group = h5py.h5g.create(file.id, b"episode_%d" % number)
            _write(group, {part: getattr(buffer, part) for part in _PARTS})
            options = {f"options/{name}": value for name, value in (buffer.options or {}).items()}
            for name, value in ({"id": number} | about | options).items():
                array = _array([value])[0, ...]
                h5py.h5a.create(group, name.encode(), _type(array.dtype), _space(())).write(array)


def _write(group: Any, parts: Mapping[str, Any]) -> None:
    for name, values in parts.items():
        if isinstance(values, dict):
            _write(h5py.h5g.create(group, name.encode()), values)
        else:
            array = _array(values)
            dataset = h5py.h5d.create(group, name.encode(), _type(array.dtype), _space(array.shape))
            dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, array)


def _array(values: Any) -> NDArray[Any]:
    return np.array(values, _TEXT) if isinstance(values[0], str) else np.ascontiguousarray(values)


@lru_cache
def _type(dtype: np.dtype[Any]) -> Any:
    return h5py.h5t.py_create(dtype, logical=True)


@lru_cache(1024)
def _space(shape: tuple[int, ...]) -> Any:
    return h5py.h5s.create_simple(shape)
