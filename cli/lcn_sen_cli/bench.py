"""`lcn-sen bench`."""

import shutil
from importlib import import_module
from importlib.util import find_spec

import click

from lcn_sen.errors import InputError
from lcn_sen_cli import options

GROUPS = (
    "simulator",
    "babyai",
    "datasets",
    "sb3",
    "agents",
    "loops",
    "training",
    "serving",
    "runs",
    "footprints",
    "gpu",
)
_NEED_REDIS = {"runs", "footprints"}


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(GROUPS))
@click.option("--repeats", type=click.IntRange(1, 1000), default=5, metavar="N", help="Of each measurement.")
@click.option("--quick", is_flag=True, help="Only see that it works: too brief to judge.")
@options.as_json
def bench(groups: tuple[str, ...], repeats: int, quick: bool, as_json: bool) -> None:
    """Measure speed beside the fastest peers: all groups, or the named ones. Leave the machine idle."""
    if _NEED_REDIS & set(groups or GROUPS) and not shutil.which("redis-server"):
        raise InputError("the groups runs and footprints need redis-server: install it, or name other groups")
    if "datasets" in groups and not find_spec("minari"):
        raise InputError("the group datasets needs Minari: in a clone, run pip install '.[bench]'")
    from lcn_sen.training.devices import device_name
    from lcn_sen_experiments.benchmarks.measuring import Effort
    from lcn_sen_experiments.benchmarks.report import Report, this_machine

    has_gpu = device_name("cuda" if "gpu" in groups else "auto") == "cuda"
    effort = Effort(1, seconds=0.05, episodes=10) if quick else Effort(repeats, seconds=1, episodes=1000)
    report = Report(machine=this_machine(), figures=[])
    for group in dict.fromkeys(groups or GROUPS):
        if {"gpu": has_gpu, "datasets": find_spec("minari")}.get(group, True):
            click.echo(f"Measuring: {group}", err=True)
            report.figures += import_module(f"lcn_sen_experiments.benchmarks.{group}").measure(effort)
    if quick:
        report.figures = [
            figure.model_copy(update={"at_least": None, "at_most": None}) for figure in report.figures
        ]
    if any(figure.against and not figure.theirs for figure in report.figures):
        click.echo("For the peers that are not installed, run pip install '.[bench]' in a clone.", err=True)
    if as_json:
        options.echo_json(report.model_dump())
    else:
        machine = ", ".join(f"{name} {value}" for name, value in report.machine.items())
        click.echo("\n\n".join([machine, *report.tables()]))
