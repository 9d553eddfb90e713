import json
import signal
import socket
import ssl
import subprocess
import sys

import trustme

from lcn_sen_experiments.processes import ServiceProcess


def test_it_serves_over_tls_reaches_a_service_over_tls_and_stops_on_sigterm(start_dashboard, tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    issued = authority.issue_cert("127.0.0.1")
    files = {
        "tls_ca": authority.cert_pem,
        "tls_cert": issued.cert_chain_pems[0],
        "tls_key": issued.private_key_pem,
    }
    tls = {name: tmp_path / f"{name}.pem" for name in files}
    for name, pem in files.items():
        pem.write_to_path(tls[name])
    with ServiceProcess("store", tmp_path, store=f"sqlite:///{tmp_path / 'store.sqlite'}", **tls) as store:
        dashboard = start_dashboard(verify=trust, store_address=store.address, **tls)
        store.ready()
        assert dashboard.ready().api.get("runs").json() == {"runs": [], "next_page": None}
    # Over TLS the server would wait out its grace period for this idle client's goodbye.
    dashboard.api.close()
    dashboard.stranger.close()
    assert dashboard.kill(signal.SIGTERM) == 0
    lines = [json.loads(line) for line in dashboard.log.read_text().splitlines()]
    assert [line["event"] for line in lines] == ["listening", "stopping", "stopped"]
    assert {line["service"] for line in lines} == {"dashboard"}


def test_ctrl_c_stops_it_cleanly_with_130(start_dashboard):
    dashboard = start_dashboard().ready()
    assert dashboard.kill(signal.SIGINT) == 130
    assert json.loads(dashboard.log.read_text().splitlines()[-1])["event"] == "stopped"


def test_it_ends_with_its_supervisor(start_dashboard):
    dashboard = start_dashboard()
    dashboard.child.stdin.close()
    assert dashboard.child.wait(60) == 0


def test_a_taken_port_and_an_open_address_with_no_token_are_refused(start_dashboard):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = {
            f"127.0.0.1:{port}: the port is taken": start_dashboard(port=port),
            "without a token": start_dashboard(host="0.0.0.0", port=port),
        }
        for message, dashboard in refused.items():
            assert dashboard.child.wait(60) == 2
            assert message in dashboard.log.read_text()
            assert "Traceback" not in dashboard.log.read_text()


def test_requests_beyond_the_limit_are_refused_while_the_health_check_answers(lonely):
    unfinished = (
        b"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n"
    )
    connections = [socket.create_connection(("127.0.0.1", lonely.port), timeout=60) for _ in range(257)]
    try:
        statuses = []
        for connection in connections:
            connection.sendall(unfinished)
            statuses.append(connection.recv(1024).split()[1])
        assert statuses[0] == b"100"
        assert statuses[-1] == b"429"
        assert lonely.stranger.get("/healthz").status_code == 200
    finally:
        for connection in connections:
            connection.close()
    while lonely.metric("lcn_sen_calls_under_way"):
        assert lonely.child.poll() is None
    assert lonely.stranger.get("/").status_code == 200


def test_metrics_count_requests_by_route_and_never_by_path(lonely):
    labels = {"service": "dashboard", "method": "get_run"}
    before = lonely.metric("lcn_sen_calls_total", code="UNAVAILABLE", **labels)
    lonely.api.get("runs/some-run")
    lonely.api.get("some-path")
    assert lonely.metric("lcn_sen_calls_total", code="UNAVAILABLE", **labels) == before + 1
    assert lonely.metric("lcn_sen_call_seconds_count", **labels) >= 1
    assert lonely.metric("lcn_sen_ready", service="dashboard") == 1
    assert "some-" not in lonely.stranger.get(f"http://127.0.0.1:{lonely.metrics_port}/metrics").text


def test_it_never_imports_torch():
    check = "import sys, lcn_sen_services.dashboard; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"
