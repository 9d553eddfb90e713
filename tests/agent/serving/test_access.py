import json

import grpc
import pytest
import trustme
from click.testing import CliRunner
from grpc import StatusCode
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from lcn_sen.errors import AccessError, InputError, UnavailableError
from lcn_sen.records import RunState
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen.rpc.serving import Settings
from lcn_sen_cli import main
from lcn_sen_experiments.processes import Stack
from raw import methods_of, status_of

FULL, READER = "full-s3cret", "reader-s3cret"
WRITES = {
    "orchestrator": {"StartRun", "CancelRun", "ResumeRun"},
    "environment": {"Open", "Step", "StepStream", "Close"},
    "store": {
        "Commit",
        "Delete",
        "DeleteOld",
        "Import",
        "EnqueueRun",
        "ClaimRun",
        "RenewLease",
        "ReleaseRun",
        "CancelRun",
        "ResumeRun",
    },
}


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    blobs = {
        "tls_ca": authority.cert_pem,
        "tls_cert": issued.cert_chain_pems[0],
        "tls_key": issued.private_key_pem,
    }
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    return {name: folder / name for name in blobs}


@pytest.fixture(scope="module")
def guarded(redis_installed, tmp_path_factory, pems):
    settings = {"token": f"{FULL}\n", "read_token": READER, "log_level": "debug"}
    with Stack(tmp_path_factory.mktemp("guarded"), **settings, **pems) as started:
        yield started


def secure(service, pems):
    trust = grpc.ssl_channel_credentials(pems["tls_ca"].read_bytes())
    return grpc.secure_channel(service.address, trust, [("grpc.enable_http_proxy", 0)])


@pytest.mark.parametrize("name", SERVICES)
def test_every_method_needs_a_token_and_every_write_the_full_one(guarded, pems, name):
    def refused(code, *header):
        metadata = [("authorization", each) for each in header]
        return {each for each in methods if status_of(channel, name, each, metadata=metadata)[0] is code}

    methods = set(methods_of(name))
    with secure(guarded[name], pems) as channel:
        for header in ([], ["Bearer wrong"], ["Bearer "], [FULL], [f"Basic {FULL}"], [f"Bearer {FULL[:-1]}"]):
            assert refused(StatusCode.UNAUTHENTICATED, *header) == methods
        assert refused(StatusCode.UNAUTHENTICATED, f"bearer {READER}") == set()
        assert refused(StatusCode.PERMISSION_DENIED, f"Bearer {READER}") == WRITES.get(name, set())
        assert refused(StatusCode.PERMISSION_DENIED, f"Bearer {FULL}") == set()
        with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            ProtoReflectionDescriptorDatabase(channel).get_services()
    with guarded[name].client(token="") as anonymous:
        assert anonymous.is_ready()


@pytest.mark.parametrize("name", SERVICES)
def test_plain_text_and_other_authorities_get_nowhere(guarded, name, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    for authority in (None, tmp_path / "other.pem"):
        with guarded[name].client(tls_ca=authority, patience=0) as client, pytest.raises(UnavailableError):
            client.is_ready()


def test_a_run_goes_through_tls_and_tokens(guarded):
    with guarded["orchestrator"].client() as writer, guarded["orchestrator"].client(token=READER) as reader:
        *_, run = reader.watch(writer.start("three-room", episodes=2).id)
        assert (run.state, run.successes) == (RunState.FINISHED, 2)
        with pytest.raises(AccessError, match="read-only"):
            reader.cancel(run.id)


def invoke(guarded, pems, token, command):
    variables = {f"LCN_SEN_{name.upper()}_ADDRESS": each.address for name, each in guarded.services.items()}
    variables |= {"LCN_SEN_TOKEN": token, "LCN_SEN_TLS_CA": str(pems["tls_ca"])}
    variables |= {"LCN_SEN_SERVER": guarded["orchestrator"].address, "LCN_SEN_DASHBOARD": "no"}
    return CliRunner(env=variables).invoke(main, command, catch_exceptions=False)


@pytest.mark.parametrize(
    ("token", "code", "state"),
    [(FULL, 0, "healthy"), (READER, 0, "healthy"), ("wrong", 1, "refused"), ("", 1, "refused")],
)
def test_status_passes_only_with_an_accepted_token(guarded, pems, token, code, state):
    result = invoke(guarded, pems, token, "status --json")
    states = {each["state"] for each in json.loads(result.stdout)["services"]}
    assert (result.exit_code, states) == (code, {state})


def test_secrets_stay_out_of_logs_help_and_status(guarded, pems):
    results = [invoke(guarded, pems, FULL, each) for each in ("status", "status --json", "up --help")]
    assert [result.exit_code for result in results] == [0, 0, 0]
    logs = [each.log.read_text() for each in guarded.services.values()]
    assert all('"event": "call"' in log for log in logs)
    assert not any("s3cret" in text for text in [*logs, *(result.output for result in results)])


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_listening_beyond_loopback_needs_a_token_or_leave(host):
    with pytest.raises(InputError, match="without a token"):
        Settings(1, host, token=" \n")
    assert Settings(1, host, token="t").host == Settings(1, host, allow_anonymous=True).host == host


@pytest.mark.parametrize("name", [*SERVICES, "dashboard"])
def test_every_server_applies_that_rule(name):
    result = CliRunner().invoke(main, ["serve", name, "--host", "192.0.2.1"])
    assert (result.exit_code, "without a token" in result.stderr) == (2, True)


def test_unusable_credentials_are_explained(pems):
    for settings, message in [
        ({"read_token": "r"}, "needs a different full token"),
        ({"token": "two s3crets"}, "no spaces"),
        ({"tls_cert": pems["tls_cert"]}, "needs both"),
        ({"tls_cert": pems["tls_ca"], "tls_key": pems["tls_key"]}, "is not the unencrypted key"),
    ]:
        with pytest.raises(InputError, match=message) as refusal:
            Settings(1, **settings)
        assert "s3cret" not in str(refusal.value)
