"""Measuring two things side by side."""

import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import NamedTuple, Self, TypeAlias

from pydantic import BaseModel, computed_field

Probe: TypeAlias = Callable[[], float]


class Effort(NamedTuple):
    repeats: int
    seconds: float
    """How long a rate is timed in each repeat."""
    episodes: int
    """How many episodes a whole run has."""


class Figure(BaseModel):
    """A measurement's value in each repeat. A comparison adds `theirs`, and may bound the medians' ratio."""

    work: str
    unit: str
    ours: list[float]
    against: str = ""
    theirs: list[float] = []
    at_least: float | None = None
    at_most: float | None = None

    @classmethod
    def beside(
        cls, work: str, unit: str, ours: list[float], against: str, theirs: list[list[float]], **bound: float
    ) -> Self:
        """Make a comparison. `theirs` is empty if the peer is not installed."""
        return cls(work=work, unit=unit, ours=ours, against=against, theirs=next(iter(theirs), []), **bound)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ratio(self) -> float | None:
        return median(self.ours) / median(self.theirs) if self.theirs else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def met(self) -> bool | None:
        if self.ratio is None or not (self.at_least or self.at_most):
            return None
        return (self.at_least or 0) <= self.ratio <= (self.at_most or self.ratio)


def in_turns(effort: Effort, *probes: Probe, warm_up: bool = True) -> list[list[float]]:
    """Each probe's values. They take turns, so that a busy moment slows all alike."""
    rounds = [[probe() for probe in probes] for _ in range(warm_up + effort.repeats)][warm_up:]
    return [rounded(values) for values in zip(*rounds, strict=True)]


def rounded(values: Iterable[float]) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def rate(work: Callable[[], object], units: int, seconds: float) -> Probe:
    """Return a probe of units per second, for `work` that does `units` in a call."""

    def probe() -> float:
        times = _timed(work, seconds)
        return units * len(times) / sum(times)

    return probe


def latency(work: Callable[[], object], seconds: float) -> Probe:
    """Return a probe of the median call's duration, in microseconds."""
    return lambda: 1e6 * median(_timed(work, seconds))


def _timed(work: Callable[[], object], seconds: float) -> list[float]:
    times, end = list[float](), time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return times
