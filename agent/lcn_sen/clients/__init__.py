"""Typed clients of the five services. They implement the same roles as the local classes.

>>> with LcnClient("localhost:50051") as lcn:
...     lcn.ground(["open a door"], [room])

Every call has a deadline. A mistake raises `lcn_sen.InputError`, and an ailing service
`lcn_sen.ServiceError`; both name the service.
"""

from lcn_sen.clients.connection import Client
from lcn_sen.clients.environment import EnvironmentClient
from lcn_sen.clients.orchestrator import OrchestratorClient
from lcn_sen.clients.policies import LcnClient, SenClient
from lcn_sen.clients.store import StoreClient

__all__ = ["EnvironmentClient", "LcnClient", "OrchestratorClient", "SenClient", "StoreClient"]

CLIENTS: dict[str, type[Client]] = {
    client.service.name: client
    for client in (OrchestratorClient, LcnClient, SenClient, EnvironmentClient, StoreClient)
}
