"""`lcn-sen runs`."""

from typing import TYPE_CHECKING

import click

from lcn_sen.errors import checking
from lcn_sen.limits import MAX_PAGE
from lcn_sen_cli import options, reports

if TYPE_CHECKING:
    from lcn_sen.clients import OrchestratorClient
    from lcn_sen.records import Run


@click.group()
def runs() -> None:
    """List, cancel and resume the services' runs."""


@runs.command("list")
@click.option("--task", metavar="NAME", help="Only this task's.")
@click.option(
    "--state", type=click.Choice(["queued", "running", "finished", "failed", "cancelled"]), help="Only these."
)
@click.option("--limit", type=click.IntRange(1, MAX_PAGE), default=20, metavar="N", help="How many at most.")
@click.option("--page", metavar="TOKEN", help="Go on from where an earlier listing stopped.")
@options.server
@options.as_json
def list_(server: str, as_json: bool, **filters: object) -> None:
    """List runs, newest first."""
    from lcn_sen.storage import RunQuery

    with checking("--"):
        query = RunQuery.model_validate(filters)
    with _connect(server) as orchestrator:
        page = orchestrator.runs(query)
    if as_json:
        options.echo_json({"runs": [_described(run) for run in page.items], "next_page": page.next_page})
        return
    if not page.items:
        click.echo("No runs.", err=True)
        return
    options.echo_table(
        {
            "ID": [run.id for run in page.items],
            "TASK": [run.task.name for run in page.items],
            "STATE": [run.state for run in page.items],
            "EPISODES": [f"{run.episodes:,} of {run.episodes_wanted:,}" for run in page.items],
            "SOLVED": [f"{run.successes:,}" if run.is_judged else "-" for run in page.items],
            "JUDGED BY": [", ".join(run.rules_used) or "-" for run in page.items],
            "MEAN RETURN": [
                f"{run.total_return / run.episodes:.3f}" if run.episodes else "-" for run in page.items
            ],
            "REFUSED": [f"{run.refused:,}" if run.success_rules else "-" for run in page.items],
            "BEGUN (UTC)": [f"{run.created:%Y-%m-%d %H:%M:%S}" for run in page.items],
        }
    )
    for run in page.items:
        if run.error:
            click.echo(f"{run.id}: {run.error}")
        if run.refused:
            click.echo(f"{run.id}: {reports.refusals(run.refused, run.episodes, run.refusal)}")
    if page.next_page:
        click.echo(f"For more, add --page {page.next_page}", err=True)


@runs.command()
@click.argument("run_id", metavar="ID", type=options.text)
@options.server
@options.as_json
def cancel(run_id: str, server: str, as_json: bool) -> None:
    """Stop a run. Its stored episodes stay."""
    with _connect(server) as orchestrator:
        run = orchestrator.cancel(run_id)
    if as_json:
        options.echo_json(_described(run))
    else:
        click.echo(f"Run {run.id}: {run.state} after {run.episodes:,} of {run.episodes_wanted:,} episodes.")


@runs.command()
@click.argument("run_id", metavar="ID", type=options.text)
@options.server
@options.as_json
def resume(run_id: str, server: str, as_json: bool) -> None:
    """Go on with a failed, cancelled or interrupted run, and follow it to its end."""
    with _connect(server) as orchestrator:
        reports.show_result(reports.watch_to_the_end(orchestrator, orchestrator.resume(run_id)), as_json)


def _connect(server: str) -> "OrchestratorClient":
    from lcn_sen.clients import OrchestratorClient

    return OrchestratorClient(server)


def _described(run: "Run") -> dict[str, object]:
    return reports.summary(run) | run.model_dump(
        mode="json", include={"state", "error", "episodes_wanted", "created"}
    )
