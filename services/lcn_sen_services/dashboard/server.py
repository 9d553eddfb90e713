"""The dashboard's life as a process: bind, serve, and stop."""

import logging
import signal
import socket
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import uvicorn

from lcn_sen.rpc.serving import Settings
from lcn_sen.rpc.serving.host import GRACE_SECONDS, stopping_on_signals, when_input_closes
from lcn_sen.rpc.serving.settings import check_port_is_free
from lcn_sen.rpc.serving.telemetry import READY, log, start_metrics
from lcn_sen_services.dashboard.app import build_app
from lcn_sen_services.dashboard.backends import Backends
from lcn_sen_services.dashboard.telemetry import NAME, StructuredHandler


def serve_dashboard(
    settings: Settings, addresses: Mapping[str, str], tls_ca: Path | None, allowed_hosts: Sequence[str]
) -> None:
    """Serve until SIGTERM or SIGINT. `addresses` are the five services', by name."""
    check_port_is_free(settings.host, settings.port, "the dashboard")
    start_metrics(NAME, settings)
    logging.getLogger().addHandler(StructuredHandler(logging.WARNING))
    backends = Backends(addresses, settings.token, tls_ca)
    config = uvicorn.Config(
        build_app(backends, settings, allowed_hosts),
        host=settings.host,
        port=settings.port,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        timeout_graceful_shutdown=GRACE_SECONDS,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    server = _Server(config, settings)
    stop = partial(server.handle_exit, signal.SIGTERM, None)
    if settings.supervised:
        when_input_closes(stop)
    # While it runs, uvicorn takes the signals itself. Once it has stopped, it raises them again.
    with stopping_on_signals(stop), closing(backends):
        server.run()
        log.info("stopped")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, settings: Settings) -> None:
        super().__init__(config)
        self._address = settings.address

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        READY.labels(NAME).set(1)
        log.info("listening", address=self._address, tls=self.config.is_ssl)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        READY.labels(NAME).set(0)
        log.info("stopping")
        await super().shutdown(sockets)
