"""`lcn-sen train`."""

import shlex
import sys
import time
from collections import deque
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from lcn_sen.errors import InputError
from lcn_sen.training.folders import folder_named
from lcn_sen_cli import options, settings

if TYPE_CHECKING:
    from lcn_sen.training.checkpoints import Learner
    from lcn_sen.training.weights import Card

ELEMENTS = (
    "positions",
    "distractors",
    "doors",
    "carried",
    "size",
    "beyond",
    "terrain",
    "motion",
    "view",
    "strays",
)
LOG_SECONDS = 30


@click.group()
def train() -> None:
    """Train SEN on one-room tasks, or LCN on missions from its grammar."""


_shared = settings.together(
    click.option(
        "--from",
        "source",
        metavar="FOLDER",
        help="Start from the weights in that folder, or from the shipped ones with the word shipped or, for "
        "LCN, multilingual.",
    ),
    options.seed,
    options.device,
    options.threads,
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        help="The folder for weights, checkpoints and TensorBoard logs.  [default: runs/RECIPE]",
    ),
    click.option("--resume", is_flag=True, help="Go on from the folder's checkpoint."),
)


@train.command()
@options.recipe
@click.option(
    "--frames", type=click.IntRange(min=1), metavar="N", help="How long to train.  [default: the recipe's]"
)
@click.option("--fixed", type=click.Choice(ELEMENTS), multiple=True, help="Do not randomize this element.")
@_shared
def sen(
    recipe: str,
    frames: int | None,
    fixed: tuple[str, ...],
    source: str | None,
    seed: int,
    device: str,
    **shared: Any,
) -> None:
    """Train SEN, which turns views and a subgoal into actions."""
    from lcn_sen.practice import Randomization
    from lcn_sen.sen.config import SEN_RECIPES, SenConfig
    from lcn_sen.sen.executor import Sen
    from lcn_sen.sen.learner import SenLearner
    from lcn_sen.skills.abilities import ALL
    from lcn_sen.training.devices import choose_device
    from lcn_sen.training.weights import read_weights
    from lcn_sen_env.practice.one_room import OneRoom

    config, abilities = SEN_RECIPES[recipe], ALL
    checkpoint = _resumed(recipe, "sen", **shared)
    # A run goes on with the settings and verbs that it began with, even if the recipe has changed since.
    if checkpoint and (card := read_weights(checkpoint, "sen")[0]).recipe == recipe:
        config, abilities = card.settings(SenConfig, checkpoint), card.abilities(checkpoint)
    randomization = Randomization(**dict.fromkeys(fixed, False))
    config = config.model_copy(update={"frames": frames or config.frames, "randomization": randomization})
    first = None if source is None else Sen.load(_source_file(source, recipe, "sen")).network
    config = config.model_copy(update={"width": first.width if first else config.width})
    learner = SenLearner(config, OneRoom, seed, choose_device(device), abilities)
    if first:
        learner.network.start_from(first)
    _train(learner, {"model": "sen"}, recipe, seed, **shared)


@train.command()
@options.recipe
@click.option(
    "--episodes", type=click.IntRange(min=1), metavar="N", help="How long to train.  [default: the recipe's]"
)
@click.option(
    "--encoder",
    metavar="NAME_OR_FOLDER",
    help="Put the reader on this frozen pretrained model, from the Hugging Face hub or a folder.",
)
@_shared
def lcn(
    recipe: str,
    episodes: int | None,
    encoder: str | None,
    source: str | None,
    seed: int,
    device: str,
    **shared: Any,
) -> None:
    """Train LCN, which reads missions and turns sentences into subgoals."""
    click.echo("Preparing the word vectors. Progress follows.", err=True)
    import torch

    from lcn_sen.lcn.training import learner_for
    from lcn_sen.training.devices import choose_device, has_fast_bfloat16
    from lcn_sen_env.practice.one_room import OneRoom

    learner = learner_for(
        recipe,
        OneRoom,
        seed,
        choose_device(device),
        episodes=episodes,
        encoder=encoder,
        source=None if source is None else _source_file(source, recipe, "lcn"),
        checkpoint=_resumed(recipe, "lcn", **shared),
    )
    if recipe == "default" and has_fast_bfloat16(learner.device):
        # A second process writes the missions. In float32 that is too small a share to leave it a core.
        shared["threads"] = shared["threads"] or max(1, torch.get_num_threads() - 1)
    _train(learner, {"model": "lcn", "vocabulary": learner.vocabulary}, recipe, seed, **shared)


def _source_file(source: str, recipe: str, model: str) -> Path:
    from lcn_sen.training.weights import read_weights, shipped

    is_shipped = source == "shipped" and not Path(source).exists()
    path = shipped(recipe, model) if is_shipped else folder_named(source) / f"{model}.safetensors"
    if (other := read_weights(path, model)[0].recipe) != recipe:
        raise InputError(f"--from: those weights are of the {other} recipe; add --recipe {other}")
    return path


def _folder(recipe: str, out: Path | None) -> Path:
    return out or Path("runs", recipe)


def _resumed(recipe: str, model: str, out: Path | None, resume: bool, **_: object) -> Path | None:
    """Return the checkpoint to go on from, if there is one."""
    from lcn_sen.training.checkpoints import checkpoint_in

    checkpoint = checkpoint_in(_folder(recipe, out), model)
    return checkpoint if resume and checkpoint.exists() else None


def _train(
    learner: "Learner",
    about: dict[str, Any],
    recipe: str,
    seed: int,
    threads: int | None,
    out: Path | None,
    resume: bool,
) -> None:
    from lcn_sen.training.checkpoints import checkpoint_in
    from lcn_sen.training.devices import set_threads
    from lcn_sen.training.weights import Card

    set_threads(threads)
    folder = _folder(recipe, out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    command = shlex.join(["lcn-sen", *sys.argv[1:]])
    card = Card(**about, recipe=recipe, config=learner.config.model_dump(), seed=seed, command=command)
    try:
        click.echo(_train_with_progress(learner, card, folder, resume))
    except KeyboardInterrupt:
        is_saved = checkpoint_in(folder, card.model).exists()
        outcome = "Add --resume to go on from the last checkpoint." if is_saved else "Nothing was saved yet."
        click.echo(f"\nStopped. {outcome}", err=True)
        raise SystemExit(130) from None


def _train_with_progress(learner: "Learner", card: "Card", folder: Path, resume: bool) -> Path:
    from rich.console import Console
    from rich.progress import Progress

    from lcn_sen.training import checkpoints

    console = Console(stderr=True)
    recent: deque[float] = deque(maxlen=30)
    logged_at = time.monotonic()
    with Progress(console=console, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=learner.total_updates)

        def report(done: int, figures: dict[str, float]) -> None:
            nonlocal logged_at
            if not recent:
                progress.reset(bar, completed=done)
            recent.append(figures["success"])
            status = f"{done * learner.experience_per_update:,} steps, success {fmean(recent):.2%}"
            progress.update(bar, completed=done, description=status)
            is_due = time.monotonic() - logged_at >= LOG_SECONDS or done == learner.total_updates
            if is_due and not console.is_terminal:
                task, logged_at = progress.tasks[0], time.monotonic()
                click.echo(
                    f"{task.elapsed or 0:.0f} s: {status}, ETA {task.time_remaining or 0:.0f} s", err=True
                )

        return checkpoints.train(learner, card, folder, resume=resume, report=report)
