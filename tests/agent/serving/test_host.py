"""What all the gRPC servers have in common."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue

import psutil
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc import RpcError, StatusCode, insecure_channel
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from lcn_sen.clients import CLIENTS, LcnClient
from lcn_sen.errors import ServiceError, UnavailableError
from lcn_sen.rpc.addresses import LIVENESS, SERVICES
from lcn_sen_experiments.processes import RedisProcess, ServiceProcess, free_port
from raw import call, channel_to, methods_of, status_of
from samples import a_run, fill
from waiting import eventually


def health(channel, name=""):
    answer = health_pb2_grpc.HealthStub(channel).Check(
        health_pb2.HealthCheckRequest(service=name), timeout=60
    )
    return health_pb2.HealthCheckResponse.ServingStatus.Name(answer.status)


@pytest.fixture
def small_store(tmp_path):
    url = f"sqlite:///{tmp_path / 'served.sqlite'}"
    with ServiceProcess("store", tmp_path, store=url, max_calls=1, max_streams=20) as service:
        yield service.ready()


@pytest.mark.parametrize("name", SERVICES)
def test_a_stranger_finds_the_contract_by_reflection(stack, name):
    with channel_to(stack[name].address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert SERVICES[name].contract in database.get_services()
        found = DescriptorPool(database).FindServiceByName(SERVICES[name].contract)
        assert list(found.methods_by_name) == list(methods_of(name))
        assert health(channel) == health(channel, LIVENESS) == "SERVING"


@pytest.mark.parametrize("name", SERVICES)
def test_an_oversized_message_is_refused(stack, name):
    with channel_to(stack[name].address) as channel:
        data = bytes(SERVICES[name].max_message_bytes + 1)
        assert (
            status_of(channel, name, next(iter(methods_of(name))), data)[0] is StatusCode.RESOURCE_EXHAUSTED
        )


@pytest.mark.parametrize("name", SERVICES)
def test_calls_are_counted_and_timed_and_logs_are_json(stack, name):
    method, service = next(iter(methods_of(name))), stack[name]
    errors, timed = {"method": method, "code": "INVALID_ARGUMENT"}, {"method": method}
    before = (
        service.metric("lcn_sen_calls_total", **errors),
        service.metric("lcn_sen_call_seconds_count", **timed),
    )
    with channel_to(service.address) as channel:
        assert "is not a valid" in status_of(channel, name, method, b"\xff")[1]
    assert service.metric("lcn_sen_calls_total", **errors) == before[0] + 1
    assert service.metric("lcn_sen_call_seconds_count", **timed) > before[1]
    assert {json.loads(line)["service"] for line in service.log.read_text().splitlines()} == {name}


@pytest.mark.parametrize("name", SERVICES)
def test_only_the_policy_servers_load_torch(stack, name):
    loaded = any("libtorch" in each.path for each in psutil.Process(stack[name].child.pid).memory_maps())
    assert loaded == (name in ("lcn", "sen"))


@pytest.mark.parametrize("name", SERVICES)
def test_a_client_names_the_service_that_is_away(name):
    address = f"127.0.0.1:{free_port()}"
    with CLIENTS[name](address, patience=0) as client, pytest.raises(UnavailableError) as failure:
        client.is_ready()
    assert str(failure.value).startswith(f"{name} service at {address}: cannot connect")


def test_a_client_of_the_wrong_service_is_told_so(stack):
    with LcnClient(stack["store"].address) as client, pytest.raises(ServiceError, match="another service"):
        client.models()


def test_a_call_to_a_frozen_service_meets_its_deadline(small_store):
    late = pytest.raises(UnavailableError, match=r"store service .* no answer within 0.2 s")
    with small_store.client(timeout=0.2, patience=0) as client, small_store.frozen(), late:
        client.statistics()


def test_overload_is_refused_while_health_checks_answer(small_store):
    with channel_to(small_store.address) as channel, ExitStack() as held:
        for _ in range(20):
            stream = call(channel, "store", "Watch")
            held.callback(stream.cancel)
            next(stream)
        assert status_of(channel, "store", "Watch")[0] is StatusCode.RESOURCE_EXHAUSTED
        assert status_of(channel, "store", "GetStatistics")[0] is StatusCode.OK

        def silence():
            eventually(lambda: stalled)
            eventually(stalled[0].done)
            yield b""

        stalled = []
        stalled.append(channel.stream_unary(f"/{SERVICES['store'].contract}/Import").future(silence()))
        held.callback(stalled[0].cancel)
        eventually(lambda: small_store.metric("lcn_sen_calls_under_way", kind="call"))
        with ThreadPoolExecutor(16) as pool:
            flood = pool.map(lambda _: status_of(channel, "store", "GetStatistics")[0], range(200))
            assert health(channel) == "SERVING"
            assert set(flood) == {StatusCode.RESOURCE_EXHAUSTED}
        held.close()
        eventually(lambda: small_store.metric("lcn_sen_calls_under_way") == 0)
        assert status_of(channel, "store", "Watch")[0] is StatusCode.OK


def test_a_watcher_that_stops_reading_loses_its_place(tmp_path):
    url = f"sqlite:///{tmp_path / 'served.sqlite'}"
    # Otherwise gRPC would take in megabytes on the watcher's behalf.
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.enable_http_proxy", 0)]
    with (
        ServiceProcess("store", tmp_path, store=url, max_streams=1, silence_seconds=0.5) as service,
        service.ready().client(timeout=60) as client,
        insecure_channel(service.address, small_window) as channel,
    ):
        stream = call(channel, "store", "Watch")
        next(stream)
        fill(client, a_run(), [20] * 300)
        eventually(lambda: service.metric("lcn_sen_calls_total", method="Watch", code="DEADLINE_EXCEEDED"))
        assert status_of(channel, "store", "Watch")[0] is StatusCode.OK
        with pytest.raises(RpcError, match=r"no answer was read for 0\.5 s"):
            list(stream)


def test_a_stop_lets_calls_end_and_tells_streams_to_come_back(small_store):
    def slow_import():
        eventually(lambda: '"stopping"' in small_store.log.read_text())
        yield b"\x10\x01"  # last = true

    with channel_to(small_store.address) as channel:
        # A stopping server closes a connection right after its last status, and a client that writes
        # just then, be it a ping's answer, drops what it has not read. This call keeps the connection open.
        held = SimpleQueue()
        holding = ServerReflectionStub(channel).ServerReflectionInfo(iter(held.get, None))
        held.put(ServerReflectionRequest(list_services=""))
        next(holding)
        stream = call(channel, "store", "Watch")
        next(stream)
        importing = channel.stream_unary(f"/{SERVICES['store'].contract}/Import").future(slow_import())
        eventually(lambda: small_store.metric("lcn_sen_calls_under_way", kind="call"))
        small_store.child.send_signal(signal.SIGTERM)
        assert importing.code() is StatusCode.OK
        with pytest.raises(RpcError, match="the service is stopping"):
            next(stream)
        held.put(None)
        assert small_store.child.wait() == 0


def test_ctrl_c_stops_a_service_cleanly_with_130(small_store):
    assert small_store.kill(signal.SIGINT) == 130
    assert json.loads(small_store.log.read_text().splitlines()[-1])["event"] == "stopped"


def test_a_service_is_ready_only_while_it_can_work(tmp_path, redis_installed):
    with RedisProcess(tmp_path) as redis:
        redis.kill()
        with (
            ServiceProcess("store", tmp_path, store=redis.url) as service,
            channel_to(service.address) as channel,
        ):
            eventually(lambda: '"not ready"' in service.log.read_text())
            assert (health(channel), health(channel, LIVENESS)) == ("NOT_SERVING", "SERVING")
            code, message = status_of(channel, "store", "GetStatistics")
            assert (code, f"Redis at {redis.address}" in message) == (StatusCode.UNAVAILABLE, True)
            redis.start()
            service.ready()
            redis.kill()
            eventually(lambda: health(channel) == "NOT_SERVING")


def test_a_taken_port_is_a_clear_error(stack, tmp_path):
    with ServiceProcess("store", tmp_path, port=stack["store"].port) as second:
        assert second.child.wait() == 2
    assert f"cannot listen on {stack['store'].address}: the port is taken" in second.log.read_text()
