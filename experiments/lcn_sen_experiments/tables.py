"""The tables of `docs/results.md`, from the raw results."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

PAPER_SUCCESS = {
    "three-room": "79 ± 14",
    "five-room": "35 ± 15",
    "nine-room": "28 ± 13",
    "random-nine-room": "6 ± 8",
}
"""From Table I of Li et al. (2022)."""

Runs = list[dict[str, Any]]


def tables(folder: Path) -> dict[str, str]:
    def read(name: str) -> Any:
        return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))

    default, paper = read("networks-default"), read("networks-paper")
    return {
        "tasks": _tasks(read("tasks-default")),
        "generated": _generated(read("generated-default")),
        "sen": _sen(default, paper),
        "lcn": _lcn(default, paper),
        "simulator": _simulator(read("simulator")),
    }


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def _percent(shares: Iterable[float]) -> str:
    values = [100 * share for share in shares]
    return f"{fmean(values):.2f} ± {stdev(values):.2f}"


def _success(runs: Runs) -> str:
    return _percent(run["successes"] / run["episodes"] for run in runs)


def _spread(values: Sequence[int | None]) -> str:
    """The median and range of the values that exist."""
    found = [value for value in values if value]
    if not found:
        return "none"
    span = f" ({min(found):,} to {max(found):,})" if min(found) < max(found) else ""
    missing = f", none in {len(values) - len(found)}" if len(found) < len(values) else ""
    return f"{median(found):,g}{span}{missing}"


def _tasks(results: dict[str, Runs]) -> str:
    columns = [results[task] for task in PAPER_SUCCESS]
    rows = [
        ["Episodes", *(f"{runs[0]['episodes']:,}" for runs in columns)],
        ["The paper, success %", *PAPER_SUCCESS.values()],
        ["Success %", *map(_success, columns)],
    ]
    for label, field in (("First success", "first_success_episode"), ("Sentences", "sentences")):
        rows.append([label, *(_spread([run[field] for run in runs]) for runs in columns)])
    return _table(["", *PAPER_SUCCESS], rows)


def _generated(results: dict[str, Runs]) -> str:
    rows = [
        [
            family,
            _success(runs),
            _spread([run["first_success_episode"] for run in runs]),
            _spread([run["sentences"] for run in runs]),
            f"{sum(run['sentences'] == run['fewest_sentences'] for run in runs)} of {len(runs)}",
        ]
        for family, runs in results.items()
        if family != "weights"
    ]
    return _table(["Family", "Success %", "First success", "Sentences", "Shortest found"], rows)


def _sen(default: dict[str, Runs], paper: dict[str, Runs]) -> str:
    measures = [
        ("Success", "sen", "success"),
        ("Success on the weakest of the 24 subgoals", "sen", "weakest_subgoal"),
        ("Touched a wrong object", "sen", "wrong_object"),
        ("Success if mistakes are allowed", "sen, mistakes allowed", "success"),
    ]
    rows = [
        [label, *(_percent(score[field] for score in results[part]) for results in (default, paper))]
        for label, part, field in measures
    ]
    return _table(["%", "`default`", "`paper`"], rows)


def _lcn(default: dict[str, Runs], paper: dict[str, Runs]) -> str:
    measures = {
        "exact": "Exact instruction: right subgoal",
        "executed": "Exact instruction: carried out by SEN with no mistake",
        "vague_mass": "Vague instruction: probability on what fits",
        "vague_even": "Vague instruction: all shares within 5 points of equal",
        "absent_refused": "Absent object: refused",
        "unsupported_refused": "Unsupported request: refused",
    }
    columns = [results[part] for results in (default, paper) for part in ("lcn", "lcn, held-out phrasings")]
    rows = [
        [label, *(_percent(score[field] for score in scores) for scores in columns)]
        for field, label in measures.items()
    ]
    return _table(["%", "`default`", "`default`, held out", "`paper`", "`paper`, held out"], rows)


def _simulator(results: dict[str, Any]) -> str:
    rows = [
        [name, _rate(each["steps_per_second"]), f"{each['times_minigrid']:,}"]
        for name, each in results.items()
    ]
    return _table(["", "Steps per second", "Times minigrid"], rows)


def _rate(rates: list[int]) -> str:
    middle, low, high = (f"{float(f'{rate:.3g}'):,.0f}" for rate in (median(rates), min(rates), max(rates)))
    return f"{middle} ({low} to {high})"
