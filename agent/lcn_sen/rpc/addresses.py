"""The five gRPC services: their names, default ports and contracts. It imports nothing heavy."""

import re
from typing import NamedTuple

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_MESSAGE_BYTES, MAX_STORE_MESSAGE_BYTES


class Service(NamedTuple):
    name: str
    port: int
    contract: str
    max_message_bytes: int = MAX_MESSAGE_BYTES


ORCHESTRATOR = Service("orchestrator", 50050, "lcn_sen.api.v1.OrchestratorService")
LCN = Service("lcn", 50051, "lcn_sen.api.v1.LcnService")
SEN = Service("sen", 50052, "lcn_sen.api.v1.SenService")
ENVIRONMENT = Service("environment", 50053, "lcn_sen.api.v1.EnvironmentService")
STORE = Service("store", 50054, "lcn_sen.api.v1.StoreService", MAX_STORE_MESSAGE_BYTES)

SERVICES = {service.name: service for service in (ORCHESTRATOR, LCN, SEN, ENVIRONMENT, STORE)}

DASHBOARD_PORT = 8080
METRICS_OFFSET = 100
"""A service's metrics are served this many ports above its own, unless it is told otherwise."""
LIVENESS = "liveness"
"""The health name that is SERVING for as long as the process answers."""
CAUSE_KEY = "lcn-sen-cause-bin"
"""In a health check's trailing metadata: why the service is not ready."""
RIGHTS_KEY = "lcn-sen-rights"
"""In the same metadata: what the caller's token admits, as "none", "read" or "write"."""

_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[\w:.%]+\]):(\d{1,5})", re.ASCII)


def split_address(address: str, name: str) -> tuple[str, int]:
    """The host and port of the service `name`. The error does not quote what may hold a password."""
    found = _HOST_AND_PORT.fullmatch(address)
    if not (found and 1 <= int(found[2]) <= 65535):
        example = f"localhost:{SERVICES[name].port if name in SERVICES else DASHBOARD_PORT}"
        raise InputError(f"the {name} service's address should be HOST:PORT with no scheme, as in {example}")
    return found[1], int(found[2])


def check_target(target: str, name: str) -> None:
    """gRPC would look up whatever it cannot parse as a host name, and take a missing port for 443."""
    if target.startswith(("unix:", "unix-abstract:")):
        return
    bare = re.sub(r"^(dns:(//[^/]*/)?|ipv[46]:(///)?)", "", target)
    for address in bare.split(",") if target.startswith(("ipv4:", "ipv6:")) else [bare]:
        split_address(address, name)
