"""`lcn-sen collect`."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from lcn_sen.errors import InputError
from lcn_sen.levels.env_args import EnvArg
from lcn_sen.limits import MAX_EPISODES
from lcn_sen_cli import levels, options, reports
from lcn_sen_cli.interruption import sigterm_as_ctrl_c

if TYPE_CHECKING:
    from lcn_sen_cli.datasets.records import Shard, Totals
    from lcn_sen_cli.datasets.settings import Settings
    from lcn_sen_cli.datasets.shards import Weights
    from lcn_sen_cli.datasets.writer import Writer
    from lcn_sen_cli.pools import Pool

_LIBRARIES = {"hdf5": "h5py", "arrow": "pyarrow", "parquet": "pyarrow"}
_QUALITIES = {"expert": (0.0, None), "medium": (0.2, 0.3), "poor": (0.5, 0.7), "random": (1.0, None)}
"""For each, the share of random actions and that of failures."""
_USUAL_EPISODES, _MAX_HISTORY = 1000, 10_000
_SECONDS_BETWEEN_LINES = 5

_share = partial(click.option, type=options.Between(0, 1), metavar="SHARE")


@click.command()
@click.argument("task")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Write Parquet files there.",
)
@click.option("--dataset", metavar="ID", help="Write a Minari dataset of this id, such as babyai/goto-v0.")
@click.option(
    "--episodes",
    type=click.IntRange(1, MAX_EPISODES),
    default=_USUAL_EPISODES,
    metavar="N",
    help="How many to store. With --history and without this, there is one history for each setting.",
)
@options.seed
@levels.missions
@levels.env_args
@levels.success
@levels.independent
@levels.full_view
@click.option("--pixels", is_flag=True, help="Store pictures in place of symbolic views.")
@click.option("--image-only", is_flag=True, help="Store the image alone as the observation, as d3rlpy needs.")
@click.option("--position", is_flag=True, help="Also store the agent's position.")
@click.option("--grid", is_flag=True, help="Also store the whole grid.")
@click.option("--only-successes", is_flag=True, help="Leave failures out, and play until N are stored.")
@_share(
    "--random-actions",
    default=0.0,
    help="The share of steps in which a random action is taken in place of the agent's.",
)
@_share("--failure-share", help="Make this share of the stored episodes failures.")
@click.option(
    "--quality",
    type=click.Choice(list(_QUALITIES)),
    help="Choose --random-actions and --failure-share by a name.",
)
@click.option(
    "--history",
    type=click.IntRange(1, _MAX_HISTORY),
    metavar="N",
    help="Store learning histories of N episodes, each from an empty memory.",
)
@click.option(
    "--vary",
    multiple=True,
    metavar="NAME=VALUES",
    callback=levels.read_assignments,
    help="A level's setting that differs between histories: FIRST..LAST, or a JSON list. May be repeated.",
)
@click.option(
    "--format", "data_format", type=click.Choice(list(_LIBRARIES)), default="hdf5", help="Minari's storage."
)
@click.option("--overwrite", is_flag=True, help="Replace the dataset that is there, finished or not.")
@click.option(
    "--workers",
    type=click.IntRange(1, 4096),
    metavar="N",
    help="Shards at a time. More than one implies --independent, except for histories.  "
    "[default: 1, or with --ray the cluster's CPUs]",
)
@click.option("--ray", metavar="ADDRESS", help="Play on this Ray cluster.")
@options.weights
@options.as_json
def collect(
    task: str,
    out: Path | None,
    dataset: str | None,
    missions: bool | None,
    env_args: dict[str, EnvArg],
    success: str,
    independent: bool,
    full_view: bool,
    quality: str | None,
    overwrite: bool,
    workers: int | None,
    ray: str | None,
    weights: Path | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Store the agent's episodes of TASK as Parquet files, or as a Minari dataset.

    TASK is anything that `run` takes. A Minari dataset goes under MINARI_DATASETS_PATH, or else
    ~/.minari/datasets. If it is interrupted, the same command goes on.
    """
    if (out is None) == (dataset is None):
        raise click.UsageError("give either --out FOLDER for Parquet files, or --dataset ID for Minari")
    if out and _is_given("data_format") and chosen["data_format"] != "parquet":
        raise click.UsageError("--format is for Minari; --out always writes Parquet files")
    if not all(
        map(find_spec, ["pyarrow", "filelock"] if out else ["minari", _LIBRARIES[chosen["data_format"]]])
    ):
        raise InputError(
            f"this needs {'PyArrow' if out else 'Minari'}: in a clone, run pip install '.[datasets]'"
        )
    if full_view and chosen["pixels"]:
        raise click.UsageError("--pixels does not go with --full-view")

    from lcn_sen_cli.datasets.collection import collect_shards
    from lcn_sen_cli.datasets.settings import PLAIN_PARQUET, Settings, variant, variant_count

    if twice := env_args.keys() & chosen["vary"].keys():
        raise click.UsageError(f"{min(twice)} is given by both --env-arg and --vary")
    chosen |= _lengths(chosen["episodes"], chosen["history"], variant_count(chosen["vary"]))
    chosen |= _shares(chosen, quality, success) | ({"data_format": PLAIN_PARQUET} if out else {})
    independent = independent or (not chosen["history"] and ((workers or 1) > 1 or ray is not None))
    fields = {"success": success, "independent": independent, "full_view": full_view}
    wanted = levels.wanted_task(task, missions, env_args | variant(chosen["vary"], 0), False, **fields)
    files, versions = _weights(weights), {name: version(name) for name in ("lcn-sen", "minigrid")}
    settings = Settings(task=wanted, weights=files.digests(), versions=versions, **chosen)
    writer = _writer(out, dataset or "", settings, files)
    try:
        with sigterm_as_ctrl_c(), levels.prints_to_stderr():
            settings.check_variants()
            with (
                writer.opened(overwrite),
                _pool(workers, ray) as pool,
                _progress(writer.name, writer.checkpoint.totals.episodes, settings.episodes) as report,
            ):
                collect_shards(files, writer, pool, report)
    except KeyboardInterrupt:
        click.echo(f"\nStopped. {_what_is_left(writer, overwrite)}", err=True)
        raise SystemExit(130) from None
    _report(writer, success != "none", as_json)


def _is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


def _lengths(episodes: int, history: int | None, variants: int) -> dict[str, int]:
    if not history:
        if _is_given("vary"):
            raise click.UsageError("--vary needs --history N, the episodes that each setting gets")
        return {"history": 0}
    episodes = episodes if _is_given("episodes") else history * variants
    if episodes % history or episodes < history * variants:
        raise click.UsageError(
            f"{episodes:,} episodes do not make whole histories of {history:,} for {variants:,} settings"
        )
    if episodes > MAX_EPISODES:
        raise click.UsageError(f"a dataset may have no more than {MAX_EPISODES:,} episodes")
    return {"episodes": episodes, "history": history}


def _shares(chosen: dict[str, Any], quality: str | None, success: str) -> dict[str, float | None]:
    """What is given by itself overrules the quality."""
    usual = dict(zip(("random_actions", "failure_share"), _QUALITIES[quality or "expert"], strict=True))
    shares = {name: chosen[name] if _is_given(name) else share for name, share in usual.items()}
    filters = {
        "--only-successes": chosen["only_successes"],
        "a share of failures": shares["failure_share"] is not None,
    }
    others = {"--success none": success == "none", "--history": chosen["history"]}
    given = [name for name, is_used in (filters | others).items() if is_used]
    if any(filters.values()) and len(given) > 1:
        raise click.UsageError(f"{given[0]} does not go with {given[1]}")
    return shares


def _writer(out: Path | None, dataset: str, settings: "Settings", weights: "Weights") -> "Writer":
    if out:
        from lcn_sen_cli.datasets.parquet_folder import ParquetWriter

        return ParquetWriter(out, settings)
    from lcn_sen_cli.datasets.minari_files import MinariWriter

    return MinariWriter(dataset, settings, weights)


def _report(writer: "Writer", is_judged: bool, as_json: bool) -> None:
    totals, settings = writer.checkpoint.totals, writer.settings
    mean_return = totals.total_return / totals.episodes
    if as_json:
        about = {
            "dataset": writer.name,
            "path": str(writer.folder),
            "task": settings.task.name,
            "seed": settings.seed,
        }
        figures = {
            "successes": totals.successes if is_judged else None,
            "mean_return": mean_return,
            "success_rule": ", ".join(totals.success_rules),
        }
        options.echo_json(about | totals.model_dump(exclude={"success_rules"}) | figures)
        return
    click.echo(f"{writer.name}: {totals.episodes:,} episodes and {totals.steps:,} steps in {writer.folder}")
    if is_judged:
        left_out = f" Another {totals.played - totals.episodes:,} were played and left out."
        click.echo(f"{totals.successes:,} of them succeeded.{left_out * (totals.played > totals.episodes)}")
    click.echo(
        f"The stored episodes' mean return is {mean_return:.3f}. {reports.judging(totals.success_rules)}"
    )
    if totals.refused:
        click.echo(reports.refusals(totals.refused, totals.episodes, totals.refusal))


def _what_is_left(writer: "Writer", overwrite: bool) -> str:
    if writer.is_finished:
        return "The dataset is whole."
    if overwrite and not writer.checkpoint.groups:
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
