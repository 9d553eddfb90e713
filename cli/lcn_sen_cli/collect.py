"""`lcn-sen collect`."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lcn_sen.errors import InputError
from lcn_sen.levels.env_args import EnvArg
from lcn_sen.limits import MAX_EPISODES
from lcn_sen_cli import levels, options, reports
from lcn_sen_cli.interruption import sigterm_as_ctrl_c

if TYPE_CHECKING:
    from lcn_sen_cli.datasets.records import Shard, Totals
    from lcn_sen_cli.datasets.shards import Weights
    from lcn_sen_cli.datasets.writer import Writer
    from lcn_sen_cli.pools import Pool

_LIBRARIES = {"hdf5": "h5py", "arrow": "pyarrow", "parquet": "pyarrow"}
_SECONDS_BETWEEN_LINES = 5


@click.command()
@click.argument("task")
@click.option("--dataset", required=True, metavar="ID", help="Minari's id for it, such as babyai/goto-v0.")
@click.option(
    "--episodes", type=click.IntRange(1, MAX_EPISODES), default=1000, metavar="N", help="How many to store."
)
@options.seed
@levels.missions
@levels.env_args
@levels.success
@levels.independent
@levels.full_view
@click.option("--pixels", is_flag=True, help="Store pictures in place of symbolic views.")
@click.option("--only-successes", is_flag=True, help="Leave failures out, and play until N are stored.")
@click.option(
    "--random-actions",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="SHARE",
    help="The share of steps in which a random action is taken in place of the agent's.",
)
@click.option(
    "--format", "data_format", type=click.Choice(list(_LIBRARIES)), default="hdf5", help="Minari's storage."
)
@click.option("--overwrite", is_flag=True, help="Replace a dataset of that id, finished or not.")
@click.option(
    "--workers",
    type=click.IntRange(1, 4096),
    metavar="N",
    help="Shards at a time. More than one implies --independent.  "
    "[default: 1, or with --ray the cluster's CPUs]",
)
@click.option("--ray", metavar="ADDRESS", help="Play on this Ray cluster.")
@options.weights
@options.as_json
def collect(
    task: str,
    dataset: str,
    episodes: int,
    seed: int,
    missions: bool | None,
    env_args: dict[str, EnvArg],
    success: str,
    independent: bool,
    full_view: bool,
    pixels: bool,
    only_successes: bool,
    random_actions: float,
    data_format: str,
    overwrite: bool,
    workers: int | None,
    ray: str | None,
    weights: Path | None,
    as_json: bool,
) -> None:
    """Store the agent's episodes of TASK as a Minari dataset.

    TASK is anything that `run` takes. The dataset goes under MINARI_DATASETS_PATH, or else
    ~/.minari/datasets. If it is interrupted, the same command goes on.
    """
    if math.isnan(random_actions):
        raise click.BadParameter("must be from 0 to 1", param_hint="--random-actions")
    if not (find_spec("minari") and find_spec(_LIBRARIES[data_format])):
        raise InputError("this needs Minari: in a clone, run pip install '.[datasets]'")
    if only_successes and success == "none":
        raise click.UsageError("--only-successes does not go with --success none")
    independent = independent or (workers or 1) > 1 or ray is not None
    wanted = levels.wanted_task(task, missions, env_args, False, success=success, independent=independent)

    from lcn_sen_cli.datasets.collection import collect_shards
    from lcn_sen_cli.datasets.records import Settings
    from lcn_sen_cli.datasets.writer import open_writer

    files = _weights(weights)
    settings = Settings(
        task=wanted,
        episodes=episodes,
        seed=seed,
        pixels=pixels,
        only_successes=only_successes,
        random_actions=random_actions,
        data_format=data_format,
        weights=files.digests(),
        versions={name: version(name) for name in ("lcn-sen", "minigrid")},
    )
    writer = None
    try:
        with (
            sigterm_as_ctrl_c(),
            levels.prints_to_stderr(),
            open_writer(dataset, settings, overwrite) as writer,
            _pool(workers, ray) as pool,
            _progress(dataset, writer.checkpoint.totals.episodes, episodes) as report,
        ):
            collect_shards(writer.settings, files, writer, pool, report)
    except KeyboardInterrupt:
        click.echo(f"\nStopped. {_what_is_left(writer, overwrite)}", err=True)
        raise SystemExit(130) from None
    totals = writer.checkpoint.totals
    mean_return, is_judged = totals.total_return / totals.episodes, success != "none"
    if as_json:
        about = {"dataset": dataset, "path": str(writer.folder), "task": wanted.name, "seed": seed}
        figures = {
            "successes": totals.successes if is_judged else None,
            "mean_return": mean_return,
            "success_rule": ", ".join(totals.success_rules),
        }
        options.echo_json(about | totals.model_dump(exclude={"success_rules"}) | figures)
        return
    click.echo(f"{dataset}: {totals.episodes:,} episodes and {totals.steps:,} steps in {writer.folder}")
    if is_judged:
        click.echo(f"{totals.successes:,} of the {totals.played:,} episodes played succeeded.")
    click.echo(
        f"The stored episodes' mean return is {mean_return:.3f}. {reports.judging(totals.success_rules)}"
    )
    if totals.refused:
        click.echo(reports.refusals(totals.refused, totals.episodes, totals.refusal))


def _what_is_left(writer: "Writer | None", overwrite: bool) -> str:
    if writer and writer.is_finished:
        return "The dataset is whole."
    if overwrite and not (writer and writer.checkpoint.shards):
        return "No shard was finished, so nothing has been replaced."
    advice = "the same command without --overwrite" if overwrite else "the same command"
    return f"Finished shards are kept, and {advice} goes on."


def _weights(folder: Path | None) -> "Weights":
    from lcn_sen.training.weights import weights_file
    from lcn_sen_cli.datasets.shards import Weights

    files = {model: weights_file(folder, "default", model) for model in Weights._fields}
    return Weights(**{model: file.resolve() for model, file in files.items() if file.parent == folder})


def _pool(workers: int | None, ray: str | None) -> "AbstractContextManager[Pool[Shard]]":
    from lcn_sen_cli import pools
    from lcn_sen_cli.datasets.shards import play_shard

    if ray:
        return pools.ray_pool(play_shard, ray, workers)
    if workers and workers > 1:
        return pools.local_pool(play_shard, workers)
    return nullcontext(pools.inline_pool(play_shard))


@contextmanager
def _progress(dataset: str, stored: int, wanted: int) -> Iterator[Callable[["Totals"], None]]:
    """A bar on a terminal, and elsewhere a line now and then."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeRemainingColumn

    console, shown = Console(stderr=True), -math.inf

    def report(totals: "Totals") -> None:
        nonlocal shown
        progress.update(bar, completed=totals.episodes)
        if not console.is_terminal and time.monotonic() - shown > _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            click.echo(f"{totals.episodes:,} of {wanted:,} episodes", err=True)

    opening = f"going on after {stored:,} of" if stored else "collecting"
    click.echo(f"{dataset}: {opening} {wanted:,} episodes", err=True)
    columns = Progress.get_default_columns()[1], MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=wanted, completed=stored)
        yield report
