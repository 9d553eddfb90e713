"""Real processes are killed and frozen in the middle of a run."""

import signal
from contextlib import closing

import pytest
from redis import Redis

from lcn_sen import Loop
from lcn_sen.records import RunState
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen.storage import Query
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_experiments.processes import Stack
from lcn_sen_memory import open_store
from lcn_sen_memory.json_lines import every
from waiting import eventually

TASK, EPISODES = "three-room", 40


@pytest.fixture(scope="module")
def system(redis_installed, tmp_path_factory):
    settings = {"lease_seconds": 3, "call_seconds": 1, "patience_seconds": 300}
    with Stack(tmp_path_factory.mktemp("faults"), **settings) as started:
        yield started


@pytest.fixture(scope="module")
def undisturbed(lcn, sen):
    with closing(open_store("sqlite:///:memory:")) as store:
        loop = Loop(lcn, sen, LocalEnvironment(), store)
        return played(store, loop.finish(loop.start(reference(load_task(TASK)), episodes=EPISODES)).id)


@pytest.fixture
def redis(system):
    """The store itself, behind the services' backs."""
    with closing(open_store(system.redis.url)) as store:
        yield store


def played(store, run_id):
    return sorted((each.episode, each.attempts, each.actions) for each in stored(store, run_id))


def stored(store, run_id):
    return list(every(store.trajectories, Query(run_id=run_id)))


@pytest.fixture
def begin(system, redis):
    """Starts a run, and returns its id once it has stored something."""

    def begin(orchestrator=system["orchestrator"]):
        with orchestrator.ready().client(patience=60) as client:
            run_id = client.start(TASK, episodes=EPISODES, fresh=True).id
        acknowledged.extend(eventually(lambda: stored(redis, run_id)))
        assert not redis.get_run(run_id).has_ended
        return run_id

    acknowledged = begin.acknowledged = []
    return begin


@pytest.fixture
def finishes(redis, begin, undisturbed):
    def finishes(run_id):
        eventually(lambda: redis.get_run(run_id).has_ended)
        run = redis.get_run(run_id)
        assert (run.state, run.error, run.episodes) == (RunState.FINISHED, "", EPISODES)
        assert set(begin.acknowledged) <= set(stored(redis, run_id))
        return played(redis, run_id) == undisturbed

    return finishes


@pytest.mark.parametrize("victim", [*SERVICES, "redis"])
def test_a_run_comes_out_the_same_after_a_kill(system, begin, finishes, victim):
    process = system.redis if victim == "redis" else system[victim]
    run_id = begin()
    assert process.kill() == -signal.SIGKILL
    process.start()
    process.ready()
    assert finishes(run_id)


@pytest.mark.parametrize("victim", ["lcn", "sen", "environment", "store", "redis"])
def test_a_run_comes_out_the_same_after_a_freeze(system, begin, finishes, victim):
    process, orchestrator = system.redis if victim == "redis" else system[victim], system["orchestrator"]
    run_id = begin()
    with process.frozen():
        # It turns unready only once a call has run into its deadline.
        eventually(lambda: not orchestrator.is_ready())
    assert finishes(run_id)


def test_another_orchestrator_takes_over_from_a_frozen_or_dead_one(system, redis, begin, finishes):
    def runs_taken(orchestrator):
        return orchestrator.log.read_text().count(f'"run_id": "{run_id}", "task"')

    first = system["orchestrator"]
    with system.another("orchestrator") as second:
        with second.ready().frozen():
            run_id = begin()
            first.child.send_signal(signal.SIGSTOP)
        try:
            assert finishes(run_id)
        finally:
            first.child.send_signal(signal.SIGCONT)
        eventually(lambda: f'"run_id": "{run_id}", "event": "run let go"' in first.log.read_text())
        assert finishes(run_id)
        assert runs_taken(second)

        begin.acknowledged.clear()
        with first.frozen():
            run_id = begin(second)
            second.kill()
        assert finishes(run_id)
        assert runs_taken(first)


def test_a_stopping_orchestrator_hands_its_run_back(system, redis, begin, finishes):
    run_id = begin()
    assert system["orchestrator"].kill(signal.SIGTERM) == 0
    assert redis.get_run(run_id).state is RunState.QUEUED
    system["orchestrator"].start()
    assert finishes(run_id)


@pytest.fixture(scope="module")
def impatient(system):
    """It stands in for the first orchestrator, so the tests that take it come last."""
    system["orchestrator"].kill()
    return system.another("orchestrator", patience_seconds=1, call_seconds=3)


@pytest.mark.parametrize("victim", ["sen", "store", "redis"])
def test_a_service_that_stays_away_fails_the_run_by_name(system, redis, impatient, begin, finishes, victim):
    process, blamed = (system.redis, "store") if victim == "redis" else (system[victim], victim)
    run_id = begin(impatient)
    with impatient.client(patience=60) as client:
        with process.frozen():
            *_, run = client.watch(run_id)
        assert run.state is RunState.FAILED
        assert run.error.startswith(f"{blamed} service at {system[blamed].address}: no answer")
        # The lease has expired meanwhile, and claims from before the freeze reach the store only now.
        eventually(lambda: redis.get_run(run_id).has_ended)
        assert (redis.get_run(run_id).state, redis.get_run(run_id).error) == (RunState.FAILED, run.error)
        client.resume(run_id)
    assert finishes(run_id)


def test_runs_wait_in_the_queue_while_a_service_is_away(system, redis, impatient, begin, finishes):
    run_id = begin(impatient)
    with impatient.client(patience=60) as client, system["sen"].frozen():
        eventually(lambda: not impatient.is_ready())
        waiting = client.start(TASK, episodes=EPISODES, fresh=True).id
        assert list(client.watch(run_id))[-1].state is RunState.FAILED
        eventually(lambda: redis.get_run(run_id).has_ended)
        assert redis.get_run(waiting).state is RunState.QUEUED
    begin.acknowledged.clear()
    assert finishes(waiting)


def test_a_full_redis_fails_the_run_with_that_reason(system, impatient, begin, finishes):
    run_id = begin(impatient)
    with impatient.client(patience=60) as client, Redis.from_url(system.redis.url) as admin:
        admin.config_set("maxmemory", 1)
        *_, run = client.watch(run_id)
        admin.config_set("maxmemory", 0)
        assert run.state is RunState.FAILED
        assert f"Redis at {system.redis.address} is full" in run.error
        client.resume(run_id)
    assert finishes(run_id)
