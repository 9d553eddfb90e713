import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from lcn_sen import InputError, Subgoal, Target, Verb
from lcn_sen.records import Attempt, Line, Outcome, Run, TaskRef, Trajectory
from lcn_sen.vocabulary import Qualifier
from lcn_sen_memory import Query, SqliteStore, open_store

NOW = datetime(2026, 1, 2, tzinfo=UTC)
BALL = Target.parse("red ball")


def a_run(run_id="a", task="maze", episodes=1):
    task = TaskRef(name=task, digest=f"{task}-digest", definition="{}")
    return Run(
        id=run_id, task=task, recipe="default", seed=0, created=NOW, episodes_wanted=9, episodes=episodes
    )


def an_episode(run, episode, sentences=2):
    subgoal = Subgoal(Verb.PUT_NEXT_TO, BALL, BALL._replace(qualifier=Qualifier.LEFT))
    return Trajectory(
        run_id=run.id,
        episode=episode,
        task=run.task.name,
        key=run.key,
        created=NOW,
        success=sentences > 0,
        replayed=False,
        solution=(Line("open the red door", (BALL,)),) * sentences,
        attempts=(Attempt("'); DROP TABLE runs; --", subgoal, 0, Outcome.DONE),),
        actions="0125",
    )


def ids(store, **filters):
    return [each.id for each in store.trajectories(Query(**filters))]


def test_records_come_back_whole_after_reopening(store):
    run = a_run(task="Tür '%' 部屋").model_copy(update={"knowledge": {"rooms": [1, None]}})
    store.commit(run, [an_episode(run, 1)])
    with closing(open_store(f"sqlite:///{store.path}")) as reopened:
        assert reopened.run("a") == reopened.latest_run(run.key) == run
        assert reopened.trajectories(Query(task=run.task.name)) == [an_episode(run, 1)]


def test_the_best_trajectory_is_the_first_of_the_shortest_rewarded_ones(store):
    run, other = a_run(), a_run("b", "other")
    assert store.best(run.key) is None
    store.commit(
        run, [an_episode(run, number, length) for number, length in enumerate([0, 5, 3, 3, 4], start=1)]
    )
    store.commit(other, [an_episode(other, 1, 1)])
    assert store.best(run.key).id == "a-3"


def test_a_repeated_or_late_commit_changes_nothing(store):
    early, late = a_run(episodes=1), a_run(episodes=2)
    for run in (early, late, late, early):
        store.commit(run, [an_episode(run, run.episodes)])
    assert ids(store) == ["a-2", "a-1"]
    assert store.run("a") == late


def test_a_commit_that_fails_halfway_stores_nothing(store):
    store.commit(a_run(), [an_episode(a_run(), 1)])
    store._connection.execute("PRAGMA max_page_count = 40")
    with pytest.raises(InputError, match="full"):
        store.commit(a_run(episodes=2000), [an_episode(a_run(), number) for number in range(2, 2000)])
    assert store.run("a").episodes == 1
    assert ids(store) == ["a-1"]


def test_queries_filter_and_page(store):
    for run in (a_run(), a_run("b", "other")):
        store.commit(run, [an_episode(run, number, number % 2) for number in (1, 2, 3)])
    assert ids(store, task="maze") == ["a-3", "a-2", "a-1"]
    assert ids(store, run_id="b", success=True) == ["b-3", "b-1"]
    assert ids(store, success=False) == ["b-2", "a-2"]
    assert ids(store, limit=2, before="b-2") == ["b-1", "a-3"]
    with pytest.raises(InputError, match="no trajectory 'c-1'"):
        ids(store, before="c-1")


def test_deleting(store):
    for run in (a_run(), a_run("b", "other"), a_run("c", "other")):
        store.commit(run, [an_episode(run, 1), an_episode(run, 2)])
    with pytest.raises(InputError, match="nothing was deleted"):
        store.delete(ids=["a-1", "a-7"])
    assert store.delete() == 0
    assert store.delete(ids=["a-1", "a-1"]) == 1
    assert store.delete(task="other") == 4
    assert ids(store) == ["a-2"]
    assert store.run("b") is None
    assert store.delete(run_id="a") == 1
    assert store.latest_run(a_run().key) is None


def test_writers_can_share_a_new_file(tmp_path):
    def write(name):
        with closing(SqliteStore(tmp_path / "shared.sqlite")) as store:
            for number in range(1, 6):
                store.commit(a_run(name, episodes=number), [an_episode(a_run(name), number)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    with closing(SqliteStore(tmp_path / "shared.sqlite")) as store:
        assert len(ids(store, limit=99)) == 20


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "store format 2; this release reads format 1"),
        ("PRAGMA application_id = 0", "another program's database"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_this_release_s_store_is_refused_and_left_alone(store, statement, message):
    if statement:
        with closing(sqlite3.connect(store.path)) as database:
            database.execute(statement)
    else:
        store.path.write_text("my notes\n" * 100)
    before = store.path.read_bytes()
    with pytest.raises(InputError, match=message):
        SqliteStore(store.path)
    assert store.path.read_bytes() == before


@pytest.mark.parametrize("url", ["memory.sqlite", "sqlite:///", "postgres://localhost/db"])
def test_a_bad_url_shows_a_good_one(url):
    with pytest.raises(InputError, match="sqlite:///PATH"):
        open_store(url)
