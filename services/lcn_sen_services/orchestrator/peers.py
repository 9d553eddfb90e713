"""The four services that an orchestrator works through."""

import threading
from typing import NamedTuple

from lcn_sen.clients import EnvironmentClient, LcnClient, SenClient, StoreClient
from lcn_sen.errors import UnavailableError


class Peers(NamedTuple):
    lcn: LcnClient
    sen: SenClient
    environment: EnvironmentClient
    store: StoreClient

    def waiting(self, patience: float, called_off: threading.Event | None = None) -> "Peers":
        return Peers(
            self.lcn.waiting(patience, called_off),
            self.sen.waiting(patience, called_off),
            self.environment.waiting(patience, called_off),
            self.store.waiting(patience, called_off),
        )

    def check(self) -> None:
        for peer in self:
            if not (found := peer.readiness()).is_ready:
                cause = found.cause or "not ready"
                raise UnavailableError(f"{peer.service.name} service at {peer.address}: {cause}")
        # Health checks need no token, so this is what shows that ours is accepted.
        self.store.get_run("none")
