"""Tables and figures as the docs write them."""

from collections.abc import Iterable, Sequence
from statistics import fmean, median, stdev
from typing import Any, TypeAlias

NOT_RUN = "not run"
Runs: TypeAlias = list[dict[str, Any]]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def percent(shares: Iterable[float], digits: int = 2) -> str:
    if not (values := [100 * share for share in shares]):
        return NOT_RUN
    return f"{fmean(values):.{digits}f}" + (f" ± {stdev(values):.{digits}f}" if len(values) > 1 else "")


def success(runs: Runs) -> str:
    return percent(run["successes"] / run["episodes"] for run in runs)


def spread(values: Sequence[int | None]) -> str:
    """The median and range of the values that exist."""
    found = [value for value in values if value]
    if not found:
        return "none"
    span = f" ({min(found):,} to {max(found):,})" if min(found) < max(found) else ""
    missing = f", none in {len(values) - len(found)}" if len(found) < len(values) else ""
    return f"{median(found):,g}{span}{missing}"
