import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lcn_sen.errors import ExhaustedError, InputError
from lcn_sen_memory import open_store
from samples import a_run, fill, ids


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
