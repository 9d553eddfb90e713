"""`lcn-sen status`."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from lcn_sen.rpc.addresses import DASHBOARD_PORT, SERVICES, split_address
from lcn_sen_cli import options, settings

_ENGINE_SECONDS = 3


@click.command()
@options.server
@settings.together(
    *(
        settings.setting(
            f"--{name}-address", f"[default: {offset} above the port of --server]", metavar="HOST:PORT"
        )
        for offset, name in enumerate(SERVICES)
        if offset
    )
)
@settings.setting(
    "--dashboard-address", f"[default: port {DASHBOARD_PORT} on the host of --server]", metavar="HOST:PORT"
)
@settings.with_dashboard
@settings.tls_ca
@options.as_json
def status(server: str, dashboard: bool, tls_ca: Path | None, as_json: bool, **elsewhere: str | None) -> None:
    """Show each service's health, weights, device and container, and how full the store is.

    Exit 1 unless all are healthy. A full store is not, but one that is nearly full is only warned of.
    """
    from lcn_sen_services.health import check_all

    host, port = split_address(server, "orchestrator")
    ports = {name: port + offset for offset, name in enumerate(SERVICES)}
    ports |= {"dashboard": DASHBOARD_PORT} if dashboard else {}
    addresses = {name: elsewhere.get(f"{name}_address") or f"{host}:{port}" for name, port in ports.items()}
    found = check_all(addresses, tls_ca=tls_ca)
    containers = _containers()
    rows = [
        health._asdict()
        | {
            "capacity": health.capacity and health.capacity._asdict(),
            "container": containers.pop(health.name, None),
        }
        for health in found
    ]
    is_healthy = all(health.state == "healthy" for health in found)
    if as_json:
        options.echo_json({"healthy": is_healthy, "services": rows, "other_containers": containers})
    else:
        _print(rows + [{"name": name, "container": state} for name, state in containers.items()])
    if not is_healthy:
        raise SystemExit(1)


def _containers() -> dict[str, str]:
    """The state of the compose stack's containers, by service. Without an engine there are none."""
    import docker

    project = f"com.docker.compose.project={os.environ.get('COMPOSE_PROJECT_NAME', 'lcn-sen')}"
    try:
        with closing(docker.from_env(timeout=_ENGINE_SECONDS)) as engine:
            listed = engine.containers.list(all=True, filters={"label": project}, ignore_removed=True)
    except (docker.errors.DockerException, OSError):
        return {}
    states: dict[str, list[str]] = {}
    for container in listed:
        health = (
            f" ({container.health})"
            if container.status == "running" and container.health not in ("", "unknown")
            else ""
        )
        states.setdefault(container.labels["com.docker.compose.service"], []).append(
            container.status + health
        )
    return {name: ", ".join(replicas) for name, replicas in sorted(states.items())}


def _usage(capacity: dict[str, int] | None) -> str:
    if not (capacity and (limit := capacity["limit_bytes"])):
        return ""
    size = f"{limit / 2**30:,.1f} GiB" if limit >= 2**30 else f"{limit / 2**20:,.1f} MiB"
    return f"{100 * capacity['used_bytes'] // limit}% of {size}"


def _print(rows: list[dict[str, Any]]) -> None:
    for row in rows:
        row["weights"] = ", ".join(
            f"{recipe} {version[:8]}" for recipe, version in row.get("models", {}).items()
        )
        row["used"] = _usage(row.get("capacity"))
    titles = {"name": "SERVICE", "state": "HEALTH"}
    names = ("name", "address", "state", "used", "container", "device", "weights")
    options.echo_table(
        {
            titles.get(name, name.upper()): [row.get(name) or "" for row in rows]
            for name in names
            if any(row.get(name) for row in rows)
        }
    )
    for row in rows:
        if row.get("problem"):
            click.echo(f"{row['name']}: {row['problem']}")
