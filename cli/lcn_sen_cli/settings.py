"""The services' settings. Each is a flag and an `LCN_SEN_*` variable."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import click

from lcn_sen.rpc.addresses import SERVICES
from lcn_sen.training.folders import WeightsFolder
from lcn_sen_cli.options import Between, explained

Option: TypeAlias = Callable[[Any], Any]

PORT = click.IntRange(1, 65535)
_CAPACITY = click.IntRange(1, 65536)
_MOST_DAYS = 3650
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def setting(flag: str, explanation: str, **details: Any) -> Option:
    variable = "LCN_SEN_" + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, help=explanation, **details)


def names(flag: str, explanation: str, metavar: str) -> Option:
    """A flag that may be repeated. It and its variable may also hold several names."""

    def split(_: click.Context, __: click.Parameter, given: Sequence[str]) -> tuple[str, ...]:
        return tuple(" ".join(given).replace(",", " ").split())

    explanation += " Repeat it, or put commas between several."
    return setting(flag, explanation, metavar=metavar, multiple=True, callback=split)


def together(*options: Option) -> Option:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def addresses(*services: str) -> Option:
    return together(
        *(
            setting(
                f"--{name}-address",
                f"Where the {name} service is.",
                default=f"localhost:{SERVICES[name].port}",
            )
            for name in services
        )
    )


@explained
def _built_in(name: str) -> str:
    if name:
        from lcn_sen_env.tasks.task_file import built_in_task

        built_in_task(name)
    return name


@explained
def _days(text: str) -> float:
    with suppress(ValueError):
        if 0 < (days := float(text)) <= _MOST_DAYS:
            return days
    raise ValueError(f"write a number of days above 0 and up to {_MOST_DAYS:,}, such as 30 or 0.5")


access = together(
    setting("--host", "The address to listen on. Beyond loopback it needs a token.", default="127.0.0.1"),
    setting(
        "--token", "Admits every call, and is sent to the other services. Prefer the variable.", default=""
    ),
    setting("--read-token", "Admits the calls that change nothing.", default=""),
    setting("--allow-anonymous", "Listen beyond loopback with no token.", is_flag=True),
    setting("--tls-cert", "A PEM certificate chain, which turns TLS on.", type=_FILE),
    setting("--tls-key", "Its PEM key.", type=_FILE),
    setting(
        "--log-level",
        "debug also logs every call.",
        default="info",
        type=click.Choice(["debug", "info", "warning", "error"]),
    ),
)
tls_ca = setting("--tls-ca", "Reach the services over TLS, trusting this PEM authority.", type=_FILE)
load = together(
    setting("--max-calls", "More at once are refused.", default=256, type=_CAPACITY),
    setting("--max-streams", "More at once are refused.", default=128, type=_CAPACITY),
    setting(
        "--silence-seconds",
        "A stream ends once it has waited this long for a request, or for an answer to be read.",
        default=60.0,
        type=Between(0.1, 86400),
    ),
)
policy = together(
    setting(
        "--weights",
        "A folder from `lcn-sen train`, or the word multilingual. "
        "Its files are loaded whenever they appear or change.",
        type=WeightsFolder(),
    ),
    setting(
        "--device", "Where the network runs.", default="auto", type=click.Choice(["auto", "cpu", "cuda"])
    ),
    setting("--threads", "CPU threads for the network.", default=1, type=click.IntRange(1, 256)),
    setting(
        "--batch-delay-ms",
        "The longest that a request waits for others to share its batch.",
        default=1.0,
        type=Between(0, 1000),
    ),
)
imports = names("--import", "Import the levels of this module or file, or one level by its name.", "MODULE")
allowed_env_args = names("--allow-env-arg", "Let requests and records pass this setting to levels.", "NAME")
environment = together(
    imports,
    allowed_env_args,
    setting(
        "--level-seconds",
        "How long a custom level may take for one reset or step. Keep it below --call-seconds.",
        default=5.0,
        type=Between(0.1, 3600),
    ),
    setting(
        "--level-mib",
        "The memory that a custom level may take.",
        default=1024,
        type=click.IntRange(16, 2**20),
    ),
    setting("--max-sessions", "More at once are refused.", default=256, type=_CAPACITY),
    setting(
        "--idle-seconds", "A session ends once unused for this long.", default=300.0, type=Between(0.1, 86400)
    ),
)
store = together(
    setting(
        "--store",
        "sqlite:///PATH or redis://HOST:PORT.  [default: memory.sqlite in your user data folder]",
        metavar="URL",
    ),
    setting(
        "--keep-failed", "Older failed trajectories are evicted.", default=100_000, type=click.IntRange(0)
    ),
    setting(
        "--keep-days",
        "Delete what is older, as `trajectories delete --before` does.  [default: keep for ever]",
        metavar="DAYS",
        type=_days,
    ),
)
orchestrator = together(
    setting("--workers", "How many runs are played at once.", default=2, type=click.IntRange(0, 64)),
    setting(
        "--lease-seconds",
        "How soon a dead orchestrator's run is taken over.",
        default=15.0,
        type=Between(1, 3600),
    ),
    setting(
        "--patience-seconds",
        "How long a run waits for an absent service before it fails.",
        default=60.0,
        type=Between(0, 86400),
    ),
    setting(
        "--call-seconds",
        "The deadline of each call to another service.",
        default=10.0,
        type=Between(0.1, 3600),
    ),
    setting(
        "--first-task", "Solve this built-in task if the store is empty.", metavar="NAME", type=_built_in
    ),
)
with_dashboard = setting("--dashboard/--no-dashboard", "Whether there is a dashboard.", default=True)
dashboard = setting(
    "--allowed-hosts",
    "Host names, besides localhost, under which the dashboard answers; commas between them.",
    default="",
)
