"""Each run in an export is whole or absent, or the export fails."""

from contextlib import closing
from itertools import islice

import pytest

from lcn_sen.errors import ConflictError
from lcn_sen.records import RunState, Summary, Trajectory
from lcn_sen.storage import AgeQuery, Query, RunQuery, Tally
from lcn_sen_memory import deleting, open_store
from lcn_sen_memory.json_lines import every, export_lines, records_of
from lcn_sen_services.dashboard import exports
from samples import a_run, an_episode, at, fill, ids

RUN = a_run(episodes=1100)
EXPORTS = {
    "backup": lambda store: export_lines(records_of(store, every(store.runs, RunQuery()))),
    "dashboard's lines": lambda store: exports.json_lines(store, Query()),
    "dashboard's CSV": lambda store: exports.csv_lines(store, Query()),
}


@pytest.fixture(params=EXPORTS)
def export(request):
    return EXPORTS[request.param]


@pytest.fixture
def local(empty_store):
    return with_two_pages(empty_store("sqlite"))


def with_two_pages(store):
    for numbers in (range(1, 1001), range(1001, 1101)):
        store.commit(RUN, [an_episode(RUN, number) for number in numbers])
    return store


def begin_deleting(store, monkeypatch):
    """As if its process had been killed after the first episodes went."""
    with monkeypatch.context() as patch:
        patch.setattr(store, "tidy", lambda tidy=store.tidy: tidy(seconds=0))
        store.delete(run_id="a")
    assert 0 < len(ids(store)) < 1100


def test_an_export_fails_if_a_run_is_deleted_under_it(store, export):
    lines = export(with_two_pages(store))
    assert list(islice(lines, 5))
    store.delete(run_id="a")
    with pytest.raises(ConflictError, match="run a was deleted during the export"):
        list(lines)


def test_it_fails_too_if_the_deletion_has_only_begun(local, export, monkeypatch):
    lines = export(local)
    assert list(islice(lines, 5))
    begin_deleting(local, monkeypatch)
    with pytest.raises(ConflictError, match="was deleted during"):
        list(lines)


def test_it_fails_too_if_the_deleted_run_is_imported_in_part(local, export):
    lines = export(local)
    assert list(islice(lines, 5))
    local.delete(run_id="a")
    local.restore([later := a_run(episodes=1101), an_episode(later, 1101)])
    with pytest.raises(ConflictError, match="was deleted during"):
        list(lines)


def test_a_half_deleted_run_is_absent(local, export, monkeypatch):
    begin_deleting(local, monkeypatch)
    with closing(open_store("sqlite:///:memory:")) as empty:
        assert list(export(local)) == list(export(empty))


def test_a_run_that_is_deleted_before_its_turn_is_absent(store):
    runs = [fill(store, a_run(name), [1]) for name in "ab"]
    records = records_of(store, runs)
    assert next(records) == runs[0]
    store.delete(run_id="b")
    assert list(records) == [an_episode(runs[0], 1, 1)]


def test_episodes_that_are_evicted_under_an_export_come_as_summaries(store):
    store.restore([RUN, *(an_episode(RUN, number, 0) for number in range(1, 1101))])
    records = records_of(store, [RUN])
    episodes = list(islice(records, 1, 5))
    fill(store, a_run("b"), [0])
    episodes += records
    assert sorted(record.episode for record in episodes) == list(range(1, 1101))
    assert {type(record) for record in episodes} == {Trajectory, Summary}


def test_an_export_fails_if_a_run_is_deleted_by_age_under_it(local, export):
    local.commit(RUN.model_copy(update={"state": RunState.FAILED}), [])
    later = a_run("b", created=at(2000))
    local.commit(later, [an_episode(later, 1, 1, created=at(2001))])
    lines = export(local)
    assert list(islice(lines, 7))
    assert local.delete_old(AgeQuery(before=at(2000))) == Tally(1, 1100)
    with pytest.raises(ConflictError, match="run a was deleted during the export"):
        list(lines)


def test_a_run_that_loses_episodes_to_age_is_whole_in_a_backup_and_fails_a_download(local):
    records, download = records_of(local, [RUN]), exports.json_lines(local, Query())
    episodes = list(islice(records, 1, 5))
    assert list(islice(download, 5))
    assert local.delete_old(AgeQuery(before=at(500))) == Tally(0, 498)
    assert sorted(record.episode for record in [*episodes, *records]) == list(range(1, 1101))
    with pytest.raises(ConflictError, match="episodes of run a were deleted during the export"):
        list(download)


def test_a_deletion_that_was_cut_short_keeps_its_id_until_it_is_finished(local, monkeypatch):
    begin_deleting(local, monkeypatch)
    for write in (lambda: fill(local, a_run(), [1]), lambda: local.enqueue(a_run())):
        with pytest.raises(ConflictError, match="run a is being deleted"):
            write()
    local.delete(task="maze")
    assert (ids(local), local.episodes("a")) == ([], [])
    assert fill(local, a_run(), [1]) == local.get_run("a")


def test_a_damaged_record_does_not_stop_a_deletion(local):
    local.backend.write(lambda _, changes: changes.records.update({"trajectory/a-7": b"damaged"}))
    assert local.delete(run_id="a") == Tally(1, 1100)
    assert (ids(local), local.backend.write(deleting.remains)) == ([], False)


def test_a_cell_of_line_breaks_is_defused_in_linear_time():
    """At this length, anything quadratic would not end within many minutes."""
    assert exports._csv_line(["\n" * 10**6]).count(b"'") == 0
    assert exports._csv_line(["a\n\t =1"]) == b"\"a\n'\t' =1\"\r\n"
