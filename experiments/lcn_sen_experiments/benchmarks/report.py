"""What a benchmark found, and on what."""

import os
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from statistics import median
from typing import Literal

import torch
from pydantic import BaseModel

from lcn_sen_experiments.benchmarks.measuring import Figure
from lcn_sen_experiments.markdown import table
from lcn_sen_experiments.provenance import COMMIT

_PACKAGES = ("envpool", "grpcio", "minigrid", "numba", "sb3_contrib", "stable_baselines3", "torch")


class Report(BaseModel):
    format: Literal[1] = 1
    machine: dict[str, str]
    figures: list[Figure]

    def tables(self) -> list[str]:
        pairs = [
            [
                figure.work,
                figure.unit,
                _spread(figure.ours),
                figure.against,
                _spread(figure.theirs),
                *_verdict(figure),
            ]
            for figure in self.figures
            if figure.against
        ]
        singles = [
            [figure.work, figure.unit, _spread(figure.ours)] for figure in self.figures if not figure.against
        ]
        headers = ["Work", "Unit", "Ours", "Against", "Theirs", "Ratio", "Aim"], ["Measure", "Unit", "Ours"]
        return [table(header, rows) for header, rows in zip(headers, (pairs, singles), strict=True) if rows]


def this_machine() -> dict[str, str]:
    return {
        "commit": COMMIT,
        "processor": _processor(),
        "cores": str(os.cpu_count()),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else "none",
        "python": platform.python_version(),
        **dict(
            sorted(
                (package.name, package.version) for package in distributions() if package.name in _PACKAGES
            )
        ),
    }


def _spread(values: Sequence[float]) -> str:
    if not values:
        return "not installed"
    middle, low, high = map(_short, (median(values), min(values), max(values)))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle


def _short(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def _verdict(figure: Figure) -> tuple[str, str]:
    aim = f"≥ {figure.at_least:g}" if figure.at_least else f"≤ {figure.at_most:g}" if figure.at_most else ""
    outcome = {True: ", met", False: ", **missed**", None: ""}[figure.met]
    return _short(figure.ratio) if figure.ratio else "", aim + outcome


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8")):
            return found[1]
    return platform.machine()
