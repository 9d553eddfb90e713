"""An error or a status names the service that really failed."""

import json
import re

import pytest
from click.testing import CliRunner

from lcn_sen.errors import UnavailableError
from lcn_sen.storage import RunQuery
from lcn_sen_cli import main
from lcn_sen_experiments.processes import RedisProcess, ServiceProcess
from waiting import eventually

FULL, READER = "full", "reader"


@pytest.fixture(scope="module")
def system(stack, tmp_path_factory):
    """A Redis, a store and an orchestrator of its own, with tokens."""
    folder, tokens = tmp_path_factory.mktemp("causes"), {"token": FULL, "read_token": READER}
    with RedisProcess(folder) as redis, ServiceProcess("store", folder, store=redis.url, **tokens) as store:
        services = stack.services | {"store": store}
        addresses = {f"{name}_address": each.address for name, each in services.items()}
        with ServiceProcess("orchestrator", folder, **addresses, **tokens) as orchestrator:
            yield services | {"redis": redis, "store": store.ready(), "orchestrator": orchestrator.ready()}


def status(system, token):
    variables = {f"LCN_SEN_{name.upper()}_ADDRESS": each.address for name, each in system.items()}
    command = ["status", "--server", system["orchestrator"].address, "--no-dashboard", "--json"]
    result = CliRunner(env=variables | {"LCN_SEN_TOKEN": token}).invoke(main, command, catch_exceptions=False)
    return result.exit_code, {each["name"]: each for each in json.loads(result.stdout)["services"]}


def test_status_says_why_a_service_is_not_ready_but_not_to_strangers(system):
    system["redis"].kill()
    try:
        eventually(lambda: not (system["store"].is_ready() or system["orchestrator"].is_ready()))
        code, services = status(system, READER)
        assert code == 1
        for name in ("store", "orchestrator"):
            assert services[name]["state"] == "not ready"
            assert f"Redis at {system['redis'].address}" in services[name]["problem"]
            with system[name].client(token="") as stranger:
                assert stranger.readiness().cause == ""
    finally:
        system["redis"].start()
        system["orchestrator"].ready()


def test_a_call_that_gets_no_answer_names_what_the_service_waits_for(system):
    def error():
        with pytest.raises(UnavailableError) as failure:
            client.runs(RunQuery())
        return str(failure.value)

    with system["orchestrator"].client(timeout=1, patience=0) as client, system["redis"].frozen():
        eventually(lambda: re.search(f"no answer .* Redis at {system['redis'].address}", error()))
    system["orchestrator"].ready()
