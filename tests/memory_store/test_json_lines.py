import codecs
import io
from itertools import pairwise

import pytest

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_IMPORT
from lcn_sen.storage import RunQuery, Tally
from lcn_sen_memory.json_lines import every, export_lines, import_lines, line_of, records_of
from samples import a_run, an_episode, at, fill, ids

RUN = a_run(episodes=2)
GOOD = list(export_lines([RUN, an_episode(RUN, 1, said="größer\u2028 als")]))


def exported(store):
    return b"".join(export_lines(records_of(store, every(store.runs, RunQuery()))))


def test_everything_moves_between_the_stores_without_loss(empty_store):
    stores = [empty_store(kind) for kind in ("sqlite", "redis", "grpc")]
    run = fill(stores[0], a_run(knowledge={"rooms": [1.5, None]}), [4, 2] + [0] * 60)
    stores[0].enqueue(a_run("waiting", "Tür", episodes=0, created=at(1)))
    for source, target in pairwise(stores):
        assert import_lines(target, io.BytesIO(exported(source))) == Tally(2, 52)
        assert exported(target) == exported(source)
        assert target.episodes("a") == source.episodes("a")
        assert target.best(run.key) == source.best(run.key)
        assert ids(target, words="red door") == ["a-2", "a-1"]
    assert stores[-1].claim("mine", 60).id == "waiting"


def test_a_second_import_adds_nothing(store):
    assert [import_lines(store, io.BytesIO(b"".join(GOOD))) for _ in range(2)] == [Tally(1, 1), Tally()]


def test_a_file_saved_on_windows_is_the_same_file(store):
    import_lines(store, io.BytesIO(codecs.BOM_UTF8 + b"\r\n\r\n".join(line.strip() for line in GOOD)))
    assert exported(store) == b"".join(GOOD)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (GOOD[1][:50], "Invalid JSON"),
        (b"\xff\xfe{\x00", "not UTF-8"),
        (b"{}", "exactly one of"),
        (GOOD[1].replace(b'"format":1', b'"format":99'), "trajectory.format"),
        (GOOD[1].replace(b"0125", b"0129"), "trajectory.actions"),
        (GOOD[1].replace(b"0125", b"0126"), "differs from an earlier one"),
        (line_of(an_episode(a_run("stranger"), 1)), "neither comes before it nor is stored"),
        (line_of(a_run("held", seed=7)), "belongs to a different run"),
        (line_of(an_episode(a_run("held"), 1, said="else")), "a different trajectory held-1 is stored"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_nothing_is_imported(store, line, message):
    fill(store, a_run("held"), [2])
    before = exported(store)
    with pytest.raises(InputError, match=f"line 4: .*{message}.*Nothing was imported"):
        import_lines(store, io.BytesIO(b"".join([*GOOD[:2], b"\n", line, b'\n{"end": {"records": 3}}'])))
    assert exported(store) == before


@pytest.mark.parametrize(
    ("kept", "message"),
    [([], "cut short"), ([0, 1], "cut short"), ([0, 1, 2, 0], "cut short"), ([0, 2], "had 2 records, but 1")],
    ids=str,
)
def test_a_file_that_lacks_lines_is_refused(store, kept, message):
    with pytest.raises(InputError, match=f"{message}.*--partial. Nothing was imported"):
        import_lines(store, io.BytesIO(b"".join(GOOD[number] for number in kept)))
    assert store.get_run("a") is None


def test_whole_exports_can_be_joined(store):
    assert import_lines(store, io.BytesIO(b"".join(GOOD * 2))) == Tally(1, 1)


def test_an_import_beyond_the_limit_is_refused(store):
    with pytest.raises(InputError, match=f"at most {MAX_IMPORT:,} records; split it"):
        store.restore([RUN, *[an_episode(RUN, 1).summary()] * MAX_IMPORT])
    assert store.get_run("a") is None
