"""A container's health check: `python -m lcn_sen_services.probe NAME` exits 0 if the service is ready.

It runs beside the service and reads the same variables. It runs every few seconds, so it imports
neither the clients nor the command line.
"""

import argparse
import os
import socket
import ssl
import sys
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

from lcn_sen.rpc.addresses import DASHBOARD_PORT, LIVENESS, SERVICES

SECONDS = 3
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lcn_sen_services.probe", description=__doc__)
    parser.add_argument("name", choices=[*SERVICES, "dashboard"])
    parser.add_argument("--liveness", action="store_true", help="ask only whether it answers")
    given = parser.parse_args()
    service = SERVICES.get(given.name)
    host = os.environ.get("LCN_SEN_HOST") or "127.0.0.1"
    host = _LOOPBACK.get(host, host)
    try:
        port = int(os.environ.get("LCN_SEN_PORT") or (service.port if service else DASHBOARD_PORT))
        if service:
            trouble = _ask_service(host, port, LIVENESS if given.liveness else service.contract)
        else:
            trouble = _ask_dashboard(host, port)
    except (HTTPException, OSError, ValueError) as error:
        trouble = str(error) or type(error).__name__
    if trouble:
        sys.exit(f"{given.name}: {trouble}")


def _ask_dashboard(host: str, port: int) -> str:
    connection = HTTPConnection(host, port, timeout=SECONDS)
    if trusted := _trusted():
        connection = HTTPSConnection(host, port, timeout=SECONDS, context=_under_any_name(trusted))
    with closing(connection):
        connection.request("GET", "/healthz", headers={"Host": "localhost"})
        status = connection.getresponse().status
    return "" if status == 200 else f"HTTP {status}"


def _ask_service(host: str, port: int, health_name: str) -> str:
    import grpc
    from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    options: list[tuple[str, object]] = [("grpc.enable_http_proxy", 0)]
    if trusted := _trusted():
        # gRPC insists on a name, and a certificate seldom names the loopback address.
        options.append(("grpc.ssl_target_name_override", _certified_name(host, port, trusted)))
        channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(trusted.encode()), options)
    else:
        channel = grpc.insecure_channel(address, options)
    with channel:
        check = channel.unary_unary(
            "/grpc.health.v1.Health/Check",
            HealthCheckRequest.SerializeToString,
            HealthCheckResponse.FromString,
        )
        try:
            answer = check(HealthCheckRequest(service=health_name), timeout=SECONDS)
        except grpc.RpcError as failure:
            return f"{failure.code().name}: {failure.details()}"
    return "" if answer.status == HealthCheckResponse.SERVING else "not ready"


def _trusted() -> str:
    """The service's own certificate and its authority, as PEM. Empty without TLS."""
    if not (certificate := os.environ.get("LCN_SEN_TLS_CERT")):
        return ""
    paths = filter(None, (certificate, os.environ.get("LCN_SEN_TLS_CA")))
    return "\n".join(Path(path).read_text("ascii", errors="ignore") for path in paths)


def _under_any_name(trusted: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=trusted)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def _certified_name(host: str, port: int, trusted: str) -> str:
    context = _under_any_name(trusted)
    context.set_alpn_protocols(["h2"])
    with socket.create_connection((host, port), SECONDS) as plain, context.wrap_socket(plain) as secure:
        certificate: Any = secure.getpeercert()
    names = [name for kind, name in certificate.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in certificate["subject"] for kind, name in part if kind == "commonName"]
    return str(names[0]).replace("*", "probe") if names else host


if __name__ == "__main__":
    main()
