"""Two environment servers and two stores on one Redis, with a proxy on every connection."""

from contextlib import ExitStack, closing

import numpy as np
import pytest

from lcn_sen.api.v1 import store_pb2
from lcn_sen.clients import EnvironmentClient, StoreClient
from lcn_sen.errors import InputError, NotFoundError, UnavailableError
from lcn_sen.records import RunState
from lcn_sen.storage import Query
from lcn_sen_experiments.drills.audit import is_as_in_process
from lcn_sen_experiments.drills.cluster import REPLICAS, Cluster
from lcn_sen_experiments.drills.proxy import Proxy
from lcn_sen_experiments.processes import ServiceProcess, free_port
from lcn_sen_memory import open_store
from waiting import eventually

TASK, EPISODES, ONE, LEFT = "three-room", 40, range(1, 2), np.zeros(1, int)
MANY = 30
"""So many random choices between two replicas all agree once in 500 million times."""


@pytest.fixture(scope="module")
def cluster(redis_installed, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), call_seconds=1, patience_seconds=300) as started:
        yield started


@pytest.fixture
def redis(cluster):
    with closing(open_store(cluster.redis.url)) as store:
        yield store


def listing(*replicas):
    return "ipv4:" + ",".join(each.address for each in replicas)


def steps_of(replicas):
    return np.array([each.metric("lcn_sen_env_steps_total") for each in replicas])


def begin(cluster, redis):
    """Return a run's id once it has stored something."""
    with cluster.client("orchestrator", patience=60) as client:
        run_id = client.start(TASK, episodes=EPISODES, fresh=True).id
    eventually(lambda: redis.get_run(run_id).episodes)
    return run_id


def assert_ends_as_in_process(redis, run_id):
    eventually(lambda: redis.get_run(run_id).has_ended)
    run = redis.get_run(run_id)
    assert (run.state, run.error) == (RunState.FINISHED, "")
    assert is_as_in_process(run, redis)


@pytest.mark.parametrize("is_balanced", [False, True], ids=["an address each", "one address"])
def test_sessions_spread_over_the_replicas_and_each_keeps_to_its_own(cluster, is_balanced):
    replicas = cluster.replicas["environment"]
    address = cluster.proxies["environment"].address if is_balanced else listing(*replicas)
    before = steps_of(replicas)
    with EnvironmentClient(address, patience=0) as client, ExitStack() as held:
        sessions = [held.enter_context(closing(client.open(TASK, 0, ONE))) for _ in range(MANY)]
        for session in sessions * 3:
            session.step(LEFT)
            session.render(0, 8)
    taken = steps_of(replicas) - before
    assert taken.all()
    assert taken.sum() == 3 * MANY
    assert [each.metric("lcn_sen_sessions") for each in replicas] == [0, 0]


def test_a_connection_serves_one_session_after_another_until_it_is_old(cluster, monkeypatch):
    def replicas_used(reuse_seconds):
        monkeypatch.setattr("lcn_sen.clients.session_connections.REUSE_SECONDS", reuse_seconds)
        before = steps_of(replicas)
        for _ in range(MANY):
            with closing(client.open(TASK, 0, ONE)) as session:
                session.step(LEFT)
        return np.count_nonzero(steps_of(replicas) - before)

    replicas = cluster.replicas["environment"]
    with EnvironmentClient(listing(*replicas)) as client:
        assert [replicas_used(seconds) for seconds in (600, 0)] == [1, 2]


def test_closing_a_client_closes_its_sessions_connections(cluster):
    with cluster.client("environment") as client:
        session = client.open(TASK, 0, ONE)
    for use in (lambda: session.step(LEFT), lambda: client.open(TASK, 0, ONE)):
        with pytest.raises(InputError, match="the client is closed"):
            use()


def test_new_sessions_pass_over_a_full_replica(cluster, tmp_path):
    roomy = cluster.replicas["environment"][0]
    with ServiceProcess("environment", tmp_path, max_sessions=1) as small, ExitStack() as held:
        client = held.enter_context(EnvironmentClient(listing(small.ready(), roomy), patience=60))
        for _ in range(MANY):
            held.enter_context(closing(client.open(TASK, 0, ONE)))
        assert small.metric("lcn_sen_sessions") == 1


def test_a_frozen_replica_s_session_is_found_lost_and_can_begin_anew(cluster):
    replicas = cluster.replicas["environment"]
    with EnvironmentClient(listing(*replicas), timeout=1, patience=60) as client:
        before, session = steps_of(replicas), client.open(TASK, 0, ONE)
        seen = session.step(LEFT)
        with replicas[(steps_of(replicas) - before).argmax()].frozen():
            with pytest.raises(NotFoundError, match="never opened on this replica"):
                session.step(LEFT)
            with closing(client.open(TASK, 0, ONE)) as again:
                assert np.array_equal(again.step(LEFT).views, seen.views)


def test_a_commit_whose_reply_was_swallowed_is_repeated_on_a_new_connection(cluster, redis, solve):
    run, trajectories = solve(TASK, 1)
    with cluster.client("store", timeout=3, patience=0) as client:
        assert client.waiting(60).get_run(run.id) is None
        cluster.proxies["store"].swallow()
        with pytest.raises(UnavailableError, match="no answer"):
            client.commit(run, trajectories)
        eventually(lambda: redis.get_run(run.id))
        cursor = redis.statistics().cursor
        client.commit(run, trajectories)
    assert redis.trajectories(Query(run_id=run.id)).items == trajectories
    assert redis.statistics().cursor == cursor


def test_a_client_leaves_a_replica_that_cannot_work(cluster, tmp_path):
    with (
        ServiceProcess("store", tmp_path, store=f"redis://127.0.0.1:{free_port()}") as ailing,
        Proxy(ailing.port) as proxy,
        StoreClient(proxy.address, patience=60) as client,
    ):
        assert not client.is_ready()
        proxy.ports = [cluster.replicas["store"][0].port]
        assert client.get_run("none") is None


def test_closing_a_client_ends_a_stream_on_a_connection_that_it_has_left(cluster, monkeypatch):
    monkeypatch.setattr("lcn_sen.clients.channel.RENEW_SECONDS", 0)
    with cluster.client("store") as client:
        stream = client._stub.Watch(store_pb2.WatchRequest())
        next(stream)
        client._channel.renew()
        assert stream.is_active()
    assert stream.cancelled()


def test_a_run_comes_out_the_same_after_cuts_and_swallowed_replies(cluster, redis):
    run_id = begin(cluster, redis)
    swallowed = cluster.proxies["environment"].swallowed
    with cluster.replicas["sen"][0].frozen():
        reached = redis.get_run(run_id).episodes
        assert reached < EPISODES
        for proxy in cluster.proxies.values():
            proxy.cut()
    eventually(lambda: redis.get_run(run_id).episodes > reached)
    for name in REPLICAS:
        cluster.proxies[name].swallow()
    assert_ends_as_in_process(redis, run_id)
    eventually(lambda: cluster.proxies["environment"].swallowed > swallowed)


def test_a_run_outlives_the_environment_and_the_store_that_it_was_using(cluster, redis):
    """They stay dead, so this test comes last."""
    victims = {name: cluster.replicas[name][0] for name in ("environment", "store")}
    for name, victim in victims.items():
        cluster.proxies[name].ports = [victim.port]
        cluster.proxies[name].cut()
    run_id = begin(cluster, redis)
    with cluster.replicas["sen"][0].frozen():
        assert not redis.get_run(run_id).has_ended
        for name, victim in victims.items():
            cluster.proxies[name].ports = [each.port for each in cluster.replicas[name]]
            victim.kill()
    assert_ends_as_in_process(redis, run_id)
