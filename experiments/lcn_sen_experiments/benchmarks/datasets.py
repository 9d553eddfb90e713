"""`lcn-sen collect` against `lcn-sen eval` and BabyAI's bot, as whole commands."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from os import environ
from pathlib import Path

from lcn_sen_experiments.benchmarks.babyai import LEVEL, bot_rate
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, in_turns, rounded

_LENGTHS = {"BabyAI-GoToLocal-v0": 20, LEVEL: 5}
"""How many times the usual episodes each level gets, so that the command's start counts for little."""


def measure(effort: Effort) -> Iterator[Figure]:
    for level, times in _LENGTHS.items():
        episodes, name = times * effort.episodes, level.split("-")[1]
        with tempfile.TemporaryDirectory() as temporary, redirect_stdout(None):
            folder = Path(temporary)
            commands = (
                ["collect", "--out=table", "--overwrite"],
                ["collect", "--dataset=minari-v0", "--overwrite"],
                ["eval", "--device=cpu"],
            )
            probes = [partial(_rate, folder, episodes, *command, level) for command in commands]
            bots = [partial(bot_rate, effort.episodes // 2)] * (level == LEVEL)
            table, minari, played, *bot = in_turns(effort, *probes, *bots, warm_up=False)
            sizes = [_size(folder / kind) / episodes for kind in ("table", "minari-v0")]
        work = f"{episodes:,} episodes of {name}"
        yield Figure.beside(f"{work} to Parquet", "episodes/s", table, "`eval`", [played], at_least=0.8)
        if bot:
            yield Figure.beside(f"{work} to Parquet", "episodes/s", table, "BabyAI's bot", bot, at_least=5)
        yield Figure.beside(f"{work} to Minari", "episodes/s", minari, "`eval`", [played])
        yield Figure.beside(
            f"{work} in Parquet", "bytes/episode", rounded(sizes[:1]), "Minari", [rounded(sizes[1:])]
        )


def _rate(folder: Path, episodes: int, *arguments: str) -> float:
    command, began = (
        [sys.executable, "-m", "lcn_sen_cli", *arguments, f"--episodes={episodes}"],
        time.perf_counter(),
    )
    subprocess.run(
        command,
        cwd=folder,
        env=environ | {"MINARI_DATASETS_PATH": str(folder)},
        capture_output=True,
        check=True,
    )
    return episodes / (time.perf_counter() - began)


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
