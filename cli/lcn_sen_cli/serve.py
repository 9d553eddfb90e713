"""`lcn-sen serve`."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcn_sen.errors import InputError
from lcn_sen.rpc import addresses
from lcn_sen.rpc.addresses import METRICS_OFFSET, Service
from lcn_sen_cli import levels, settings
from lcn_sen_cli.settings import Option, setting

if TYPE_CHECKING:
    from lcn_sen.rpc.serving import Servicer, Settings


@click.group()
def serve() -> None:
    """Run one service in the foreground. `lcn-sen up` runs them all."""


def listening(port: int) -> Option:
    return settings.together(
        setting("--port", "The port to listen on.", default=port, type=settings.PORT),
        setting(
            "--metrics-port",
            f"Where Prometheus finds /metrics; 0 for nowhere.  [default: {METRICS_OFFSET} above --port]",
            type=click.IntRange(0, 65535),
        ),
        settings.access,
        click.option("--supervised", is_flag=True, hidden=True),
    )


def begin(name: str, given: dict[str, Any]) -> "Settings":
    """Start the logs, and pick a server's own settings out of those given."""
    from lcn_sen.rpc.serving import Settings
    from lcn_sen.rpc.serving.telemetry import start_logs

    start_logs(name, given["log_level"])
    if given["metrics_port"] is None:
        given = given | {"metrics_port": given["port"] + METRICS_OFFSET}
    return Settings(**{field.name: given[field.name] for field in fields(Settings) if field.name in given})


def _command(service: Service, *options: Option) -> Option:
    return settings.together(serve.command(service.name), *options, listening(service.port), settings.load)


def _host(service: Service, build: Callable[[], "Servicer"], given: dict[str, Any]) -> None:
    from lcn_sen.rpc import serving

    serving.serve(service, build, begin(service.name, given))


@_command(addresses.LCN, settings.policy)
def lcn(weights: Path | None, device: str, threads: int, batch_delay_ms: float, **given: Any) -> None:
    """The high-level policy: between sentences and subgoals."""

    def build() -> "Servicer":
        from lcn_sen.training.devices import set_threads
        from lcn_sen_services.policies.lcn import LcnServicer

        set_threads(threads)
        return LcnServicer(weights, device, batch_delay_ms / 1000)

    _host(addresses.LCN, build, given)


@_command(addresses.SEN, settings.policy)
def sen(weights: Path | None, device: str, threads: int, batch_delay_ms: float, **given: Any) -> None:
    """The low-level policy: from views and subgoals to actions."""

    def build() -> "Servicer":
        from lcn_sen.training.devices import set_threads
        from lcn_sen_services.policies.sen import SenServicer

        set_threads(threads)
        return SenServicer(weights, device, batch_delay_ms / 1000)

    _host(addresses.SEN, build, given)


@_command(addresses.ENVIRONMENT, settings.environment)
def environment(
    max_sessions: int,
    idle_seconds: float,
    allow_env_arg: tuple[str, ...],
    level_seconds: float,
    level_mib: int,
    **given: Any,
) -> None:
    """The simulator, and the host of levels."""

    def build() -> "Servicer":
        from lcn_sen_env.server.catalog import Catalog
        from lcn_sen_env.server.isolation import Sandbox
        from lcn_sen_env.server.service import EnvironmentServicer

        catalog = Catalog(Sandbox(given["import"], level_seconds, level_mib), allow_env_arg)
        return EnvironmentServicer(max_sessions, idle_seconds, catalog)

    if given["import"]:
        levels.search_current_folder()
    _host(addresses.ENVIRONMENT, build, given)


@_command(addresses.STORE, settings.store)
def store(store: str | None, keep_failed: int, keep_days: float | None, **given: Any) -> None:
    """The memory: runs, trajectories and the queue of runs."""
    from lcn_sen_memory.service import StoreServicer

    if store and store.startswith("grpc://"):
        raise InputError(
            "--store (or LCN_SEN_STORE): the store service needs sqlite:///PATH or redis://HOST:PORT"
        )
    _host(addresses.STORE, lambda: StoreServicer(store, keep_failed, keep_days), given)


@_command(
    addresses.ORCHESTRATOR,
    settings.orchestrator,
    settings.addresses("lcn", "sen", "environment", "store"),
    settings.tls_ca,
)
def orchestrator(
    workers: int, lease_seconds: float, patience_seconds: float, first_task: str | None, **given: Any
) -> None:
    """Plays runs through the other four."""
    from lcn_sen.clients import EnvironmentClient, LcnClient, SenClient, StoreClient
    from lcn_sen_services.orchestrator.peers import Peers
    from lcn_sen_services.orchestrator.service import OrchestratorServicer

    terms = {
        "timeout": given["call_seconds"],
        "patience": 0,
        "token": given["token"],
        "tls_ca": given["tls_ca"],
    }
    peers = Peers(
        LcnClient(given["lcn_address"], **terms),
        SenClient(given["sen_address"], **terms),
        EnvironmentClient(given["environment_address"], **terms),
        StoreClient(given["store_address"], **terms),
    )
    _host(
        addresses.ORCHESTRATOR,
        lambda: OrchestratorServicer(peers, workers, lease_seconds, patience_seconds, first_task),
        given,
    )


@serve.command()
@listening(addresses.DASHBOARD_PORT)
@settings.dashboard
@settings.addresses(*addresses.SERVICES)
@settings.tls_ca
def dashboard(allowed_hosts: str, tls_ca: Path | None, **given: Any) -> None:
    """The web dashboard and its JSON API."""
    from lcn_sen_services.dashboard import serve_dashboard

    peers = {name: given[f"{name}_address"] for name in addresses.SERVICES}
    serve_dashboard(begin("dashboard", given), peers, tls_ca, allowed_hosts.replace(",", " ").split())
