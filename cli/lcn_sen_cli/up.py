"""`lcn-sen up`."""

import os
from typing import Any

import click

from lcn_sen.errors import InputError
from lcn_sen.rpc.addresses import DASHBOARD_PORT, METRICS_OFFSET, ORCHESTRATOR, SERVICES
from lcn_sen_cli import settings
from lcn_sen_cli.serve import begin
from lcn_sen_cli.settings import setting

_REACHED_AS_LOCALHOST = ("127.0.0.1", "0.0.0.0", "::1", "::")


@click.command()
@setting(
    "--port",
    "The orchestrator's. LCN, SEN, the environment and the store take the next four.",
    default=ORCHESTRATOR.port,
    type=settings.PORT,
)
@setting(
    "--metrics-port",
    f"The first of the ports for metrics; 0 for none.  [default: {METRICS_OFFSET} above --port]",
    type=click.IntRange(0, 65535),
)
@settings.with_dashboard
@setting("--dashboard-port", "The dashboard's.", default=DASHBOARD_PORT, type=settings.PORT)
@settings.dashboard
@settings.store
@settings.policy
@settings.orchestrator
@settings.environment
@settings.access
@settings.tls_ca
@settings.load
def up(**given: Any) -> None:
    """Start all the services as local processes, until Ctrl-C. One that dies is started again."""
    from lcn_sen.rpc.serving.settings import check_port_is_free, join_address
    from lcn_sen_cli.supervisor import supervise
    from lcn_sen_services.health import check_all

    given["tls_ca"] = given["tls_ca"] or given["tls_cert"]
    base = begin("up", given)
    ports = {name: base.port + offset for offset, name in enumerate(SERVICES)}
    ports |= {"dashboard": given["dashboard_port"]} if given["dashboard"] else {}
    metrics_ports = {
        name: base.metrics_port and base.metrics_port + offset for offset, name in enumerate(ports)
    }
    wanted = [*ports.values(), *filter(None, metrics_ports.values())]
    for port in (port for port in wanted if wanted.count(port) > 1):
        raise InputError(f"two services would share port {port}; change --metrics-port or --dashboard-port")
    for name, port in ports.items():
        check_port_is_free(base.host, port, f"the {name} service")
        if base.metrics_port:
            check_port_is_free(base.host, metrics_ports[name], f"the {name} service's metrics")
    host = "localhost" if base.host in _REACHED_AS_LOCALHOST else base.host
    addresses = {name: join_address(host, port) for name, port in ports.items()}
    # Variables rather than flags, which would show secrets to anyone who lists processes.
    shared = {
        **os.environ,
        **{
            f"LCN_SEN_{name.upper()}": _as_variable(value)
            for name, value in given.items()
            if value is not None
        },
        **{f"LCN_SEN_{name.upper()}_ADDRESS": address for name, address in addresses.items()},
    }

    def is_ready() -> bool:
        found = check_all(addresses, token=base.token, tls_ca=given["tls_ca"])
        # A full store has started, and its log says that it is full.
        return all(health.state in ("healthy", "full") for health in found)

    def announce() -> None:
        click.echo("All services are ready. Ctrl-C stops them.")
        scheme = "https://" if base.tls_cert else "http://"
        for name, address in addresses.items():
            click.echo(f"  {name:<13}{scheme if name == 'dashboard' else ''}{address}")

    supervise(
        {
            name: shared | {"LCN_SEN_PORT": str(port), "LCN_SEN_METRICS_PORT": str(metrics_ports[name])}
            for name, port in ports.items()
        },
        is_ready,
        announce,
    )


def _as_variable(value: object) -> str:
    return ",".join(value) if isinstance(value, tuple) else str(value)
