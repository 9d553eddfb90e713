"""Malformed addresses are refused before anything is looked up or connected to."""

import socket
from unittest.mock import Mock

import grpc
import pytest
from click.testing import CliRunner

from lcn_sen.clients import SenClient
from lcn_sen_cli import main


@pytest.fixture(autouse=True)
def network(monkeypatch):
    """Stands in for the ways out, so that a missed mistake goes nowhere either."""
    network = Mock(side_effect=AssertionError("it tried to connect"))
    monkeypatch.setattr(grpc, "insecure_channel", network)
    monkeypatch.setattr(socket, "getaddrinfo", network)
    return network


@pytest.mark.parametrize(
    "address",
    ["http://localhost:1", "localhost", "localhost:", "localhost:65536", "::1", "dns:///x", "me:s3cret@x:1"],
)
@pytest.mark.parametrize(
    "command",
    [
        "run three-room --server {}",
        "runs list --server {}",
        "status --server {}",
        "status --sen-address {}",
        "status --dashboard-address {}",
        "trajectories list --store grpc://{}",
        "serve orchestrator --lcn-address {}",
    ],
)
def test_a_malformed_address_is_refused(network, command, address):
    result = CliRunner().invoke(main, command.format(address).split())
    assert (result.exit_code, network.called) == (2, False)
    assert "should be HOST:PORT" in result.stderr
    assert "s3cret" not in result.output


@pytest.mark.parametrize(
    "address", ["my_sen.local:1", "[::1]:1", "dns:///sen:1", "ipv4:127.0.0.1:1,127.0.0.2:1", "unix:sen.sock"]
)
def test_a_sound_address_is_passed_on(network, address):
    network.side_effect = None
    SenClient(address)
    assert network.call_args.args[0] == address


@pytest.mark.parametrize(
    "rest",
    ["localhost/abc", "localhost/1/2", "", "a..b", *(f"me:4242{mark}s3cret@localhost" for mark in "/?#")],
)
def test_a_malformed_redis_url_is_refused_without_its_password(network, rest):
    result = CliRunner().invoke(main, ["trajectories", "list", "--store", f"redis://{rest}"])
    assert (result.exit_code, network.called) == (2, False)
    assert "a Redis URL is" in result.stderr
    assert "4242" not in result.output
    assert "s3cret" not in result.output
