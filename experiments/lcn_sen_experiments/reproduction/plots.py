"""The paper's Figures 8 and 9. Each file names a digest of its data, so that a stale one can be told."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lcn_sen.vocabulary import COLORS, OBJECT_KINDS
from lcn_sen_experiments.reproduction.report import Report

_INKS = {
    "red": "#d62728",
    "green": "#2ca02c",
    "blue": "#1f5fd0",
    "purple": "#8e44c9",
    "yellow": "#e0b400",
    "grey": "#777777",
}


def digest(report: Report, experiment: str) -> str:
    return hashlib.sha256(json.dumps(report.runs(experiment)).encode()).hexdigest()[:16]


def draw_plots(report: Report, folder: Path) -> list[Path]:
    paths = []
    for experiment, draw in PLOTS.items():
        if any(report.runs(experiment).values()):
            paths.append(folder / f"{experiment}.png")
            draw(report).savefig(paths[-1], dpi=110, metadata={"Source": digest(report, experiment)})
    return paths


def _curves(report: Report) -> Figure:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for method, runs in report.runs("curves").items():
        for run in runs:
            curve = 100 * np.array(run["curve"])
            millions = (np.arange(len(curve)) + 0.5) / len(curve) * report.budgets["curves"] / 1e6
            axes.plot(millions, curve, label=method)
    axes.set(xlabel="Million frames", ylabel="Success on new one-room levels, %", ylim=(0, 100))
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _embeddings(report: Report) -> Figure:
    maps = {name: runs[0] for name, runs in report.runs("embeddings").items() if runs and "points" in runs[0]}
    figure = Figure((9, 4 * max(1, len(maps))), layout="constrained")
    for (name, run), (by_color, by_kind) in zip(
        maps.items(), figure.subplots(max(1, len(maps)), 2, squeeze=False), strict=False
    ):
        points, (kinds, colors) = np.array(run["points"]), np.divmod(run["objects"], len(COLORS))
        for index, color in enumerate(COLORS):
            by_color.scatter(*points[colors == index].T, s=7, color=_INKS[color.value], label=color.value)
        for index, kind in enumerate(OBJECT_KINDS):
            by_kind.scatter(*points[kinds == index].T, s=7, label=kind.value)
        for axes, label in ((by_color, "color"), (by_kind, "kind")):
            axes.set(title=f"The {name} SEN, by {label}", xticks=[], yticks=[])
            axes.legend(fontsize="small", markerscale=2)
    return figure


PLOTS: dict[str, Callable[[Report], Figure]] = {"curves": _curves, "embeddings": _embeddings}
