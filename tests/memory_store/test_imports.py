"""An import is all or nothing, in small writes, beside other callers."""

import tracemalloc
from contextlib import closing, suppress
from itertools import count, islice

import pytest
import redis

from lcn_sen.errors import ConflictError, ExhaustedError, UnavailableError
from lcn_sen.records import RunState
from lcn_sen.storage import RunQuery, Tally
from lcn_sen_experiments.processes import RedisProcess, ServiceProcess
from lcn_sen_memory import importing, layout, open_store, restoring, staging
from lcn_sen_memory.backend import STEP_ENTRIES, STEP_RECORDS
from lcn_sen_memory.json_lines import every, records_of
from samples import a_run, an_episode, fill, ids
from waiting import eventually


@pytest.fixture(params=["sqlite", "redis"])
def kind(request):
    return request.param


@pytest.fixture
def local(kind, empty_store):
    return empty_store(kind)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(restoring, "STEP_RECORDS", 2)
    monkeypatch.setattr(staging, "STEP_RECORDS", 6)


def backup(episodes, name="new", **fields):
    yield (run := a_run(name, episodes=episodes, episodes_wanted=100_000, **fields))
    yield from (an_episode(run, number) for number in range(1, episodes + 1))


def all_that_shows(store):
    return (
        list(records_of(store, every(store.runs, RunQuery()))),
        [[run.id for run in store.runs(RunQuery(state=state)).items] for state in RunState],
        (ids(store), ids(store, words="red door"), ids(store, task="maze"), store.best(a_run().key)),
        store.statistics()[:2],
    )


def leftovers(store):
    if hasattr(store.backend, "path"):
        query = "SELECT name FROM records UNION SELECT name FROM shelves"
        names = [name for (name,) in store.backend._database.execute(query)]
    else:
        client = store.backend._redis
        names = [name.decode() for name in client.keys() + client.hkeys("{lcn-sen}:records")]
    return [name for name in names if layout.STAGED in name or layout.IMPORT in name]


def after_each_write(store, patch, act):
    """`act` takes the write's number and its changes."""
    write, numbers = store.backend.write, count(1)

    def watched(plan):
        planned = []
        result = write(lambda reader, changes: planned.append(changes) or plan(reader, changes))
        act(next(numbers), planned[-1])
        return result

    patch.setattr(store.backend, "write", watched)


def die_after(store, writes, records):
    """Import as a process that is killed then would. Return whether it came to that."""

    def away(_):
        raise UnavailableError("killed")

    with pytest.MonkeyPatch.context() as patch, suppress(UnavailableError):
        patch.setattr(staging, "LEASE_SECONDS", 0)
        after_each_write(
            store, patch, lambda number, _: number == writes and patch.setattr(store.backend, "write", away)
        )
        store.restore(records)
    return bool(leftovers(store))


def published(store, records):
    """Leave an import published, but not moved down."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importing, "write_in_steps", lambda *_: None)
        patch.setattr(staging, "LEASE_SECONDS", 0)
        store.restore(records)


def test_a_killed_importer_leaves_all_or_nothing_and_is_cleared_up_after(local, small_parts):
    def start():
        local.delete(task="maze")
        local.restore(backup(2, "old"))
        return all_that_shows(local)

    records = [*backup(3), *backup(4, "old", state=RunState.FINISHED)]
    nothing = start()
    assert local.restore(records) == Tally(1, 5)
    everything, outcomes = all_that_shows(local), []
    assert everything[1] == [[], ["new"], ["old"], [], []]
    while start() and die_after(local, len(outcomes) + 2, records):
        outcomes.append([nothing, everything].index(shown := all_that_shows(local)))
        local.tidy()
        assert (all_that_shows(local), leftovers(local)) == (shown, [])
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(0), outcomes.count(1)) > 3


def test_commits_alone_clear_up_after_a_killed_importer(local, small_parts):
    assert die_after(local, 4, backup(9))
    for episodes in range(1, 12):
        fill(local, a_run(), [1] * episodes)
    assert (leftovers(local), local.get_run("new")) == ([], None)


def test_the_store_service_clears_up_after_a_killed_importer(empty_store, small_parts, tmp_path):
    store = empty_store("sqlite")
    assert die_after(store, 4, backup(9))
    with ServiceProcess("store", tmp_path, store=f"sqlite:///{store.backend.path}") as service:
        service.ready()
        eventually(lambda: not leftovers(store))


def test_a_published_import_can_be_changed_before_it_has_settled(local):
    published(local, [*backup(3), *backup(2, "gone")])
    local.cancel("new")
    assert (local.delete(ids=["new-2"]), local.delete(run_id="gone")) == (Tally(0, 1), Tally(1, 2))
    assert (ids(local), local.get_run("new").state) == (["new-3", "new-1"], RunState.CANCELLED)
    assert (local.runs(RunQuery(state=RunState.RUNNING)).items, leftovers(local)) == ([], [])


def test_others_read_and_write_while_an_import_waits_for_its_records(local, small_parts):
    def records():
        yield from backup(5)
        assert (ids(local), local.get_run("new")) == ([], None)
        fill(local, a_run(), [1])
        with pytest.raises(ExhaustedError, match="another import is under way"):
            local.restore([])

    assert local.restore(records()) == Tally(1, 5)
    assert (len(ids(local)), leftovers(local)) == (6, [])


@pytest.mark.parametrize(
    "change",
    [
        lambda store: store.delete(run_id="old"),
        lambda store: store.commit(run := a_run("old", episodes=5), [an_episode(run, 2, 7)]),
        lambda store: fill(store, a_run("new", seed=1), [1]),
    ],
    ids=["its run is deleted", "its episode is committed", "its id is taken"],
)
def test_an_import_gives_way_to_a_write_that_clashes_with_it(local, small_parts, change):
    def records():
        yield from islice(backup(5, "old"), 1, None)
        yield from backup(5)
        change(local)
        shown.append(all_that_shows(local))

    shown = []
    local.commit(a_run("old", episodes=5), [])
    with pytest.raises(ConflictError, match="changed while it was imported"):
        local.restore(records())
    assert ([all_that_shows(local)], leftovers(local)) == (shown, [])


def test_a_later_record_of_a_run_replaces_one_in_an_earlier_part(local, small_parts):
    local.restore([*backup(0, state=RunState.QUEUED), *backup(3, "other"), *backup(3, state=RunState.FAILED)])
    assert all_that_shows(local)[1] == [[], ["other"], [], ["new"], []]
    assert local.claim("mine", 60) is None


def test_watchers_hear_of_an_import_in_order(local):
    watching, (run, *episodes) = local.watch(), backup(12)
    local.restore([run, *episodes])
    assert [entry.record for entry in islice(watching, 13)] == [*episodes, run]


def test_no_write_of_an_import_or_a_deletion_is_large(local, monkeypatch):
    def note(_, changes):
        sizes.append(
            (len(changes.records), sum(map(len, [*changes.added.values(), *changes.removed.values()])))
        )

    sizes = []
    after_each_write(local, monkeypatch, note)
    local.restore(backup(2000))
    local.delete(run_id="new")
    records, entries = map(max, zip(*sizes, strict=True))
    assert records <= 2 * STEP_RECORDS
    assert entries <= 3 * STEP_ENTRIES


def test_an_import_s_memory_does_not_grow_with_it(empty_store):
    def peak(name, episodes):
        tracemalloc.start()
        try:
            store.restore(backup(episodes, name))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    store = empty_store("sqlite")
    fill(store, a_run(), [1])
    assert peak("large", 3000) < 1.5 * peak("small", 750)


def test_episodes_far_apart_are_stored_without_reading_those_between(empty_store, monkeypatch):
    store, (run, *episodes) = empty_store("sqlite"), backup(500)
    store.restore([run, *episodes])
    read, summary_from = [], layout.summary_from
    monkeypatch.setattr(layout, "summary_from", lambda *given: read.append(given) or summary_from(*given))
    store.commit(run, [episodes[0], episodes[-1]])
    store.restore([episodes[0], episodes[-1]])
    assert len(read) == 4


def test_an_import_that_does_not_fit_is_refused_within_redis_s_limit(redis_installed, tmp_path):
    limit = 12 * 2**20
    with (
        RedisProcess(tmp_path, "--maxmemory", str(limit)) as server,
        closing(open_store(server.ready().url)) as store,
        redis.Redis.from_url(server.url) as admin,
    ):
        fill(store, a_run(), [1])
        before = all_that_shows(store), store.cursor()
        with pytest.raises(ExhaustedError, match=r"does not fit.*nothing was imported"):
            store.restore(backup(30_000))
        assert admin.info("memory")["used_memory_peak"] < 1.05 * limit
        assert ((all_that_shows(store), store.cursor()), leftovers(store)) == (before, [])
        assert store.restore(backup(1000)) == Tally(1, 1000)


def test_a_process_whose_write_was_spoilt_has_the_next_turn(empty_store, redis_server):
    def plan(_, changes):
        changes.records["mine"] = b"1"
        # The other process tries to write within every one of these plans.
        revision = other.backend._revision()
        wins.append(other.backend._is_applied(changes, revision))

    store, wins = empty_store("redis"), []
    with closing(open_store(redis_server.url)) as other:
        store.backend.write(plan)
    assert wins == [True, False]
