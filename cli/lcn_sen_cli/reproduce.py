"""`lcn-sen reproduce`."""

import sys
from concurrent.futures import BrokenExecutor
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lcn_sen.errors import InputError
from lcn_sen_cli import options
from lcn_sen_cli.interruption import sigterm_as_ctrl_c
from lcn_sen_experiments import EXPERIMENTS

if TYPE_CHECKING:
    from lcn_sen_experiments.reproduction.cells import Cell, Job, Results


@click.command()
@click.argument("experiments", nargs=-1, type=click.Choice(EXPERIMENTS))
@click.option("--quick", is_flag=True, help="Run at a small budget, in the folder quick/ under --out.")
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help="Run only this row of Table I, or your own as module:function. May be repeated.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="runs/reproduction",
    help="The folder for results, plots and the report. Cells that it holds are skipped.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 4096),
    metavar="N",
    help="Cells at a time.  [default: one for each core]",
)
@click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster instead of this machine's cores.")
@click.option("--report-only", is_flag=True, help="Run nothing, and report what the folder holds.")
@options.device
@options.as_json
def reproduce(
    experiments: tuple[str, ...],
    quick: bool,
    methods: tuple[str, ...],
    out: Path,
    workers: int | None,
    ray: str | None,
    report_only: bool,
    device: str,
    as_json: bool,
) -> None:
    """Run the paper's experiments, or the named ones, and print their tables.

    \b
    tuning      each baseline's settings, on small tasks
    curves      learning the one-room tasks (Fig. 8)
    paths       each task's shortest paths
    table       every method on the four long tasks (Table I)
    embeddings  t-SNE and linear probes (Fig. 9)
    parts       the default recipe without each of its parts
    elements    SEN trained without each kind of randomization
    """
    if methods and set(experiments) - {"table"}:
        raise click.UsageError("--method goes only with the table")
    if ray and device == "cuda":
        raise click.UsageError("cells on a Ray cluster run on its CPUs; leave out --device cuda")
    if not (find_spec("matplotlib") and find_spec("sklearn")):
        raise InputError("this needs matplotlib and scikit-learn: in a clone, run pip install '.[reproduce]'")
    from lcn_sen.training.devices import choose_device
    from lcn_sen_experiments.reproduction import grid, plots, runner
    from lcn_sen_experiments.reproduction.cells import Results
    from lcn_sen_experiments.reproduction.methods import METHODS, find_method
    from lcn_sen_experiments.reproduction.report import Report

    with redirect_stdout(sys.stderr):
        for name in methods:
            find_method(name)
    out = out / "quick" if quick else out
    results = Results(out)
    if report_only and not results.figures:
        advice = "; for those of a quick run, add --quick" if (out / "quick").is_dir() else ""
        raise InputError(f"{out} holds no results{advice}")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from None
    named = [*methods, *(cell.method for cell in results.figures if cell.experiment == "table")]
    own = [name for name in dict.fromkeys(named) if name not in METHODS]
    every = list(grid.jobs(grid.QUICK if quick else grid.FULL, own))
    chosen = [job for job in every if job.cell.experiment in (experiments or EXPERIMENTS)]
    if methods:
        chosen = [job for job in chosen if job.cell.experiment == "table" and job.cell.method in methods]
    # A module that only a results file names is never imported.
    runnable = [job for job in chosen if methods or job.cell.method not in own]
    todo = [] if report_only else runner.unfinished(runnable, results)
    if not (todo or report_only):
        click.echo(f"No cells to run; {len(results.figures)} are stored", err=True)
    try:
        with sigterm_as_ctrl_c():
            failures = _run(todo, results, workers, ray, choose_device(device).type) if todo else []
    except KeyboardInterrupt:
        click.echo(f"\nStopped. Finished cells are in {out}, and the same command goes on.", err=True)
        raise SystemExit(130) from None

    report = Report(every, results)
    text = "\n\n".join(f"## {title}\n\n{table}" for title, table in report.tables().items())
    (out / "report.md").write_text(text + "\n", encoding="utf-8")
    files = [out / "report.md", *plots.draw_plots(report, out)]
    if as_json:
        rows = {job.cell[:2] for job in chosen}
        cells = [cell._asdict() | results.figures[cell] for cell in results.figures if cell[:2] in rows]
        options.echo_json({"cells": cells, "files": list(map(str, files))})
    else:
        click.echo(text)
    click.echo(f"Wrote {', '.join(map(str, files))}", err=True)
    for cell in failures:
        click.echo(f"Failed: {cell}", err=True)
    if failures:
        raise SystemExit(1)


def _run(
    jobs: "list[Job]", results: "Results", workers: int | None, ray: str | None, device: str
) -> "list[Cell]":
    from joblib import cpu_count
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    from lcn_sen_cli import pools
    from lcn_sen_experiments.reproduction import grid, runner

    def report(cell: "Cell", error: BaseException | None) -> None:
        progress.advance(bar)
        if isinstance(error, BrokenExecutor):
            outcome = "failed: its process died, perhaps for lack of memory"
        else:
            outcome = f"failed: {error}" if error else f"({results.figures[cell]['cpu_seconds']} s)"
        console.print(f"{progress.tasks[0].completed:.0f} of {len(jobs)}  {cell} {outcome}")

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
    with (
        pools.ray_pool(partial(grid.run_cell, device="cpu"), ray, workers)
        if ray
        else pools.local_pool(partial(grid.run_cell, device=device), workers or cpu_count()) as pool,
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
    ):
        console.print(f"{len(jobs)} cells to run, {pool.size} at a time; {len(results.figures)} are stored")
        bar = progress.add_task("", total=len(jobs))
        return runner.run_jobs(jobs, results, pool.submit, pool.size, report)
