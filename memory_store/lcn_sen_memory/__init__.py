"""Stores for runs and their trajectories.

>>> with closing(open_store("sqlite:///memory.sqlite")) as store:
...     newest = store.trajectories(Query(task="nine-room", limit=5))
"""

import os
from pathlib import Path

from platformdirs import user_data_path

from lcn_sen.errors import InputError
from lcn_sen_memory.query import Query
from lcn_sen_memory.sqlite_store import SqliteStore

__all__ = ["Query", "SqliteStore", "open_store"]

_SQLITE = "sqlite:///"


def store_path(url: str | None) -> Path:
    if url is None:
        return user_data_path("lcn-sen") / "memory.sqlite"
    if not url.startswith(_SQLITE) or url == _SQLITE:
        raise InputError("a store's URL is sqlite:///PATH, such as sqlite:///memory.sqlite")
    # Unlike Path.expanduser, this leaves a name such as "~old.sqlite" alone.
    return Path(os.path.expanduser(url.removeprefix(_SQLITE)))  # noqa: PTH111


def open_store(url: str | None = None) -> SqliteStore:
    """Open `sqlite:///PATH`, or the user's own store. An absolute path makes four slashes."""
    return SqliteStore(store_path(url))
