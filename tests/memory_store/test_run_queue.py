"""How every store shares runs between orchestrators."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lcn_sen.errors import ConflictError, InputError, NotFoundError
from lcn_sen.records import RunState
from samples import a_run, an_episode, at, ids
from waiting import eventually

LONG, BRIEF = 600, 0.01


def play(store, run, lease, **changes):
    run = run.model_copy(update={"episodes": run.episodes + 1} | changes)
    store.commit(run, [an_episode(run, run.episodes)], lease)
    return run


def test_runs_are_claimed_oldest_first_and_a_retry_claims_no_second(store):
    for name, delay in [("b", 1), ("a", 0)]:
        assert store.enqueue(a_run(name, episodes=0, created=at(delay))).state is RunState.QUEUED
    assert [store.claim(lease, LONG).id for lease in ("one", "one", "two")] == ["a", "a", "b"]
    assert store.claim("three", LONG) is None
    assert (store.get_run("a").state, store.statistics().active_runs) == (RunState.RUNNING, 2)


def test_of_many_claimants_one_gets_the_run(store):
    store.enqueue(a_run(episodes=0))
    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(lambda lease: store.claim(lease, LONG), "abcdefgh"))) == 1


def test_enqueueing_again_is_harmless_but_not_for_another_run(store):
    assert store.enqueue(a_run(episodes=0)) == store.enqueue(a_run(episodes=0, created=at(1)))
    with pytest.raises(ConflictError, match="taken by another run"):
        store.enqueue(a_run(episodes=0, seed=1))
    assert store.statistics().active_runs == 1


def test_a_stale_holder_can_no_longer_write(store):
    store.enqueue(a_run(episodes=0))
    run = play(store, store.claim("old", LONG), "old")
    store.renew("a", "old", BRIEF)
    assert eventually(lambda: store.claim("new", LONG)) == run
    for lease in ("old", ""):
        with pytest.raises(ConflictError, match="lease"):
            play(store, run, lease)
    with pytest.raises(ConflictError, match="lease"):
        store.renew("a", "old", LONG)
    store.release("a", "old", "too late")
    assert play(store, run, "new") == store.get_run("a")
    assert ids(store) == ["a-2", "a-1"]


def test_the_last_commit_ends_the_lease_and_can_be_repeated(store):
    store.enqueue(a_run(episodes=0, episodes_wanted=1))
    run = store.claim("mine", LONG)
    for _ in range(2):
        finished = play(store, run, "mine", state=RunState.FINISHED)
    assert store.cancel("a") == store.resume("a") == finished
    assert store.statistics().active_runs == 0


def test_a_released_run_waits_again_and_a_failed_one_until_it_is_resumed(store):
    store.enqueue(a_run(episodes=0))
    play(store, store.claim("first", LONG), "first")
    store.release("a", "first")
    assert store.claim("second", LONG).episodes == 1
    store.release("a", "second", "sen service: away")
    assert (store.get_run("a").state, store.get_run("a").error) == (RunState.FAILED, "sen service: away")
    assert store.claim("third", LONG) is None
    assert store.resume("a").error == ""
    assert store.claim("third", LONG).episodes == 1


@pytest.mark.parametrize("stop", [lambda store: store.cancel("a"), lambda store: store.delete(run_id="a")])
def test_a_cancelled_or_deleted_run_takes_no_more_episodes(store, stop):
    store.enqueue(a_run(episodes=0))
    run = store.claim("mine", LONG)
    stop(store)
    with pytest.raises(ConflictError):
        play(store, run, "mine")
    assert (ids(store), store.statistics().active_runs) == ([], 0)


def test_bad_terms_and_unknown_runs_are_named(store):
    for lease, seconds, field in [("", 1, "lease"), ("a", 0, "seconds"), ("a", float("nan"), "seconds")]:
        with pytest.raises(InputError, match=f"{field}: "):
            store.claim(lease, seconds)
    for change in (store.cancel, store.resume):
        with pytest.raises(NotFoundError, match="no run 'a'"):
            change("a")
