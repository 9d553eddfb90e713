"""A store says how full it is, and a full one can be read and emptied."""

import json

import pytest
import redis
from click.testing import CliRunner

from filling import filled
from lcn_sen.errors import ExhaustedError
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen.storage import AgeQuery, RunQuery, Tally
from lcn_sen_cli import main
from lcn_sen_experiments.processes import free_port
from lcn_sen_memory.json_lines import every, records_of
from samples import a_run, at, fill
from waiting import eventually


@pytest.fixture
def admin(redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        yield client


def test_use_grows_with_what_is_stored(store):
    empty = store.capacity()
    fill(store, a_run(), [20] * 1000)
    used, limit, fullness = store.capacity()
    assert (empty.used_bytes + 200_000 < used < limit, fullness) == (True, "ok")


@pytest.mark.parametrize("kind", ["redis", "grpc"])
def test_a_full_redis_can_be_exported_and_deleted_from_by_age(empty_store, admin, kind):
    store = empty_store(kind)
    for name in "abc":
        fill(store, a_run(name, state="finished"), [1] * 3)
    with filled(admin, 1.5):
        with pytest.raises(ExhaustedError, match="is full"):
            fill(store.waiting(0) if kind == "grpc" else store, a_run("d"), [1])
        assert store.capacity().fullness == "full"
        assert len(list(records_of(store, every(store.runs, RunQuery())))) == 12
        assert store.delete_old(AgeQuery(before=at(100))) == Tally(1, 7)


@pytest.mark.parametrize(
    ("share", "fullness", "state"),
    [(0.7, "ok", "healthy"), (0.85, "nearly full", "healthy"), (0.95, "full", "full")],
)
def test_status_and_the_metrics_warn_before_redis_is_full(store_service, admin, share, fullness, state):
    variables = {f"LCN_SEN_{name.upper()}_ADDRESS": f"127.0.0.1:{free_port()}" for name in SERVICES}
    runner = CliRunner(env=variables | {"LCN_SEN_STORE_ADDRESS": store_service.address})
    command = ["status", "--server", variables["LCN_SEN_ORCHESTRATOR_ADDRESS"], "--no-dashboard"]
    with filled(admin, share):
        row = json.loads(runner.invoke(main, [*command, "--json"]).stdout)["services"][-1]
        table = runner.invoke(main, command).stdout
        limit = int(admin.config_get("maxmemory")["maxmemory"])
        eventually(lambda: store_service.metric("lcn_sen_store_limit_bytes") == limit)
        eventually(lambda: store_service.metric("lcn_sen_store_fullness", state=fullness))
        assert store_service.metric("lcn_sen_store_used_bytes") == pytest.approx(share * limit, rel=0.05)
        # Otherwise a cluster would cut it off from those who could make room.
        assert store_service.is_ready()
    assert (row["state"], row["capacity"]["fullness"], row["capacity"]["limit_bytes"]) == (
        state,
        fullness,
        limit,
    )
    assert f"% of {limit / 2**20:.1f} MiB" in table
    assert (f"store: It is {fullness}" in table) == (fullness != "ok")
