from contextlib import ExitStack, closing

import pytest
import redis

from lcn_sen_experiments.processes import RedisProcess, ServiceProcess
from lcn_sen_memory import open_backend, open_store
from lcn_sen_memory.store import LocalStore

KEEP_FAILED = 50


@pytest.fixture(scope="session")
def redis_server(redis_installed, tmp_path_factory):
    with RedisProcess(tmp_path_factory.mktemp("redis")) as server:
        yield server.ready()


@pytest.fixture(scope="session")
def store_service(redis_server, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("store"), f"{redis_server.url}/1"
    with ServiceProcess("store", folder, store=url, keep_failed=KEEP_FAILED) as service:
        yield service.ready()


@pytest.fixture
def empty_store(request, tmp_path):
    """Opens an empty store of a kind."""

    def empty_store(kind):
        if kind == "sqlite":
            store = LocalStore(open_backend(f"sqlite:///{tmp_path / 'contract.sqlite'}"), KEEP_FAILED)
            return opened.enter_context(closing(store))
        url = f"{request.getfixturevalue('redis_server').url}/{int(kind == 'grpc')}"
        with redis.Redis.from_url(url) as client:
            client.flushdb()
        if kind == "redis":
            return opened.enter_context(closing(LocalStore(open_backend(url), KEEP_FAILED)))
        address = request.getfixturevalue("store_service").address
        return opened.enter_context(closing(open_store(f"grpc://{address}")))

    with ExitStack() as opened:
        yield empty_store


@pytest.fixture(params=["sqlite", "redis", "grpc"])
def store(request, empty_store):
    """Each keeps 50 failed trajectories."""
    return empty_store(request.param)
