import os
import subprocess
import sys
import time

import pytest
import trustme

from lcn_sen_experiments.processes import ServiceProcess, free_port


def probe(name, port, *flags, python=(), **settings):
    variables = {f"LCN_SEN_{key.upper()}": str(value) for key, value in {"port": port, **settings}.items()}
    command = [sys.executable, *python, "-m", "lcn_sen_services.probe", name, *flags]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=60)


def await_life(server, **settings):
    give_up = time.monotonic() + 120
    while (found := probe(server.name, server.port, "--liveness", **settings)).returncode:
        assert server.child.poll() is None, server.log.read_text()
        assert time.monotonic() < give_up, found.stderr
        time.sleep(0.3)


def certify(folder, authority, name):
    folder.mkdir()
    issued = authority.issue_cert(name)
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    return {"tls_cert": folder / "cert.pem", "tls_key": folder / "key.pem"}


def test_a_ready_service_passes_without_a_heavy_import(stack):
    found = probe("sen", stack["sen"].port, python=["-X", "importtime"], host="0.0.0.0")
    imported = {line.rpartition("|")[2].strip() for line in found.stderr.splitlines()}
    assert found.returncode == 0
    assert "grpc" in imported
    assert not imported & {"click", "numpy", "pydantic", "torch"}


def test_another_service_on_the_port_fails(stack):
    assert probe("lcn", stack["sen"].port).stderr.startswith("lcn: NOT_FOUND")


@pytest.mark.parametrize("name", ["store", "dashboard"])
def test_an_absent_service_fails_in_one_line(name):
    found = probe(name, free_port())
    assert found.returncode == 1
    assert found.stderr.count("\n") == 1
    assert "refused" in found.stderr


def test_a_store_without_its_redis_is_alive_but_not_ready(tmp_path):
    with ServiceProcess("store", tmp_path, store=f"redis://127.0.0.1:{free_port()}") as store:
        await_life(store)
        found = probe("store", store.port)
    assert (found.returncode, found.stderr) == (1, "store: not ready\n")


@pytest.mark.parametrize("name", ["store", "dashboard"])
def test_tls_needs_no_token_and_no_certificate_for_localhost(name, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    own = certify(tmp_path / "own", authority, "*.lcn-sen.example")
    renewed = certify(tmp_path / "renewed", authority, "*.lcn-sen.example")
    with ServiceProcess(name, tmp_path, token="secret", store=f"sqlite:///{tmp_path}/db", **own) as server:
        await_life(server, **own)
        assert probe(name, server.port, "--liveness").returncode == 1
        # Once the file is renewed, only the authority vouches for what the server still presents.
        assert "certificate verify failed" in probe(name, server.port, "--liveness", **renewed).stderr
        assert probe(name, server.port, "--liveness", tls_ca=tmp_path / "ca.pem", **renewed).returncode == 0
