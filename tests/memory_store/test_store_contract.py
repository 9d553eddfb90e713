"""What every store does with runs and trajectories."""

import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from lcn_sen.errors import ConflictError, InputError, NotFoundError
from lcn_sen.records import Cause, DroppedRule, Finding, MissionGoal, Point, ReturnPoint, RunState
from lcn_sen.storage import Page, Query, RunQuery, Tally, TaskStatistics
from lcn_sen_memory.json_lines import every
from samples import a_run, an_episode, at, fill, ids


def test_records_come_back_whole(store):
    run = a_run(
        task="Tür '%' 部屋 *",
        seed=2**63 - 1,
        knowledge={"rooms": [1, None, 0.1, "é"]},
        curve=(Point(1, 1),),
        return_curve=(ReturnPoint(1, -0.1),),
        rules=(Finding("lava ends the episode", 2, 3, episode=1, step=4),),
        dropped_rules=(DroppedRule(Finding("sand wins", 1, 1), 1),),
        first_success_episode=1,
    )
    episode = an_episode(run, 1, experiments=(0,))
    store.commit(run, [episode])
    assert store.get_run("a") == store.latest_run(run.key) == run
    assert store.get_trajectory("a-1") == store.best(run.key) == store.best_of_task(run.task.name) == episode
    assert store.episodes("a") == [episode.summary()]
    assert ids(store, task=unicodedata.normalize("NFD", run.task.name)) == ["a-1"]


def test_failures_come_back_with_their_causes_and_are_found_by_them(store):
    goals = (MissionGoal("open a door", 0), MissionGoal("go to a key", None))
    for run in (a_run("a", episodes=4), a_run("b", "other", episodes=4)):
        episodes = [
            an_episode(run, 1, 0, "open a door", cause=Cause.LAVA, reason="hot", failed_at=0, goals=goals),
            an_episode(run, 2, 0, "go to a key", cause=Cause.LAVA),
            an_episode(run, 3, 0, "open a door", cause=Cause.NO_KEY),
            an_episode(run, 4, 0, "open a door"),
        ]
        store.commit(run, episodes)
    assert store.trajectories(Query(run_id="b")).items == episodes[::-1]
    assert [episode.format for episode in episodes] == [2, 2, 2, 1]
    assert ids(store, cause=Cause.NO_KEY) == ["b-3", "a-3"]
    assert (
        ids(store, cause=Cause.LAVA, task="maze")
        == ids(store, cause=Cause.LAVA, run_id="a")
        == ["a-2", "a-1"]
    )
    assert ids(store, cause=Cause.LAVA, words="door") == ["b-1", "a-1"]
    assert (
        ids(store, cause=Cause.LAVA, success=True)
        == ids(store, cause=Cause.LAVA, success=True, words="door")
        == []
    )
    store.delete(ids=["a-3"])
    store.delete(run_id="b")
    assert store.trajectories(Query(cause=Cause.NO_KEY, limit=1)) == Page([], None)


@pytest.mark.parametrize(
    ("about", "found"),
    [
        ("keys", [5, 3, 2, 1]),
        ("Red keys", [5, 3, 1]),
        ("key, red", [5, 3, 1]),
        ("red ball blue key", [2]),
        ("gray box", [4]),
        ("red", [5, 3, 2, 1]),
        ("blue ball", [3]),
        ("get keys", [5, 1]),
        ("unpack a crate", [4]),
        ("place the ball", [3, 2]),
        ("red key, purple goal", []),
        ("?", []),
    ],
)
def test_about_keeps_a_verb_and_a_color_with_their_thing(store, about, found):
    run, sentences = (
        a_run(episodes=5),
        [
            "pick up the red key",
            "put the red ball next to the blue key",
            "put the blue ball next to the red key",
            "open all grey boxes",
            "take the key that is red and a ball",
        ],
    )
    store.commit(run, [an_episode(run, number, 0, text) for number, text in enumerate(sentences, 1)])
    assert ids(store, about=about) == [f"a-{number}" for number in found]
    assert [found.episode for found in every(store.trajectories, Query(about=about, words="the"))] == [
        number for number in found if number != 4
    ]
    assert store.count(Query(about=about, limit=1)) == (len(found), True)


def test_about_finds_several_things_in_several_sentences(store):
    run = a_run(episodes=3)
    said = ["pick up the blue key", "pick up the blue key", "pick up the red key"]
    store.commit(run, [an_episode(run, n, n % 2, text) for n, text in enumerate(said, 1)])
    assert ids(store, about="take a blue key and open a red door") == ["a-1"]


def test_about_finds_a_failure_by_what_lcn_made_of_its_mission(store):
    run, goals = a_run(episodes=2), (MissionGoal("pick up the green ball", None),)
    store.commit(run, [an_episode(run, 1, 0, mission="snag the emerald", goals=goals), an_episode(run, 2, 0)])
    assert ids(store, about="take a green ball") == ["a-1"]


def test_thousands_of_solved_missions_do_not_bury_a_rare_subgoal(store):
    run = a_run(episodes=5004, episodes_wanted=5004)
    episodes = [
        an_episode(run, 1, 1, "unpack the red box"),
        an_episode(run, 2, 0, mission="go to a door and open a box"),
        an_episode(run, 3, 1, "move aside the red box", mission="pick up a box and open a door"),
        *(
            an_episode(run, n, 1, mission="open a door, go to a box and pick up a key")
            for n in range(4, 5005)
        ),
    ]
    for start in range(0, len(episodes), 1000):
        store.commit(run, episodes[start : start + 1000])
    assert store.trajectories(Query(about="open the box")) == Page(episodes[1::-1], None)
    assert store.trajectories(Query(about="take the box")) == Page([episodes[2]], None)
    assert store.trajectories(Query(about="go to the box", limit=1)).items == episodes[-1:]


def test_a_search_and_a_count_stop_after_a_thousand_trajectories(store):
    run = a_run(episodes=1002)
    near_misses = [an_episode(run, number, 1, "a red ball and a key") for number in range(2, 1003)]
    store.commit(run, [an_episode(run, 1, 1, "a red key"), *near_misses])
    page = store.trajectories(Query(about="red key"))
    assert page.items == []
    assert ids(store, about="red key", page=page.next_page) == ["a-1"]
    assert store.count(Query(about="red key")) == (0, False)
    assert store.count(Query(words="red key")) == (1000, False)
    assert store.count(Query(run_id="a", success=True)) == (1002, True)


def test_what_is_not_stored_is_absent(store):
    fill(store, a_run(), [1])
    for name in ("", "b", "*", "é", "a\0", "a" * 5000):
        lookups = (
            store.get_run,
            store.get_trajectory,
            store.best,
            store.best_of_task,
            store.latest_run,
            store.episodes,
        )
        assert not any(look_up(name) for look_up in lookups), name


def test_the_best_trajectory_is_the_first_of_the_shortest_rewarded_ones(store):
    run = fill(store, a_run(), [0, 15, 3, 3, 4])
    fill(store, a_run("b", "other"), [1])
    fill(store, a_run("c", recipe="paper"), [1])
    assert store.best(run.key).id == "a-3"


def test_the_latest_run_is_the_newest_that_has_played(store):
    for run in (a_run(created=at(1)), a_run("b"), a_run("c", episodes=0, created=at(2))):
        store.commit(run, [])
    assert store.latest_run(a_run().key).id == "a"


def test_a_repeated_or_late_commit_changes_nothing(store):
    early, late = a_run(episodes=1), a_run(episodes=2)
    for delay, run in enumerate((early, late, late, early)):
        store.commit(run, [an_episode(run, run.episodes, created=at(delay))])
    assert ids(store) == ["a-2", "a-1"]
    assert (store.get_run("a"), store.get_trajectory("a-1").created) == (late, at(0))
    assert store.statistics().tasks == [TaskStatistics("maze", 1, 2, 0)]


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (an_episode(a_run("b"), 2), "run_id"),
        (an_episode(a_run(), 3), "episode"),
        (an_episode(a_run(task="other"), 2), "key"),
    ],
)
def test_a_commit_with_one_bad_trajectory_stores_nothing(store, bad, field):
    with pytest.raises(InputError, match=rf"trajectories\[1\].{field}"):
        store.commit(a_run(episodes=2), [an_episode(a_run(), 1), bad])
    assert (store.get_run("a"), ids(store)) == (None, [])


def test_one_run_cannot_take_another_s_id(store):
    run = fill(store, a_run(), [1])
    with pytest.raises(ConflictError, match="taken by another run"):
        fill(store, a_run(seed=1), [1, 1])
    assert store.get_run("a") == run


def test_concurrent_writers_lose_nothing(store):
    def write(name):
        for number in range(1, 6):
            store.commit(a_run(name, episodes=number), [an_episode(a_run(name), number)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert len(ids(store)) == 20
    assert store.statistics().cursor == 40


def test_every_query_pages_through_exactly_what_matches(store):
    draw = random.Random(0)
    sentences = ["take the blue key", "take the green key", "Open the BLUE door!", "keys"]
    stored = []
    for run in (a_run("a", episodes=60), a_run("b", episodes=60), a_run("c", "other", episodes=60)):
        batch = [
            an_episode(run, number, number % 5, draw.choice(sentences), created=at(draw.randrange(20)))
            for number in range(1, 61)
        ]
        store.commit(run, batch)
        stored += batch
    stored.sort(key=lambda item: (item.created, item.run_id, item.episode), reverse=True)

    def says(trajectory, words):
        said = [trajectory.attempts[0].sentence, *trajectory.sentences]
        return any(set(words.lower().split()) <= set(text.lower().strip("!").split()) for text in said)

    filters = {
        "task": (["maze", "other", "none"], lambda item, task: item.task == task),
        "run_id": (["a", "c"], lambda item, run_id: item.run_id == run_id),
        "success": ([True, False], lambda item, success: item.success == success),
        "since": ([at(3), at(9)], lambda item, since: item.created >= since),
        "until": ([at(9), at(15)], lambda item, until: item.created < until),
        "words": (["blue", "KEY blue", "key", "red door", "red key"], says),
    }
    for _ in range(60):
        chosen = {
            name: draw.choice(filters[name][0]) for name in draw.sample(list(filters), draw.randrange(4))
        }
        found, page = [], None
        while page := (answer := store.trajectories(Query(**chosen, limit=17, page=page))).next_page:
            found += answer.items
        matching = [item for item in stored if all(filters[name][1](item, chosen[name]) for name in chosen)]
        assert found + answer.items == matching, chosen


def test_a_page_token_outlives_writes_and_deletions(store):
    fill(store, a_run(), [1, 1, 1, 1])
    first = store.trajectories(Query(limit=2))
    store.delete(ids=["a-3"])
    store.commit(a_run(episodes=5), [an_episode(a_run(), 5)])
    assert ids(store, page=first.next_page) == ["a-2", "a-1"]
    with pytest.raises(InputError, match="page: this is not"):
        ids(store, page="a-3")


def test_a_page_of_long_trajectories_ends_early_and_goes_on(store):
    run = a_run(episodes=400)
    store.commit(run, [an_episode(run, number, actions="2" * 10_000) for number in range(1, 401)])
    assert 0 < len(store.trajectories(Query(limit=400)).items) < 400
    assert len(set(ids(store))) == 400


def test_runs_are_listed_by_task_and_state(store):
    for delay, (name, task) in enumerate([("a", "maze"), ("b", "other"), ("c", "maze")]):
        store.commit(a_run(name, task, created=at(delay)), [])
    store.cancel("a")

    def listed(**filters):
        return [run.id for run in store.runs(RunQuery(**filters)).items]

    assert listed(task="maze") == ["c", "a"]
    assert listed(state=RunState.RUNNING) == ["c", "b"]
    assert listed(task="maze", state=RunState.CANCELLED) == ["a"]
    assert listed(page=store.runs(RunQuery(limit=2)).next_page) == ["a"]


def test_the_oldest_failures_are_evicted_but_no_success_or_summary(store):
    run = fill(store, a_run(), [3] + [0] * 60)
    assert ids(store) == [f"a-{number}" for number in (*range(61, 11, -1), 1)]
    assert store.best(run.key).id == "a-1"
    assert [summary.episode for summary in store.episodes("a", after=1, limit=3)] == [2, 3, 4]
    store.commit(run, [an_episode(run, 2, 0)])
    assert store.get_trajectory("a-2") is None


def test_deleting(store):
    runs = [fill(store, run, [1, 2]) for run in (a_run(), a_run("b", "other"), a_run("c", "other"))]
    with pytest.raises(NotFoundError, match="nothing was deleted"):
        store.delete(ids=["a-1", "a-7"])
    assert store.delete() == Tally()
    assert store.delete(ids=["a-1", "a-1"]) == Tally(0, 1)
    assert store.best(runs[0].key).id == "a-2"
    assert store.delete(task="other") == Tally(2, 4)
    assert ids(store) == ids(store, words="door") == ["a-2"]
    assert store.delete(run_id="a") == Tally(1, 1)
    assert (store.latest_run(runs[0].key), store.episodes("a"), store.statistics().tasks) == (None, [], [])


@pytest.mark.parametrize("victim", [{"run_id": "a"}, {"task": "maze"}, {"ids": ["a-1", "a-2"]}], ids=str)
def test_a_run_that_is_deleted_while_it_plays_stays_deleted_until_it_is_imported(store, victim):
    run, later = fill(store, a_run(), [1, 1]), a_run(episodes=3)
    store.delete(**victim)
    with pytest.raises(ConflictError, match="run a was deleted"):
        store.commit(later, [an_episode(later, 3)])
    assert (store.get_run("a"), ids(store), store.statistics().tasks) == (None, [], [])
    store.restore([run, an_episode(run, 2)])
    store.commit(later, [an_episode(later, 3)])
    assert ids(store) == ["a-3", "a-2"]


def test_a_watcher_gets_what_is_new_and_can_go_on_from_a_cursor(store):
    fill(store, a_run("old"), [1])
    watching = store.watch()
    run = fill(store, a_run(), [1, 0])
    entries = list(islice(watching, 3))
    assert [entry.record for entry in entries] == [an_episode(run, 1, 1), an_episode(run, 2, 0), run]
    assert next(store.watch(entries[0].cursor)) == entries[1]
    with pytest.raises(ConflictError, match="after: the cursor"):
        next(store.watch(entries[-1].cursor + 1))


def test_a_key_of_any_length_is_not_normalized_in_full(store):
    """Normalizing this would take an hour."""
    name = "\u0301\u0316" * 1_000_000
    assert (store.best(name), store.latest_run(name), store.delete(task=name)) == (None, None, Tally())


def test_a_deletion_that_names_its_victims_in_two_ways_is_refused(store):
    fill(store, a_run(), [1])
    fill(store, a_run("b"), [1])
    for both in ({"task": "maze", "run_id": "a"}, {"ids": ["a-1"], "run_id": "b"}):
        with pytest.raises(InputError, match="only one of ids, run_id and task"):
            store.delete(**both)
    assert len(ids(store)) == 2
