import shutil
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from lcn_sen import records
from lcn_sen.errors import ExhaustedError, InputError
from lcn_sen.storage import AgeQuery, RunQuery
from lcn_sen_memory import open_store
from samples import a_run, at, fill, ids


@pytest.fixture
def store(empty_store):
    return empty_store("sqlite")


def test_a_full_disk_is_a_clear_error_that_damages_nothing(store):
    run = fill(store, a_run(), [1])
    # SQLite reports this limit just as it does a full disk.
    store.backend._database.execute("PRAGMA max_page_count = 40")
    with pytest.raises(ExhaustedError, match="disk is full"):
        fill(store, run, [1] * 1000)
    assert (store.get_run("a"), ids(store)) == (run, ["a-1"])
    store.backend._database.execute("PRAGMA max_page_count = 100000")
    fill(store, run, [1] * 1000)
    assert len(ids(store)) == 1000


def test_listing_runs_does_not_check_their_knowledge_again(store, monkeypatch):
    run = a_run(knowledge={"trials": [[1, [2.5, None]]]})
    store.commit(run, [])
    monkeypatch.setattr(records, "MAX_KNOWLEDGE_DEPTH", 1)
    assert store.runs(RunQuery()).items == [run]


@pytest.mark.parametrize("text", [b'{"id": "a', b"[]", b'{"knowledge": 1}'])
def test_a_damaged_run_is_named(store, text):
    store.backend.write(lambda _, changes: changes.records.update({"run/a": zlib.compress(text)}))
    with pytest.raises(InputError, match="the stored record run/a cannot be read"):
        store.get_run("a")


def on_a_disk(monkeypatch, total, free):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=total, free=free()))


def test_a_filling_disk_warns_first_and_keeps_room_to_delete(store, monkeypatch):
    on_a_disk(monkeypatch, 2**20, lambda: 2**20 - store.backend.path.stat().st_size)
    seen = []

    def keep_playing():
        for number in range(1000):
            seen.append(store.capacity().fullness)
            fill(store, a_run(f"r{number}", state="finished"), [1] * 25)

    with pytest.raises(ExhaustedError, match="its disk is full"):
        keep_playing()
    assert list(dict.fromkeys(seen)) == ["ok", "nearly full", "full"]
    assert store.backend.path.stat().st_size <= 0.75 * 2**20
    store.delete_old(AgeQuery(before=at(100)))
    assert store.capacity().fullness == "ok"
    fill(store, a_run("after"), [1] * 25)


@pytest.mark.parametrize(
    ("free", "fullness"), [(1000, "ok"), (200, "nearly full"), (20, "full"), (0, "full")]
)
def test_other_files_fill_a_small_store_s_disk(store, monkeypatch, free, fullness):
    on_a_disk(monkeypatch, 2**40, lambda: free * 2**20)
    assert store.capacity().fullness == fullness


@pytest.mark.parametrize(("name", "total"), [(":memory:", 2**40), ("sizeless.sqlite", 0)])
def test_a_store_without_a_known_disk_is_never_full(tmp_path, monkeypatch, name, total):
    monkeypatch.chdir(tmp_path)
    on_a_disk(monkeypatch, total, lambda: 0)
    with closing(open_store(f"sqlite:///{name}")) as store:
        fill(store, a_run(), [1] * 50)
        assert store.capacity() == (0, 0, "ok")


def test_writers_can_share_a_new_file(tmp_path):
    url = f"sqlite:///{tmp_path / 'shared.sqlite'}"

    def write(name):
        with closing(open_store(url)) as store:
            for count in range(1, 6):
                fill(store, a_run(name), [1] * count)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    with closing(open_store(url)) as store:
        assert len(ids(store)) == 20


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 1", "store format 1; this release reads format 2"),
        ("PRAGMA user_version = 3", "store format 3; this release reads format 2"),
        ("PRAGMA application_id = 0", "another program's database"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_this_release_s_store_is_refused_and_left_alone(store, statement, message):
    path = store.backend.path
    if statement:
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    else:
        path.write_text("my notes\n" * 100)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        open_store(f"sqlite:///{path}")
    assert path.read_bytes() == before


@pytest.mark.parametrize("url", ["memory.sqlite", "sqlite:///", "postgres://localhost/db"])
def test_a_bad_url_shows_a_good_one(url):
    with pytest.raises(InputError, match="sqlite:///PATH"):
        open_store(url)
