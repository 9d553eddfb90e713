from contextlib import closing

import pytest

from lcn_sen.errors import UnavailableError
from lcn_sen_experiments.drills.proxy import Proxy
from lcn_sen_experiments.processes import RedisProcess
from lcn_sen_memory import open_store, redis_backend
from samples import a_run, fill, ids


def test_a_write_whose_reply_is_lost_gives_up_within_a_run_s_patience(redis_installed, tmp_path, monkeypatch):
    assert redis_backend._WRITE_SECONDS <= 30
    monkeypatch.setattr(redis_backend, "_WRITE_SECONDS", 3)
    with (
        RedisProcess(tmp_path) as server,
        Proxy(server.ready().port) as proxy,
        closing(open_store(f"redis://{proxy.address}")) as store,
    ):
        run = fill(store, a_run(), [1])
        proxy.swallow()
        # Reads get a sound connection, so that the write is reached.
        store.backend._redis.connection_pool.disconnect()
        with pytest.raises(UnavailableError, match="Timeout"):
            fill(store, run, [1, 1])
        assert ids(store) == ["a-2", "a-1"]
        assert fill(store, run, [1, 1, 1]) == store.get_run("a")
