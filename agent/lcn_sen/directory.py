"""The five gRPC services: their names, default ports and contracts. It imports nothing heavy."""

from typing import NamedTuple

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
