"""How each service is, as `lcn-sen status` and the dashboard show it."""

import ssl
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any, Literal, NamedTuple

from lcn_sen.clients import CLIENTS, LcnClient, SenClient, StoreClient
from lcn_sen.errors import InputError, ServiceError
from lcn_sen.rpc.addresses import check_target, split_address
from lcn_sen.storage import Capacity, Fullness

CHECK_SECONDS = 3
_REMEDY = "Make room with `lcn-sen trajectories delete --before DATE`, or give it more memory or disk."
_WARNINGS = {
    Fullness.NEARLY_FULL: f"It is nearly full. {_REMEDY}",
    Fullness.FULL: f"It is full, so runs fail. {_REMEDY}",
}


class Health(NamedTuple):
    name: str
    address: str
    state: Literal["healthy", "not ready", "unreachable", "refused", "full"]
    models: dict[str, str]
    """A policy server's current version for each recipe."""
    device: str = ""
    problem: str = ""
    capacity: Capacity | None = None
    """How full it is, if it is the store."""


def check_all(addresses: Mapping[str, str], **credentials: Any) -> list[Health]:
    """`addresses` are by service name, and `credentials` are a client's `token` and `tls_ca`."""
    for name, address in addresses.items():
        (check_target if name in CLIENTS else split_address)(address, name)
    with ThreadPoolExecutor(len(CLIENTS) + 1) as pool:
        return list(pool.map(lambda name: _check(name, addresses[name], credentials), addresses))


def _check_dashboard(address: str, tls_ca: Path | None) -> Health:
    try:
        if tls_ca:
            trust = ssl.create_default_context(cafile=tls_ca)
            connection: HTTPConnection = HTTPSConnection(address, timeout=CHECK_SECONDS, context=trust)
        else:
            connection = HTTPConnection(address, timeout=CHECK_SECONDS)
        with closing(connection):
            connection.request("GET", "/healthz")
            status = connection.getresponse().status
    except (HTTPException, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        return Health("dashboard", address, "unreachable", {}, problem=f"cannot connect ({cause})")
    if status != HTTPStatus.OK:
        return Health("dashboard", address, "not ready", {}, problem=f"/healthz answers {status}")
    return Health("dashboard", address, "healthy", {})


def _with_capacity(health: Health, capacity: Capacity) -> Health:
    return health._replace(
        state="full" if capacity.fullness is Fullness.FULL else health.state,
        problem=_WARNINGS.get(capacity.fullness, ""),
        capacity=capacity,
    )


def _check(name: str, address: str, credentials: Mapping[str, Any]) -> Health:
    if name == "dashboard":
        return _check_dashboard(address, credentials.get("tls_ca"))
    with CLIENTS[name](address, timeout=CHECK_SECONDS, patience=0, **credentials) as client:
        health = Health(name, address, "unreachable", {})
        try:
            found = client.readiness()
            if found.rights == "none":
                return health._replace(
                    state="refused", problem="the token is missing or wrong; set LCN_SEN_TOKEN"
                )
            health = health._replace(state="healthy" if found.is_ready else "not ready", problem=found.cause)
            if isinstance(client, LcnClient | SenClient):
                models, device, load_error = client.models()
                current = {model.recipe: model.version for model in models if model.current}
                return health._replace(models=current, device=device, problem=load_error)
            if isinstance(client, StoreClient) and found.is_ready:
                return _with_capacity(health, client.capacity())
        except (InputError, ServiceError) as error:
            return health._replace(problem=str(error).removeprefix(f"{name} service at {address}: "))
        return health
