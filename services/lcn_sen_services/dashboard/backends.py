"""The dashboard's connections to the five services."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lcn_sen.clients import EnvironmentClient, OrchestratorClient, StoreClient
from lcn_sen.directory import check_target
from lcn_sen_services.health import Health, check_all

PATIENCE_SECONDS = 0.2
"""Someone is waiting at a page, and would rather hear at once that a service is away."""


class Backends:
    def __init__(self, addresses: Mapping[str, str], token: str, tls_ca: Path | None) -> None:
        for name, address in addresses.items():
            check_target(address, name)
        self._addresses = addresses
        self._credentials: dict[str, Any] = {"token": token, "tls_ca": tls_ca}
        terms: dict[str, Any] = self._credentials | {"patience": PATIENCE_SECONDS}
        self.store = StoreClient(addresses["store"], **terms)
        self.environment = EnvironmentClient(addresses["environment"], **terms)
        self.orchestrator = OrchestratorClient(addresses["orchestrator"], **terms)

    def health(self) -> list[Health]:
        return check_all(self._addresses, **self._credentials)

    def close(self) -> None:
        for client in (self.store, self.environment, self.orchestrator):
            client.close()
